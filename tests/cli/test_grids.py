"""Batch axes that broadcast, and labels that are datasets."""

import csv
import io
import json

import h5py
import numpy as np
import pytest
from runner import (
    DEVICE,
    INVALID,
    OK,
    flipped,
    messages,
    quintet,
    read,
    resume,
    run,
    solve,
    tasks_kept_and_dealt,
    write,
)
from sweeps import assert_complete, assert_finished_ones_agree, mark

OWN_AXES = dict(a=2, b=1, terms=3, coefficients=1, weights=1, values=1, modulus=0, capacity=0)


def grids(rng):
    def draw(*shape):
        return rng.integers(1, 99, shape)

    return {
        "family": dict(kind="solve", terms=rng.random((2, 1, 3, 4, 4)), coefficients=rng.random((5, 3))),
        "knapsacks": dict(
            kind="knapsack", weights=draw(3, 1, 1, 9), values=draw(2, 1, 9), capacity=draw(4) * 3
        ),
        "none": dict(kind="rref", a=draw(3, 1, 2, 2), modulus=np.zeros(0, int)),
        "products": dict(
            kind="polymul", a=draw(3, 1, 6), b=draw(4, 5), modulus=np.array([[7], [10], [2**40]])
        ),
        "ranks": dict(kind="rref", a=draw(7, 1, 40, 41), modulus=np.array([2, 3, 65521])),
        "solves": dict(kind="solve", a=rng.random((2, 1, 3, 5, 5)), b=rng.random((1, 4, 3, 5))),
    }


def as_flat_batch(job):
    """The same problems along one axis, and the shape of their grid."""
    axes = OWN_AXES | dict(a=1) if job["kind"] == "polymul" else OWN_AXES
    own = {name: job[name].shape[job[name].ndim - axes[name] :] for name in job if name in axes}
    grid = np.broadcast_shapes(*(job[name].shape[: job[name].ndim - axes[name]] for name in own))
    flat = {
        name: np.broadcast_to(job[name], grid + shape).reshape(np.prod(grid), *shape)
        for name, shape in own.items()
    }
    return job | flat, grid


def expected_of(jobs, code=0):
    flat = {name: as_flat_batch(job) for name, job in jobs.items()}
    write({name: job for name, (job, _) in flat.items()})
    run(code=code)
    return {
        name: {key: value.reshape(flat[name][1] + value.shape[1:]) for key, value in outputs.items()}
        for name, outputs in read().items()
    }


def rows(path="out.h5"):
    done = quintet("show", path, "--csv")
    assert done.returncode == 0, done.stderr
    return list(csv.DictReader(io.StringIO(done.stdout)))


def merge_shards(count, code=0):
    parts = [f"part{i}.h5" for i in range(count)]
    for i, part in enumerate(parts):
        quintet("run", "in.h5", "-o", part, "--shard", f"{i}/{count}", "--device", DEVICE)
    assert quintet("merge", *parts, "-o", "merged.h5").returncode == code
    return parts


@pytest.mark.parametrize("ranks, distribute", [(1, "auto"), (3, "auto"), (2, "always")])
def test_a_grid_gives_what_its_flat_batch_does(rng, ranks, distribute):
    jobs = grids(rng)
    expected = expected_of(jobs)
    solve(jobs, ranks, distribute)
    assert_complete(expected)
    assert quintet("check", "in.h5").returncode == 0


def test_shards_and_resuming(rng):
    expected = solve(grids(rng))
    for part in merge_shards(4):
        assert_finished_ones_agree(read(part), expected)
        assert ", 0 wrong" in quintet("verify", "in.h5", part).stdout
    assert_complete(expected, "merged.h5")
    mark("ranks", np.s_[1:6:2, 1])
    mark("knapsacks", np.s_[:, 1, ::3])
    assert ", 0 wrong" in resume("--verify").stdout
    assert_complete(expected)


@pytest.mark.parametrize("flags, ranks", [([], 1), ([], 2), (["--distribute", "always"], 2)])
def test_long_runs_of_one_matrix_share_it(rng, flags, ranks):
    """Copies for each problem would take 17 MiB in every row."""
    a, b = rng.random((3, 1, 150, 150)) + 9 * np.eye(150), rng.random((1, 100, 150))
    a[1, 0, 2, 3] = b[0, 7, 5] = np.nan
    write({"job": dict(kind="solve", a=a, b=b)})
    assert "198 passed, 0 wrong" in run("--verify", *flags, ranks=ranks, code=1).stdout
    out = read()["job"]
    answered = ~np.isnan(a).any(axis=(2, 3)) & ~np.isnan(b).any(axis=2)
    assert (out["status"] == np.where(answered, OK, INVALID)).all()
    np.testing.assert_allclose(
        (a @ out["x"][..., None])[..., 0][answered], np.broadcast_to(b, out["x"].shape)[answered], atol=1e-9
    )
    causes = [row["cause"].split(":")[0] for row in rows()]
    assert (causes[7], causes[100], causes[199], causes[207]) == (
        "b[0,7,5]",
        "a[1,0,2,3]",
        "a[1,0,2,3]",
        "b[0,7,5]",
    )
    done = quintet("check", "in.h5")
    assert done.returncode == 1 and "102" in done.stdout + done.stderr


