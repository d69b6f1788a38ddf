"""quintet check: every fault in one pass, and a forecast that a run bears out."""

import os
import re
from pathlib import Path

import h5py
import numpy as np
import pytest
from runner import INVALID, SANITIZED, messages, quintet, read, run, write
from sweeps import P, five_kinds, statuses
from test_memory import MIB, peak_bytes
from test_refusals import FAULTS, assert_reported

A = np.eye(3)
V = np.arange(3)
UNITS = {"bytes": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30, "TiB": 2**40}


def check(*flags, code=0, path="in.h5", ranks=1):
    before = sorted(os.listdir())
    done = quintet("check", path, "--device", "cpu", *flags, ranks=ranks)
    assert done.returncode == code, done.stderr
    assert "HDF5-DIAG" not in done.stderr and sorted(os.listdir()) == before
    return done


def size_in(text, pattern):
    number, unit = re.search(pattern.replace("SIZE", r"([\d.]+) (\w+)"), text).groups()
    return float(number) * UNITS[unit]


def assert_exactly(stderr, expected):
    """Each place has its one message, and there is no other."""
    placed = [line.replace("warning: ", "") for line in messages(stderr) if " in.h5:/" in line]
    assert len(placed) == len(expected), stderr
    for place, words in expected.items():
        assert_reported("\n".join(placed), place, words)


def declare(kind, **shapes):
    """Inputs of any size, which take no room because they are never written."""
    write({"job": dict(kind=kind, modulus=P) if kind == "polymul" else dict(kind=kind)})
    with h5py.File("in.h5", "a") as file:
        for name, shape in shapes.items():
            file["job"].create_dataset(name, shape, "i8", fillvalue=0)


def test_the_report(rng):
    jobs = five_kinds(rng)
    write(jobs | {"f": dict(order="F"), "f/ranks": dict(kind="rref", a=np.ones((5, 3, 2)), modulus=7)})
    done = check("--ranks", "2", ranks=2)
    assert done.stderr == "" and done.stdout.count("in.h5: no faults\n") == 1
    for words in [
        "/a/ranks: rref, 30 problems, order C\n  inputs   a (40, 50) int64 shared, modulus int64\n",
        "/f/ranks: rref, 5 problems, order F\n  inputs   a (2, 3) int64, modulus int64 shared\n",
        "/none: polymul, 0 problems, order C",
        "options  axis = 0, op = sum, exclusive = false, reverse = false, overflow = invalid,\n",
        "skipna = false\n  outputs  y (50, 60) float64\n",
        "outputs  x (9, 2) float64, det_sign float64",
        "total: 7 jobs (1 in order F), 126 problems",
        "assuming: 2 ranks on CPUs",
        "a hard search or proof takes more",
    ]:
        assert words in done.stdout
    run()
    assert size_in(done.stdout, "total: .* SIZE of results") == pytest.approx(os.path.getsize("out.h5"), 0.05)
    assert check("--quiet").stdout == ""
    assert "in.h5: is a result file" in check(path=str(Path("out.h5").rename("in.h5")), code=2).stderr


def test_many_jobs_are_summed_by_kind():
    write({f"{i:02}": dict(kind="scan", x=V) for i in range(50)} | {"z": dict(kind="solve", a=A, order="F")})
    stdout = check().stdout
    assert stdout.count(", order C\n") == 40 and "and 11 more jobs, which --all lists" in stdout
    assert "\nscan: 50 jobs, 50 problems" in stdout and "\nsolve: 1 job (1 in order F), 1 problem" in stdout
    assert "/z: solve, 1 problem, order F" in check("--all").stdout


def test_sound_jobs_are_listed_beside_faulty_ones():
    write({"sound": dict(kind="scan", x=V)} | {at.split("/")[0]: job for at, (job, _) in FAULTS.items()})
    done = check("--skip-values", code=2)
    assert_exactly(done.stderr, {place: words for place, (_, words) in FAULTS.items()})
    assert "/sound: scan, 1 problem" in done.stdout and "total: 1 job," in done.stdout
    assert f"faults in {len(FAULTS)} of {len(FAULTS) + 1} jobs" in done.stderr


