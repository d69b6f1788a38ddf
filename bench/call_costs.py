"""What a call of quintet costs: starting the program, and calling the Python package. Times are in ms.

start: `quintet run` of one tiny problem, against importing h5py.
small: one solve of n = 8, against NumPy and PyTorch.
rows: the rows of `quintet bench` on PyTorch's tensors, against bench's own times.
devices: NumPy arrays on CPUs, on a GPU and by default, beside the estimate that chooses.

Every result is checked. The exit code is 1 if one is wrong; a missed target is only marked.
"""

from __future__ import annotations

import argparse
import itertools
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import quintet
import torch
from problems import Problem, Row, problem_of
from quintet import _call, _homes, _native
from timing import DEVICES, Report, measure, print_line, time_quintet

PARTS = ["start", "small", "rows", "devices"]
SMALL = dict(name="solve-f64-8", kind="solve", count=1, rows=8)
# On both sides of where a GPU may start to pay.
HOST_ROWS = [
    dict(name="solve-f64-256", kind="solve", count=1, rows=256),
    dict(name="solve-f64-2048", kind="solve", count=1, rows=2048),
    dict(name="batch-f64-1000x8", kind="solve", count=1000, rows=8),
    dict(name="batch-f64-10000x32", kind="solve", count=10000, rows=32),
    dict(name="rref-p16-128", kind="rref", count=1, rows=128, cols=160, modulus=65521),
    dict(name="rref-p16-2048", kind="rref", count=1, rows=2048, cols=2560, modulus=65521),
    dict(name="rref-p61-512", kind="rref", count=1, rows=512, cols=640, modulus=2**61 - 1),
    dict(name="scan-2^16", kind="scan", rows=1, cols=2**16, inner=1),
    dict(name="scan-2^25", kind="scan", rows=1, cols=2**25, inner=1),
    dict(name="poly-2^12-ntt", kind="polymul", count=1, rows=2**12, cols=2**12, modulus=998244353),
    dict(name="poly-2^20-p61", kind="polymul", count=1, rows=2**20, cols=2**20, modulus=2**61 - 1),
    dict(name="knapsack-strong", kind="knapsack", count=1, rows=1000, cols=49519),
    dict(name="profile-1e4", kind="knapsack", count=1, rows=1000, cols=10**4),
    dict(name="profile-1e6-tied", kind="knapsack", count=1, rows=1000, cols=10**6),
]


def compare(figures: dict[str, Any], ours: float, peer: str, theirs: float, target: float) -> None:
    figures.update(seconds=ours, peers={peer: theirs}, target=target)
    verdict = "met" if ours <= target else "MISSED"
    print_line(figures["name"], ours, theirs, f"{ours / theirs:.3f}", target, verdict, f" {peer}")


def execute(*command: object) -> None:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"exit code {done.returncode}: {done.stderr}")


def time_start(report: Report, program: str) -> None:
    with report.row("start") as figures, tempfile.TemporaryDirectory() as folder:
        tiny, names = Path(folder, "in.h5"), (Path(folder, f"{i}.h5") for i in itertools.count())
        execute(program, "gen", "solve", "--n", 8, "-o", tiny)

        def run() -> Path:
            execute(program, "run", tiny, "-o", out := next(names), "--device", "cpu")
            return out

        ours, out = measure(run, "cpu")
        execute(program, "verify", tiny, out)
        theirs, _ = measure(lambda: execute(sys.executable, "-c", "import h5py"), "cpu")
        compare(figures, ours, "import h5py", theirs, theirs)


def as_numpy(problem: Problem) -> dict[str, Any]:
    return {name: x.cpu().numpy() if torch.is_tensor(x) else x for name, x in problem.fields.items()}


def time_small(report: Report, device: str) -> None:
    def one(fields: dict[str, Any], where: str, solve: Any) -> tuple[float, float]:
        theirs, x = measure(lambda: solve(fields["a"], fields["b"]), where, 2000)
        problem.check({"x": x})
        return time_quintet(problem, fields, where, 2000)[0], theirs

    problem = problem_of(SMALL, device)
    with report.row("n = 8, NumPy") as figures:
        ours, theirs = one(as_numpy(problem), "cpu", np.linalg.solve)
        compare(figures, ours, "numpy.linalg.solve", theirs, 5 * theirs)
    with report.row(f"n = 8, {device} tensor") as figures:
        ours, theirs = one(problem.fields, device, torch.linalg.solve)
        compare(figures, ours, "torch.linalg.solve", theirs, theirs)


def time_row(figures: dict[str, Any], row: Row, device: str, threads: int) -> None:
    """As bench does, it times the call alone, which returns when the work is done."""
    if row["result"] != "verified":
        raise RuntimeError(f"bench has no time for it: {row['reason']}")
    problem, theirs = problem_of(row, device), row["seconds"]
    ours, _ = time_quintet(problem, {**problem.fields, "threads": threads}, "cpu")
    compare(figures, ours, "quintet bench", theirs, max(1.1 * theirs, theirs + 1e-4))


def estimate(kind: str, fields: dict[str, Any]) -> tuple[float, float]:
    inputs, options = _call.split_fields(kind, fields)
    arrays: dict[str, object] = {name: np.asarray(value) for name, value in inputs.items()}
    return _native.prepare(_native.open(_homes.HOST, 0, 0), kind, arrays, options, 0).estimate()[:2]


def time_devices(figures: dict[str, Any], row: Row, device: str) -> None:
    problem = problem_of(row, device)
    fields = as_numpy(problem)
    figures["cpu_estimate"], figures["gpu_estimate"] = estimate(problem.kind, fields)
    for choice in ["cpu", "gpu", "auto"] if quintet.gpu_count() else ["cpu", "auto"]:
        figures[choice], figures["chosen"] = time_quintet(problem, {**fields, "device": choice}, "cpu")
    columns = ["cpu", "cpu_estimate", "gpu", "gpu_estimate", "auto", "chosen"]
    print_line(figures["name"], *(figures.get(column, "") for column in columns))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("quintet", help="the program")
    parser.add_argument("rows", type=Path, help="what `quintet bench --json` printed, on one rank")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--json", type=Path, metavar="FILE", help="save the figures, in seconds")
    arguments = parser.parse_args()
    bench = json.loads(arguments.rows.read_text())
    device = "cuda" if bench["device"] == "gpu" else "cpu"
    if device not in DEVICES:
        parser.error(f"{arguments.rows} was timed on a GPU, and PyTorch has none")

    report = Report(device, arguments.json)
    print_line("", "quintet", "peer", "ratio", "target")
    if "start" in arguments.only:
        time_start(report, arguments.quintet)
    if "small" in arguments.only:
        time_small(report, device)
    for row in bench["rows"] if "rows" in arguments.only else []:
        with report.row(row["name"]) as figures:
            time_row(figures, row, device, bench["threads"])
    if "devices" in arguments.only:
        print_line("NumPy arrays", "cpu", "estimate", "gpu", "estimate", "default", "ran on")
        for row in HOST_ROWS:
            with report.row(f"host {row['name']}") as figures:
                time_devices(figures, row, device)
    sys.exit(int(report.failed))


if __name__ == "__main__":
    main()
