"""A pending problem's scalar outputs are blank, however it came to be pending."""

import csv
import os
import shutil
import signal
from pathlib import Path

import h5py
import numpy as np
import pytest
from background import Background
from references import is_blank
from runner import DEVICE, FAILED, PENDING, assert_same_bits, quintet, read, resume, run, write
from sweeps import P, endless, five_kinds, mark

SCALARS = {"det_sign", "log_abs_det", "rcond", "backward_error", "rank", "det", "value", "weight"}


def pending_scalars(path="out.h5"):
    """The names of those that there are, all of which must be blank."""
    names = set()
    for job, outputs in read(path).items():
        is_pending = outputs["status"] == PENDING
        for name in SCALARS & outputs.keys() if is_pending.any() else ():
            assert is_blank(np.asarray(outputs[name])[is_pending]), (job, name)
            names.add(name)
    return names


def all_scalars(rng):
    return five_kinds(rng) | {
        "det": dict(kind="rref", a=np.eye(2), modulus=P),
        "wide_det": dict(kind="rref", a=np.eye(2), modulus=np.full(40_000, 2**61 - 1), outputs="none"),
    }


def test_in_new_files_shards_and_what_they_merge_into(rng):
    write(all_scalars(rng))
    run("--only", "sums")
    assert pending_scalars() == SCALARS
    rows = list(csv.DictReader(quintet("show", "out.h5", "--csv").stdout.splitlines()))
    assert {row[name] for row in rows for name in SCALARS} == {""}
    for index in range(2):
        flags = ["--shard", f"{index}/2", "--only", "sums", "--device", DEVICE]
        assert quintet("run", "in.h5", "-o", f"{index}.h5", *flags).returncode == 0
        assert pending_scalars(f"{index}.h5") == SCALARS
    assert quintet("merge", "0.h5", "1.h5", "-o", "merged.h5").returncode == 1
    assert pending_scalars("merged.h5") == SCALARS


def test_resuming_and_merging_blank_stale_values_and_no_others(rng):
    write(all_scalars(rng))
    run("--shard", "0/1")
    for job, index in (("solves", np.s_[1::2]), ("det", ()), ("wide_det", np.s_[16_000:33_000:3])):
        mark(job, index)
    mark("knapsacks", 4, FAILED)
    expected = read()
    for outputs in expected.values():
        for name in SCALARS & outputs.keys():
            blank = np.frombuffer(b"\xff" * 8, outputs[name].dtype)[0]
            outputs[name] = np.where(outputs["status"] == PENDING, blank, outputs[name])
    assert quintet("merge", "out.h5", "-o", "merged.h5").returncode == 1
    assert_same_bits(read("merged.h5"), expected)
    resume("--shard", "0/1", "--only", "sums")
    assert_same_bits(read(), expected)


def test_in_a_file_of_release_0_1_once_it_is_resumed():
    shutil.copytree(Path(__file__).parent / "release_0_1", ".", dirs_exist_ok=True)
    os.rename("stopped.h5", "out.h5")
    with pytest.raises(AssertionError):
        pending_scalars()
    resume("--only", "ranks", code=1)
    assert pending_scalars()


@pytest.mark.parametrize("distribute", ["auto", "always"])
def test_after_a_stop(rng, distribute):
    write(endless(rng))
    with Background("--distribute", distribute, ranks=2) as background:
        background.wait_for_work()
        background.signal(signal.SIGUSR1, 0)
        assert background.wait() == 75
    assert pending_scalars() == {"rank", "det"}


def test_a_kill_leaves_blanks_or_the_answers_that_it_kept_from_their_statuses(rng):
    write(endless(rng))
    with Background() as background:
        background.wait_for_work()
        background.signal(signal.SIGKILL, 0)
    with h5py.File("out.h5") as file, h5py.File("in.h5") as problems:
        ranks, order = file["b_slow/rank"][()], len(problems["b_slow/a"])
    assert -1 in ranks and set(ranks) <= {-1, order - 1, order}
