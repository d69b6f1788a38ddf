import itertools

import numpy as np
import pytest
import quintet
from calls import INTEGER_TYPES, REAL_TYPES, whole_numbers
from references import INVALID, OK, UFUNCS, is_blank, scanned

MODES = [
    dict(op=op, exclusive=exclusive, reverse=reverse)
    for op, exclusive, reverse in itertools.product(UFUNCS, (False, True), (False, True))
]
# (slabs, length, columns), around each cut-off.
SHAPES = [
    *[(1, length, 1) for length in (1, 255, 256, 257, 4095, 4096, 4097, 70_001, 600_001)],
    *[(slabs, length, 1) for slabs in (511, 512) for length in (6, 7, 33, 300)],
    *[(2, length, cols) for length in (16, 17, 700) for cols in (2, 3, 63, 64, 65, 257)],
    *[(1, length, cols) for length in (3, 17) for cols in (49151, 49152)],
    (513, 40, 3),
    (100_003, 2, 1),
    (3, 100_003, 1),
]


def widened(dtype):
    return "f4" if dtype == "f2" else dtype if dtype[0] == "f" else "u8" if dtype[0] == "u" else "i8"


def exactly_scannable(rng, dtype, shape, op):
    """Every order of operations gives the same result, and it keeps changing along a long line."""
    if dtype[0] == "f":
        return (rng.choice([-1, 1], shape) if op == "prod" else rng.integers(-99, 100, shape)).astype(dtype)
    x = whole_numbers(rng, dtype, shape)
    return x | np.ones((), dtype) if op == "prod" and dtype != "?" else x


def assert_scans(call, x, **options):
    out = call("scan", x=x, overflow="wrap", **options)
    y = scanned(x, widened("?" if x.dtype == bool else x.dtype.str[1:]), **options)
    assert out["status"] == OK and out["y"].dtype == y.dtype
    assert np.array_equal(out["y"], y, equal_nan=True), (x.shape, x.dtype, options)


@pytest.mark.parametrize("dtype", INTEGER_TYPES + REAL_TYPES)
def test_every_type_and_mode(rng, call, dtype):
    for mode in MODES:
        shape = rng.integers(2, 12, rng.integers(1, 5))
        x = exactly_scannable(rng, dtype, shape, mode["op"])
        assert_scans(call, x, axis=rng.integers(-x.ndim, x.ndim), **mode)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i8"])
def test_shapes_around_the_cut_offs(rng, call, dtype):
    for shape in SHAPES:
        mode = MODES[rng.integers(len(MODES))]
        assert_scans(call, exactly_scannable(rng, dtype, shape, mode["op"]), axis=1, **mode)


@pytest.mark.parametrize(("shape", "axis"), [((4_300_001,), 0), ((1_100_003, 2), 0), ((17, 140_001), 0)])
def test_more_than_a_piece_of_a_run(rng, call, shape, axis):
    for dtype, mode in ("i2", dict(reverse=True, exclusive=True)), ("f4", dict(op="max")):
        assert_scans(call, exactly_scannable(rng, dtype, shape, "sum"), axis=axis, **mode)


def test_empty_and_repeated_axes(rng, call, device):
    for shape in itertools.product((0, 1, 3), repeat=3):
        for axis in range(3):
            assert_scans(call, rng.integers(0, 9, shape), axis=axis, **MODES[rng.integers(len(MODES))])
    windows = np.lib.stride_tricks.sliding_window_view(np.arange(50), 7)
    for x, axis in itertools.product([windows, np.broadcast_to(np.arange(5), (9, 5))], (0, 1)):
        assert np.array_equal(quintet.scan(x, axis=axis, device=device).y, x.cumsum(axis))


@pytest.mark.parametrize("length", [5, 300, 100_003])
def test_infinities_and_nan_spread_as_in_numpy(rng, call, length):
    for mode in MODES:
        x = exactly_scannable(rng, "f8", (3, length), mode["op"])
        x[[0, 0, 1, 2], rng.integers(length, size=4)] = np.inf, -np.inf, np.nan, np.inf
        with np.errstate(invalid="ignore"):
            assert_scans(call, x, **mode)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_float_sums_are_accurate_and_repeatable(rng, call, dtype):
    for shape in (2_500_001,), (70_001, 3), (900, 300):
        x = (rng.random(shape) + 0.2).astype(dtype)
        y = call("scan", x=x, axis=0, threads=3)["y"]
        assert np.abs(y / x.cumsum(0, np.longdouble) - 1).max() <= 64 * np.finfo(dtype).eps
        assert np.array_equal(call("scan", x=x, axis=0, threads=3)["y"], y)


@pytest.mark.parametrize("dtype", ["i8", "u8"])
def test_overflow_is_found_exactly(rng, call, dtype):
    """A few large numbers among identities, far enough apart to be different threads' or blocks'."""
    limits, seen = np.iinfo(dtype), set()
    for mode, length in itertools.product(MODES[:8] * 3, (4, 300, 70_001)):
        is_sum = mode["op"] == "sum"
        large = [1, 2**62, 2**63 - 1, limits.max] if is_sum else [0, 2, 2**31, 2**32, 2**62]
        large = np.array(large + [-number for number in large] * (dtype == "i8"), dtype)
        x, places = np.full((length, 2), not is_sum, dtype), np.sort(rng.choice(length, 4, replace=False))
        x[places, 1] = rng.choice(large, 4)
        met = x[:, 1][::-1] if mode["reverse"] else x[:, 1]
        met = met[: length - mode["exclusive"]]
        totals = UFUNCS[mode["op"]].accumulate(met[met != (not is_sum)].astype(object))
        fits = all(limits.min <= total <= limits.max for total in totals)
        x = x if rng.integers(2) else x[:, 1]
        out = call("scan", x=x, axis=0, **mode)
        assert out["status"] == (OK if fits else INVALID), (mode, totals)
        assert np.array_equal(out["y"], scanned(x, dtype, 0, **mode)) if fits else is_blank(out["y"])
        seen.add(fits)
    assert seen == {False, True}


@pytest.mark.parametrize("dtype", ["i2", "f8"])
def test_tight_memory(rng, call, dtype):
    x = exactly_scannable(rng, dtype, (3, 30_001, 2), "sum")
    for out in call.in_less_and_less_memory("scan", x=x, axis=1):
        assert np.array_equal(out["y"], x.cumsum(1))


def test_segments_and_skipna(call):
    x = np.array([[1, np.nan, 2, 4], [1, 1, np.nan, 1]])
    assert call("scan", x=x, segments=np.array([5, 5, 5, 0]), skipna=True)["y"].tolist() == [
        [1, 1, 3, 4],
        [1, 2, 2, 1],
    ]
    ids = np.array([[0, 0], [1, 0], [1, 0], [2, 1]]).T
    assert call("scan", x=np.ones((2, 4), int), segments=ids)["y"].tolist() == [[1, 1, 2, 1], [1, 2, 3, 1]]
