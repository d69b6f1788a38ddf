"""Complex systems, through files."""

import csv
import json

import h5py
import numpy as np
import pytest
from references import (
    assert_solved,
    assert_solved_stably,
    is_blank,
    member,
    normal,
    regular,
    wilkinson,
    wright,
)
from runner import (
    DEVICE,
    ILL_CONDITIONED,
    INVALID,
    OK,
    SINGULAR,
    assert_same_bits,
    flipped,
    quintet,
    read,
    run,
    solve,
    write,
)

LAYOUTS = [(1, "auto"), (3, "always")]


def phases(rng, *shape):
    return np.exp(2j * np.pi * rng.random(shape))


@pytest.mark.parametrize(("ranks", "distribute"), [*LAYOUTS, (1, "always")])
def test_regular_and_growing_systems(rng, ranks, distribute):
    jobs = {}
    for dtype in "c8", "c16":
        for n in 1, 7, 32, 33, 129, 280:
            jobs[f"regular{n}{dtype}"] = regular(rng, (n,), dtype), normal(rng, (n, 5) if n % 2 else n, dtype)
        for a in wilkinson(rng, 30), wright(50), wright(100):
            n = len(a)
            jobs[f"growing{n}{dtype}"] = (a * phases(rng, n, 1)).astype(dtype), normal(rng, n, dtype)
    results = solve(
        {name: dict(kind="solve", a=a, b=b, outputs="x, inverse") for name, (a, b) in jobs.items()},
        ranks,
        distribute,
    )
    for name, (a, b) in jobs.items():
        assert results[name]["det_sign"].dtype == "c16"
        if "growing" in name:
            assert_solved_stably(a, b, results[name], name)
        else:
            assert_solved(a, b, results[name])


@pytest.mark.parametrize(("ranks", "distribute"), LAYOUTS)
def test_bad_members_leave_the_rest_alone(rng, ranks, distribute):
    jobs = {}
    for n in 6, 40, 140:
        a, b = normal(rng, (9, n, n), "c16"), normal(rng, (9, n), "c16")
        a[1, :, n - 1] = 0
        a[2, 3, 4] = complex(1, np.nan)
        b[3, 0] = complex(1, np.inf)
        a[4, 0] = 1j * a[4, 1] + a[4, 2] + 1e-15 * a[4, 0]
        a[5], b[5] = a[0] * 2.0**1000, b[0] * 2.0**1000
        a[6], b[6] = a[0] * 2.0**-1000, b[0] * 2.0**-1000
        jobs[f"n{n}"] = dict(kind="solve", a=a, b=b)
    for name, out in solve(jobs, ranks, distribute, code=1).items():
        assert out["status"].tolist() == [OK, SINGULAR, INVALID, INVALID, ILL_CONDITIONED, OK, OK, OK, OK]
        assert_solved(jobs[name]["a"][8], jobs[name]["b"][8], member(out, 8))
        assert is_blank(out["x"][1:4]) and is_blank(out["det_sign"][2:4]) and out["det_sign"][1] == 0
        for i in 5, 6:
            assert out["x"][i] == pytest.approx(out["x"][0])
            assert (out["det_sign"][i], out["rcond"][i]) == pytest.approx(
                (out["det_sign"][0], out["rcond"][0])
            )


def test_a_side_whose_modulus_is_past_the_range(rng):
    a, b = 1e10 * regular(rng, (3,), "c16"), rng.uniform(0.9, 1, (3, 9)) * complex(1.5e308, 1.5e308)
    out = solve({"job": dict(kind="solve", a=a, b=b)})["job"]
    assert out["status"] == OK and 0 < out["backward_error"] <= 16 * np.finfo(float).eps


def as_records(z, real, imag, part="f8", reverse=False):
    records = np.empty(z.shape, [(real, part), (imag, part)][:: -1 if reverse else 1])
    records[real], records[imag] = z.real, z.imag
    return records


