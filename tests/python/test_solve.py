import itertools

import numpy as np
import pytest
from calls import INTEGER_TYPES, MANY, REAL_TYPES, sharings
from references import (
    ILL_CONDITIONED,
    INVALID,
    OK,
    SINGULAR,
    assert_solved,
    assert_solved_stably,
    backward_error,
    is_blank,
    member,
    normal,
    of_any_condition,
    regular,
    wilkinson,
    wright,
)


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])
def test_every_small_order(rng, call, dtype):
    for n in [*range(1, 35), 47, 48, 49, 63, 64, 65, 96, 97, 127, 128, 129]:
        count, outputs = rng.integers(1, 70 if n < 35 else 10), rng.choice(["x", "inverse", "x, inverse"])
        a, b = regular(rng, (count, n), dtype), normal(rng, (count, n, rng.integers(1, 10)), dtype)
        out = call("solve", a=a, b=b, outputs=outputs)
        assert not out["status"].any()
        for i in {0, count // 2, count - 1}:
            assert_solved(a[i], b[i], member(out, i))


@pytest.mark.parametrize(
    ("count", "n", "dtype"),
    [
        (9, 200, "f4"),
        (7, 256, "f4"),
        (8, 257, "f8"),
        (9, 290, "f8"),
        (8, 512, "f4"),
        (8, 513, "f8"),
        (9, 200, "c8"),
        (8, 512, "c16"),
    ],
)
def test_batches_of_middling_systems(rng, call, count, n, dtype):
    a, b = regular(rng, (count, n), dtype), normal(rng, (count, n, 5), dtype)
    a[3, :, n // 2] = 0
    out = call("solve", a=a, b=b, outputs="x, inverse")
    assert out["status"][3] == SINGULAR and is_blank(out["x"][3]) and is_blank(out["inverse"][3])
    for i in np.delete(np.arange(count), 3):
        assert out["status"][i] == OK
        for x in out["x"][i], out["inverse"][i] @ b[i]:
            assert backward_error(a[i], x, b[i]) <= n * np.finfo(dtype).eps
    assert_solved(a[-1], b[-1], member(out, -1))


@pytest.mark.parametrize(("n", "sides"), [(3, 1024), (3, 1025), (128, 1024), (40, 1025), (270, 2113)])
def test_many_sides(rng, call, n, sides):
    a, b = regular(rng, (2, n)), rng.normal(size=(2, n, sides))
    assert_solved(a[1], b[1], member(call("solve", a=a, b=b), 1))


def test_large_systems(rng, call, device):
    shapes = [(1025,), (3072,)] + [(2048,), (2, 2049), (2, 2600), (6144,)] * (device == "gpu")
    for shape, dtype in zip(shapes, itertools.cycle(["f8", "f4"])):
        n = shape[-1]
        a, b = regular(rng, shape, dtype), rng.normal(size=n).astype(dtype)
        out = call("solve", a=a, b=b, outputs="x, inverse" if n < 3000 else "x")
        assert not out["status"].any()
        for x in [out["x"]] + ([out["inverse"] @ b] if n < 3000 else []):
            error = backward_error(a.reshape(-1, n, n)[-1], x.reshape(-1, n)[-1], b)
            assert error <= n * np.finfo(dtype).eps


@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_large_complex_systems(rng, call, device, dtype):
    for n in [600] + [2100] * (device == "gpu"):
        a, b = regular(rng, (n,), dtype), normal(rng, (n, 9), dtype)
        out = call("solve", a=a, b=b, outputs="x, inverse")
        assert out["status"] == OK
        for x in out["x"], out["inverse"] @ b:
            assert backward_error(a, x, b) <= n * np.finfo(dtype).eps


@pytest.mark.parametrize(("n", "dtype"), [(0, "f8"), (3, "c8"), (40, "f4"), (130, "c16")])
def test_families(rng, call, n, dtype):
    for terms_axes, coefficients_axes, b_axes in itertools.product(sharings(9), repeat=3):
        terms, b = regular(rng, (*terms_axes, 3, n), dtype), normal(rng, (*b_axes, n, 2), dtype)
        coefficients = (np.array([1, 0, 0]) + 0.1 * normal(rng, (*coefficients_axes, 3), dtype)).astype(dtype)
        out = call("solve", terms=terms, coefficients=coefficients, b=b, rhs="matrix")
        assert out["status"].shape == np.broadcast_shapes(terms_axes, coefficients_axes, b_axes)
        assert not out["status"].any() and out["x"].dtype == dtype
        a = np.einsum("...t,...tij->...ij", coefficients, terms)
        assert np.allclose(a @ out["x"], b, rtol=0, atol=200 * np.finfo(dtype).eps)


def test_a_shared_matrix_and_a_family_in_tight_memory(rng, call):
    a, b = regular(rng, (40,), "c16"), rng.normal(size=(300, 40))
    b[7, 3] = np.nan
    for matrix in dict(a=a), dict(terms=np.stack([a, a]), coefficients=np.full((300, 2), 0.5)):
        for out in call.in_less_and_less_memory("solve", b=b, rhs="vector", **matrix):
            assert np.flatnonzero(out["status"]).tolist() == [7] and is_blank(out["x"][7])
            assert np.abs(np.delete(out["x"] @ a.T - b, 7, 0)).max() < 1e-12


@pytest.mark.parametrize("n", [2, 9, 33, 150])
def test_against_scipy(rng, call, n):
    linalg = pytest.importorskip("scipy.linalg")
    column = rng.normal(size=n)
    for a in (
        rng.normal(size=(n, n)),
        linalg.toeplitz(column),
        linalg.circulant(column),
        linalg.helmert(n, True),
    ):
        out = call("solve", a=a, b=column, outputs="x, inverse")
        condition = np.linalg.cond(a, 1)
        for found, true in (out["x"], linalg.solve(a, column)), (out["inverse"], linalg.inv(a)):
            assert np.abs(found - true).max() <= 1e-14 * n * condition * np.abs(true).max()
        assert out["det_sign"] * np.exp(out["log_abs_det"]) == pytest.approx(linalg.det(a))
        assert 0.99 <= out["rcond"] * condition <= 10
    assert n < 14 or call("solve", a=linalg.hilbert(n))["status"] in (ILL_CONDITIONED, SINGULAR)


def test_every_pair_of_types(rng, call):
    a, b = np.triu(rng.integers(0, 2, (5, 5)), 1) + np.eye(5), np.array([1, 0, 1, 1, 0])
    for a_type, b_type in itertools.product(INTEGER_TYPES + REAL_TYPES + ["c8", "c16"], repeat=2):
        x = call("solve", a=a.astype(a_type), b=b.astype(b_type))["x"]
        is_single = {a_type, b_type} <= {"f4", "c8"}
        assert x.dtype == (["c16", "c8"] if "c" in a_type + b_type else ["f8", "f4"])[is_single]
        assert np.array_equal(a @ x, b)
    a = np.array([2**53, 2**53 + 1, 2**62]).reshape(3, 1, 1)
    assert call("solve", a=a)["status"].tolist() == [OK, INVALID, OK]


@pytest.mark.parametrize("n", [0, 1, 6, 40, 130])
def test_shared_inputs_and_empty_axes(rng, call, n):
    for count, sides in itertools.product((0, 9), [(), (0,), (2,)]):
        for a_axes, b_axes in itertools.product(sharings(count), repeat=2):
            a, b = regular(rng, (*a_axes, n)), rng.normal(size=(*b_axes, n, *sides))
            out = call("solve", a=a, b=b, rhs="matrix" if sides else "vector")
            batch = np.broadcast_shapes(a_axes, b_axes)
            assert (
                out["x"].shape == (*batch, n, *sides) and out["status"].shape == out["rcond"].shape == batch
            )
            x, b = (m if sides else m[..., None] for m in (out["x"], b))
            assert not out["status"].any() and np.allclose(a @ x, b, rtol=0, atol=1e-12)
            assert np.allclose(out["log_abs_det"], np.linalg.slogdet(a)[1])


@pytest.mark.parametrize(("count", "n"), [(MANY, 2), (40_003, 9), (301, 40), (11, 135)])
def test_bad_members_of_a_large_batch(rng, call, count, n):
    a, b = regular(rng, (count, n)), rng.normal(size=(count, n))
    status = np.zeros(count, int)
    zero, in_a, in_b = rng.choice(count, (3, min(count // 5, 500)), replace=False)
    a[zero, :, n - 1] = 0
    a[in_a, rng.integers(n, size=len(in_a)), rng.integers(n, size=len(in_a))] = np.nan
    b[in_b, rng.integers(n, size=len(in_b))] = -np.inf
    status[zero], status[in_a], status[in_b] = SINGULAR, INVALID, INVALID
    out, good = call("solve", a=a, b=b), status == OK
    assert np.array_equal(out["status"], status)
    assert is_blank(out["x"][~good]) and is_blank(out["rcond"][status == INVALID])
    assert np.abs(np.einsum("kij,kj->ki", a, out["x"]) - b)[good].max() < 1e-13


@pytest.mark.parametrize(("count", "n"), [(3001, 5), (41, 50), (5, 140)])
def test_tight_memory(rng, call, count, n):
    a, b = regular(rng, (count, n), "f4"), rng.normal(size=n)
    a[1], a[-2, 1, 1] = 0, np.nan
    status = [OK, SINGULAR] + [OK] * (count - 4) + [INVALID, OK]
    for out in call.in_less_and_less_memory("solve", a=a, b=b, outputs="x, inverse"):
        good = out["status"] == OK
        assert out["status"].tolist() == status and is_blank(out["x"][~good])
        assert np.allclose(a[good] @ out["x"][good, :, None], b[:, None], rtol=0, atol=1e-12)
        assert np.allclose(a[good] @ out["inverse"][good], np.eye(n), rtol=0, atol=1e-12)


@pytest.mark.parametrize("n", [3, 8, 13, 32, 40])
def test_a_row_or_a_column_at_every_scale(rng, call, n):
    a = rng.uniform(1, 2, (n, n)) + 2 * n * np.eye(n)
    x, inverse = rng.uniform(1, 2, n), np.linalg.inv(a)
    scales = np.ones((1801, n))
    scales[:, n // 2] = 2.0 ** np.arange(-900, 901)
    rows, cols = scales[:, :, None], scales[:, None, :]
    for scaled, b, true_x, true_inverse in (
        (a * rows, (a @ x)[:, None] * rows, x, inverse / cols),
        (a * cols, a @ x, x / scales, inverse / rows),
    ):
        out = call("solve", a=scaled, b=b)
        norms = [np.abs(m).sum(axis=1).max(axis=1) for m in (scaled, true_inverse)]
        assert not out["status"].any()
        assert np.abs(out["x"].reshape(-1, n) / true_x - 1).max() < 1e-12
        assert out["log_abs_det"] == pytest.approx(np.linalg.slogdet(a)[1] + np.log(scales[:, n // 2]))
        excess = out["rcond"] * norms[0] * norms[1]
        assert excess.min() >= 0.99 and excess.max() <= (1.01 if n <= 32 else 10)


@pytest.mark.parametrize("n", [24, 100, 140])
def test_condition_estimates(rng, call, n):
    a = of_any_condition(rng, n)
    excess = call("solve", a=a, outputs="none")["rcond"] * np.linalg.cond(a, 1)
    assert excess.min() >= 0.99 and excess.max() <= 10 and np.median(excess) <= 1.5


@pytest.mark.parametrize("n", [30, 60, 150])
def test_inverses_are_refined_after_pivot_growth(rng, call, n):
    a = np.eye(n)
    a[:30, :30] = wilkinson(rng, 30)
    assert_solved(a, None, call("solve", a=a))


@pytest.mark.parametrize(("n", "dtype"), [(14, "f4"), (30, "f8"), (90, "f4"), (310, "f8")])
def test_growth_among_the_members_of_a_batch(rng, call, n, dtype):
    a = rng.normal(size=(12, n, n)) + 2 * np.sqrt(n) * np.eye(n)
    a[[0, 3, 4, 5, 6, 11]] = wright(n // 2) if n > 30 else wilkinson(rng, n)
    a[5, :, n // 2] = 0
    a, b = a.astype(dtype), rng.normal(size=(12, n)).astype(dtype)
    out = call("solve", a=a, b=b)
    assert out["status"][5] == SINGULAR and is_blank(out["x"][5])
    for i in np.delete(np.arange(12), 5):
        assert_solved_stably(a[i], b[i], member(out, i), i)
