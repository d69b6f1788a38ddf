"""python-flint on random problems. It takes ROWS COLS MODULUS COUNT KIND, and prints the median seconds.

Making the problems, and converting them, is not timed.
"""

from __future__ import annotations

import importlib
import os
import random
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

flint: Any = importlib.import_module("flint")


def median_seconds(run: Callable[[], bool]) -> float:
    """Three runs, but no further one after four seconds. Each says whether its result is right."""
    times: list[float] = []
    while len(times) < 3 and sum(times) < 4:
        start = time.perf_counter()
        is_right = run()
        times.append(time.perf_counter() - start)
        if not is_right:
            sys.exit("a result is wrong")
    return statistics.median(times)


def residues(count: int, modulus: int) -> list[int]:
    return [random.randrange(modulus) for _ in range(count)]


def rref(rows: int, cols: int, modulus: int, count: int) -> Callable[[], bool]:
    matrices = [flint.nmod_mat(rows, cols, residues(rows * cols, modulus), modulus) for _ in range(count)]
    return lambda: all(a.rref()[1] >= rows - (rows == cols) for a in matrices)


def polymul(rows: int, cols: int, modulus: int, count: int) -> Callable[[], bool]:
    pairs = [[flint.nmod_poly(residues(n, modulus), modulus) for n in (rows, cols)] for _ in range(count)]
    return lambda: all((a * b)[1] == a[0] * b[1] + a[1] * b[0] for a, b in pairs)


if __name__ == "__main__":
    random.seed(1)
    flint.ctx.threads = int(os.environ.get("OMP_NUM_THREADS", "1"))
    print(median_seconds({"rref": rref, "polymul": polymul}[sys.argv[5]](*map(int, sys.argv[1:5]))))
