"""That verify settles large ranks and determinants by default, and trusts nothing that its helper gives."""

import os

import h5py
import numpy as np
import pytest
from exact import as_text, draw
from runner import DEVICE, OK, SINGULAR, flipped, quintet, run, write
from test_verify import BIG_PRIME, assert_each_is_caught, next_residue, rref_job, verify

ON_DEVICE = "--device", DEVICE


def with_pivots(rng, modulus, rows, cols, rank):
    """Its pivots are scattered, and their rows are out of order."""
    pattern = np.zeros((rows, cols))
    pattern[rng.permutation(rows)[:rank], rng.permutation(cols)[:rank]] = 1
    left, right = (np.tril(rng.integers(min(modulus, 9), size=(n, n)), -1) + np.eye(n) for n in (rows, cols))
    return (left @ pattern @ right.T).astype(np.int64)


def assert_all_pass(jobs):
    write(jobs)
    run()
    report = verify(*ON_DEVICE).stdout
    assert "factors that multiply to a" in report
    assert report.endswith(" passed, 0 wrong\n")


@pytest.mark.parametrize("modulus", [2, 3, 2**31 - 1, BIG_PRIME])
def test_pivots_and_determinants(rng, modulus):
    a = with_pivots(rng, modulus, 200, 231, 150)
    low = rref_job(a, modulus, "none")
    full = rref_job(with_pivots(rng, modulus, 192, 192, 192), modulus, "none")
    system = rref_job(a, modulus, "x", b=np.stack([a[:, 7], rng.integers(2**40, size=200)], 1))
    jobs = {"low": low, "full": full, "system": system, "zero": rref_job(0 * a, modulus, "none")}
    jobs["flipped"] = low | {"a": flipped(a), "order": "F"}
    jobs["batch"] = low | {"a": np.stack([a, a[::-1], a[:, ::-1]])}
    jobs["shared"] = system | {"b": np.stack([a[:, :2], a[:, 5:7], system["b"]])}
    if modulus == 2:
        jobs["packed"] = {"kind": "rref", "a_bits": np.packbits(a % 2, axis=-1), "cols": 231}
    assert_all_pass(jobs)
    with h5py.File("out.h5") as file:
        rows, cols = file["low/pivot_rows"][:150], file["low/pivot_cols"][:150]
    later_row = max(set(range(200)) - set(rows))
    gap = next(k for k in range(149) if cols[k] + 1 < cols[k + 1])
    cases = [
        (low, "pivot_rows", int(rows.argmin()), later_row),
        (low, "pivot_cols", gap, cols[gap] + 1),
        (full, "det", (), next_residue(modulus)),
        (system, "x", (slice(None), 0), 2 ** (32 if modulus < 2**32 else 64) - 1),
    ]
    assert_each_is_caught(cases, *ON_DEVICE)


@pytest.mark.parametrize("claimed", [0, 1099, 1101])
def test_a_wrong_rank_of_a_large_matrix_is_caught(rng, claimed):
    write({"job": rref_job(with_pivots(rng, 65521, 1101, 1102, 1100), 65521, "none")})
    assert "1 passed" in run("--verify").stdout
    with h5py.File("out.h5", "r+") as file:
        file["job/rank"][()] = claimed
        for name in "pivot_rows", "pivot_cols":
            pivots = file["job"][name][:1100].tolist()
            pivots = (sorted if name == "pivot_cols" else list)(
                [*pivots, min(set(range(1102)) - set(pivots))]
            )
            file["job"][name][...] = pivots[:claimed] + [-1] * (1101 - claimed)
    assert "has a wrong result" in verify(*ON_DEVICE, code=1).stderr


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.complex128])
def test_real_determinants(rng, dtype):
    n = 300
    a = (rng.normal(size=(n, n)) + (1j * rng.normal(size=(n, n)) if dtype is np.complex128 else 0)).astype(
        dtype
    )
    job = {"kind": "solve", "a": a, "b": a[0]}
    scales = (10.0 ** rng.uniform(-9, 9, (2, n))).astype(dtype)
    zero_row = a * (np.arange(n) != 9)[:, None]
    jobs = {"plain": job, "singular": job | {"a": zero_row}, "rows": job | {"a": a * scales[0][:, None]}}
    jobs |= {"batch": job | {"a": np.stack([a, a.T, -a])}, "flipped": job | {"order": "F"}}
    jobs["family"] = {"kind": "solve", "terms": np.stack([a, a.T]), "coefficients": np.array([3, 1], dtype)}
    assert_all_pass(jobs)
    step = 0.3 if dtype is np.float32 else 1e-5
    cases = [(job, "log_abs_det", (), lambda value: value + step), (job, "det_sign", (), lambda sign: -sign)]
    assert_each_is_caught(cases, *ON_DEVICE)
    with h5py.File("out.h5", "r+") as file:
        blanks = {"status": SINGULAR, "det_sign": 0, "log_abs_det": -np.inf, "rcond": 0}
        for name, value in (blanks | {"x": np.nan * a[0], "backward_error": np.nan}).items():
            file["case0"][name][...] = value
    assert "the status is singular, but the matrix has an inverse" in verify(*ON_DEVICE, code=1).stderr


