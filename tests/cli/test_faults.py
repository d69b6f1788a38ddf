"""A disk, memory or a device that fails: one message, the right exit code, and a file that resumes."""

import os
import subprocess

import h5py
import numpy as np
import pytest
from runner import (
    DEVICE,
    FAILED,
    OK,
    PENDING,
    TOO_LARGE,
    command,
    messages,
    quintet,
    read,
    resume,
    run,
    write,
)
from sweeps import P, assert_complete, assert_finished_ones_agree, five_kinds, slow_ranks, statuses


def run_with(fault, *flags, rank=0, after=0, ranks=1, code):
    settings = dict(QUINTET_FAULT=fault, QUINTET_FAULT_RANK=str(rank), QUINTET_FAULT_AFTER=str(after))
    done = quintet(
        *("run", "in.h5", "-o", "out.h5", "--force", "--device", DEVICE, *flags),
        ranks=ranks,
        binary=os.environ["QUINTET_FAULTY"],
        env=os.environ | settings,
    )
    assert done.returncode == code, done.stderr
    return done.stderr


def unbroken(jobs):
    write(jobs)
    run()
    return read()


def assert_resumes(expected):
    assert_finished_ones_agree(read(), expected)
    resume(ranks=2)
    assert_complete(expected)


def products(rng):
    """Enough of them for several chunks on each rank."""
    return {"products": dict(kind="polymul", a=rng.integers(0, P, (3000, 3000)), b=np.arange(999), modulus=P)}


@pytest.mark.parametrize(("fault", "rank"), [("buffer", 1), ("memory", 2), ("memory", 0)])
def test_other_ranks_stand_in_for_one_without_memory(rng, fault, rank):
    expected = unbroken(products(rng))
    (message,) = messages(run_with(fault, rank=rank, ranks=3, code=0))
    assert f"other ranks take the problems for which rank {rank} has no memory" in message
    assert ("GPU" if (fault, DEVICE) == ("memory", "gpu") else "host") + " memory" in message
    assert_complete(expected)


@pytest.mark.parametrize(("fault", "ranks"), [("buffer", 1), ("buffer", 2), ("memory", 1)])
def test_no_memory_where_nobody_can_stand_in(rng, fault, ranks):
    expected = unbroken({"ranks": dict(kind="rref", a=rng.integers(0, P, (4, 20, 20)), modulus=P)})
    if (fault, DEVICE) == ("memory", "cpu"):  # where small matrices need none
        expected = unbroken({"ranks": slow_ranks(rng, 4)})
    lines = messages(run_with(fault, ranks=ranks, code=1))
    assert "in.h5:/ranks: cannot get" in lines[0] and "too_large" in lines[0]
    assert len(lines) == 1 or (len(lines) == 2 and "more problem" in lines[1])
    assert (read()["ranks"]["status"] == TOO_LARGE).all()
    assert_resumes(expected)


@pytest.mark.parametrize("fault", ["buffer", "memory"])
def test_no_memory_on_one_rank_of_a_matrix(rng, fault):
    expected = unbroken({"ranks": dict(kind="rref", a=rng.integers(0, P, (200, 200)), modulus=P)})
    (message,) = messages(run_with(fault, "--distribute", "always", rank=1, ranks=3, code=1))
    assert "on rank 1: cannot get" in message and "the problem is too_large" in message
    assert_resumes(expected)


@pytest.mark.parametrize("rank", [0, 1])
def test_other_ranks_go_on_after_a_lost_device(rng, rank):
    expected = unbroken(products(rng))
    stderr = run_with("device", rank=rank, after=2, ranks=2, code=1)
    assert len(messages(stderr)) == 1, stderr
    (message,) = messages(stderr)
    assert "CUDA error" in message and f"rank {rank}'s device is lost" in message
    found = statuses(read())
    assert set(found) == {OK, FAILED} and (found == FAILED).mean() < 0.2
    assert_resumes(expected)


