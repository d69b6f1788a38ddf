"""The library gives what `quintet run` writes, however the arrays lie."""

import ctypes
import os
import subprocess

import h5py
import numpy as np
import pytest
from binding import CPU, DEVICES, GPU, SUCCESS, TYPES, UNANSWERED, Context, Job, Placed, assert_same


def make_jobs():
    rng = np.random.default_rng(2)

    def whole(*shape, low=0, high=100):
        return rng.integers(low, high, shape)

    def matrices(*shape):
        return rng.standard_normal(shape) + 3 * shape[-1] ** 0.5 * np.eye(shape[-1])

    some_singular = matrices(9, 5, 5)
    some_singular[4] = 0
    primes = np.array([2, 65521, 2**61 - 1])
    items = {"weights": whole(30, low=1), "values": whole(30)}
    return {
        "small solves": ("solve", {"a": some_singular, "b": rng.standard_normal((9, 5))}),
        "middling solves": ("solve", {"a": matrices(3, 530, 530), "b": rng.standard_normal((3, 530, 2))}),
        "one matrix": ("solve", {"a": matrices(150, 150), "b": rng.standard_normal((3, 150, 2))}),
        "inverse": ("solve", {"a": matrices(200, 200).astype("f4")}),
        "solves in order F": ("solve", {"a": matrices(3, 6, 6), "b": whole(3, 2, 6), "order": "F"}),
        "no solves": ("solve", {"a": np.zeros((0, 4, 4)), "b": np.zeros(4)}),
        "empty solves": ("solve", {"a": np.zeros((3, 0, 0))}),
        "small ranks": (
            "rref",
            {"a": whole(20, 4, 6), "b": whole(4), "modulus": 3, "outputs": "x,nullspace"},
        ),
        "primes": ("rref", {"a": whole(140, 150, low=-9), "modulus": primes, "outputs": "rref nullspace"}),
        "ranks in order F": (
            "rref",
            {"a": whole(135, 135), "modulus": 101, "order": "F", "outputs": "inverse"},
        ),
        "long scan": ("scan", {"x": whole(70001)}),
        "scan": ("scan", {"x": rng.random((5, 40, 7)), "axis": "-2", "op": "max", "reverse": "true"}),
        "scan in order F": ("scan", {"x": whole(4, 5), "order": "F", "exclusive": "true"}),
        "products": (
            "polymul",
            {"a": whole(4, 512), "b": whole(512), "modulus": 12289, "wrap": "negacyclic"},
        ),
        "moduli": ("polymul", {"a": whole(900, low=-99), "b": whole(700), "modulus": primes}),
        "knapsacks": ("knapsack", {"weights": whole(6, 25), "values": whole(6, 25), "capacity": 300}),
        "capacities": ("knapsack", {**items, "capacity": whole(8, high=500), "outputs": "taken,profile"}),
        "table": ("knapsack", {**items, "capacity": 90.0, "outputs": "table"}),
    }


JOBS = make_jobs()


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    with h5py.File(folder / "in.h5", "w") as file:
        for name, (kind, fields) in JOBS.items():
            group = file.create_group(name)
            for key, value in {**fields, "kind": kind}.items():
                (group.attrs if isinstance(value, str) else group)[key] = (
                    int(value) if key == "axis" else value
                )
    words = [os.environ["QUINTET"], "run", "in.h5", "-o", "out.h5", "--device", "cpu", "--verify"]
    subprocess.run(words, cwd=folder, check=True, capture_output=True)
    with h5py.File(folder / "out.h5") as file:
        copied = ("seconds", "cause", "digest", "modulus", "capacity", "status")
        return {
            name: {key: np.asarray(item[()]) for key, item in file[name].items() if key not in copied}
            | {"status": file[name]["status"][()].reshape(-1)}
            for name in JOBS
        }


def backwards(value):
    return np.flip(np.flip(value).copy()) if np.ndim(value) else value


def transposed(value):
    return np.asarray(value).T.copy().T


def spaced(value):
    value = np.asarray(value)
    return np.stack([np.full_like(value, 77), value], axis=-1)[..., 1]


def shifted(value):
    value = np.asarray(value)
    return np.concatenate([np.full(1, 77, value.dtype), value.ravel()])[1:].reshape(value.shape)


def laid_out(fields, layout):
    return {key: value if isinstance(value, str) else layout(value) for key, value in fields.items()}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", JOBS)
