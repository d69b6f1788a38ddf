"""Problem files as h5py, MATLAB, Julia and Fortran write them."""

import h5py
import numpy as np
import pytest
from references import is_blank
from runner import FAILED, INVALID, OK, assert_same_bits, read, run, solve, write

X = np.arange(24).reshape(2, 3, 4)


def scan_job(file, name):
    group = file.create_group(name)
    group.attrs["kind"] = "scan"
    return group


def raw_attribute(group, name, file_type, value):
    attribute = h5py.h5a.create(group.id, name.encode(), file_type, h5py.h5s.create(h5py.h5s.SCALAR))
    attribute.write(value, mtype=file_type)


def test_every_number_type_gives_the_same_answers(rng):
    a = rng.integers(0, 100, (2, 40, 40))
    types = [
        order + name
        for order in "<>"
        for name in ("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8")
    ]
    jobs = {}
    for dtype in types:
        jobs[f"rref{dtype}"] = dict(kind="rref", a=a.astype(dtype), modulus=np.array(101, dtype))
        jobs[f"solve{dtype}"] = dict(kind="solve", a=a.astype(dtype), b=np.ones(40))
    for distribute in ("auto", "always"):
        results = solve(jobs, distribute=distribute)
        for name, out in results.items():
            first = results[name[:-3] + types[0]]
            assert all(np.array_equal(out[key], value) for key, value in first.items()), name
            assert not out["status"].any()


def test_integers_are_never_rounded():
    def job(value):
        return dict(kind="polymul", a=np.array([value]), b=np.array([1]), modulus=10**18)

    results = solve(
        {
            "a": job(2.0**53),
            "b": job(-(2.0**53)),
            "c": job(2.0**53 + 2),
            "d": job(np.nan),
            "e": job(np.float32(0.1)),
        },
        code=1,
    )
    assert [out["status"] for out in results.values()] == [OK, OK, INVALID, INVALID, INVALID]
    assert (results["a"]["c"][0], results["b"]["c"][0]) == (2**53, 10**18 - 2**53)


def test_every_form_of_option():
    space_padded = h5py.h5t.C_S1.copy()
    space_padded.set_size(8)
    space_padded.set_strpad(h5py.h5t.STR_SPACEPAD)
    forms = [
        dict(op="MAX", axis=1, reverse=True),
        dict(op=np.array([b"m", b"a", b"x", b" "]), axis=1, reverse=1),
        dict(op=np.bytes_("max"), axis=np.uint8(1), reverse="True"),
        dict(op=np.array([b"Max"], "S10"), axis=np.array([[1.0]]), reverse=np.array([1.0])),
        dict(op=np.array(b"max", h5py.string_dtype("utf-8", 5)), axis=np.array([-2], ">i2"), reverse=-1),
        dict(
            op=np.array(["max"], h5py.string_dtype("ascii")),
            axis=1.0,
            reverse=np.array(True),
            outputs=["y", "status"],
        ),
    ]
    with h5py.File("in.h5", "w") as file:
        for i, form in enumerate(forms):
            scan_job(file, f"attributes{i}").attrs.update(form)
            scan_job(file, f"datasets{i}").update(form)
        group = file.create_group("fortran_and_julia")
        raw_attribute(group, "kind", space_padded, np.array(b"SCAN    "))
        raw_attribute(group, "op", space_padded, np.array(b"max     "))
        raw_attribute(group, "reverse", h5py.h5t.STD_B8LE, np.array(1, np.uint8))
        group.attrs["axis"] = 1
        for group in file.values():
            group["x"] = X
    assert run().stderr == ""
    results = read()
    assert len(results) == 13
    for out in results.values():
        assert np.array_equal(out["y"], np.broadcast_to(X[:, 2:], X.shape))


def test_bitfields_are_booleans():
    with h5py.File("in.h5", "w") as file:
        for kind, name in (("scan", b"x"), ("solve", b"a")):
            group = file.create_group(kind)
            group.attrs["kind"] = kind
            dataset = h5py.h5d.create(group.id, name, h5py.h5t.STD_B8LE, h5py.h5s.create_simple((2, 2)))
            dataset.write(h5py.h5s.ALL, h5py.h5s.ALL, np.array([[1, 1], [0, 1]], np.uint8), h5py.h5t.STD_B8LE)
    run()
    results = read()
    assert results["scan"]["y"].dtype == np.int64 and results["scan"]["y"].tolist() == [[1, 2], [0, 1]]
    assert results["solve"]["inverse"].tolist() == [[1, -1], [0, 1]]


