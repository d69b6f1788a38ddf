import numpy as np
from references import MODULI, is_blank, polynomial_product
from runner import (
    BATCH_LAYOUTS,
    INVALID,
    OK,
    assert_same_on_all_layouts,
    run,
    solve,
    tasks_kept_and_dealt,
    write,
)


def test_against_schoolbook_on_every_layout(rng):
    shapes = [
        (1, 1, "none"),
        (300, 7, "none"),
        (129, 128, "none"),
        (5000, 25, "none"),
        (9, 9, "cyclic"),
        (64, 64, "negacyclic"),
        (101, 101, "cyclic"),
    ]
    jobs = {
        f"m{m}_{la}_{wrap}": dict(
            kind="polymul",
            modulus=np.uint64(m),
            wrap=wrap,
            a=rng.integers(-(2**63), 2**63, (2, la)),
            b=rng.integers(0, 2**64, lb, np.uint64),
        )
        for m in MODULI
        for la, lb, wrap in shapes
    }
    results = solve(jobs)
    for name, job in jobs.items():
        m, c = int(job["modulus"]), results[name]["c"]
        assert c.dtype == (np.uint32 if m <= 2**32 else np.uint64)
        assert c.tolist() == [polynomial_product(a, job["b"], m, job["wrap"]) for a in job["a"]], name
    assert_same_on_all_layouts(results, BATCH_LAYOUTS)


def test_sweep_over_moduli(rng):
    a, b = rng.integers(-(10**15), 10**15, (2, 60))
    moduli = np.array([7, 1, 998244353, -5, 2**62] * 400)
    results = solve({"sweep": dict(kind="polymul", a=a, b=b, modulus=moduli)}, code=1)
    out = results["sweep"]
    assert out["status"].tolist() == [OK, INVALID, OK, INVALID, OK] * 400
    assert is_blank(out["c"][1::5]) and is_blank(out["c"][3::5])
    for i in (0, 2, 4):
        assert out["c"][i::5].tolist() == [polynomial_product(a, b, int(moduli[i]))] * 400
    assert_same_on_all_layouts(results, BATCH_LAYOUTS, code=1)


def test_empty_and_column_major_factors():
    row = np.array([[1.0, 2, 3]])
    results = solve(
        {
            "empty": dict(kind="polymul", a=np.zeros((4, 0), int), b=np.arange(3), modulus=5),
            "pages": dict(
                kind="polymul", a=np.stack([row, row]), b=row, modulus=np.array([[[100.0]], [[7]]]), order="F"
            ),
            "matlab": dict(kind="polymul", a=row, b=row.T.copy(), modulus=np.array([[100.0, 7]]), order="F"),
        }
    )
    assert results["empty"]["c"].shape == (4, 0) and not results["empty"]["status"].any()
    assert (
        results["matlab"]["c"].tolist()
        == results["pages"]["c"].tolist()
        == [[1, 4, 10, 12, 9], [1, 4, 3, 5, 2]]
    )


def test_every_rank_works_and_shared_inputs_travel_once(rng):
    shared = rng.integers(0, 7, 2**17)
    write({"job": dict(kind="polymul", a=shared, b=rng.integers(0, 7, (48, 2)), modulus=7)})
    done = run(ranks=3)
    kept, dealt = tasks_kept_and_dealt(done)
    assert dealt >= 6 and 0 < kept < dealt
    assert shared.nbytes == 2**20 and "sent 2.0 MiB\n" in done.stdout


def small_product(a, b, m):
    """For factors whose product over the integers fits int64."""
    return np.convolve(a, b) % m


def test_shared_factors_over_several_chunks(rng):
    long, short = rng.integers(-999, 999, (14, 300_000)), rng.integers(-999, 999, (14, 90))
    moduli = rng.integers(2, 2**40, 14)
    jobs = {
        "one_signal": dict(a=long[0], b=short, modulus=10**9 + 7),
        "one_filter": dict(a=short[0], b=long, modulus=998244353),
        "one_filter_many_moduli": dict(a=long, b=short[0], modulus=moduli),
        "one_product_many_moduli": dict(a=long[0], b=short[0], modulus=moduli),
    }
    results = solve({name: dict(job, kind="polymul") for name, job in jobs.items()})
    for name, job in jobs.items():
        for i, c in enumerate(results[name]["c"]):
            a, b = (job[x][i] if job[x].ndim == 2 else job[x] for x in "ab")
            assert np.array_equal(c, small_product(a, b, np.broadcast_to(job["modulus"], 14)[i])), name
    assert_same_on_all_layouts(results, [(3, "auto")])
