"""The library as a guest in someone else's process."""

import ctypes as c
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from binding import (
    CANCELLED,
    CONTEXT,
    CPU,
    GPU,
    PATH,
    PENDING,
    SUCCESS,
    Context,
    Job,
    Placed,
    Refused,
    assert_same,
    driver,
    lib,
)

on_a_gpu = pytest.mark.skipif(CONTEXT != "gpu", reason="it is about CUDA")


def listing(*words):
    return subprocess.run([*words, PATH], capture_output=True, text=True, check=True).stdout


def test_it_links_no_mpi_hdf5_or_cuda_and_exports_only_its_header():
    needed = [line for line in listing("readelf", "-d").splitlines() if "NEEDED" in line]
    assert needed and not [
        line for line in needed if any(n in line for n in ("mpi", "hdf5", "libcu", "nccl"))
    ]
    exported = [line.split()[-1] for line in listing("nm", "-D", "--defined-only").splitlines()]
    assert "quintet_run" in exported and all(name.startswith(("quintet_", "__odr_asan")) for name in exported)
    used = {line.split()[-1].split("@")[0] for line in listing("nm", "-D", "--undefined-only").splitlines()}
    assert not used & {"exit", "_exit", "abort", "signal", "sigaction", "setenv"}


def test_openblas_keeps_its_threads(rng):
    lib.openblas_set_num_threads(2)
    before = lib.openblas_get_num_threads()
    Context(device=CPU).solve("solve", a=rng.random((300, 300)))
    after = lib.openblas_get_num_threads()
    lib.openblas_set_num_threads(1)
    assert after == before


def test_contexts_in_threads_do_not_interfere(context, rng):
    jobs = [
        ("solve", {"a": rng.random((200, 200)) + 20 * np.eye(200)}),
        ("rref", {"a": rng.integers(0, 99, (2, 150, 160)), "modulus": 65521}),
        ("polymul", {"a": rng.integers(0, 99, 5000), "b": rng.integers(0, 99, 5000), "modulus": 2**61}),
    ]
    expected = [context.solve(kind, **fields) for kind, fields in jobs]

    def work(thread):
        own = Context()
        for turn in range(thread, thread + 6):
            kind, fields = jobs[turn % 3]
            with pytest.raises(Refused):
                Job(own, f"kind{thread}")
            assert_same(own.solve(kind, **fields), expected[turn % 3])
            assert lib.quintet_message().decode().startswith(f"kind{thread}: ")

    with ThreadPoolExecutor(3) as pool:
        assert len(list(pool.map(work, range(3)))) == 3


@pytest.mark.parametrize("delay", [None, 0.2])
def test_a_cancelled_job_leaves_its_context_usable(context, rng, delay):
    weights = 2 * rng.integers(2**54, 2**55, (64, 70))  # subset sums that would take hours
    job = Job(context, "knapsack", weights=weights, values=weights, capacity=35 * 2**55 + 1)
    if delay is None:
        lib.quintet_cancel(job.handle)
    else:
        threading.Timer(delay, lib.quintet_cancel, [job.handle]).start()
    assert job.run() == CANCELLED and job.statuses()[-1] == PENDING
    assert job.run() == CANCELLED
    assert context.solve("knapsack", weights=[2, 3], values=[5, 7], capacity=4)["value"] == 7


@on_a_gpu
def test_it_waits_for_the_callers_stream():
    context, stream, count = Context(), c.c_void_p(), 2**26
    driver.call("cuStreamCreate", c.byref(stream), 1)
    lib.quintet_set_stream(context.handle, stream)
    x = Placed(np.zeros(count, "u4"), GPU)
    job = Job(context, "scan", x=x, op="min")
    job.run()  # which loads the kernels
    for value in range(301):
        driver.call("cuMemsetD32Async", c.c_void_p(x.start), value, c.c_size_t(count), stream)
    assert job.run() == SUCCESS and (job.results()["y"] == 300).all()


@on_a_gpu
def test_it_waits_for_a_copy_to_the_host_on_that_stream():
    context, stream, count = Context(), c.c_void_p(), 2**26
    driver.call("cuStreamCreate", c.byref(stream), 1)
    lib.quintet_set_stream(context.handle, stream)
    source, x = Placed(np.zeros(count, "u4"), GPU), np.zeros(2**16, "u4")
    start, host = c.c_void_p(source.start), c.c_void_p(x.ctypes.data)
    driver.call("cuMemHostRegister_v2", host, c.c_size_t(x.nbytes), 0)
    job = Job(context, "scan", x=x, op="min")  # the host widens it first
    job.run()
    for value in range(301):
        driver.call("cuMemsetD32Async", start, value, c.c_size_t(count), stream)
    driver.call("cuMemcpyDtoHAsync_v2", host, start, c.c_size_t(x.nbytes), stream)
    code = job.run()
    driver.call("cuMemHostUnregister", host)
    assert code == SUCCESS and (job.results()["y"] == 300).all()


@on_a_gpu
def test_it_leaves_the_threads_cuda_context_alone():
    def work():
        Context().solve("scan", x=[1, 2])
        current = c.c_void_p()
        driver.call("cuCtxGetCurrent", c.byref(current))
        return current.value

    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(work).result() is None
    assert work() == driver.context.value
