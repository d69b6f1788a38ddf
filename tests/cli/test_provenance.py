"""That verify, --resume and merge tie results to their input and settings, and count what is unchecked."""

import itertools
import shutil

import h5py
import numpy as np
import pytest
from runner import messages, quintet, resume, run, write

P = 65521


def verify(*flags, code=0):
    done = quintet("verify", "in.h5", "out.h5", *flags)
    assert done.returncode == code, done.stdout + done.stderr
    return done


def merge(code):
    done = quintet("merge", "0.h5", "1.h5", "2.h5", "-o", "merged.h5", "--force")
    assert done.returncode == code, done.stderr
    return done


def run_shards():
    for index in range(3):
        done = quintet("run", "in.h5", "-o", f"{index}.h5", "--shard", f"{index}/3", "--device", "cpu")
        assert done.returncode == 0, done.stderr


def edit(path, job, name, value):
    with h5py.File(path, "r+") as file:
        if value is None:
            del file[job].attrs[name]
        else:
            file[job].attrs[name] = value


def test_answers_that_also_fit_another_input_do_not_pass():
    write({"job": dict(kind="scan", x=np.array([9, 1, 2]), op="max")})
    run()
    write({"job": dict(kind="scan", x=np.array([9, 3, 4]), op="max")})
    for flags in ([], ["--quiet"], ["--only", "job"]):
        done = verify(*flags, code=1)
        assert "in.h5: has changed, or is not the input that out.h5 was made from" in done.stderr
        assert "passed" not in done.stdout
    edit("out.h5", "/", "quintet_input_digest", None)
    assert "out.h5: has no digest of its input" in verify().stderr


SCAN = dict(kind="scan", x=np.arange(6).reshape(2, 3))
RREF = dict(kind="rref", a=np.eye(2), modulus=np.array([2, 3, 5]))
SPOILINGS = [
    (SCAN, "kind", "solve", "is solve, but in in.h5 it is scan"),
    (SCAN, "kind", "sum", "is no longer as quintet wrote it"),
    (SCAN, "kind", None, "is no longer as quintet wrote it"),
    (SCAN, "order", "F", "is F, but in in.h5 it is C"),
    (SCAN | dict(order="F"), "order", None, "is C, but in in.h5 it is F"),
    (SCAN, "op", "max", "is max, but in in.h5 it is sum"),
    (SCAN, "op", 3, "is no longer as quintet wrote it"),
    (SCAN | dict(op="max"), "op", None, "is sum, but in in.h5 it is max"),
    (SCAN, "axis", 0, "is 0, but in in.h5 it is -1"),
    (SCAN, "axis", -1.5, "is no longer as quintet wrote it"),
    (SCAN | dict(axis=0), "axis", None, "is not set, but in in.h5 it is 0"),
    (SCAN, "reverse", True, "is true, but in in.h5 it is false"),
    (SCAN, "exclusive", [0, 0], "is no longer as quintet wrote it"),
    (RREF, "max_nullity", 1, "is 1, but in in.h5 it is 2"),
    (RREF, "rhs", "matrix", "is matrix, but in in.h5 it is auto"),
    (RREF, "outputs", "inverse", 'is "inverse", but in in.h5 it is not set'),
    (RREF | dict(outputs="none"), "outputs", None, 'is not set, but in in.h5 it is "none"'),
    (RREF, "outputs", "rref, y", "is no longer as quintet wrote it"),
    (dict(kind="polymul", a=np.arange(2), b=np.arange(2), modulus=7), "wrap", "cyclic", "is cyclic"),
]


def test_verify_names_each_spoilt_setting():
    write({f"case{i}": job for i, (job, *_) in enumerate(SPOILINGS)})
    run("--verify")
    for i, (_, name, value, _) in enumerate(SPOILINGS):
        edit("out.h5", f"case{i}", name, value)
    done = verify(code=2)
    assert len(messages(done.stderr)) == len(SPOILINGS) and "passed" not in done.stdout
    for i, (_, name, _, words) in enumerate(SPOILINGS):
        assert f"out.h5:/case{i}/{name}: {words}" in done.stderr


