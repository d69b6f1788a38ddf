"""What goes into a call, and what comes out."""

import doctest
import inspect
import pickle
import warnings
from fractions import Fraction

import numpy as np
import pytest
import quintet
from quintet import Status, StatusWarning

FUNCTIONS = [quintet.solve, quintet.rref, quintet.scan, quintet.polymul, quintet.knapsack]


def identity(x, device="cpu"):
    return quintet.scan(x, op="max", device=device).y


def test_the_packages_own_example():
    assert doctest.testmod(quintet, extraglobs={"quintet": quintet}) == (0, 1)


def test_one_problem_gives_numbers_and_a_batch_arrays(device):
    one = quintet.solve([[2, 0], [0, 4]], [2, 2], device=device)
    assert one.status is Status.ok and one.ok and type(one.rcond) is np.float64
    assert one.device == {"cpu": "cpu", "gpu": "cuda:0"}[device]
    batch = quintet.solve([[[2, 0], [0, 4]]], [2, 2], device=device)
    assert batch.status.tolist() == [0] and batch.rcond.shape == (1,) and batch.x.tolist() == [[1, 0.5]]
    assert list(dict(batch)) == ["x", "det_sign", "log_abs_det", "rcond", "backward_error", "status"]
    assert pickle.loads(pickle.dumps(batch))["x"].tolist() == [[1, 0.5]]
    with pytest.raises(AttributeError, match="has no inverse, only x, "):
        _ = batch.inverse


def test_results_print_readably():
    with pytest.warns(StatusWarning):
        result = quintet.rref([[1, 2, 0, 0, 0], [3, 4, 0, 0, 0], [0] * 5], modulus=[2, 5, 6], outputs="rref")
    lines = repr(result).splitlines()
    assert lines[:2] == ["rref on cpu: 2 ok, 1 invalid", "  rank        [ 1  2 -1]"]
    assert lines[-1] == "  rref        uint32 of shape (3, 3, 5)"
    assert repr(quintet.solve(np.zeros((0, 2, 2)))).startswith("solve on cpu: no problems\n")


def test_one_warning_names_the_first_problem_and_the_callers_line(device):
    a = np.array([np.eye(2), np.zeros((2, 2)), [[1, np.nan], [0, 1]]])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = quintet.solve(a, device=device)
        quintet.call("solve", a=a[2], device=device)
    assert [(warning.category, warning.filename) for warning in caught] == [(StatusWarning, __file__)] * 2
    assert [str(warning.message) for warning in caught] == [
        "solve: problem 1 is singular: the matrix has no inverse (in all, 1 ok, 1 singular, 1 invalid)",
        "solve: the problem is invalid: a[0,1]: NaN is not a finite number",
    ]
    assert not result.ok and result.causes == {2: "a[2,0,1]: NaN is not a finite number"}


@pytest.mark.parametrize(
    ("given", "dtype"),
    [
        ([1, 2**63, 2**64 - 1], "u8"),
        ((-(2**63), 2**63 - 1), "i8"),
        ([np.int8(1), np.uint64(2**63 + 1)], "u8"),
        (np.array([1, 2**62 + 1], object), "i8"),
        ([0.5, 2**60], "f8"),
        ([1.5, 1e300], "f8"),
        (range(3), "i8"),
        (np.array([1, 258], ">i4"), "i8"),
        (np.array([(0, 1.5), (0, 2.5)], "u1,f8")["f1"], "f8"),
        (np.ma.array([1, 2]), "i8"),
        (np.frombuffer(b"\1\2", "u1"), "u8"),
    ],
)
def test_numbers_arrive_unchanged(given, dtype):
    found = identity(given)
    assert found.dtype == dtype and found.tolist() == np.array(given, object).tolist()


def test_a_masked_real_is_missing():
    np.testing.assert_array_equal(identity(np.ma.array([1.0, 9.0], mask=[0, 1])), [1, np.nan])


def test_tables_keep_their_integers():
    pandas = pytest.importorskip("pandas")
    table = pandas.DataFrame({"a": np.array([1], "i8"), "b": np.array([2**63 + 1], "u8")})
    assert identity(table).tolist() == [[1, 2**63 + 1]]
    assert identity(pandas.Series([1, 2**62 + 1], dtype="Int64")).tolist() == [1, 2**62 + 1]


@pytest.mark.parametrize(
    ("fields", "error", "message"),
    [
        ({"x": [-1, 2**63]}, ValueError, "x: holds integers that fit neither"),
        ({"x": [2**64]}, ValueError, "x: holds integers that fit neither"),
        ({"x": [0.5, 2**53 + 1]}, ValueError, "x: holds floats, and an integer that would be rounded"),
        ({"x": [0.5, 10**400]}, ValueError, "x: holds floats, and an integer that would be rounded"),
        ({"x": [Fraction(1, 3)]}, TypeError, "x: holds Fraction"),
        ({"x": [1, None]}, TypeError, "x: holds None"),
        ({"x": [1j]}, ValueError, "x: holds complex numbers"),
        ({"x": "12"}, TypeError, "x: holds <U2"),
        ({"x": np.ones(1, "M8[s]")}, TypeError, "x: holds datetime64"),
        ({"x": np.ma.array([1, 2], mask=[0, 1])}, ValueError, "x: has masked values"),
        ({"x": [[1], [1, 2]]}, (TypeError, ValueError), "x: "),
        ({"x": None}, ValueError, "x: is missing"),
        ({"x": 1}, ValueError, "x: is a scalar"),
        ({"x": [1], "axis": 0.5}, ValueError, "axis: "),
        ({"x": [1], "op": "max\0"}, ValueError, "null character"),
        ({"x": [1], "modulus": 7}, ValueError, "modulus: is not an option of scan"),
        ({"x": [1], "weights": [1]}, TypeError, "weights: is no input of this kind"),
        ({"x": [1], "device": "tpu"}, ValueError, "device: is 'tpu'"),
        ({"x": [1], "device": "cuda:99"}, RuntimeError, "GPU"),
        ({"x": [1], "threads": -1}, ValueError, "threads: is -1"),
    ],
)
def test_a_wrong_call(fields, error, message):
    with pytest.raises(error, match=message):
        quintet.scan(**fields)


def test_an_unknown_kind_and_a_sparse_matrix():
    with pytest.raises(ValueError, match="did you mean solve"):
        quintet.call("slove", a=[[1]], rhs="vector")
    with pytest.raises(TypeError, match=r"pass a\.toarray"):
        quintet.solve(pytest.importorskip("scipy.sparse").eye(2))


@pytest.mark.parametrize("function", FUNCTIONS)
def test_signatures_have_every_field_of_the_library(function):
    with pytest.raises(ValueError, match="which has") as refusal:
        quintet.call(function.__name__, unheard_of=1)
    options = str(refusal.value).split("which has ")[1].replace(" or ", ", ").split(", ")
    own = {*quintet._native.input_names(function.__name__), *options} - {"order", "outputs"}
    assert own <= set(inspect.signature(function).parameters)
    assert all(name in function.__doc__ for name in own)


def test_progress_of_a_batch_gives_the_same_answers(rng, device):
    a, shares = rng.integers(0, 7, (3000, 6, 6)), []
    found = quintet.rref(a, modulus=7, progress=shares.append, device=device)
    assert shares == sorted(shares) and shares[-1] == 1
    assert (found.rref == quintet.rref(a, modulus=7, device=device).rref).all()
