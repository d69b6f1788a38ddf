"""The library's contexts, each of which one call at a time takes and gives back."""

from __future__ import annotations

import os
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

from . import _native
from ._homes import HOST

GPU_START_SECONDS = 1.0
Settings = tuple[int, int, int]  # the ordinal, the threads and the memory limit


class Context:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.handle = _native.open(*settings)
        self.helper = ThreadPoolExecutor(1, "quintet")  # its thread starts with the first long call


_idle: defaultdict[Settings, list[Context]] = defaultdict(list)
_inherited: list[object] = []
_gpu_debt = GPU_START_SECONDS


def take(settings: Settings) -> Context:
    global _gpu_debt
    try:
        return _idle[settings].pop()
    except IndexError:
        pass
    context = Context(settings)
    if settings[0] != HOST:
        _gpu_debt = 0
    return context


def give_back(context: Context) -> None:
    _idle[context.settings].append(context)


def take_gpu_if_it_pays(seconds_saved: float, threads: int, memory_limit: int) -> Context | None:
    """A GPU is started only once it would have saved as much time as starting it takes."""
    global _gpu_debt
    _gpu_debt -= seconds_saved
    if _gpu_debt > 0:
        return None
    try:
        return take((0, threads, memory_limit))
    except RuntimeError:
        _gpu_debt = float("inf")
        return None


def gpu_count() -> int:
    """The number of GPUs that quintet can use."""
    return _native.gpu_count()


def release_memory() -> None:
    """Frees the working memory and the threads that are kept from one call to the next."""
    _idle.clear()


def _start_afresh() -> None:
    global _gpu_debt
    _inherited.append(dict(_idle))  # their threads and GPUs are the parent's, so they cannot be closed
    _idle.clear()
    _gpu_debt = GPU_START_SECONDS


# A child would wait for ever for OpenMP's threads, which a fork does not copy.
os.register_at_fork(before=_native.end_threads, after_in_child=_start_afresh)
