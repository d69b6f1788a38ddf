"""usage: main_job.py PREFIX. Solves the installed example on two ranks, and checks its answers."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np


def write_example(prefix, folder):
    example = prefix / "share/doc/quintet/examples/five_kinds.py"
    subprocess.run([sys.executable, example, "write", "in.h5"], cwd=folder, check=True)


def check_answers(path):
    with h5py.File(path) as results:
        assert np.allclose(results["solve/x"], [0.8, 1.4], rtol=1e-14, atol=0)
        assert results["rref/rank"][:].tolist() == [2, 2, 3, 3]
        assert results["rref/det"][:].tolist() == [0, 0, 65521 - 48, 2**64 - 59 - 48]
        assert results["scan/y"][:].tolist() == [1, 3, 6, 10, 15, 21, 28, 36]
        assert results["polymul/c"][:].tolist() == [4, 6, 1, 1]
        assert results["knapsack/value"][:].tolist() == [50, 90, 90]
        assert not any(job["status"][()].any() for job in results.values())


def check_main_job(prefix):
    """With nothing of the build at hand: no library path, and an empty folder to work in."""
    environment = {name: value for name, value in os.environ.items() if name != "LD_LIBRARY_PATH"}
    mpirun = [os.environ.get("MPIEXEC", "mpirun"), "--oversubscribe", "-n", "2"]
    with tempfile.TemporaryDirectory() as folder:
        write_example(prefix, folder)
        words = [*mpirun, prefix / "bin/quintet", "run", "in.h5", "-o", "out.h5"]
        subprocess.run(words, cwd=folder, env=environment, check=True, timeout=300)
        check_answers(Path(folder, "out.h5"))
        with h5py.File(Path(folder, "out.h5")) as results:
            assert results.attrs["ranks"] == 2  # another MPI's launcher would start two runs of one


if __name__ == "__main__":
    check_main_job(Path(sys.argv[1]).resolve())
