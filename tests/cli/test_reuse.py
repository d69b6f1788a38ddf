"""--reuse, and the digests of single problems."""

import os
import re
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from runner import DEVICE, assert_same_bits, messages, quintet, read, resume, run, solve, write
from sweeps import assert_complete, five_kinds, mark


def keep(jobs, path="old.h5", code=0):
    write(jobs)
    run(code=code)
    os.rename("out.h5", path)


def reused(done):
    return int(re.search(r"reusing the answers to (\d+) of", done.stdout)[1])


def reuse(jobs, *flags, ranks=1, code=0):
    """How many answers it takes over. They must be those of a fresh run."""
    write(jobs)
    run(code=code)
    expected = read()
    done = run("--reuse", "old.h5", "--verify", *flags, ranks=ranks, code=code)
    assert ", 0 wrong" in done.stdout
    assert_complete(expected)
    return reused(done)


@pytest.mark.parametrize("ranks", [1, 3])
def test_answers_are_found_wherever_they_stand(rng, ranks):
    jobs = five_kinds(rng)
    keep(jobs)
    order = rng.permutation(30)
    moved = {f"new/{name}": dict(job) for name, job in jobs.items()}
    for name in ("a", "b"):
        moved["new/solves"][name] = np.concatenate(
            [rng.random(jobs["solves"][name].shape), jobs["solves"][name][order]]
        )
    moved["new/a/products"]["a"] = np.stack([jobs["a/products"]["a"][order].astype(np.uint16)] * 2)
    moved["lone"] = dict(kind="rref", a=jobs["a/ranks"]["a"], modulus=7)
    assert reuse(moved, ranks=ranks) == 4 * 30 + 1 + 30 + 1


def test_only_the_changed_problem_is_solved(rng):
    """Spoilt old answers show which were taken over."""
    a, b = rng.random((300, 4, 4)), rng.random((300, 4))
    a[5, 0, 0] = np.nan
    keep({"job": dict(kind="solve", a=a, b=b)}, code=1)
    with h5py.File("old.h5", "r+") as file:
        file["job/x"][...] = 77
    a[5, 0, 0] = 0.5
    a.view(np.uint64)[100, 3, 3] ^= np.uint64(1)
    b.view(np.uint64)[299, 0] ^= np.uint64(2**63)
    write({"job": dict(kind="solve", a=a, b=b)})
    refusal = quintet("run", "in.h5", "-o", "old.h5", "--resume")
    assert refusal.returncode == 2 and "use --reuse old.h5 --force in place of --resume" in refusal.stderr
    assert (
        quintet("run", "in.h5", "-o", "old.h5", "--reuse", "old.h5", "--force", "--device", DEVICE).returncode
        == 0
    )
    x = read("old.h5")["job"]["x"]
    assert np.flatnonzero((x != 77).any(axis=1)).tolist() == [5, 100, 299]
    np.testing.assert_allclose(
        a[[5, 100, 299]] @ x[[5, 100, 299], :, None], b[[5, 100, 299], :, None], atol=1e-9
    )


def test_near_misses_are_other_problems():
    a = np.array([[1, 2, 3], [4, 5, -1]])
    keep(
        {
            "ranks": dict(kind="rref", a=a, modulus=7),
            "sums": dict(kind="scan", x=a, axis=0),
            "zeros": dict(kind="solve", a=np.zeros((2, 2))),
        }
    )
    misses = [
        dict(kind="rref", a=a, modulus=11),
        dict(kind="rref", a=a.reshape(3, 2), modulus=7),
        dict(kind="rref", a=a.view(np.uint64), modulus=7),
        dict(kind="rref", a=a, modulus=7, outputs="nullspace"),
        dict(kind="rref", a=a.T.copy(), modulus=7, order="F"),
        dict(kind="scan", x=a, axis=1),
        dict(kind="scan", x=a.reshape(3, 2), axis=0),
        dict(kind="scan", x=a, axis=0, op="max"),
        dict(kind="solve", a=np.zeros((2, 2), np.float32)),
        dict(kind="solve", a=np.full((2, 2), np.nan)),
    ]
    assert reuse({str(i): job for i, job in enumerate(misses)}, code=1) == 0


@pytest.mark.parametrize("grows", [True, False])
def test_outputs_whose_width_depends_on_the_other_problems(grows):
    def jobs(count):
        small = [["1", "2"], ["3", "5"]]
        exact = np.array([small, small[::-1], [[str(10**50), "1"], ["1", "1"]]][:count], "S")
        return {
            "exact": dict(kind="rref", a=exact, ring="integers", outputs="inverse"),
            "residues": dict(
                kind="rref",
                a=np.array([[1, 2], [3, 4]]),
                modulus=np.array([2, 7, 2**61 - 1][:count]),
                outputs="inverse",
            ),
        }

    keep(jobs(2 if grows else 3))
    assert reuse(jobs(3 if grows else 2)) == 4


