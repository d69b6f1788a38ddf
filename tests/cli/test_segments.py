"""Scans with segments, and scans that skip NaNs."""

import itertools
from pathlib import Path

import h5py
import numpy as np
import pytest
from references import UFUNCS, scanned
from runner import INVALID, OK, assert_same_on_all_layouts, quintet, read, run, solve, write

IDENTITIES = dict(sum=0, prod=1, min=np.inf, max=-np.inf)


def segment_by_segment(x, segments, axis, skipna=False, **options):
    x = np.where(np.isnan(x), IDENTITIES[options["op"]], x).astype(x.dtype) if skipna else x
    lines = np.moveaxis(x, axis, -1)
    ids = np.broadcast_to(segments, lines.shape) if segments.ndim == 1 else np.moveaxis(segments, axis, -1)
    y = np.empty_like(lines)
    for line in np.ndindex(lines.shape[:-1]):
        parts = np.split(lines[line], np.flatnonzero(ids[line][1:] != ids[line][:-1]) + 1)
        y[line] = np.concatenate([scanned(part, x.dtype, **options) for part in parts])
    return np.moveaxis(y, -1, axis)


def segment_sums(x, segments, axis, reverse=False, exclusive=False):
    """For large tensors of small integers."""
    lines = np.moveaxis(x, axis, -1).astype("i8")
    ids = np.broadcast_to(segments, lines.shape) if segments.ndim == 1 else np.moveaxis(segments, axis, -1)
    lines, ids = (array[..., ::-1] if reverse else array for array in (lines, ids))
    starts = np.maximum.accumulate((ids != np.roll(ids, 1, -1)) * np.arange(ids.shape[-1]), -1)
    before = lines.cumsum(-1) - lines
    y = before - np.take_along_axis(before, starts, -1) + (0 if exclusive else lines)
    return np.moveaxis(y[..., ::-1] if reverse else y, -1, axis)


def draw_ids(rng, shape, axis, typical, dtype):
    """An id comes back later, as the start of another segment."""
    return ((rng.random(shape) < 1 / typical).cumsum(axis) % 3).astype(dtype)


def test_every_type_and_mode(rng):
    jobs = {}
    modes = itertools.product(("f4", "f8", "i8", "u8"), UFUNCS, (False, True), (False, True))
    for index, (dtype, op, exclusive, reverse) in enumerate(modes):
        shape, axis = (3, 41, 5), index % 3
        x = rng.choice([0.5, 2, -1, 1, np.nan] if "f" in dtype else [1, 2, 3], shape).astype(dtype)
        kept = ("i2", "u8", "f8", "i4", "?")[index % 5]
        ids = draw_ids(rng, shape, axis, 6, kept) if index % 7 < 4 else draw_ids(rng, shape[axis], 0, 6, kept)
        options = dict(op=op, exclusive=exclusive, reverse=reverse, skipna="f" in dtype and index % 11 < 8)
        jobs[f"s{index}"] = dict(options, x=x, segments=ids, axis=axis)
    results = solve({name: dict(job, kind="scan") for name, job in jobs.items()})
    for name, job in jobs.items():
        assert np.array_equal(results[name]["y"], segment_by_segment(**job), equal_nan=True), name


@pytest.mark.parametrize(
    ("shape", "axis", "dtype"),
    [
        ((2_200_001,), 0, "f4"),
        ((2, 60_003, 3), 1, "f8"),
        ((2400, 30, 31), 0, "i2"),
        ((5, 600_001), 0, "f4"),
        ((901, 333), 1, "f4"),
    ],
)
def test_segments_across_tiles_and_pieces(rng, shape, axis, dtype):
    x = rng.integers(-3, 4, shape).astype(dtype)
    jobs = {
        "short": dict(segments=draw_ids(rng, shape, axis, 3, "i1")),
        "long": dict(segments=draw_ids(rng, shape, axis, shape[axis] / 3, "i1"), reverse=True),
        "along": dict(segments=draw_ids(rng, shape[axis], 0, shape[axis] ** 0.7, "i8") << 40, exclusive=True),
        "back": dict(segments=draw_ids(rng, shape[axis], 0, 40, "u4"), reverse=True, exclusive=True),
    }
    results = solve({name: dict(job, kind="scan", x=x, axis=axis) for name, job in jobs.items()})
    for name, job in jobs.items():
        assert np.array_equal(results[name]["y"], segment_sums(x, axis=axis, **job)), name


