"""Signals and --time-limit."""

import os
import signal
import time

import numpy as np
import pytest
from background import Background
from runner import DEVICE, OK, PENDING, messages, read, resume, run, write
from sweeps import (
    assert_complete,
    assert_finished_ones_agree,
    endless,
    endless_knapsack,
    slow_ranks,
    statuses,
)


def assert_stopped_cleanly(background, cause):
    assert background.wait() == 75, background.log()
    (message,) = messages(background.log())
    assert f"stopped by {cause}" in message and "--resume continues" in message
    assert sorted(os.listdir()) == ["in.h5", "log", "out.h5"]
    return read()


def assert_true_so_far(slow):
    assert set(slow["status"]) - {OK} == {PENDING}
    for p in set(slow["modulus"]):
        same = (slow["modulus"] == p) & (slow["status"] == OK)
        assert len(set(slow["det"][same])) <= 1 and (slow["rank"][same] == slow["pivot_cols"].shape[1]).all()


@pytest.mark.parametrize("name", ["SIGUSR1", "SIGUSR2", "SIGTERM", "SIGINT"])
def test_each_signal_stops_a_run(rng, name):
    write(endless(rng))
    with Background(blocked=[signal.SIGUSR1]) as background:  # as some parents leave it
        background.wait_for_answer("a_quick")
        background.signal(getattr(signal, name), 0)
        results = assert_stopped_cleanly(background, name)
    assert results["a_quick"]["y"][-1] == 499500
    assert_true_so_far(results["b_slow"])


@pytest.mark.parametrize("distribute", ["never", "always"])
@pytest.mark.parametrize(("rank", "cause"), [(0, "SIGUSR1"), (2, "a signal to another rank"), (None, "")])
def test_a_signal_to_one_rank_or_to_mpirun_stops_all(rng, rank, cause, distribute):
    write(endless(rng))
    with Background("--distribute", distribute, ranks=3) as background:
        background.wait_for_answer("b_slow")
        if rank is None:
            background.process.send_signal(signal.SIGUSR1)
        else:
            background.signal(signal.SIGUSR1, rank)
        assert_true_so_far(assert_stopped_cleanly(background, cause)["b_slow"])


def test_mpirun_leaves_time_to_commit_after_sigterm(rng):
    write(endless(rng))
    with Background(ranks=2) as background:
        background.wait_for_answer("b_slow")
        background.process.terminate()
        background.wait()
    assert sorted(os.listdir()) == ["in.h5", "log", "out.h5"]
    assert_true_so_far(read()["b_slow"])


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_stop_cuts_one_long_kernel_short(rng, ranks):
    write({"a_quick": dict(kind="scan", x=np.arange(9)), "b_slow": endless_knapsack(rng)})
    with Background(ranks=ranks) as background:
        background.wait_for_answer("a_quick")
        background.signal(signal.SIGTERM, 0)
        assert assert_stopped_cleanly(background, "SIGTERM")["b_slow"]["status"] == PENDING
    (message,) = messages(resume("--time-limit", "2s", ranks=ranks, code=1).stderr)
    assert "before it finished any" in message


@pytest.mark.parametrize("limit", ["0.001s", "0.01m", "0:00:01"])
def test_time_limit_outranks_an_invalid_problem(rng, limit):
    jobs = endless(rng)
    jobs["a_quick"] = dict(kind="rref", a=np.eye(2), modulus=4)
    write(jobs)
    done = resume("--time-limit", limit, code=75)
    assert "stopped by the time limit" in done.stderr
    assert read()["b_slow"]["status"][-1] == PENDING


def test_a_limit_that_is_not_reached_changes_nothing():
    write({"sums": dict(kind="scan", x=np.arange(4))})
    for limit in ("30m", "2H", "1-00:00:00", "100:00:00"):
        assert run("--time-limit", limit).stderr == ""


def test_stopped_twice_and_finished_on_other_ranks(rng):
    count = 20000 if DEVICE == "gpu" else 3000  # or the run would end before its first commit
    job = slow_ranks(rng, count)
    write({"ranks": dict(job, modulus=job["modulus"][:3])})
    run()
    expected = {"ranks": {name: value[np.arange(count) % 3] for name, value in read()["ranks"].items()}}
    write({"ranks": job})
    os.remove("out.h5")
    finished = 0
    for ranks, distribute in ((1, "auto"), (3, "always")):
        with Background("--resume", "--distribute", distribute, ranks=ranks) as background:
            background.wait_for_work()
            background.wait_for(lambda before=finished: (read()["ranks"]["status"] == OK).sum() > before)
            background.signal(signal.SIGUSR2, 0)
            results = assert_stopped_cleanly(background, "SIGUSR2")
        assert_finished_ones_agree(results, expected)
        finished = (results["ranks"]["status"] == OK).sum()
    assert f"with {finished} of {count} problems finished" in resume(ranks=2).stdout
    assert_complete(expected)


@pytest.mark.parametrize(("ranks", "distribute"), [(1, "always"), (3, "always"), (2, "never")])
def test_stops_at_any_step_of_an_elimination(rng, ranks, distribute):
    a = rng.integers(0, 9, (300, 300)) + 999 * np.eye(300, dtype=int)
    b = rng.integers(0, 9, (100, 300, 20))
    jobs = {
        "reals": dict(kind="solve", a=a, b=b, outputs="x, inverse"),
        "residues": dict(kind="rref", a=a, b=b, modulus=65521, outputs="rref, x, inverse, nullspace"),
    }
    write(jobs)
    run()
    expected = read()
    os.remove("out.h5")
    for job in list(jobs) * 2:
        with Background("--resume", "--only", job, "--distribute", distribute, ranks=ranks) as background:
            background.wait_for_work()
            time.sleep(rng.uniform(0, 0.1))
            background.signal(signal.SIGUSR1, rng.integers(ranks))
            assert background.wait() in (0, 75) or "before it finished any" in background.log(), (
                background.log()
            )
        assert set(statuses(read())) <= {OK, PENDING}
    resume()
    assert_complete(expected)