def test_outputs_are_those_of_a_run_and_lie_where_the_inputs_do(context, written, name, device, capfd):
    kind, fields = JOBS[name]
    job = Job(context, kind, device, **fields)
    assert all(output.device == device and not output.data for output in job.outputs().values())
    for _ in range(2):
        assert job.run() == SUCCESS
        assert_same(job.results(), written[name])
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("layout", [backwards, transposed, spaced, shifted, np.array])
@pytest.mark.parametrize("name", JOBS)
def test_any_strides_on_either_device(context, written, name, layout):
    kind, fields = JOBS[name]
    for device, other in [(CPU, CPU)] if DEVICES == [CPU] else [(CPU, GPU), (GPU, CPU), (GPU, GPU)]:
        job = Job(context, kind, device, **laid_out(fields, layout))
        before = {key: placed.base.copy() for key, placed in job.inputs.items()}
        outputs = {key: Placed(layout(np.zeros_like(written[name][key])), other) for key in job.outputs()}
        for key, placed in outputs.items():
            job.supply(placed.describe(key))
        assert job.run() == SUCCESS
        found = {key: placed.fetch() for key, placed in outputs.items()}
        assert_same({**found, "status": job.statuses()}, written[name])
        for key, placed in job.inputs.items():
            placed.fetch()
            assert placed.base.tobytes() == before[key].tobytes()
        if layout is spaced:
            assert all((placed.base[..., 0] == 77).all() for placed in outputs.values())


@pytest.mark.parametrize("device", DEVICES)
def test_strides_of_zero(context, device):
    x = np.broadcast_to(np.arange(5), (3, 5))
    assert (context.solve("scan", device, x=x, axis="0")["y"] == x.cumsum(0)).all()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dtype", TYPES)
def test_every_type_keeps_its_values(context, dtype, device):
    if dtype == "f2":
        x = np.arange(2**16, dtype="u2").view("f2")
    elif dtype.kind in "iu":
        x = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max, 0, 1], dtype)
    else:
        x = np.array([0, 1, -0.1, 3e38]).astype(dtype)
    y = context.solve("scan", device, x=x[:, None], op="max")["y"][:, 0]
    assert y.dtype == {"b": "i8", "i": "i8", "u": "u8", "f": np.promote_types(dtype, "f4")}[dtype.kind]
    np.testing.assert_array_equal(y, x)

    a = np.array([[1, 1], [0, 1]], dtype)
    found = context.solve("solve", device, a=a)["inverse"]
    assert found.dtype == ("f4" if dtype == "f4" else "f8") and found.tolist() == [[1, -1], [0, 1]]
    assert context.solve("polymul", device, a=a[0], b=a[0], modulus=7)["c"].tolist() == [1, 2, 1]
    assert context.solve("knapsack", device, weights=a[0], values=a[1], capacity=a[0, 0])["value"] == 1


@pytest.mark.parametrize("device", DEVICES)
def test_a_batch_that_does_not_fit_goes_in_parts(context, rng, device):
    a = rng.integers(-9, 9, (3001, 12, 12)).astype("i1") + 40 * np.eye(12, dtype="i1")
    b = rng.integers(-9, 9, 12).astype("i2")
    tight = Context(memory_limit=a.size)  # an eighth of what it takes as float64
    assert_same(tight.solve("solve", device, a=a, b=b), context.solve("solve", device, a=a, b=b))


def test_parameters_are_read_once_and_other_inputs_at_each_run(context):
    weights, capacity = np.array([2, 3]), np.array(4)
    job = Job(context, "knapsack", weights=weights, values=[5, 7], capacity=capacity, outputs="profile")
    capacity[()] = 10**9
    assert job.run() == SUCCESS and job.results()["profile"].tolist() == [0, 0, 5, 7, 7]
    weights[0] = 1
    assert job.run() == SUCCESS and job.results()["profile"].tolist() == [0, 5, 5, 7, 12]


@pytest.mark.parametrize("kind", ["rref", "polymul"])
def test_values_that_outgrow_exact_outputs_get_no_answer(kind):
    a = np.eye(2, dtype=np.int64)
    job = Job(Context(), kind, a=a, b=a, ring="integers")
    assert job.run() == SUCCESS
    output = job.outputs()["det" if kind == "rref" else "c"]
    assert ctypes.string_at(output.data, output.width) == b"0x1".ljust(output.width, b"\0")
    a *= 2**62
    assert job.run() == UNANSWERED
    assert "outgrown" in job.cause(0)
    assert ctypes.string_at(output.data, output.width) == bytes(output.width)
