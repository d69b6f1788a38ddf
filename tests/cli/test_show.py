"""quintet show, and the causes that result files keep for it."""

import csv
import io
import json
import os
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from background import Background
from runner import FAILED, INVALID, command, flipped, messages, quintet, read, resume, run, write
from sweeps import endless, five_kinds, mark

LARGEST_PRIME = 2**64 - 59
NOT_PRIME = "modulus[{}]: {} is not prime; rref needs a prime modulus"


def show(*flags, path="out.h5"):
    done = quintet("show", path, *flags)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def rows(*flags, path="out.h5"):
    return list(csv.DictReader(io.StringIO(show("--csv", *flags, path=path)), strict=True))


def jobs(*flags, path="out.h5"):
    found = json.loads(show("--json", *flags, path=path), parse_constant=pytest.fail)
    return {job["path"]: job for job in found["jobs"]}


def causes(path="out.h5"):
    return {(row["job"], int(row["index"])): row["cause"] for row in rows(path=path) if row["cause"]}


def ranks(*moduli, **more):
    return dict(kind="rref", a=np.array([[1, 2], [3, 4]]), modulus=np.array(moduli, np.uint64), **more)


def test_the_summary():
    write({"ranks": ranks(2, 4, 101, label="mine", outputs="inverse")})
    run(code=1)
    assert [line for line in show().splitlines()[5:] if "seconds" not in line] == [
        "/ranks: rref, 3 problems: 1 ok, 1 singular, 1 invalid",
        "  options         max_nullity = 2, order = C, outputs = inverse, rhs = auto",
        '  attributes      label = "mine"',
        "  arrays          pivot_cols (2), pivot_rows (2), inverse (2, 2)",
        "  modulus         2 to 101",
        "  rank            1 to 2",
        "  det             0 to 99",
        "  invalid         problem 1: " + NOT_PRIME.format(1, 4),
        "",
        "  index    status  modulus  rank  det",
        "      0  singular        2     1    0",
        "      1   invalid        4     -    -",
        "      2        ok      101     2   99",
        "",
        "  problem 0",
        "  pivot_cols =  0  -1",
        "  pivot_rows =  0  -1",
        "  inverse =",
        "    -  -",
        "    -  -",
        "",
        "  problem 2",
        "  pivot_cols = 0  1",
        "  pivot_rows = 0  1",
        "  inverse =",
        "    99   1",
        "    52  50",
        "",
        "in all: 1 job, 3 problems: 1 ok, 1 singular, 1 invalid",
    ]


def test_csv_and_json_hold_exactly_what_the_file_does(rng):
    wide = dict(
        kind="solve", a=rng.standard_normal((5000, 1, 1)) * 10.0 ** rng.integers(-99, 99, (5000, 1, 1))
    )
    single = dict(kind="scan", x=rng.random((2, 3, 4), np.float32))
    write(five_kinds(rng, 7) | {"wide": wide, "big": ranks(LARGEST_PRIME), "/": single})
    run()
    table, found = rows(), jobs("--full")
    for name, outputs in read().items():
        path = "/" + name.strip("/")
        mine = [row for row in table if row["job"] == path]
        assert [int(row["index"]) for row in mine] == list(range(outputs["status"].size))
        assert found[path]["problems"] == len(mine) == sum(found[path]["statuses"].values())
        for key, shape in found[path]["shapes"].items():
            expected = np.broadcast_to(outputs[key], (len(mine), *shape))
            is_real = expected.dtype.kind == "f"
            listed = [result[key] for result in found[path]["results"]]
            np.testing.assert_array_equal(np.array(listed, expected.dtype).reshape(expected.shape), expected)
            if mine and not shape:
                cells = [float(row[key] or "nan") if is_real else int(row[key]) for row in mine]
                np.testing.assert_array_equal(np.array(cells, expected.dtype), expected)
                ends = np.array([found[path]["ranges"][key][end] for end in ("min", "max")], expected.dtype)
                assert ends.tolist() == [np.nanmin(expected), np.nanmax(expected)]
    assert table[0]["y_shape"] == "(2, 3, 4)" and found["/"]["attributes"] == {}
    singular = [row for row in table if row["job"] == "/solves"][3]
    wanted = dict(status="singular", backward_error="", log_abs_det="-inf", det_sign="0.0", rank="")
    assert singular.items() >= dict(wanted, x_rows="9", x_cols="2", label="mine").items()
    small = jobs()
    assert small["/wide"]["results"] is None and "rref" not in small["/a/ranks"]["results"][0]


