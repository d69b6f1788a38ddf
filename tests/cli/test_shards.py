"""--shard and merge."""

import os
from pathlib import Path

import h5py
import numpy as np
import pytest
from background import Background
from references import is_blank
from runner import INVALID, PENDING, assert_same_bits, messages, quintet, read, resume, run, write
from sweeps import assert_complete, assert_finished_ones_agree, endless, five_kinds, statuses


def run_shard(index, count, *flags, path=None, ranks=1, code=0):
    path = path or f"part{index}.h5"
    done = quintet(
        "run", "in.h5", "-o", path, "--shard", f"{index}/{count}", "--device", "cpu", *flags, ranks=ranks
    )
    assert done.returncode == code, done.stderr
    return path


def merge(*arguments, code=0, ranks=1):
    done = quintet("merge", *arguments, "-o", "merged.h5", ranks=ranks)
    assert done.returncode == code, done.stderr
    return done


def structure(path):
    found = {}

    def visit(name, item):
        attributes = {key: np.asarray(value).tolist() for key, value in item.attrs.items()}
        is_dataset = isinstance(item, h5py.Dataset)
        found[name] = (
            (item.shape, item.dtype, item.dtype.metadata, item.is_virtual) if is_dataset else attributes
        )

    with h5py.File(path) as file:
        visit("/", file)
        file.visititems(visit)
    for differing in ("command_line", "ranks", "devices"):
        del found["/"][differing]
    return found


@pytest.mark.parametrize("count", [1, 3, 8])
def test_merged_shards_are_the_unsharded_result(rng, count):
    jobs = five_kinds(rng, 7) | {
        "/": dict(kind="scan", x=np.arange(5), ranks="mine", note="größe"),
        "solves/50% größer": dict(kind="solve", a=rng.random((5, 3, 3)), order="F"),
        "solves 2": dict(kind="polymul", a=np.zeros((9, 0), int), b=np.arange(3), modulus=np.arange(2, 11)),
    }
    write(jobs)
    run()
    expected = read()
    paths = [
        run_shard(i, count, "--distribute", ["auto", "always"][i % 2], ranks=1 + i % 2) for i in range(count)
    ]
    parts = [read(path) for path in paths]
    assert (sum(statuses(part) != PENDING for part in parts) == 1).all()
    for part in parts:
        assert_finished_ones_agree(part, expected)
        assert is_blank(part["a/products"]["c"][part["a/products"]["status"] == PENDING])
    os.remove("in.h5")
    assert f"from {count} shard" in merge(*reversed(paths), ranks=2).stdout
    assert_complete(expected, "merged.h5")
    merged = read("merged.h5")
    assert_same_bits(*({job: r[job] for job in r if "rcond" not in r[job]} for r in (merged, expected)))
    assert structure("merged.h5") == structure("out.h5")
    assert not list(Path().glob("*.quintet.*"))


def test_the_division_follows_cost_and_nothing_else(rng):
    orders = {"a": 20, "b": 300, "c": 200, "d": 200, "e": 200}
    jobs = {name: dict(kind="solve", a=rng.random((n, n)), outputs="none") for name, n in orders.items()}
    write(jobs | {"many": dict(kind="solve", a=rng.random((100, 60, 60)), outputs="none")})
    parts = [read(run_shard(i, 3)) for i in range(3)]
    orders["many"] = 60
    costs = [
        sum((part[job]["status"] == 0).sum() * n * n * (n + 178) for job, n in orders.items())
        for part in parts
    ]
    assert max(costs) < 1.05 * min(costs)
    again = read(run_shard(1, 3, "--memory-limit", "8M", "--force", ranks=3))
    assert statuses(again).tolist() == statuses(parts[1]).tolist()


def test_a_shard_takes_room_only_for_its_own_problems():
    count = 400_000
    write(
        {"job": dict(kind="polymul", a=np.ones((count, 2), int), b=np.arange(9), modulus=np.full(count, 7))}
    )
    run()
    assert os.path.getsize(run_shard(7, 20)) < 1.02 * os.path.getsize("out.h5") / 20


def test_other_shards_problems_do_not_affect_the_exit_code():
    write({"job": dict(kind="rref", a=np.eye(2), modulus=np.array([2, 3, 5, 6]))})
    done = merge(run_shard(0, 2), run_shard(1, 2, code=1), code=1)
    assert "1 problem without an answer" in done.stderr and "3 ok, 1 invalid" in done.stdout
    assert read("merged.h5")["job"]["status"].tolist() == [0, 0, 0, INVALID]