@pytest.mark.parametrize("distribute", ["auto", "always"])
def test_however_they_are_stored(rng, distribute):
    a, b = regular(rng, (2, 40), "c8").astype("c16"), rng.integers(9, size=(2, 40, 3))
    forms = {
        "h5py": a,
        "matlab": as_records(a, "real", "imag"),
        "jld2": as_records(a, "re", "im"),
        "imaginary_first": as_records(a, "r", "i", reverse=True),
        "big_endian": as_records(a, "r", "i", ">f8"),
        "single": as_records(a, "r", "i", ">f4", reverse=True),
    }
    jobs = {name: dict(kind="solve", a=form, b=b) for name, form in forms.items()}
    jobs["f"] = dict(kind="solve", a=flipped(a), b=flipped(b), order="F")
    jobs["real_a"] = dict(kind="solve", a=a.real.astype("f4"), b=(1j * b).astype("c8"))
    write(jobs | {"chunked": dict(kind="solve", b=b)})
    with h5py.File("in.h5", "a") as file:
        file["chunked"].create_dataset("a", data=a, chunks=(1, 16, 7), compression="gzip")
    run("--distribute", distribute, "--verify")
    out = read()
    out["f"]["x"] = flipped(out["f"]["x"])
    for name in [*forms, "chunked", "f"]:
        assert_solved(a[1], b[1], member(out[name], 1))
    assert_solved(a[1].real.astype("c8"), 1j * b[1], member(out["real_a"], 1))


def test_records_that_are_not_complex_numbers_are_refused():
    write(
        {
            "xy": dict(kind="solve", a=as_records(np.eye(2), "x", "y")),
            "sum": dict(kind="scan", x=1j * np.ones(2)),
        }
    )
    stderr = run(code=2).stderr
    assert "/xy/a: holds compound records, but not two packed floats" in stderr
    assert "/sum/x: holds complex numbers; scan takes only real numbers" in stderr


def test_show():
    solve({"z": dict(kind="solve", a=np.array([[[2j]], [[0]]]), b=np.array([2 + 4j]))})
    assert "x = 2-1j" in quintet("show", "out.h5").stdout
    rows = list(csv.DictReader(quintet("show", "out.h5", "--csv").stdout.splitlines()))
    assert [(float(row["det_sign_real"]), float(row["det_sign_imag"])) for row in rows] == [(0, 1), (0, 0)]
    shown = json.dumps(json.loads(quintet("show", "out.h5", "--json").stdout))
    assert '{"real": 0.0, "imag": 1.0}' in shown


def test_shards_merge_into_the_whole(rng):
    terms, coefficients = regular(rng, (2, 5), "c16"), normal(rng, (11, 2), "c16")
    whole = solve(
        {
            "plain": dict(kind="solve", a=regular(rng, (11, 5), "c8")),
            "family": dict(kind="solve", terms=terms, coefficients=coefficients, b=np.ones(5)),
        }
    )
    for shard in range(3):
        done = quintet("run", "in.h5", "-o", f"{shard}.h5", "--shard", f"{shard}/3", "--device", DEVICE)
        assert done.returncode == 0, done.stderr
    for out in read("1.h5").values():
        assert is_blank(out["det_sign"][out["status"] != OK])
    assert quintet("merge", "0.h5", "1.h5", "2.h5", "-o", "merged.h5").returncode == 0
    assert_same_bits(read("merged.h5"), whole)


def test_generated_systems_have_their_condition():
    done = quintet("gen", "solve", "--n=37", "--cond=1e4", "--dtype=complex64,complex128", "-o", "in.h5")
    assert done.returncode == 0, done.stderr
    for name, job in read("in.h5").items():
        assert name.endswith(job["a"].dtype.name) and job["b"].dtype == job["a"].dtype
        assert np.linalg.cond(job["a"].astype("c16")) == pytest.approx(1e4, rel=1e-2)
        assert np.linalg.norm(job["a"].imag) > 0.1 * np.linalg.norm(job["a"])
    assert " 0 wrong" in run("--verify").stdout
