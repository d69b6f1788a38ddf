"""The problems of a row of `quintet bench` as PyTorch tensors, with checks that do not use quintet.

They follow jobs/*/tools/bench.c. The knapsacks are the very same, and the others are drawn in the same way.
"""

from __future__ import annotations

import functools
import itertools
import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

Row = dict[str, Any]  # as `quintet bench --json` prints it
Tensor = Any
Outputs = Callable[[str], Tensor]  # by name, on the problem's device
Integers = NDArray[np.object_]

LIMB = 16  # bits; float64 adds up 2^21 products of two limbs exactly
EXAMINED = 32  # reduced forms of a batch
BLOCK = 8192  # coefficients that are evaluated by one product


@dataclass
class Problem:
    kind: str
    fields: dict[str, Any]
    device: str
    examine: Callable[[Outputs], None]

    def check(self, result: Any) -> None:
        """Raises ArithmeticError unless the arrays or tensors that `result` has by name are right."""

        def output(name: str) -> Tensor:
            value = result[name]
            tensor = value if torch.is_tensor(value) else torch.from_numpy(np.asarray(value))
            return signed(tensor).to(self.device)

        self.examine(output)


def require(holds: object, flaw: str) -> None:
    if not holds:
        raise ArithmeticError(flaw)


def signed(tensor: Tensor) -> Tensor:
    """PyTorch has little arithmetic for unsigned types."""
    return tensor.view({torch.uint32: torch.int32, torch.uint64: torch.int64}.get(tensor.dtype, tensor.dtype))


def unsigned(tensor: Tensor, modulus: int) -> Tensor:
    return tensor.int().view(torch.uint32) if modulus <= 2**31 else tensor.view(torch.uint64)


def batch_of(row: Row) -> tuple[int, ...]:
    return (row["count"],) if row["count"] > 1 else ()


def type_of(row: Row) -> Any:
    words = row["name"].split("-")
    types = {"f64": torch.float64, "i64": torch.int64, "c64": torch.complex64, "c128": torch.complex128}
    return next((types[word] for word in words if word in types), torch.float32)


def uniform(shape: tuple[int, ...], dtype: Any, device: str) -> Tensor:
    tensor = torch.empty(shape, dtype=dtype, device=device)
    (torch.view_as_real(tensor) if dtype.is_complex else tensor).uniform_(-1, 1)
    return tensor


def as_columns(a: Tensor, b: Tensor, rhs: str) -> Tensor:
    """Right-hand sides or solutions as matrices. The vectors of a shared matrix make one."""
    return b if rhs == "matrix" else b.mT if b.ndim == a.ndim else b[..., None]


def solve(row: Row, device: str) -> Problem:
    """`inner` is the number of right-hand sides, if they are matrices."""
    n, dtype, inverts = row["rows"], type_of(row), row["name"].startswith("inverse")
    sides, rhs = ((row["inner"],), "matrix") if "inner" in row else ((), "vector")
    a = uniform((*(() if row["name"].startswith("shared") else batch_of(row)), n, n), dtype, device)
    b = uniform((*batch_of(row), n, *sides), dtype, device)
    wide = torch.promote_types(dtype, torch.float64)

    def norm(matrix: Tensor) -> Tensor:
        return torch.linalg.vector_norm(matrix, 1, -1).amax(-1, keepdim=True)

    def largest(columns: Tensor) -> Tensor:
        return columns.abs().amax(-2)

    def examine(output: Outputs) -> None:
        columns = as_columns(a, b, rhs).to(wide)
        x = output("inverse").to(wide) @ columns if inverts else as_columns(a, output("x"), rhs).to(wide)
        scale = norm(a) * (norm(output("inverse")) if inverts else largest(x)) + largest(columns)
        error = float((largest(columns - a.to(wide) @ x) / scale).max())
        require(error <= max(n, 16) * torch.finfo(dtype).eps, f"the backward error is {error:.1e}")

    precision = "mixed" if row["name"].startswith("mixed") else "full"
    return Problem(
        "solve", dict(a=a) if inverts else dict(a=a, b=b, rhs=rhs, precision=precision), device, examine
    )


def scan(row: Row, device: str) -> Problem:
    """Differences of whole numbers below 2^23, so that every partial sum is exact."""
    backwards = row["name"].endswith("backwards")
    totals = torch.randint(2**23, (row["rows"], row["cols"], row["inner"]), dtype=type_of(row), device=device)
    x = totals.clone()
    fields: dict[str, Any] = dict(x=x, axis=1, exclusive=backwards, reverse=backwards)
    if backwards:
        x[:, :-1] -= totals[:, 1:]
        totals -= x
    else:
        x[:, 1:] -= totals[:, :-1]
    if "segments" in row["name"]:
        length = int(row["modulus"])
        x[:, ::length] = totals[:, ::length]
        fields["segments"] = torch.arange(row["cols"], dtype=torch.int32, device=device) // length
    return Problem("scan", fields, device, lambda out: require(out("y").equal(totals), "a sum is wrong"))