def test_unfinished_shards_resume_before_or_after_merging(rng):
    write(five_kinds(rng))
    run()
    expected = read()
    paths = [run_shard(i, 2, "--only", "a/*") for i in range(2)]
    assert "pending" in merge(*paths, code=1).stdout
    os.replace("merged.h5", "out.h5")
    resume()
    assert_complete(expected)
    run_shard(1, 2, "--resume", path=paths[0], code=2)
    assert quintet("run", "in.h5", "-o", paths[0], "--resume").returncode == 2
    merge(*(run_shard(i, 2, "--resume", ranks=2) for i in range(2)))
    assert_complete(expected, "merged.h5")


def test_what_merge_refuses(rng):
    write(five_kinds(rng))
    run()
    for index in range(4):
        run_shard(index, 4)
    run_shard(0, 4, path="copy.h5")
    run_shard(3, 5, path="fifth.h5")
    run_shard(3, 4, path="edited.h5")
    with h5py.File("edited.h5", "r+") as file:
        file.attrs["quintet_shard_problems"] = np.zeros((6, 2), int)
    with h5py.File("in.h5", "r+") as file:
        file["sums/x"][0, 0] = 2
    run_shard(3, 4, path="other.h5")
    three = "part0.h5 part1.h5 part2.h5"
    cases = {
        "part1.h5": "of the 4 shards, these are missing: 0,2-3",
        f"{three} part3.h5 copy.h5": "part0.h5: repeats shard 0/4, which copy.h5 already is",
        f"{three} other.h5": "other.h5: is foreign: it comes from a different input than part0.h5",
        f"{three} fifth.h5": "fifth.h5: is foreign: it is one of 5 shards, and part0.h5 is one of 4",
        f"{three} edited.h5": "does not fit the other shards",
        f"{three} out.h5": "out.h5: is not a shard",
        f"{three} in.h5": "in.h5: is no result file",
        f"{three} absent.h5": "absent.h5: cannot be opened",
        "": "merge needs the shards' result files",
    }
    names = sorted(os.listdir())
    for shards, words in cases.items():
        (message,) = messages(merge(*shards.split(), code=2).stderr)
        assert words in message and sorted(os.listdir()) == names

    shards = [*three.split(), "part3.h5"]
    done = quintet("merge", *shards, "-o", "part2.h5", "--force")
    assert done.returncode == 2 and "is one of the shards" in done.stderr
    Path("merged.h5").write_text("precious")
    assert "add --force" in merge(*shards, code=2).stderr and Path("merged.h5").read_text() == "precious"
    assert merge(*shards, "--force", "--quiet").stdout == ""


def test_a_shard_that_is_still_running_is_refused(rng):
    write(endless(rng))
    with Background("--shard", "0/1") as background:
        background.wait_for_work()
        assert "out.h5: a run is still writing it" in merge("out.h5", code=2).stderr


def bytes_read_by(action):
    def so_far():
        return int(Path("/proc/self/io").read_text().split()[1])  # with those of children that have ended

    before = so_far()
    action()
    return so_far() - before


def test_shards_of_a_large_input_read_it_twice_in_all_and_still_know_it(rng):
    a = rng.integers(0, 99, (240, 1, 20000))
    job = dict(kind="rref", a=a, modulus=7, outputs="none")
    write({"job": job})
    parts = [f"part{i}.h5" for i in range(6)]
    start = bytes_read_by(lambda: quintet("devices", "--device", "cpu"))
    assert bytes_read_by(lambda: [run_shard(i, 6) for i in range(6)]) - 6 * start < 2.1 * a.nbytes
    merge(*parts)
    assert quintet("verify", "in.h5", "merged.h5").returncode == 0
    run_shard(0, 6, "--resume")

    a[130, 0, 9] += 1
    write({"job": job})
    for path, shard in [
        ("merged.h5", []),
        ("part0.h5", ["--shard", "0/6"]),
        ("part3.h5", ["--shard", "3/6"]),
    ]:
        assert "has changed" in quintet("verify", "in.h5", path).stderr
        assert "has changed" in quintet("run", "in.h5", "-o", path, "--resume", *shard).stderr
    run_shard(3, 6, "--force")
    said = merge(*parts, "--force", code=2).stderr
    assert "part3.h5: is foreign" in said and "problem 130 of /job" in said
    run_shard(0, 6, "--force")
    merge(*parts, "--force")
    assert quintet("verify", "in.h5", "merged.h5").returncode == 0

    write({"job": job | dict(modulus=5)})
    run_shard(5, 6, "--force", "--only", "job")
    assert "part5.h5: is foreign" in merge(*parts, "--force", code=2).stderr
