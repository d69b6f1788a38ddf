"""Bad numbers get a status and a cause, and bad calls a code and a message."""

import ctypes as c

import numpy as np
import pytest
from binding import (
    BAD_ARGUMENT,
    CONTEXT,
    CPU,
    DEVICES,
    GPU,
    INVALID,
    NO_DEVICE,
    NO_MEMORY,
    OK,
    PENDING,
    SINGULAR,
    TOO_LARGE,
    UNANSWERED,
    Array,
    Context,
    Job,
    Placed,
    Refused,
    is_blank,
    lib,
    sizes,
)

SQUARE = np.eye(3)


def assert_blank_where_unanswered(results):
    unanswered = results["status"] >= INVALID
    for name, values in results.items():
        values = values.reshape(len(unanswered), -1)
        assert name == "status" or is_blank(values[unanswered]), name


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("outputs", ["x", "inverse", "none"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("order", [1, 2, 7, 32, 33, 128, 130, 515])
def test_each_nan_or_inf_is_found_though_it_is_the_only_one(context, rng, order, dtype, outputs, device):
    count = 8 if order < 500 else 2
    a = (rng.random((count, order, order)) + order * np.eye(order)).astype(dtype)
    b = np.ones((count, order, 2), dtype)
    last = order - 1
    places = [("a", 0, 0), ("a", last, last), ("a", 0, last), ("a", last, order // 2), ("b", last, 1)]
    for index, (name, row, col) in enumerate(places):
        for value in (np.nan, np.inf, -np.inf) if order < 100 else [(np.nan, np.inf)[index % 2]]:
            inputs = {"a": a.copy(), "b": b.copy()}
            inputs[name][1, row, col] = value
            job = Job(context, "solve", device, outputs=outputs, **inputs)
            assert job.run() == UNANSWERED
            cause = f"{name}[1,{row},{col}]: {'NaN' if np.isnan(value) else 'Inf'} is not a finite number"
            assert lib.quintet_message().decode() == f"problem 1 is invalid: {cause}"
            assert (job.cause(0), job.cause(1)) == ("", cause)
            assert job.statuses().tolist() == [OK, INVALID] + [OK] * (count - 2)
            assert_blank_where_unanswered(job.results())


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("kind", "fields", "statuses", "cause"),
    [
        (
            "solve",
            {"a": [[[1]], [[2**53 + 1]]]},
            [OK, INVALID],
            "a[1,0,0]: 9007199254740993 would be rounded",
        ),
        ("solve", {"a": [[[0.0]], [[1]]], "b": [np.nan]}, [INVALID] * 2, "b[0]: NaN"),
        ("solve", {"a": np.array([[[0]], [[np.inf]]], "f2")}, [SINGULAR, INVALID], "a[1,0,0]: Inf"),
        ("solve", {"a": [[1, np.nan], [0, 1]], "order": "F"}, [INVALID], "a[0,1]: NaN"),
        ("rref", {"a": [[1, 2.5]], "modulus": [3, 5]}, [INVALID] * 2, "a[0,1]: 2.5 is not a whole number"),
        ("rref", {"a": [[1]], "modulus": [3, 65535]}, [OK, INVALID], "modulus[1]: 65535 is not prime"),
        (
            "polymul",
            {"a": [1], "b": [1], "modulus": [5, 2.5]},
            [OK, INVALID],
            "modulus[1]: 2.5 is not a whole",
        ),
        ("polymul", {"a": [1], "b": [1], "modulus": -5}, [INVALID], "modulus: -5 is too small"),
        (
            "scan",
            {"x": np.arange(1, 22), "op": "prod"},
            [INVALID],
            "x[20]: the product up to here does not fit",
        ),
        (
            "knapsack",
            {"weights": np.array([[1], [2**63]], "u8"), "values": [1], "capacity": 1},
            [OK, INVALID],
            "weights[1,0]: 9223372036854775808 is too large",
        ),
    ],
)
def test_numbers_that_a_kind_cannot_take(context, device, kind, fields, statuses, cause):
    job = Job(context, kind, device, **fields)
    assert job.run() == UNANSWERED
    assert job.statuses().tolist() == statuses
    assert job.cause(len(statuses) - 1).startswith(cause)
    assert_blank_where_unanswered(job.results())


@pytest.mark.parametrize("device", DEVICES)
def test_many_invalid_problems_in_several_parts(device):
    a = np.tile(np.eye(8, dtype="f4"), (4000, 1, 1))
    a[3::7, 5, 2] = 0.5
    job = Job(Context(memory_limit=400_000), "rref", device, a=a, modulus=5, outputs="none")
    assert job.run() == UNANSWERED
    results = job.results()
    assert (results["status"] == np.where(np.arange(4000) % 7 == 3, INVALID, OK)).all()
    assert (results["rank"] == np.where(results["status"] == OK, 8, -1)).all()
    assert job.cause(3 + 7 * 31).startswith("a[220,5,2]: 0.5") and job.cause(3 + 7 * 32) == ""


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("sides", [(), (3,)])
def test_too_little_memory(device, sides):
    tight = Context(memory_limit=100_000)
    job = Job(tight, "solve", device, a=np.eye(600, dtype="i1"), b=np.ones((*sides, 600, 1)))
    assert job.run() == UNANSWERED and set(job.statuses()) == {TOO_LARGE}
    assert job.cause(0).startswith("cannot get")
    assert_blank_where_unanswered(job.results())
    assert tight.solve("solve", device, a=[[2.0]], b=[1.0])["x"] == 0.5


def test_outputs_past_any_memory(context):
    job = Job(context, "knapsack", weights=[1], values=[1], capacity=2**55, outputs="profile")
    assert job.run() == NO_MEMORY and lib.quintet_message().startswith(b"profile: cannot get")
    assert job.statuses().tolist() == [PENDING]


def square(**changes):
    array = Placed(SQUARE).describe("a")
    for key, value in changes.items():
        setattr(array, key, sizes(value) if isinstance(value, list) else value)
    return array


@pytest.mark.parametrize(
    ("kind", "fields", "message"),
    [
        (
            "slove",
            {},
            "slove: is not a kind of quintet, which has solve, rref, scan, polymul or knapsack; did you",
        ),
        ("solve", {"b": [1]}, "a: is missing"),
        (
            "solve",
            {"a": SQUARE, "modulus": 5},
            "modulus: is not an input of solve, which has a, b, terms or coefficients",
        ),
        ("solve", {"a": SQUARE, "A": SQUARE}, "A: is given twice"),
        ("solve", {"a": SQUARE[:2]}, "a: has shape (2, 3); solve needs a square matrix"),
        ("solve", {"a": SQUARE, "b": [1, 2]}, "b: has shape (2"),
        ("solve", {"a": SQUARE, "outputs": "x"}, "outputs: names x, which needs the input b"),
        (
            "solve",
            {"a": SQUARE, "outputs": "invers"},
            'outputs: names "invers", but the outputs of solve are',
        ),
        ("scan", {"x": [1], "exclusiv": "true"}, "exclusiv: is not an option of scan"),
        ("scan", {"x": [1], "op": "mean"}, 'op: is "mean"; it must be sum, prod, min or max'),
        ("scan", {"x": [1], "op": "min", "OP": "max"}, "OP: is given twice"),
        ("scan", {"x": [1], "axis": "1.5"}, 'axis: is "1.5"; it must be an integer'),
        ("scan", {"x": [1], "axis": "1"}, "axis: is 1, but x has shape"),
        (
            "knapsack",
            {"weights": [1], "values": [1], "capacity": 2**62, "outputs": "table"},
            "table: has a shape",
        ),
        ("solve", {"a": square(data=None)}, "a: has no data"),
        ("solve", {"a": square(data=SQUARE.ctypes.data + 4)}, "a: is not aligned"),
        ("solve", {"a": square(type=0)}, "a: has no known type"),
        ("solve", {"a": square(device=7)}, "a: has no known device"),
        ("solve", {"a": square(axes=33)}, "a: must have from 0 to 32 axes"),
        ("solve", {"a": square(shape=None)}, "a: has axes, but its shape is NULL"),
        ("solve", {"a": square(shape=[-3, 3])}, "a: has a negative length"),
        ("solve", {"a": square(shape=[2**40, 2**40])}, "a: has a shape of more than 2^60"),
        ("solve", {"a": square(strides=[-(2**63), 1])}, "a: has strides that reach past any memory"),
    ],
)
def test_a_bad_call_is_refused(context, kind, fields, message, capfd):
    with pytest.raises(Refused) as refusal:
        Job(context, kind, **fields)
    assert refusal.value.args[0] == BAD_ARGUMENT and refusal.value.args[1].startswith(message)
    assert capfd.readouterr() == ("", "")


def test_a_bad_output_is_refused(context):
    x = np.arange(12.0)
    job = Job(context, "scan", x=x[:6])
    for name, view, message in [
        ("z", x[6:], "z: is not an output of this job"),
        ("y", np.zeros(6, "f4"), "y: has another type"),
        ("y", np.zeros(5), r"y: has shape \(5"),
        ("y", x[5:11], "y: overlaps x"),
        ("y", x[10:4:-1], "y: overlaps x"),
        ("y", np.broadcast_to(np.zeros(1), 6), "y: overlaps itself"),
    ]:
        with pytest.raises(Refused, match=message):
            job.supply(Placed(view).describe(name))
    job.supply(Placed(x[:5:-1]).describe("y"))
    job.run()
    assert x[:5:-1].tolist() == [0, 1, 3, 6, 10, 15]


@pytest.mark.parametrize("device", DEVICES)
def test_an_output_without_data_chooses_its_device(context, device):
    job = Job(context, "scan", DEVICES[-1] - device, x=[1.0, 2.0])
    job.run()
    job.supply(Array(b"y", None, job.outputs()["y"].type, 1, sizes([2]), None, device))
    job.run()
    assert job.outputs()["y"].device == device and job.results()["y"].tolist() == [1, 3]


def test_bad_settings_and_null_handles():
    for settings in ({"threads": -1}, {"memory_limit": -1}, {"device": 2}):
        with pytest.raises(Refused, match=f"{BAD_ARGUMENT}, '{next(iter(settings))}: "):
            Context(**settings)
    assert lib.quintet_run(None) == lib.quintet_open(None, None) == BAD_ARGUMENT
    assert lib.quintet_prepare(None, b"scan", None, None, c.byref(c.c_void_p())) == BAD_ARGUMENT


def test_nothing_falls_back_to_another_device():
    with pytest.raises(Refused, match=f"{NO_DEVICE}, .*GPU"):
        Context(device=GPU, ordinal=99)
    with pytest.raises(Refused, match="a: is on a GPU, but the context is for CPUs"):
        Job(Context(device=CPU), "solve", a=square(device=GPU))


@pytest.mark.skipif(CONTEXT != "gpu", reason="only CUDA knows where memory is")
def test_memory_on_the_wrong_side_is_refused(context):
    with pytest.raises(Refused, match="a: is said to be on the GPU"):
        Job(context, "solve", a=square(device=GPU))
    placed = Placed(SQUARE, GPU)
    with pytest.raises(Refused, match="a: is said to be on the host"):
        Job(context, "solve", a=square(data=placed.start))
