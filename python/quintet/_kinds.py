"""A function for each kind. They only name its fields; the library checks them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Literal, Union

from ._call import Progress, solve_fields
from ._result import Result

Array = Any  # a number, a list, a NumPy array, or a tensor that has __dlpack__
Names = Union[str, Iterable[str]]


def solve(
    a: Array = None,
    b: Array = None,
    *,
    terms: Array = None,
    coefficients: Array = None,
    rhs: Literal["auto", "vector", "matrix"] | None = None,
    precision: Literal["full", "mixed"] | None = None,
    outputs: Names | None = None,
    device: object = None,
    threads: int | None = None,
    memory_limit: int | None = None,
    progress: Progress = False,
    **options: Any,
) -> Result:
    """Solves a @ x = b or, without b, inverts a.

    The work is complex if any input is. It is in single precision if all are float32 or complex64, and
    otherwise in double.

    a: (n, n), or a batch (..., n, n).
    terms, coefficients: in place of a, which is then the sum of coefficients[t] * terms[t]. They are
        (T, n, n) and (T), or a batch of either.
    b: a vector (n) or a matrix (n, k), or a batch of either.
    rhs: what b is, where its shape could be read both ways.
    precision: "mixed" lets a large matrix be factored in single precision. The statuses mean the same,
        but det_sign and log_abs_det are NaN.
    outputs: which of "x" and "inverse" to compute, or "none".

    Returns x and backward_error, or inverse; and det_sign, log_abs_det and rcond. The status is `singular`
    or `ill_conditioned` where the answer cannot be trusted.

    `quintet.call` describes the keywords from `device` on.
    """
    fields = dict(a=a, b=b, terms=terms, coefficients=coefficients, rhs=rhs, precision=precision)
    fields.update(options, outputs=outputs)
    return solve_fields("solve", fields, device, threads, memory_limit, progress)


def rref(
    a: Array = None,
    b: Array = None,
    *,
    modulus: Array = None,
    a_bits: Array = None,
    cols: int | None = None,
    rhs: Literal["auto", "vector", "matrix"] | None = None,
    max_nullity: int | None = None,
    ring: Literal["modular", "integers"] | None = None,
    outputs: Names | None = None,
    device: object = None,
    threads: int | None = None,
    memory_limit: int | None = None,
    progress: Progress = False,
    **options: Any,
) -> Result:
    """Eliminates a over GF(modulus) or the rationals, exactly.

    a: integers of any size (m, n), or a batch (..., m, n).
    b: a vector (m) or a matrix (m, k), or a batch of either.
    modulus: a prime below 2**64, or one for each problem.
    a_bits, cols: in place of a over GF(2), numpy.packbits(a, axis=-1) and n. The modulus may then be left
        out, and the matrices come back packed too, as rref_bits, inverse_bits and nullspace_bits.
    rhs: what b is, where its shape could be read both ways.
    max_nullity: the rows that nullspace has; by default n. Those past n - rank are zero.
    ring: "integers" takes no modulus. The outputs are then Python's integers, with None for a blank: det, and
        numerators over x_den, rref_den, inverse_den and nullspace_den. Only x is computed by default.
    outputs: which of "rref", "x", "inverse" and "nullspace" to compute, or "none"; by default rref, and x.

    Returns those, and rank, pivot_cols, pivot_rows and, for a square matrix, det. Residues are uint32 if
    every modulus allows it, and otherwise uint64.

    `quintet.call` describes the keywords from `device` on.
    """
    fields = dict(a=a, b=b, modulus=modulus, a_bits=a_bits, cols=cols)
    fields.update(rhs=rhs, max_nullity=max_nullity, ring=ring, outputs=outputs, **options)
    return solve_fields("rref", fields, device, threads, memory_limit, progress)


def scan(
    x: Array,
    *,
    axis: int | None = None,
    op: Literal["sum", "prod", "min", "max"] | None = None,
    exclusive: bool | None = None,
    reverse: bool | None = None,
    overflow: Literal["invalid", "wrap"] | None = None,
    segments: Array | None = None,
    skipna: bool | None = None,
    device: object = None,
    threads: int | None = None,
    memory_limit: int | None = None,
    progress: Progress = False,
    **options: Any,
) -> Result:
    """Running sums, products, minima or maxima along one axis of x.

    axis: by default the last.
    op: by default "sum".
    exclusive: whether each total leaves out its own element.
    reverse: whether to run from the end.
    overflow: what an integer total does that does not fit 64 bits; by default it makes the problem `invalid`.
    segments: integer ids, one for each position along the axis or shaped like x. A new id starts afresh.
    skipna: whether a NaN counts as the operation's identity.

    Returns y, shaped like x. Integers become 64-bit.

    `quintet.call` describes the keywords from `device` on.
    """
    fields = dict(
        x=x,
        axis=axis,
        op=op,
        exclusive=exclusive,
        reverse=reverse,
        overflow=overflow,
        segments=segments,
        skipna=skipna,
        **options,
    )
    return solve_fields("scan", fields, device, threads, memory_limit, progress)


def polymul(
    a: Array,
    b: Array,
    *,
    modulus: Array = None,
    ring: Literal["modular", "integers"] | None = None,
    wrap: Literal["none", "cyclic", "negacyclic"] | None = None,
    device: object = None,
    threads: int | None = None,
    memory_limit: int | None = None,
    progress: Progress = False,
    **options: Any,
) -> Result:
    """Multiplies polynomials modulo any integer, or over the integers, exactly.

    a, b: integer coefficients from the constant one up, or a batch (..., length) of them.
    modulus: from 2 to 2**64 - 1, or one for each problem.
    ring: "integers" takes no modulus, and gives Python's integers.
    wrap: also reduces modulo t**n - 1 or t**n + 1, where a and b both have n coefficients.

    Returns c: uint32 if every modulus allows it, and otherwise uint64.

    `quintet.call` describes the keywords from `device` on.
    """
    fields = dict(a=a, b=b, modulus=modulus, ring=ring, wrap=wrap, **options)
    return solve_fields("polymul", fields, device, threads, memory_limit, progress)


def knapsack(
    weights: Array,
    values: Array,
    capacity: Array,
    *,
    counts: Array | None = None,
    time_limit: float | None = None,
    gap: float | None = None,
    outputs: Names | None = None,
    device: object = None,
    threads: int | None = None,
    memory_limit: int | None = None,
    progress: Progress = False,
    **options: Any,
) -> Result:
    """Finds the most valuable set of items that fits, and proves it.

    weights, values: (n), or a batch (..., n). Weights are integers, and not negative. Values may be real.
    capacity: an integer, or one for each problem.
    counts: the most copies of each item, or of all; -1 is no limit. By default 1.
    time_limit, gap: seconds for each problem, and the share by which the optimum may exceed value. A problem
        that ends unproved is `feasible`. With either, upper_bound is returned too.
    outputs: which of "taken", "profile" and "table" to compute, or "none"; by default taken.

    Returns value and weight, and those. taken has the copies of each item, profile the best value at every
    capacity, and table the same for the first 0 to n items.

    `quintet.call` describes the keywords from `device` on.
    """
    fields = dict(
        weights=weights,
        values=values,
        capacity=capacity,
        counts=counts,
        time_limit=time_limit,
        gap=gap,
        outputs=outputs,
        **options,
    )
    return solve_fields("knapsack", fields, device, threads, memory_limit, progress)
