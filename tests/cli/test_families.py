"""Problems that share their work: families of matrices, and one matrix with many right-hand sides."""

import h5py
import numpy as np
import pytest
from references import assert_reduced, assert_solved, is_blank, low_rank, member, normal, regular, wright
from runner import (
    INCONSISTENT,
    INVALID,
    OK,
    PENDING,
    SINGULAR,
    assert_same_on_all_layouts,
    flipped,
    quintet,
    read,
    resume,
    run,
    solve,
    write,
)

LAYOUTS = [(1, "auto"), (3, "auto"), (1, "always"), (3, "always")]


def family(rng, n, dtype, terms_axes=(), coefficients_axes=(5,)):
    """Its numbers are so short that their sums are exact."""
    terms = np.round(4 * normal(rng, (*terms_axes, 3, n, n), dtype))
    terms[..., 0, :, :] += np.round(40 * np.sqrt(n)) * rng.permutation(np.eye(n)).astype(dtype)
    coefficients = np.round(4 * normal(rng, (*coefficients_axes, 3), dtype)) / 8
    coefficients[..., 0] = 1
    return dict(kind="solve", terms=terms, coefficients=coefficients, b=normal(rng, n, dtype))


def matrices_of(job):
    return np.einsum("...t,...tij->...ij", job["coefficients"], job["terms"])


@pytest.mark.parametrize(("ranks", "distribute"), LAYOUTS)
def test_families_are_their_sums(rng, ranks, distribute):
    jobs = {}
    for n, dtype in (1, "f8"), (5, "f4"), (20, "c16"), (70, "c8"), (135, "f8"), (150, "c16"):
        jobs[f"coefficients{n}"] = family(rng, n, dtype, (), (9,)) | dict(outputs="x, inverse")
        jobs[f"terms{n}"] = family(rng, n, dtype, (2,), ())
        jobs[f"both{n}"] = family(rng, n, dtype, (2,), (2,))
        jobs[f"sides{n}"] = family(rng, n, dtype, (), ()) | dict(b=normal(rng, (6, n, 2), dtype))
        jobs[f"one{n}"] = family(rng, n, dtype, (), ())
    jobs["real_terms"] = family(rng, 40, "c16")
    jobs["real_terms"]["terms"] = jobs["real_terms"]["terms"].real.astype("i2")
    mirrored = {"f": jobs["coefficients70"] | dict(terms=flipped(jobs["coefficients70"]["terms"]), order="F")}
    results = solve(jobs | mirrored, ranks, distribute)
    assert results["f"]["x"] == pytest.approx(results["coefficients70"]["x"])
    for name, job in jobs.items():
        a, b, out = matrices_of(job), job["b"], results[name]
        for i in np.ndindex(out["status"].shape):
            own = {key: value[i] for key, value in out.items()}
            assert_solved(a[i] if a.ndim == 3 else a, b[i] if b.ndim == 3 else b, own)


@pytest.mark.parametrize(("ranks", "distribute"), [(1, "auto"), (3, "always")])
def test_bad_members_of_a_family(rng, ranks, distribute):
    jobs = {}
    for n in 4, 140:
        jobs[f"members{n}"] = job = family(rng, n, "c16")
        job["coefficients"][1], job["coefficients"][2, 1], job["coefficients"][3] = 0, np.nan, 1e308
        jobs[f"terms{n}"] = family(rng, n, "f8")
        jobs[f"terms{n}"]["terms"][2, 3, 1] = np.inf
    write(jobs)
    stderr = run("--distribute", distribute, "--verify", ranks=ranks, code=1).stderr
    for name, out in read().items():
        if "terms" in name:
            assert f"/{name}/terms[2,3,1]: Inf" in stderr and (out["status"] == INVALID).all()
            continue
        assert f"/{name}/coefficients[2,1]: NaN" in stderr
        assert out["status"][[0, 1, 2, 4]].tolist() == [OK, SINGULAR, INVALID, OK]
        assert out["status"][3] not in (OK, SINGULAR), "its sum overflows"
    assert "wrong result" not in stderr


@pytest.mark.parametrize("distribute", ["auto", "always"])
def test_terms_that_cancel(rng, distribute):
    """Plain sums in float64 lose the matrix, whether its products or their additions are rounded."""
    jobs, near_one = {}, 1 + 2.0**-30
    for n, dtype in (1, "f8"), (40, "f8"), (40, "c16"):
        a, b, large = regular(rng, (n,), dtype), normal(rng, n, dtype), 2.0**60 * np.eye(n)
        jobs[f"sums{n}{dtype}"] = (
            a,
            dict(terms=np.stack([large, a, large]), coefficients=np.array([1, 1, -1]), b=b),
        )
        coefficients = np.array([near_one, -(1 + 2.0**-29), 1])
        terms = np.stack([near_one * large, large, a - np.eye(n)])
        jobs[f"products{n}{dtype}"] = a, dict(terms=terms, coefficients=coefficients, b=b)
    results = solve({name: dict(job, kind="solve") for name, (_, job) in jobs.items()}, distribute=distribute)
    for name, (a, job) in jobs.items():
        assert_solved(a, job["b"], results[name])


