"""usage: torch_linalg.py cpu|cuda solve|inverse COUNT ORDER [solve|inverse COUNT ORDER]...

Prints a line for each problem: its median time in seconds, or why it has none. They share one process
because PyTorch takes seconds to start.
"""

import statistics
import sys
import time

import torch


def median_seconds(device: str, operation: str, count: int, order: int) -> float:
    def uniform(cols: int) -> torch.Tensor:
        shape = (count, order, cols) if count > 1 else (order, cols)
        return torch.empty(shape, dtype=torch.float64, device=device).uniform_(-1, 1)

    def now() -> float:
        if device == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter()

    a, b = uniform(order), uniform(1)
    times: list[float] = []  # the first is the warm-up
    while len(times) < 4 or (len(times) <= 25 and sum(times[1:]) < 0.5):
        start = now()
        result = (torch.linalg.inv_ex(a) if operation == "inverse" else torch.linalg.solve_ex(a, b))[0]
        times.append(now() - start)

    x = result @ b if operation == "inverse" else result
    scale = a.abs().sum(-1).amax(-1) * x.abs().amax((-2, -1)) + 1
    error = float(((b - a @ x).abs().amax((-2, -1)) / scale).max())
    if not error <= max(order, 16) * 2.0**-52:
        raise ArithmeticError(f"the backward error is {error:.1e}")
    return statistics.median(times[1:])


def main() -> None:
    device, words = sys.argv[1], sys.argv[2:]
    torch.manual_seed(1)
    for operation, count, order in zip(words[::3], words[1::3], words[2::3]):
        try:
            outcome = str(median_seconds(device, operation, int(count), int(order)))
        except (ArithmeticError, AssertionError, RuntimeError) as error:
            outcome = " ".join(str(error).split())
        print("result:", outcome, flush=True)  # marked, since MAGMA prints its warnings here too


if __name__ == "__main__":
    main()
