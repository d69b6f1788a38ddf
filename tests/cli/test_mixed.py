"""`precision = "mixed"`. Only large matrices are factored in single precision, which x's last bits show."""

import h5py
import numpy as np
import pytest
from references import backward_error, is_blank, normal, regular, wright
from runner import (
    DEVICE,
    ILL_CONDITIONED,
    INVALID,
    OK,
    SANITIZED,
    SINGULAR,
    quintet,
    read,
    resume,
    run,
    solve,
    write,
)

ORDER = 2048 if DEVICE == "cpu" else 12288
EPS = np.finfo(float).eps


def in_both_precisions(job, *flags, ranks=1):
    write({"full": dict(kind="solve", **job), "mixed": dict(kind="solve", precision="mixed")})
    with h5py.File("in.h5", "a") as file:
        for name in job:
            file["mixed"][name] = file["full"][name]
    run(*flags, ranks=ranks)
    results = read()
    assert is_blank(results["mixed"]["log_abs_det"]) and np.isnan(results["mixed"]["det_sign"])
    return results["full"], results["mixed"]


def assert_as_good(job, full, mixed):
    assert mixed["status"] == full["status"]
    assert 1 / 4 <= mixed["rcond"] / full["rcond"] <= 4
    assert backward_error(job["a"], mixed["x"], job["b"]) <= np.sqrt(ORDER) * EPS


@pytest.mark.parametrize(
    "cond", ["1e5", "1e15"] if SANITIZED else ["1", "1e3", "1e5", "1e7", "1e9", "1e12", "1e15"]
)
def test_every_condition(cond):
    assert quintet("gen", "solve", "--n", str(ORDER), "--cond", cond, "-o", "made.h5").returncode == 0
    job = {name: next(iter(read("made.h5").values()))[name] for name in "ab"}
    full, mixed = in_both_precisions(job)
    assert_as_good(job, full, mixed)
    assert mixed["status"] == (ILL_CONDITIONED if cond == "1e15" else OK)
    if cond != "1e7":
        assert np.array_equal(mixed["x"], full["x"]) == (float(cond) > 1e7)


@pytest.mark.parametrize(("ranks", "dtype"), [(3, "f8"), (2, "c16")][: 1 if SANITIZED else 2])
def test_over_ranks_with_scales(rng, ranks, dtype):
    rows, cols = 2.0 ** rng.integers(-200, 200, (2, ORDER, 1))
    job = dict(
        a=regular(rng, (ORDER,), dtype) * rows * cols.T,
        b=normal(rng, (ORDER, 3), dtype) * rows * [1e-40, 0, 1],
    )
    full, mixed = in_both_precisions(job, "--distribute", "always", "--verify", ranks=ranks)
    assert mixed["status"] == OK and not np.array_equal(mixed["x"], full["x"])
    assert 1 / 4 <= mixed["rcond"] / full["rcond"] <= 4
    # Single precision could not do this, and nor could refinement that saw only the largest rows.
    assert (np.abs((mixed["x"] - full["x"]) * cols).max(0) <= 1e-7 * np.abs(full["x"] * cols).max(0)).all()


@pytest.mark.skipif(SANITIZED, reason="they take the paths of an ill-conditioned matrix")
@pytest.mark.parametrize("flaw", ["dependent", "hidden", "zero", "growth"])
def test_what_single_precision_cannot_see(rng, flaw):
    """Refinement alone would accept each of these, since b is in the matrix's range."""
    a = wright(ORDER // 2) if flaw == "growth" else regular(rng, (ORDER,))
    if flaw == "hidden":  # behind a block that looks worse in single precision
        a[:2], a[:, :2] = 0, 0
        a[:2, :2] = [[1, 1], [1, 1 + 2.0**-23]]
    if flaw != "growth":
        a[:, -1] = 0 if flaw == "zero" else a[:, 2:-1] @ rng.normal(size=ORDER - 3)
    full, mixed = in_both_precisions(dict(a=a, b=a @ rng.normal(size=ORDER)))
    assert mixed["status"] == full["status"] == {"zero": SINGULAR, "growth": OK}.get(flaw, ILL_CONDITIONED)
    assert np.array_equal(mixed["x"], full["x"], equal_nan=True)


def test_other_problems_only_lose_their_determinants(rng):
    jobs = {}
    for n, dtype in (3, "f8"), (40, "c16"), (300, "f4"):
        a = regular(rng, (3, n), dtype)
        a[1, 0], a[2, 0, 0] = 0, np.nan
        jobs[f"batch{n}"] = dict(kind="solve", a=a, b=normal(rng, n, dtype), outputs="x, inverse")
        jobs[f"shared{n}"] = dict(kind="solve", a=a[0], b=normal(rng, (4, n, 2), dtype))
    full = solve(jobs, code=1)
    mixed = solve({name: job | dict(precision="Mixed") for name, job in jobs.items()}, code=1)
    assert mixed["batch40"]["status"].tolist() == [OK, SINGULAR, INVALID]
    for name, outputs in mixed.items():
        for key, value in outputs.items():
            expected = b"\xff" * value.nbytes if "det" in key else full[name][key].tobytes()
            assert value.tobytes() == expected, (name, key)
    with h5py.File("out.h5", "a") as file:
        file["shared3/log_abs_det"][1] = 0
    assert "is not blank, but the precision is mixed" in quintet("verify", "in.h5", "out.h5").stderr


@pytest.mark.parametrize("label", ["double", "fixed", 64])
def test_any_other_precision_is_a_label(label):
    write({"/": dict(precision=label), "job": dict(kind="solve", a=2 * np.eye(2), precision=label)})
    assert run("--verify").stderr == ""
    resume()
    with h5py.File("out.h5") as file:
        assert file["job"].attrs["precision"] == label and file["job/det_sign"][()] == 1


@pytest.mark.parametrize(("place", "name"), [("job", "precison"), ("/", "precision")])
def test_a_mixed_that_would_be_dropped_is_refused(place, name):
    jobs = {"/": {}, "job": dict(kind="solve", a=np.eye(2))}
    jobs[place][name] = "mixed"
    write(jobs)
    assert f"/{name}: " in run(code=2).stderr
