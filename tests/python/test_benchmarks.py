"""The scripts of bench/ that call the package, on shrunken rows."""

import importlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import quintet

torch = pytest.importorskip("torch")
SCRIPTS = Path(__file__).resolve().parents[2] / "bench"


@pytest.fixture
def rows(device, tmp_path, monkeypatch):
    if "QUINTET" not in os.environ or (device == "gpu" and not torch.cuda.is_available()):
        pytest.skip("needs the program, and a PyTorch for the device")
    monkeypatch.syspath_prepend(SCRIPTS)
    monkeypatch.chdir(tmp_path)
    command = [os.environ["QUINTET"], "bench", "--json", "--shrink=5000", "--repeats=1", "--device", device]
    return json.loads(subprocess.check_output(command))


@pytest.mark.filterwarnings("ignore::quintet.StatusWarning")
def test_the_checks_pass_right_answers_and_refuse_wrong_ones(rows, device):
    problems = importlib.import_module("problems")
    for row in (row for row in rows["rows"] if not problems.is_exact(row)):
        problem = problems.problem_of(row, "cuda" if device == "gpu" else "cpu")
        result = quintet.call(problem.kind, **problem.fields)
        problem.check(result)
        names = ["x", "inverse", "y", "c", "rref", "rref_bits", "det", "rank", "profile", "taken"]
        answer = problems.signed(result[next(name for name in names if hasattr(result, name))])
        is_batch = getattr(result.status, "ndim", 0)
        answer[(0,) * is_batch + (-1,) * (answer.ndim - is_batch)] += 128  # some checks take only the first
        with pytest.raises(ArithmeticError):
            problem.check(result)


def run_script(name, rows, names, *arguments, monkeypatch):
    rows["rows"] = [row for row in rows["rows"] if row["name"] in names]
    Path("rows.json").write_text(json.dumps(rows))
    monkeypatch.setattr(sys, "argv", [name, *arguments])
    with pytest.raises(SystemExit) as end:
        importlib.import_module(name).main()
    return end.value.code, json.loads(Path("out.json").read_text())["rows"]


def test_a_rows_failure_does_not_end_the_calls(rows, monkeypatch):
    rows["rows"][0].update(result="skipped", reason="no room")
    arguments = [os.environ["QUINTET"], "rows.json", "--json", "out.json", "--only", "small", "rows"]
    names = ["solve-f64-1024", "knapsack-weak"]
    code, (*small, failed, last) = run_script("call_costs", rows, names, *arguments, monkeypatch=monkeypatch)
    assert code == 1 and "no room" in failed["failure"]
    assert [row["seconds"] > 0 for row in [*small, last]] == [True] * 3


def test_the_grid_of_solves(rows, device, monkeypatch):
    arguments = ["--orders", "3", "--counts", "1", "3", "--json", "out.json"]
    arguments += ["--device", "cuda" if device == "gpu" else "cpu"]
    code, timed = run_script("solve_grid", rows, [], *arguments, monkeypatch=monkeypatch)
    assert code == 0 and len(timed) == 12 and all(row["speed"] > 0 for row in timed)


def test_the_frameworks_are_timed_and_charted(rows, monkeypatch):
    names = ["solve-f64-4096", "scan-flat", "scan-257x1023x127-1", "poly-1024-ntt", "poly-1024x1024-ntt"]
    arguments = ["out.json", "out.svg", "--rows", "rows.json"]
    code, timed = run_script("frameworks", rows, names, *arguments, monkeypatch=monkeypatch)
    assert code == 0
    assert [next(iter(row["peers"])) for row in timed] == [
        "PyTorch solve_ex",
        "PyTorch cumsum",
        "PyTorch FFT, inexact",
    ]
    assert "float64 solve, n = 4096" in Path("out.svg").read_text(encoding="utf-8")
