"""Malformed files: exit 2, a message with the place and the cause, and nothing written."""

import os
from pathlib import Path

import h5py
import numpy as np
import pytest
from runner import quintet, read, run, write

A = np.eye(3)
V = np.arange(3)

FAULTS = {
    "unknown_kind/kind": (dict(kind="sort"), "must be one of solve, rref, scan, polymul, knapsack"),
    "missing/a": (dict(kind="solve"), "is missing"),
    "no_modulus/modulus": (dict(kind="rref", a=A), "dataset or attribute"),
    "oblong/a": (dict(kind="solve", a=A[:2]), "(2, 3); solve needs a square matrix"),
    "vector/a": (dict(kind="solve", a=V), "needs a matrix"),
    "short_b/b": (dict(kind="solve", a=A, b=V[:2]), "2 rows, but a has 3 rows"),
    "square_b/b": (dict(kind="solve", a=np.ones((3, 3, 3)), b=A), "set the option rhs"),
    "batches/modulus": (
        dict(kind="rref", a=np.ones((2, 3, 3)), modulus=V),
        "a batch of 3, but a holds one of 2",
    ),
    "complex/a": (dict(kind="rref", a=A * 1j, modulus=7), "complex"),
    "text/x": (dict(kind="scan", x=np.array([b"1"])), "holds text"),
    "scalar/x": (dict(kind="scan", x=np.array(1)), "at least one axis"),
    "far_axis/axis": (dict(kind="scan", x=A, axis=2), "from -2 to 1"),
    "half_axis/axis": (dict(kind="scan", x=A, axis=0.5), "not a whole number"),
    "two_axes/axis": (dict(kind="scan", x=A, axis=[0, 1]), "one value"),
    "bad_op/op": (dict(kind="scan", x=A, op="mean"), '"mean"; it must be sum, prod, min or max'),
    "bad_flag/reverse": (dict(kind="scan", x=A, reverse="maybe"), "false or true"),
    "bad_order/order": (dict(kind="scan", x=A, order="K"), "C or F"),
    "bad_output/outputs": (dict(kind="solve", a=A, outputs="inverse, lu"), '"lu"'),
    "x_without_b/outputs": (dict(kind="solve", a=A, outputs="x"), "needs the input b"),
    "oblong_inverse/outputs": (
        dict(kind="rref", a=A[:2], modulus=2, outputs="inverse"),
        "needs a square matrix",
    ),
    "nullity/max_nullity": (dict(kind="rref", a=A, modulus=2, max_nullity=-1), "at least 0"),
    "wrapped/b": (dict(kind="polymul", a=V, b=V[:2], modulus=2, wrap="cyclic"), "equal lengths"),
    "items/values": (
        dict(kind="knapsack", weights=V, values=V[:2], capacity=2),
        "2 items, but weights has 3",
    ),
}


def refusal(ranks=1):
    stderr = run(ranks=ranks, code=2).stderr
    assert not [name for name in os.listdir() if name.startswith("out")] and "HDF5-DIAG" not in stderr
    return stderr


def assert_reported(stderr, place, words):
    assert any(
        line.startswith(f"quintet: in.h5:/{place}: ") and words in line for line in stderr.splitlines()
    ), place


@pytest.mark.parametrize("ranks", [1, 3])
def test_every_faulty_job_is_reported_once(ranks):
    write(
        {"sound": dict(kind="scan", x=V)} | {place.split("/")[0]: job for place, (job, _) in FAULTS.items()}
    )
    stderr = refusal(ranks)
    assert stderr.count("quintet: ") == len(FAULTS)
    for place, (_, words) in FAULTS.items():
        assert_reported(stderr, place, words)


def test_inputs_that_cannot_be_read_whole():
    names = ["lzf", "soft", "external", "virtual", "group", "null", "both", "long"]
    write(
        {name: dict(kind="scan") for name in names}
        | {"outer": dict(order="row"), "outer/job": dict(kind="scan", x=V)}
    )
    with h5py.File("in.h5", "a") as file:
        file["lzf"].create_dataset("x", data=np.zeros(999), compression="lzf")
        file["soft/x"] = h5py.SoftLink("/nowhere")
        file["external/x"] = h5py.ExternalLink("absent.h5", "/x")
        layout = h5py.VirtualLayout((3,), "i8")
        layout[:] = h5py.VirtualSource("gone.h5", "part", (3,))
        file["virtual"].create_virtual_dataset("x", layout)
        file.create_group("group/x")
        file["null/x"] = h5py.Empty("f8")
        file["both/x"], file["both/axis"], file["both"].attrs["axis"] = V, 0, 0
        file["long/x"] = V.astype(np.longdouble)
    stderr = refusal()
    expected = {
        "lzf/x": "filter lzf",
        "soft/x": "/nowhere, which is missing",
        "external/x": "absent.h5:/x, which is missing",
        "virtual/x": "gone.h5:part is missing",
        "group/x": "is not a dataset",
        "null/x": "no value",
        "both/axis": "both as an attribute and as a dataset",
        "long/x": "would be rounded",
        "outer/job": 'inherits order = "row" from /outer',
    }
    for place, words in expected.items():
        assert_reported(stderr, place, words)


def test_results_larger_than_any_disk():
    write({"vast": dict(kind="knapsack", weights=V, values=V, capacity=2**63 - 1, outputs="table")})
    assert_reported(refusal(), "vast", "more than 8 EiB")


def test_a_job_in_the_place_of_an_output():
    write({"outer": dict(kind="scan", x=V), "outer/y": dict(kind="scan", x=V)})
    assert_reported(refusal(), "outer/y", "must not be named like")


def test_a_later_file_format_is_read_whole_or_refused():
    with h5py.File("in.h5", "w", libver="latest") as file:
        file.create_group("job").attrs.update(kind="scan", reverse=True)
        file["job/x"] = V
    done = quintet("run", "in.h5", "-o", "out.h5")
    if done.returncode == 0:
        assert read()["job"]["y"].tolist() == [3, 3, 2]
    else:
        assert done.returncode == 2 and "later format" in done.stderr


def test_no_job():
    write({"data": dict(x=V)})
    assert "holds no job" in refusal()


@pytest.mark.parametrize("kept", [0, 5, 1000])
def test_truncated_file(kept):
    write({"job": dict(kind="scan", x=V)})
    os.truncate("in.h5", kept)
    assert "in.h5: cannot be opened as an HDF5 file" in refusal()


def test_results_cannot_replace_a_linked_input():
    write({"data": dict(x=V)}, "out.h5")
    before = Path("out.h5").read_bytes()
    write({"job": dict(kind="scan")})
    with h5py.File("in.h5", "a") as file:
        file["job/x"] = h5py.ExternalLink("out.h5", "/data/x")
    assert "the results would replace" in run(code=2).stderr
    assert Path("out.h5").read_bytes() == before


def test_control_characters_in_names_do_not_reach_the_terminal():
    write({"red\x1b[31m": {"kind": "scan"}})
    assert "in.h5:/red?[31m/x: is missing" in run(code=2).stderr
