"""Where values lie: data that was never written, virtual datasets and raw files."""

import os
import resource
from pathlib import Path

import h5py
import numpy as np
import pytest
from h5py import h5d, h5p, h5s, h5t
from runner import INVALID, OK, messages, quintet, read, resume, run

ROW = np.arange(1.0, 7)


def scan_job(file, name):
    job = file.create_group(name)
    job.attrs["kind"] = "scan"
    return job


def view(group, shape, parts, name="x", **options):
    layout = h5py.VirtualLayout(shape, "f8")
    for place, source in parts:
        layout[place] = source
    group.create_virtual_dataset(name, layout, **options)


def source(name, shape=ROW.shape, path="."):
    return h5py.VirtualSource(path, name, shape)


def endless(start, stride, block=1):
    space = h5s.create_simple((0,), (h5s.UNLIMITED,))
    space.select_hyperslab((start,), (h5s.UNLIMITED,), (stride,), (block,))
    return space


def endless_view(group, *mappings):
    creation = h5p.create(h5p.DATASET_CREATE)
    for place, path, name, taken in mappings:
        creation.set_virtual(place, path.encode(), name.encode(), taken)
    h5d.create(group.id, b"x", h5t.NATIVE_DOUBLE, h5s.create_simple((0,), (h5s.UNLIMITED,)), creation)


def write_sources(file):
    file["row"] = ROW
    file.create_dataset("blank", (6,), "f8")
    file.create_dataset("begun", (6,), "f8", chunks=(2,))[:4] = ROW[:4]
    file.create_dataset("filled", (6,), "f8", chunks=(2,), fillvalue=5)[:2] = 1
    view(file, (6,), [(np.s_[:3], source("row")[:3])], "half")
    view(file, (6,), [(np.s_[:], source("begun"))], "begun_view")
    for length in (2, 3):
        file.create_dataset(f"growing{length}", data=ROW[:length], maxshape=(None,))
    for block in range(3):
        file[f"long{block}"] = ROW[:2] + block
    file["short0"], file["holed0"] = ROW[:2], ROW[:2]
    file.create_dataset("holed1", (2,), "f8")


def assert_refused(stderr, expected):
    assert sum("in.h5:/" in line for line in messages(stderr)) == len(expected), stderr
    for place, words in expected.items():
        assert any(f"in.h5:/{place}: " in line and words in line for line in messages(stderr)), (
            place,
            stderr,
        )


