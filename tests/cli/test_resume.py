"""--resume and --only, and who may write a result file."""

import os
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from background import Background
from runner import FAILED, INVALID, PENDING, TOO_LARGE, messages, quintet, read, resume, run, write
from sweeps import assert_complete, endless, five_kinds, mark, statuses


@pytest.fixture
def finished(rng):
    write(five_kinds(rng))
    resume()
    return read()


def refusal(*flags):
    before = Path("out.h5").read_bytes()
    (message,) = messages(resume(*flags, code=2).stderr)
    assert Path("out.h5").read_bytes() == before and not list(Path().glob("out.h5.*"))
    return message


@pytest.mark.parametrize(("ranks", "distribute"), [(1, "auto"), (3, "auto"), (2, "always")])
def test_it_takes_up_just_the_unfinished_problems(finished, ranks, distribute):
    mark("a/ranks", np.s_[1::2])
    mark("a/ranks", np.s_[4:6], FAILED)
    mark("solves", np.s_[2:9], TOO_LARGE)
    mark("knapsacks", -1)
    mark("sums", ())
    with h5py.File("out.h5", "r+") as file:
        file["knapsacks/value"][0] = finished["knapsacks"]["value"][0] = 123456  # must not be solved again
        before = file["solves/seconds"]["compute"]
    assert "with 96 of 121 problems finished" in resume("--distribute", distribute, ranks=ranks).stdout
    assert_complete(finished)
    with h5py.File("out.h5") as file:
        assert file["solves/seconds"]["compute"] > before


def test_the_user_may_annotate_results_before_resuming(finished):
    mark("solves", np.s_[2:9])
    annotated = ("/", "solves", "solves/x", "solves/status")
    with h5py.File("out.h5", "r+") as file:
        for name in annotated:
            file[name].attrs.update({f"note{i}": np.arange(99) for i in range(20)})
    resume()
    assert_complete(finished)
    with h5py.File("out.h5") as file:
        assert all(file[name].attrs["note19"][-1] == 98 for name in annotated)


def test_gaps_across_the_windows_of_a_long_job():
    count = 200_000
    write({"job": dict(kind="polymul", a=np.arange(count)[:, None], b=np.array([2]), modulus=2**40)})
    run()
    expected = read()
    for gap in (np.s_[65535:65537], np.s_[70000:140001], np.s_[-1:]):
        mark("job", gap)
    assert "70004 of 200000 problems" in resume().stdout
    assert_complete(expected)


def test_a_finished_file_is_left_as_it_is(finished):
    before = Path("out.h5").read_bytes()
    assert "121 problems in" in resume("--force", "--time-limit", "0.001s").stdout
    assert Path("out.h5").read_bytes() == before


def test_invalid_problems_stay_and_still_count():
    write({"job": dict(kind="rref", a=np.eye(2), modulus=np.array([2, 4, 5]))})
    resume(code=1)
    mark("job", 2)
    assert "earlier runs found 1 problem invalid" in resume(code=1).stderr
    assert read()["job"]["status"].tolist() == [0, INVALID, 0]


def test_the_same_content_stored_otherwise_is_the_same_input(finished):
    os.rename("in.h5", "first.h5")
    with h5py.File("first.h5") as first, h5py.File("in.h5", "w", userblock_size=512) as file:
        file["notes"] = "not a job"
        for name in reversed(list(first)):
            first.copy(name, file)
        del file["solves/a"], file["sums/x"]
        file["solves"].create_dataset("a", data=first["solves/a"][()].astype(">f8"), compression="gzip")
        file["sums/x"] = h5py.ExternalLink("first.h5", "/sums/x")
    mark("solves", np.s_[:])
    resume()
    assert_complete(finished)


def swap_two_problems(file):
    file["solves/a"][:2] = file["solves/a"][:2][::-1]


def reshape(file):
    file["sums/x"] = file["sums"].pop("x")[()].reshape(60, 50)


