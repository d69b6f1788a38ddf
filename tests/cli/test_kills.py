"""SIGKILL at seeded moments. QUINTET_KILLS sets how many."""

import os
import shutil
import signal
import time

import numpy as np
import pytest
from background import Background
from runner import DEVICE, PENDING, SEED, read, resume, run, write
from sweeps import P, assert_complete, assert_finished_ones_agree, five_kinds, slow_ranks, statuses

KILLS = int(os.environ.get("QUINTET_KILLS", "4"))


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    """The problem file, its results, and the seconds that they took."""
    rng = np.random.default_rng(SEED)
    jobs = five_kinds(rng, 2000) | {
        "b/ranks": slow_ranks(rng, 8000 if DEVICE == "gpu" else 400),
        "b/solves": dict(kind="solve", a=rng.random((30, 200, 200)) + 9 * np.eye(200), b=rng.random(200)),
        "b/sums": dict(kind="scan", x=rng.random(9_000_000, np.float32)),
        "c/forms": dict(kind="rref", a=rng.integers(0, P, (60, 150, 200)), modulus=P),
    }
    folder = tmp_path_factory.mktemp("unbroken")
    os.chdir(folder)
    write(jobs)
    start = time.monotonic()
    run(ranks=2)
    return folder / "in.h5", read(), time.monotonic() - start


@pytest.mark.parametrize("moment", range(KILLS))
def test_a_killed_run_is_true_and_resumes(unbroken, moment, record_property):
    problems, expected, seconds = unbroken
    rng = np.random.default_rng([SEED, moment])
    ranks = [2, 3, 1, 3][moment % 4]
    victim = ranks - 1 if moment % 2 else 0
    distribute = "always" if moment % 8 in (3, 4) else "auto"
    shutil.copy(problems, "in.h5")
    with Background("--distribute", distribute, ranks=ranks) as background:
        time.sleep(rng.uniform(0, seconds))
        while background.process.poll() is None and not background.signal(signal.SIGKILL, victim):
            time.sleep(0.01)
        background.wait()
    pending = None
    if os.path.exists("out.h5"):
        left = read()
        assert ((statuses(left) < 4) | (statuses(left) == PENDING)).all()
        assert_finished_ones_agree(left, expected)
        pending = (statuses(left) == PENDING).mean()
    record_property("pending", pending)
    resume(ranks=ranks % 3 + 1)
    assert_complete(expected)
    assert sorted(os.listdir()) == ["in.h5", "log", "out.h5"]
    for name in os.listdir():
        os.remove(name)
