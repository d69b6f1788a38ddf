"""One call: from keywords to a job, on some device, and back to arrays."""

from __future__ import annotations

import contextlib
import functools
import re
import sys
import time
import warnings
from concurrent import futures
from typing import Any, Callable, Union

import numpy as np

from . import _contexts, _native
from ._homes import DEFAULT_STREAM, HOST, NUMPY, OWN_STREAM, Home, home_of
from ._host import from_text, host_array, option_text
from ._result import Result, StatusWarning

Progress = Union[bool, Callable[[float], object]]
# A longer job goes to a helper thread, so that signals are handled. The estimate for CPUs is the rougher.
SHORT_CPU_SECONDS, SHORT_GPU_SECONDS = 0.02, 0.1
POLL_SECONDS = 0.1
GPU_MARGIN = 1.5  # by which a GPU must seem faster, for host arrays to go there
BIG_INPUTS = {"rref": ("a", "b"), "polymul": ("a", "b")}  # whose integers may have any size

input_names = functools.lru_cache(maxsize=64)(_native.input_names)


def split_fields(kind: str, fields: dict[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
    """The inputs, and the options as text. None stands for a field that is not given."""
    names = input_names(kind)
    inputs, options = {}, {}
    for name, value in fields.items() if names else ():  # the library refuses an unknown kind
        if value is None:
            continue
        if name in names:
            may_be_big = name in BIG_INPUTS.get(kind, ()) and home_of(name, value) is NUMPY
            inputs[name] = host_array(name, value, True) if may_be_big else value
        else:
            options[name] = option_text(name, value)
    return inputs, options


def _ordinal_of(device: object, home: Home) -> int | None:
    """None leaves the choice to the estimate."""
    if device is None or device == "auto":
        return None if home.ordinal == HOST else home.ordinal
    match = re.fullmatch(r"cpu(?::\d+)?|(gpu|cuda)(?::(\d{1,4}))?", str(device))
    if not match:
        raise ValueError(f'device: is {device!r}; it must be "auto", "cpu", "gpu" or such as "cuda:1"')
    return HOST if not match[1] else int(match[2]) if match[2] else max(home.ordinal, 0)


class _Line:
    """Progress on standard error, from the first second on."""

    def __init__(self, kind: str) -> None:
        self.kind, self.start, self.text = kind, time.monotonic(), ""

    def __call__(self, share: float) -> None:
        seconds = int(time.monotonic() - self.start)
        text = f"\rquintet.{self.kind}: {f'{share:.0%} in ' if share else ''}{seconds} s"
        if seconds and text != self.text:
            print(text, end="", file=sys.stderr, flush=True)
            self.text = text

    def close(self) -> None:
        if self.text:
            print(file=sys.stderr)


def _run_aside(
    context: _contexts.Context, job: _native.Job, outputs: list[object], kind: str, progress: Progress
) -> tuple[bytearray | None, tuple[int, ...]]:
    line = _Line(kind)
    report = progress if callable(progress) else line if progress else None
    running = []
    try:
        running.append(context.helper.submit(job.run, outputs, report is not None))
        while True:
            with contextlib.suppress(futures.TimeoutError):
                outcome = running[0].result(POLL_SECONDS)
                break
            if report:
                report(job.progress())
        if report:
            report(1.0)
        return outcome
    except BaseException:
        job.cancel()
        futures.wait(running)
        raise
    finally:
        line.close()


def _prepare(
    context: _contexts.Context, kind: str, inputs: dict[str, object], options: dict[str, str], stream: int
) -> _native.Job:
    try:
        return _native.prepare(context.handle, kind, inputs, options, stream)
    except (TypeError, ValueError):
        _contexts.give_back(context)
        raise


def _lend(inputs: dict[str, Any], device: object) -> tuple[Home, int | None, int]:
    """Replaces each input by what the library takes. Returns the results' home, ordinal and stream."""
    homes = [home_of(name, value) for name, value in inputs.items()]
    home = NUMPY
    for other in homes:
        if home.ordinal == HOST and (other.ordinal != HOST or type(home) is Home):
            home = other
    ordinal = _ordinal_of(device, home)
    stream = home.stream() if home.ordinal == ordinal != HOST else OWN_STREAM
    for (name, value), own in zip(inputs.items(), homes):
        if own.ordinal in (HOST, ordinal):
            is_native = type(own) is type(home) and home.ordinal == ordinal
            inputs[name] = own.lend(name, value, OWN_STREAM if is_native else stream or DEFAULT_STREAM)
        else:
            inputs[name] = own.to_host(name, value)
    return home, ordinal, stream


def solve_fields(
    kind: str,
    fields: dict[str, Any],
    device: object = None,
    threads: int | None = None,
    memory_limit: int | None = None,
    progress: Progress = False,
) -> Result:
    """For the public functions only, since its warning names their caller."""
    inputs, options = split_fields(kind, fields)
    home, ordinal, stream = _lend(inputs, device)
    limits = threads or 0, int(memory_limit or 0)
    context = _contexts.take((HOST if ordinal is None else ordinal, *limits))
    job = _prepare(context, kind, inputs, options, stream)
    cpu_seconds, gpu_seconds, may_take_longer, _ = job.estimate()
    if ordinal is None and cpu_seconds > GPU_MARGIN * gpu_seconds:
        gpu = _contexts.take_gpu_if_it_pays(cpu_seconds - gpu_seconds, *limits)
        if gpu:
            gpu_job = _prepare(gpu, kind, inputs, options, stream)
            if gpu_job.estimate()[3]:
                context, job, gpu = gpu, gpu_job, context
            _contexts.give_back(gpu)
    ordinal = context.settings[0]

    listed = job.outputs()
    is_exact = any(dtype[0] == "S" for _, _, dtype in listed) if "ring" in options else False
    made: list[Any] = (
        [home.empty(shape, dtype) for _, shape, dtype in listed] if stream and not is_exact else [None]
    )
    lent: list[Any]
    if made[0] is None:
        made = lent = [np.empty(shape, dtype) for _, shape, dtype in listed]
    else:
        lent = list(map(home.lend_new, made))
    is_long = cpu_seconds > SHORT_CPU_SECONDS if ordinal == HOST else gpu_seconds > SHORT_GPU_SECONDS
    # A context is not given back after an exception, since a second Ctrl-C can leave its job running.
    if progress or may_take_longer or is_long:
        statuses, shape = _run_aside(context, job, lent, kind, progress)
    else:
        statuses, shape = job.run(lent, False)
    _contexts.give_back(context)

    outputs = {
        name: (NUMPY if array.dtype.kind == "S" else home).from_host(from_text(array))
        if lent is made
        else array
        for (name, _, _), array in zip(listed, made)
    }
    status = np.ndarray(shape, np.uint8, statuses or b"\0", 0, None if statuses else (0,) * len(shape))
    result = Result(kind, outputs, status, "cpu" if ordinal == HOST else f"cuda:{ordinal}", home)
    if statuses:
        warnings.warn(result._explain(job.cause), StatusWarning, stacklevel=3)
    return result


def call(
    kind: str,
    /,
    *,
    device: object = None,
    threads: int | None = None,
    memory_limit: int | None = None,
    progress: Progress = False,
    **fields: Any,
) -> Result:
    """Solves a job of any kind, given its inputs and options as keywords, by a problem file's names.

    These keywords work for every kind:

    device: "cpu", "gpu" or such as "cuda:1". By default arrays on a GPU are solved there, and others go to a
        GPU if that is faster. Either way the results come back to where the inputs are.
    threads: on the host; by default as many as OpenMP would use.
    memory_limit: bytes of working memory. A batch that needs more is solved in parts.
    progress: True for a line on standard error, or a function that is given the share done, from 0 to 1.
    """
    return solve_fields(kind, fields, device, threads, memory_limit, progress)