@pytest.mark.parametrize(("name", "value"), [("kind", "solve"), ("order", "F"), ("max_nullity", 1)])
def test_resume_and_merge_refuse_a_spoilt_setting(name, value):
    write({"first": SCAN, "spread": RREF | dict(a=np.eye(9))})
    run("--only", "first")
    edit("out.h5", "spread", name, value)
    assert f"out.h5:/spread/{name}: is {value}, but in in.h5 it is" in resume(code=2).stderr
    run_shards()
    for path, job in (("0.h5", "spread"), ("1.h5", "spread"), ("0.h5", "first")):
        if name == "max_nullity" and job == "first":
            continue
        shutil.copy(path, "good.h5")
        edit(path, job, name, value)
        told = merge(code=2).stderr
        assert f".h5:/{job}/{name}: is " in told and path in told
        shutil.move("good.h5", path)


def test_an_option_that_the_results_lack_has_its_default():
    write({"ranks": RREF, "sums": SCAN})
    run("--only", "ranks")
    run_shards()
    for path in ("out.h5", "0.h5"):
        for job, name in (("sums", "op"), ("sums", "reverse"), ("ranks", "rhs"), ("ranks", "order")):
            edit(path, job, name, None)
    edit("out.h5", "sums", "axis", None)
    edit("1.h5", "ranks", "note", "mine")
    assert "4 passed, 0 wrong\n" in resume("--verify").stdout
    merge(code=0)
    shutil.move("merged.h5", "out.h5")
    assert "4 passed, 0 wrong\n" in verify().stdout


def test_the_input_may_name_the_same_outputs_in_other_words():
    write({"plain": RREF, "named": RREF | dict(outputs="rref")})
    run("--only", "plain")
    write({"plain": RREF | dict(outputs="rank, rref"), "named": RREF})
    resume()
    assert "6 passed, 0 wrong\n" in verify().stdout


def test_untested_claims_of_any_kind_are_unchecked(rng):
    weights = 2 * rng.integers(1, 1000, 200)  # no bound sees that an odd capacity cannot be filled
    write(
        {
            "det": dict(kind="solve", a=np.eye(3)),
            "singular": dict(kind="solve", a=np.ones((3, 3))),
            "rank": dict(kind="rref", a=np.eye(3), modulus=P, outputs="none"),
            "inverse": dict(kind="rref", a=np.eye(3), modulus=P, outputs="inverse"),
            "optimum": dict(kind="knapsack", weights=weights, values=weights, capacity=50_001),
            "profile": dict(
                kind="knapsack", weights=np.arange(5), values=np.arange(5), capacity=6, outputs="profile"
            ),
            "sums": SCAN,
        }
    )
    run()
    assert "1 passed, 0 wrong, 6 unchecked\n" in verify("--recompute", "never").stdout
    done = verify("--recompute", "never", "--quiet")
    assert done.stdout == "" and "warning: out.h5: 6 answers are unchecked" in done.stderr
    done = verify("--recompute", "always")
    assert "7 passed, 0 wrong\n" in done.stdout and done.stderr == ""


def test_what_cannot_be_recomputed_fails_under_always(rng):
    write({"job": dict(kind="rref", a=rng.integers(P, size=(600, 600)), modulus=P, outputs="none")})
    run()
    done = verify("--recompute", "always", "--memory-limit", "2M", "--quiet", code=1)
    assert "quintet: out.h5: 1 answer is unchecked" in done.stderr
    assert "0 passed, 0 wrong, 1 unchecked\n" in verify("--memory-limit", "2M").stdout


def test_a_weight_passes_just_if_an_optimal_set_has_it(rng):
    count, items, capacity = 600, 7, 24
    weights, values = rng.integers(0, 12, (count, items)), rng.integers(0, 3, (count, items))
    write({"job": dict(kind="knapsack", weights=weights, values=values, capacity=capacity, outputs="none")})
    run()
    sets = np.array(list(itertools.product([0, 1], repeat=items))).T
    weighs, worth = weights @ sets, values @ sets
    worth[(weighs > capacity) | ((values == 0) @ sets > 0)] = -1
    claimed = rng.integers(capacity - 4, capacity + 1, count)
    is_optimal = worth == worth.max(axis=1, keepdims=True)
    is_right = (is_optimal & (weighs == claimed[:, None])).any(axis=1)
    assert (is_right & (is_optimal & (weighs < claimed[:, None])).any(axis=1)).any()
    with h5py.File("out.h5", "r+") as file:
        file["job/weight"][:] = claimed
    assert f" {is_right.sum()} passed, {(~is_right).sum()} wrong\n" in verify(code=1).stdout
