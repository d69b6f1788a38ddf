"""quintet import: names, flags and files here, and each family of formats in a module of its own."""

import gzip
import os
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from import_knapsacks import *  # noqa: F403
from import_knapsacks import FIRST, NUMBERED, PAIRS, SECOND
from import_matrices import *  # noqa: F403
from import_tables import *  # noqa: F403
from imports import assert_array, imported, jobs_of, market, refusal, save
from runner import command, quintet, read, run

SQUARE = "2,1\n1,3\n"
SMS = "2 2 M\n1 1 2\n1 2 1\n2 1 1\n2 2 3\n0 0 0\n"
DISGUISES = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "case": str.swapcase,
    "blank": lambda text: "\n" + text.replace("\n", " \n\t\n\n"),
    "unended": str.rstrip,
    "gzip": lambda text: gzip.compress(text.encode()),
    "padded": lambda text: gzip.compress(text.encode()) + b"\n" + bytes(512),
    "members": lambda text: gzip.compress(text[:5].encode()) + gzip.compress(text[5:].encode()),
}


@pytest.mark.parametrize(
    ("texts", "flags"),
    [
        ([market("coordinate real skew-symmetric", "2 2 1", "2 1 1e-1"), "x,y\n" + SQUARE], []),
        ([PAIRS, NUMBERED, FIRST + SECOND], []),
        ([SMS, market("array integer general", "1 2", "3", "4")], ["--modulus", "5"]),
    ],
)
def test_the_way_a_file_was_saved_changes_nothing(texts, flags):
    files = {f"plain{i}": text for i, text in enumerate(texts)}
    files |= {f"{how}{i}": change(text) for i, text in enumerate(texts) for how, change in DISGUISES.items()}
    jobs = imported(files, *flags)
    assert jobs.keys() == files.keys()
    for name, job in jobs.items():
        for key, value in jobs[f"plain{name[-1]}"].items():
            assert key in ("user_file", "user_names") or np.array_equal(job[key], value), (name, key)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16be", "utf-32", "cp1252"])
def test_encodings(encoding):
    rows = np.arange(30000)
    text = "größe,€\r\n" + "".join(f"{row},1\r\n" for row in rows)
    files = {"plain": text.encode(encoding), "packed": gzip.compress(text.encode(encoding), 1)}
    for job in imported(files, "--encoding", encoding, "--kind", "scan", "--columns", "größe").values():
        assert_array(job["x"], rows, np.int64)
    save({"bad": "1\n".encode(encoding) + b"\x81"})
    assert f"is not {encoding} from byte" in refusal("bad", "--encoding", encoding)[0]


def test_jobs_are_named_by_stems():
    names = {
        "a.int.mpl.sms": "a.int.mpl",
        "b.mtx.GZ": "b",
        "f_0.2_eps_1e-05_s_200.in": "f_0.2_eps_1e-05_s_200",
        "g_0.2_s_200": "g_0.2_s_200",
        "run.001": "run.001",
        "folder.d/größe 1": "größe 1",
        ".hidden": ".hidden",
        "..csv": "..csv",
        "set/one/test.in": "one/test",
        "set/one1/deep/test.in": "one1/deep/test",
        "set/two/test.in": "two/test.in",
        "set/two/test.csv": "two/test.csv",
        "x.mtx": "x.mtx",
        "./x.mtx.gz": "x.mtx.gz",
    }
    jobs = imported({file: str(index) for index, file in enumerate(names)})
    found = {path: (job["a"].item(), job["user_file"]) for path, job in jobs.items()}
    assert found == {path: (index, Path(file).name) for index, (file, path) in enumerate(names.items())}
    assert "would both be the job" in refusal("x.mtx", "./x.mtx")[0]


def test_right_hand_sides():
    sides = {"column": "4\n7\n", "row": "4 7\n", "matrix": market("array real general", "2 2", *"4721")}
    flags = [word for name in save(sides) for word in ("--b", name)]
    imported({"p": SQUARE, "q": SQUARE, "r": SQUARE}, *flags)
    run()
    for job, x in {"p": [1, 2], "q": [1, 2], "r": [[1, 1], [2, 0]]}.items():
        assert read()[job]["x"] == pytest.approx(np.array(x))
    assert imported({"p": SQUARE}, "--b", "column", "--rhs", "matrix")["p"]["b"].shape == (2, 1)
    assert imported({"p": "2"}, "--b", "row")["p"]["b"].shape == (1, 2)
    assert "but a has 3 rows" in refusal(*save({"big": "1,2,3\n" * 3}), "--b", "row")[0]