def residues(shape: tuple[int, ...], modulus: int, device: str) -> Tensor:
    if modulus < 2**63:
        return torch.randint(modulus, shape, device=device)
    high, low = (torch.randint(-(2**31), 2**31, shape, device=device) for _ in range(2))
    return high * 2**32 + low  # bench's moduli of this size are within 59 of 2^64


def require_reduced(numbers: Tensor, modulus: int) -> None:
    is_wide = modulus >= 2**63
    outside = (
        (numbers < 0) & (numbers >= modulus - 2**64) if is_wide else (numbers < 0) | (numbers >= modulus)
    )
    require(not outside.any(), "a residue is not reduced")


def times(matrix: Tensor, columns: Integers, modulus: int) -> Integers:
    """An exact product of residues, by limbs."""
    shifts = range(0, (modulus - 1).bit_length(), LIMB)
    words = torch.from_numpy(columns.astype(np.uint64).view(np.int64)).to(matrix.device)
    right = [(words >> shift & 2**LIMB - 1).double() for shift in shifts]
    total: Any = 0
    for shift in shifts:
        left = (matrix >> shift & 2**LIMB - 1).double()
        for other, limb in zip(shifts, right):
            total = total + ((left @ limb).long().cpu().numpy().astype(object) << shift + other)
    return np.asarray(total % modulus)


def values_at(point: int, coefficients: Tensor, modulus: int) -> Integers:
    length = coefficients.shape[-1]
    block = min(length, BLOCK)
    blocks = torch.nn.functional.pad(coefficients, (0, -length % block)).unflatten(-1, (-1, block))
    inner, outer = (
        np.array([pow(point, i, modulus) for i in exponents], object)
        for exponents in (range(block), range(0, length, block))
    )
    return np.asarray(times(blocks, inner[:, None], modulus)[..., 0].dot(outer) % modulus, object)


