"""The examples' problems, from a real Fortran program, and laid out as MATLAB and Julia write them."""

import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from runner import messages, quintet, read, run
from test_refusals import assert_reported

EXAMPLES = Path(__file__).parents[2] / "examples"
ROWS = [[1, 2, 3], [4, 5, 6]]

# With axes as the writer has them.
JOBS = {
    "solve": dict(a=np.stack([[[2.0, k], [0, 4]] for k in (1, 2, 3)], -1), b=[4.0, 8.0]),
    "rref": dict(a=ROWS, modulus=[3, 7]),
    "scan": dict(x=ROWS, axis=1, reverse=False),
    "polymul": dict(a=[1, 2, 3], b=[4, 5, 6], modulus=7, wrap="cyclic"),
    "knapsack": dict(weights=[5, 4, 6, 3], values=[10, 40, 30, 50], capacity=[5, 7, 10]),
}
ANSWERS = {
    "solve/x": [[1, 0, -1], [2, 2, 2]],
    "rref/rank": [1, 2],
    "rref/rref": np.stack([[[1, 2, 0], [0, 0, 0]], [[1, 0, 6], [0, 1, 2]]], -1),
    "scan/y": [[1, 3, 6], [4, 9, 15]],
    "polymul/c": [3, 3, 0],
    "knapsack/value": [50, 90, 90],
    "knapsack/taken": [[0, 0, 0], [0, 1, 1], [0, 0, 0], [1, 1, 1]],
}


def assert_checked_and_solved():
    done = quintet("check", "in.h5")
    assert (done.returncode, done.stderr, done.stdout.count(", order F\n")) == (0, "", 5)
    assert run().stderr == ""
    results = read()
    for place, answer in ANSWERS.items():
        job, output = place.split("/")
        assert np.array_equal(results[job][output].T, answer), place


def test_fortran():
    if not (shutil.which("h5fc") and shutil.which("gfortran")):
        pytest.skip("it needs h5fc and gfortran")
    subprocess.run(["h5fc", "-std=f2008", EXAMPLES / "five_kinds.f90", "-o", "five_kinds"], check=True)
    subprocess.run(["./five_kinds", "write", "in.h5"], check=True)
    assert_checked_and_solved()
    assert subprocess.check_output(["./five_kinds", "show", "out.h5"], text=True).splitlines() == [
        "x for k = 3: -1.0  2.0",
        "statuses: 0 0 0",
        "ranks: 1 2",
        "first row modulo 7: 1 0 6",
        "sums of the second row: 4 9 15",
        "product: 3 3 0",
        "optima: 50 90 90",
        "taken at capacity 7: 0 1 0 1",
    ]


def put_scalar(create, group, name, file_type, value):
    item = create(group.id, name.encode(), file_type, h5py.h5s.create(h5py.h5s.SCALAR))
    spaces = (h5py.h5s.ALL, h5py.h5s.ALL) if create is h5py.h5d.create else ()
    item.write(*spaces, value, mtype=file_type)


def put_julia_text(create, group, name, text):
    """UTF-8, and declared to end in a null, for which it has no room."""
    file_type = h5py.h5t.C_S1.copy()
    file_type.set_size(len(text))
    file_type.set_cset(h5py.h5t.CSET_UTF8)
    put_scalar(create, group, name, file_type, np.array(text.encode()))


def test_as_julia_writes():
    with h5py.File("in.h5", "w") as file:
        put_julia_text(h5py.h5a.create, file, "order", "F")
        for kind, fields in JOBS.items():
            group = file.create_group(kind)
            put_julia_text(h5py.h5a.create, group, "kind", kind)
            for name, value in fields.items():
                if isinstance(value, str):
                    put_julia_text(h5py.h5d.create, group, name, value)
                elif isinstance(value, bool):
                    put_scalar(h5py.h5d.create, group, name, h5py.h5t.NATIVE_B8, np.array(value, np.uint8))
                else:
                    group[name] = np.transpose(value)
    assert_checked_and_solved()


