"""Calls whose answers must not depend on how the numbers lie in memory, or on the context's settings."""

import importlib
import importlib.util
import os
import warnings

import numpy as np
import quintet
from references import TOO_LARGE, is_blank

INTEGER_TYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]
REAL_TYPES = ["f2", "f4", "f8"]
MANY = 100_003 if "QUINTET_SANITIZED" in os.environ else 1_100_003  # problems


def whole_numbers(rng, dtype, shape):
    """From the whole range in which the type stands for integers, with its ends."""
    dtype = np.dtype(dtype)
    if dtype.kind == "f":
        high = 2 ** (np.finfo(dtype).nmant + 1)
        low = -high
    else:
        low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    numbers = rng.integers(low, high, shape, "i8" if low < 0 else "u8", endpoint=True)
    numbers.flat[:2] = np.array([low, high], numbers.dtype)
    return numbers.astype(dtype)


def rearranged(rng, array, library):
    """The same numbers in new memory: dense, or with the axes in any order, direction and spacing."""
    if rng.random() < 0.4 or not array.ndim or not array.size:
        return library.asarray(array.copy())
    order = rng.permutation(array.ndim)
    steps = rng.choice([1, -1] if array.size > 2**18 else [1, -1, 2], array.ndim).tolist()
    shape = [array.shape[axis] * abs(step) for axis, step in zip(order, steps)]
    start = int(rng.integers(2))

    def view(memory):
        spaced = memory[start:].reshape(shape)[tuple(slice(None, None, step) for step in steps)]
        return spaced.transpose(np.argsort(order).tolist())

    memory = np.full(start + np.prod(shape), 99).astype(array.dtype)
    view(memory)[...] = array
    return view(library.asarray(memory))


def on_host(array):
    return array.get() if hasattr(array, "get") else np.asarray(array)


class Caller:
    """Gives each call random strides and threads, and on a GPU puts some inputs there, if CuPy is at hand."""

    def __init__(self, rng, device):
        self.rng, self.device, self.libraries = rng, device, [np]
        if device == "gpu" and importlib.util.find_spec("cupy"):
            self.libraries.append(importlib.import_module("cupy"))

    def __call__(self, kind, **fields):
        """Returns NumPy arrays by name."""
        rng = self.rng
        # Even a modulus takes some of a GPU's memory on its way to the host.
        libraries = [np] if fields.get("memory_limit", np.inf) < 2**20 else self.libraries
        inputs = {
            name: rearranged(rng, value, libraries[rng.integers(len(libraries))])
            for name, value in fields.items()
            if isinstance(value, np.ndarray)
        }
        fields.setdefault("threads", int(rng.choice([1, 2, 3, 7])))
        if rng.random() < 0.2:  # which cuts a batch into growing parts
            fields["progress"] = lambda share: None
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", quintet.StatusWarning)
            result = quintet.call(kind, device=self.device, **(fields | inputs))
        assert sum(warning.category is quintet.StatusWarning for warning in caught) == (not result.ok)
        for name, value in inputs.items():
            if isinstance(value, np.ndarray):
                assert value.tobytes() == fields[name].tobytes(), f"{name} was changed"
        return {name: on_host(value) for name, value in dict(result).items()}

    def in_less_and_less_memory(self, kind, **fields):
        """Yields the results in which every problem still fits. In the rest, those that do not are blank."""
        fitted = []
        for limit in [3**power for power in range(19, 6, -2)] + [1]:
            out = self(kind, memory_limit=limit, **fields)
            quintet.release_memory()
            refused = out["status"] == TOO_LARGE
            assert all(is_blank(value[refused]) for name, value in out.items() if name != "status")
            if not refused.any():
                fitted.append(limit)
                yield out
        assert fitted
        if self.device == "cpu" and refused.size > 1000:  # many small problems, which go in parts
            assert 3**11 in fitted


def assert_same(found, expected):
    assert found.keys() == expected.keys()
    for name, value in expected.items():
        assert found[name].dtype == value.dtype and np.array_equal(found[name], value), name


def sharings(count):
    """The batch axes that an input can have: none, one to share, or one for each problem."""
    return [(), (1,), (count,)]