def test_a_sweep_over_moduli():
    save({"b": "1\n0\n"})
    moduli = f"5,primes:6:2,{2**64 - 59}"
    imported({"sms": SMS, "table": SQUARE}, "--modulus", moduli, "--b", "b", "--outputs", "x,nullspace")
    run()
    for results in read().values():
        assert results["modulus"].tolist() == [5, 7, 11, 2**64 - 59]
        assert results["rank"].tolist() == [1, 2, 2, 2]
        assert results["x"][1:3].tolist() == [[2, 4], [5, 2]]
        assert "nullspace" in results
        assert "rref" not in results


def test_options_choose_and_steer_the_kind():
    save({"factor": "1\n1\n"})
    imported(
        {"one": "1,2\n", "two": "1 2\n3 4\n"}, "--b", "factor", "--modulus", "10", "--wrap", "negacyclic"
    )
    run()
    assert_array(read()["one"]["c"], [9, 3], np.uint32)
    assert_array(read()["two"]["c"], [[9, 3], [9, 7]], np.uint32)
    imported({"x": "1 2\n3 4\n"}, "--axis", "0", "--exclusive")
    run()
    assert read()["x"]["y"].tolist() == [[0, 0], [1, 2]]


@pytest.mark.parametrize(
    ("arguments", "part"),
    [
        ("", "needs the files"),
        ("absent", "absent: cannot be read"),
        (".", "cannot be read"),
        ("t u --modulus 7,9", "--modulus has 9, but rref needs a prime"),
        ("t --kind polymul --modulus 4", "--b FILE"),
        ("t --kind polymul --modulus 1 --b u", "at least 2"),
        ("t --capacity 2^63", "needs at most"),
        ("t --capacity 0.5,1e18", "below 2^63 when all are scaled"),
        ("t --capacity 1e-19", "up to 18 decimals"),
        ("t --capacity 0.5:3", "needs a step"),
        ("t --modulus 7.5", "whole numbers"),
        ("t --kind solve --modulus 7", "--modulus is not a flag of solve"),
        ("t --kind sort", "solve, rref, scan, polymul or knapsack"),
        ("t u --encoding klingon", "iconv -l"),
        ("t --b t --b u", "once for each"),
        ("t --format sms", 't:1: found "2,1"'),
        ("t --kind scan --axis 2 --delimiter comma", "from -2 to 1"),
        ("t --keep totals", "header, index, total, comments or blanks"),
        ("t --keep index,total --drop total", "both have total"),
        ("t u --b bad", "bad:2: "),
    ],
)
def test_bad_usage_is_reported_once(arguments, part):
    save({"t": SQUARE, "u": SQUARE, "bad": "1\nx\n"})
    (message,) = refusal(*arguments.split())
    assert part in message


def test_nothing_is_lost():
    save({"good": SQUARE, "bad": "1,2\n3\n", "old.h5": "old"})
    for arguments, part in [
        ("good -o old.h5", "--force"),
        ("good bad -o old.h5 --force", "old.h5 was not written"),
        ("good -o good --force", "is an input"),
        ("good --b old.h5 -o old.h5 --force", "is an input"),
    ]:
        done = quintet("import", *arguments.split())
        assert (done.returncode, part in done.stderr) == (2, True), done.stderr
    assert sorted(os.listdir()) == ["bad", "good", "old.h5"]
    assert (Path("good").read_text(), Path("old.h5").read_text()) == (SQUARE, "old")


def test_a_pipe_and_the_summary():
    done = quintet("import", "/dev/stdin", "-o", "in.h5", input=SQUARE)
    assert "/dev/stdin (table) -> /stdin: solve, a (2, 2)\nin.h5: 1 problem in 1 job" in done.stdout
    assert jobs_of()["stdin"]["a"].tolist() == [[2, 1], [1, 3]]


def test_a_signal_leaves_nothing():
    words = command("import", "/dev/stdin", "-o", "in.h5")
    with subprocess.Popen(words, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        while not os.listdir() and process.poll() is None:
            time.sleep(0.01)
        process.terminate()
        _, errors = process.communicate(SQUARE, timeout=600)
    assert (process.returncode, os.listdir()) == (1, [])
    assert "stopped by SIGTERM" in errors
