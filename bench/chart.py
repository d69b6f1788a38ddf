"""Draws quintet against its fastest peers as SVG, from the JSON that frameworks.py saves."""

from __future__ import annotations

import argparse
import json
from html import escape
from pathlib import Path
from typing import Any

LABELS = {
    "solve-f64-4096": "float64 solve, n = 4096",
    "solve-f64-16384": "float64 solve, n = 16384",
    "inverse-f64-16384": "float64 inverse, n = 16384",
    "batch-f64-1000000x8": "10⁶ solves, n = 8",
    "batch-f64-10000x128": "10⁴ solves, n = 128",
    "scan-flat": "scan of 2²⁸ float32",
    "scan-2049x1023x127-1": "scan of a 1 GiB tensor, axis 1",
    "poly-1024-ntt": "16384 products of 1024 terms",
    "poly-2^20-ntt": "16 products of 2²⁰ terms",
}
WIDTH, TOP, ROW, BAR, LEFT, FULL = 820, 74, 44, 16, 225, 330
OURS, THEIRS, INK, FAINT = "#1f6feb", "#b4bcc6", "#1f2328", "#59636e"


def milliseconds(seconds: float) -> str:
    return f"{1e3 * seconds:.0f} ms" if seconds >= 0.1 else f"{1e3 * seconds:#.3g} ms"


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{style}>{escape(words)}</text>'


def bar(y: float, share: float, colour: str, words: str, style: str) -> str:
    box = f'<rect x="{LEFT}" y="{y:.0f}" width="{FULL * share:.1f}" height="{BAR}" fill="{colour}"/>'
    return box + text(LEFT + FULL * share + 6, y + BAR - 3, words, style)


def pair_of_bars(y: float, row: dict[str, Any]) -> str:
    peer, theirs = min(row["peers"].items(), key=lambda item: item[1])
    ours = row["seconds"]
    slower = max(ours, theirs)
    speed = f"{milliseconds(ours)}, {theirs / ours:.2f}\N{MULTIPLICATION SIGN} the speed"
    return (
        text(LEFT - 10, y + BAR + 4, LABELS.get(row["name"], row["name"]), ' text-anchor="end"')
        + bar(y, ours / slower, OURS, speed, f' fill="{OURS}" font-weight="bold"')
        + bar(y + BAR + 1, theirs / slower, THEIRS, f"{milliseconds(theirs)}, {peer}", f' fill="{FAINT}"')
    )


def draw(report: dict[str, Any]) -> str:
    compared = {row["name"]: row for row in report["rows"] if "peers" in row and "seconds" in row}
    rows = [compared[name] for name in LABELS if name in compared] or list(compared.values())
    height = TOP + ROW * len(rows) + 6
    caller = ", all called from Python" if "torch" in report else ""
    note = f"{report['hardware']}{caller}. Shorter is faster; each pair has its own scale."
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
            f'viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="13" fill="{INK}">',
            '<rect width="100%" height="100%" fill="white"/>',
            text(14, 28, "quintet (blue) and the fastest peer timed", ' font-size="17" font-weight="bold"'),
            text(14, 50, note, f' fill="{FAINT}"'),
            *(pair_of_bars(TOP + ROW * i, row) for i, row in enumerate(rows)),
            "</svg>\n",
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path)
    parser.add_argument("svg", type=Path)
    arguments = parser.parse_args()
    arguments.svg.write_text(draw(json.loads(arguments.json.read_text())), encoding="utf-8")


if __name__ == "__main__":
    main()
