"""That verify finds each spoilt value. The kinds' own suites show that it passes right ones."""

import re
import shutil

import h5py
import numpy as np
import pytest
from runner import ILL_CONDITIONED, INCONSISTENT, OK, SINGULAR, flipped, messages, quintet, resume, run, write

BIG_PRIME = 2**64 - 59


def verify(*flags, code=0, ranks=1):
    done = quintet("verify", "in.h5", "out.h5", *flags, ranks=ranks)
    assert done.returncode == code, done.stdout + done.stderr
    return done


def accused(done):
    """The jobs that verify found a wrong result in."""
    return {
        re.match(r"quintet: out\.h5:/(\w+)", line)[1]
        for line in messages(done.stderr)
        if "wrong result" in line
    }


def assert_each_is_caught(cases, *flags):
    """A case is a job, an output, an index into it, and what becomes of the value there."""
    write({f"case{i}": job for i, (job, *_) in enumerate(cases)})
    run()
    verify(*flags)
    with h5py.File("out.h5", "r+") as file:
        for i, (_, name, index, change) in enumerate(cases):
            values = file[f"case{i}/{name}"][...]
            before = values.tobytes()
            values[index] = change(values[index].item()) if callable(change) else change
            assert values.tobytes() != before, (name, index)
            file[f"case{i}/{name}"][...] = values
    caught = accused(verify(*flags, code=1))
    assert [(i, *case[1:3]) for i, case in enumerate(cases) if f"case{i}" not in caught] == []


def next_residue(modulus):
    return lambda value: (value + 1) % modulus


def residues(rng, modulus, *shape):
    return rng.integers(modulus, size=shape, dtype=np.uint64)


def rref_job(a, modulus, outputs, **more):
    return {"kind": "rref", "a": a, "modulus": np.uint64(modulus), "outputs": outputs, **more}


def of_rank(rng, modulus, rows, cols, rank):
    """Its first `rank` rows and columns are the pivots."""
    left = np.tril(residues(rng, modulus, rows, rank), -1) + np.eye(rows, rank, dtype=np.uint64)
    right = np.triu(residues(rng, modulus, rank, cols), 1) + np.eye(rank, cols, dtype=np.uint64)
    return (left.astype(object) @ right.astype(object) % modulus).astype(np.uint64)


@pytest.mark.parametrize("recompute", ["never", "auto"])
def test_residuals_show_spoilt_solutions(rng, recompute):
    cases = []
    for dtype, nudge in ((np.float64, 1e-9), (np.float32, 0.5)):
        for order, sides in ((5, 1), (70, 3), (70, 200)):
            a = (rng.normal(size=(order, order)) + 2 * order**0.5 * np.eye(order)).astype(dtype)
            b = rng.normal(size=(order, sides)).astype(dtype)
            job = {"kind": "solve", "a": a, "b": b, "outputs": "x, inverse"}
            cases += [
                (job, "x", (order - 1, sides - 1), lambda value, nudge=nudge: value + nudge),
                (job, "x", (0, 0), np.nan),
                (job, "inverse", (1, order - 1), lambda value, nudge=nudge: value + nudge),
                (job, "backward_error", (), 1e-3),
                (job, "det_sign", (), 0),
                (job, "log_abs_det", (), 1e4),
                (job, "rcond", (), 2),
                (job, "status", (), SINGULAR),
                (job, "status", (), INCONSISTENT),
            ]
    assert_each_is_caught(cases, "--recompute", recompute)


def test_spoilt_complex_systems_families_and_shared_matrices(rng):
    a, b = rng.normal(size=(2, 40, 40)) + 1j * rng.normal(size=(2, 40, 40)), rng.normal(size=(2, 40, 1))
    cases = []
    for matrix in {"a": a}, {"a": a[0]}, {"terms": a, "coefficients": np.array([[1, 2j], [3, 4]])}:
        job = {"kind": "solve", "b": b, "outputs": "x, inverse", **matrix}
        cases += [
            (job, "x", (1, 39, 0), lambda value: value + 1e-9j),
            (job, "inverse", (1, 3, 5), np.conj),
            (job, "det_sign", 1, lambda value: value * np.exp(1e-6j)),
            (job, "det_sign", 0, lambda value: value * 1.001),
            (job, "log_abs_det", 1, lambda value: value + 1e-6),
            (job, "rcond", 1, lambda value: value / 20),
        ]
    assert_each_is_caught(cases)


def test_a_column_far_smaller_than_the_others_counts_as_much(rng):
    b = rng.normal(size=(80, 300))
    b[:, 17] *= 1e-150
    job = {"kind": "solve", "a": rng.normal(size=(80, 80)), "b": b}
    assert_each_is_caught([(job, "x", (3, 17), lambda value: value * 1.001)], "--recompute", "never")