def test_the_bits_do_not_depend_on_the_ranks(rng):
    x = rng.normal(size=4_300_000).astype("f4")
    x[rng.random(len(x)) < 0.1] = np.nan
    ids = draw_ids(rng, len(x), 0, 700_000, "i1")
    job = dict(kind="scan", x=x, skipna=True)
    results = solve({"whole": job, "parts": dict(job, segments=ids)})
    assert np.allclose(results["whole"]["y"], np.nancumsum(x, dtype="f8"), atol=1e-3)
    assert_same_on_all_layouts(results, [(3, "auto")])


def test_only_totals_that_are_written_can_overflow():
    top, edge = 2**63 - 1, 2**21  # where the first piece ends
    x = np.zeros(edge + 2, "i8")
    x[edge - 2 : edge] = top
    positions = np.arange(len(x))
    cases = {
        "apart": (dict(x=np.array([top, top]), segments=np.array([0, 1])), OK),
        "together": (dict(x=np.array([1, top, 1]), segments=np.array([0, 1, 1])), INVALID),
        "last_left_out": (dict(x=np.array([top, 1, 1]), segments=np.array([0, 0, 1]), exclusive=True), OK),
        "ends_with_piece": (dict(x=x, segments=positions >= edge, exclusive=True), OK),
        "goes_on": (dict(x=x, segments=positions > edge, exclusive=True), INVALID),
    }
    results = solve({name: dict(job, kind="scan") for name, (job, _) in cases.items()}, code=1)
    assert {name: out["status"] for name, out in results.items()} == {
        name: status for name, (_, status) in cases.items()
    }


def test_column_major_vectors_of_ids():
    job = dict(kind="scan", x=np.ones((2, 3)), segments=np.array([[7, 7, 8]]), order="F")
    assert solve({"job": job})["job"]["y"].tolist() == [[1, 2, 1]] * 2


def test_ids_that_do_not_fit():
    write({"job": dict(kind="scan", x=np.ones((2, 3)), segments=np.array([0, 1]))})
    assert (
        "/job/segments: has shape (2); it must have the shape of x, (2, 3), or one id for each of the 3"
        in run(code=2).stderr
    )
    write({"job": dict(kind="scan", x=np.ones(3), segments=np.array([0, 0.5, 1]))})
    assert "/job/segments[1]: 0.5 is not a whole number" in run(code=1).stderr


def test_verify_sees_a_missed_start():
    done = quintet("gen", "scan", "--shape", "3x10", "--stretch", "4", "-o", "in.h5")
    assert done.returncode == 0, done.stderr
    run("--verify")
    (name,) = read()
    with h5py.File("in.h5") as problems, h5py.File("out.h5", "a") as results:
        assert problems[name]["segments"][()].tolist() == [0] * 4 + [1] * 4 + [2] * 2
        results[name]["y"][...] = problems[name]["x"][()].cumsum(1)
    done = quintet("verify", "in.h5", "out.h5")
    assert done.returncode == 1 and "element 4 " in done.stderr


def test_import_takes_them_from_a_second_file():
    Path("x.csv").write_text("1\n5\n2\n9\n")
    Path("ids.csv").write_text("7,7,3,3\n")
    assert quintet("import", "x.csv", "--kind", "scan", "--b", "ids.csv", "-o", "in.h5").returncode == 0
    run()
    assert read()["x"]["y"].tolist() == [1, 6, 2, 11]
