"""The layout of result files."""

import os
import resource
import shlex
import shutil

import h5py
import numpy as np
import pytest
from runner import messages, quintet, run, write

STATUSES = dict(
    ok=0,
    singular=1,
    ill_conditioned=2,
    inconsistent=3,
    invalid=4,
    too_large=5,
    failed=6,
    feasible=7,
    pending=255,
)


def test_root_attributes():
    name = "it's $(a) file.h5"
    write({"job": dict(kind="scan", x=np.arange(3))}, name)
    arguments = ["run", name, "-o", "out.h5", "--device", "cpu"]
    assert quintet(*arguments, ranks=2).returncode == 0
    with h5py.File("out.h5") as file:
        assert (file.attrs["format_version"], file.attrs["ranks"], file.attrs["devices"]) == (1, 2, "2 x CPU")
        assert shlex.split(file.attrs["command_line"])[1:] == arguments
        assert file.attrs["quintet_version"] == quintet("--version").stdout.split()[1]
    assert sorted(os.listdir()) == [name, "out.h5"]


def test_job_group():
    job = dict(kind="RREF", a=np.ones((2, 3, 4), int), modulus=7, outputs="nullspace")
    write({"a/batch": job, "single": dict(job, a=np.eye(40), outputs="none")})
    run("--distribute", "always")
    with h5py.File("out.h5") as file:
        group = file["a/batch"]
        assert dict(group.attrs) == dict(
            kind="rref", order="C", rhs="auto", max_nullity=4, outputs="nullspace"
        )
        shapes = dict(
            rank=(2,),
            pivot_cols=(2, 3),
            pivot_rows=(2, 3),
            nullspace=(2, 4, 4),
            status=(2,),
            modulus=(),
            seconds=(),
            cause=(2,),
            digest=(2, 2),
        )
        assert {name: item.shape for name, item in group.items()} == shapes
        assert h5py.check_enum_dtype(group["status"].dtype) == STATUSES and group["status"].dtype == np.uint8
        assert group["modulus"][()] == 7
        assert set(file["single"]) == {
            "rank",
            "pivot_cols",
            "pivot_rows",
            "det",
            "status",
            "modulus",
            "seconds",
            "cause",
            "digest",
        }
        assert file["single/status"].shape == ()
        for name in ("a/batch", "single"):
            seconds = file[name]["seconds"][()]
            assert seconds.dtype.names == ("read", "move", "compute", "write")
            assert (
                min(seconds) >= 0 and seconds["read"] > 0 and seconds["compute"] > 0 and seconds["write"] > 0
            )


def test_user_attributes_are_copied():
    mine = {
        "label": "größe, 1",
        "fixed": np.bytes_("abc"),
        "tags": ["a", "bc"],
        "flag": True,
        "point": np.array((1, 2.5), "i2, f8"),
        "large": np.arange(20000.0),
        "ranks": "mine",
    }
    with h5py.File("in.h5", "w", libver=("v108", "v108")) as file:
        file.attrs.update(mine, kind="scan", nothing=h5py.Empty("f4"))
        file["x"] = np.arange(3)
    assert "copied as user_ranks" in run().stderr
    mine["user_ranks"] = mine.pop("ranks")
    with h5py.File("out.h5") as file:
        assert file.attrs["ranks"] == 1 and file.attrs["nothing"] == h5py.Empty("f4")
        for name, value in mine.items():
            assert np.array_equal(file.attrs[name], value), name


def test_no_room_for_the_results():
    write({"job": dict(kind="scan", x=np.zeros(10_000_000, np.int8))})
    limit = 60 * 2**20
    done = quintet(
        "run",
        "in.h5",
        "-o",
        "out.h5",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert done.returncode == 2 and "out.h5: cannot be written: File too large" in done.stderr
    assert os.listdir() == ["in.h5"]


def refusals_of_every_reader(*flags):
    for words in (
        ["show", "out.h5", "--csv"],
        ["verify", "in.h5", "out.h5"],
        ["run", "in.h5", "-o", "out.h5", "--resume", "--device", "cpu", *flags],
        ["merge", "out.h5", "other.h5", "-o", "merged.h5"],
    ):
        done = quintet(*words)
        assert done.returncode == 2 and not os.path.exists("merged.h5"), words
        (message,) = messages(done.stderr)
        yield message


def replace_by_view(group, name, *source):
    old = group.pop(name)
    layout = h5py.VirtualLayout(old.shape, old.dtype)
    layout[...] = h5py.VirtualSource(*source, old.shape)
    group.create_virtual_dataset(name, layout)


@pytest.mark.parametrize("shard", [0, 1])
def test_no_command_reads_external_raw_storage(shard):
    write({"job": dict(kind="rref", a=np.eye(2), modulus=np.array([2, 3, 5, 7]))})
    flags = ["--shard", f"{shard}/2"]
    run("--shard", f"{1 - shard}/2")
    os.rename("out.h5", "other.h5")
    run(*flags)
    shutil.copy("out.h5", "good.h5")
    np.arange(4).tofile("private.bin")

    def replace_by_raw(group, name):
        old = group.pop(name)
        group.create_dataset(name, old.shape, old.dtype, external=[("private.bin", 0, 32)])

    with h5py.File(shutil.copy("good.h5", "raw.h5"), "r+") as file:
        replace_by_raw(file["job"], "rank")
    with h5py.File(shutil.copy("good.h5", "view.h5"), "r+") as file:
        replace_by_view(file["job"], "rank", "raw.h5", "job/rank")
    raw = "has external raw storage, in private.bin"
    cases = [
        (replace_by_raw, ["status"], f"status: {raw}"),
        (replace_by_raw, ["modulus"], f"modulus: {raw}"),
        (replace_by_raw, ["shard_det"], f"det: is a virtual dataset whose source .:/job/shard_det {raw}"),
        (
            replace_by_view,
            ["rank", "view.h5", "job/rank"],
            f"rank: is a virtual dataset whose source raw.h5:job/rank {raw}",
        ),
        (replace_by_view, ["rank", ".", "job/rank"], "rank: is a virtual dataset whose sources form a cycle"),
    ]
    for replace, arguments, words in cases:
        with h5py.File(shutil.copy("good.h5", "out.h5"), "r+") as file:
            replace(file["job"], *arguments)
        for message in refusals_of_every_reader(*flags):
            assert f"out.h5:/job/{words}" in message
