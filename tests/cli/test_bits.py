"""GF(2), and its packed form through every command."""

import json
import os
from pathlib import Path

import h5py
import numpy as np
import pytest
from references import is_blank, low_rank
from runner import (
    DEVICE,
    INCONSISTENT,
    INVALID,
    OK,
    SINGULAR,
    assert_same_bits,
    assert_same_on_all_layouts,
    flipped,
    quintet,
    read,
    run,
    solve,
    write,
)
from test_verify import assert_each_is_caught

MATRICES = ["rref", "inverse", "nullspace"]


def packed_job(a, **more):
    return dict(kind="rref", a_bits=np.packbits(a & 1, axis=-1), cols=a.shape[-1], **more)


def succeeds(*arguments):
    done = quintet(*arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def bit_rows(a):
    return [int.from_bytes(row.tobytes(), "little") for row in np.packbits(a & 1, -1, "little")]


def plain_elimination(a):
    """The pivot rows and columns, and the reduced rows as integers."""
    rows, pivots = bit_rows(a), {}
    for col in range(a.shape[1]):
        found = next((i for i, row in enumerate(rows) if i not in pivots and row >> col & 1), None)
        if found is not None:
            pivots[found], pivot = col, rows[found]
            rows = [row ^ pivot if row >> col & 1 and i != found else row for i, row in enumerate(rows)]
    return list(pivots), list(pivots.values()), [rows[i] for i in pivots]


def unit_triangular(rng, n):
    return np.tril(rng.integers(2, size=(n, n)), -1) + np.eye(n)


def matrices(rng):
    """The later ones have several panels, on any device."""
    for shape in (
        (0, 0),
        (0, 9),
        (3, 0),
        (1, 1),
        (5, 8),
        (64, 64),
        (65, 129),
        (700, 5),
        (2, 9000),
        (1100, 1203),
    ):
        yield rng.integers(2, size=shape)
    yield rng.permutation(unit_triangular(rng, 1090) @ unit_triangular(rng, 1090).T).astype(int)
    yield low_rank(rng, 1300, 1300, 600)
    yield (rng.random((900, 1801)) < 0.004).astype(int)
    yield rng.integers(2, size=(800, 2500)) * (rng.random(2500) < 0.3) * (np.arange(2500) // 700 != 1)


def test_both_forms_against_plain_elimination_on_every_layout(rng):
    jobs, given = {}, list(matrices(rng))
    for i, a in enumerate(given):
        b = np.hstack([a.sum(1, keepdims=True), rng.integers(9, size=(len(a), 1 + 35 * (i % 3)))])
        fields = dict(b=b, outputs="rref, x, nullspace" + ", inverse" * (len(a) == a.shape[1]))
        fields.update(max_nullity=min(a.shape[1], 1500))
        jobs[f"a{i}"], jobs[f"bits{i}"] = dict(kind="rref", a=a, modulus=2, **fields), packed_job(a, **fields)
    results = solve(jobs)
    assert {int(out["status"]) for out in results.values()} == {OK, SINGULAR, INCONSISTENT}
    assert_same_on_all_layouts(results, [(1, "always"), (2, "always"), (5, "always")])
    for i, a in enumerate(given):
        plain, packed = results[f"a{i}"], results[f"bits{i}"]
        rows, cols, form = plain_elimination(a)
        assert plain["rank"] == len(rows) and bit_rows(plain["rref"][: len(rows)]) == form
        assert [plain[name][: len(rows)].tolist() for name in ("pivot_rows", "pivot_cols")] == [rows, cols]
        for name in set(MATRICES) & set(plain):
            entries, bits = plain.pop(name), packed.pop(f"{name}_bits")
            assert (
                is_blank(bits) if is_blank(entries) else np.array_equal(bits, np.packbits(entries, axis=-1))
            )
        del plain["modulus"]
        assert_same_bits({"": packed}, {"": plain})


@pytest.mark.parametrize("order", "CF")
def test_large_matrix_streams_in_tiles(rng, order):
    rows, cols = 2100, 68001
    form = np.hstack([np.eye(rows, dtype="u1"), rng.integers(2, size=(rows, cols - rows), dtype="u1")])
    bits = np.packbits(form, axis=-1)
    stored = flipped if order == "F" else np.asarray
    mixed = rng.permutation(np.bitwise_xor.accumulate(bits))
    fields = dict(cols=cols, order=order, outputs="rref, nullspace", max_nullity=rows + 1)
    results = solve({"large": dict(kind="rref", a_bits=stored(mixed), **fields)})
    assert np.array_equal(stored(results["large"]["rref_bits"]), bits)
    null = np.unpackbits(stored(results["large"]["nullspace_bits"]), axis=-1, count=rows)
    assert np.array_equal(null, form[:, rows : 2 * rows + 1].T)
    assert_same_on_all_layouts(results, [(3, "always")])


def test_batches_shared_matrices_and_shards(rng):
    a = rng.integers(2, size=(60, 40, 43))
    jobs = dict(
        own=packed_job(a, modulus=np.full(60, 2)),
        shared=packed_job(a[0, :, :35], b=a[:, :, 0] * (np.arange(60) == 0)[:, None], rhs="vector"),
        plain=dict(kind="rref", a=a, modulus=np.resize([2, 3], 60), cols="a label"),
    )
    results = solve(jobs)
    assert np.array_equal(
        results["own"]["rref_bits"][::2], np.packbits(results["plain"]["rref"][::2], axis=-1)
    )
    assert results["shared"]["x"][:, 0].tolist() == [1] + [0] * 59
    assert_same_on_all_layouts(results, [(3, "auto"), (2, "always")])
    for i in 0, 1:
        succeeds("run", "in.h5", "-o", f"part{i}.h5", "--shard", f"{i}/2", "--device", DEVICE)
    succeeds("merge", "part0.h5", "part1.h5", "-o", "merged.h5")
    assert_same_bits(read("merged.h5"), results)
    succeeds("verify", "in.h5", "merged.h5")
    succeeds("run", "in.h5", "-o", "merged.h5", "--resume", "--device", DEVICE)


@pytest.mark.parametrize(("order", "place"), [("C", "a_bits[1,37,1]"), ("F", "a_bits[1,1,37]")])
@pytest.mark.parametrize("distribute", ["auto", "always"])
def test_a_spare_bit_or_another_modulus_spoils_only_its_problem(rng, order, place, distribute):
    job = packed_job(rng.integers(2, size=(3, 40, 13)), modulus=np.array([2, 2, 3]), order=order)
    job["a_bits"][1, 37, 1] |= 4
    write({"job": job | {"a_bits": flipped(job["a_bits"])} if order == "F" else job})
    for done in run("--distribute", distribute, ranks=2, code=1), quintet("check", "in.h5"):
        assert place in done.stderr and "past column 12" in done.stderr and "3 is not 2" in done.stderr
    assert read()["job"]["status"].tolist() == [OK, INVALID, INVALID]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (dict(cols=None), "/job/cols: is missing"),
        (dict(cols=8), "/job/cols: is 8, but a_bits has shape (3, 2), and rows of 2 bytes hold 9 to 16"),
        (dict(cols=17), "/job/cols: is 17"),
        (dict(cols=-3), "/job/cols: is -3"),
        (dict(cols=9.5), "/job/cols: 9.5 is not a whole number"),
        (dict(a_bits=np.zeros((3, 2), int)), "/job/a_bits: is not of type uint8"),
        (dict(a=np.eye(3)), "a, which is given too"),
        (dict(outputs="inverse_bits"), "needs a square matrix"),
    ],
)
def test_refusals(change, words):
    job = packed_job(np.zeros((3, 11), int)) | change
    write({"job": {name: value for name, value in job.items() if value is not None}})
    assert words in run(code=2).stderr