def test_all_faults_of_a_job_and_none_that_follow_from_them():
    write(
        {
            "s": dict(kind="slove", a=A[:2], b=np.ones(5), rhs="vectro", outputs="x, invers", order="K"),
            "r": dict(kind="rref", a=A[:2], b=V, modulus=1j, max_nullity=-1, outputs="det"),
            "p": dict(kind="polymul", a=np.ones((2, 3)), b=np.ones((4, 2)), wrap="cyclic"),
            "k": dict(kind="knapsack", weights=np.array(1), values=V * 1j, capacity=1),
            "x": dict(kind="scan", x=V, axis=1, op="mean", reverse="ture"),
            "no_a": dict(kind="rref", b=V, modulus=2, outputs="inverse, x"),
            "bad_b": dict(kind="solve", a=A, b=V.astype("S3"), outputs="x, backward_error"),
            "bad_rhs": dict(kind="solve", a=np.ones((3, 3, 3)), b=A, rhs=1),
            "bad_wrap": dict(kind="polymul", a=V, b=V[:2], modulus=2, wrap="yes"),
            "no_x": dict(kind="scan", axis=4),
            "column": dict(kind="rref", a=A, modulus=np.array([[2, 3]]), order="column-major"),
        }
    )
    expected = {
        "s/kind": "did you mean solve?",
        "s/a": "needs a square matrix",
        "s/b": "5 rows, but a has 2 rows",
        "s/rhs": "did you mean vector?",
        "s/outputs": "did you mean inverse?",
        "s/order": "C or F",
        "r/b": "3 rows, but a has 2 rows",
        "r/modulus": "complex",
        "r/max_nullity": "at least 0",
        "r/outputs": "needs a square matrix",
        "p/b": "a batch of 4, but a holds one of 2",
        "p/modulus": "is missing",
        "k/weights": "needs a vector",
        "k/values": "complex",
        "x/axis": "from -1 to 0",
        "x/op": "sum, prod, min or max",
        "x/reverse": "did you mean true?",
        "no_a/a": "is missing",
        "bad_b/b": "holds text",
        "bad_rhs/rhs": "is not text",
        "bad_wrap/wrap": "none, cyclic or negacyclic",
        "no_x/x": "is missing",
        "column/order": "did you mean F?",
    }
    for stderr in (check(code=2).stderr, run(code=2).stderr):
        lengths = (
            "quintet: in.h5:/p/b: has 2 coefficients and a has 3; a cyclic product needs equal lengths\n"
        )
        assert lengths in stderr
        assert_exactly(stderr.replace(lengths, ""), expected)


def test_did_you_mean():
    write(
        {
            "a": dict(kind="Polymult", a=V, b=V, modulus=7, wrap="negacylic"),
            "b": dict(kind="cumsum", x=V),
            "c": dict(kind="modular", a=A, b=V, modulus=7),
            "d": dict(kind="scan", x=V, op="product", axes=0),
            "e": dict(kind="rref", a=A, modulus=7, outputs="null"),
            "f": dict(kind="knapsack", weights=V, value=V, capacity=1, outputs="tabel"),
        }
    )
    meant = {
        "a/kind": "polymul",
        "a/wrap": "negacyclic",
        "b/kind": "scan",
        "c/kind": "rref or polymul",
        "d/op": "prod",
        "d/axes": "axis",
        "e/outputs": "nullspace",
        "f/value": "values",
        "f/outputs": "table",
    }
    expected = {place: f"; did you mean {word}?" for place, word in meant.items()}
    assert_exactly(check(code=2).stderr, expected | {"f/values": "is missing"})
    write({"a": dict(kind="scan", x=V, op="mean", outputs="z"), "b": dict(kind="sort")})
    assert "did you mean" not in check(code=2).stderr


