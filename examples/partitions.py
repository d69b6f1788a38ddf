"""Counts the partitions of n exactly, by inverting Euler's power series with Newton's method.

Each step doubles the terms that are known, with two calls that multiply modulo many numbers at once. The
Chinese remainder theorem then gives the count, and Ramanujan's congruences check its neighbours.
"""

from __future__ import annotations

import argparse
import math
from typing import Any

import numpy as np
import quintet
from numpy.typing import NDArray


def moduli_for(n: int) -> list[int]:
    """Coprime, with a product above exp(pi·sqrt(2n/3)), which bounds the count."""
    moduli: list[int] = []
    candidate, product = 2**63 - 1, 1
    while math.log(product) <= math.pi * math.sqrt(2 * n / 3):
        if math.gcd(candidate, product) == 1:
            moduli.append(candidate)
            product *= candidate
        candidate -= 2
    return moduli


def euler_series(length: int) -> NDArray[np.int64]:
    """(1 - t)(1 - t^2)(1 - t^3)..., by the pentagonal number theorem."""
    k = np.arange(-math.isqrt(length) - 1, math.isqrt(length) + 2)
    exponents = k * (3 * k - 1) // 2
    series = np.zeros(length, np.int64)
    series[exponents[exponents < length]] = 1 - 2 * (k[exponents < length] % 2)
    return series


def inverse_of(series: NDArray[np.int64], moduli: list[int], device: str) -> NDArray[Any]:
    """Of a series that starts with 1: a row for each modulus."""
    inverse = np.ones((len(moduli), 1), np.uint64)
    while (known := inverse.shape[1]) < len(series):
        more = min(known, len(series) - known)
        error = quintet.polymul(-series[: known + more], inverse, modulus=moduli, device=device).c
        step = quintet.polymul(
            inverse[:, :more], error[:, known : known + more], modulus=moduli, device=device
        ).c
        inverse = np.hstack([inverse, step[:, :more]])
    return inverse


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("n", type=int, nargs="?", default=100000)
    parser.add_argument("--device", default="auto")
    arguments = parser.parse_args()
    n = arguments.n
    if n < 0:
        parser.error("n must not be negative")

    last = n + 10  # so that each congruence has a case
    moduli = moduli_for(last)
    residues = inverse_of(euler_series(last + 1), moduli, arguments.device)
    product = math.prod(moduli)
    units = [product // m * pow(product // m, -1, m) for m in moduli]

    def count(k: int) -> int:
        return int(sum(unit * residue for unit, residue in zip(units, residues[:, k].tolist()))) % product

    for prime, offset in [(5, 4), (7, 5), (11, 6)]:
        k = n + (offset - n) % prime
        if count(k) % prime != 0:
            raise SystemExit(f"p({k}) should be a multiple of {prime}, and is not")
    print(f"p({n}) = {count(n)}")


if __name__ == "__main__":
    main()