def test_what_was_never_written_is_refused():
    pair = h5s.create_simple((2,))
    with h5py.File("in.h5", "w") as file:
        write_sources(file)
        scan_job(file, "whole")["x"] = file["blank"]
        scan_job(file, "no_chunk").create_dataset("x", (4,), "i4", chunks=(4,))
        x = scan_job(file, "chunk").create_dataset("x", (4, 9), "i4", chunks=(2, 5), compression="gzip")
        x[:2], x[2:, :5] = 1, 1
        scan_job(file, "marker").create_dataset("x", (4,), "f8").attrs["_FillValue"] = np.nan
        scan_job(file, "vast").create_dataset("x", (2**20, 2**20), "f8", chunks=(8, 8))[-1, -1] = 1
        bytes_of_netcdf = scan_job(file, "bytes").create_dataset("x", (4,), "u1", fillvalue=255)
        bytes_of_netcdf.attrs["_Netcdf4Coordinates"] = [0]
        never = h5p.create(h5p.DATASET_CREATE)
        never.set_fill_value(np.array(1.0))
        never.set_fill_time(h5d.FILL_TIME_NEVER)
        h5d.create(scan_job(file, "never").id, b"x", h5t.NATIVE_DOUBLE, pair, never)
        scan_job(file, "option")["x"] = ROW
        file["option"].create_dataset("axis", (), "i4")
        scan_job(file, "gap")["x"] = file["half"]
        overlapping = [(np.s_[5:8], source("row")[:3]), (np.s_[:6], source("row"))]
        view(scan_job(file, "overlap"), (9,), overlapping)
        view(scan_job(file, "comb"), (12,), [(np.s_[::2], source("row"))])
        view(scan_job(file, "unmapped"), (2, 3), [])
        view(scan_job(file, "blank_source"), (6,), [(np.s_[:], source("blank"))], fillvalue=1)
        view(scan_job(file, "begun_source"), (3,), [(np.s_[:], source("begun")[2:5])])
        view(scan_job(file, "small_source"), (4,), [(np.s_[:], source("row", (9,))[4:8])])
        view(scan_job(file, "nested"), (2,), [(np.s_[:], source("half")[2:4])])
        view(scan_job(file, "nested_source"), (2,), [(np.s_[:], source("begun_view")[3:5])])
        lanes = [(endless(i, 2), ".", f"growing{2 + i}", endless(0, 1)) for i in range(2)]
        endless_view(scan_job(file, "lagging"), *lanes)
        series = [(endless(2 * i, 4, 2), ".", name, pair) for i, name in enumerate(["long%b", "short%b"])]
        endless_view(scan_job(file, "series"), *series)
        endless_view(scan_job(file, "holed_series"), (endless(0, 2, 2), ".", "holed%b", pair))
        dimension = scan_job(file, "dimension").create_dataset("x", (0,), "f4", maxshape=(None,))
        dimension.attrs["NAME"] = "This is a netCDF dimension but not a netCDF variable.         0"
        records = file.create_group("records")
        records.attrs["kind"] = "solve"
        for name, values in (("a", np.ones((1, 2, 2))), ("b", np.ones((3, 2)))):
            records.create_dataset(name, data=values, maxshape=(None, *values.shape[1:]))
            records[name].attrs["_Netcdf4Coordinates"] = range(values.ndim)
    expected = {
        "whole/x": "was never written; write it, or create the dataset with a fill value",
        "no_chunk/x": "was never written at [0:4];",
        "chunk/x": "was never written at [2:4,5:9];",
        "marker/x": "was never written",
        "vast/x": "was never written at [0:8,0:8];",
        "bytes/x": "was never written",
        "never/x": "was never written",
        "option/axis": "was never written",
        "gap/x": "was never written at [3:6], which no virtual source covers",
        "overlap/x": "at [8:9], which no",
        "comb/x": "at [1:2], which no",
        "unmapped/x": "was never written",
        "blank_source/x": "whose source .:blank was never written;",
        "begun_source/x": "whose source .:begun was never written at [4:5];",
        "small_source/x": "whose source .:row has shape (6)",
        "nested/x": "whose source .:half was never written at [3:4]",
        "nested_source/x": "whose source .:begun was never written at [4:5]",
        "lagging/x": "at [4:5], which no",
        "series/x": "at [6:8], which no",
        "holed_series/x": "whose source .:holed1 was never written",
        "dimension/x": "is a NetCDF dimension",
        "records/a": "was never written at [1:3] of the unlimited dimension that it shares with b",
    }
    assert_refused(run(code=2).stderr, expected)
    assert not Path("out.h5").exists()
    checked, shown = quintet("check", "in.h5"), quintet("show", "in.h5")
    assert (checked.returncode, shown.returncode) == (2, 0)
    assert_refused(checked.stderr, expected)
    assert_refused(shown.stderr, expected)
    assert "holed_series" in shown.stdout


