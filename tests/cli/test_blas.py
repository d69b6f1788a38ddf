"""Other builds of OpenBLAS than the usual one for pthreads, from Debian's libopenblas0-serial and -openmp.

QUINTET_OPENBLAS_BUILDS names the folder that holds openblas-serial and openblas-openmp, if not Debian's.
"""

import os
import subprocess
import sysconfig
from pathlib import Path

import pytest
from runner import BINARY, assert_same_bits, quintet, read, run, write

DEBIANS = f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}"
BUILDS = Path(os.environ.get("QUINTET_OPENBLAS_BUILDS", DEBIANS))


def use_build(name, monkeypatch):
    folder = BUILDS / f"openblas-{name}"
    monkeypatch.setenv("LD_LIBRARY_PATH", str(folder), prepend=":")
    if str(folder) not in subprocess.check_output(["ldd", BINARY], text=True):
        pytest.skip(f"quintet finds no OpenBLAS in {folder}")


@pytest.mark.parametrize("build", ["serial", "openmp"])
def test_threads_give_the_answers_of_one(rng, monkeypatch, build):
    use_build(build, monkeypatch)
    many = rng.integers(0, 65521, (400, 200, 200), "u2")
    write(
        {
            "ranks": dict(kind="rref", a=many, modulus=65521, outputs="none"),
            "rank": dict(kind="rref", a=rng.integers(0, 65521, (900, 900)), modulus=65521),
            "solves": dict(kind="solve", a=rng.normal(size=(100, 200, 200)), b=rng.normal(size=200)),
        }
    )
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert "take turns" not in run().stdout
    expected = read()
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    done = run()
    assert_same_bits(read(), expected)
    assert ("take turns" in done.stdout) == (build == "serial")


def test_openblas_for_openmp_leaves_the_thread_count_alone(rng, monkeypatch):
    """The ranks get a thread each, and OpenMP names on standard error the threads of every larger team."""
    use_build("openmp", monkeypatch)
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setenv("OMP_DISPLAY_AFFINITY", "true")
    monkeypatch.setenv("OMP_AFFINITY_FORMAT", "team of %N")
    write({"solves": dict(kind="solve", a=rng.normal(size=(8, 300, 300)))})
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    done = quintet(
        "-c", cores, BINARY, "run", "in.h5", "-o", "out.h5", "--device", "cpu", ranks=2, binary="taskset"
    )
    assert done.returncode == 0 and "rank 0 has 1 thread" in done.stdout
    teams = done.stderr.count("team of 2") // 2
    assert teams <= 1  # for the digest, which has the cores of all ranks
