import h5py
import numpy as np
import pytest
from references import assert_solved, backward_error, is_blank, member, of_any_condition, wilkinson
from runner import (
    ELIMINATION_LAYOUTS,
    ILL_CONDITIONED,
    INVALID,
    OK,
    SINGULAR,
    TOO_LARGE,
    flipped,
    read,
    run,
    solve,
    write,
)

LAYOUTS = [(1, "auto"), *ELIMINATION_LAYOUTS]


def regular_systems(rng):
    for n in (1, 3, 31, 32, 33, 65, 128, 129, 300, 530):
        for dtype in (np.float32, np.float64):
            a = (rng.normal(size=(n, n)) + 2 * np.sqrt(n) * rng.permutation(np.eye(n))).astype(dtype)
            yield f"n{n}_{dtype.__name__}", a, rng.normal(size=(n, 3) if n % 2 else n).astype(dtype)
    scales = 2.0 ** rng.integers(-60, 60, size=(2, 150))
    yield "badly_scaled", scales[0, :, None] * rng.normal(size=(150, 150)) * scales[1] ** 0.1, scales[0]
    yield "zero_side", rng.normal(size=(40, 40)), np.zeros((40, 2))
    yield "many_sides", rng.normal(size=(5, 5)), rng.normal(size=(5, 70000))
    points = np.linspace(-1, 1, 280)
    yield "kernel", np.exp(-20 * np.subtract.outer(points, points) ** 2) + 1e-7 * np.eye(280), np.cos(points)


@pytest.mark.parametrize(("ranks", "distribute"), LAYOUTS)
def test_regular_systems(rng, ranks, distribute):
    systems = list(regular_systems(rng))
    jobs = {name: dict(kind="solve", a=a, b=b, outputs="x, inverse") for name, a, b in systems}
    results = solve(jobs, ranks, distribute)
    for name, a, b in systems:
        assert_solved(a, b, results[name])


@pytest.mark.parametrize(("ranks", "distribute"), [(1, "auto"), (3, "auto"), (3, "always")])
def test_bad_members_leave_the_rest_alone(rng, ranks, distribute):
    jobs = {}
    for n in (6, 140):
        a, b = rng.normal(size=(7, n, n)), rng.normal(size=(7, n))
        a[1, :, n - 1] = 0
        a[2, 3] = 0
        a[3, 4, 5] = np.nan
        a[4], b[4, 0] = 0, np.inf
        a[5, 0] = a[5, 1] + a[5, 2] * (1 + 1e-16) + 1e-15 * a[5, 0]
        jobs[f"n{n}"] = dict(kind="solve", a=a, b=b, outputs="x, inverse")
    for name, out in solve(jobs, ranks, distribute, code=1).items():
        assert out["status"].tolist() == [OK, SINGULAR, SINGULAR, INVALID, INVALID, ILL_CONDITIONED, OK]
        for i in (0, 6):
            assert_solved(jobs[name]["a"][i], jobs[name]["b"][i], member(out, i))
        assert is_blank(out["x"][1:5]) and is_blank(out["inverse"][1:5]) and is_blank(out["rcond"][3:5])
        assert (out["det_sign"][1], out["log_abs_det"][1], out["rcond"][1]) == (0, -np.inf, 0)
        assert np.isfinite(out["x"][5]).all()