@pytest.mark.parametrize(("ranks", "distribute"), [(1, "auto"), (1, "always"), (3, "always")])
def test_a_lost_device_that_is_needed_ends_the_run(rng, ranks, distribute):
    jobs = {
        "a_quick": dict(kind="scan", x=np.arange(9)),
        "b": products(rng)["products"],
        "c": slow_ranks(rng, 3),
    }
    if distribute == "always":
        jobs["b"] = slow_ranks(rng, 9)
    expected = unbroken(jobs)
    flags = ["--distribute", "always"] if distribute == "always" else ["--memory-limit", "64M"]
    stderr = run_with("device", *flags, rank=ranks - 1, after=12, ranks=ranks, code=1)
    (message,) = messages(stderr)
    assert "in.h5:/b: " in message and "CUDA error" in message
    found = read()
    assert found["a_quick"]["status"] == OK and FAILED in found["b"]["status"]
    assert (found["c"]["status"] == PENDING).all()
    assert_resumes(expected)


@pytest.mark.parametrize(("ranks", "distribute"), [(1, "auto"), (3, "auto"), (2, "always")])
def test_a_disk_that_fills_during_the_run(rng, ranks, distribute):
    expected = unbroken(five_kinds(rng))
    stderr = run_with("disk", "--distribute", distribute, after=36, ranks=ranks, code=1)
    assert messages(stderr) == ["quintet: out.h5: cannot be written: No space left on device"]
    assert PENDING in statuses(read())
    assert_resumes(expected)


def test_a_driver_cannot_take_usr1_away(rng):
    write({"ranks": slow_ranks(rng, 500)})
    assert "stopped by SIGUSR1" in run_with("handler", code=75)


def test_a_disk_that_is_full_from_the_start():
    write({"sums": dict(kind="scan", x=np.zeros(10**6))})
    os.mkdir("small")
    on_small_disk = ["unshare", "--mount", "--map-root-user", "sh", "-c"]
    mount = "mount -t tmpfs -o size=1m tmpfs small"
    if subprocess.run([*on_small_disk, mount], check=False).returncode != 0:
        pytest.skip("this user cannot mount a disk of its own")
    script = f'{mount}; echo old > small/out.h5; "$@"; echo $? small/* $(cat small/out.h5)'
    words = command("run", "in.h5", "-o", "small/out.h5", "--force", "--device", DEVICE, ranks=2)
    done = subprocess.run([*on_small_disk, script, "sh", *words], capture_output=True, text=True, check=True)
    (message,) = messages(done.stderr)
    assert "brings the results to 7.6 MiB, but the disk of small/out.h5 has" in message
    assert done.stdout.splitlines()[-1] == "2 small/out.h5 old"


def test_a_folder_that_cannot_be_written():
    write({"sums": dict(kind="scan", x=np.arange(3))})
    os.mkdir("closed", 0o555)
    as_mortal = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] * (os.geteuid() == 0)
    words = command("run", "in.h5", "-o", "closed/out.h5", "--device", DEVICE, ranks=2)
    done = subprocess.run(as_mortal + words, capture_output=True, text=True, check=False)
    assert messages(done.stderr) == ["quintet: closed/out.h5: cannot be written: Permission denied"]
    assert done.returncode == 2 and os.listdir("closed") == []


def test_a_status_is_written_only_after_its_outputs_are_synced(rng):
    """No kill can show this, since the page cache outlives a process. A power cut would."""
    write(products(rng))
    journal = run_with("journal", "--memory-limit", "64M", ranks=2, code=0).splitlines()
    with h5py.File("out.h5") as file:
        outputs, status = (file["products"][name] for name in ("c", "status"))
        outputs_at, status_at, count = outputs.id.get_offset(), status.id.get_offset(), len(status)
        each = outputs.nbytes // count
    written, synced, settled = np.zeros((3, count), bool)
    for event, *numbers in map(str.split, journal[journal.index("sync") :]):
        offset, length = map(int, numbers or (-1, 0))
        if event == "sync":
            synced = written.copy()
        elif 0 <= offset - outputs_at < count * each:
            written[(offset - outputs_at) // each :][: length // each] = True
        elif 0 <= offset - status_at < count:
            assert synced[offset - status_at :][:length].all()
            settled[offset - status_at :][:length] = True
    assert settled.all() and journal[-1] == "sync"