def test_a_fault_in_a_repeated_input_spoils_its_problems_alone(rng):
    a = rng.integers(0, 9, (3, 1, 2, 2)).astype(float)
    a[2, 0, 1, 0] = 0.5
    write({"job": dict(kind="rref", a=a, modulus=np.array([2, 4, 5]))})
    run(code=1)
    places = [row["cause"].split(":")[0] for row in rows()]
    assert places == ["", "modulus[1]", ""] * 2 + ["a[2,0,1,0]"] * 3
    assert (
        [row["modulus"] for row in rows()] == [row["modulus"] for row in rows("in.h5")] == ["2", "4", "5"] * 3
    )


def test_column_major(rng):
    a, primes = rng.integers(0, 99, (1, 4, 3, 5)), np.array([2, 3, 5])
    expected = solve({"job": dict(kind="rref", a=a, modulus=primes[:, None])})["job"]
    found = solve({"job": dict(kind="rref", a=flipped(a), modulus=primes[None, :, None], order="F")})["job"]
    assert (flipped(found["rref"]) == expected["rref"][None]).all() and found["rank"].shape == (1, 3, 4)
    vector = solve({"job": dict(kind="rref", a=flipped(a[0, :3]), modulus=primes[:, None], order="F")})["job"]
    assert vector["rank"].tolist() == expected["rank"].diagonal().tolist()


@pytest.mark.parametrize(
    "shape, rhs, x",
    [
        ((3,), "auto", (2, 4, 3)),
        ((3, 5), "auto", (2, 4, 3, 5)),
        ((2, 1, 3), "auto", (2, 4, 3)),
        ((1, 4, 3, 1), "auto", (2, 4, 3, 1)),
        ((4, 3), "vector", (2, 4, 3)),
        ((4, 3, 2), "matrix", (2, 4, 3, 2)),
    ],
)
def test_how_the_sides_are_read(rng, shape, rhs, x):
    job = dict(kind="solve", a=rng.random((2, 4, 3, 3)), b=rng.random(shape), rhs=rhs)
    assert solve({"job": job})["job"]["x"].shape == x


@pytest.mark.parametrize(
    "job, words",
    [
        (dict(kind="solve", a=np.ones((2, 1, 3, 3)), b=np.ones((1, 3, 3))), "set the option rhs"),
        (
            dict(kind="rref", a=np.ones((2, 3, 1, 1)), modulus=np.ones(2)),
            "has the batch axes (2), but a has shape (2, 3, 1, 1)",
        ),
        (
            dict(kind="polymul", a=np.ones((70000, 1, 1)), b=np.ones((70000, 1)), modulus=2),
            "the limit is 2^32 problems",
        ),
    ],
)
@pytest.mark.parametrize("command", [["run", "-o", "out.h5"], ["check"]])
def test_refusals(job, words, command):
    write({"job": job})
    done = quintet(*command, "in.h5")
    assert done.returncode == 2 and words in messages(done.stderr)[0].replace(",)", ")")