def test_order_f_is_shown_as_its_writer_sees_it():
    a, x = np.array([[1, 0, 3], [0, 1, 4]]), np.arange(24).reshape(2, 3, 4)
    write(
        {
            "r": dict(kind="rref", a=flipped(np.stack([a, a])), modulus=7.0, order="F"),
            "s": dict(kind="scan", x=x.T.copy(), order="F"),
        }
    )
    run()
    found = jobs()
    assert found["/r"]["results"][1]["rref"] == a.tolist()
    assert found["/s"]["results"][0]["y"] == x.cumsum(0).tolist()
    assert "    1  0  3\n    0  1  4\n" in show() and "    [1, :, :]\n    12  14  16  18\n" in show()
    assert rows(path="in.h5")[0].items() >= dict(a_rows="2", a_cols="3", modulus="7", order="F").items()


def test_odd_values_are_not_taken_for_blanks():
    write(
        {
            "reals": dict(kind="scan", x=np.array([-np.inf, 0, np.nan])),
            "residues": dict(kind="polymul", a=np.array([-1]), b=np.array([1]), modulus=2**32),
            "sides": dict(kind="rref", a=np.zeros((1, 1), int), b=np.array([[0, 1]]), modulus=5),
        }
    )
    run()
    first = {path: job["results"][0] for path, job in jobs().items()}
    assert first["/reals"]["y"] == ["-Infinity", "-Infinity", "NaN"]
    assert (first["/residues"]["c"], first["/sides"]["x"]) == ([2**32 - 1], [[0, None]])


@pytest.mark.parametrize("path", ["in.h5", "out.h5"])
def test_users_texts_stay_texts(path):
    texts = {"formula": "=1+1", "minus": "-2", "quoted": 'a "b",\nc', "größe": "é", "@head": "\x1b[2J\x9b"}
    numbers = dict(low=-2, tenth=0.1, flag=True, several=[1, 2], index=7, user_index=8, a_rows=9)
    write({"a\x1b\n,b": dict(kind="scan", x=np.arange(2), **texts, **numbers), "r": ranks(5)})
    with h5py.File("in.h5", "a") as file:
        file["r"].attrs.update(latin=np.bytes_(b"\xe9"), record=np.array((1, 2.5), "i2, f8"))
    run("--quiet")
    first, second = rows(path=path)
    expected = {
        "job": "/a\\x1b\n,b",
        "formula": "'=1+1",
        "minus": "'-2",
        "quoted": texts["quoted"],
        "größe": "é",
        "'@head": "\\x1b[2J\\xc2\\x9b",
    } | dict(low="-2", tenth="0.1", flag="true", several="[1, 2]", index="0")
    assert first.items() >= dict(expected, user_user_index="7", user_index="8").items()
    assert first["user_a_rows" if path == "in.h5" else "a_rows"] == "9"
    assert (second["latin"], second["record"], second["modulus"]) == ("\\xe9", "", "5")
    assert jobs(path=path)["/a\x1b\n,b"]["attributes"] == texts | numbers
    summary = show(path=path)
    assert "/a\\x1b\\x0a,b: scan" in summary and summary.replace("\n", "").isprintable()


