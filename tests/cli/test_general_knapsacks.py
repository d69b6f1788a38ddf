"""Knapsacks with counts, real values and limits, and hard ones among easy ones."""

import itertools
import json
import shutil
import signal
from fractions import Fraction
from pathlib import Path

import h5py
import numpy as np
import pytest
from background import Background
from references import hard_knapsacks, member, optimum, optimum_by_states
from runner import (
    DEVICE,
    INVALID,
    OK,
    assert_same_bits,
    assert_same_on_all_layouts,
    quintet,
    read,
    resume,
    run,
    solve,
    write,
)

FEASIBLE, PENDING = 7, 255


def assert_adds_up(out, weights, values, capacity, counts=1):
    taken = out["taken"].astype(object)
    assert (taken >= 0).all() and ((taken <= counts) | (np.asarray(counts) < 0)).all()
    assert out["weight"] == taken @ weights.astype(object) <= capacity
    assert out["value"] == pytest.approx(
        taken @ values.astype(object), rel=1e-14 * (values.dtype == float), abs=0
    )


def every_choice(weights, values, capacity, counts):
    """The exact optimum."""
    ranges = [range((capacity // w if c < 0 else c) + 1) for w, c in zip(weights, counts)]
    choices = np.array(list(itertools.product(*ranges)), object)
    return (choices[choices @ weights <= capacity] @ np.array([Fraction(v) for v in values.tolist()])).max()


def unsolvable(rng, items=120):
    """Subset sum with large numbers, which no method here finishes."""
    weights = rng.integers(2**54, 2**55, items)
    return dict(weights=weights, values=weights, capacity=int(weights.sum() // 2))


def test_counts_against_single_copies(rng):
    weights = rng.integers(1, 300, (8, 25))
    counts = rng.integers(-1, 12, weights.shape)
    weights[:, 0], counts[:, 0] = 0, 5
    classes = {
        "random": rng.integers(-20, 300, weights.shape),
        "strong": weights + 30,
        "inverse": weights - 9,
        "sum": 3 * weights,
    }
    capacity = rng.integers(0, 4000, 8)
    job = dict(kind="knapsack", weights=weights, capacity=capacity, counts=counts)
    results = solve({name: dict(job, values=values) for name, values in classes.items()})
    for (name, values), i in itertools.product(classes.items(), range(8)):
        out = member(results[name], i)
        copies = np.where(counts[i] < 0, capacity[i] // np.maximum(weights[i], 1), counts[i])
        assert out["status"] == OK and out["taken"].dtype == np.int64
        assert out["value"] == optimum(weights[i].repeat(copies), values[i].repeat(copies), capacity[i])
        assert_adds_up(out, weights[i], values[i], capacity[i], counts[i])
    assert_same_on_all_layouts(results, [(3, "auto")])


@pytest.mark.parametrize("scale", [1e-300, 1, 1e14])
def test_real_values_against_every_choice(rng, scale):
    weights = rng.integers(20, 60, (12, 7))
    values = (
        np.where(
            np.arange(12)[:, None] % 2,
            weights * (1 + 1e-11 * rng.random(weights.shape)),
            rng.normal(1, 1, weights.shape) ** 9,
        )
        * scale
        / 7
    )
    counts = np.array([1, 2, -1, 0, 3, 1, 1])
    job = dict(kind="knapsack", weights=weights, values=values, capacity=150)
    results = solve({"single": job, "counted": dict(job, counts=counts, gap=0)})
    for (name, most), i in itertools.product([("single", np.ones(7, int)), ("counted", counts)], range(12)):
        out, best = member(results[name], i), every_choice(weights[i], values[i], 150, most)
        assert out["status"] == OK and out["value"].dtype == np.float64
        assert abs(Fraction(out["value"]) - best) <= best / 2**40
        assert best <= Fraction(out.get("upper_bound", 1e300)) and out.get("upper_bound", 0) <= out[
            "value"
        ] * (1 + 2**-39)
        assert_adds_up(out, weights[i], values[i], 150, most)


def test_whole_floats_stay_integers_and_one_count_serves_all():
    job = dict(kind="knapsack", weights=np.array([3, 5]), values=np.array([4.0, 7.0]), capacity=11)
    results = solve({"plain": job, "unbounded": dict(job, counts=np.array(-1))})
    assert results["plain"]["value"].dtype == np.int64 and results["plain"]["value"] == 11
    assert results["unbounded"]["value"] == 15 and results["unbounded"]["taken"].tolist() == [2, 1]
    assert "weights (2), values (2), counts (1)" in quintet("show", "in.h5").stdout


def test_problems_without_an_optimum():
    job = dict(kind="knapsack", weights=np.array([0, 1]), values=np.array([1, 2**40]), capacity=2**30)
    cases = {
        "free": (
            dict(counts=np.array([-1, 1])),
            "/free/counts[0]: -1 sets no limit on an item that weighs nothing",
        ),
        "minus": (dict(counts=np.array([1, -2])), "/minus/counts[1]: -2 is negative"),
        "huge": (dict(counts=np.array([1, -1])), "/huge: the optimum is 2^63 or more"),
        "nan": (dict(values=np.array([0.5, np.nan])), "/nan/values[1]: "),
        "range": (
            dict(values=np.array([0.5, 1e308]), counts=np.array(2)),
            "/range: the optimum, or its upper bound, is past",
        ),
    }
    write({name: job | fields for name, (fields, _) in cases.items()})
    stderr = run(code=1).stderr
    for name, (_, words) in cases.items():
        assert words in stderr and read()[name]["status"] == INVALID


def test_jobs_that_are_refused():
    job = dict(kind="knapsack", weights=np.array([3, 5]), values=np.array([4, 7]), capacity=11)
    cases = {
        "a/time_limit: is 0; it must be more than 0 seconds": dict(time_limit=0),
        "b/time_limit: ": dict(time_limit="soon"),
        "c/gap: is nan": dict(gap=np.nan),
        "d/counts: has 3 items, but weights has 2": dict(counts=np.ones(3, int)),
        "e/outputs: names profile, which needs whole values": dict(
            values=np.array([0.5, 1]), outputs="profile"
        ),
        "f/outputs: names upper_bound, which needs time_limit or gap": dict(outputs="upper_bound"),
    }
    write({words[0]: job | fields for words, fields in cases.items()})
    stderr = run(code=2).stderr
    assert [words for words in cases if words not in stderr] == []


@pytest.mark.parametrize("gap", [0.0, 1e-7, 1e-4, 0.3])
def test_a_gap_has_a_true_bound(rng, gap):
    fields = hard_knapsacks(rng, 6, 14)
    weights = rng.integers(1000, 9000, (6, 40))
    correlated = dict(
        weights=weights, values=weights + rng.integers(890, 900, weights.shape), capacity=90_001
    )
    jobs = {"hard": fields, "correlated": correlated}
    results = solve({name: dict(job, kind="knapsack", gap=gap) for name, job in jobs.items()})
    for name, job in jobs.items():
        for i, problem in enumerate(zip(job["weights"], job["values"])):
            out = member(results[name], i)
            assert (
                out["value"]
                <= optimum_by_states(*problem, job["capacity"])
                <= out["upper_bound"]
                <= out["value"] * (1 + gap)
            )
            assert out["status"] == (OK if out["value"] == out["upper_bound"] else FEASIBLE)
            assert_adds_up(out, *problem, job["capacity"])
    assert gap < 0.3 or FEASIBLE in results["correlated"]["status"]


@pytest.mark.parametrize(("seconds", "flags"), [(0.05, []), (500.0, ["--memory-limit", "64M"])])
def test_a_time_limit_leaves_an_answer(rng, seconds, flags):
    fields = unsolvable(rng)
    write({"job": dict(fields, kind="knapsack", time_limit=seconds)})
    assert "1 feasible" in run("--verify", *flags).stdout
    results = read()
    out = results["job"]
    assert (
        out["status"] == FEASIBLE
        and 0.99 * fields["capacity"] < out["value"] < out["upper_bound"] == fields["capacity"]
    )
    assert_adds_up(out, **fields)
    resume()
    assert_same_bits(read(), results)
    header, row = (line.split(",") for line in quintet("show", "out.h5", "--csv").stdout.splitlines())
    shown = dict(zip(header, row))
    assert (shown["status"], int(shown["upper_bound"]), float(shown["time_limit"])) == (
        "feasible",
        out["upper_bound"],
        seconds,
    )
    assert "feasible" in json.dumps(json.loads(quintet("show", "out.h5", "--json").stdout))


@pytest.mark.parametrize("ranks", [1, 2])
def test_hard_instances_wait_for_easy_ones(rng, ranks):
    weights, values = rng.integers(1, 1000, (2, 50, 120))
    capacity = weights.sum(axis=1) // 2
    for i in 0, 1, 17:
        weights[i], values[i], capacity[i] = unsolvable(rng).values()
    easy = dict(kind="knapsack", weights=weights[2], values=values[2], capacity=int(capacity[2]))
    write({"batch": dict(kind="knapsack", weights=weights, values=values, capacity=capacity), "later": easy})
    with Background(ranks=ranks) as background:
        background.wait_for_answer("later")
        background.wait_for(lambda: (read()["batch"]["status"] == OK).sum() == 47)
        background.signal(signal.SIGUSR2, 0)
        background.wait()
    results = read()
    assert np.flatnonzero(results["batch"]["status"] != OK).tolist() == [0, 1, 17]
    assert results["batch"]["value"][17] == -1
    assert DEVICE == "gpu" or results["batch"]["status"][17] == PENDING  # a GPU soon runs out of memory
    assert (
        results["later"]["value"]
        == results["batch"]["value"][2]
        == optimum(weights[2], values[2], capacity[2])
    )


def test_instances_that_were_put_off_get_their_answers(rng):
    weights, values = rng.integers(1, 1000, (2, 9, 176))
    for i in 0, 4:
        fields = hard_knapsacks(rng, 8, 22)
        weights[[i, i + 2]], values[[i, i + 2]] = fields["weights"], fields["values"]
    weights[1, 5] = -1
    job = dict(kind="knapsack", weights=weights, values=values, capacity=fields["capacity"])
    write({"batch": job})
    done = run("--verify", code=1)
    assert (
        "9 problems" in done.stdout
        and "8 ok, 1 invalid" in done.stdout
        and done.stderr.count("is negative") == 1
    )
    out = read()["batch"]
    for i in 0, 2, 3, 4, 6:
        assert out["value"][i] == optimum_by_states(weights[i], values[i], fields["capacity"])


def test_verify_finds_spoilt_answers():
    job = dict(kind="knapsack", weights=np.array([5, 4, 4]), values=np.array([7, 5, 5]), capacity=8)
    real = dict(job, values=job["values"] / 3)
    greedy = dict(weight=5, taken=[1, 0, 0])
    cases = {
        "too_many": (dict(job, counts=np.array(1)), dict(taken=[0, 2, 0])),
        "not_optimal": (dict(job, counts=np.array(-1)), dict(greedy, value=7)),
        "real_sum": (real, dict(value=10 / 3 + 1e-9)),
        "real_not_optimal": (real, dict(greedy, value=7 / 3)),
        "low_bound": (dict(job, gap=1.0), dict(greedy, value=7, upper_bound=9, status=FEASIBLE)),
        "wide_gap": (dict(job, gap=0.1), dict(upper_bound=12, status=FEASIBLE)),
        "open_gap": (dict(job, gap=0.1), dict(upper_bound=11, status=OK)),
        "no_limit": (job, dict(status=FEASIBLE)),
    }
    solve({name: fields for name, (fields, _) in cases.items()})
    shutil.copy("out.h5", "spoilt.h5")
    with h5py.File("spoilt.h5", "a") as file:
        for name, (_, changes) in cases.items():
            for output, value in changes.items():
                file[name][output][...] = value
    done = quintet("verify", "in.h5", "spoilt.h5")
    assert done.returncode == 1 and [name for name in cases if f"spoilt.h5:/{name}" not in done.stderr] == []


def test_gen_makes_counts_and_limits():
    done = quintet(
        "gen", "knapsack", "--n", "50", "--stock", "9", "--gap", "0,0.01", "--time-limit", "60", "-o", "in.h5"
    )
    assert done.returncode == 0, done.stderr
    run("--verify")
    exact, near = (out for _, out in sorted(read().items(), key=lambda job: "0.01" in job[0]))
    assert exact["taken"].max() == 9 and near["value"] <= exact["value"] <= near["upper_bound"]


@pytest.mark.parametrize(
    "counts, taken", [("1\n-1\n", [1, 3]), ("2,1\n", [2, 1]), ("4,1,1\n", None), ("1,2\n3,4\n", None)]
)
def test_import_takes_counts_from_a_second_file(counts, taken):
    Path("items.csv").write_text("value,weight\n9,2\n7,3\n")
    Path("counts.csv").write_text(counts)
    done = quintet("import", "items.csv", "--capacity", "11", "--b", "counts.csv", "-o", "in.h5")
    assert done.returncode == (0 if taken else 2), done.stderr
    if taken:
        run()
        assert read()["items"]["taken"].tolist() == taken
