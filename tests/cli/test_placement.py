"""Where problems go, and how often their inputs travel."""

import json
import os
import re
from pathlib import Path

import numpy as np
from references import is_blank
from runner import INVALID, OK, read, run, write


def test_a_lone_large_problem_streams_to_rank_0(rng):
    a = rng.integers(0, 7, (110000, 40))
    write({"tall": dict(kind="rref", a=a, modulus=7, outputs="none"), "sums": dict(kind="scan", x=a[0])})
    stdout = run("--distribute", "never", ranks=2).stdout
    assert "in tiles to rank 0" in stdout and "no problem spans ranks" in stdout
    assert re.search(r"and sent \S+ (bytes|KiB)", stdout)
    assert read()["tall"]["rank"] == 40


def test_a_sweep_in_row_blocks_sends_its_matrix_once(rng):
    a = rng.integers(0, 1000, (20000, 40))
    a[:, 0] *= 6
    write({"sweep": dict(kind="rref", a=a, modulus=np.array([2, 3, 4, 5, 7, 11]), outputs="none")})
    stdout = run("--distribute", "always", ranks=2, code=1).stdout
    sent = float(re.search(r"and sent (\S+) MiB", stdout)[1]) * 2**20
    assert 0.9 < sent / (a.nbytes / 2) < 1.5
    out = read()["sweep"]
    assert out["status"].tolist() == [OK, OK, INVALID, OK, OK, OK]
    assert out["rank"].tolist() == [39, 39, -1, 40, 40, 40]


def test_a_bad_shared_input_gives_every_problem_its_cause(rng):
    a = rng.integers(0, 9, (70, 70)).astype(float)
    bad = a.copy()
    bad[65, 3] = 0.5
    moduli = np.array([5, 7, 11])
    write(
        {
            "bad_a": dict(kind="rref", a=bad, modulus=moduli),
            "bad_b": dict(kind="rref", a=a, b=bad[:, :4], modulus=moduli),
            "good": dict(kind="rref", a=np.eye(70), modulus=moduli),
        }
    )
    stderr = run("--distribute", "always", ranks=3, code=1).stderr
    results = read()
    for name in "ab":
        for problem in range(3):
            assert re.search(rf"/bad_{name}/{name}\[65,3\]: 0.5 .*\(problem {problem} is invalid\)", stderr)
        assert (results[f"bad_{name}"]["status"] == INVALID).all()
        assert is_blank(results[f"bad_{name}"]["rref"])
    assert stderr.count("quintet: ") == 6 and results["good"]["rank"].tolist() == [70] * 3


def tasks_as_read(ranks):
    run("--trace", "trace.json", "--distribute", "never", ranks=ranks)
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    return [(event["args"]["job"], event["args"]["problems"]) for event in events if event["name"] == "read"]


def test_problems_that_would_hold_up_the_end_go_first(rng):
    orders = {"a": (20, 500), "b": (300, 1), "c": (20, 1), "d": (2100, 1), "e": (900, 1), "f": (200, 400)}
    write(
        {
            name: dict(kind="solve", a=rng.random((count, n, n)), outputs="none")
            for name, (n, count) in orders.items()
        }
    )
    jobs = list(dict.fromkeys(job for job, _ in tasks_as_read(2)))
    assert jobs[0] == "/d" and jobs[-3:] == ["/a", "/b", "/c"]


def test_chunks_of_knapsacks_start_small_and_grow(rng):
    weights = rng.integers(1, 99, (20000, 9))
    write({"easy": dict(kind="knapsack", weights=weights, values=weights + 1, capacity=200)})
    sizes = [problems for _, problems in tasks_as_read(1)]
    assert sizes[0] <= os.cpu_count() and max(sizes) > 1000 and sum(sizes) == 20000
