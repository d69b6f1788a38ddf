import itertools

import numpy as np
import pytest
import quintet
from calls import INTEGER_TYPES, MANY, REAL_TYPES, assert_same, sharings, whole_numbers
from references import INVALID, OK, PRIMES, assert_reduced, exact, is_blank, low_rank, member

EVERYTHING = "rref, x, nullspace"
AROUND_REMAINDERS = [2**40 - 87, 2**40 + 15, 2**41 + 27]


def of_any_rank(rng, m, n, p):
    if rng.random() < 0.5:
        return rng.integers(0, p, (m, n), np.uint64)
    return low_rank(rng, m, n, rng.integers(min(m, n) + 1))


def times(a, b, p):
    """a @ b modulo p, for residues and a narrow b. Floats hold the sums of the products of 16-bit limbs."""
    limbs = [
        [(m.astype("u8") >> np.uint64(s)).astype("u2").astype(float) for s in range(0, p.bit_length(), 16)]
        for m in (a, b)
    ]
    pairs = itertools.product(*map(enumerate, limbs))
    return (sum((x @ y).astype("i8").astype(object) << 16 * (i + j) for (i, x), (j, y) in pairs) % p).astype(
        "u8"
    )


@pytest.mark.parametrize("p", PRIMES)
def test_small_shapes_against_plain_elimination(rng, call, p):
    shapes = [(n, n) for n in (1, 2, 3, 4, 5, 8, 9, 16, 17, 32, 33)] + rng.integers(1, 40, (6, 2)).tolist()
    for m, n in shapes:
        a = np.array([exact(of_any_rank(rng, m, n, p), p) for _ in range(3)]).astype("u8")
        b = np.concatenate([a[:, :, -1:], rng.integers(0, 3, (3, m, 1), np.uint64)], 2)
        outputs = EVERYTHING + ", inverse" * (m == n)
        out = call("rref", a=a, b=b, modulus=p, outputs=outputs, max_nullity=rng.integers(n + 3))
        assert out["rref"].dtype == ("u4" if p < 2**32 else "u8")
        for i in range(3):
            assert_reduced(a[i], b[i], p, member(out, i))


@pytest.mark.parametrize(("m", "n"), [(128, 127), (128, 128), (1, 16383), (1, 16384), (8192, 1), (8193, 1)])
def test_the_largest_that_go_many_to_a_call(rng, call, m, n):
    a, b = rng.integers(0, 3, (2, m, n)), rng.integers(0, 3, (2, m, 1))
    assert_reduced(a[1], b[1], 3, member(call("rref", a=a, b=b, modulus=3), 1))


