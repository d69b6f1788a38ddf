"""The layout of result files."""

import os
import resource
import shlex

import h5py
import numpy as np
from runner import quintet, run, write

STATUSES = dict(
    ok=0, singular=1, ill_conditioned=2, inconsistent=3, invalid=4, too_large=5, failed=6, pending=255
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