def test_a_determinant_beyond_the_conditioning_is_unchecked(rng):
    left, right = np.linalg.qr(rng.normal(size=(2, 300, 300)))[0]
    write({"job": {"kind": "solve", "a": left * np.logspace(0, -13, 300) @ right, "b": np.ones(300)}})
    run()
    with h5py.File("out.h5") as file:
        assert file["job/status"][()] == OK
    assert "0 passed, 0 wrong, 1 unchecked" in verify(*ON_DEVICE).stdout


def test_a_wrong_helper_passes_nothing(rng):
    a = with_pivots(rng, 2, 300, 300, 300)
    jobs = {f"p{p}": rref_job(a, p, "none") for p in (2, 65521, BIG_PRIME)}
    write(
        jobs
        | {
            "exact": {"kind": "rref", "ring": "integers", "a": a},
            "real": {"kind": "solve", "a": rng.normal(size=(2100, 2100)), "b": np.ones(2100)},
        }
    )
    assert "5 passed" in run("--verify").stdout
    fault = {"QUINTET_FAULT": "product", "QUINTET_FAULT_RANK": "0", "QUINTET_FAULT_AFTER": "0"}
    if DEVICE == "gpu":  # whose siblings would have sound kernels
        fault["OMP_NUM_THREADS"] = "1"
    done = quintet(
        "verify", "in.h5", "out.h5", *ON_DEVICE, binary=os.environ["QUINTET_FAULTY"], env=os.environ | fault
    )
    assert done.returncode == 1
    assert ": 0 passed" in done.stdout
    assert [name for name in [*jobs, "exact", "real"] if f"out.h5:/{name}" not in done.stderr] == []


def plus_one(text):
    return hex(int(text, 0) + 1).encode()


@pytest.mark.parametrize("n", [6, 140])
def test_spoilt_exact_results(rng, n):
    a = rng.integers(-9, 10, (n, n))
    square = {"kind": "rref", "ring": "integers", "a": a, "b": a[0] + 1}
    wide = square | {"a": np.hstack([a, a[::-1, :3]]), "outputs": "rref, nullspace", "max_nullity": 4}
    whole = square | {"b": a[:, 2] * 0}
    factors = {"kind": "polymul", "a": as_text(draw(rng, 300, n)), "b": a[0], "wrap": "negacyclic"}
    cases = [
        (square, "det", (), plus_one),
        (square, "det", (), b""),
        (square, "x", 3, plus_one),
        (square, "x", 3, lambda text: text.upper()),
        (square, "x_den", (), plus_one),
        (square, "x_den", (), b""),
        (whole, "x_den", (), b"0x2"),
        (whole, "x_den", (), b"-0x1"),
        (wide, "rref", (2, n + 1), plus_one),
        (wide, "nullspace", (3, 0), b"0x1"),
        (wide, "nullspace_den", (), plus_one),
        (factors | {"ring": "integers"}, "c", n - 1, plus_one),
        (factors | {"modulus": 101}, "c", 0, next_residue(101)),
    ]
    assert_each_is_caught(cases, *ON_DEVICE)
