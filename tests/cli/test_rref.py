import numpy as np
import pytest
from references import assert_reduced, is_blank, low_rank, member
from runner import (
    DEVICE,
    ELIMINATION_LAYOUTS,
    INCONSISTENT,
    INVALID,
    OK,
    SINGULAR,
    assert_same_on_all_layouts,
    flipped,
    solve,
)

EVERYTHING = "rref, x, nullspace"


def matrices(rng):
    for p in 2, 65521, 2**32 - 5, 2**32 + 15, 2**64 - 59:
        big = p < 2**31
        yield p, rng.integers(0, p, (40, 40), np.uint64), EVERYTHING + ", inverse"
        yield p, rng.integers(-(2**63), 2**63, (270, 300) if big else (67, 270)), EVERYTHING
        yield p, low_rank(rng, *((330, 560, 150) if big else (150, 140, 20))), EVERYTHING
    for m, n in ((0, 0), (0, 3), (3, 0), (1, 1), (700, 5), (2, 9000), (20000, 1)):
        yield 11, rng.integers(0, 11, (m, n)), "rref, x"
    yield 5, np.zeros((140, 140), int), EVERYTHING + ", inverse"
    yield 65521, rng.permutation(np.eye(290, dtype=int)) * 3, "inverse"
    yield 5, low_rank(rng, 140, 140, 9), "inverse"
    yield 3, rng.integers(0, 3, (200, 200)), "none"


def test_against_plain_elimination_on_every_layout(rng):
    jobs = {}
    for index, (p, a, outputs) in enumerate(matrices(rng)):
        solvable = a[:, -1:] if a.size else np.zeros((len(a), 1), a.dtype)
        b = np.hstack([solvable, rng.integers(0, 100, (len(a), 1 + index % 2)).astype(a.dtype)])
        jobs[f"m{index}"] = dict(kind="rref", a=a, b=b, modulus=np.uint64(p), outputs=outputs)
    jobs["m2"]["max_nullity"], jobs["m5"]["max_nullity"] = 3, 1000
    results = solve(jobs)
    for name, job in jobs.items():
        assert_reduced(job["a"], job["b"], int(job["modulus"]), results[name])
    assert {int(out["status"]) for out in results.values()} == {OK, SINGULAR, INCONSISTENT}
    assert_same_on_all_layouts(results, ELIMINATION_LAYOUTS)


def structured_matrices(rng):
    """Each hides pivots from a panel's first rows, or leaves whole panels without one."""
    width = 512 if DEVICE == "gpu" else 128
    yield np.repeat(rng.integers(0, 65521, (30, width + 9)), width // 5, axis=0)
    yield np.kron(np.eye(12, dtype=int)[::-1], low_rank(rng, width // 4, width // 8, 5))
    gaps = rng.integers(0, 65521, (90, 13 * width)) * (rng.random(13 * width) < 8 / width)
    gaps[:, width : 4 * width] = gaps[:, 7 * width : 8 * width] = 0
    yield gaps


def test_structured_matrices(rng):
    jobs = {
        f"m{index}_p{p}": dict(kind="rref", a=a, b=a[:, -2:] + [0, 1], modulus=p, outputs="rref, x")
        for index, a in enumerate(structured_matrices(rng))
        for p in (2, 65521)
    }
    results = solve(jobs)
    for name, job in jobs.items():
        assert_reduced(job["a"], job["b"], job["modulus"], results[name])
    assert_same_on_all_layouts(results, [(3, "always")])


def test_sweep_over_moduli(rng):
    moduli = np.array([2, 9, 65521, 0, 2**64 - 59, 2**64 - 1, 2], np.uint64)
    jobs = {f"n{n}": dict(kind="rref", a=rng.integers(-99, 99, (n, n)), modulus=moduli) for n in (5, 135)}
    jobs["narrow"] = dict(kind="rref", a=np.eye(2, dtype=int), modulus=np.array([-7, 2**32, 4294967291]))
    results = solve(jobs, code=1)
    for name in ("n5", "n135"):
        a, out = jobs[name]["a"], results[name]
        assert out["rref"].dtype == np.uint64 and out["modulus"].tolist() == moduli.tolist()
        for i in (0, 2, 4, 6):
            assert_reduced(a, a[:, :0], int(moduli[i]), member(out, i))
        for i in (1, 3, 5):
            assert out["status"][i] == INVALID and is_blank(out["rank"][i]) and is_blank(out["rref"][i])
    assert results["narrow"]["status"].tolist() == [INVALID, INVALID, OK]
    assert results["narrow"]["det"].dtype == np.uint32
    assert_same_on_all_layouts(results, [(3, "auto"), (3, "always")], code=1)


@pytest.mark.parametrize("distribute", ["auto", "always"])
def test_column_major_batch(rng, distribute):
    a, b = rng.integers(0, 13, (3, 37, 50)), rng.integers(0, 13, (3, 37, 2))
    job = dict(
        kind="rref",
        a=flipped(a),
        b=flipped(b),
        modulus=np.array([[13.0]]),
        order="F",
        outputs=EVERYTHING,
        max_nullity=20,
    )
    out = solve({"f": job}, 2, distribute)["f"]
    out.update({name: flipped(out[name]) for name in ("rref", "x", "nullspace")})
    for i in range(3):
        assert_reduced(a[i], b[i], 13, member(out, i))


@pytest.mark.parametrize(
    ("rows", "cols", "order"), [(1500, 3000, "C"), (1500, 3000, "F"), (3, 2_200_000, "C")]
)
def test_large_matrix_streams_in_tiles(rng, rows, cols, order):
    p, rank = 65521, rows * 2 // 3
    pivots = np.sort(rng.choice(cols, rank, replace=False))
    form = rng.integers(0, p, (rank, cols)) * (np.arange(cols) > pivots[:, None])
    form[:, pivots] = np.eye(rank)
    mixing = np.tril(rng.integers(0, p, (rows, rank)), -1) + np.eye(rows, rank)
    a = (rng.permutation(mixing) @ form.astype(float) % p).astype(np.uint16)
    stored = flipped if order == "F" else np.asarray
    job = dict(kind="rref", a=stored(a), modulus=p, order=order, outputs="rref, nullspace", max_nullity=rows)
    results = solve({"large": job})
    out = results["large"]
    assert out["pivot_cols"][:rank].tolist() == pivots.tolist()
    assert (stored(out["rref"])[:rank] == form).all() and not stored(out["rref"])[rank:].any()
    nullspace = stored(out["nullspace"]).astype(float)
    assert nullspace.any(axis=1).all() and not (form @ nullspace.T % p).any()
    assert_same_on_all_layouts(results, [(3, "always")])


def test_many_small_matrices(rng):
    a = rng.integers(0, 5, (100000, 2, 2))
    results = solve({"many": dict(kind="rref", a=a, modulus=5, outputs="none")})
    det = (a[:, 0, 0] * a[:, 1, 1] - a[:, 0, 1] * a[:, 1, 0]) % 5
    assert (results["many"]["det"] == det).all()
    assert (results["many"]["rank"] == (det != 0) * 1 + a.any(axis=(1, 2))).all()
    assert_same_on_all_layouts(results, [(3, "always")])
