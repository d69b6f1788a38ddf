import json
import subprocess
import sys
from pathlib import Path

import pytest
from runner import BINARY, DEVICE, quintet

SCRIPTS = Path(__file__).resolve().parents[2] / "bench"


def bench(*arguments, ranks=1):
    return quintet("bench", "--device", DEVICE, "--shrink", "5000", *arguments, ranks=ranks)


def report(*arguments, ranks=1):
    done = bench("--json", *arguments, ranks=ranks)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("ranks", [1, 2])
def test_every_row_is_verified(ranks):
    found = report("--repeats", "2", ranks=ranks)
    assert (found["device"], found["ranks"]) == (DEVICE, ranks)
    assert set(found["ceilings"]) == {"copy", "dgemm", "sgemm", "bits"} | (
        {"int8"} if DEVICE == "gpu" else set()
    )
    assert {row["kind"] for row in found["rows"]} == {"solve", "rref", "scan", "polymul", "knapsack"}
    assert len({row["name"] for row in found["rows"]}) == len(found["rows"])
    for row in found["rows"]:
        assert (row["result"], row["repeats"]) == ("verified", 2), row
        amount = row["bytes" if row["ceiling"] == "copy" else "operations"]
        assert row["rate"] * row["seconds"] == pytest.approx(amount, rel=1e-4)


def test_rows_are_chosen_by_kind_and_by_name():
    rows = report("solve", "--only", "*-f32-1024", "--only", "solve-f64-4096", "--only", "rref-*")["rows"]
    assert [row["name"] for row in rows] == ["solve-f32-1024", "solve-f64-4096"]


def test_huge_rows_run_once():
    rows = report("--huge")["rows"]
    assert [(row["name"], row["result"], row["repeats"]) for row in rows] == [
        ("solve-f64-65536", "verified", 1),
        ("rref-p16-65536", "verified", 1),
        ("scan-flat-5e9", "verified", 1),
    ]


def test_table_has_a_line_per_row():
    done = bench("--only", "solve-f??-1024", "--repeats", "1")
    assert done.returncode == 0, done.stderr
    assert "ceilings: copy" in done.stdout
    lines = [line.split() for line in done.stdout.splitlines()[-2:]]
    assert [(line[0], line[-1]) for line in lines] == [
        ("solve-f64-1024", "verified"),
        ("solve-f32-1024", "verified"),
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["sovle"], '"sovle" is not a kind; the kinds are solve, rref, scan, polymul, knapsack'),
        (["--only", "nothing"], "none of the rows"),
        (["--repeats", "0"], '--repeats is "0"; it must be a whole number from 1 to 1000'),
    ],
)
def test_bad_usage_is_refused(arguments, message):
    done = bench(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_peers_are_timed():
    only = ["--device", "cpu", "--shrink", "5000", "--only", "solve-f64-4096"]
    table = subprocess.check_output([sys.executable, SCRIPTS / "peers.py", BINARY, *only], text=True)
    assert float(table.split("| LAPACK gesv |")[1].split("|")[0]) > 0


def test_the_manuals_chart_is_drawn_from_its_figures():
    subprocess.run([sys.executable, SCRIPTS / "chart.py", SCRIPTS / "peers.json", "new.svg"], check=True)
    assert Path("new.svg").read_bytes() == (SCRIPTS / "peers.svg").read_bytes()
