"""Matrices on which partial pivoting fails, and entries at the ends of the range."""

import h5py
import numpy as np
import pytest
from references import absorbed, assert_solved_stably, extended_backward_error, is_blank, wilkinson, wright
from runner import ILL_CONDITIONED, OK, SINGULAR, quintet, solve

LAYOUTS = [(1, "auto"), (1, "always"), (3, "always")]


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
        assert_solved_stably(jobs[name]["a"], jobs[name]["b"], out, name)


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
        error = extended_backward_error(jobs[name]["a"], out["x"], jobs[name]["b"])
        assert out["status"] == OK, name
        assert error <= 16 * np.finfo(float).eps
        assert out["backward_error"] == pytest.approx(error, abs=2 * np.finfo(float).eps), name
