"""Files that release 0.1 wrote are shown, verified, resumed and merged.

Those in release_0_1/all_kinds come from the in.h5 beside them, with `--device cpu --memory-limit 1M`:
finished.h5 with no other flag, stopped.h5 with `--only 'a/*'`, and the shards with `--shard I/2`.
"""

import json
import os
import shutil
from pathlib import Path

import pytest
from runner import assert_same_bits, quintet, read, resume

STATUSES = dict(
    ok=7,
    singular=1,
    ill_conditioned=1,
    inconsistent=1,
    invalid=2,
    too_large=2,
    failed=1,
    feasible=0,
    pending=0,
)


@pytest.fixture(autouse=True)
def files_of_the_release(tmp_path):
    shutil.copytree(Path(__file__).parent / "release_0_1" / "all_kinds", tmp_path, dirs_exist_ok=True)


def shown(path):
    done = quintet("show", path, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def causes(path):
    return {
        (job["path"], each["status"]): each["cause"]
        for job in shown(path)["jobs"]
        for each in job["failures"]
    }


def test_shown():
    file = shown("finished.h5")
    assert (file["quintet_version"], file["statuses"]) == ("0.1.0", STATUSES)
    jobs = {job["path"]: job for job in file["jobs"]}
    expected = [
        ("/a/solve", "F", "x", [[1, 1, 2], [0, 1, 2]]),
        ("/a/rref", "F", "rref", [[1, 2, 0], [0, 0, 1]]),
        ("/scan", "F", "y", [[0, 3], [1, 7], [3, 12]]),
        ("/polymul", "C", "c", [1, 3, 5, 3]),
        ("/knapsack", "C", "taken", [1, 1, 0]),
    ]
    for path, order, output, values in expected:
        assert (jobs[path]["options"]["order"], jobs[path]["results"][0][output]) == (order, values)
    assert jobs["/a/solve"]["attributes"] == {"label": "mine"}
    assert causes("finished.h5") == {
        (
            "/a/large",
            "too_large",
        ): "cannot get 1.2 MiB of host memory; the rank has 768.0 KiB and is using 0 bytes",
        ("/a/rref", "invalid"): "modulus[2]: 6 is not prime; rref needs a prime modulus",
        ("/a/solve", "invalid"): "a[3,0,1]: NaN is not a finite number",
        ("/z/damaged", "failed"): "x cannot be read: inflate() failed",
    }
    pending = [shown(path)["statuses"]["pending"] for path in ("stopped.h5", "shard0.h5", "shard1.h5")]
    assert pending == [6, 7, 8]


@pytest.mark.parametrize(
    "path, passed, unanswered", [("finished.h5", 10, 5), ("stopped.h5", 5, 10), ("shard1.h5", 3, 4)]
)
def test_verified(path, passed, unanswered):
    done = quintet("verify", "in.h5", path)
    assert (done.returncode, done.stderr) == (1, "")
    assert f"{passed} passed, 0 wrong, {unanswered} without an answer" in done.stdout


@pytest.mark.parametrize("path", ["finished.h5", "stopped.h5"])
def test_resumed(path):
    kept = {job: outputs for job, outputs in read(path).items() if job in ("a/solve", "a/rref")}
    os.rename(path, "out.h5")
    assert "12 passed, 0 wrong" in resume("--verify", code=1).stdout
    assert shown("out.h5")["statuses"] == STATUSES | dict(ok=9, too_large=0)
    assert causes("out.h5").keys() == {
        ("/a/rref", "invalid"),
        ("/a/solve", "invalid"),
        ("/z/damaged", "failed"),
    }
    assert_same_bits({job: read()[job] for job in kept}, kept)


def test_merged_before_and_after_a_shard_is_resumed():
    merge = ["merge", "shard0.h5", "shard1.h5", "-o", "merged.h5", "--force"]
    assert quintet(*merge).returncode == 1
    assert_same_bits(read("merged.h5"), read("finished.h5"))
    assert causes("merged.h5") == causes("finished.h5")
    assert (
        quintet("run", "in.h5", "-o", "shard0.h5", "--shard", "0/2", "--resume", "--device", "cpu").returncode
        == 0
    )
    assert quintet(*merge).returncode == 1
    assert shown("merged.h5")["statuses"] == STATUSES | dict(ok=8, too_large=1)
    assert "11 passed, 0 wrong" in quintet("verify", "in.h5", "merged.h5").stdout


def test_knapsacks_with_fractions_stay_whole():
    """Its stopped.h5 comes from `--only a`."""
    shutil.copytree(Path(__file__).parent / "release_0_1" / "fractions", ".", dirs_exist_ok=True)
    os.rename("stopped.h5", "out.h5")
    assert "1 passed, 0 wrong" in quintet("verify", "in.h5", "out.h5").stdout
    resume(code=1)
    assert [out["value"].tolist() for out in read().values()] == [[6, -1]] * 2
    assert "2 passed, 0 wrong" in quintet("verify", "in.h5", "out.h5").stdout