def test_large_problems(rng):
    """They are never in memory whole."""
    x, a = rng.random(2**21 + 9), rng.integers(0, 7, (2, 40, 2**16))
    jobs = {"ranks": dict(kind="rref", a=a[0], modulus=7, outputs="none"), "sums": dict(kind="scan", x=x)}
    keep(jobs)
    jobs["ranks"]["a"] = a[::-1]
    assert reuse(jobs) == 2
    assert reused(run("--reuse", "old.h5", "--memory-limit", "100M")) == 2
    os.rename("out.h5", "old.h5")
    x[-1] = a[0, -1, -1] = -1
    write(jobs)
    assert reused(run("--reuse", "old.h5")) == 1


def test_from_shards_and_unfinished_files_into_shards_and_resumed_ones(rng):
    expected = solve(five_kinds(rng))
    shutil.copy("out.h5", "old.h5")
    mark("solves", np.s_[::2], path="old.h5")
    assert quintet("run", "in.h5", "-o", "part.h5", "--shard", "0/2", "--reuse", "old.h5").returncode == 0
    held = int((read("part.h5")["solves"]["status"][::2] < 4).sum())
    assert reused(run("--reuse", "part.h5", "--reuse", "old.h5")) == 121 - 15 + held
    assert_complete(expected)
    mark("solves", np.s_[10:20], status=5)
    assert reused(resume("--reuse", "old.h5")) == 5
    assert_complete(expected)


@pytest.mark.parametrize("is_merged", [False, True])
def test_results_without_digests_get_them_from_resuming(tmp_path, is_merged):
    shutil.copytree(Path(__file__).parent / "release_0_1" / "all_kinds", tmp_path, dirs_exist_ok=True)
    if is_merged:
        assert quintet("merge", "shard0.h5", "shard1.h5", "-o", "finished.h5", "--force").returncode == 1
    said = messages(run("--reuse", "finished.h5", code=2).stderr)
    assert len(said) == 1 and "finished.h5: cannot be reused, because it has no digests" in said[0]
    assert not os.path.exists("out.h5")
    assert quintet("run", "in.h5", "-o", "finished.h5", "--resume", "--device", "cpu").returncode == 1
    assert reused(run("--reuse", "finished.h5", code=1)) == 12
    assert_same_bits(read(), read("finished.h5"))


@pytest.mark.parametrize(
    "old, words",
    [("none.h5", "cannot be opened"), ("in.h5", "is no result file"), ("old.h5", "x is no longer as")],
)
def test_an_unfit_file_is_refused_and_nothing_is_lost(rng, old, words):
    keep(five_kinds(rng))
    shutil.copy("old.h5", "out.h5")
    before = Path("out.h5").read_bytes()
    with h5py.File("old.h5", "r+") as file:
        del file["solves/x"]
    assert words in run("--reuse", old, code=2).stderr
    assert Path("out.h5").read_bytes() == before


def test_the_results_are_no_more_open_than_the_old_ones(rng):
    keep(five_kinds(rng))
    os.chmod("old.h5", 0o600)
    run("--reuse", "old.h5")
    assert os.stat("out.h5").st_mode & 0o077 == 0


def test_digests_never_change():
    """Or a later release could reuse nothing of these results."""
    write(
        {
            "a": dict(kind="rref", a=np.eye(2, dtype=int), modulus=7),
            "b": dict(kind="scan", x=np.arange(2**21 + 1.0)),
        }
    )
    run()
    with h5py.File("out.h5") as file:
        assert [file[job]["digest"][()].tolist() for job in "ab"] == [
            [14366968869312840742, 18410495337999961675],
            [9536107219467479219, 8098897043937436969],
        ]


def test_only_keeps_the_old_answers_of_the_other_jobs(rng):
    a = rng.random((2, 6, 3, 3))
    jobs = {name: dict(kind="solve", a=a[i], b=np.ones(3), rhs="vector") for i, name in enumerate("pq")}
    solve(jobs)
    before = read()["q"]["x"]
    a[:, 2] += 1
    write(jobs)
    assert reused(run("--reuse", "out.h5", "--only", "/p")) == 5
    after = read()["q"]
    assert after["status"].tolist() == [0, 0, 255, 0, 0, 0]
    assert np.array_equal(np.delete(after["x"], 2, 0), np.delete(before, 2, 0))
    assert "12 passed, 0 wrong" in resume("--verify").stdout