def as_matlab_array(value, dtype=float):
    """At least two axes, reversed."""
    return np.atleast_2d(np.asarray(value, dtype)).T


@pytest.mark.parametrize("text", [np.bytes_, str], ids=["fixed", "variable"])
@pytest.mark.parametrize("vectors", ["rows", "columns"])
def test_as_matlab_h5create_writes(text, vectors):
    with h5py.File("in.h5", "w") as file:
        file.attrs["order"] = text("F")
        for kind, fields in JOBS.items():
            group = file.create_group(kind)
            for name, value in dict(fields, kind=kind).items():
                if isinstance(value, str):
                    group.attrs[name] = text(value)
                elif name in ("axis", "reverse"):
                    group.attrs[name] = [float(value)]
                else:
                    is_column = vectors == "columns" and np.ndim(value) == 1
                    group[name] = as_matlab_array(value).T if is_column else as_matlab_array(value)
    assert_checked_and_solved()


def save_struct(file, name, kind, **fields):
    """As save -v7.3 does, and then h5writeatt for the kind."""
    group = file.create_group(name)
    group.attrs.update(MATLAB_class=np.bytes_("struct"), kind=np.bytes_(kind))
    names = np.empty(len(fields), h5py.vlen_dtype(np.dtype("S1")))
    for i, (field, value) in enumerate(fields.items()):
        names[i] = np.frombuffer(field.encode(), "S1")
        matlab_class, dtype = {str: ("char", "u2"), bool: ("logical", "u1")}.get(
            type(value), ("double", "f8")
        )
        numbers = [ord(letter) for letter in value] if isinstance(value, str) else value
        dataset = group.create_dataset(field, data=as_matlab_array(numbers, dtype), compression="gzip")
        dataset.attrs["MATLAB_class"] = np.bytes_(matlab_class)
    group.attrs["MATLAB_fields"] = names
    return group


def test_as_matlab_save_writes():
    with h5py.File("in.h5", "w", userblock_size=512) as file:
        for kind, fields in JOBS.items():
            save_struct(file, kind, kind, order="F", **fields)
    with open("in.h5", "r+b") as raw:
        raw.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    assert_checked_and_solved()


def test_what_matlab_saves_as_other_numbers_is_never_solved():
    disguised = {
        "empty": (np.array([0, 0], "u8"), "double", "MATLAB_empty"),
        "string": (np.array([[0xDD000000, 2, 1, 1, 1, 1]], "u4"), "string", "MATLAB_object_decode"),
    }
    with h5py.File("in.h5", "w") as file:
        save_struct(file, "char", "scan", order="F", x="123")
        save_struct(file, "no_order", "scan", x=ROWS)
        save_struct(file, "sparse", "solve", order="F").create_group("a").attrs["MATLAB_sparse"] = 2
        del save_struct(file, "field", "scan", x=ROWS).attrs["kind"]
        file["field/kind"] = file["char/x"]
        save_struct(file, "quoted/job", "scan", x=ROWS)
        for name, (numbers, matlab_class, mark) in disguised.items():
            dataset = save_struct(file, name, "scan", order="F").create_dataset("x", data=numbers)
            dataset.attrs.update({"MATLAB_class": np.bytes_(matlab_class), mark: 1})
        file["quoted/order"] = file["string/x"]
    stderr = run(code=2).stderr.replace("warning: in.h5:/field", "in.h5:/field")
    expected = {
        "char/x": "holds text",
        "no_order": 'set order = "F"',
        "sparse/a": "full(a)",
        "field": "its kind is a dataset",
        "quoted/job": "such as a string in double quotes",
        "empty/x": "an empty MATLAB array",
        "string/x": "a MATLAB object",
    }
    assert len(messages(stderr)) == len(expected)
    for place, words in expected.items():
        assert_reported(stderr, place, words)
