"""Flags, messages and exit codes."""

import os
import re
from pathlib import Path

import numpy as np
import pytest
from runner import quintet, read, run, write

JOBS = {"sums": dict(kind="scan", x=np.arange(4))}
NO_GPU = dict(os.environ, CUDA_VISIBLE_DEVICES="")


def test_version_and_help():
    assert re.match(r"quintet \d+\.\d+\.\d+ ", quintet("--version").stdout)
    for arguments, word in (
        (["--help"], "devices"),
        (["run", "--help"], "--distribute"),
        (["devices", "-h"], "--device"),
    ):
        done = quintet(*arguments)
        assert done.returncode == 0 and word in done.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "usage:"),
        ("walk", 'unknown command "walk"'),
        ("run in.h5", "needs a result file"),
        ("run -o out.h5", "exactly one problem file"),
        ("run in.h5 in.h5 -o out.h5", "exactly one problem file"),
        ("run in.h5 -o", "-o needs a value"),
        ("run in.h5 -o out.h5 --fast", "unknown flag --fast"),
        ("run in.h5 -o out.h5 --forc", "unknown flag --forc"),
        ("run in.h5 -o out.h5 --dev cpu", "unknown flag --dev"),
        ("run in.h5 -o out.h5 --force=no", "unknown flag --force=no"),
        ("run -o out.h5 -- --force", "--force: cannot be opened"),
        ("run in.h5 -oabsent/out.h5", " absent/out.h5: cannot be written"),
        ("run in.h5 -xo out.h5", "unknown flag -x"),
        ("run in.h5 -o out.h5 --device tpu", "must be auto, gpu or cpu"),
        ("run in.h5 -o out.h5 --distribute=often", "must be auto, always or never"),
        ("run in.h5 -o out.h5 --transport tcp", "must be auto, nccl or mpi"),
        ("run in.h5 -o out.h5 --transport nccl", "--transport nccl, but the ranks run on CPUs"),
        ("run in.h5 -o out.h5 --device gpu", "no usable GPU"),
        ("run absent.h5 -o out.h5", "absent.h5: cannot be opened as an HDF5 file: No such file"),
        ("run in.h5 -o absent/out.h5", "absent/out.h5: cannot be written: No such file"),
        ("run in.h5 -o . --force", "not a regular file"),
        ("run in.h5 -o ./in.h5 --force", "is the problem file"),
        ("run in.h5 -o out.h5 --time-limit 90", "as 90s, 30m, 2h or H:MM:SS"),
        ("run in.h5 -o out.h5 --time-limit 1:30", "as 90s, 30m, 2h or H:MM:SS"),
        ("run in.h5 -o out.h5 --time-limit 0:60:00", "as 90s, 30m, 2h or H:MM:SS"),
        ("run in.h5 -o out.h5 --time-limit 0s", "a time above zero"),
        ("run in.h5 -o out.h5 --memory-limit 512", "a size of 64K or more"),
        ("run in.h5 -o out.h5 --memory-limit 1.2.3G", "a size of 64K or more"),
        ("run in.h5 -o out.h5 --memory-limit 5Mx", "a size of 64K or more"),
        ("run in.h5 -o out.h5 --shard 4/4", "with I from 0 to N-1"),
        ("run in.h5 -o out.h5 --shard -1/4", "with I from 0 to N-1"),
        ("run in.h5 -o out.h5 --shard 0/99999999999999999999", "N at most 1048576"),
        ("merge in.h5", "merge needs a result file"),
        ("devices in.h5", "takes no file"),
    ],
)
def test_bad_usage(arguments, message):
    write(JOBS)
    before = Path("in.h5").read_bytes()
    done = quintet(*arguments.split(), env=NO_GPU)
    assert done.returncode == 2 and message in done.stderr
    assert os.listdir() == ["in.h5"] and Path("in.h5").read_bytes() == before


@pytest.mark.parametrize(
    "arguments", ["run in.h5 -o out.h5 --fast", "run absent.h5 -o out.h5", "devices --device gpu"]
)
def test_a_refusal_is_printed_once_and_ends_every_rank(arguments):
    done = quintet(*arguments.split(), ranks=3, env=NO_GPU)
    assert done.returncode == 2 and done.stderr.count("quintet: ") == 1


def test_existing_results_need_force():
    write(JOBS)
    Path("out.h5").write_text("precious")
    done = quintet("run", "in.h5", "-o", "out.h5")
    assert done.returncode == 2 and "--force" in done.stderr and Path("out.h5").read_text() == "precious"
    run()
    assert read()["sums"]["y"].tolist() == [0, 1, 3, 6]


def test_a_malformed_file_leaves_old_results_alone():
    write({"sums": dict(kind="scan")})
    Path("out.h5").write_text("precious")
    run(code=2)
    assert Path("out.h5").read_text() == "precious"


def test_auto_says_what_it_chose_and_why():
    write({"sums": dict(JOBS["sums"], order="f")})
    done = quintet("run", "in.h5", "--output=out.h5", env=NO_GPU)
    assert re.search("device: cpu, because rank 0 .* has no usable GPU: .+", done.stdout)
    assert "order F" in done.stdout and "1 ok" in done.stdout and done.stderr == ""


def test_quiet_keeps_only_the_errors():
    write({"ranks": dict(kind="rref", a=np.eye(2), modulus=np.array([2, 3, 5, 65535]))})
    done = run("--quiet", code=1)
    assert done.stdout == ""
    assert (
        done.stderr == "quintet: in.h5:/ranks/modulus[3]: 65535 is not prime; "
        "rref needs a prime modulus (problem 3 is invalid)\n"
    )


@pytest.mark.parametrize(("ranks", "distribute"), [(1, "auto"), (3, "auto"), (3, "always")])
def test_causes_name_the_element(ranks, distribute):
    a = np.ones((3, 50, 40))
    a[2, 41, 7] = 2.5
    shared = np.ones((40, 40))
    shared[1, 0] = np.inf
    write(
        {
            "c": dict(kind="rref", a=a, modulus=7),
            "f": dict(kind="rref", a=a, modulus=7, order="F"),
            "shared": dict(kind="solve", a=shared, b=np.ones((2, 40, 1))),
            "wide": dict(kind="solve", a=np.array([[2**53 + 1]])),
        }
    )
    stderr = run("--distribute", distribute, ranks=ranks, code=1).stderr
    for job in "cf":
        assert (
            f"in.h5:/{job}/a[2,41,7]: 2.5 is not a whole number; an integer is needed (problem 2 is invalid)"
            in stderr
        )
    assert "in.h5:/shared/a[1,0]: Inf is not a finite number (problems 0 to 1 are invalid)" in stderr
    assert "in.h5:/wide/a[0,0]: 9007199254740993 would be rounded" in stderr
    assert stderr.count("quintet: ") == 4


def test_a_flood_of_causes_is_counted():
    write({"bad": dict(kind="polymul", a=np.arange(2), b=np.arange(2), modulus=np.ones(1000, int))})
    done = run(code=1)
    assert done.stderr.count("is invalid") == 32 and "968 more problems without an answer" in done.stderr
    assert "1000 invalid" in done.stdout


def test_devices_lists_every_rank():
    done = quintet("devices", "--device", "cpu", ranks=3)
    assert done.returncode == 0
    assert re.findall(r"^ +(\d) .* CPU$", done.stdout, re.MULTILINE) == ["0", "1", "2"]


def test_a_misspelt_command_gets_a_guess():
    done = quintet("verfy")
    assert done.returncode == 2
    assert "did you mean verify?" in done.stderr