def test_malformed_families_are_refused():
    terms, two = np.ones((2, 3, 3)), np.ones(2)
    cases = {
        "both/a: is given beside terms": dict(a=terms[0], terms=terms, coefficients=two),
        "lone/coefficients: is missing": dict(terms=terms),
        "few/coefficients: has 1 for each problem, but there are 2 terms": dict(
            terms=terms, coefficients=two[:1]
        ),
        "oblong/terms: has shape (2, 3, 2)": dict(terms=terms[..., :2], coefficients=two),
        "flat/terms: has shape (3, 3)": dict(terms=terms[0], coefficients=two),
        "none/terms: has shape (0, 3, 3)": dict(terms=terms[:0], coefficients=two[:0]),
        "short/b: has shape (2": dict(terms=terms, coefficients=two, b=two),
        "rows/b: has shape (5, 3), read as a matrix with 5 rows, but a has 3 rows "
        '(if each row is a right-hand side, set rhs = "vector")': dict(a=terms[0], b=np.ones((5, 3))),
    }
    write({message.split("/")[0]: dict(job, kind="solve") for message, job in cases.items()})
    stderr = run(code=2).stderr
    assert [message for message in cases if message not in stderr] == []


def test_generated_families():
    done = quintet("gen", "solve", "--n=9", "--terms=3", "--count=7", "--dtype=complex128", "-o", "in.h5")
    assert done.returncode == 0, done.stderr
    assert "7 passed" in run("--verify").stdout
    ((job,), (out,)) = read("in.h5").values(), read().values()
    assert (job["terms"].shape, job["coefficients"].shape) == ((3, 9, 9), (7, 3))
    assert np.einsum("kij,kj->ki", matrices_of(job), out["x"]) == pytest.approx(job["b"])


@pytest.mark.parametrize(("ranks", "distribute"), LAYOUTS)
def test_sides_that_share_a_matrix_keep_their_own_statuses(rng, ranks, distribute):
    matrices = {"real": regular(rng, (70,)), "single": regular(rng, (140,), "f4"), "growing": wright(60)}
    matrices["complex"] = regular(rng, (50,), "c16")
    jobs = {}
    for name, a in matrices.items():
        b = normal(rng, (90, len(a), 2), a.dtype)
        b[3, 5, 1], b[4] = np.nan, 0
        jobs[name] = dict(kind="solve", a=a, b=b, outputs="x, inverse")
    jobs["singular"] = jobs["real"] | dict(a=np.zeros((70, 70)))
    for name, out in solve(jobs, ranks, distribute, code=1).items():
        usual = SINGULAR if name == "singular" else OK
        assert out["status"].tolist() == [usual] * 3 + [INVALID] + [usual] * 86
        assert is_blank(out["x"][3]) and is_blank(out["rcond"][3])
        if name == "singular":
            assert is_blank(out["x"]) and is_blank(out["inverse"])
        elif name != "growing":  # which --verify has checked
            assert out["backward_error"][4] == 0
            for i in 0, 4, 71, 89:
                assert_solved(jobs[name]["a"], jobs[name]["b"][i], member(out, i))


def test_sides_that_share_an_elimination_over_a_prime(rng):
    a = low_rank(rng, 60, 50, 20)
    b = np.stack([a[:, i % 50 : i % 50 + 1] if i % 3 else rng.integers(99, size=(60, 1)) for i in range(70)])
    job = dict(kind="rref", a=a, b=b, outputs="rref, x, nullspace")
    jobs = {
        "small": job | dict(modulus=65521),
        "large": job | dict(modulus=2**61 - 1),
        "no": job | dict(modulus=9),
    }
    results = solve(jobs, code=1)
    assert (results["no"]["status"] == INVALID).all()
    for name in "small", "large":
        assert results[name]["status"].tolist() == [OK if i % 3 else INCONSISTENT for i in range(70)]
        for i in 0, 1, 68, 69:
            assert_reduced(a, b[i], jobs[name]["modulus"], member(results[name], i))
    assert_same_on_all_layouts(results, LAYOUTS[1:], code=1)


@pytest.mark.parametrize(("ranks", "distribute"), [(1, "auto"), (2, "always")])
def test_scattered_sides_are_resumed(rng, ranks, distribute):
    a, b = regular(rng, (40,)), rng.normal(size=(30, 40))
    solve({"job": dict(kind="solve", a=a, b=b, rhs="vector")})
    with h5py.File("out.h5", "a") as file:
        for i in 0, 5, 6, 7, 29:
            file["job/status"][i], file["job/x"][i] = PENDING, 0
    resume("--distribute", distribute, ranks=ranks)
    out = read()["job"]
    assert not out["status"].any() and out["x"] @ a.T == pytest.approx(b)
