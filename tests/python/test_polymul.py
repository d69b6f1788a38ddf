import itertools

import numpy as np
import pytest
from calls import INTEGER_TYPES, MANY, REAL_TYPES, assert_same, sharings, whole_numbers
from references import INVALID, MODULI, OK, is_blank, polynomial_product

WITH_ROOTS = [3329, 8380417, 2013265921, 2**64 - 2**32 + 1]  # of unity, for transforms of their own
WRAPS = ["none", "cyclic", "negacyclic"]


def sparse_product(a, b, m):
    """For a b with few terms, of 1 or -1, and residues in a."""
    c, m = np.zeros(len(a) + len(b) - 1, np.uint64), np.uint64(m)
    for degree in np.flatnonzero(b):
        part, lack = c[degree : degree + len(a)], m - a if b[degree] == 1 else a
        part[:] = np.where(part >= lack, part - lack, part + (m - lack))
    return c


@pytest.mark.parametrize("m", MODULI + WITH_ROOTS)
def test_against_schoolbook(rng, call, m):
    cases = [(n, n, wrap) for n in (1, 2, 31, 64, 65, 256) for wrap in WRAPS]
    cases += [(700, short, "none") for short in (1, 8, 24, 64, 65)]
    for la, lb, wrap in cases:
        a, b = whole_numbers(rng, "i8", la + 1)[1:], rng.integers(0, 2**64, lb, np.uint64)
        c = call("polymul", a=a, b=b, modulus=m, wrap=wrap)["c"]
        assert c.dtype == ("u4" if m <= 2**32 else "u8")
        assert c.tolist() == polynomial_product(a, b, m, wrap), (la, lb, wrap)


@pytest.mark.parametrize("m", [2, 998244353, 10**9 + 7, 2**32 + 1, 2**64 - 1])
def test_long_products_with_sparse_factors(rng, call, device, m):
    """A transform does not notice that a factor is sparse."""
    logs = [11, 12, 13, 15, 16] + [19, 22, 23] * (device == "gpu") + [24] * (device == "gpu" and m < 2**32)
    for log, excess in itertools.product(logs, (0, 1)):
        lb = int(rng.integers(100, 2 ** (log - 1)))
        a, b = rng.integers(0, m, 2**log + excess + 1 - lb, np.uint64), np.zeros(lb, np.int8)
        b[[0, rng.integers(lb), lb - 1]] = rng.choice([-1, 1], 3)
        assert np.array_equal(call("polymul", a=a, b=b, modulus=m)["c"], sparse_product(a, b, m)), (log, lb)


@pytest.mark.parametrize("m", [2**16, 2**32, 2**48, 2**64 - 1])
def test_the_largest_coefficients(call, m):
    """Their sums need every prime of the Chinese remaindering."""
    for n in 64, 4096, 70_001:
        a, degrees = np.full(n, m - 1, np.uint64), np.arange(2 * n - 1)
        terms = np.minimum(degrees, degrees[::-1]) + 1
        for wrap, c in zip(WRAPS, (terms, np.full(n, n), 2 * terms[:n] - n)):
            found = call("polymul", a=a, b=a, modulus=m, wrap=wrap)["c"]
            assert found.tolist() == (c.astype(object) % m).tolist(), (n, wrap)


@pytest.mark.parametrize("m", MODULI + WITH_ROOTS)
def test_against_flint(rng, call, m):
    flint = pytest.importorskip("flint")
    for n, wrap in zip(rng.permutation([2048, 4097, 8192]).tolist(), WRAPS):
        a, b = rng.integers(0, m, (2, n), np.uint64)
        true = flint.nmod_poly(a.tolist(), m) * flint.nmod_poly(b.tolist(), m)
        if wrap != "none":
            true %= flint.nmod_poly([1 if wrap == "negacyclic" else m - 1] + [0] * (n - 1) + [1], m)
        assert flint.nmod_poly(call("polymul", a=a, b=b, modulus=m, wrap=wrap)["c"].tolist(), m) == true


def test_against_scipy(rng, call):
    signal = pytest.importorskip("scipy.signal")
    a, b = rng.integers(-99, 100, (5, 9001)), rng.integers(-99, 100, (5, 3000))
    true = np.rint(signal.fftconvolve(a, b, axes=1)).astype(int) % 2**40
    assert np.array_equal(call("polymul", a=a, b=b, modulus=2**40)["c"], true)


@pytest.mark.parametrize("dtype", INTEGER_TYPES + REAL_TYPES)
def test_every_type(rng, call, dtype):
    for m, n in itertools.product((12289, 2**64 - 1), (3, 130)):
        a, b = whole_numbers(rng, dtype, n), whole_numbers(rng, rng.choice(INTEGER_TYPES), n)
        plain = [x.astype("u8" if x.dtype == "u8" else "i8") for x in (a, b)]
        assert call("polymul", a=a, b=b, modulus=m)["c"].tolist() == polynomial_product(*plain, m)


@pytest.mark.parametrize(("la", "lb"), [(0, 0), (0, 3), (4, 0), (5, 2), (300, 200), (5000, 150)])
def test_shared_inputs_and_empty_axes(rng, call, la, lb):
    for count in 0, 3:
        for axes in itertools.product(sharings(count), repeat=3):
            a, b = rng.integers(-999, 999, (*axes[0], la)), rng.integers(-999, 999, (*axes[1], lb))
            m, batch = np.asarray(rng.choice([6, 998244353, 2**50], axes[2])), np.broadcast_shapes(*axes)
            out = call("polymul", a=a, b=b, modulus=m)
            assert out["c"].shape == (*batch, la + lb - 1 if la and lb else 0)
            assert out["status"].shape == batch and not out["status"].any()
            for i in np.ndindex(batch) if la and lb else ():
                factors = (np.broadcast_to(x, batch + x.shape[-1:])[i] for x in (a, b))
                assert np.array_equal(out["c"][i], np.convolve(*factors) % np.broadcast_to(m, batch)[i])


@pytest.mark.parametrize(("count", "n"), [(MANY, 2), (70_001, 16), (2001, 128)])
def test_large_batches(rng, call, count, n):
    a, b = rng.integers(-99, 100, (2, count, n), np.int8)
    true = np.zeros((count, 2 * n - 1), np.int32)
    for degree in range(n):
        true[:, degree : degree + n] += a * b[:, degree, None].astype(np.int32)
    assert np.array_equal(call("polymul", a=a, b=b, modulus=12289)["c"], true % 12289)
    moduli = rng.integers(-9, 9999, count)
    out, good = call("polymul", a=a, b=b, modulus=moduli), moduli > 1
    assert np.array_equal(out["status"], np.where(good, OK, INVALID)) and is_blank(out["c"][~good])
    assert np.array_equal(out["c"][good], true[good] % moduli[good, None])


@pytest.mark.parametrize("moduli", [[998244353], [7, 1, 2**62]])
@pytest.mark.parametrize(("count", "la", "lb"), [(3001, 9, 5), (40, 600, 500), (4, 40_000, 150)])
def test_tight_memory(rng, call, count, la, lb, moduli):
    a, b = rng.integers(-999, 999, (count, la), np.int16), rng.integers(-999, 999, lb)
    fields = dict(a=a, b=b, modulus=np.resize(moduli, count if moduli[1:] else 1))
    whole = call("polymul", **fields)
    assert np.array_equal(whole["c"][-1], np.convolve(a[-1], b) % moduli[0])
    for out in call.in_less_and_less_memory("polymul", **fields):
        assert_same(out, whole)