def test_the_verifier_accepts_any_scale_and_condition(rng):
    jobs = {}
    for n in (8, 40, 140):
        a, scales = rng.uniform(1, 2, (n, n)) + 2 * n * np.eye(n), np.ones((37, n, 1))
        scales[:, n // 2, 0] = 2.0 ** np.arange(-900, 901, 50)
        jobs[f"row{n}"] = dict(a=a * scales, b=scales)
        jobs[f"column{n}"] = dict(a=flipped(a * scales), b=a[0])
        jobs[f"condition{n}"] = dict(a=of_any_condition(rng, n), outputs="none")
        jobs[f"growth{n}"] = dict(a=np.eye(n + 30))
        jobs[f"growth{n}"]["a"][:30, :30] = wilkinson(rng, 30)
    results = solve({name: dict(job, kind="solve") for name, job in jobs.items()})
    assert not any(out["status"].any() for name, out in results.items() if "condition" not in name)


@pytest.mark.parametrize("distribute", ["auto", "always"])
def test_ends_of_the_range(rng, distribute):
    a, x = rng.normal(size=(9, 9)), rng.normal(size=9)
    jobs = {
        "huge": dict(a=a * 1e307, b=a @ x * 1e306),
        "subnormal": dict(a=a * 1e-310, b=a @ x * 1e-300),
        "spread": dict(a=np.array([[1e250, 1e-250], [1e250, 3e-250]]), b=np.array([1.0, 3.0])),
        "overflow": dict(a=a * 1e-300, b=x * 1e300),
        "empty": dict(a=np.zeros((0, 0)), b=np.zeros(0)),
        "no_sides": dict(a=a, b=np.zeros((9, 0))),
    }
    out = solve({name: dict(job, kind="solve") for name, job in jobs.items()}, distribute=distribute)
    assert {name for name in jobs if out[name]["status"] != OK} == {"overflow"}
    assert out["overflow"]["status"] == ILL_CONDITIONED
    assert out["huge"]["x"] == pytest.approx(x / 10)
    assert 0.9 <= out["huge"]["rcond"] * np.linalg.cond(a, 1) <= 10
    assert out["subnormal"]["x"] == pytest.approx(x * 1e10)
    assert out["spread"]["x"][1] == pytest.approx(1e250)
    assert [out["empty"][key] for key in ("det_sign", "log_abs_det", "rcond", "backward_error")] == [
        1,
        0,
        1,
        0,
    ]
    assert out["no_sides"]["x"].shape == (9, 0)


@pytest.mark.parametrize("distribute", ["auto", "always"])
def test_forms_of_b(rng, distribute):
    a, b = rng.normal(size=(35, 35, 35)), rng.normal(size=(35, 35))
    cases = {
        "vectors": (dict(a=a, b=b, rhs="vector"), np.linalg.solve(a, b[..., None])[..., 0]),
        "one_matrix": (dict(a=a[:2], b=b[:, :3], rhs="Matrix"), np.linalg.solve(a[:2], b[None, :, :3])),
        "one_a": (dict(a=a[0], b=b[:4], rhs="vector"), np.linalg.solve(a[0], b[:4].T).T),
        "batch_of_one": (dict(a=a[:1], b=a[1:4]), np.linalg.solve(a[:1], a[1:4])),
        "f_matrices": (
            dict(a=flipped(a[:2]), b=flipped(a[2:4, :, :3]), order="F"),
            flipped(np.linalg.solve(a[:2], a[2:4, :, :3])),
        ),
        "f_column": (dict(a=flipped(a[0]), b=b[:1], order="F"), np.linalg.solve(a[0], b[0])),
        "f_row": (dict(a=flipped(a[0]), b=b[:, :1], order="F"), np.linalg.solve(a[0], b[:, 0])),
        "mixed_types": (dict(a=np.eye(3, dtype="f4"), b=np.arange(3)), np.arange(3.0)),
        "no_problems": (dict(a=a[:0], b=b[0]), b[:0]),
    }
    results = solve({name: dict(job, kind="solve") for name, (job, _) in cases.items()}, 2, distribute)
    for name, (_, x) in cases.items():
        assert (results[name]["x"].shape, results[name]["x"].dtype) == (x.shape, x.dtype), name
        assert np.allclose(results[name]["x"], x, rtol=0, atol=1e-8), name


@pytest.mark.parametrize("ranks", [1, 2])
def test_large_matrix_streams_in_tiles(rng, ranks):
    a, b = rng.normal(size=(2100, 2100)), rng.normal(size=2100)
    results = solve(
        {"c": dict(kind="solve", a=a, b=b), "f": dict(kind="solve", a=flipped(a), order="F")}, ranks, "always"
    )
    assert_solved(a, b, results["c"])
    assert backward_error(a, results["f"]["inverse"].T @ b, b) < 1e-12


def test_streamed_matrices_however_stored(rng, monkeypatch):
    """Those that are stored plainly are read on several threads, past HDF5."""
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    a, b = rng.normal(size=(400, 400)), rng.normal(size=400)
    spoiled = a.copy()
    spoiled[398, 7] = np.inf
    with h5py.File("other.h5", "w", userblock_size=1024) as other:
        other["a"] = a
    with h5py.File("in.h5", "w", userblock_size=512) as file:
        file["plain/a"], file["swapped/a"], file["spoiled/a"] = a, a.astype(">f8"), spoiled
        file["batch/a"], file["linked/a"] = [-a, a], h5py.ExternalLink("other.h5", "a")
        file.create_dataset("unwritten/a", a.shape, "f8", fillvalue=0)
        for job in file.values():
            job.attrs["kind"], job["b"] = "solve", b
    assert "/spoiled/a[398,7]: Inf" in run("--distribute", "always", code=1).stderr
    out = read()
    for found in (out["plain"], out["swapped"], out["linked"], member(out["batch"], 1)):
        assert_solved(a, b, found)
    assert (out["spoiled"]["status"], out["unwritten"]["status"]) == (INVALID, SINGULAR)


def test_many_small_systems(rng):
    a, b = rng.normal(size=(300000, 3, 3)) + 9 * np.eye(3), rng.normal(size=3)
    out = solve({"many": dict(kind="solve", a=a, b=b)}, ranks=3)["many"]
    assert not out["status"].any()
    assert np.abs(np.einsum("kij,kj->ki", a, out["x"]) - b).max() < 1e-14


@pytest.mark.parametrize(("ranks", "distribute"), [(1, "auto"), (3, "auto"), (3, "never")])
def test_a_matrix_beyond_any_memory(ranks, distribute):
    write({"vast": dict(kind="solve", outputs="none"), "wee": dict(kind="solve", a=np.eye(200))})
    with h5py.File("in.h5", "a") as file:
        file["vast"].create_dataset("a", (2**21, 2**21), "f8", chunks=True, fillvalue=0)
    stderr = run("--distribute", distribute, ranks=ranks, code=1).stderr
    results = read()
    assert stderr.count("in.h5:/vast: cannot get") == 1
    assert results["vast"]["status"] == TOO_LARGE and is_blank(results["vast"]["rcond"])
    assert results["wee"]["status"] == OK
