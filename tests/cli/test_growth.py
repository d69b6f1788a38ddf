"""Matrices on which partial pivoting fails, and entries at the ends of the range."""

import h5py
import numpy as np
import pytest
from runner import ILL_CONDITIONED, OK, SINGULAR, is_blank, member, quintet, solve

LAYOUTS = [(1, "auto"), (1, "always"), (3, "always")]


def wright(blocks, h=0.3):
    """From multiple shooting for a boundary value problem. Its condition number is about 8."""
    m = np.exp(-h / 6) * np.array([[np.cosh(h), np.sinh(h)], [np.sinh(h), np.cosh(h)]])
    a = np.eye(2 * blocks) - np.kron(np.eye(blocks, k=-1), m)
    a[:2, -2:] += np.eye(2)
    return a


def wilkinson(rng, n, columns=1):
    """The last columns double at every step. With several, rounding then makes them parallel."""
    a = np.eye(n) - 0.99 * np.tril(np.ones((n, n)), -1)
    a[:, -columns:] = rng.uniform(0.5, 1, (n, columns))
    return a


def absorbed(rng, n):
    """Only entries above the diagonal grow, and no pivot does."""
    a = np.eye(n)
    a[:-1, :-1] = np.eye(n - 1) - 0.99 * np.tril(np.ones((n - 1, n - 1)), -1)
    a[:-1, -1] = a[:-1, :-1] @ rng.uniform(1, 2, n - 1) / n
    a[:-1, -2] = rng.uniform(0.5, 1, n - 1)
    a[-1] = a[-2]
    a[-1, -1] += 1
    return a


def error_of(a, x, b):
    a, x, b = (np.asarray(m, np.longdouble).reshape(len(a), -1) for m in (a, x, b))
    scale = np.abs(a).sum(axis=1).max() * np.abs(x).max(axis=0) + np.abs(b).max(axis=0)
    return float(np.max(np.abs(b - a @ x).max(axis=0) / scale))


def assert_right(a, b, out, name):
    """By QR, as NumPy's own solvers pivot partially."""
    n, eps = len(a), float(np.finfo(a.dtype).eps)
    q, r = np.linalg.qr(a.astype(float))
    inverse = np.linalg.solve(r, q.T)
    condition = np.linalg.norm(a, 1) * np.linalg.norm(inverse, 1)
    tolerance = max(n, 16) * eps * condition
    assert out["status"] == OK, name
    assert out["det_sign"] == np.linalg.slogdet(q)[0] * np.prod(np.sign(np.diag(r))), name
    assert abs(out["log_abs_det"] - np.log(np.abs(np.diag(r))).sum()) <= tolerance + 1e-13, name
    assert 0.99 <= out["rcond"] * condition <= 4, name
    assert error_of(a, out["x"], b) <= max(n, 16) * eps, name
    if "inverse" in out:
        assert np.abs(out["inverse"] - inverse).max() <= tolerance * np.abs(inverse).max(), name


@pytest.mark.parametrize(("ranks", "distribute"), LAYOUTS)
def test_growth_is_met_by_a_stable_method(rng, ranks, distribute):
    matrices = {f"wright{n}": wright(n) for n in (16, 22, 24, 26, 30, 40, 64, 100, 148, 152, 155, 160, 165)}
    matrices |= {f"wilkinson{n}": wilkinson(rng, n) for n in (8, 12, 16, 30, 33, 64, 128, 200)}
    matrices |= {f"parallel{n}": wilkinson(rng, n, 2) for n in (32, 100, 140)}
    matrices |= {f"absorbed{n}": absorbed(rng, n) for n in (31, 65)}
    matrices["interleaved"] = np.kron(wilkinson(rng, 70), np.eye(4))
    matrices["overflowing"] = wright(400)
    jobs = {}
    for name, matrix in matrices.items():
        for a in matrix, matrix.astype("f4"):
            b = np.stack([a[:, 0], np.ones(len(a), a.dtype)], 1)
            outputs = "x, inverse" if len(a) <= 300 else "x"
            jobs[f"{name}_{a.dtype}"] = dict(kind="solve", a=a, b=b, outputs=outputs)
    for name, out in solve(jobs, ranks, distribute).items():
        assert_right(jobs[name]["a"], jobs[name]["b"], out, name)


