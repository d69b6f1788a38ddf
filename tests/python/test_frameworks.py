"""Tensors of PyTorch, CuPy and JAX: results come back as such, and wait for the caller's stream."""

import os

import numpy as np
import pytest
import quintet

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


class Torch:
    def __init__(self, device):
        self.lib = pytest.importorskip("torch")
        self.device = "cuda" if device == "gpu" else "cpu"

    def put(self, array):
        return self.lib.from_numpy(np.array(array)).to(self.device)

    def get(self, tensor):
        return tensor.cpu().numpy()

    def late_sevens(self, count):
        """It returns long before they are there."""
        x = self.lib.zeros(count, device=self.device)
        for _ in range(700):
            x += 1
        return x / 100

    def side_stream(self):
        return self.lib.cuda.stream(self.lib.cuda.Stream())


class CuPy:
    def __init__(self, device):
        if device == "cpu":
            pytest.skip("CuPy needs a GPU")
        self.lib = pytest.importorskip("cupy")

    def put(self, array):
        return self.lib.asarray(array)

    def get(self, tensor):
        return tensor.get()

    def late_sevens(self, count):
        x = self.lib.zeros(count, "f4")
        for _ in range(700):
            x += 1
        return x / 100

    def side_stream(self):
        return self.lib.cuda.Stream(non_blocking=True)


class Jax:
    def __init__(self, device):
        self.lib = pytest.importorskip("jax")
        self.device = self.lib.devices(device)[0]

    def put(self, array):
        with self.lib.enable_x64(True):
            return self.lib.device_put(np.asarray(array), self.device)

    def get(self, tensor):
        return np.asarray(tensor)

    def late_sevens(self, count):
        def add(x):
            return self.lib.lax.fori_loop(0, 700, lambda _, y: y[::-1] + 1, x) / 100

        return self.lib.jit(add)(self.lib.numpy.zeros(count, device=self.device))

    def side_stream(self):
        return self.lib.default_device(self.device)  # it always works on streams of its own


@pytest.fixture(params=[Torch, CuPy, Jax])
def framework(request, device):
    return request.param(device)


@pytest.fixture
def gpu(device):
    if device != "gpu":
        pytest.skip("it needs a GPU")


def jobs(rng):
    def whole(*shape):
        return rng.integers(0, 50, shape)

    yield "solve", {"a": rng.random((8, 8)) + 8 * np.eye(8), "b": rng.random(8)}
    yield "solve", {"a": (rng.random((3, 600, 600)) + 600 * np.eye(600)).astype("f4")}
    yield "solve", {"a": (rng.random((3, 9, 9)) + 9j * np.eye(9)).astype("c8"), "b": rng.random(9, "f4")}
    yield (
        "solve",
        {"terms": rng.random((2, 40, 40)) + 40 * np.eye(40), "coefficients": 1j + rng.random((9, 2))},
    )
    yield "solve", {"a": rng.random((40, 40)) + 40 * np.eye(40), "b": rng.random((50, 40, 2))}
    yield "solve", {"a": np.zeros((0, 3, 3))}
    yield "rref", {"a": whole(5, 4, 4).astype("i1"), "modulus": 7}
    yield "rref", {"a": whole(150, 160), "modulus": np.array([2, 2**61 - 1])}
    yield "scan", {"x": whole(3, 1000).astype("i4"), "axis": 0}
    yield "polymul", {"a": whole(3, 700), "b": whole(900), "modulus": 998244353}
    yield "knapsack", {"weights": whole(4, 20), "values": whole(20), "capacity": 200, "outputs": ["profile"]}


