"""Python's integers, in and out."""

from fractions import Fraction

import numpy as np
import pytest
import quintet

BIG = 7**6000


def test_a_system_over_the_rationals():
    r = quintet.rref([[BIG, 1], [-1, 2]], [1, 0], ring="integers")
    assert (type(r.det), r.det) == (int, 2 * BIG + 1)
    assert [Fraction(x, r.x_den) for x in r.x] == [Fraction(2, r.det), Fraction(1, r.det)]
    assert "<16846 bits>" in repr(r)
    assert "rref" not in r.keys()  # noqa: SIM118


def test_blanks_are_none():
    with pytest.warns(quintet.StatusWarning, match="problem 1 is singular"):
        r = quintet.rref(np.array([[[2]], [[0]]], np.int8), ring="integers", outputs="inverse")
    assert (r.inverse.tolist(), r.inverse_den.tolist()) == ([[[1]], [[None]]], [2, None])


@pytest.mark.parametrize("form", [int, hex, lambda value: str(value).encode()])
def test_products_of_any_spelling(form):
    a = np.array([form(value) for value in (-(2**70), 0, 3, 2**64)])[::-1]
    assert quintet.polymul(a, [-1, 1], ring="integers").c.tolist() == [
        -(2**64),
        2**64 - 3,
        3,
        2**70,
        -(2**70),
    ]
    assert quintet.polymul(a, [1], modulus=101).c.tolist() == [2**64 % 101, 3, 0, -(2**70) % 101]


def test_order_f_and_a_lifted_matrix():
    a = np.random.default_rng(1).integers(-99, 99, (40, 43)).astype(object) << 64
    r = quintet.rref(a.T, ring="integers", outputs="nullspace", max_nullity=3, order="F")
    assert not (a @ r.nullspace).any()
    assert (r.nullspace[40:] == r.nullspace_den * np.eye(3, dtype=object)).all()


def test_wrong_calls():
    with pytest.raises(ValueError, match="modulus: has no place"):
        quintet.polymul([1], [1], modulus=5, ring="integers")
    with pytest.raises(ValueError, match="modulus: is missing"):
        quintet.polymul([1], [1])
    with pytest.warns(quintet.StatusWarning, match=r'a\[1\]: the text has "\?2"'):
        assert quintet.polymul(["1", "1\x002"], [1], ring="integers").c.tolist() == [None, None]
