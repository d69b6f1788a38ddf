"""quintet.h through ctypes, on NumPy arrays and copies of them on a GPU."""

import ctypes as c
import os

import numpy as np

CONTEXT = os.environ["QUINTET_CONTEXT"]  # cpu, gpu, or posing: a CPU that poses as a GPU
PATH = os.environ["QUINTET_LIBRARY"]
CPU, GPU = 0, 1
DEVICES = [CPU] if CONTEXT == "cpu" else [CPU, GPU]
SUCCESS, UNANSWERED, BAD_ARGUMENT, NO_DEVICE, NO_MEMORY, CANCELLED = range(6)
OK, SINGULAR, ILL_CONDITIONED, INCONSISTENT, INVALID, TOO_LARGE, FAILED = range(7)
PENDING = 255
TYPES = [np.dtype(code) for code in ("?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8")]
SIZES = c.POINTER(c.c_int64)


class Settings(c.Structure):
    _fields_ = (("device", c.c_int), ("ordinal", c.c_int), ("threads", c.c_int), ("memory_limit", c.c_int64))


class Array(c.Structure):
    _fields_ = (
        ("name", c.c_char_p),
        ("data", c.c_void_p),
        ("type", c.c_int),
        ("axes", c.c_int),
        ("shape", SIZES),
        ("strides", SIZES),
        ("device", c.c_int),
        ("width", c.c_int64),
    )


class Option(c.Structure):
    _fields_ = (("name", c.c_char_p), ("value", c.c_char_p))


lib = c.CDLL(PATH)
for function in (lib.quintet_message, lib.quintet_cause, lib.quintet_status_name, lib.quintet_version):
    function.restype = c.c_char_p
lib.quintet_outputs.restype = lib.quintet_output.restype = c.POINTER(Array)
lib.quintet_statuses.restype = c.c_void_p
lib.quintet_count.restype = c.c_int64


class Refused(Exception):
    pass


def insist(code):
    if code != SUCCESS:
        raise Refused(code, lib.quintet_message().decode())


def sizes(values):
    return (c.c_int64 * len(values))(*values)


class Driver:
    """CUDA's own calls, as a caller would make them."""

    def start(self):
        self.lib = c.CDLL("libcuda.so.1")
        self.context = c.c_void_p()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", c.byref(self.context), 0)
        self.call("cuCtxSetCurrent", self.context)

    def call(self, name, *arguments):
        assert getattr(self.lib, name)(*arguments) == 0, name

    def copy(self, to, source, count):
        if CONTEXT == "gpu":
            self.call("cuMemcpy", c.c_void_p(to), c.c_void_p(source), c.c_size_t(count))
        else:
            c.memmove(to, source, count)


driver = Driver()


class Placed:
    """A view of a NumPy array, on the host or with all of its base copied to the GPU."""

    def __init__(self, view, device=CPU):
        self.view, self.device = np.asarray(view), device
        self.base = self.view
        while isinstance(self.base.base, np.ndarray):
            self.base = self.base.base
        self.start = self.base.ctypes.data
        self.is_copy = device == GPU and CONTEXT == "gpu"
        if self.is_copy:
            memory = c.c_void_p()
            driver.call("cuMemAlloc_v2", c.byref(memory), c.c_size_t(self.base.nbytes + 1))
            self.start = memory.value
            driver.copy(self.start, self.base.ctypes.data, self.base.nbytes)

    def __del__(self):
        if self.is_copy:
            driver.lib.cuMemFree_v2(c.c_void_p(self.start))

    def fetch(self):
        if self.is_copy:
            driver.copy(self.base.ctypes.data, self.start, self.base.nbytes)
        return self.view

    def describe(self, name):
        view = self.view
        strides = None if view.flags.c_contiguous else sizes([step // view.itemsize for step in view.strides])
        data = self.start + view.ctypes.data - self.base.ctypes.data
        kind = TYPES.index(view.dtype) + 1
        return Array(name.encode(), data, kind, view.ndim, sizes(view.shape), strides, self.device)


class Context:
    def __init__(self, **settings):
        self.handle = c.c_void_p()
        settings = {"device": DEVICES[-1], "threads": 2, **settings}
        insist(lib.quintet_open(c.byref(Settings(**settings)), c.byref(self.handle)))

    def __del__(self):
        lib.quintet_close(self.handle)

    def solve(self, kind, on=CPU, code=SUCCESS, **fields):
        job = Job(self, kind, on, **fields)
        assert job.run() == code, lib.quintet_message()
        return job.results()


class Job:
    """Text is an option, and everything else an input."""

    def __init__(self, context, kind, on=CPU, **fields):
        self.context, self.handle = context, c.c_void_p()
        options = [
            Option(key.encode(), text.encode()) for key, text in fields.items() if isinstance(text, str)
        ]
        self.inputs = {
            key: value if isinstance(value, (Placed, Array)) else Placed(value, on)
            for key, value in fields.items()
            if not isinstance(value, str)
        }
        arrays = [
            value if isinstance(value, Array) else value.describe(key) for key, value in self.inputs.items()
        ]
        lists = (Array * (len(arrays) + 1))(*arrays), (Option * (len(options) + 1))(*options)
        insist(lib.quintet_prepare(context.handle, kind.encode(), *lists, c.byref(self.handle)))

    def __del__(self):
        lib.quintet_free(self.handle)

    def outputs(self):
        listed, found = lib.quintet_outputs(self.handle), {}
        while listed[len(found)].name:
            found[listed[len(found)].name.decode()] = listed[len(found)]
        return found

    def supply(self, array):
        insist(lib.quintet_set_output(self.handle, c.byref(array)))

    def run(self):
        return lib.quintet_run(self.handle)

    def cause(self, problem):
        return lib.quintet_cause(self.handle, c.c_int64(problem)).decode()

    def statuses(self):
        return np.frombuffer(
            c.string_at(lib.quintet_statuses(self.handle), lib.quintet_count(self.handle)), "u1"
        )

    def results(self):
        found = {"status": self.statuses()}
        for name, output in self.outputs().items():
            found[name] = np.empty(output.shape[: output.axes], TYPES[output.type - 1])
            copy = driver.copy if output.device == GPU else c.memmove
            copy(found[name].ctypes.data, output.data, found[name].nbytes)
        return found


def is_blank(values):
    return set(np.asarray(values).tobytes()) <= {0xFF}


def assert_same(found, expected):
    """Reals may differ by the order in which a device adds."""
    assert found.keys() == expected.keys()
    for name, value in expected.items():
        assert (found[name].dtype, found[name].shape) == (value.dtype, value.shape), name
        if value.dtype.kind == "f":
            tolerance = 1e-3 if any(other.dtype == "f4" for other in expected.values()) else 1e-9
            np.testing.assert_allclose(found[name], value, tolerance, tolerance, err_msg=name)
        else:
            np.testing.assert_array_equal(found[name], value, name)