@pytest.mark.parametrize("p", PRIMES + AROUND_REMAINDERS)
def test_large_matrices_by_their_identities(rng, call, device, p):
    """An echelon form whose rows span a's, with a minor of that rank which has an inverse, is the form."""
    shapes = [(129, 161), (290, 257)] + [(513, 600), (1100, 1025), (600, 6144)] * (device == "gpu")
    for m, n in shapes:
        a = rng.integers(0, p, (m, n), np.uint64)
        a[:, rng.integers(n, size=n // 9)] = a[:, rng.integers(n, size=n // 9)]
        a[rng.integers(m, size=m // 3)] = a[0]
        b = times(a, rng.integers(0, 2, n), p)
        out = call("rref", a=a, b=b, modulus=p, outputs=EVERYTHING, max_nullity=200)
        rank, probe = int(out["rank"]), rng.integers(0, p, (n, 24), np.uint64)
        form, rows, cols = out["rref"][:rank], out["pivot_rows"][:rank], out["pivot_cols"][:rank]
        assert out["status"] == OK and not out["rref"][rank:].any() and form.max() < p
        assert (np.diff(cols) > 0).all() and np.array_equal((form != 0).argmax(axis=1), cols)
        assert np.array_equal(form[:, cols], np.eye(rank))
        assert np.array_equal(times(a[:, cols], times(form, probe, p), p), times(a, probe, p))
        assert not times(a, times(out["nullspace"].T, rng.integers(0, p, (200, 24), np.uint64), p), p).any()
        assert out["nullspace"].any(axis=1).sum() == min(n - rank, 200)
        assert np.array_equal(times(a, out["x"], p), b)
        minor = a[np.ix_(rows, cols)]
        inverse = call("rref", a=minor, modulus=p, outputs="inverse")["inverse"]
        assert np.array_equal(times(minor, times(inverse, probe[:rank], p), p), probe[:rank])


@pytest.mark.parametrize("p", PRIMES + AROUND_REMAINDERS)
def test_against_flint(rng, call, p):
    flint = pytest.importorskip("flint")
    for m, n in (7, 7), (60, 90), (140, 140), (270, 135):
        a = of_any_rank(rng, m, n, p)
        out, matrix = call("rref", a=a, modulus=p), flint.nmod_mat(exact(a, p).tolist(), p)
        form, rank = matrix.rref()
        assert out["rank"] == rank and out["rref"].ravel().tolist() == list(map(int, form.entries()))
        assert m != n or int(out["det"]) == int(matrix.det())


def test_which_moduli_are_prime(rng, call):
    sieve = np.arange(100_000) > 1
    for factor in range(2, 317):
        sieve[2 * factor :: factor] = False
    pseudoprimes = [3215031751, 4759123141, 341550071728321, 3825123056546413051, (2**32 - 5) ** 2]
    moduli = np.array([*range(len(sieve)), *pseudoprimes, *PRIMES], np.uint64)
    is_prime = np.append(sieve, [False] * len(pseudoprimes) + [True] * len(PRIMES))
    out = call("rref", a=np.array([[2, 7], [5, 3]]), modulus=moduli, outputs="none")
    assert np.array_equal(out["status"], np.where(is_prime, OK, INVALID)) and is_blank(out["det"][~is_prime])
    assert out["det"][is_prime].tolist() == [-29 % p for p in moduli[is_prime].tolist()]


@pytest.mark.parametrize("dtype", INTEGER_TYPES + REAL_TYPES)
def test_every_type(rng, call, dtype):
    for p, (m, n) in itertools.product((257, 2**64 - 59), [(4, 6), (2, 8200)]):
        a, b = whole_numbers(rng, dtype, (m, n)), whole_numbers(rng, dtype, (m, 1))
        plain = [x.astype("u8" if dtype == "u8" else "i8") for x in (a, b)]
        assert_reduced(*plain, p, call("rref", a=a, b=b, modulus=p))


def test_reals_that_are_no_integers(call):
    a = np.array([1, 0.5, np.nan, -np.inf, 2.0**53 + 2, -0.0]).reshape(-1, 1, 1)
    assert call("rref", a=a, modulus=7)["status"].tolist() == [OK, INVALID, INVALID, INVALID, INVALID, OK]


@pytest.mark.parametrize(("m", "n"), [(0, 0), (0, 3), (3, 0), (4, 4), (2, 8200)])
def test_shared_inputs_and_empty_axes(rng, call, m, n):
    for count in 0, 3:
        for axes in itertools.product(sharings(count), repeat=3):
            sides, batch = rng.integers(3), np.broadcast_shapes(*axes)
            a, b = rng.integers(-9, 9, (*axes[0], m, n)), rng.integers(-9, 9, (*axes[1], m, sides))
            p = np.asarray(rng.choice([2, 5, 65521], axes[2]))
            out = call("rref", a=a, b=b, modulus=p, rhs="matrix", outputs=EVERYTHING, max_nullity=2)
            assert out["x"].shape == (*batch, n, sides) and out["status"].shape == batch
            for i in list(np.ndindex(batch))[-1:]:
                own = [
                    np.broadcast_to(x, batch + x.shape[len(lead) :])[i] for x, lead in zip((a, b, p), axes)
                ]
                assert_reduced(own[0], own[1], int(own[2]), member(out, i) if batch else out)


def test_a_million_matrices(rng, call):
    a = rng.integers(-4, 5, (MANY, 2, 2), np.int8)
    out = call("rref", a=a, modulus=5, outputs="inverse")
    det = (a[:, 0, 0] * a[:, 1, 1] - a[:, 0, 1] * a[:, 1, 0]) % 5
    assert np.array_equal(out["det"], det) and np.array_equal(out["status"], det == 0)
    assert np.array_equal(out["rank"], (det != 0) * 1 + a.any(axis=(1, 2)))
    assert (a[det != 0] @ out["inverse"][det != 0] % 5 == np.eye(2)).all() and is_blank(
        out["inverse"][det == 0]
    )


@pytest.mark.parametrize(("count", "n"), [(2001, 5), (21, 50), (5, 140)])
def test_tight_memory(rng, call, count, n):
    moduli = np.resize(np.array([2, 9, 65521, 2**64 - 59], np.uint64), count)
    a, b = rng.integers(-9, 9, (count, n, n), np.int8), rng.integers(-9, 9, n)
    fields = dict(a=a, b=b, modulus=moduli, outputs=EVERYTHING + ", inverse")
    whole = call("rref", **fields)
    assert_reduced(a[-1], b[:, None], 2, member(whole, -1) | {"x": whole["x"][-1, :, None]})
    for out in call.in_less_and_less_memory("rref", **fields):
        assert_same(out, whole)


@pytest.mark.parametrize("shape", [(9, 5, 13), (3, 64, 64), (2, 150, 131), (1, 900, 900)])
def test_packed_bits_give_what_entries_do(rng, call, shape):
    a, b, n = rng.integers(2, size=shape), rng.integers(2, size=(*shape[:2], 3)), shape[-1]
    outputs = EVERYTHING + ", inverse" * (shape[1] == n)
    plain = call("rref", a=a, b=b, modulus=2, outputs=outputs)
    packed = call("rref", a_bits=np.packbits(a, axis=-1), cols=n, b=b, outputs=outputs)
    for name in {"rref", "inverse", "nullspace"} & set(plain):
        assert (np.unpackbits(packed.pop(f"{name}_bits"), axis=-1, count=n) == plain.pop(name) % 2).all()
    assert_same(packed, plain)


def test_a_spare_bit_spoils_only_its_problem(rng, call):
    bits = np.packbits(rng.integers(2, size=(4, 3, 11)), axis=-1)
    bits[2, 1, 1] |= 16
    out = call("rref", a_bits=bits, cols=11)
    assert out["status"].tolist() == [OK, OK, INVALID, OK] and is_blank(out["rref_bits"][2])
    with pytest.warns(quintet.StatusWarning, match=r"a_bits\[2,1,1\].*past column 10"):
        quintet.rref(a_bits=bits, cols=11)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        (dict(a_bits=np.ones((2, 1), "u1")), "cols: is missing"),
        (dict(a_bits=np.ones((2, 1), "u1"), cols=9), "hold 1 to 8 columns"),
        (dict(a_bits=np.ones((2, 8), bool), cols=8), "not of type uint8"),
        (dict(a=[[1]], modulus=2, cols=1), "only beside a_bits"),
        (dict(a=[[1]], modulus=2, outputs="rref_bits"), "needs the input a_bits"),
        (dict(a=[[1]]), "modulus: is missing"),
    ],
)
def test_wrong_calls_with_bits(fields, words):
    with pytest.raises(ValueError, match=words):
        quintet.rref(**fields)