def test_many_jobs_and_failures_are_cut_short():
    write({f"j{i:02}": ranks(4 if i >= 40 else 5) for i in range(70)} | {"a": ranks(*[4, 5] * 25)})
    run(code=1)
    brief, whole = show(), show("--all")
    assert (brief.count(": rref, "), whole.count(": rref, ")) == (40, 71)
    assert "and 15 more problems without" in brief and "and 31 more jobs" in brief and "/j59: " in brief
    assert whole.count("is not prime") == 55 and "  index" not in whole
    assert brief.splitlines()[-1] == "in all: 71 jobs, 120 problems: 65 ok, 55 invalid"
    assert list(jobs("--only", "j6[89]", "--only", "/a")) == ["/a", "/j68", "/j69"]


def test_unfinished_outputs_and_outdated_causes_are_not_shown():
    write({"ranks": ranks(4, 5, 6, 8, 7)})
    run(code=1)
    mark("ranks", np.s_[:2])
    mark("ranks", 1, FAILED)
    assert [row["rank"] for row in rows()] == ["", "", "", "", "2"]
    job = jobs()["/ranks"]
    assert job["ranges"]["rank"] == dict(min=2, max=2) and job["results"][1]["rref"] is None
    assert job["failures"] == [
        dict(index=1, count=1, status="failed", cause=None),
        dict(index=2, count=1, status="invalid", cause=NOT_PRIME.format(2, 6)),
        dict(index=3, count=1, status="invalid", cause=NOT_PRIME.format(3, 8)),
    ]
    resume(code=1)
    assert causes() == {("/ranks", i): NOT_PRIME.format(i, m) for i, m in [(0, 4), (2, 6), (3, 8)]}


def test_a_run_that_is_going_and_then_killed(rng):
    write(endless(rng) | {"a_bad": ranks(4)})
    with Background() as background:
        background.wait_for(lambda: os.path.exists("out.h5") and read()["a_bad"]["status"][0] == INVALID)
        going = rows()
    for table in (going, rows()):
        assert table[0]["cause"] == NOT_PRIME.format(0, 4)
        assert {row["rank"] for row in table if row["status"] == "pending"} == {""}


def test_a_cause_goes_when_its_problem_is_taken_up_again(rng):
    write({"large": dict(kind="solve", a=rng.random((600, 600))), "ranks": ranks(4)})
    run("--memory-limit", "1M", code=1)
    before = causes()
    assert before.keys() == {("/large", 0), ("/ranks", 0)}
    resume("--only", "ranks", code=1)
    assert causes() == before
    resume(code=1)
    assert causes().keys() == {("/ranks", 0)}
    with h5py.File("out.h5") as file:
        assert file["large/cause"][()] == b""


def stored_causes(path):
    with h5py.File(path) as file:
        return file["ranks/cause"].asstr()[()].tolist()


@pytest.mark.parametrize("layout", [1, 3])
def test_every_cause_is_in_a_dataset(layout):
    moduli = [5, *range(4, 12000, 2), 7]
    expected = ["", *(NOT_PRIME.format(i, moduli[i]) for i in range(1, len(moduli) - 1)), ""]
    write({"ranks": ranks(*moduli), "/": dict(kind="rref", a=np.zeros((5000, 1, 1), int), modulus=4)})
    run("--only", "/", code=1)
    resume(ranks=layout, code=1)
    assert stored_causes("out.h5") == expected
    assert [row["cause"] for row in rows()] == [
        "modulus: 4 is not prime; rref needs a prime modulus"
    ] * 5000 + expected
    for index in range(2):
        quintet("run", "in.h5", "-o", f"{index}.h5", "--shard", f"{index}/2")
    assert [a + b for a, b in zip(stored_causes("0.h5"), stored_causes("1.h5"))] == expected
    quintet("merge", "0.h5", "1.h5", "-o", "merged.h5")
    assert stored_causes("merged.h5") == expected