def test_groups_that_were_meant_to_be_jobs():
    write(
        {
            "capital": dict(Type="solve", a=A),
            "data": dict(x=V, type="counts"),
            "dataset": dict(kind=np.array(b"counts"), x=V),
            "misplaced": dict(x=V),
            "number": dict(kind=3, a=A, modulus=2),
            "type": dict(type="scan", x=V),
        }
    )
    with h5py.File("in.h5", "a") as file:
        file["misplaced/x"].attrs["kind"] = "scan"
    expected = {
        "capital/Type": "did you mean kind?",
        "dataset": "its kind is a dataset",
        "misplaced": "its kind is on an input",
        "number": "its kind is not text; give the group a string attribute kind, such as rref",
        "type/type": "did you mean kind?",
    }
    stderr = check(code=2).stderr
    assert_exactly(stderr, expected)
    assert "holds no job" in stderr and "which /capital lacks" in stderr
    with h5py.File("in.h5", "a") as file:
        file["data"].attrs["kind"] = "scan"
    assert check().stderr.count("quintet: warning: ") == len(expected)


def test_files_of_other_sorts():
    write({"job": dict(kind="scan", x=V)})
    whole = Path("in.h5").read_bytes()
    for content, words in {
        whole[:1000]: "it is cut short",
        b"": "it is empty",
        b"%%MatrixMarket matrix array real general\n1 1\n1\n": "quintet import",
        b"MATLAB 5.0 MAT-file, Platform: GLNXA64".ljust(124) + b"\0\1IM": "save it with -v7.3",
    }.items():
        Path("in.h5").write_bytes(content)
        done = check(code=2)
        (message,) = messages(done.stderr)
        assert words in message and done.stdout == ""
    assert "No such file" in check(path="absent.h5", code=2).stderr
    assert "Is a directory" in check(path=".", code=2).stderr


def test_what_a_run_finds_only_when_it_lays_out_the_results():
    vast = dict(kind="knapsack", weights=V, values=V, capacity=2**63 - 1, outputs="table")
    write({"vast": vast, "outer": dict(kind="scan", x=V), "outer/status/in": dict(kind="scan", x=V)})
    expected = {"vast": "more than 8 EiB", "outer/status/in": "the place of the result /outer/status"}
    assert_exactly(check(code=2).stderr, expected)


def test_faults_in_values_are_those_that_a_run_finds(rng):
    a = rng.random((9, 4, 4))
    a[2, 1, 3], a[7, 0, 0] = np.nan, np.inf
    tall = np.zeros((2, 2200, 1000))  # more than one tile each
    tall[1, 2150, 7] = 0.5
    weights = np.ones(2**21 + 5, np.int8)
    weights[-2] = -4
    write(
        {
            "reals": dict(kind="solve", a=a, order="F"),
            "rounded": dict(kind="solve", a=np.array([[2**60 + 1]])),
            "primes": dict(kind="rref", a=A, modulus=np.array([2, 65535, 7, -3])),
            "tall": dict(kind="rref", a=tall, modulus=2, order="F", outputs="none"),
            "moduli": dict(kind="polymul", a=V, b=V, modulus=np.array([1, 4, 2.5])),
            "weights": dict(kind="knapsack", weights=weights, values=weights, capacity=5),
            "capacities": dict(kind="knapsack", weights=V, values=-V, capacity=np.array([1, -1])),
            "sums": dict(kind="scan", x=a),
        }
    )
    *causes, last = messages(check(code=1).stderr)
    assert sorted(causes) == sorted(messages(run(code=1).stderr)) and len(causes) == 10
    assert last.endswith(f": {np.sum(statuses(read()) == INVALID)} problems would be invalid")
    assert "the values were not read" in check("--skip-values").stdout


def test_no_fault_hides_a_value():
    write(
        {
            "both": dict(kind="rref", a=np.array([A, A / 2]), modulus=np.array([2, 4])),
            "shared": dict(kind="rref", a=A / 2, modulus=np.full(99, 2)),
            "faulty": dict(kind="rref", a=np.array([A, A]), b=np.ones((0, 3)), modulus=6, outputs="lu"),
        }
    )
    stderr = check(code=2).stderr
    expected = {
        "both/a[1,0,0]": "0.5 is not a whole number",
        "both/modulus[1]": "4 is not prime",
        "shared/a[0,0]": "(problems 0 to 98 are invalid)",
        "faulty/modulus": "6 is not prime",
        "faulty/b": "a batch of 0",
        "faulty/outputs": '"lu"',
    }
    assert_exactly(stderr, expected)
    assert "102 problems would be invalid" in stderr