def test_what_was_written_or_filled_runs():
    pair = h5s.create_simple((2,))
    with h5py.File("in.h5", "w") as file:
        write_sources(file)
        file["100%"] = ROW
        scan_job(file, "zeros").create_dataset("x", (3,), "i4", fillvalue=0)
        scan_job(file, "chunks")["x"] = file["filled"]
        scan_job(file, "empty").create_dataset("x", (0, 3), "f8")
        scan_job(file, "empty_chunks").create_dataset("x", (3, 0), "f8", maxshape=(3, None))
        view(scan_job(file, "gap"), (9,), [(np.s_[:6], source("row"))], fillvalue=0)
        view(scan_job(file, "filled_source"), (6,), [(np.s_[:], source("filled"))])
        view(scan_job(file, "written_part"), (4,), [(np.s_[:], source("begun")[:4])])
        view(scan_job(file, "combs"), (12,), [(np.s_[1::2], source("row")), (np.s_[::2], source("row"))])
        listed = [([0, 1, 4], source("row")[[0, 2, 5]]), ([2, 3, 5], source("begun")[[0, 1, 3]])]
        view(scan_job(file, "listed"), (6,), listed)
        view(scan_job(file, "columns"), (6, 3), [(np.s_[:, i], source("row")) for i in (2, 0, 1)])
        view(scan_job(file, "nested"), (2,), [(np.s_[:], source("half")[1:3])])
        view(scan_job(file, "nested_source"), (2,), [(np.s_[:], source("begun_view")[1:3])])
        view(scan_job(file, "percent"), (6,), [(np.s_[:], source("100%%"))])
        file["zero"], scan_job(file, "scalar")["x"] = 0, ROW
        view(file["scalar"], (), [((), source("zero", ()))], "axis")
        lanes = [(endless(i, 2), ".", f"growing{3 - i}", endless(0, 1)) for i in range(2)]
        endless_view(scan_job(file, "lanes"), *lanes)
        endless_view(scan_job(file, "part_block"), (endless(0, 2, 2), ".", "growing3", endless(0, 1)))
        endless_view(scan_job(file, "series"), (endless(0, 2, 2), ".", "long%b", pair))
    assert not run().stderr
    with h5py.File("in.h5") as file:
        for name, out in read().items():
            assert np.array_equal(out["y"], file[name]["x"][()].cumsum(-1)), name


def test_what_netcdf_never_wrote_is_missing():
    with h5py.File("in.h5", "w") as file:
        scan_job(file, "real").create_dataset("x", (3,), "f8", fillvalue=9.969209968386869e36)
        file.create_group("batch").attrs.update(kind="rref", modulus=7)
        file["batch"].create_dataset("a", (3, 2, 2), "i4", chunks=(1, 2, 2), fillvalue=-2147483647)[::2] = 1
    assert "/batch/a[1,0,0]: -2147483647 marks a missing value" in run(code=1).stderr
    out = read()
    assert np.isnan(out["real"]["y"]).all() and out["batch"]["status"].tolist() == [OK, INVALID, OK]


def test_an_imported_matrix_without_entries_runs():
    Path("zero.mtx").write_text("%%MatrixMarket matrix coordinate integer general\n300 300 0\n")
    assert quintet("import", "zero.mtx", "--modulus", "7", "-o", "in.h5").returncode == 0
    assert not run().stderr
    assert [out["rank"] for out in read().values()] == [0]


def test_raw_files_are_not_read():
    os.mkfifo("secret")  # opening it would wait for ever
    raw = dict(external=[("secret", 0, h5py.h5f.UNLIMITED)])
    with h5py.File("other.h5", "w") as other:
        other.create_dataset("raw0", (6,), "f8", **raw)
    with h5py.File("in.h5", "w") as file:
        scan_job(file, "own").create_dataset("x", (6,), "u1", **raw)
        scan_job(file, "linked")["x"] = h5py.ExternalLink("other.h5", "raw0")
        view(scan_job(file, "virtual"), (6,), [(np.s_[:], source("raw0", path="other.h5"))], fillvalue=0)
        series = (endless(0, 6, 6), "other.h5", "raw%b", h5s.create_simple((6,)))
        endless_view(scan_job(file, "series"), series)
        for name, dtype in (("axis", "i1"), ("op", "S3"), ("outputs", "S9"), ("order", "S1")):
            scan_job(file, name)["x"] = ROW
            file[name].create_dataset(name, (1,), dtype, **raw)
        scan_job(file, "outer/job")["x"] = ROW
        file["outer"].create_dataset("order", (1,), "S9", **raw)
    places = ["own/x", "linked/x", "virtual/x", "series/x", "axis/axis", "op/op", "outputs/outputs"]
    expected = dict.fromkeys([*places, "order/order", "outer/order"], "has external raw storage, in secret")
    for done in (run(code=2), quintet("check", "in.h5"), quintet("show", "in.h5")):
        assert done.returncode == 2
        assert_refused(done.stderr, expected)


