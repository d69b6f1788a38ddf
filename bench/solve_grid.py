"""Times `solve` against PyTorch over orders, batch sizes, right-hand sides and types. Times are in ms.

On a GPU the peer is the faster of PyTorch's cuSOLVER and MAGMA back ends. Every answer is checked.
"""

from __future__ import annotations

import argparse
import itertools
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import frameworks
import torch
from problems import Problem, Row, problem_of, type_of
from timing import DEVICES, Report, print_line, time_quintet

# The powers of two, and the orders just above them, where one kernel gives way to the next.
ORDERS = sorted({2**power + above for power in range(1, 12) for above in (0, 1)} | {4096})
COUNTS = [1, 16, 1000, 100000]
TYPES = ["f32", "f64", "c64", "c128"]


def rows_of(arguments: argparse.Namespace) -> Iterator[Row]:
    for word, n, count in itertools.product(arguments.types, arguments.orders, arguments.counts):
        for sides in sorted({1, 16, n}):
            row = dict(name=f"{word}-{count}x{n}-{sides}", kind="solve", count=count, rows=n, inner=sides)
            if count * n * (n + 2 * sides) * type_of(row).itemsize <= arguments.gib * 2**30:
                yield row


def time_peers(figures: dict[str, Any], problem: Problem) -> dict[str, float]:
    if problem.device == "cpu":
        return {"LAPACK": frameworks.solve(torch, problem)[1]}
    peers = {}
    for backend in ["cusolver", *["magma"] * torch.cuda.has_magma]:
        try:
            torch.backends.cuda.preferred_linalg_library(backend)
            peers[backend] = frameworks.solve(torch, problem)[1]
        except Exception as error:  # the other may still do
            figures.setdefault("missing", {})[backend] = f"{error!r:.300}"
    return peers


def time_row(figures: dict[str, Any], row: Row, device: str) -> None:
    problem = problem_of(row, device)
    figures["seconds"] = time_quintet(problem, problem.fields | {"device": device}, device)[0]
    figures["peers"] = time_peers(figures, problem)
    figures["speed"] = min(figures["peers"].values()) / figures["seconds"]
    print_row(figures)


def print_row(figures: dict[str, Any]) -> None:
    peer = min(figures["peers"], key=figures["peers"].get)
    print_line(figures["name"], figures["seconds"], figures["peers"][peer], f"{figures['speed']:.2f}", peer)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", type=Path, metavar="FILE", help="where the figures go, in seconds")
    parser.add_argument("--device", choices=DEVICES, default=DEVICES[0])
    parser.add_argument("--orders", type=int, nargs="+", default=ORDERS, metavar="N")
    parser.add_argument("--counts", type=int, nargs="+", default=COUNTS, metavar="N", help="batch sizes")
    parser.add_argument("--types", nargs="+", choices=TYPES, default=["f64", "c128"])
    parser.add_argument("--gib", type=float, default=2, help="leave out rows whose arrays take more")
    arguments = parser.parse_args()

    report = Report(arguments.device, arguments.json)
    print_line("type-count x order-sides", "quintet", "peer", "speed-up")
    for row in rows_of(arguments):
        with report.row(row["name"]) as figures:
            time_row(figures, row, arguments.device)
    print("\nThe worst three:")
    for figures in sorted((row for row in report.rows if "speed" in row), key=lambda row: row["speed"])[:3]:
        print_row(figures)
    sys.exit(int(report.failed))


if __name__ == "__main__":
    main()
