"""Plain references over the integers and the rationals."""

from fractions import Fraction
from math import lcm

import h5py
import numpy as np

TOP_PRIMES = [2**62 - gap for gap in (57, 87, 117, 143)]  # those that quintet lifts with first


def as_text(values, form=hex, dtype="S"):
    values = np.array(values, object)
    texts = [form(int(value)) for value in values.flat]
    return np.array(texts, h5py.string_dtype() if dtype is None else dtype).reshape(values.shape)


def numbers(texts):
    return np.vectorize(lambda text: int(text, 0) if text else None, [object])(np.array(texts)).tolist()


def draw(rng, bits, *shape):
    values = [
        int.from_bytes(rng.bytes(bits // 8 + 1), "big") % 2 ** (bits + 1) for _ in range(np.prod(shape))
    ]
    return np.array([value - 2**bits for value in values], object).reshape(shape)


def reduce(matrix, cols):
    """Gauss-Jordan with pivots in the first columns, free of fractions until the end."""
    rows, pivots, previous, sign = [list(map(int, row)) for row in matrix], [], 1, 1
    for col in range(cols):
        rank = len(pivots)
        place = next((i for i in range(rank, len(rows)) if rows[i][col]), None)
        if place is None:
            continue
        rows[rank], rows[place] = rows[place], rows[rank]
        top, sign = rows[rank], sign if place == rank else -sign
        rows = [
            row if row is top else [(x * top[col] - row[col] * y) // previous for x, y in zip(row, top)]
            for row in rows
        ]
        previous = top[col]
        pivots.append(col)
    return [[Fraction(x, previous) for x in row] for row in rows], pivots, sign * previous


def over_denominator(matrix, is_blank=False):
    denominator = lcm(*(Fraction(x).denominator for row in matrix for x in row if x is not None))
    return [[x and int(x * denominator) for x in row] for row in matrix], None if is_blank else denominator


def echelon(a, b):
    """Every output of rref but pivot_rows; a matrix comes with its denominator."""
    (m, n), k = a.shape, b.shape[1]
    rows, pivots, det = reduce(np.hstack([a, b, np.eye(m, m if m == n else 0, dtype=object)]), n)
    rank, row_of = len(pivots), dict(zip(pivots, rows))
    blanks = [any(row[n + j] for row in rows[rank:]) for j in range(k)]
    x = [[None if blanks[j] else row_of[i][n + j] if i in row_of else 0 for j in range(k)] for i in range(n)]
    free = [col for col in range(n) if col not in row_of]
    null = [[-row_of[j][f] if j in row_of else int(j == f) for j in range(n)] for f in free] + [
        [0] * n
    ] * rank
    outputs = {"rank": rank, "pivot_cols": pivots + [-1] * (min(m, n) - rank)}
    outputs |= {"rref": over_denominator([row[:n] for row in rows]), "nullspace": over_denominator(null)}
    outputs["x"] = over_denominator(x, k > 0 and all(blanks))
    if m == n:
        outputs["det"] = det if rank == n else 0
        inverse = [row[n + k :] if rank == n else [None] * n for row in rows]
        outputs["inverse"] = over_denominator(inverse, rank < n)
    return outputs


def product(a, b, wrap="none"):
    c = np.convolve(a, b).tolist() if len(a) and len(b) else []
    if wrap == "none":
        return c
    sign = 1 if wrap == "cyclic" else -1
    return [low + sign * high for low, high in zip(c[: len(a)], [*c[len(a) :], 0])]
