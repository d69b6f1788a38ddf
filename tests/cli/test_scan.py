import itertools

import numpy as np
import pytest
from runner import (
    BATCH_LAYOUTS,
    OK,
    assert_same_on_all_layouts,
    read,
    run,
    solve,
    tasks_kept_and_dealt,
    write,
)

UFUNCS = {"sum": np.add, "prod": np.multiply, "min": np.minimum, "max": np.maximum}


def expected(x, dtype, axis=-1, op="sum", exclusive=False, reverse=False):
    lines = np.flip(x, axis) if reverse else x
    y = UFUNCS[op].accumulate(lines.astype(dtype), axis, dtype)
    if exclusive:
        limits = (-np.inf, np.inf) if y.dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        y = np.roll(y, 1, axis)
        np.moveaxis(y, axis, 0)[:1] = {"sum": 0, "prod": 1, "max": limits[0], "min": limits[1]}[op]
    return np.flip(y, axis) if reverse else y


def test_every_type_and_mode_on_every_layout(rng):
    widened = {
        "?": "i8",
        "i1": "i8",
        ">i4": "i8",
        "i8": "i8",
        "u2": "u8",
        "u8": "u8",
        "f2": "f4",
        "f4": "f4",
        ">f8": "f8",
    }
    cases = {}
    for index, (stored, op, exclusive, reverse) in enumerate(
        itertools.product(widened, UFUNCS, (0, 1), (0, 1))
    ):
        if "f" in stored:  # small powers of two, so that every order of operations is exact
            x = rng.choice([0.5, 2, -1, 1], (4, 23, 9)).astype(stored)
        else:
            x = (rng.integers(0, 2 if stored == "?" else 2**64, (4, 23, 9), np.uint64)).astype(stored)
        options = dict(axis=index % 5 - 2, op=op, exclusive=bool(exclusive), reverse=bool(reverse))
        cases[f"s{index}"] = (dict(options, kind="scan", x=x), expected(x, widened[stored], **options))
    results = solve({name: job for name, (job, _) in cases.items()})
    for name, (_, y) in cases.items():
        assert results[name]["status"] == OK and results[name]["y"].dtype == y.dtype
        assert np.array_equal(results[name]["y"], y), name
    assert_same_on_all_layouts(results, BATCH_LAYOUTS)


@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((4_300_001,), 0),
        ((2, 1_100_003, 2), 1),
        ((700, 77, 83), 0),
        ((700, 77, 83), 2),
        ((2, 3, 7, 310_000), 1),
        ((2, 35, 140_001), 1),
    ],
)
def test_tensors_that_stream_in_pieces(rng, shape, axis):
    x = rng.integers(-1000, 1000, shape, np.int16)
    modes = {"forward": dict(axis=axis), "backward": dict(axis=axis, reverse=True, exclusive=True)}
    results = solve({name: dict(options, kind="scan", x=x) for name, options in modes.items()})
    for name, options in modes.items():
        assert np.array_equal(results[name]["y"], expected(x, "i8", **options))
    assert_same_on_all_layouts(results, [(3, "auto")])


def test_long_float_sums_stay_accurate():
    length = 5_000_000
    results = solve({t: dict(kind="scan", x=np.full(length, 0.7, t)) for t in ("f4", "f8")})
    for dtype, out in results.items():
        true = np.arange(1, length + 1, dtype=np.longdouble) * np.array(0.7, dtype)
        assert np.abs(out["y"] / true - 1).max() <= np.finfo(dtype).eps
    assert_same_on_all_layouts(results, [(2, "auto")])


def test_column_major_axes(rng):
    x = rng.integers(0, 9, (4, 5, 1))  # 1 x 5 x 4 to its writer
    jobs = {"default": {}, "last": dict(axis=2), "from_end": dict(axis=-3)}
    results = solve({name: dict(options, kind="scan", x=x, order="F") for name, options in jobs.items()})
    for name, axis in dict(default=1, last=0, from_end=2).items():
        assert np.array_equal(results[name]["y"], x.cumsum(axis))


def test_special_values_and_empty_axes():
    x = np.array([[1, np.inf, 2, -np.inf, 3], [1, np.nan, 5, 0, 3]])
    jobs = {op: dict(kind="scan", x=x, op=op) for op in UFUNCS}
    results = solve(dict(jobs, empty=dict(kind="scan", x=np.zeros((3, 0, 2), "f4"), axis=0)))
    with np.errstate(invalid="ignore"):
        for op in UFUNCS:
            assert np.array_equal(results[op]["y"], expected(x, "f8", op=op), equal_nan=True)
    assert results["empty"]["y"].shape == (3, 0, 2) and results["empty"]["status"] == OK


@pytest.mark.parametrize("op", UFUNCS)
def test_one_line_is_dealt_to_every_rank(rng, op):
    x = rng.choice([-1, 1], 6 * 2**21 + 5).astype("f4")
    x[::2500001] *= np.arange(2, 8)
    write({"line": dict(kind="scan", x=x, op=op, reverse=True)})
    kept, dealt = tasks_kept_and_dealt(run(ranks=3))
    assert dealt == 7 and 0 < kept < dealt
    assert np.array_equal(read()["line"]["y"], expected(x, "f4", op=op, reverse=True))