def test_many_faulty_values_are_counted():
    write({"job": dict(kind="polymul", a=V, b=V, modulus=np.arange(600_000) % 3)})
    lines = messages(check(code=1).stderr)
    assert len(lines) == 34 and "would leave 400000 of its 600000 problems without an answer" in lines[32]


def test_damaged_data():
    write({"job": dict(kind="scan")})
    with h5py.File("in.h5", "a") as file:
        x = file["job"].create_dataset("x", data=np.arange(9999), chunks=(999,), compression="gzip")
        offset = x.id.get_chunk_info(3).byte_offset
    content = Path("in.h5").read_bytes()
    Path("in.h5").write_bytes(content[:offset] + bytes(9) + content[offset + 9 :])
    stderr = check(code=1).stderr
    assert "/job: x cannot be read" in stderr and "1 problem would fail" in stderr


def test_a_run_elsewhere():
    declare("solve", a=(2**17, 2**17))
    alone = check("--device", "gpu").stdout
    spread = check("--device", "gpu", "--ranks", "8", "--memory-limit", "75G")
    assert "in tiles to rank 0" in alone and "in row blocks over 8 ranks" in spread.stdout
    assert 2**38 < size_in(alone, "and SIZE on the GPU") < 1.1 * 2**38
    assert 2**35 < size_in(spread.stdout, "and SIZE on the GPU") < 1.3 * 2**35
    assert size_in(alone, "up to SIZE") < 2**30 and "too_large" not in spread.stderr
    assert (
        "may be too_large" in check("--ranks", "8", "--distribute", "never", "--memory-limit", "75G").stderr
    )
    declare("polymul", a=(2**27,), b=(2**27,))
    assert "too_large with any memory" in check().stderr
    declare("polymul", a=(2**27,), b=(2,))
    assert "would be too_large: a problem's inputs and outputs" in check("--memory-limit", "1G").stderr


@pytest.mark.parametrize("flags", [[], ["--memory-limit", "24M"], ["--distribute", "always"]])
def test_the_placement_is_that_of_a_run(rng, flags):
    large = {"large": dict(kind="solve", a=np.eye(1100)), "long": dict(kind="scan", x=np.ones(10**6))}
    write(five_kinds(rng) | large)
    foretold = re.findall(r"run +in (.*?);", check("--ranks", "2", *flags).stdout)
    done = quintet("run", "in.h5", "-o", "out.h5", "--device", "cpu", *flags, ranks=2)
    assert foretold == re.findall(r"order C, in (.*)", done.stdout) and len(foretold) == 8


@pytest.mark.skipif(SANITIZED, reason="the sanitizer keeps freed memory")
@pytest.mark.parametrize(
    ("kind", "shapes", "ranks"),
    [
        ("solve", dict(a=(2**18, 8, 8)), 1),
        ("solve", dict(a=(3000, 3000), b=(3000,)), 1),
        ("scan", dict(x=(2**24,)), 2),
        ("polymul", dict(a=(2**23,), b=(2, 2)), 2),
    ],
)
def test_a_run_stays_within_the_memory_that_is_reported(kind, shapes, ranks):
    declare(kind, **shapes)
    reported = size_in(check("--ranks", str(ranks)).stdout, "up to SIZE")
    peak = peak_bytes(ranks=ranks)
    assert 90 * MIB < peak <= reported < 3 * peak


def test_bad_usage():
    for flags in (
        ["--ranks", "0"],
        ["--ranks", "2x"],
        ["--threads", ""],
        ["--distribute", "no"],
        ["more.h5"],
    ):
        (message,) = messages(check(*flags, code=2).stderr)
        assert flags[0] in message or "exactly one problem file" in message