def test_labels_reach_the_results_and_the_table(rng):
    labels = dict(
        user_size=np.array([[2**63], [7]], np.uint64),
        user_name=np.array(["=1+1", 'a,"b"', "é"], h5py.string_dtype()),
        user_code=np.array([[b"x"], [b"yz"]]),
        user_flag=np.array([[True, False, True]] * 2),
        user_shift=np.array([1 - 2j, 0, 3j]),
        user_all=np.array(0.5),
    )
    others = dict(user_long=np.arange(5), user_wide=np.ones((1, 2, 3)), user_records=np.zeros(3, "i4,f8,i2"))
    write({"job": dict(kind="rref", a=np.ones((2, 1, 2, 2)), modulus=np.array([2, 3, 5])) | labels | others})
    with h5py.File("in.h5", "r+") as file:
        file["job"].create_dataset("user_packed", data=np.int16([1, 2, 3]), compression=1).attrs[
            "scale_factor"
        ] = 0.25
        file["job"].create_dataset("user_unwritten", (3,), float)
    warnings = run().stderr
    assert "user_unwritten: was never written" in warnings
    assert (
        "user_long: is left out of the results: its shape (5) does not broadcast to the batch's (2, 3)"
        in warnings
    )
    assert "user_wide: is left out" in warnings
    merge_shards(2)
    for path in ("out.h5", "merged.h5", "part1.h5", "in.h5"):
        table = rows(path)
        found = {name[5:]: [row[name] for row in table] for name in table[0] if name.startswith("user_")}
        assert found == dict(
            size=[str(2**63)] * 3 + ["7"] * 3,
            name=["'=1+1", 'a,"b"', "é"] * 2,
            code=["x"] * 3 + ["yz"] * 3,
            flag=["true", "false", "true"] * 2,
            shift_real=["1.0", "0.0", "0.0"] * 2,
            shift_imag=["-2.0", "0.0", "3.0"] * 2,
            all=["0.5"] * 6,
            packed=["0.25", "0.5", "0.75"] * 2,
        )
    with h5py.File("in.h5") as given, h5py.File("merged.h5") as file:
        for name in labels:
            assert (
                np.array_equal(file["job"][name], given["job"][name])
                and file["job"][name].dtype == given["job"][name].dtype
            )
    job = json.loads(quintet("show", "out.h5", "--json").stdout)["jobs"][0]
    assert (job["batch_shape"], job["results"][5]["user_name"]) == ([2, 3], "é")
    assert "user_name" in quintet("show", "out.h5").stdout


def test_long_labels_and_those_of_column_major_languages():
    count = 5000
    job = dict(
        kind="polymul", a=np.ones((3, 1, 1)), b=np.ones((count, 1)), modulus=2, user_j=np.arange(count)
    )
    vector = dict(
        kind="rref", a=np.ones((2, 2)), modulus=np.array([[2, 3]]), user_j=np.array([[8], [9]]), order="F"
    )
    solve({"a": job, "b": vector})
    assert [int(row["user_j"]) for row in rows()] == [*range(count)] * 3 + [8, 9]


def test_like_jobs_share_tasks_and_keep_their_own_answers(rng):
    jobs = {}
    for i in range(90):
        n = 3 + i % 2
        a = rng.integers(0, 99, (n, n))
        jobs[f"{i:02}"] = [
            dict(kind="solve", a=a + 0.5 * np.eye(n), b=a[0]),
            dict(kind="rref", a=a, modulus=[2, 7, 65521, 6, 2**61 - 1][i % 5]),
            dict(kind="polymul", a=a[0], b=a[1].astype("S"), modulus=[7, 9][i % 4 // 2]),
        ][i % 3]
    jobs["42"]["a"][1, 2] = np.nan
    write(jobs)
    done = run("--verify", ranks=2, code=1)
    assert "83 passed, 0 wrong" in done.stdout
    assert tasks_kept_and_dealt(done)[1] < 30
    causes = {row["job"]: row["cause"].split(":")[0] for row in rows() if row["cause"]}
    assert causes == {"/42": "a[1,2]"} | {f"/{i}": "modulus" for i in range(13, 90, 15)}


@pytest.mark.parametrize(
    "flags",
    [
        ["rref", "--modulus", "5,7", "--nrhs", "1"],
        ["knapsack", "--capacity", "900,2000", "--dtype", "float64"],
    ],
)
def test_gen_makes_a_grid_of_the_same_problems(flags):
    found = {}
    for batch in ("count", "grid"):
        assert (
            quintet(
                "gen", *flags, "--n", "6", "--count", "3", "--batch", batch, "-o", "in.h5", "--force"
            ).returncode
            == 0
        )
        run("--verify")
        found[batch] = sorted(read().values(), key=lambda job: job[flags[1][2:]].min())
    output = "x" if flags[0] == "rref" else "value"
    (grid,) = found["grid"]
    assert (grid[output] == np.stack([job[output] for job in found["count"]], axis=1)).all()
    assert output == "x" or (grid[output] % 1 != 0).all()


def test_labels_in_other_files_are_named_and_raw_ones_left_out():
    write({"job": dict(kind="rref", a=np.eye(2), modulus=np.array([2, 3]))})
    write({"/": dict(x=np.array([8, 9]))}, "other.h5")
    np.array([8, 9]).tofile("raw")
    with h5py.File("in.h5", "r+") as file:
        file["job/user_linked"] = h5py.ExternalLink("other.h5", "x")
        file["job"].create_dataset("user_raw", (2,), int, external="raw")
    done = quintet("check", "in.h5")
    assert "other.h5" in done.stdout and "left out: user_raw" in done.stderr
    run()
    assert [name for name in read()["job"] if name.startswith("user_")] == ["user_linked"]
