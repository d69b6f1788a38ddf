"""python-flint on random problems. It takes ROWS COLS MODULUS COUNT ROW, and prints the median seconds.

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


def signed(count: int, limit: int) -> list[int]:
    return [random.randrange(-limit, limit) for _ in range(count)]


def det(rows: int, cols: int, values: int, count: int) -> Callable[[], bool]:
    matrices = [flint.fmpz_mat(rows, cols, signed(rows * cols, values // 2)) for _ in range(count)]
    return lambda: all(a.det() != 0 for a in matrices)


def solve(rows: int, cols: int, values: int, count: int) -> Callable[[], bool]:
    pairs = [
        [flint.fmpz_mat(rows, n, signed(rows * n, values // 2)) for n in (cols, 1)] for _ in range(count)
    ]
    return lambda: all(a.solve(b).nrows() == cols for a, b in pairs)


def integer_polymul(rows: int, cols: int, bits: int, count: int) -> Callable[[], bool]:
    pairs = [[flint.fmpz_poly(signed(n, 2**bits)) for n in (rows, cols)] for _ in range(count)]
    return lambda: all((a * b)[1] == a[0] * b[1] + a[1] * b[0] for a, b in pairs)


BY_ROW = {"det-": det, "solve-": solve, "poly-integers": integer_polymul, "poly-": polymul, "rref-": rref}

if __name__ == "__main__":
    random.seed(1)
    flint.ctx.threads = int(os.environ.get("OMP_NUM_THREADS", "1"))
    prepare = next(BY_ROW[start] for start in BY_ROW if sys.argv[5].startswith(start))
    print(median_seconds(prepare(*map(int, sys.argv[1:5]))))