def test_a_plain_inversion_shows_spoilt_scalars(rng):
    job = {"kind": "solve", "a": rng.normal(size=(4, 40, 40)), "b": rng.normal(size=(4, 40))}
    singular = {"kind": "solve", "a": np.ones((3, 3)), "b": np.ones(3)}
    hilbert = {"kind": "solve", "a": 1 / (np.arange(14) + np.arange(1, 15)[:, None]), "b": np.ones(14)}
    assert_each_is_caught(
        [
            (job, "det_sign", 2, lambda value: -value),
            (job, "log_abs_det", 3, lambda value: value + 1e-6),
            (job, "rcond", 1, 1),
            (job, "rcond", 0, lambda value: value / 20),
            (singular, "x", 1, 0),
            (singular, "rcond", (), 0.5),
            (singular, "status", (), OK),
            (hilbert, "backward_error", (), 1e-9),
        ]
    )
    with h5py.File("out.h5") as file:
        assert file["case7/status"][()] == ILL_CONDITIONED


@pytest.mark.parametrize("modulus", [2, 3, 2039, 65521, BIG_PRIME])
def test_random_vectors_show_spoilt_eliminations(rng, modulus):
    a = of_rank(rng, modulus, 30, 45, 20)
    wide = rref_job(a, modulus, "rref, x, nullspace", b=np.hstack([a[:, 40:], np.eye(30, 1, -29, np.uint64)]))
    square = rref_job(of_rank(rng, modulus, 25, 25, 25), modulus, "inverse")
    change = next_residue(modulus)
    free = [(wide, "rref", (rng.integers(20), rng.integers(20, 45)), change) for _ in range(40)]
    cases = [
        (wide, "rref", (25, 44), 1),
        (wide, "rref", (3, 7), 1),
        (wide, "rref", (3, 3), 0),
        (wide, "rref", (0, 44), modulus),
        (wide, "x", (19, 4), change),
        (wide, "x", (20, 0), 1),
        (wide, "x", (7, 5), 0),
        (wide, "nullspace", (24, 0), change),
        (wide, "nullspace", (2, 22), 0),
        (wide, "nullspace", (30, 1), 1),
        (wide, "rank", (), 19),
        (wide, "rank", (), 21),
        (wide, "pivot_cols", 19, 20),
        (wide, "pivot_rows", 4, 5),
        (wide, "status", (), OK),
        (wide, "modulus", (), 5),
        (square, "inverse", (24, 3), change),
        (square, "det", (), 0),
    ]
    assert_each_is_caught(free + cases, "--recompute", "never")


def test_a_plain_elimination_shows_what_vectors_cannot(rng):
    low = rref_job(of_rank(rng, 101, 30, 45, 20), 101, "none")
    square = rref_job(of_rank(rng, 101, 25, 25, 25), 101, "none")
    lone_unknown = rref_job(np.array([[1], [2]]), 101, "x", b=np.array([[3, 0], [6, 1]]))
    assert_each_is_caught(
        [
            (low, "pivot_cols", 19, 20),
            (low, "pivot_rows", 19, 25),
            (square, "det", (), 2),
            (lone_unknown, "x", (0, 0), 2**32 - 1),
        ]
    )


def test_an_overstated_rank_is_caught_or_declared_unproved(rng):
    write({"job": rref_job(of_rank(rng, 7, 6, 6, 5), 7, "rref")})
    run()
    with h5py.File("out.h5", "r+") as file:
        for name, value in {"rank": 6, "det": 1, "rref": np.eye(6)}.items():
            file["job"][name][...] = value
        file["job/pivot_cols"][5] = file["job/pivot_rows"][5] = 5
    assert re.search(r"not proved +1 +rank, pivots", verify("--recompute", "never").stdout)
    assert "/job/rank: after eliminating with these pivots, row 5 of a has 0 where" in verify(code=1).stderr