def test_causes_outlast_a_copy_object_by_object():
    """As h5repack makes it, with a superblock of the oldest form."""
    write({"a": ranks(4, 5), "b": ranks(7, 6)})
    run("--only", "a", code=1)
    os.rename("out.h5", "first.h5")
    with h5py.File("first.h5") as first, h5py.File("out.h5", "w", libver="earliest") as copy:
        copy.attrs.update(first.attrs)
        for name in first:
            first.copy(name, copy)
    resume(code=1)
    assert causes() == {("/a", 0): NOT_PRIME.format(0, 4), ("/b", 1): NOT_PRIME.format(1, 6)}


def test_shards_and_their_merger():
    write({"ranks": ranks(4, 5, 7, 6)})
    for index in range(2):
        assert quintet("run", "in.h5", "-o", f"{index}.h5", "--shard", f"{index}/2").returncode == 1
    found = [(row["status"], row["modulus"]) for row in rows(path="1.h5")]
    assert found == [("pending", ""), ("pending", ""), ("ok", "7"), ("invalid", "6")]
    assert "in this shard   2 problems, from index 2" in show(path="1.h5")
    assert quintet("merge", "0.h5", "1.h5", "-o", "out.h5").returncode == 1
    assert causes() == {("/ranks", 0): NOT_PRIME.format(0, 4), ("/ranks", 3): NOT_PRIME.format(3, 6)}


def test_files_of_release_0_1_have_no_causes_but_still_work():
    """That release wrote them from the in.h5 beside them. stopped.h5 has only the job `ranks` done."""
    shutil.copytree(Path(__file__).parent / "release_0_1", ".", dirs_exist_ok=True)
    finished = rows(path="finished.h5")
    assert [row["status"] for row in finished] == ["ok", "ok", "invalid", "ok", "invalid", "ok", "invalid"]
    assert "problem 3: no cause is recorded" in show(path="stopped.h5")
    os.rename("stopped.h5", "out.h5")
    resume(code=1)
    assert [row | dict(cause="") for row in rows()] == finished
    assert causes().keys() == {("/slow", 1)}
    assert quintet("merge", "shard0.h5", "shard1.h5", "-o", "old.h5").returncode == 1
    assert rows(path="old.h5") == finished
    assert quintet("run", "in.h5", "-o", "new.h5", "--shard", "1/2").returncode == 1
    assert quintet("merge", "shard0.h5", "new.h5", "-o", "mixed.h5").returncode == 1
    assert causes("mixed.h5").keys() == {("/ranks", 3), ("/slow", 1)}


def test_refusals():
    write({"ranks": ranks(5)})
    write({"ranks": dict(kind="rref", modulus=5)}, "bad.h5")
    run()
    with h5py.File(shutil.copy("out.h5", "later.h5"), "r+") as file:
        file.attrs["format_version"] = 2
    with h5py.File(shutil.copy("out.h5", "edited.h5"), "r+") as file:
        file["ranks/rank"] = file["ranks"].pop("rank")[:0]
    cases = {
        "": "exactly one",
        "out.h5 --csv --json": "not both",
        "out.h5 --csv --full": "holds no arrays",
        "out.h5 --only rank": 'matches --only "rank"',
        "absent.h5": "absent.h5: cannot be opened",
        "later.h5": "has format version 2, and this quintet knows only 1",
        "edited.h5 --csv": "edited.h5:/ranks: rank is no longer as quintet laid it out",
        "bad.h5": "bad.h5:/ranks/a: is missing",
    }
    for arguments, words in cases.items():
        done = quintet("show", *arguments.split())
        assert (done.returncode, done.stdout) == (2, "") and words in messages(done.stderr)[0]


def test_output_that_ends_early():
    write({"ranks": ranks(*[5] * 50_000)})
    words = command("show", "in.h5", "--csv")
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"job,kind,index,")
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
    with open("/dev/full", "w") as full:
        done = subprocess.run(words, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert done.returncode == 1
    assert messages(done.stderr) == ["quintet: standard output cannot be written: No space left on device"]
