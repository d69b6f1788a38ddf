"""Threads, signals, forks and memory."""

import ctypes
import multiprocessing
import os
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import quintet


def endless(**keywords):
    weights = 2 * np.random.default_rng(1).integers(2**54, 2**55, (4096, 70))  # subset sums
    return quintet.knapsack(weights, weights, 35 * 2**55 + 1, **keywords)


def test_ctrl_c_stops_a_long_call(device):
    """The timer's thread also needs the GIL."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        endless(device=device)
    signal.signal(signal.SIGINT, previous)
    assert quintet.knapsack([2, 3], [5, 7], 4, device=device).value == 7


def test_an_exception_from_progress_stops_the_call(device):
    with pytest.raises(ZeroDivisionError):
        endless(device=device, progress=lambda share: 1 / 0)


def test_progress_shows_on_standard_error(device, capsys, monkeypatch):
    seconds = iter(range(1000))
    monkeypatch.setattr(time, "monotonic", lambda: next(seconds))
    quintet.scan([1], device=device, progress=True)
    shown = capsys.readouterr()
    assert shown.out == "" and "\rquintet.scan: 100% in " in shown.err and shown.err.endswith(" s\n")


def test_calls_from_several_threads(device, rng):
    a = rng.integers(0, 65521, (24, 140, 140))

    def det(matrix):
        return quintet.rref(matrix, modulus=65521, device=device).det

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(det, a)) == det(a).tolist()


def rank_of(a):
    return (
        quintet.rref(a, modulus=3, device="cpu", threads=2, progress=abs).rank
        + quintet.scan(np.ones(2**19, "i1"), device="cpu", threads=2).y[-1]
    )


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_use_threads_too():
    a = np.eye(300, dtype="i1")
    assert rank_of(a) == 300 + 2**19
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(rank_of, [a]).get(120) == 300 + 2**19


def test_thread_counts_are_left_alone(rng):
    lib = ctypes.CDLL(quintet._native.__file__)
    before = lib.omp_get_max_threads(), lib.openblas_get_num_threads()
    quintet.solve(rng.random((200, 200)), device="cpu", threads=before[0] + 1)
    assert (lib.omp_get_max_threads(), lib.openblas_get_num_threads()) == before


class MallocInfo(ctypes.Structure):
    _fields_ = (("before", ctypes.c_size_t * 7), ("in_use", ctypes.c_size_t), ("after", ctypes.c_size_t * 2))


@pytest.mark.filterwarnings("ignore::quintet.StatusWarning")
def test_calls_leak_nothing(device):
    """QUINTET_CALLS=1000000 makes it a long test."""
    libc = ctypes.CDLL("libc.so.6")
    if not hasattr(libc, "mallinfo2"):
        pytest.skip("it needs glibc 2.33")
    libc.mallinfo2.restype = MallocInfo
    a = np.eye(3)

    def use(calls):
        for _ in range(calls // 5):
            quintet.solve(a, a, device=device)
            quintet.solve(a * np.nan, device=device)
            quintet.rref(a, modulus=[2, 3], device=device)
            quintet.knapsack(a, a, 1, device=device)
            try:
                quintet.polymul(a, a[:2], modulus=2, device=device)
            except ValueError:
                continue
        return np.array([libc.mallinfo2().in_use // 16, sys.getallocatedblocks(), sys.getrefcount(a)])

    calls = int(os.environ.get("QUINTET_CALLS", "10000"))
    before = use(2000)
    assert (use(calls) - before < 1000).all()  # half of what the least leak in one of the five would give


def test_releasing_memory_ends_the_helper_threads(device):
    quintet.knapsack([1], [1], 1, device=device)
    helpers = [thread for thread in threading.enumerate() if thread.name.startswith("quintet")]
    quintet.release_memory()
    for thread in helpers:
        thread.join(60)
    assert helpers and not any(thread.is_alive() for thread in helpers)
