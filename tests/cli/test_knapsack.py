import itertools

import numpy as np
from references import assert_packed, hard_knapsacks, is_blank, member, optimum, optimum_by_states, rows_of
from runner import BATCH_LAYOUTS, INVALID, OK, assert_same_on_all_layouts, solve


def test_classes_of_instances_on_every_layout(rng):
    weights = rng.integers(1, 2000, (12, 90))
    even = 2 * weights
    even[:, 0] = 1
    long_even = even * 10 + (np.arange(90) == 0)
    classes = {
        "uncorrelated": (weights - 1, rng.integers(-100, 1000, weights.shape)),
        "correlated": (weights, weights + 200),
        "common_divisor": (6 * weights, 6 * weights),
        "defeats_bounds": (even, even - (even == 1)),
        "wide_values": (even + 1, (even + 1) * 2**30 + rng.integers(0, 9, weights.shape)),
        "long_rows": (long_even[:3], long_even[:3] + rng.integers(0, 2, (3, 90))),
    }
    jobs = {
        name: dict(kind="knapsack", weights=w, values=v, capacity=w.sum(axis=1) // 3 | 1)
        for name, (w, v) in classes.items()
    }
    results = solve(jobs)
    for name, job in jobs.items():
        for i, problem in enumerate(zip(job["weights"], job["values"], job["capacity"])):
            assert_packed(*problem, optimum(*problem), member(results[name], i))
    assert_same_on_all_layouts(results, BATCH_LAYOUTS)


def test_profiles_and_tables(rng):
    weights, values = rng.integers(0, 9000, 30), rng.integers(-50, 1000, 30)
    capacities = np.array([0, 70000, -1, 333])
    sweep = dict(
        kind="knapsack", weights=weights, values=values, capacity=capacities, outputs="taken, profile, table"
    )
    small = dict(kind="knapsack", weights=weights % 7, values=values, capacity=20, outputs="table", order="F")
    results = solve({"sweep": sweep, "small": small}, ranks=2, code=1)
    table = np.array(list(rows_of(weights, values, 70000)))
    for i in (0, 1, 3):
        out = member(results["sweep"], i)
        assert_packed(weights, values, capacities[i], table[-1, capacities[i]], out)
        assert np.array_equal(out["table"], table) and np.array_equal(out["profile"], table[-1])
    assert results["sweep"]["status"][2] == INVALID and is_blank(results["sweep"]["table"][2])
    assert "taken" not in results["small"]
    assert np.array_equal(results["small"]["table"].T, list(rows_of(weights % 7, values, 20)))


def test_optima_from_profiles_alone(rng):
    weights, values = rng.integers(0, 900, (5, 30)), rng.integers(-50, 1000, (5, 30))
    capacities = np.array([0, 3000, 40000, 333, 7])
    jobs = {"batch": (weights, values), "sweep": (weights[0], values[0])}
    results = solve(
        {
            name: dict(kind="knapsack", weights=w, values=v, capacity=capacities, outputs="profile")
            for name, (w, v) in jobs.items()
        }
    )
    for name, (i, capacity) in itertools.product(jobs, enumerate(capacities)):
        own = i if name == "batch" else 0
        *_, profile = rows_of(weights[own], values[own], 40000)
        out = member(results[name], i)
        assert np.array_equal(out["profile"], profile)
        assert (out["value"], out["weight"]) == (profile[capacity], profile.searchsorted(profile[capacity]))


def test_capacities_beyond_any_row(rng):
    weights = rng.integers(2**56, 2**58, (2, 18))
    jobs = {
        "huge": dict(weights=weights, values=weights + rng.integers(0, 2**50, (2, 18)), capacity=2**60),
        "hard": hard_knapsacks(rng, 6, 12),
    }
    results = solve({name: dict(job, kind="knapsack") for name, job in jobs.items()})
    for (name, job), i in itertools.product(jobs.items(), range(2)):
        problem = job["weights"][i], job["values"][i], job["capacity"]
        assert_packed(*problem, optimum_by_states(*problem), member(results[name], i))
    assert_same_on_all_layouts(results, [(2, "auto")])


def test_limits():
    most = 2**63 - 1
    ones = np.ones(2, int)
    jobs = {
        "at_the_limit": (dict(weights=np.array([most, most]), values=np.array([5, most]), capacity=most), OK),
        "no_items": (dict(weights=ones[:0], values=ones[:0], capacity=3, outputs="profile"), OK),
        "optimum_overflows": (dict(weights=ones * 0, values=np.array([most, 1]), capacity=0), INVALID),
        "negative_weight": (dict(weights=-ones, values=ones, capacity=9, outputs="profile"), INVALID),
        "weight_past_int64": (
            dict(weights=np.array([1, 2**63], np.uint64), values=ones, capacity=9),
            INVALID,
        ),
        "fraction": (dict(weights=np.array([1, 0.5]), values=ones, capacity=9), INVALID),
        "profile_overflows": (
            dict(weights=ones, values=ones * most, capacity=np.array([1, 2]), outputs="profile"),
            INVALID,
        ),
    }
    results = solve({name: dict(job, kind="knapsack") for name, (job, _) in jobs.items()}, code=1)
    for name, (_, status) in jobs.items():
        assert (results[name]["status"] == status).all(), name
        assert is_blank(results[name]["value"]) == (status == INVALID)
    assert results["at_the_limit"]["value"] == most
    assert results["no_items"]["profile"].tolist() == [0] * 4


def test_sweeps_of_capacities(rng):
    weights = 6 * rng.integers(0, 700, 120)
    weights[:2] = 0, 6 * 10**6
    capacities = np.append(rng.integers(0, 130_000, 2998), [0, -1])
    hard = dict(weights=weights, values=weights + rng.integers(-1, 2, 120))
    jobs = {
        "many": dict(hard, capacity=capacities),
        "few": dict(hard, capacity=capacities[:5], outputs="taken, profile"),
        "everything_fits": dict(hard, capacity=np.append(capacities[:700], 2**62)),
    }
    results = solve({name: dict(job, kind="knapsack") for name, job in jobs.items()}, code=1)
    *_, profile = rows_of(weights, hard["values"], 130_000)
    for name, job in jobs.items():
        for i, capacity in enumerate(job["capacity"]):
            out = member(results[name], i)
            if capacity < 0:
                assert out["status"] == INVALID and is_blank(out["taken"])
            else:
                best = profile[capacity] if capacity < len(profile) else hard["values"].clip(0).sum()
                assert_packed(weights, hard["values"], capacity, best, out)
    assert (results["few"]["profile"] == profile[: capacities[:5].max() + 1]).all()
    assert_same_on_all_layouts(results, BATCH_LAYOUTS, code=1)