CHANGES = {
    "value": lambda file: file["knapsacks/weights"].__setitem__((29, 19), 100),
    "parameter": lambda file: file["a/products"].attrs.modify("modulus", 65519),
    "option": lambda file: file["sums"].attrs.create("reverse", True),
    "outputs": lambda file: file["a/ranks"].attrs.create("outputs", "none"),
    "order": lambda file: file["sums"].attrs.create("order", "F"),
    "name": lambda file: file.move("sums", "totals"),
    "fewer jobs": lambda file: file.pop("none"),
    "swap": swap_two_problems,
    "shape": reshape,
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_input_is_refused(finished, change):
    times = os.stat("in.h5")
    with h5py.File("in.h5", "r+") as file:
        CHANGES[change](file)
    os.utime("in.h5", ns=(times.st_atime_ns, times.st_mtime_ns))
    assert "in.h5: has changed, or is not the input that out.h5 was started from" in refusal()


@pytest.mark.parametrize(
    ("storage", "written"),
    [
        ({}, np.s_[:]),
        (dict(chunks=(99999,)), np.s_[:]),
        (dict(chunks=(9999,), compression="gzip"), np.s_[:]),
        (dict(chunks=(1000,)), np.s_[-5000:]),
    ],
)
def test_one_bit_of_a_large_input_counts(storage, written):
    write({"big": dict(kind="scan"), "small": dict(kind="scan", x=np.arange(3))})
    with h5py.File("in.h5", "a") as file:
        file["big"].create_dataset("x", (9_000_001,), "f8", fillvalue=0, **storage)[written] = 1
    resume("--only", "small")
    resume("--only", "small")
    for index in (-1, 4_567_890):
        with h5py.File("in.h5", "a") as file:
            file["big/x"][index] = np.nextafter(file["big/x"][index], 2)
        assert "has changed" in refusal("--only", "small")
        run("--only", "small")


def test_the_digest_is_the_same_in_every_release():
    write(
        {
            "sums": dict(kind="scan", x=np.arange(100_000), op="max"),
            "r": dict(kind="rref", a=np.eye(3), modulus=7),
        }
    )
    with h5py.File("in.h5", "a") as file:
        x = file.create_dataset("stored/x", (10**7,), "f8", chunks=(1000,), fillvalue=2)
        x[5000:6000] = 1
        file["stored"].attrs["kind"] = "scan"
    run("--only", "r")
    with h5py.File("out.h5") as file:
        assert file.attrs["quintet_input_digest"] == "a532662586d4189034f384a4a3d5309b"


def test_files_that_cannot_be_resumed(finished):
    shutil.copy("out.h5", "good.h5")
    assert "was started without --shard, and cannot be resumed with --shard 0/2" in refusal("--shard", "0/2")
    with h5py.File("out.h5", "r+") as file:
        file["sums"].create_dataset("y", data=file["sums"].pop("y")[()], compression="gzip")
    assert "out.h5:/sums: is no longer as quintet laid it out" in refusal()
    with h5py.File("out.h5", "r+") as file:
        file["sums"].pop("y")
        file["sums/y"] = h5py.ExternalLink("good.h5", "/sums/y")
    assert "out.h5:/sums: is no longer as quintet laid it out" in refusal()
    with h5py.File("out.h5", "r+") as file:
        del file.attrs["quintet_input_digest"]
    assert "did not record what its input held" in refusal()
    with h5py.File("out.h5", "r+") as file:
        file.attrs["format_version"] = 2
    assert "has format version 2" in refusal()
    shutil.copy("in.h5", "out.h5")
    assert "is no result file" in refusal()
    Path("out.h5").write_bytes(Path("good.h5").read_bytes()[:-1])
    assert "cannot be opened as an HDF5 file" in refusal()


def test_only_leaves_the_other_jobs_for_later(finished):
    assert "out.h5: 61 problems in" in run("--only", "a/*", "--only", "/s?ms").stdout
    left = {job for job, outputs in read().items() if PENDING in np.ravel(outputs["status"])}
    assert left == {"knapsacks", "solves"} and (statuses(read()) == PENDING).sum() == 60
    assert 'matches --only "solve"; the first job is /a/products' in refusal("--only", "solve")
    resume("--only", "solves")
    assert (statuses(read()) == PENDING).sum() == 30
    resume()
    assert_complete(finished)


def test_jobs_left_out_take_no_disk_and_do_not_count():
    vast = dict(kind="knapsack", weights=np.arange(3), values=np.arange(3), capacity=2**28, outputs="profile")
    write(
        {
            "bad": dict(kind="rref", a=np.eye(2), modulus=4),
            "sums": dict(kind="scan", x=np.arange(3)),
            "vast": vast,
        }
    )
    run("--only", "sums")
    assert os.stat("out.h5").st_blocks * 512 < 2**20


def test_two_runs_cannot_write_one_file(rng):
    write(endless(rng))
    os.symlink("out.h5", "alias.h5")
    with Background() as background:
        background.wait_for_work()
        for arguments in ("-o out.h5", "-o out.h5 --force", "-o out.h5 --resume", "-o alias.h5 --force"):
            done = quintet("run", "in.h5", *arguments.split())
            assert done.returncode == 2 and "another run is writing it" in done.stderr
        background.wait_for_answer("a_quick")


@pytest.mark.parametrize("flags", [["--force"], ["--resume"]])
def test_no_name_of_the_input_can_be_written(flags):
    write({"sums": dict(kind="scan", x=np.arange(3))})
    before = Path("in.h5").read_bytes()
    os.symlink("in.h5", "soft.h5")
    for name in ("hard.h5", "draft.h5.quintet.tmp", "lock.h5.quintet.lock"):
        os.link("in.h5", name)
    names = sorted(os.listdir())
    for arguments in ("-o soft.h5", "-o hard.h5", "-o draft.h5", "-o lock.h5", "-o out.h5 --trace soft.h5"):
        done = quintet("run", "in.h5", *arguments.split(), *flags)
        assert done.returncode == 2 and "is the problem file" in done.stderr
    assert sorted(os.listdir()) == names and Path("in.h5").read_bytes() == before


def test_no_file_that_the_input_draws_on_can_be_written():
    write({"job": dict(kind="scan", x=np.arange(3))}, "out.h5")
    write({"virtual": dict(kind="scan")})
    with h5py.File("in.h5", "a") as file:
        layout = h5py.VirtualLayout((3,), "i8")
        layout[:] = h5py.VirtualSource("out.h5", "job/x", (3,))
        file["virtual"].create_virtual_dataset("x", layout)
        file["z_linked"] = h5py.ExternalLink("out.h5", "/job")
    before = Path("out.h5").read_bytes()
    stderr = run(code=2).stderr
    for place in ("virtual/x", "z_linked"):
        assert f"in.h5:/{place}: lies in out.h5, which the results would replace" in stderr
    assert Path("out.h5").read_bytes() == before
