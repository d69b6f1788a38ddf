import itertools

import h5py
import numpy as np
import pytest
from references import UFUNCS, is_blank, scanned
from runner import (
    BATCH_LAYOUTS,
    INVALID,
    OK,
    assert_same_on_all_layouts,
    quintet,
    read,
    run,
    solve,
    tasks_kept_and_dealt,
    write,
)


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
        cases[f"s{index}"] = (
            dict(options, kind="scan", x=x, overflow="wrap"),
            scanned(x, widened[stored], **options),
        )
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
        assert np.array_equal(results[name]["y"], scanned(x, "i8", **options))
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
            assert np.array_equal(results[op]["y"], scanned(x, "f8", op=op), equal_nan=True)
    assert results["empty"]["y"].shape == (3, 0, 2) and results["empty"]["status"] == OK


@pytest.mark.parametrize("op", UFUNCS)
def test_one_line_is_dealt_to_every_rank(rng, op):
    x = rng.choice([-1, 1], 6 * 2**21 + 5).astype("f4")
    x[::2500001] *= np.arange(2, 8)
    write({"line": dict(kind="scan", x=x, op=op, reverse=True)})
    kept, dealt = tasks_kept_and_dealt(run(ranks=3))
    assert dealt == 7 and 0 < kept < dealt
    assert np.array_equal(read()["line"]["y"], scanned(x, "f4", op=op, reverse=True))


def test_integers_that_do_not_fit_are_invalid():
    top, ramp = 2**63 - 1, np.arange(1, 22)
    cases = {  # the place of the first overflow, if any
        "factorial_20": (dict(x=ramp[:20], op="prod"), None),
        "factorial_21": (dict(x=ramp, op="prod"), 20),
        "last_left_out": (dict(x=ramp, op="prod", exclusive=True), None),
        "first_left_out": (dict(x=ramp[::-1], op="prod", exclusive=True, reverse=True), None),
        "zero_first": (dict(x=np.array([0, top, top, top]), op="prod"), None),
        "zero_too_late": (dict(x=np.array([2**32, 2**32, 0]), op="prod"), 1),
        "least": (dict(x=np.array([-(2**62), 2, 1]), op="prod"), None),
        "least_negated": (dict(x=np.array([-(2**62), 2, -1]), op="prod"), 2),
        "unsigned_product": (dict(x=np.array([2**63, 1, 2], "u8"), op="prod"), 2),
        "there_and_back": (dict(x=np.array([-top, top, top, -top, -top, -1])), None),
        "over_and_back": (dict(x=np.array([top, 1, -1])), 1),
        "under": (dict(x=np.array([-1, -1, -top]), reverse=True), 0),
        "unsigned_top": (dict(x=np.array([top, top, 1], "u8")), None),
        "unsigned_over": (dict(x=np.array([1, 2**64 - 1], "u8")), 1),
        "largest": (dict(x=np.array([top, top]), op="max"), None),
    }
    write({name: dict(job, kind="scan") for name, (job, _) in cases.items()})
    stderr = run("--verify", code=1).stderr
    for name, out in read().items():
        job, place = cases[name]
        if place is None:
            assert out["status"] == OK and np.array_equal(out["y"], scanned(dtype=job["x"].dtype, **job)), (
                name
            )
        else:
            assert out["status"] == INVALID and is_blank(out["y"]), name
            assert f"/{name}/x[{place}]: the " in stderr
    assert 'the product up to here does not fit int64; use floats, or set overflow = "wrap"' in stderr


@pytest.mark.parametrize("ranks", [1, 3])
def test_overflow_between_pieces(ranks):
    line, wide = np.zeros(2**21 + 9, "i8"), np.zeros((20, 140_001), "i8")
    line[[3, 2**21 - 1]] = wide[[2, 18], 139_000] = 2**62
    ending = np.concatenate([line[:-10], line[:10], [2**62]]) * (np.arange(2**21 + 10) > 3)
    jobs = {
        "edge": dict(x=line, exclusive=True),
        "wide": dict(x=wide, axis=0),
        "end": dict(x=ending, exclusive=True),
    }
    write({name: dict(job, kind="scan") for name, job in jobs.items()})
    stderr = run(ranks=ranks, code=1).stderr
    out = read()
    assert "/edge/x[2097151]: the sum" in stderr and "/wide/x[18,139000]: the sum" in stderr
    assert all(out[name]["status"] == INVALID and is_blank(out[name]["y"]) for name in ("edge", "wide"))
    assert out["end"]["status"] == OK and out["end"]["y"][-1] == 2**62


def test_verify_refutes_a_wrapped_result_that_was_not_asked_for():
    x = np.arange(1, 22)
    write({"s": dict(kind="scan", x=x, op="prod")})
    run(code=1)
    with h5py.File("out.h5", "a") as file:
        file["s/y"][...], file["s/status"][()] = np.cumprod(x), OK
    done = quintet("verify", "in.h5", "out.h5")
    assert done.returncode == 1 and "element 20" in done.stderr


def test_generated_products_ask_to_wrap():
    flags = ["--n", "99", "--dtype", "int64", "--op", "sum,prod"]
    assert quintet("gen", "scan", *flags, "-o", "in.h5").returncode == 0
    run("--verify")
    with h5py.File("out.h5") as file:
        assert {job.attrs["op"]: job.attrs["overflow"] for job in file.values()} == dict(
            sum="invalid", prod="wrap"
        )
