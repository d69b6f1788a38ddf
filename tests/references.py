"""Plain algorithms, checks and awkward inputs, for the tests of both the program and the Python package."""

import numpy as np
import pytest

OK, SINGULAR, ILL_CONDITIONED, INCONSISTENT, INVALID, TOO_LARGE, FAILED = range(7)
PRIMES = [2, 7, 257, 65521, 2**31 - 1, 2**32 - 5, 2**32 + 15, 2**61 - 1, 2**64 - 59]
MODULI = [2, 103, 12289, 998244353, 10**9 + 7, 2**32, 2**32 + 1, 2**63, 2**64 - 1]
UFUNCS = {"sum": np.add, "prod": np.multiply, "min": np.minimum, "max": np.maximum}


def is_blank(values):
    return not np.asarray(values).tobytes().strip(b"\xff")


def member(outputs, index):
    """One problem of a batch."""
    return {name: value[index] for name, value in outputs.items() if value.ndim}


def normal(rng, shape, dtype="f8"):
    real = rng.normal(size=shape)
    return (real + 1j * rng.normal(size=shape) if np.dtype(dtype).kind == "c" else real).astype(dtype)


def regular(rng, shape, dtype="f8"):
    """Well conditioned, but only with pivoting. `shape` ends in the order."""
    n = shape[-1]
    return normal(rng, (*shape, n), dtype) + ((3 * np.sqrt(n) + 5) * rng.permutation(np.eye(n))).astype(dtype)


def widened(array, least=np.float64):
    return np.asarray(array, np.result_type(array, least))


def backward_error(a, x, b):
    a, x, b = (widened(m).reshape(len(a), -1) for m in (a, x, b))
    scale = np.linalg.norm(a, np.inf) * np.abs(x).max(axis=0) + np.abs(b).max(axis=0)
    return np.max(np.abs(b - a @ x).max(axis=0) / np.where(scale > 0, scale, 1))


def assert_solved(a, b, out):
    n, eps = len(a), float(np.finfo(a.dtype).eps)
    assert out["status"] == OK
    if "x" in out:
        assert (out["x"].shape, out["x"].dtype) == (b.shape, a.dtype)
        error = backward_error(a, out["x"], b)
        assert error <= max(n, 16) * eps
        assert out["backward_error"] == pytest.approx(error, abs=4 * np.finfo(float).eps)
    if "inverse" in out:
        assert backward_error(a, out["inverse"], np.eye(n)) <= max(n, 16) * eps
    a = widened(a)
    sign, log = np.linalg.slogdet(a)
    assert abs(out["det_sign"] - sign) <= (1e3 * eps if a.dtype.kind == "c" else 0)
    assert out["log_abs_det"] == pytest.approx(log, abs=max(1e5 * eps, 1e-5))
    assert 0.9 <= out["rcond"] * abs(np.linalg.cond(a, 1)) <= 10


def of_any_condition(rng, n):
    """Twenty matrices, of which some are sparse triangles."""
    left, right = np.linalg.qr(rng.normal(size=(2, 20, n, n)))[0]
    spectra = 10.0 ** -(rng.uniform(0, 10, (20, 1)) * rng.random((20, n)) ** rng.uniform(0.1, 30, (20, 1)))
    a = left * spectra[:, None] @ right * 2.0 ** rng.integers(-9, 9, (20, n, 1))
    a[::4] = np.triu(a[::4] * (rng.random((5, n, n)) < 0.05)) + np.eye(n)
    return a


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


def extended_backward_error(a, x, b):
    a, x, b = (widened(m, np.longdouble).reshape(len(a), -1) for m in (a, x, b))
    scale = np.abs(a).sum(axis=1).max() * np.abs(x).max(axis=0) + np.abs(b).max(axis=0)
    return float(np.max(np.abs(b - a @ x).max(axis=0) / scale))


def assert_solved_stably(a, b, out, name):
    """By QR, as NumPy's own solvers pivot partially."""
    n, eps = len(a), float(np.finfo(a.dtype).eps)
    q, r = np.linalg.qr(widened(a))
    inverse = np.linalg.solve(r, q.conj().T)
    condition = np.linalg.norm(a, 1) * np.linalg.norm(inverse, 1)
    tolerance = max(n, 16) * eps * condition
    assert out["status"] == OK, name
    sign = np.linalg.slogdet(q)[0] * np.prod(np.diag(r) / np.abs(np.diag(r)))
    assert abs(out["det_sign"] - sign) <= (tolerance if a.dtype.kind == "c" else 0), name
    assert abs(out["log_abs_det"] - np.log(np.abs(np.diag(r))).sum()) <= tolerance + 1e-13, name
    assert 0.99 <= out["rcond"] * condition <= 4, name
    assert extended_backward_error(a, out["x"], b) <= max(n, 16) * eps, name
    if "inverse" in out:
        assert np.abs(out["inverse"] - inverse).max() <= tolerance * np.abs(inverse).max(), name


def exact(array, p):
    return (array.astype(object) % p).astype(np.int64 if p < 2**31 else object)


def reduce(matrix, cols, p):
    """Eliminates the first `cols` columns, taking the first row that will do. Rows stay in place."""
    m, pivots, product = matrix.copy(), [], 1
    free = np.ones(len(m), bool)
    for col in range(cols):
        usable = np.flatnonzero(free & (m[:, col] != 0))
        if usable.size:
            row = usable[0]
            product = product * int(m[row, col]) % p
            scaled = m[row] * pow(int(m[row, col]), -1, p) % p
            m = (m - m[:, col, None] * scaled) % p
            m[row], free[row] = scaled, False
            pivots.append((int(row), col))
            if not free.any():
                break
    return m, [row for row, _ in pivots], [col for _, col in pivots], product


