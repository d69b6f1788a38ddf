"""usage: torch_rows.py cpu|cuda ROWS

ROWS is a JSON list of rows from `quintet bench`. Prints a line for each: its median time in seconds, or why
it has none. They share one process because PyTorch takes seconds to start.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import torch

Row = dict[str, Any]


def measure(device: str, run: Callable[[], torch.Tensor]) -> tuple[float, torch.Tensor]:
    def now() -> float:
        if device == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter()

    times: list[float] = []  # the first is the warm-up, unless it takes seconds
    while sum(times[:1]) < 2 and (len(times) < 4 or (len(times) <= 25 and sum(times[1:]) < 0.5)):
        start = now()
        result = run()
        times.append(now() - start)
    return statistics.median(times[1:] or times), result


def linear_algebra(device: str, row: Row) -> float:
    count, order, inverts = row["count"], row["rows"], row["name"].startswith("inverse")

    def uniform(cols: int) -> torch.Tensor:
        shape = (count, order, cols) if count > 1 else (order, cols)
        return torch.empty(shape, dtype=torch.float64, device=device).uniform_(-1, 1)

    a, b = uniform(order), uniform(1)
    seconds, result = measure(
        device, lambda: (torch.linalg.inv_ex(a) if inverts else torch.linalg.solve_ex(a, b))[0]
    )
    x = result @ b if inverts else result
    scale = a.abs().sum(-1).amax(-1) * x.abs().amax((-2, -1)) + 1
    error = float(((b - a @ x).abs().amax((-2, -1)) / scale).max())
    if not error <= max(order, 16) * 2.0**-52:
        raise ArithmeticError(f"the backward error is {error:.1e}")
    return seconds


def cumsum(device: str, row: Row) -> float:
    dtype = {"f64": torch.float64, "i64": torch.int64}.get(row["name"][-3:], torch.float32)
    shape = (row["rows"], row["cols"], row["inner"])
    x = torch.randint(-8, 9, shape, dtype=dtype, device=device).squeeze(2)  # so that sums are exact
    y = torch.empty_like(x)
    seconds, _ = measure(device, lambda: torch.cumsum(x, 1, out=y))
    if not torch.equal(y[:, -1], x.sum(1)):
        raise ArithmeticError("the totals are wrong")
    return seconds


def main() -> None:
    torch.manual_seed(1)
    for row in json.loads(sys.argv[2]):
        try:
            outcome = str((cumsum if row["kind"] == "scan" else linear_algebra)(sys.argv[1], row))
        except (ArithmeticError, AssertionError, RuntimeError) as error:
            outcome = " ".join(str(error).split())
        print("result:", outcome, flush=True)  # marked, since MAGMA prints its warnings here too


if __name__ == "__main__":
    main()
