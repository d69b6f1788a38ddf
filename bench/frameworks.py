"""Times the Python package, PyTorch and CuPy on the same tensors, and checks them all. Times are in ms.

By default the problems are those of the README's chart, on a GPU.
"""

from __future__ import annotations

import argparse
import importlib
import importlib.util
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from chart import draw
from problems import Problem, Row, Tensor, as_columns, problem_of, require, signed
from timing import DEVICES, Report, measure, print_line, time_quintet

NTT = 998244353
CHART_ROWS = [
    dict(name="solve-f64-4096", kind="solve", count=1, rows=4096),
    dict(name="solve-f64-16384", kind="solve", count=1, rows=16384),
    dict(name="inverse-f64-16384", kind="solve", count=1, rows=16384),
    dict(name="batch-f64-1000000x8", kind="solve", count=10**6, rows=8),
    dict(name="batch-f64-10000x128", kind="solve", count=10**4, rows=128),
    dict(name="scan-flat", kind="scan", rows=1, cols=2**28, inner=1),
    dict(name="scan-2049x1023x127-1", kind="scan", rows=2049, cols=1023, inner=127),
    dict(name="poly-1024-ntt", kind="polymul", count=16384, rows=1024, cols=1024, modulus=NTT),
    dict(name="poly-2^20-ntt", kind="polymul", count=16, rows=2**20, cols=2**20, modulus=NTT),
]


def timed(library: Any, function: Callable[..., Any], *tensors: Tensor) -> tuple[float, Tensor]:
    arrays = tensors if library is torch else [library.from_dlpack(tensor) for tensor in tensors]
    seconds, result = measure(lambda: function(*arrays), tensors[0].device.type)
    return seconds, torch.from_dlpack(result)


def solve(library: Any, problem: Problem) -> tuple[str, float]:
    """PyTorch's _ex functions do not wait to test for a singular matrix, and nor does CuPy."""
    inverts = "b" not in problem.fields
    name = ("inv" if inverts else "solve") + ("_ex" if library is torch else "")
    function = getattr(library.linalg, name)
    a, b, rhs = (problem.fields.get(key) for key in ("a", "b", "rhs"))
    inputs = [a] if inverts else [a, as_columns(a, b, str(rhs))]
    seconds, x = timed(library, (lambda *a: function(*a)[0]) if library is torch else function, *inputs)
    problem.check({"inverse": x} if inverts else {"x": x if rhs == "matrix" else x.mT.reshape_as(b)})
    return name, seconds


def scan(library: Any, problem: Problem) -> tuple[str, float]:
    x = problem.fields["x"]
    is_flat = x.numel() == x.shape[1]  # for which both have a faster way
    seconds, y = timed(library, (lambda x: x.ravel().cumsum(0)) if is_flat else lambda x: x.cumsum(1), x)
    problem.check({"y": y.reshape(x.shape)})
    return "cumsum", seconds


def polymul(library: Any, problem: Problem) -> tuple[str, float]:
    """In float64, which is inexact. Converting, padding, rounding and reducing are left out of its time."""
    a, b = (signed(problem.fields[name]).double() for name in "ab")
    shorter, size = b.shape[-1], 1 << (a.shape[-1] + b.shape[-1] - 2).bit_length()
    padded = (torch.nn.functional.pad(factor, (0, size - factor.shape[-1])) for factor in (a, b / size))
    fft = library.fft
    seconds, c = timed(library, lambda a, b: fft.irfft(fft.rfft(a) * fft.rfft(b), norm="forward"), *padded)
    middle = (a[..., :shorter] * b.flip(-1)).sum(-1)
    require(torch.allclose(c[..., shorter - 1], middle), "a coefficient is wrong")
    return "FFT, inexact", seconds


def peer_of(row: Row) -> Callable[[Any, Problem], tuple[str, float]] | None:
    if row["kind"] == "polymul":
        return polymul if row["modulus"] == NTT else None
    is_plain = "backwards" not in row["name"] and "segments" not in row["name"]
    return {"solve": solve, "scan": scan}.get(row["kind"]) if is_plain else None


def time_row(figures: dict[str, Any], row: Row, device: str, libraries: dict[str, Any]) -> None:
    problem, peer = problem_of(row, device), peer_of(row)
    ours = figures["seconds"] = time_quintet(problem, problem.fields, device)[0]
    assert peer
    for label, library in libraries.items():
        try:
            name, theirs = peer(library, problem)
        except Exception as error:  # another peer may still do
            figures.setdefault("missing", {})[label] = f"{error!r:.300}"
            print_line(row["name"], ours, f"{label} FAILED: {figures['missing'][label]}")
            continue
        figures.setdefault("peers", {})[f"{label} {name}"] = theirs
        print_line(row["name"], ours, theirs, f"{theirs / ours:.2f}", f" {label} {name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path, help="where the figures go, in seconds")
    parser.add_argument("svg", type=Path, help="where their chart goes")
    parser.add_argument("--rows", type=Path, metavar="FILE", help="those that `quintet bench --json` printed")
    arguments = parser.parse_args()
    bench = json.loads(arguments.rows.read_text()) if arguments.rows else dict(device="gpu", rows=CHART_ROWS)
    device = "cuda" if bench["device"] == "gpu" else "cpu"
    if device not in DEVICES:
        parser.error("PyTorch has no GPU; give --rows from `quintet bench --json --device cpu`")

    report, libraries = Report(device, arguments.json), {"PyTorch": torch}
    if device == "cuda" and importlib.util.find_spec("cupy"):
        libraries["CuPy"] = importlib.import_module("cupy")
        report.heading["cupy"] = libraries["CuPy"].__version__
    print_line("", "quintet", "peer", "speed-up")
    rows: Any = bench["rows"]
    for row in filter(peer_of, rows):
        with report.row(row["name"]) as figures:
            time_row(figures, row, device, libraries)
    arguments.svg.write_text(draw({**report.heading, "rows": report.rows}), encoding="utf-8")
    sys.exit(int(report.failed))


if __name__ == "__main__":
    main()
