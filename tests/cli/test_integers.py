"""Exact results over the integers, and entries of any size."""

import csv
import json
import re
import sys
from math import prod

import h5py
import numpy as np
import pytest
from exact import TOP_PRIMES, as_text, draw, echelon, numbers, product, reduce
from imports import imported, market
from runner import (
    INCONSISTENT,
    INVALID,
    OK,
    PENDING,
    SINGULAR,
    assert_same_bits,
    assert_same_on_all_layouts,
    flipped,
    quintet,
    read,
    resume,
    run,
    solve,
    write,
)

sys.set_int_max_str_digits(0)
EXACT = {"kind": "rref", "ring": "integers"}
PRODUCT = {"kind": "polymul", "ring": "integers"}
LIFTED = 35  # an order that neither device leaves to GMP


def stored(values):
    fits = all(-(2**63) <= value < 2**63 for value in values.flat)
    return values.astype(np.int64) if fits else as_text(values)


def assert_exact(cases, ranks=1):
    """Each case is a matrix, with sides or without. It is solved for all outputs, and for none."""
    systems = {}
    for name, case in cases.items():
        a, b = case if isinstance(case, tuple) else (case, np.ones((len(case), 1), int))
        systems[name] = a.astype(object), b.astype(object)
    jobs = {}
    for name, (a, b) in systems.items():
        outputs = "rref, x, nullspace" + ", inverse" * (a.shape[0] == a.shape[1])
        jobs[name] = EXACT | {"a": stored(a), "b": stored(b), "outputs": outputs}
        jobs[f"{name}_bare"] = EXACT | {"a": stored(a)}
    results = solve(jobs, ranks)
    for name, (a, b) in systems.items():
        expected = echelon(a, b)
        for found in results[name], results[f"{name}_bare"]:
            rank = found["rank"]
            assert (rank, found["pivot_cols"].tolist()) == (expected["rank"], expected["pivot_cols"]), name
            assert len(reduce(a[found["pivot_rows"][:rank]][:, found["pivot_cols"][:rank]], rank)[1]) == rank
            assert "det" not in expected or numbers(found["det"]) == expected["det"], name
        found = results[name]
        for output in expected.keys() & {"rref", "x", "inverse", "nullspace"}:
            assert (numbers(found[output]), numbers(found[f"{output}_den"])) == expected[output], (
                name,
                output,
            )
        is_singular = expected["det"] == 0 if "det" in expected else False
        is_inconsistent = any(None in row for row in expected["x"][0])
        assert a.shape[1] == 0 or found["status"] == max(
            SINGULAR * is_singular, INCONSISTENT * is_inconsistent
        )
    return results