@pytest.mark.parametrize(
    ("prefix", "folders"),
    [
        ("{here}/absent::{here}/first:second/", ["first", "second", "links", ".", "real"]),
        ("${{ORIGIN}}/parts", ["links/parts", "links"]),
    ],
)
def test_virtual_sources_are_sought_where_hdf5_seeks_them(monkeypatch, prefix, folders):
    """Each source is written only where it should be found first, and the values show which one was read."""
    monkeypatch.setenv("HDF5_VDS_PREFIX", prefix.format(here=os.getcwd()))
    for folder in [*folders, "real", "links"]:
        os.makedirs(folder, exist_ok=True)
    with h5py.File("real/in.h5", "w") as file:
        for first in range(len(folders)):
            path = f"/moved/away/part{first}.h5" if first % 2 else f"part{first}.h5"
            view(scan_job(file, str(first)), (1,), [(np.s_[:], source("x", (1,), path))])
            for folder in folders[first:]:
                with h5py.File(f"{folder}/part{first}.h5", "w") as part:
                    part.create_dataset("x", (1,), "f8", [first + 1] if folder == folders[first] else None)
    os.symlink("../real/in.h5", "links/in.h5")
    done = quintet("run", "links/in.h5", "-o", "out.h5", "--device", "cpu")
    assert done.returncode == 0, done.stderr
    assert [out["y"][0] for out in read().values()] == list(range(1, len(folders) + 1))
    done = quintet("run", "links/in.h5", "-o", f"{folders[0]}/part0.h5", "--force", "--device", "cpu")
    assert done.returncode == 2 and "which the results would replace" in done.stderr


def test_more_virtual_sources_than_open_files():
    for i in range(130):
        with h5py.File(f"part{i}.h5", "w") as part:
            part["x"] = [1.0]
    with h5py.File("in.h5", "w") as file:
        view(
            scan_job(file, "job"),
            (130,),
            [(np.s_[i : i + 1], source("x", (1,), f"part{i}.h5")) for i in range(130)],
        )

    def run_with(*limits):
        words = ("run", "in.h5", "-o", "out.h5", "--device", "cpu")
        return quintet(*words, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, limits))

    assert "in.h5:/job: has virtual sources in 130 files" in run_with(120, 120).stderr
    assert run_with(120, 230).returncode == 0 and read()["job"]["y"][-1] == 130


def test_messages_say_where_hdf5_looks():
    with h5py.File("in.h5", "w") as file:
        scan_job(file, "filter").create_dataset("x", data=np.zeros(999), compression="lzf")
        view(scan_job(file, "source"), (6,), [(np.s_[:], source("x", path="gone.h5"))], fillvalue=0)
    assert_refused(run(code=2).stderr, {"filter/x": "HDF5_PLUGIN_PATH", "source/x": "HDF5_VDS_PREFIX"})


@pytest.mark.parametrize(
    ("shape", "limits", "chunks", "places"),
    [
        ((8, 1_100_000), (8, None), (2, 220_000), [(0, 0), (3, 500_000), (7, 1_099_999)]),
        ((40, 600, 400), (50, None, 500), (2, 20, 20), [(39, 0, 0), (5, 599, 399)]),
    ],
)
def test_the_digest_has_every_chunk_when_a_later_axis_is_unlimited(shape, limits, chunks, places):
    digests = set()
    for libver in ("earliest", ("v110", "v110")):
        with h5py.File("in.h5", "w", libver=libver) as file:
            scan_job(file, "small")["x"] = ROW
            options = dict(maxshape=limits, chunks=chunks, compression=1, fillvalue=0)
            x = scan_job(file, "big").create_dataset("x", shape, "f8", **options)
            for place in places:
                x[place] = 1
        run("--only", "small")
        with h5py.File("out.h5") as file:
            digests.add(file.attrs["quintet_input_digest"])
    assert len(digests) == 1
    with h5py.File("in.h5", "a") as file:
        file["big/x"][places[-1]] = 2
    assert "has changed" in resume("--only", "small", code=2).stderr


def test_chunks_are_read_right_when_a_later_axis_is_unlimited(rng):
    x = rng.integers(0, 9, (8, 50_000))
    with h5py.File("in.h5", "w", libver=("v110", "v110")) as file:
        for name, level in (("plain", None), ("deflated", 1)):
            scan_job(file, name).create_dataset(
                "x", data=x, maxshape=(8, None), chunks=(2, 9000), compression=level
            )
    run()
    assert [np.array_equal(out["y"], x.cumsum(1)) for out in read().values()] == [True, True]
