"""--memory-limit, and what Slurm grants."""

import os
import subprocess
import sys

import h5py
import numpy as np
import pytest
from references import is_blank
from runner import DEVICE, OK, SANITIZED, TOO_LARGE, command, quintet, read, resume, run, write
from sweeps import P, assert_complete, five_kinds

MIB = 2**20
PEAK_OF_CHILD = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
"""


def peak_bytes(*flags, ranks):
    """Of the largest rank. A fresh Python starts it, since a child's peak begins at its parent's."""
    words = command(
        "run", "in.h5", "-o", "out.h5", "--force", "--quiet", "--device", DEVICE, *flags, ranks=ranks
    )
    return int(subprocess.check_output([sys.executable, "-c", PEAK_OF_CHILD, *words]))


@pytest.mark.skipif(SANITIZED, reason="the sanitizer keeps freed memory")
@pytest.mark.parametrize("ranks", [1, 2])
def test_the_host_stays_within_the_limit(rng, ranks):
    def jobs(scale):
        return {
            "products": dict(kind="polymul", a=rng.integers(0, P, (scale, 999)), b=np.arange(999), modulus=P),
            "solves": dict(kind="solve", a=rng.random((20 * scale, 8, 8))),
            "sums": dict(kind="scan", x=rng.integers(0, 9, (scale, 999))),
        }

    write(jobs(1))
    fixed = peak_bytes(ranks=ranks)
    write(jobs(12000))
    assert peak_bytes(ranks=ranks) > fixed + 64 * MIB
    expected = read()
    assert peak_bytes("--memory-limit", "32M", ranks=ranks) < fixed + 32 * MIB
    assert_complete(expected)


@pytest.mark.parametrize("ranks", [1, 3])
def test_small_problems_fit_a_small_limit(rng, ranks):
    write(five_kinds(rng, 3000))
    run()
    expected = read()
    run("--memory-limit", "1.5mib", ranks=ranks)
    assert_complete(expected)


@pytest.mark.parametrize(
    ("shape", "axis"), [((400_000,), 0), ((40, 9001), 0), ((3, 70, 5000), 1), ((999, 400), 1)]
)
@pytest.mark.parametrize("reverse", [False, True])
def test_a_scan_streams_in_smaller_pieces(rng, shape, axis, reverse):
    x = rng.integers(-99, 99, shape)
    write({"sums": dict(kind="scan", x=x, axis=axis, reverse=reverse)})
    run("--memory-limit", "512K", ranks=2)
    turn = (lambda array: np.flip(array, axis)) if reverse else np.asarray
    assert np.array_equal(read()["sums"]["y"], turn(turn(x).cumsum(axis)))


def test_what_does_not_fit_is_too_large_until_there_is_room(rng):
    a = rng.random((1500, 1500)) + 99 * np.eye(1500)
    write({"large": dict(kind="solve", a=a, b=a[0]), "small": dict(kind="solve", a=a[:9, :9])})
    run()
    expected = read()
    stderr = run("--memory-limit", "16M", code=1).stderr
    assert "in.h5:/large: cannot get" in stderr and "the rank has 16.0 MiB" in stderr
    found = read()
    assert found["large"]["status"] == TOO_LARGE and is_blank(found["large"]["x"])
    assert found["small"]["status"] == OK
    resume("--memory-limit", "16M", code=1)
    assert "row blocks over 4 ranks" in resume("--memory-limit", "36M", ranks=4).stdout
    assert_complete(expected)


@pytest.mark.parametrize(
    "granted",
    [
        dict(SLURM_MEM_PER_NODE="600"),
        dict(SLURM_MEM_PER_CPU="150", SLURM_CPUS_ON_NODE="4"),
        dict(SLURM_MEM_PER_GPU="200", SLURM_GPUS_ON_NODE="3"),
    ],
)
def test_ranks_share_what_slurm_grants(granted):
    done = quintet("devices", "--device", DEVICE, ranks=2, env=os.environ | granted)
    assert done.stdout.count("300.0 MiB") == 2


@pytest.mark.skipif(SANITIZED or os.sysconf("SC_PHYS_PAGES") < 5_000_000, reason="it needs 20 GB of memory")
def test_an_input_past_2_gib_reaches_another_rank():
    rows = 2**22 + 9
    write({"tall": dict(kind="rref", modulus=np.array([5, 7]), outputs="none")})
    with h5py.File("in.h5", "a") as file:
        file["tall"].create_dataset("a", (rows, 64), "i8", chunks=(4096, 64), fillvalue=0)[-3:, :3] = np.diag(
            [1, 5, 7]
        )
    done = run("--distribute", "never", ranks=2)
    assert "rank 0 ran 1 of 2 tasks, and sent 2.0 GiB" in done.stdout
    assert read()["tall"]["pivot_rows"][:, :3].tolist() == [
        [rows - 3, rows - 1, -1],
        [rows - 3, rows - 2, -1],
    ]