def test_spoilt_products_are_caught_for_any_modulus(rng):
    cases = []
    semiprime = 4294967291 * 4294967279
    for modulus in (2, 4, 6, 103, 998244353, 2**32, 2**63, 3**40, semiprime, 65521**4, BIG_PRIME, 2**64 - 1):
        for wrap, lengths in (
            ("none", (7, 9)),
            ("none", (1500, 40)),
            ("cyclic", (1100,) * 2),
            ("negacyclic", (64,) * 2),
        ):
            a, b = (residues(rng, modulus, length) for length in lengths)
            job = {"kind": "polymul", "a": a, "b": b, "modulus": np.uint64(modulus), "wrap": wrap}
            # Errors that vanish modulo a factor, which evaluation modulo m alone often misses.
            factor = next((f for f in (2, 3, 65521, 4294967279) if modulus % f == 0), modulus)
            for index, step in ((0, 1), (-1, modulus // factor), (5, modulus - modulus // factor)):
                cases.append(
                    (job, "c", index, lambda value, step=step, modulus=modulus: (value + step) % modulus)
                )
    assert_each_is_caught(cases)


def test_an_error_that_vanishes_at_every_residue_is_caught(rng):
    write(
        {"job": {"kind": "polymul", "a": residues(rng, 2, 3000), "b": residues(rng, 2, 3000), "modulus": 2}}
    )
    run()
    with h5py.File("out.h5", "r+") as file:
        for degree in (1, 4096):  # x^4096 - x is 0 on all of GF(4096)
            file["job/c"][degree] ^= 1
    assert accused(verify(code=1)) == {"job"}


def test_spoilt_scans_are_caught(rng):
    cases = []
    for x in (rng.uniform(0.5, 1.5, (3, 40, 150)), rng.integers(1, 9, (3, 40, 150)) * 2 + 1):
        for values in (x, x.astype(np.float32 if x.dtype == float else np.uint8)):
            for op in ("sum", "prod", "min", "max"):
                for axis in range(3):
                    job = {"kind": "scan", "x": values, "op": op, "axis": axis, "overflow": "wrap"}
                    job |= {"exclusive": bool(rng.integers(2)), "reverse": bool(rng.integers(2))}
                    index = (1, rng.integers(1, 39), rng.integers(1, 149))
                    cases.append(
                        (job, "y", index, (lambda y: y * 1.001) if x.dtype == float else lambda y: y ^ 1)
                    )
    with_nan = {"kind": "scan", "x": np.array([1, np.inf, 2, np.nan, 3])}
    assert_each_is_caught(
        [*cases, (with_nan, "y", 2, 1e308), (with_nan, "y", 4, np.inf), (with_nan, "y", 0, np.nan)]
    )


def knapsack_job(rng, count, top, outputs):
    weights = rng.integers(1, top, count)
    values = weights + top // 10
    return {
        "kind": "knapsack",
        "weights": weights,
        "values": values,
        "capacity": weights.sum() // 3,
        "outputs": outputs,
    }


def test_spoilt_knapsacks_are_caught(rng):
    cases = []
    for count, top in ((30, 100), (14, 2**55)):
        for outputs in ("taken", "none"):
            job = knapsack_job(rng, count, top, outputs)
            cases += [(job, "value", (), lambda value, step=step: value + step) for step in (-1, 1)]
            cases += [
                (job, "weight", (), lambda weight: weight // 2),
                (job, "weight", (), job["capacity"] + 1),
            ]
        cases.append((knapsack_job(rng, count, top, "taken"), "taken", 3, lambda flag: 1 - flag))
    profile, table = (knapsack_job(rng, 30, 100, outputs) for outputs in ("profile", "table"))
    cases += [
        (profile, "profile", 200, lambda value: value + 1),
        (profile, "weight", (), lambda weight: weight - 1),
        (profile, "capacity", (), 7),
        (table, "table", (17, 100), lambda value: value - 1),
        (table, "table", (0, 0), 1),
    ]
    assert_each_is_caught(cases)


def test_a_set_that_adds_up_but_is_not_optimal_is_caught():
    job = {"kind": "knapsack", "weights": np.array([5, 4, 4]), "values": np.array([7, 5, 5]), "capacity": 8}
    write({"job": job})
    run()
    with h5py.File("out.h5", "r+") as file:
        for name, value in {"taken": [1, 0, 0], "value": 7, "weight": 5}.items():
            file["job"][name][...] = value
    assert "/job/value: is 7, but a set worth 10 fits" in verify("--recompute", "never", code=1).stderr


@pytest.mark.parametrize("order", ["C", "F"])
def test_problems_too_large_for_a_chunk_are_read_by_tiles(rng, order):
    def stored(matrix):
        return flipped(matrix) if order == "F" else matrix

    def at(*index):
        return index[::-1] if order == "F" else index

    solve = {
        "kind": "solve",
        "a": stored(rng.normal(size=(60, 60))),
        "b": stored(rng.normal(size=(60, 75000))),
    }
    rref = rref_job(stored(residues(rng, 5, 12, 400000)), 5, "rref, nullspace", max_nullity=11)
    table = knapsack_job(rng, 700, 60, "table")
    long_lines = {
        "kind": "scan",
        "x": stored(rng.random((3, 1500000), np.float32)),
        "axis": 1,
        "reverse": True,
    }
    many_lines = long_lines | {"axis": 0}
    cases = [
        (solve, "x", at(59, 74999), 0),
        (rref, "rref", at(11, 399999), next_residue(5)),
        (rref, "nullspace", at(10, 1), next_residue(5)),
        (table, "table", at(700, 5), -1),
        (long_lines, "y", at(0, 7), 0),
        (many_lines, "y", at(0, 1499999), 9),
    ]
    assert_each_is_caught([(job | {"order": order}, *rest) for job, *rest in cases], "--recompute", "never")


def test_the_report_says_what_was_proved_and_what_was_not(rng):
    write(
        {
            "small": {"kind": "solve", "a": rng.normal(size=(9, 4, 4))},
            "large": {"kind": "solve", "a": np.eye(1100)},
        }
    )
    run()
    report = verify(ranks=2).stdout
    assert re.search(r"proved +9 +det_sign and log_abs_det agree", report)
    assert re.search(r"tested +1 +inverse keeps", report)
    assert re.search(r"tested +1 +det_sign and log_abs_det are those of factors", report)
    assert report.count("10 passed, 0 wrong\n") == 1
    assert "0 passed, 0 wrong, 10 unchecked" in verify("--recompute", "never").stdout
    assert "not proved" not in verify("--recompute", "always").stdout
    assert verify("--quiet").stdout == ""


def batch_with_one_bad_modulus(rng):
    write(
        {"job": rref_job(residues(rng, 9, 6, 5, 5), 0, "rref") | {"modulus": np.array([2, 3, 4, 5, 7, 11])}}
    )


def test_problems_without_an_answer_are_counted(rng):
    batch_with_one_bad_modulus(rng)
    run(code=1)
    assert "5 passed, 0 wrong, 1 without an answer" in verify(code=1).stdout
    with h5py.File("out.h5", "r+") as file:
        file["job/status"][2] = OK
    assert "the modulus is not prime (problem 2 has a wrong result)" in verify(code=1).stderr


def test_shards_and_chosen_jobs_count_only_their_own_problems(rng):
    write({name: rref_job(residues(rng, 7, 6, 5, 5), 7, "rref") for name in ("first", "second", "third")})
    assert "9 passed, 0 wrong\n" in run("--shard", "1/2", "--verify").stdout
    assert "9 passed, 0 wrong\n" in verify().stdout
    assert "6 passed, 0 wrong\n" in run("--only", "second", "--verify").stdout
    assert "12 without an answer" in verify(code=1).stdout
    verify("--only", "second")


def test_run_verifies_what_earlier_runs_wrote_and_changes_nothing(rng):
    write({"job": {"kind": "scan", "x": rng.integers(9, size=50)}})
    run()
    with h5py.File("out.h5", "r+") as file:
        file["job/y"][20] = -1
    resume()
    done = resume("--verify", ranks=2, code=1)
    assert len(messages(done.stderr)) == 1
    assert "out.h5:/job/y: element 20 in the file's order is -1" in done.stderr
    with h5py.File("out.h5") as file:
        assert (file["job/y"][20], file["job/status"][()]) == (-1, OK)


def test_a_run_that_is_stopped_before_it_has_verified_does_not_pass(rng):
    write({"job": {"kind": "scan", "x": rng.integers(9, size=50)}})
    run()
    done = resume("--verify", "--time-limit", "0.001s", ranks=2, code=1)
    assert "stopped by the time limit while verifying" in done.stderr


def test_results_of_other_problems_are_named_as_such(rng):
    write({"job": {"kind": "scan", "x": rng.integers(9, size=50)}})
    run()
    write({"job": {"kind": "scan", "x": rng.integers(9, size=50)}})
    assert "in.h5: has changed, or is not the input that out.h5 was made from" in verify(code=1).stderr
    write({"job": {"kind": "scan", "x": np.arange(40)}, "more": {"kind": "scan", "x": np.arange(3)}})
    told = verify(code=2).stderr
    assert "out.h5:/job/y: has shape (50); the job in in.h5 calls for (40)" in told
    assert "out.h5:/more: is missing" in told


def test_misuse_is_refused(rng):
    write({"job": {"kind": "scan", "x": rng.integers(9, size=50)}})
    assert "out.h5" in verify(code=2).stderr
    shutil.copy("in.h5", "out.h5")
    assert "out.h5: is no result file" in verify(code=2).stderr
    assert "it must be auto, always or never" in verify("--recompute", "sometimes", code=2).stderr
    assert quintet("verify", "in.h5").returncode == 2


def test_results_without_a_digest_can_be_verified(rng):
    write({"job": {"kind": "scan", "x": rng.integers(9, size=50)}})
    run()
    with h5py.File("out.h5", "r+") as file:
        del file.attrs["quintet_input_digest"]
    assert "1 passed" in verify().stdout