def polymul(row: Row, device: str) -> Problem:
    modulus, wraps, shares = row["modulus"], "negacyclic" in row["name"], "shared" in row["name"]
    if "rns" in row["name"]:
        return residue_system(row, device)
    a = unsigned(residues((*batch_of(row), row["rows"]), modulus, device), modulus)
    b = unsigned(residues((*(() if shares else batch_of(row)), row["cols"]), modulus, device), modulus)
    point = random.randrange(2, modulus)
    while wraps and pow(point, row["rows"], modulus) != modulus - 1:  # a root of t^n + 1
        point = pow(random.randrange(modulus), (modulus - 1) // (2 * row["rows"]), modulus)

    def examine(output: Outputs) -> None:
        require_reduced(output("c"), modulus)
        left, right, product = (values_at(point, signed(each), modulus) for each in (a, b, output("c")))
        require(np.all(left * right % modulus == product), "a product has the wrong value at a random point")

    fields = dict(a=a, b=b, modulus=modulus, wrap="negacyclic" if wraps else "none")
    return Problem("polymul", fields, device, examine)


def primes_below(limit: int, step: int, count: int) -> list[int]:
    """By Fermat's test; quintet would refuse any other number, or take it more slowly."""
    return list(itertools.islice((p for p in range(limit, 0, -step) if pow(3, p - 1, p) == 1), count))


def residue_system(row: Row, device: str) -> Problem:
    """The first problem, which is checked, has the row's own modulus."""
    first = polymul(row | {"name": "negacyclic", "count": 1}, device)
    fields = {name: first.fields[name].repeat(row["count"], 1) for name in "ab"}
    moduli = np.resize(primes_below(row["modulus"], 2**17, 32), row["count"])
    fields.update(modulus=moduli, wrap="negacyclic")
    return Problem("polymul", fields, device, lambda output: first.examine(lambda name: output(name)[0]))


def below(limits: Tensor) -> Tensor:
    return torch.randint_like(limits, 2**40) % limits.clamp(min=1)


def low_rank(m: int, n: int, rank: int, p: int, device: str) -> Tensor:
    """Of every 8 rows one is zero and two are dependent. Each run of columns has one pivot column."""
    i, j = torch.arange(m, device=device), torch.arange(n, device=device)
    role = (i + torch.randint_like(i, 8)[i // 8]) % 8
    fresh = i[role >= 3]
    first, second = (fresh[below((5 * (i // 8 + 1)).clamp(max=len(fresh)))] for _ in range(2))
    drawn = residues((m, rank), p, device)
    mixed = (drawn[first] + residues((m, 1), p, device) * drawn[second]) % p
    drawn = torch.where(role[:, None] >= 3, drawn, mixed) * (role[:, None] > 0)

    edges = torch.arange(rank + 1, device=device) * n // rank
    pivots = edges[:-1] + below(edges.diff())
    earlier = torch.searchsorted(pivots, j)
    a = (drawn[:, below(earlier)] + residues((n,), p, device) * drawn[:, below(earlier)]) % p * (earlier > 0)
    a[:, pivots] = drawn
    return a


def banded(m: int, n: int, p: int, device: str) -> Tensor:
    middles = torch.arange(m, device=device) * 2654435761 % m
    return residues((m, n), p, device).triu_(-32).tril_(32)[middles]


def factored(n: int, p: int, device: str) -> tuple[Tensor, int]:
    """L·U and its determinant. U has ones on its diagonal, and u[k]·v[j] above it."""
    lower = residues((n, n), p, device).tril_()
    lower.diagonal().clamp_(min=1)
    terms = lower * residues((n,), p, device)
    a = ((terms.cumsum(1) - terms) % p * residues((n,), p, device) + lower) % p
    return a, functools.reduce(lambda det, entry: det * entry % p, lower.diagonal().tolist())


def examine_echelon(a: Tensor, form: Tensor, pivots: Tensor, p: int) -> None:
    """Of a batch: the form is reduced, and what it sends to zero, so does a."""
    count, rank = pivots.shape
    top, n = form[:, :rank], a.shape[-1]
    require_reduced(form, p)
    require(not form[:, rank:].any() and (pivots.diff() > 0).all(), "the rows are out of order")
    require((top != 0).byte().argmax(-1).equal(pivots), "a row does not start at its pivot")
    units = top.gather(2, pivots[:, None].expand(-1, rank, -1))
    require((units == torch.eye(rank, dtype=a.dtype, device=a.device)).all(), "a pivot column is not cleared")
    tries = math.ceil(30 / math.log2(p))
    vectors = np.array([random.randrange(p) for _ in range(n * tries)], object).reshape(n, tries)
    null = np.stack([vectors] * count)
    null[np.arange(count)[:, None], pivots.cpu().numpy()] -= times(top, vectors, p)
    require(not times(a, null % p, p).any(), "the form spans other rows")


def unpacked(bits: Tensor, cols: int) -> Tensor:
    return (bits[..., None] >> torch.arange(7, -1, -1, device=bits.device) & 1).flatten(-2)[..., :cols].int()


def packed_rref(row: Row, device: str) -> Problem:
    m, n, has_form = row["rows"], row["cols"], row["name"].startswith("rref")
    rank = min(m, n) if has_form else n // 64 * 64 - 64
    a = torch.randint(256, (*batch_of(row), m, -(-n // 8)), dtype=torch.uint8, device=device)
    a[..., -1] &= 256 - 2 ** (-n % 8)
    if not has_form:
        a[..., rank // 8 :] = 0

    def examine(output: Outputs) -> None:
        require((output("rank") == rank).all(), "a rank is wrong")
        require(has_form or not signed(output("det")).any(), "the determinant is wrong")
        if has_form:
            given, form = (
                unpacked(x.view(-1, *a.shape[-2:])[:EXAMINED], n) for x in (a, output("rref_bits"))
            )
            examine_echelon(given, form, output("pivot_cols").reshape(-1, rank)[:EXAMINED].long(), 2)

    return Problem("rref", dict(a_bits=a, cols=n, outputs="rref" if has_form else "none"), device, examine)


def many_primes(row: Row, device: str) -> Problem:
    lower, upper = (residues((row["rows"],) * 2, 1023, device).add_(1).double() for _ in range(2))
    a = (lower.tril() @ upper.triu()).long()
    primes = primes_below(row["modulus"], 1000, row["count"])
    det = math.prod((lower.diagonal() * upper.diagonal()).long().tolist())

    def examine(output: Outputs) -> None:
        require(output("det").tolist() == [det % p for p in primes], "a determinant is wrong")

    return Problem("rref", dict(a=a, modulus=primes, outputs="none"), device, examine)


def rref(row: Row, device: str) -> Problem:
    if "bits" in row["name"] or "primes" in row["name"]:
        return (packed_rref if "bits" in row["name"] else many_primes)(row, device)
    m, n, p = row["rows"], row["cols"], row["modulus"]
    rank, det = min(m, n), None
    if "lowrank" in row["name"]:
        rank //= 2
        a = low_rank(m, n, rank, p, device)
    elif "banded" in row["name"]:
        a = banded(m, n, p, device)
    elif row["name"].startswith("rank"):
        a, det = factored(n, p, device)
    else:
        a = residues((*batch_of(row), m, n), p, device)
    a = unsigned(a, p)

    def examine(output: Outputs) -> None:
        require((output("rank") >= rank - (row["count"] > EXAMINED and m == n)).all(), "a rank is wrong")
        if det is not None:
            require(output("det") == det, "the determinant is wrong")
        else:
            pivots = output("pivot_cols")[..., :rank].reshape(-1, rank)[:EXAMINED].long()
            given, form = (x.view(-1, m, n)[:EXAMINED] for x in (signed(a), output("rref")))
            examine_echelon(given, form, pivots, p)

    return Problem("rref", dict(a=a, modulus=p, outputs="rref" if det is None else "none"), device, examine)


def draws(seed: int, count: int, limit: int) -> NDArray[np.int64]:
    """As draw_index of src/util/draws.h, for a limit below 2^32."""
    x: Any = np.arange(1, count + 1, dtype=np.uint64) * 0x9E3779B97F4A7C15 + seed
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9
    x = (x ^ x >> 27) * 0x94D049BB133111EB
    x ^= x >> 31
    return np.asarray((x >> 32) * limit + ((x & 2**32 - 1) * limit >> 32) >> 32, np.int64)


def items_of(name: str, count: int, capacity: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    heaviest = capacity // 100 if name.startswith("profile") else 1000
    grain = heaviest // 2000 + 1 if name.endswith("tied") else 1
    weights = (1 + draws(1, count, heaviest // grain)) * grain
    if name.endswith("tied"):
        return weights, weights + draws(2, count, grain // 8 + 2)
    if name.startswith("profile"):
        return weights, 1 + draws(2, count, 10**6)
    if name.endswith("uncorrelated"):
        return weights, 1 + draws(2, count, heaviest)
    if name.endswith("weak"):
        return weights, np.maximum(weights + draws(2, count, 201) - 100, 1)
    return weights, weights + 100


def plain_profiles(weights: Tensor, values: Tensor, capacity: int) -> Tensor:
    """The textbook recurrence for a batch, whose totals are below 2^31."""
    margin = int(weights.max())
    padded = torch.zeros((len(weights), margin + capacity + 1), dtype=torch.int32, device=weights.device)
    padded[:, :margin] = -(2**31)
    best, windows = padded[:, margin:], padded.unfold(1, capacity + 1, 1)
    problems = torch.arange(len(weights), device=weights.device)
    for start, value in zip(margin - weights.T, values.T.int()):
        torch.maximum(best, windows[problems, start].add_(value[:, None]), out=best)
    return best


def knapsack(row: Row, device: str) -> Problem:
    n, most, count = row["rows"], row["cols"], row["count"]
    sweeps, profiles = row["name"].endswith("sweep"), row["name"].startswith("profile")
    shape = (n,) if sweeps else (*batch_of(row), n)
    items = items_of(row["name"], math.prod(shape), most)
    weights, values = (torch.from_numpy(each).view(shape).to(device) for each in items)
    capacity = most * torch.arange(1, count + 1, device=device) // count if sweeps else most
    known = functools.cache(lambda: plain_profiles(weights.view(-1, n), values.view(-1, n), most))

    def examine(output: Outputs) -> None:
        require((output("value") == known()[:, capacity]).all(), "a value is not the optimum")
        if profiles:
            require((output("profile") == known()).all(), "a profile is wrong")
        else:
            taken = output("taken")
            require(((taken * values).sum(-1) == output("value")).all(), "the items have another value")
            require(
                taken.max() <= 1 and ((taken * weights).sum(-1) <= capacity).all(), "the items do not fit"
            )

    fields = dict(
        weights=weights, values=values, capacity=capacity, outputs="profile" if profiles else "taken"
    )
    return Problem("knapsack", fields, device, examine)


def is_exact(row: Row) -> bool:
    return "-integers-" in row["name"] or "-rational-" in row["name"]


def problem_of(row: Row, device: str) -> Problem:
    if is_exact(row):
        raise RuntimeError("tensors cannot hold its big integers")
    torch.manual_seed(1)
    random.seed(1)
    makers = {"solve": solve, "rref": rref, "scan": scan, "polymul": polymul, "knapsack": knapsack}
    return makers[row["kind"]](row, device)
