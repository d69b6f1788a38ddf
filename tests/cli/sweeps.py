"""Problem sets for the tests of runs that are divided or cut short, and checks of what those leave."""

import h5py
import numpy as np
from runner import DEVICE, PENDING, read, write

P = 65521
ENDLESS = 20000


def five_kinds(rng, count=30):
    """Quick to solve. Not all of its problems are `ok`, but all have answers."""
    a = rng.random((count, 9, 9))
    a[3] = 0
    return {
        "a/products": dict(kind="polymul", a=rng.integers(0, P, (count, 70)), b=np.arange(50), modulus=P),
        "a/ranks": dict(kind="rref", a=rng.integers(0, 9, (40, 50)), modulus=np.resize([2, 3, 7, P], count)),
        "knapsacks": dict(
            kind="knapsack",
            weights=rng.integers(1, 99, (count, 20)),
            values=rng.integers(1, 99, (count, 20)),
            capacity=np.arange(count) * 9,
        ),
        "none": dict(kind="polymul", a=np.zeros((0, 3), int), b=np.arange(2), modulus=7),
        "solves": dict(kind="solve", a=a, b=rng.random((count, 9, 2)), order="C", label="mine"),
        "sums": dict(kind="scan", x=rng.random((50, 60)), axis=0),
    }


def slow_ranks(rng, count):
    """Each takes some milliseconds on either device, and they share their one input."""
    size = 1500 if DEVICE == "gpu" else 300
    a = rng.integers(0, P, (size, size))
    return dict(kind="rref", a=a, modulus=np.resize([P, 65519, 65497], count), outputs="none")


def endless(rng):
    """Longer than any test waits, after a job that is over at once."""
    return {"a_quick": dict(kind="scan", x=np.arange(1000)), "b_slow": slow_ranks(rng, ENDLESS)}


def endless_knapsack(rng):
    """Dense rows that take hours on CPUs and a minute or more on a GPU, in a single call."""
    items, capacity = (2_000_000, 60_000_000) if DEVICE == "gpu" else (2_000_000, 3_000_000)
    weights = rng.integers(1, 2000, items)
    return dict(kind="knapsack", weights=weights, values=weights + 1, capacity=capacity, outputs="profile")


def write_copies(group, rows, paths):
    """Rows of 512 copies of the group, with that many paths to each."""
    write({"0/0/0": group})
    with h5py.File("in.h5", "a") as file:
        for column in range(1, 512):
            file.copy("0/0/0", f"0/0/{column}")
        for row in range(1, rows):
            file.copy("0/0", f"0/{row}")
        for path in range(1, paths):
            file[str(path)] = file["0"]


def statuses(results):
    return np.concatenate([np.ravel(job["status"]) for job in results.values()])


def assert_finished_ones_agree(found, expected):
    """Problems with an answer have the expected one: exactly, or to rounding if it is a solve's."""
    assert found.keys() == expected.keys()
    for job, outputs in found.items():
        answered = outputs["status"] < 4
        for name, value in outputs.items():
            if value.shape[: answered.ndim] != answered.shape:  # a parameter that they share
                continue
            mine, wanted = np.asarray(value)[answered], np.asarray(expected[job][name])[answered]
            if name == "backward_error":
                assert not (mine > 1e-12).any()
            elif name == "rcond":
                np.testing.assert_allclose(mine, wanted, rtol=0.9)
            elif "rcond" in outputs:
                np.testing.assert_allclose(mine, wanted, rtol=1e-7, atol=1e-7)
            else:
                assert mine.tobytes() == wanted.tobytes(), (job, name)


def assert_complete(expected, path="out.h5"):
    found = read(path)
    assert statuses(found).tolist() == statuses(expected).tolist()
    assert_finished_ones_agree(found, expected)


def mark(job, index, status=PENDING, path="out.h5"):
    """Makes a finished file look as if those problems were not, and spoils their outputs."""
    with h5py.File(path, "r+") as file:
        for name, item in file[job].items():
            if name not in ("seconds", "cause", "digest", "modulus", "capacity"):
                item[index] = status if name == "status" else 77