def test_growth_among_the_members_of_a_batch(rng):
    jobs = {}
    for n, dtype in ((14, "f4"), (30, "f8"), (90, "f4"), (310, "f8")):
        a = rng.normal(size=(12, n, n)) + 2 * np.sqrt(n) * np.eye(n)
        a[[0, 3, 4, 5, 6, 11]] = wright(n // 2) if n > 30 else wilkinson(rng, n)
        a[5, :, n // 2] = 0
        jobs[f"n{n}"] = dict(kind="solve", a=a.astype(dtype), b=rng.normal(size=(12, n)).astype(dtype))
    for name, out in solve(jobs).items():
        assert out["status"][5] == SINGULAR and is_blank(out["x"][5])
        for i in np.delete(np.arange(12), 5):
            assert_right(jobs[name]["a"][i], jobs[name]["b"][i], member(out, i), (name, i))


@pytest.mark.parametrize(("ranks", "distribute"), LAYOUTS)
def test_singular_matrices_with_growth_are_never_ok(rng, ranks, distribute):
    jobs = {}
    for dtype in "f4", "f8":
        for blocks in 50, 150:
            zero, twin = wright(blocks).astype(dtype), wright(blocks).astype(dtype)
            zero[:, -1] = 0
            twin[:, -1] = twin[:, -2]
            jobs[f"zero{blocks}{dtype}"], jobs[f"twin{blocks}{dtype}"] = (
                dict(kind="solve", a=a) for a in (zero, twin)
            )
    for name, out in solve(jobs, ranks, distribute).items():
        assert out["status"] in ([SINGULAR] if "zero" in name else [SINGULAR, ILL_CONDITIONED]), name
        assert is_blank(out["inverse"]) == (out["status"] == SINGULAR)


def test_the_verifier_is_not_misled_by_growth():
    solve({name: dict(kind="solve", a=wright(160), outputs="none") for name in ("log", "singular")})
    with h5py.File("out.h5", "a") as file:
        file["log/log_abs_det"][()] += 1e-3
        for name, value in dict(status=SINGULAR, det_sign=0, log_abs_det=-np.inf, rcond=0).items():
            file["singular"][name][()] = value
    done = quintet("verify", "in.h5", "out.h5", "--recompute", "always")
    assert done.returncode == 1
    assert "/log/log_abs_det" in done.stderr and "the matrix has an inverse" in done.stderr


@pytest.mark.parametrize(("ranks", "distribute"), LAYOUTS)
def test_residuals_at_the_ends_of_the_range(rng, ranks, distribute):
    """The products of a and x overflow, though their sums do not; or they underflow."""
    jobs = {}
    for n in (3, 20, 70, 150):
        a = rng.uniform(1, 1.5, (n, n)) + np.eye(n)
        b = rng.uniform(-1, 1, (n, 2))
        b[:, 1] *= 1e-30
        a[1] = a[0] + 1e-3 * np.eye(n)[1]
        for name, a_scale, b_scale in (
            ("high", 3e307, 1e308),
            ("low", 1e-290, 1e-280),
            ("lowest", 1e-300, 1e-288),
        ):
            jobs[f"{name}{n}"] = dict(kind="solve", a=a * a_scale, b=b * b_scale, outputs="x, inverse")
    for name, out in solve(jobs, ranks, distribute).items():
        error = error_of(jobs[name]["a"], out["x"], jobs[name]["b"])
        assert out["status"] == OK, name
        assert error <= 16 * np.finfo(float).eps
        assert out["backward_error"] == pytest.approx(error, abs=2 * np.finfo(float).eps), name
