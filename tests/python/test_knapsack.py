import itertools

import numpy as np
import pytest
from calls import INTEGER_TYPES, MANY, REAL_TYPES, sharings
from references import (
    INVALID,
    OK,
    assert_packed,
    hard_knapsacks,
    is_blank,
    member,
    optimum,
    optimum_by_states,
    rows_of,
)


def subsets(n):
    return (np.arange(2**n)[:, None] >> np.arange(n)) & 1


def classes(rng, shape, most):
    """Weights and values, from those that bounds settle at once to those that defeat them."""
    weights = rng.integers(1, most, shape)
    yield weights - 1, rng.integers(-most // 9, most, shape)
    yield weights, weights + most // 10
    yield weights + most // 10, weights
    yield 2 * weights, 2 * weights
    yield 2 * weights, weights * 2**33 + rng.integers(0, 9, shape)


@pytest.mark.parametrize("n", [1, 2, 7, 31, 32, 33, 63, 64, 65, 66, 129, 400])
def test_against_dynamic_programming(rng, call, n):
    for weights, values in classes(rng, (4, n), 40_000 // max(n, 40)):
        capacity = (weights.sum(axis=1) * [0.05, 0.3, 0.6, 1]).astype(int) | 1
        out = call("knapsack", weights=weights, values=values, capacity=capacity)
        for i, problem in enumerate(zip(weights, values, capacity)):
            assert_packed(*problem, optimum(*problem), member(out, i))
        bare = call("knapsack", weights=weights, values=values, capacity=capacity, outputs="none")
        assert np.array_equal(bare["value"], out["value"]) and (bare["weight"] <= capacity).all()


def test_against_scipy(rng, call):
    optimize = pytest.importorskip("scipy.optimize")
    if not hasattr(optimize, "milp"):
        pytest.skip("SciPy has milp from 1.9 on")
    weights, values = rng.integers(1, 1000, (2, 60))
    for capacity in 900, 9000, 20_000:
        fits = optimize.LinearConstraint(weights, ub=capacity)
        true = optimize.milp(
            -values, integrality=1, bounds=(0, 1), constraints=fits, options={"mip_rel_gap": 0}
        )
        out = call("knapsack", weights=weights, values=values, capacity=capacity)
        assert_packed(weights, values, capacity, round(-true.fun), out)


@pytest.mark.parametrize("bits", [30, 32, 45, 58])
def test_large_numbers_against_every_subset(rng, call, bits):
    weights, sets = rng.integers(2 ** (bits - 2), 2**bits, 18), subsets(18)
    values, capacities = weights + rng.integers(0, 2 ** (bits - 8), 18), np.array([1, 4, 7]) << bits
    out = call("knapsack", weights=weights, values=values, capacity=capacities)
    for i, capacity in enumerate(capacities):
        best = (sets @ values)[sets @ weights <= capacity].max()
        assert_packed(weights, values, capacity, best, member(out, i))


def test_instances_that_defeat_bounds_and_rows(rng, call):
    fields = hard_knapsacks(rng, 8, 22)
    problems = [(*items, fields["capacity"]) for items in zip(fields["weights"], fields["values"])]
    best = [optimum_by_states(*problem) for problem in problems]
    for out in call.in_less_and_less_memory("knapsack", **fields):
        for i, problem in enumerate(problems):
            assert_packed(*problem, best[i], member(out, i))


@pytest.mark.parametrize("capacity", [0, 31, 32, 8191, 8192, 40_000])
@pytest.mark.parametrize("most", [1000, 2**27, 2**40])
def test_profiles_and_tables(rng, call, capacity, most):
    weights, values = rng.integers(0, capacity // 4 + 3, (3, 30)), rng.integers(-most // 9, most, (3, 30))
    capacities = np.array([capacity // 3, capacity, 0])
    for items, outputs in itertools.product((slice(None), 0), ("profile", "taken, table")):
        out = call(
            "knapsack", weights=weights[items], values=values[items], capacity=capacities, outputs=outputs
        )
        for i, own in enumerate([0] * 3 if items == 0 else range(3)):
            table, one = np.array(list(rows_of(weights[own], values[own], capacity))), member(out, i)
            best = table[-1, capacities[i]]
            if outputs == "profile":
                assert np.array_equal(one["profile"], table[-1])
                assert (one["value"], one["weight"]) == (best, table[-1].searchsorted(best))
            else:
                assert np.array_equal(one["table"], table)
                assert_packed(weights[own], values[own], capacities[i], best, one)


@pytest.mark.parametrize("dtype", INTEGER_TYPES + REAL_TYPES)
def test_every_type(rng, call, dtype):
    weights, values, capacity = (rng.integers(0, 128, shape).astype(dtype) for shape in (20, 20, 1))
    out = call("knapsack", weights=weights, values=values, capacity=capacity)
    problem = weights.astype(int), values.astype(int), int(capacity[0])
    assert_packed(*problem, optimum(*problem), member(out, 0))


@pytest.mark.parametrize("n", [0, 1, 40])
def test_shared_inputs_and_empty_axes(rng, call, n):
    for count in 0, 3:
        for axes in itertools.product(sharings(count), repeat=3):
            weights, values = rng.integers(0, 30, (*axes[0], n)), rng.integers(-5, 30, (*axes[1], n))
            capacity, batch = np.asarray(rng.integers(0, 200, axes[2])), np.broadcast_shapes(*axes)
            out = call("knapsack", weights=weights, values=values, capacity=capacity)
            assert out["taken"].shape == (*batch, n) and out["status"].shape == batch
            for i in np.ndindex(batch):
                problem = [np.broadcast_to(x, (*batch, n))[i] for x in (weights, values)]
                problem.append(np.broadcast_to(capacity, batch)[i])
                assert_packed(*problem, optimum(*problem), member(out, i) if batch else out)


@pytest.mark.parametrize("is_sweep", [False, True])
def test_a_million_problems(rng, call, is_sweep):
    count = MANY
    weights, values = rng.integers(0, 30, (2, 1 if is_sweep else count, 3), np.int8)
    capacity = rng.integers(-1, 60, count, np.int8)
    out, good = call("knapsack", weights=weights, values=values, capacity=capacity), capacity >= 0
    sets = subsets(3).T.astype(np.int8)
    best = np.where(weights @ sets <= capacity[:, None], values @ sets, 0).max(axis=1)
    assert np.array_equal(out["status"], np.where(good, OK, INVALID)) and is_blank(out["taken"][~good])
    assert np.array_equal(out["value"], np.where(good, best, -1)) and (out["weight"] <= capacity).all()
    for name, numbers in ("value", values), ("weight", weights):
        assert np.array_equal((out["taken"] * numbers).sum(axis=1)[good], out[name][good])


@pytest.mark.parametrize("is_sweep", [False, True])
def test_tight_memory(rng, call, is_sweep):
    for weights, values in list(classes(rng, (5, 70), 1500))[1::2]:
        capacity, rows = weights.sum(axis=1) // 3 | 1, [0] * 5 if is_sweep else range(5)
        problems = [(weights[row], values[row], capacity[i]) for i, row in enumerate(rows)]
        best, items = [optimum(*problem) for problem in problems], 0 if is_sweep else slice(None)
        fields = dict(weights=weights[items], values=values[items], capacity=capacity)
        for out in call.in_less_and_less_memory("knapsack", **fields):
            for i, problem in enumerate(problems):
                assert_packed(*problem, best[i], member(out, i))


def test_counts_real_values_and_limits(rng, call):
    optimize = pytest.importorskip("scipy.optimize")
    if not hasattr(optimize, "milp"):
        pytest.skip("SciPy has milp from 1.9 on")
    weights, counts, values = rng.integers(1, 1000, 30), rng.integers(0, 9, 30), rng.random(30)
    fits = optimize.LinearConstraint(weights, ub=20_000)
    true = -optimize.milp(
        -values, integrality=1, bounds=(0, counts), constraints=fits, options={"mip_rel_gap": 0}
    ).fun
    fields = dict(weights=weights, values=values, capacity=20_000, counts=counts)
    out = call("knapsack", **fields, time_limit=600.5)
    assert out["status"] == OK and out["value"] == pytest.approx(true) == out["taken"] @ values
    near = call("knapsack", **fields, gap=0.5)
    assert near["status"] == 7 and near["value"] <= out["value"] <= near["upper_bound"]