def test_storage_and_links(tmp_path):
    (tmp_path / "data").mkdir()
    with h5py.File("data/other.h5", "w") as file:
        file["x"] = X
        scan_job(file, "job")["x"] = X
        file["job/back"] = h5py.ExternalLink("../in.h5", "/")
    with h5py.File("in.h5", "w", userblock_size=512) as file:
        scan_job(file, "plain")["x"] = X
        scan_job(file, "deep/er/gzip").create_dataset(
            "x", data=X, chunks=(1, 2, 3), compression="gzip", shuffle=True, fletcher32=True
        )
        scan_job(file, "hard")["x"] = file["plain/x"]
        scan_job(file, "soft")["x"] = h5py.SoftLink("/plain/x")
        scan_job(file, "external")["x"] = h5py.ExternalLink("data/other.h5", "/x")
        layout = h5py.VirtualLayout(X.shape, X.dtype)
        layout[0] = h5py.VirtualSource("data/other.h5", "x", X.shape)[0]
        layout[1] = h5py.VirtualSource(".", "/plain/x", X.shape)[1]
        scan_job(file, "virtual").create_virtual_dataset("x", layout)
        file["alias"] = h5py.SoftLink("/plain")
        file["linked_job"] = h5py.ExternalLink("data/other.h5", "/job")
        file["deep/cycle"] = file["/"]
        file["notes"] = "not a job"
        file.create_group("numbered").attrs["kind"] = 4
    assert run().stderr == ""
    results = read()
    assert results.keys() == {
        "plain",
        "deep/er/gzip",
        "hard",
        "soft",
        "external",
        "virtual",
        "alias",
        "linked_job",
    }
    assert_same_bits(results, {name: dict(y=X.cumsum(-1), status=np.uint8(OK)) for name in results})


def test_order_is_inherited():
    job = dict(kind="scan", x=X)
    results = solve(
        {"/": dict(order="F"), "a/b": job, "c": dict(job, order="C"), "d": dict(order=3), "d/e": job}
    )
    for name, axis in {"a/b": 2, "c": 2, "d/e": 2}.items():
        assert np.array_equal(results[name]["y"], X.cumsum(axis))
    results = solve({"/": dict(order="F"), "a/b": dict(job, axis=0), "c": dict(job, order="C", axis=0)})
    assert np.array_equal(results["a/b"]["y"], X.cumsum(2)) and np.array_equal(results["c"]["y"], X.cumsum(0))


def test_jobs_at_the_root_and_inside_jobs():
    results = solve({"/": dict(kind="scan", x=X), "größe 1": dict(kind="scan", x=-X)})
    assert np.array_equal(results["/"]["y"], -results["größe 1"]["y"]) and results["/"]["y"].any()


def test_warnings():
    write(
        {
            "a": dict(kind="scan", x=X, operator="Alice", user_axis=1, seed=4, user_data=X, extra=X),
            "b": dict(kind="rref", a=X, modulus=5, b=0.5),
        }
    )
    lines = run().stderr.splitlines()
    expected = {
        "/a/operator": "did you mean op?",
        "/a/extra": "is not an input of scan",
        "/b/b": "must be a dataset",
    }
    assert len(lines) == len(expected)
    for place, words in expected.items():
        assert any(
            line.startswith(f"quintet: warning: in.h5:{place}: ") and words in line for line in lines
        ), place


@pytest.mark.parametrize("length", [1000, 5_000_000])
def test_damaged_data_fails_only_its_own_problem(length):
    with h5py.File("in.h5", "w") as file:
        dataset = scan_job(file, "damaged").create_dataset(
            "x", data=np.arange(length) % 7, chunks=(length // 4,), compression="gzip"
        )
        offset = dataset.id.get_chunk_info(1).byte_offset
        scan_job(file, "sound")["x"] = X
    with open("in.h5", "r+b") as raw:
        raw.seek(offset)
        raw.write(b"garbage")
    stderr = run(ranks=2, code=1).stderr
    results = read()
    assert stderr.count("in.h5:/damaged: x cannot be read") == 1 and "HDF5-DIAG" not in stderr
    assert results["damaged"]["status"] == FAILED and is_blank(results["damaged"]["y"])
    assert results["sound"]["status"] == OK