@pytest.mark.parametrize("elsewhere", [False, True])
def test_results_come_back_to_the_inputs_library_and_device(framework, device, rng, elsewhere):
    for kind, fields in jobs(rng):
        expected = quintet.call(kind, **fields, device="cpu")
        tensors = {
            name: framework.put(value)
            for name, value in fields.items()
            if np.shape(value)[:1] != () and name != "outputs"
        }
        found = quintet.call(
            kind, **{**fields, **tensors}, device="cpu" if elsewhere or device == "cpu" else None
        )
        assert found.device == ("cuda:0" if device == "gpu" and not elsewhere else "cpu")
        first = next(iter(tensors.values()))
        for name, value in dict(expected).items():
            if isinstance(value, quintet.Status):
                assert found.status is value
                continue
            assert type(found[name]) is type(first) and found[name].device == first.device
            answer = framework.get(found[name])
            assert (answer.dtype, answer.shape) == (value.dtype, value.shape)
            if value.dtype.kind in "fc":
                np.testing.assert_allclose(answer, value, 1e-3, 1e-6)
            else:
                np.testing.assert_array_equal(answer, value)
        assert all((framework.get(tensor) == fields[name]).all() for name, tensor in tensors.items())
        assert repr(found).startswith(f"{kind} on {found.device}")


def test_views(framework):
    x = np.arange(60, dtype="f4").reshape(6, 10)
    views = [lambda t: t.T, lambda t: t[1:, 1::3]] + [lambda t: t[::-1, ::-2]] * (
        type(framework) is not Torch
    )
    for view in views:
        assert (framework.get(quintet.scan(view(framework.put(x))).y) == view(x).cumsum(-1)).all()


def test_a_status_warning(framework):
    with pytest.warns(quintet.StatusWarning, match=r"a\[1,0,0\]: NaN"):
        result = quintet.solve(framework.put([[[2.0]], [[np.nan]]]))
    assert framework.get(result.status).tolist() == [0, 4]
    np.testing.assert_array_equal(framework.get(result.inverse).ravel(), [0.5, np.nan])


@pytest.mark.parametrize("progress", [False, abs])  # the second runs on a helper thread
def test_the_callers_stream_comes_first(gpu, framework, progress):
    with framework.side_stream():
        for _ in range(3):  # the first loads kernels, which waits for everything
            y = quintet.scan(framework.late_sevens(2**25), op="min", progress=progress).y
            assert framework.get(y[-1]) == pytest.approx(7)


@pytest.mark.parametrize("first", [Torch, CuPy, Jax])
def test_two_libraries_in_one_call(gpu, framework, first):
    first = first("gpu")
    a = first.put(np.ones(1, "i4"))
    with framework.side_stream():
        for _ in range(2):
            c = quintet.polymul(a, framework.late_sevens(2**24).round(), modulus=100).c
            assert type(c) is type(a) and (first.get(c) == 7).all()


def test_tensors_are_used_in_place(gpu, framework):
    """A copy of either array would pass the limit."""
    x = framework.put(np.ones(2**24, "f4"))
    assert framework.get(quintet.scan(x, memory_limit=2**22).y[-1]) == 2**24


def test_odd_tensors_of_pytorch(device):
    torch = Torch(device)
    a = torch.put([[2.0]])
    assert quintet.solve(a.clone().requires_grad_()).inverse.item() == 0.5
    assert quintet.solve((a * 1j).conj().imag).inverse.item() == -0.5  # its sign is only a flag
    assert quintet.solve((a * 1j).conj()).inverse.item() == 0.5j
    assert quintet.scan(a > 0).y.item() == 1
    for tensor in (a.bfloat16(), a.to_sparse(), a.to("meta")):
        with pytest.raises(TypeError, match=r"^a: "):
            quintet.solve(tensor)


def test_pytorchs_threads_and_device_are_left_alone(device, rng):
    torch = Torch(device).lib
    torch.set_num_threads(3)
    a = torch.from_numpy(rng.random((400, 400)))
    inverse = quintet.solve(a, threads=2, device=device).inverse
    assert torch.get_num_threads() == 3 and torch.allclose(inverse, torch.linalg.inv(a))


def test_host_arrays_go_to_a_gpu_only_where_that_pays(gpu, rng):
    assert quintet.scan([1], device="gpu").device == "cuda:0"
    assert quintet.solve(np.eye(8)).device == quintet.scan(np.ones(10**6)).device == "cpu"
    a = rng.random((4000, 4000)) + 100 * np.eye(4000)
    large = quintet.solve(a, a[:, 0])
    assert large.device == "cuda:0" and type(large.x) is np.ndarray and large.x[0] == pytest.approx(1)
