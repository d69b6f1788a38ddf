"""Small files that ask for too much are refused quickly. Each run has caps on its memory and its CPU time."""

import os
import resource

import h5py
import numpy as np
import pytest
from runner import BINARY, SANITIZED, TOO_LARGE, messages, quintet, read, write
from sweeps import write_copies

V = np.arange(3)


def capped_run(code, seconds=60, binary=BINARY):
    def set_caps():
        if not SANITIZED:  # which reserves terabytes, and opens files eight times more slowly
            resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
            resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))

    environment = dict(os.environ, OMP_NUM_THREADS="2")
    done = quintet(
        "run", "in.h5", "-o", "out.h5", "--device", "cpu", binary=binary, preexec_fn=set_caps, env=environment
    )
    assert done.returncode == code, done.stderr
    return done.stderr


def refusal(seconds=60, binary=BINARY):
    stderr = capped_run(2, seconds, binary)
    assert not [name for name in os.listdir() if name.startswith("out")]
    (message,) = (line for line in messages(stderr) if "warning" not in line)
    return message


def declare(kind, chunks=None, **shapes):
    with h5py.File("in.h5", "w", libver=("v108", "v108")) as file:
        file.attrs.update(kind=kind, outputs="none")
        for name, shape in shapes.items():
            file.create_dataset(name, shape, "i8", chunks=chunks if shape else None, fillvalue=0)


@pytest.mark.parametrize(
    ("kind", "shapes"),
    [
        ("scan", dict(x=(2**47,))),
        ("solve", dict(a=(2**41, 8, 8))),
        ("rref", dict(a=(2**23, 2**24), modulus=())),
        ("knapsack", dict(weights=(2**46,), values=(2**46,), capacity=())),
    ],
)
def test_a_tiny_file_that_declares_a_petabyte(kind, shapes):
    declare(kind, **shapes)
    assert os.path.getsize("in.h5") < 8192
    assert "brings the inputs to 1.0 PiB; the limit for one file is 64.0 TiB" in refusal()


def test_results_of_a_petabyte():
    write({"job": dict(kind="knapsack", weights=V, values=V, capacity=2**47, outputs="profile")})
    assert "in.h5:/job: brings the results to 1.0 PiB, but the disk of out.h5 has" in refusal()


def test_billions_of_parameters_that_were_never_written():
    declare("polymul", a=(10**6,), b=(1,), modulus=(2**32,))
    assert "brings the results to" in refusal()
    declare("polymul", a=(1,), b=(1,), modulus=(2**32 + 1,))
    assert "at most 2^32 values" in refusal()


def test_terabytes_within_the_limit_are_not_read_to_no_purpose():
    declare("solve", chunks=(8, 8), a=(2**20, 2**20))
    with h5py.File("in.h5", "a") as file:
        file["a"][-1, -1] = 1
    assert "too_large" in capped_run(1) and read()["/"]["status"] == TOO_LARGE


def test_the_most_axes():
    write({"job": dict(kind="scan", x=V.reshape((1,) * 31 + (3,)))})
    capped_run(0)
    assert read()["job"]["y"].ravel().tolist() == [0, 1, 3]


def test_nesting():
    write({"g/" * 255 + "job": dict(kind="scan", x=V)})
    capped_run(0)
    os.remove("out.h5")
    write({"g/" * 256 + "job": dict(kind="scan", x=V)})
    assert "nested at most 256 deep" in refusal()


@pytest.mark.skipif(SANITIZED, reason="takes too long there, and the memory cap is the point")
def test_more_jobs_than_the_limit_are_counted_and_not_kept():
    write_copies(dict(kind="scan", x=V), rows=80, paths=16)  # which would not fit, as below
    assert "is past the limit of 262144 groups" in refusal(200, os.environ["QUINTET_FAULTY"])


@pytest.mark.skipif(SANITIZED, reason="there is no memory cap there")
def test_more_jobs_than_fit_in_memory():
    write_copies(dict(kind="scan", x=V), rows=80, paths=16)
    assert "out of memory" in refusal(seconds=200)


def test_a_file_that_is_counted_first_is_walked_and_warned_of_once():
    write_copies({}, rows=32, paths=9)
    with h5py.File("in.h5", "a") as file:
        file.create_group("job").attrs["kind"] = "scan"
        file["job/x"], file["lost"] = V, h5py.SoftLink("/nowhere")
    shown = quintet("show", "in.h5")
    (warning,) = messages(shown.stderr)
    assert "warning: in.h5:/lost: is a link to /nowhere" in warning
    assert shown.returncode == 0 and "/job: scan" in shown.stdout


def test_links_that_lead_in_a_circle():
    write({"job": dict(kind="scan")})
    with h5py.File("in.h5", "a") as file:
        file["job/x"], file["back"] = h5py.SoftLink("/back"), h5py.SoftLink("/job/x")
    outer, inner = messages(capped_run(2))
    assert "in.h5:/back: is a link to /job/x, which leads to too many more links" in outer
    assert "in.h5:/job/x: is a link to /back, which leads to too many more links" in inner


def test_groups_that_all_link_to_each_other():
    write({f"g{i}": {} for i in range(20)} | {"job": dict(kind="scan", x=V)})
    with h5py.File("in.h5", "a") as file:
        for i, j in np.ndindex(20, 20):
            file[f"g{i}/to{j}"] = file[f"g{j}"]
    assert "links lead back to the same" in refusal()


def test_files_that_each_link_twice_to_the_next():
    for level in range(15):
        with h5py.File(f"{level}.h5" if level else "in.h5", "w") as file:
            for name in "abc" * (level < 14):
                file[name] = h5py.ExternalLink(f"{level + 1}.h5", "/")
    assert "links lead back to the same 15 groups too often" in refusal()


def test_a_virtual_dataset_that_is_its_own_source():
    write({"job": dict(kind="scan")})
    with h5py.File("in.h5", "a") as file:
        for name, source in (("job/x", "other"), ("other", "job/x")):
            layout = h5py.VirtualLayout((3,), "i8")
            layout[:] = h5py.VirtualSource(".", source, (3,))
            file.create_virtual_dataset(name, layout)
    assert "in.h5:/job/x: is a virtual dataset whose sources form a cycle" in refusal()