def assert_reduced(a, b, p, out):
    (m, n), sides = a.shape, b.shape[1]
    identity = np.eye(m, m if "inverse" in out else 0, dtype=int)
    reduced, rows, cols, product = reduce(np.hstack([exact(part, p) for part in (a, b, identity)]), n, p)
    rank, status = len(rows), OK
    padding = [-1] * (min(m, n) - rank)
    assert (out["rank"], out["pivot_rows"].tolist(), out["pivot_cols"].tolist()) == (
        rank,
        rows + padding,
        cols + padding,
    )
    assert ("det" in out) == (m == n)
    if m == n:
        inversions = sum(later < row for i, row in enumerate(rows) for later in rows[i:])
        assert int(out["det"]) == (product * (-1) ** inversions % p if rank == n else 0)
    if "rref" in out:
        assert out["rref"].tolist() == reduced[rows, :n].tolist() + [[0] * n] * (m - rank)
    if "nullspace" in out:
        basis = np.zeros((len(out["nullspace"]), n), object)
        for i, col in enumerate(np.setdiff1d(np.arange(n), cols)[: len(basis)]):
            basis[i, col], basis[i, cols] = 1, -reduced[rows, col] % p
        assert out["nullspace"].tolist() == basis.tolist()
    if "inverse" in out:
        status = OK if rank == n else SINGULAR
        assert (
            is_blank(out["inverse"])
            if status
            else out["inverse"].tolist() == reduced[rows, n + sides :].tolist()
        )
    for j in range(sides if "x" in out else 0):
        if np.delete(reduced[:, n + j], rows).any():
            status = INCONSISTENT
            assert is_blank(out["x"][:, j])
        else:
            x = np.zeros(n, object)
            x[cols] = reduced[rows, n + j]
            assert out["x"][:, j].tolist() == x.tolist()
    assert out["status"] == status


def low_rank(rng, m, n, rank):
    """With runs of zero rows and repeated columns, so that pivots are late and scattered."""
    a = rng.integers(-5, 6, (m, rank)) @ rng.integers(-5, 6, (rank, n))
    a[rng.random(m) < 0.3] = 0
    a[: m // 3] = 0
    return a[:, np.sort(rng.integers(0, n, n))]


def scanned(x, dtype, axis=-1, op="sum", exclusive=False, reverse=False):
    lines = np.flip(x, axis) if reverse else x
    y = UFUNCS[op].accumulate(lines.astype(dtype), axis, dtype)
    if exclusive:
        limits = (-np.inf, np.inf) if y.dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        y = np.roll(y, 1, axis)
        np.moveaxis(y, axis, 0)[:1] = {"sum": 0, "prod": 1, "max": limits[0], "min": limits[1]}[op]
    return np.flip(y, axis) if reverse else y


def polynomial_product(a, b, m, wrap="none"):
    full = np.convolve(a.astype(object) % m, b.astype(object) % m)
    if wrap != "none":
        high = np.append(full[len(a) :], 0)
        full = full[: len(a)] + (high if wrap == "cyclic" else -high)
    return (full % m).tolist()


def rows_of(weights, values, capacity):
    row = np.zeros(capacity + 1, np.int64)
    yield row
    for weight, value in zip(weights, values):
        shifted = np.concatenate([np.full(min(weight, len(row)), -(2**62)), row])[: len(row)]
        row = np.maximum(row, shifted + value)
        yield row


def optimum(weights, values, capacity):
    for row in rows_of(weights, values, capacity):
        best = row[-1]
    return best


def best_states(weights, values, capacity):
    """The weights of the sets that no lighter one beats, in ascending order, and their values."""
    loads = worths = np.zeros(1, np.int64)
    for weight, value in zip(weights, values):
        fitting = loads.searchsorted(capacity - weight, "right")
        loads, worths = (
            np.append(loads, loads[:fitting] + weight),
            np.append(worths, worths[:fitting] + value),
        )
        order = loads.argsort(kind="stable")
        kept = order[np.append(True, np.diff(np.maximum.accumulate(worths[order])) > 0)]
        loads, worths = loads[kept], worths[kept]
    return loads, worths


def optimum_by_states(weights, values, capacity):
    """For any capacity: each state of the first half of the items meets the best of the rest that fits."""
    halves = zip(np.array_split(weights, 2), np.array_split(values, 2))
    (loads, worths), (other_loads, other_worths) = (best_states(*half, capacity) for half in halves)
    return (worths + other_worths[other_loads.searchsorted(capacity - loads, "right") - 1]).max()


def hard_knapsacks(rng, groups, size):
    """After Jooken et al.: groups of nearly equal items at a half, a quarter and so on of the capacity."""
    capacity = 10**11
    sizes = np.repeat([(capacity >> k) + capacity // 10**4 for k in range(1, groups)] + [0], size)
    weights, values = sizes + rng.integers(1, 200, (2, 2, len(sizes)))
    return dict(weights=weights, values=values, capacity=capacity)


def assert_packed(weights, values, capacity, best, out):
    chosen = out["taken"] == 1
    assert out["status"] == OK and (chosen | (out["taken"] == 0)).all() and (values[chosen] > 0).all()
    assert out["value"] == sum(values[chosen].tolist()) == best
    assert out["weight"] == sum(weights[chosen].tolist()) <= capacity
