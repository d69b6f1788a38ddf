"""Timing calls from Python, and keeping their figures."""

from __future__ import annotations

import contextlib
import json
import platform
import statistics
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import quintet
import torch
from problems import Problem, require

DEVICES = ["cuda", "cpu"] if torch.cuda.is_available() else ["cpu"]


def measure(run: Callable[[], Any], device: str, most: int = 25) -> tuple[float, Any]:
    """As bench does: the median of a quarter of a second's runs, after a warm-up. Also the last result."""

    def now() -> float:
        if device == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter()

    times: list[float] = []
    while len(times) < (2 if min(times, default=0) > 2 else 4) or (
        len(times) <= most and sum(times[1:]) < 0.25
    ):
        result = None  # so that its memory is used again
        start = now()
        result = run()
        times.append(now() - start)
    return statistics.median(times[1:]), result


def time_quintet(problem: Problem, fields: dict[str, Any], device: str, most: int = 25) -> tuple[float, str]:
    """The seconds for a right answer, and where it was computed."""
    function = getattr(quintet, problem.kind)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", quintet.StatusWarning)
        seconds, result = measure(lambda: function(**fields), device, most)
    is_single = problem.kind == "solve" and torch.finfo(problem.fields["a"].dtype).bits == 32
    allowed = (result.status == quintet.Status.ok) | (result.status == quintet.Status.ill_conditioned)
    require(result.ok or (is_single and bool(torch.as_tensor(allowed).all())), repr(result).splitlines()[0])
    problem.check(result)
    return seconds, result.device


class Report:
    """Saved after each row, so that a run that is cut short keeps its figures."""

    def __init__(self, device: str, path: Path | None) -> None:
        self.path, self.failed = path, False
        self.rows: list[dict[str, Any]] = []
        self.heading = {
            "hardware": torch.cuda.get_device_name() if device == "cuda" else f"{platform.machine()} CPUs",
            "version": quintet.__version__,
            "numpy": np.__version__,
            "torch": str(torch.__version__),
        }
        print(", ".join(f"{key} {value}" for key, value in self.heading.items()), flush=True)

    @contextlib.contextmanager
    def row(self, name: str) -> Iterator[dict[str, Any]]:
        """A row's failure is noted, and does not end the run."""
        figures: dict[str, Any] = {"name": name}
        try:
            torch.cuda.empty_cache()
            yield figures
        except Exception as error:
            figures["failure"] = f"{type(error).__name__}: {' '.join(str(error).split()):.300}"
            print(f"{name:28}FAILED: {figures['failure']}", flush=True)
            self.failed = True
        self.rows.append(figures)
        if self.path:
            lines = ",\n  ".join(map(json.dumps, self.rows))
            self.path.write_text(f'{json.dumps(self.heading)[:-1]}, "rows": [\n  {lines}]}}\n')


def print_line(name: str, *cells: object) -> None:
    """A float is seconds, and is shown in ms."""
    texts = (f"{1e3 * cell:.4f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(name.ljust(28), *(text.rjust(11) for text in texts), flush=True)