def of_rank(rng, rows, cols, rank, bits=4):
    """With zero rows, repeated columns and late pivots."""
    a = draw(rng, bits, rows, rank) @ draw(rng, bits, rank, cols)
    a[0], a[:, 0], a[:, 3], a[1 : rows // 2, 1] = 0, 0, 3 * a[:, 2], 0
    return a


@pytest.mark.parametrize("n", [7, LIFTED])
def test_all_shapes_and_ranks(rng, n):
    low = of_rank(rng, n + 9, n + 4, n - 3)
    results = assert_exact(
        {
            "square": (draw(rng, 8, n, n), draw(rng, 20, n, 11)),
            "extremes": (draw(rng, 63, n, n), np.full((n, 1), -(2**63))),
            "singular": of_rank(rng, n, n, n - 2),
            "wide": of_rank(rng, n, n + 12, n)[1:],
            "tall": draw(rng, 5, n + 20, n),
            "low": (low, np.stack([low @ draw(rng, 9, n + 4), draw(rng, 3, n + 9), 0 * low[:, 0]], 1)),
            "zero": np.zeros((n, n), int),
            "permutation": -np.eye(n, dtype=int)[rng.permutation(n)],
            "small_answer": (a := draw(rng, 30, n, n), a @ draw(rng, 2, n, 2)),
        }
    )
    assert_same_on_all_layouts(results, [(3, "always"), (2, "never")])


def test_empty_and_tiny_matrices():
    shapes = [(0, 0), (0, 3), (3, 0), (1, 1), (1, 4), (4, 1)]
    assert_exact({f"shape{m}x{n}": np.full((m, n), -6) for m, n in shapes})


def test_unlucky_primes_change_nothing(rng):
    n, unlucky = LIFTED, prod(TOP_PRIMES)
    a = draw(rng, 3, n, n)
    vanishing, late, hidden = a.copy(), draw(rng, 3, n, n + 3), draw(rng, 3, n + 2, n)
    vanishing[5] = vanishing[4] + unlucky * vanishing[5]
    late[:, 2] = late[:, 1] + unlucky * late[:, 2]
    hidden[-1] = hidden[0]
    side = hidden @ draw(rng, 3, n, 1)
    side[-1] += TOP_PRIMES[0] ** 40  # it has a solution to forty digits
    first_row = a.copy()
    first_row[0, 0] = unlucky
    remaindering = [p for p in range(2**22 + 1, 2**22 + 400, 2) if all(p % q for q in range(3, 2100, 2))]
    assert_exact(
        {
            "rank": vanishing,
            "multiple": TOP_PRIMES[0] * a,
            "columns": late,
            "sides": (hidden, side),
            "row": first_row,
            "det": np.diag(np.array([*remaindering[:9], 2**30 + 3, 2**30 + 7] * 4, object)[:n]) @ a,
        }
    )


@pytest.mark.parametrize("n", [5, LIFTED])
def test_huge_entries_beside_small_ones(rng, n):
    one, edges = draw(rng, 4, n, n), draw(rng, 2, n, n)
    one[3, 1] = -(3**900)
    for i, bits in enumerate((63, 64, 127, 128, 61)):
        edges[i, :4] = 2**bits, 2**bits - 1, -(2**bits), -(2**bits) - 1
    results = assert_exact({"one": one, "edges": edges, "sides": (draw(rng, 3, n, n), draw(rng, 3000, n, 2))})
    assert results["one"]["inverse"].itemsize < (1500 + 8 * n) / 4  # the bound is by rows


def test_determinants_of_many_small_factors(rng):
    n = 90
    left, right = (np.tril(rng.integers(-3, 4, (n, n)), -1) + np.eye(n, dtype=int) for _ in range(2))
    diagonals = {"twos": [2] * n, "smooth": rng.choice([-6, 2, 3, 10], n).tolist(), "unimodular": [1] * n}
    jobs = {name: EXACT | {"a": left @ np.diag(d) @ right.T} for name, d in diagonals.items()}
    hadamard = np.array([[(-1) ** (i & j).bit_count() for j in range(64)] for i in range(64)])
    results = solve(jobs | {"tight": EXACT | {"a": hadamard}}, ranks=3, distribute="always")
    assert {name: numbers(results[name]["det"]) for name in jobs} == {
        k: prod(d) for k, d in diagonals.items()
    }
    assert numbers(results["tight"]["det"]) == 64**32


def test_long_fractions_and_unsigned_entries(rng):
    a, b = draw(rng, 400, LIFTED, LIFTED), draw(rng, 10, LIFTED)
    unsigned = rng.integers(2**63, 2**64, (LIFTED, LIFTED), np.uint64)
    results = solve({"long": EXACT | {"a": as_text(a), "b": stored(b)}, "unsigned": EXACT | {"a": unsigned}})
    assert (a @ numbers(results["long"]["x"]) == b * numbers(results["long"]["x_den"])).all()
    assert numbers(results["unsigned"]["det"]) == reduce(unsigned, LIFTED)[2]


@pytest.mark.parametrize("n", [4, LIFTED])
def test_batches_shared_matrices_and_order_f(rng, n):
    a, b = draw(rng, 70, 5, n, n), draw(rng, 6, 5, n, 2)
    a[2, 0] = 0
    jobs = {
        "each": EXACT | {"a": as_text(a), "b": stored(b)},
        "shared": EXACT | {"a": as_text(a[0]), "b": stored(b)},
        "flipped": EXACT | {"a": flipped(as_text(a)), "b": flipped(b.astype(float)), "order": "F"},
    }
    results = solve(jobs)
    for name in jobs:
        found = results[name]
        for i in range(5):
            x = found["x"][i].T if name == "flipped" else found["x"][i]
            expected = echelon(a[0 if name == "shared" else i], b[i])
            assert (numbers(x), numbers(found["x_den"][i])) == expected["x"]
            assert numbers(found["det"][i]) == expected["det"]
    assert_same_on_all_layouts(results, [(3, "auto"), (2, "always")])


def test_a_null_space_that_is_cut_short_has_its_own_denominator():
    a = np.hstack([np.diag([2] * 39 + [3]), np.eye(40, 30, dtype=int)[:, ::-1]])
    a[-1, -1] = 1
    found = solve({"job": EXACT | {"a": a, "outputs": "nullspace_den", "max_nullity": 2}})["job"]
    assert (found["nullspace"].shape, numbers(found["nullspace_den"])) == ((2, 70), 2)


def test_products(rng):
    cases = {}
    for bits, lengths in [
        ((0, 0), (9, 4)),
        ((12, 3), (700, 300)),
        ((62, 62), (80, 80)),
        ((63, 63), (64, 64)),
        ((1000, 1000), (100, 100)),
        ((5000, 2), (3, 150)),
        ((70000, 124), (2, 2)),
        ((9, 9), (0, 5)),
    ]:
        a, b = map(draw, (rng, rng), bits, lengths)
        for wrap in ("none", "cyclic", "negacyclic")[: 3 if len(a) == len(b) else 1]:
            cases[f"{wrap}{bits[0]}"] = a, b, wrap
            cases[f"{wrap}{bits[0]}_extreme"] = 0 * a - 2 ** bits[0], 0 * b + 2 ** bits[1] - 1, wrap
    jobs = {
        name: PRODUCT | {"a": stored(a), "b": stored(b), "wrap": wrap} for name, (a, b, wrap) in cases.items()
    }
    many, one = draw(rng, 200, 40, 90), rng.integers(2**64, size=70, dtype=np.uint64)
    results = solve(jobs | {"batch": PRODUCT | {"a": as_text(many), "b": one}})
    for name, case in cases.items():
        assert numbers(results[name]["c"]) == product(*case), name
    assert numbers(results["batch"]["c"]) == [product(a, one.astype(object)) for a in many]
    assert_same_on_all_layouts(results, [(3, "auto")])


def test_big_entries_are_reduced_by_a_modulus(rng):
    a, b, moduli = draw(rng, 300, 140, 150), draw(rng, 90, 140), [2, 65521, 2**64 - 59]
    big, plain = {}, {}
    for kind, first in ("rref", a), ("polymul", a[0]):
        job = {"kind": kind, "modulus": np.array(moduli, np.uint64)}
        big[kind] = job | {"a": as_text(first), "b": as_text(b, str, None)}
        plain[kind] = job | {"a": np.array([first % p for p in moduli], np.uint64)}
        plain[kind]["b"] = np.array([b % p for p in moduli], np.uint64)
    assert_same_bits(solve(big), solve(plain))


def test_spellings_and_storage_give_the_same_numbers():
    texts = [" +12 ", "-0X1f", "007", "-0", "0xFFffFFffFFffFFff0", "9" * 600]
    expected = [12, -31, 7, 0, 2**68 - 16, 10**600 - 1]
    with h5py.File("in.h5", "w") as file:
        for name, dtype in {"fixed": "S600", "varying": h5py.string_dtype()}.items():
            for options in {}, {"chunks": (2,), "compression": "gzip"}:
                group = file.create_group(f"{name}{len(options)}")
                group.attrs.update(PRODUCT)
                group.create_dataset("a", data=np.array(texts, dtype), **options)
                group["b"] = [1]
    run("--verify")
    assert [numbers(job["c"]) for job in read().values()] == [expected] * 4


def test_a_text_that_is_no_integer_spoils_only_its_problem():
    bad = {"1.5": '".5"', "": "no digits", "0x": "no digits", "1e9": '"e9"', "--1": '"-1"', "1 000": '" 000"'}
    a = np.array([[["3", text], ["1", "1"]] for text in [*bad, "1"]], "S")
    write({"exact": EXACT | {"a": a}, "modular": {"kind": "rref", "a": a, "modulus": 7}})
    told = run(code=1).stderr
    checked = quintet("check", "in.h5").stderr
    for i, part in enumerate(bad.values()):
        assert f"/exact/a[{i},0,1]: the text has {part}" in told
        assert f"/modular/a[{i},0,1]: the text has {part}" in checked
    found = read()["exact"]
    assert (found["status"].tolist(), numbers(found["det"])) == ([INVALID] * 6 + [OK], [None] * 6 + [2])


def test_what_cannot_be_done_is_refused():
    a, long = np.eye(2, dtype=int), "0x" + "f" * 5000000
    cases = {
        "/both/modulus: has no place": EXACT | {"a": a, "modulus": 7},
        "/neither/modulus: is missing": {"kind": "rref", "ring": "modular", "a": a},
        "/bits/a_bits: is a matrix modulo 2": EXACT | {"a_bits": np.zeros((2, 1), np.uint8), "cols": 2},
        "/den/outputs: names rref_den": {"kind": "rref", "a": a, "modulus": 7, "outputs": "rref_den"},
        "/real/a: holds text": {"kind": "solve", "a": as_text(a)},
        "/prime/modulus: holds text": {"kind": "rref", "a": a, "modulus": as_text([7])},
        "/entry/a: has a number of about 40000000 bits": PRODUCT
        | {"a": np.array([long + long[2:]], "S"), "b": a},
        "/output: its output det may have numbers of 4000000": EXACT
        | {"a": np.where(a, long.encode(), b"0")},
    }
    write({message.split(":")[0].split("/")[1]: job for message, job in cases.items()})
    told = run(code=2).stderr
    assert [message for message in cases if message not in told] == []


def test_outputs_that_cannot_fit_are_refused_with_their_size(rng):
    write({"job": EXACT | {"a": rng.integers(-(2**62), 2**62, (300, 300)), "outputs": "inverse"}})
    assert re.search(
        r"outputs may take 4\d\d.\d MiB.* is too_large", run("--memory-limit", "200M", code=1).stderr
    )


def test_shards_resuming_and_merging(rng):
    write({"job": EXACT | {"a": draw(rng, 40, 6, 3, 3).astype(int), "b": np.ones((6, 3), int)}})
    run()
    whole = read()
    with h5py.File("out.h5", "r+") as file:
        file["job/status"][2:4] = PENDING
        file["job/x"][2] = b"0x5"
    resume("--verify")
    assert_same_bits(read(), whole)
    for shard in range(2):
        assert quintet("run", "in.h5", "-o", f"{shard}.h5", "--shard", f"{shard}/2").returncode == 0
    assert numbers(read("0.h5")["job"]["det"]) == numbers(whole["job"]["det"])[:3] + [None] * 3
    assert quintet("merge", "0.h5", "1.h5", "-o", "merged.h5").returncode == 0
    assert_same_bits(read("merged.h5"), whole)


def test_show_prints_decimals():
    big = -(7**6000)
    write({"job": EXACT | {"a": as_text([[[big]], [[0]]]), "b": np.array([3])}})
    run()
    rows = list(csv.DictReader(quintet("show", "out.h5", "--csv").stdout.splitlines()))
    assert [(row["det"], row["x_den"]) for row in rows] == [(str(big), str(-big)), ("0", "")]
    summary = quintet("show", "out.h5").stdout
    assert str(big) in summary
    assert "x = -3\n" in summary
    assert str(big) in json.dumps(json.loads(quintet("show", "out.h5", "--json").stdout))


def test_import_takes_big_entries():
    big = 10**1500 + 1
    files = {
        "table.csv": f"5,{big}\n-0x10000000000000000,2.0\n",
        "signs.csv": f"{2**63},-1\n0,1\n",
        "skew.mtx": market("coordinate integer skew-symmetric", "2 2 1", f"2 1 {big}"),
        "sparse.sms": f"2 2 M\n1 1 4\n2 2 -{big}\n0 0 0\n",
    }
    expected = [[[5, big], [-(2**64), 2]], [[2**63, -1], [0, 1]], [[0, -big], [big, 0]], [[4, 0], [0, -big]]]
    exact, binary = imported(files, "--ring", "integers"), imported(files, "--modulus", "2")
    for name, a in zip(("table", "signs", "skew", "sparse"), expected, strict=True):
        assert (exact[name]["kind"], numbers(exact[name]["a"])) == ("rref", a)
        assert binary[name]["a"].tolist() == [[x % 2 for x in row] for row in a]


@pytest.mark.parametrize("kind", ["rref", "polymul"])
def test_gen_makes_big_entries(kind):
    flags = "--n", "20", "--bits", "130", "--count", "3", "--ring", "integers"
    assert quintet("gen", kind, *flags, "-o", "in.h5").returncode == 0
    entries = np.array(numbers(next(iter(read("in.h5").values()))["a"]), object)
    assert -(2**130) < entries.min() < -(2**128) < 2**128 < entries.max() < 2**130
    assert "3 passed" in run("--verify").stdout