def test_verify_catches_any_flipped_bit(rng):
    wide = packed_job(
        np.hstack([np.eye(10, dtype=int), rng.integers(2, size=(10, 11))]), outputs="rref, nullspace"
    )
    square = packed_job(unit_triangular(rng, 11).astype(int), outputs="inverse")
    singular = packed_job(np.ones((11, 11), int), outputs="inverse")
    places = [
        (wide, "rref_bits", row, col) for row, col in [(0, 0), (3, 1), (9, 8), (2, 10), (4, 20), (4, 21)]
    ]
    places += [
        (wide, "nullspace_bits", row, col) for row, col in [(0, 3), (0, 10), (5, 11), (5, 20), (11, 0)]
    ]
    places += [
        (square, "inverse_bits", 4, 2),
        (square, "inverse_bits", 4, 15),
        (singular, "inverse_bits", 1, 12),
    ]
    cases = [
        (job, name, (row, col // 8), lambda byte, col=col: byte ^ 128 >> col % 8)
        for job, name, row, col in places
    ]
    assert_each_is_caught(cases, "--recompute", "never")


@pytest.mark.parametrize("flags", [[], ["--rank", "7"]])
def test_gen_packs_the_same_matrices(flags):
    common = ["gen", "rref", "--rows", "9", "--cols", "21", "--nrhs", "2", "--count", "3", *flags]
    succeeds(*common, "--modulus", "2", "-o", "plain.h5")
    succeeds(*common, "--modulus", "2", "--storage", "bits", "-o", "in.h5")
    (plain,), (packed,) = read("plain.h5").values(), read("in.h5").values()
    assert np.array_equal(packed["a_bits"], np.packbits(plain["a"] & 1, axis=-1)) and "a" not in packed
    assert np.array_equal(packed["b"], plain["b"])
    run("--verify")
    done = quintet(*common, "--modulus", "2,3", "--storage", "bits", "-o", "no.h5")
    assert done.returncode == 2 and "--modulus: 3 is not 2" in done.stderr


def test_import_takes_a_bit_for_an_entry():
    entries = {
        (1, 1): 3,
        (1, 8): -1,
        (1, 9): 2,
        (2, 20001): 1,
        (700, 513): 1,
        (700, 520): 1,
        (4000, 20001): 7,
    }
    lines = [f"{i} {j} {value}" for (i, j), value in entries.items()]
    Path("checks.sms").write_text("\n".join(["4000 20001 M", *lines, "0 0 0\n"]))
    succeeds("import", "checks.sms", "--modulus", "2", "-o", "in.h5")
    assert os.path.getsize("in.h5") < 4000 * 2600
    with h5py.File("in.h5") as file:
        a = np.unpackbits(file["checks/a_bits"][()], axis=-1)
        assert file["checks"].attrs["cols"] == 20001
    assert (np.argwhere(a) + 1).tolist() == [list(place) for place, value in entries.items() if value % 2]


def test_show_prints_bits_and_tells_ones_from_blanks():
    ones = packed_job(np.ones((8, 8), int), outputs="rref, inverse")
    solve({"job": ones})
    lines = [line.strip() for line in succeeds("show", "out.h5").splitlines()]
    assert lines[lines.index("rref_bits =") + 1 :][:2] == ["11111111", "00000000"]
    assert lines[lines.index("inverse_bits =") + 1] == "--------"
    assert "[[255], [0]" in json.dumps(json.loads(succeeds("show", "out.h5", "--json", "--all")))
