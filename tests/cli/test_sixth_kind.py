"""That one module and a line in the registry give a new kind every command."""

import csv
import io
import os
from pathlib import Path

import h5py
import numpy as np
from runner import quintet


def with_dot(*arguments, ranks=1, code=0):
    done = quintet(*arguments, ranks=ranks, binary=os.environ["QUINTET_WITH_DOT"])
    assert done.returncode == code, done.stderr
    return done


def test_from_gen_to_a_table():
    with_dot("gen", "dot", "--n", "100", "--count", "50", "-o", "in.h5")
    assert "dot, 50 problems" in with_dot("check", "in.h5").stdout
    assert (
        "50 passed" in with_dot("run", "in.h5", "-o", "out.h5", "--device", "cpu", "--verify", ranks=2).stdout
    )
    rows = csv.DictReader(io.StringIO(with_dot("show", "out.h5", "--csv").stdout))
    with h5py.File("in.h5") as file:
        (job,) = file.values()
        np.testing.assert_allclose(
            [float(row["dot"]) for row in rows], np.sum(job["a"][()] * job["b"], 1), 0, 1e-12
        )
    assert "none of the rows" in with_dot("bench", "dot", "--device", "cpu", code=2).stderr


def test_from_text_to_a_spoilt_result():
    Path("a.txt").write_text("1 2 3\n")
    Path("b.txt").write_text("4 5 6\n")
    with_dot("import", "a.txt", "--b", "b.txt", "--kind", "dot", "-o", "in.h5")
    with_dot("run", "in.h5", "-o", "out.h5", "--device", "cpu")
    with h5py.File("out.h5", "r+") as file:
        assert file["a/dot"][()] == 32
        file["a/dot"][()] = 33
    assert "/a/dot: is 33, but should be 32" in with_dot("verify", "in.h5", "out.h5", code=1).stderr
