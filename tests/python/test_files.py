"""quintet.write, quintet.read and to_pandas, held against calls and against the program."""

import csv
import fcntl
import io
import os
import re
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
import quintet
from numpy.testing import assert_allclose, assert_array_equal

h5py = pytest.importorskip("h5py")
pandas = pytest.importorskip("pandas")
pytestmark = pytest.mark.filterwarnings("ignore::quintet.StatusWarning")

RELEASE = Path(__file__).resolve().parents[1] / "cli/release_0_1"
PRIME = 2**64 - 59
A = [[2, 4, 6], [3, 3, 0], [1, 0, 5]]
RANKS = {"kind": "rref", "a": A, "modulus": [2, 3, 65521, PRIME]}
SUMS = {"kind": "scan", "x": [1, 2, 3]}
LABELS = {"seed": 2**64 - 1, "who": 'é, "=1"', "on": True, "share": np.float32(0.1), "n": -(2**62) - 1}
JOBS = {
    "ranks": RANKS | {f"user_{name}": value for name, value in LABELS.items()},
    "n8/seed1": RANKS | {"b": [1, 0, 0], "outputs": ["x", "nullspace", "inverse"], "max_nullity": "2"},
    "n8/50% é": RANKS | {"modulus": [5, 4, 7.0, 2.5], "outputs": [], "user_n": 3, "user_each": ["a", "b"]},
    "grid": RANKS | {"a": [[A], [A[::-1]]], "modulus": [5, 6, 7], "user_who": [["é"], ['a,"b"']]},
    "points": RANKS | {"user_f": np.float32([0.1, 1, 2, 3]), "user_on": [True], "user_z": [1j, 2, 3, 4]},
    "n8-": {"kind": "SOLVE", "a": [[[2, 1], [1, 3]], [[1, 1], [1, 1]], [[np.nan, 0], [0, 1]]], "b": [3, 4]},
    "kind": {"kind": "solve", "a": np.ma.masked_equal([[1.0, 9], [0, 1]], 9), "b": None},
    "order": {"kind": "solve", "a": np.array(A, np.float16).T, "b": np.ones((2, 3), ">f4"), "order": "f"},
    "a": {"kind": "scan", "x": np.eye(3, dtype=bool)[None, ::-1], "axis": np.int8(1), "reverse": True},
    "b": {"kind": "scan", "x": np.ones((2, 3, 4), np.uint8), "Order": "F", "op": np.str_("max")},
    "x/status": {"kind": "scan", "x": pandas.Series([2**62, 2**62]), "exclusive": False},
    "x/..": {"kind": "scan", "x": []},
    "none": {"kind": "rref", "a": np.zeros((0, 2, 2), int), "modulus": 7},
    "flat": {"kind": "rref", "a": np.zeros((2, 0, 3), int), "modulus": np.uint8(7)},
    "table": {"kind": "polymul", "a": pandas.DataFrame(A), "b": (4, 5), "modulus": 2**64 - 1},
    "packs": {"kind": "knapsack", "weights": [5, 4], "values": [2**62 + 1, 3], "capacity": [-1, 5, 9]},
    "one": {"kind": "knapsack", "weights": [1], "values": [1], "capacity": True, "outputs": "table"},
}


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def program(*words, codes=(0,)):
    environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    words = [os.environ["QUINTET"], *map(str, words)]
    done = subprocess.run(words, capture_output=True, env=environment, timeout=600, check=False)
    assert done.returncode in codes, done.stderr
    return done.stdout.decode()


def run(*flags, problems="in.h5", results="out.h5"):
    program("run", problems, "-o", results, "--device", "cpu", *flags, codes=(0, 1, 3))
    return results


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    quintet.write(folder / "in.h5", JOBS)
    for name, flags in {
        "whole": [],
        "some": ["--only", "/n8/*"],
        "shard0": ["--shard", "0/2"],
        "shard1": ["--shard", "1/2"],
    }.items():
        run(*flags, problems=folder / "in.h5", results=folder / f"{name}.h5")
    program("merge", *folder.glob("shard?.h5"), "-o", folder / "merged.h5", codes=(0, 1))
    return folder


def assert_is_table_of_show(table, path, *flags, ignored=None):
    header, *rows = csv.reader(io.StringIO(program("show", path, "--csv", *flags), newline=""))
    assert list(table) == header
    assert len(table) == len(rows)
    for name in set(table) - {ignored}:
        for value, row in zip(table[name].tolist(), rows):
            cell = row[header.index(name)]
            if pandas.isna(value):
                assert cell in ("", "nan"), name
            elif isinstance(value, float):
                assert value == float(cell), name
            else:
                assert cell == (str(value).lower() if isinstance(value, (bool, np.bool_)) else str(value)), (
                    name
                )


@pytest.mark.parametrize("name", ["whole", "merged"])
def test_a_file_gives_what_calls_give(study, name):
    results = quintet.read(study / f"{name}.h5")
    assert set(results) == {f"/{path}" for path in JOBS}
    for path, job in JOBS.items():
        fields = {name: value for name, value in job.items() if not name.startswith("user_")}
        called, stored = quintet.call(fields.pop("kind"), device="cpu", **fields), results[path]
        assert set(stored.keys()) - {"modulus", "capacity"} == set(called.keys())
        for key in list(called.keys()):
            assert type(stored[key]) is type(called[key]), (path, key)
            assert np.asarray(stored[key]).dtype == np.asarray(called[key]).dtype
            assert np.shape(stored[key]) == np.shape(called[key])
            is_real = np.asarray(called[key]).dtype.kind == "f"
            (assert_allclose if is_real else assert_array_equal)(stored[key], called[key], err_msg=path)


@pytest.mark.parametrize("name", ["whole", "some", "shard0", "shard1", "merged"])
def test_the_table_is_that_of_show(study, name):
    path = study / f"{name}.h5"
    assert_is_table_of_show(quintet.read(path).to_pandas(), path)


@pytest.mark.parametrize("path", sorted(set(RELEASE.rglob("*.h5")) - set(RELEASE.rglob("in.h5"))), ids=str)
def test_the_first_releases_files(path):
    results = quintet.read(path)
    assert_is_table_of_show(results.to_pandas(), path, ignored="cause")
    with h5py.File(path) as file:
        for name, job in results.items():
            answered = np.asarray(job.status) < quintet.Status.invalid
            for key in list(job.keys()):
                if np.ndim(job[key]) >= answered.ndim:
                    assert_array_equal(np.asarray(job[key])[answered], file[name][key][...][answered])


def test_the_table_of_one_result(study, device):
    results = quintet.read(study / "whole.h5")
    table = results["ranks"].to_pandas()
    assert_is_table_of_show(table, study / "whole.h5", "--only", "/ranks")
    assert table["det"].tolist() == [0, 0, 65521 - 48, PRIME - 48]
    assert [str(table[name].dtype) for name in ("rank", "det", "user_on")] == ["Int64", "UInt64", "boolean"]
    for path in "ranks", "packs", "x/status", "none":
        fields = {name: value for name, value in JOBS[path].items() if not name.startswith("user_")}
        called = quintet.call(fields.pop("kind"), device=device, **fields).to_pandas()
        assert len(called.columns) > 3
        assert called.equals(results[path].to_pandas()[called.columns])
    assert results["packs"].to_pandas()["value"].tolist() == [pandas.NA, 2**62 + 1, 2**62 + 4]


def test_causes_and_labels(study):
    grid = quintet.read(study / "merged.h5")["grid"]
    assert grid.causes == dict.fromkeys([1, 4], "modulus[1]: 6 is not prime; rref needs a prime modulus")
    assert grid.labels["user_who"].tolist() == [["é"], ['a,"b"']]
    assert grid.part("det", 1, 2) == grid.det[1, 2] == 48 % 7


def test_other_programs_labels_on_a_job_at_the_root():
    quintet.write("in.h5", {"/": RANKS | {"user_rank": "mine"}})
    with h5py.File("in.h5", "r+") as file:
        file.attrs.update(rank=1, cause=2, ranks=3, sizes=[[1, 2]], square=np.eye(2), long=np.arange(65))
        file.attrs.update(words=["a", "b"], fixed=np.bytes_(b"caf\xe9"), flags=[True, False], z=1j, no=[])
        file.attrs.update(null=h5py.Empty("f"), reals=[0.1, 2.0], half=np.float16(0.1), infinite=np.inf)
    assert_is_table_of_show(quintet.read(run()).to_pandas(), "out.h5")
    assert quintet.read("out.h5")["/"].rank.tolist() == [2, 2, 3, 3]


def test_pending_problems_are_blank_and_warned_of():
    quintet.write("in.h5", ranks=RANKS, sums=SUMS)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert quintet.read(run()).ok
    with h5py.File("out.h5", "r+") as file:  # as a kill leaves it, between outputs and their statuses
        file["ranks/status"][2:] = 255
    with pytest.warns(quintet.StatusWarning, match="/ranks: problem 2 is pending .*3 ok, 2 pending") as seen:
        results = quintet.read("out.h5")
    assert [warning.filename for warning in seen] == [__file__]
    run("--resume")
    ranks = results["ranks"]
    assert not ranks.ok and not results.ok and results["sums"].ok
    assert ranks.rank.tolist() == [2, 2, -1, -1] and (ranks.rref[2:] == 2**64 - 1).all()
    assert ranks.part("rref", slice(1, 3), 0, 0).tolist() == [1, 2**64 - 1]
    assert results.to_pandas()["rank"].isna().tolist() == [False, False, True, True, True]
    assert quintet.read("out.h5")["ranks"].rank.tolist() == [2, 2, 3, 3]


def test_outputs_are_read_only_when_asked_for():
    quintet.write("in.h5", sums=SUMS)
    with h5py.File(run(), "r+") as file:
        del file["sums/y"]
        file.create_dataset("sums/y", (2**50,), "i8", chunks=(8,))[-1] = 6
    results = quintet.read("out.h5")
    sums = results["/sums"]
    assert list(sums.keys()) == ["y", "status"] and sums.part("y", -1) == 6
    assert results.to_pandas()["y_length"].tolist() == [2**50]
    assert repr(results) == "out.h5: 1 ok\n  /sums  scan      ok"
    assert re.fullmatch(r"scan on .*: ok\n  y  shape \(1125899906842624,\)", repr(sums))
    with pytest.raises(KeyError, match="no job sum, only /sums"):
        results["sum"]


@pytest.mark.parametrize("replace", [os.replace, shutil.copyfile])
@pytest.mark.parametrize(("x", "flags"), [([4, 5, 6], []), ([1, 2, 3], ["--only", "/ranks"])])
def test_a_replaced_file_is_noticed(replace, x, flags):
    quintet.write("in.h5", ranks=RANKS, sums=SUMS)
    results = quintet.read(run())
    quintet.write("in.h5", ranks=RANKS, sums=SUMS | {"x": x}, force=True)
    replace(run(*flags, results="new.h5"), "out.h5")
    for ask in lambda: results["sums"].y, results.to_pandas:
        with pytest.raises(OSError, match=r"out\.h5: has been replaced"):
            ask()


def store_outside(file, name="ranks/rank"):
    Path("secret").write_bytes(bytes(32))
    file.pop(name, None)
    return file.create_dataset(name, (4,), "i8", external="secret")


def view_outside(file):
    layout = h5py.VirtualLayout((4,), "i8")
    layout[:] = h5py.VirtualSource(store_outside(file, "hidden"))
    del file["ranks/rank"]
    file.create_virtual_dataset("ranks/rank", layout)


def shorten(file):
    del file["ranks/rank"]
    file["ranks/rank"] = [1]


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda file: file.attrs.update(format_version=2), "has format version 2"),
        (lambda file: file["ranks"].attrs.update(kind="dot"), '/ranks: has the kind "dot"'),
        (lambda file: file.pop("ranks/status"), "/ranks: status is no longer"),
        (lambda file: file.attrs.update(quintet_shard=[0, 2]), "no longer has the jobs"),
        (shorten, "/ranks: rank is no longer"),
        (store_outside, "/ranks: rank has external raw storage"),
        (view_outside, "external raw storage"),
    ],
)
def test_read_refuses_what_show_refuses(study, spoil, words):
    with h5py.File(shutil.copy(study / "whole.h5", "out.h5"), "r+") as file:
        spoil(file)
    program("show", "out.h5", "--csv", codes=(2,))
    with pytest.raises(ValueError, match=words):
        quintet.read("out.h5")


def test_read_refuses_other_files(study):
    with pytest.raises(ValueError, match=r"in\.h5: is no result file"):
        quintet.read(study / "in.h5")
    with pytest.raises(FileNotFoundError):
        quintet.read("out.h5")
    Path("out.h5").write_bytes((study / "whole.h5").read_bytes()[:5000])
    with pytest.raises(OSError, match=r"out\.h5: cannot be opened"):
        quintet.read("out.h5")


@pytest.mark.parametrize(
    ("jobs", "sort", "words"),
    [
        ({"z": RANKS | {"b": [1, 2]}}, ValueError, "/z: b: "),
        ({"z": RANKS | {"a": [[1j]]}}, ValueError, "/z: a: holds complex"),
        ({"z": RANKS | {"modulus": None}}, ValueError, "/z: modulus: is missing"),
        ({"z": SUMS | {"n": 8}}, ValueError, "/z: n: is not an option.*name it user_n"),
        ({"z": SUMS | {"noise": 0.5j}}, TypeError, "/z: noise: .*name it user_noise"),
        ({"z": SUMS | {"user_n": 2**70}}, ValueError, "/z: user_n: holds integers"),
        ({"z": SUMS | {"user_n": {}}}, TypeError, "/z: user_n: holds {}"),
        ({"z": SUMS | {"user_n": "a\0b"}}, ValueError, "/z: user_n: "),
        ({"z": SUMS | {"user_a/b": 1}}, ValueError, "/z: user_a/b: "),
        ({"z": SUMS | {"kind": "scna"}}, ValueError, "/z: scna: is not a kind"),
        ({"z": {"x": [1]}}, TypeError, "/z: kind: must be given"),
        ({"z": [1]}, TypeError, "/z: a job must be a mapping"),
        ({"/sums/": SUMS}, ValueError, "/sums: is the name of two jobs"),
        ({"sums/y": SUMS}, ValueError, "/sums/y: lies inside the job /sums"),
        ({"a/./b": SUMS}, ValueError, "a job's path"),
        ({"a\0b": SUMS}, ValueError, "a job's path"),
        ({"a/" * 257: SUMS}, ValueError, "a job's path"),
        ({8: SUMS}, TypeError, "must be a string"),
    ],
)
def test_a_wrong_job_is_named_and_nothing_is_lost(jobs, sort, words):
    Path("in.h5").write_text("old")
    with pytest.raises(sort, match=words):
        quintet.write("in.h5", jobs, sums=SUMS, force=True)
    assert os.listdir() == ["in.h5"] and Path("in.h5").read_text() == "old"


def test_an_existing_file_is_replaced_only_by_force():
    quintet.write("in.h5", sums=SUMS)
    os.chmod("in.h5", 0o640)
    os.symlink("in.h5", "link.h5")
    before = Path("in.h5").read_bytes()
    quintet.write("in.h5", sums=SUMS)  # the same again, as when a script is run twice
    with pytest.raises(FileExistsError, match="force=True"):
        quintet.write("in.h5", ranks=RANKS)
    assert Path("in.h5").read_bytes() == before
    with h5py.File("in.h5") as reader:
        quintet.write("link.h5", ranks=RANKS, force=True)
        assert reader["sums/x"][()].tolist() == SUMS["x"]
    assert list(quintet.read(run())) == ["/ranks"]
    assert os.stat("in.h5").st_mode & 0o777 == 0o640 and os.path.islink("link.h5")
    assert sorted(os.listdir()) == ["in.h5", "link.h5", "out.h5"]


def test_a_file_that_a_run_is_writing_is_left_alone():
    with open("out.h5.quintet.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with pytest.raises(OSError, match="another program is writing it"):
            quintet.write("out.h5", sums=SUMS, force=True)
    assert os.listdir() == ["out.h5.quintet.lock"]


def test_tensors(device):
    torch = pytest.importorskip("torch")
    if device == "gpu" and not torch.cuda.is_available():
        pytest.skip("this PyTorch has no CUDA")
    a = torch.tensor(A, dtype=torch.float64, device="cuda" if device == "gpu" else "cpu", requires_grad=True)
    quintet.write("in.h5", fit={"kind": "solve", "a": a.T, "user_corner": a[0, 0]})
    stored, called = quintet.read(run())["fit"], quintet.solve(a.T)
    assert_allclose(stored.inverse, called.inverse.cpu(), atol=1e-14)
    assert stored.to_pandas()["user_corner"].tolist() == [2.0]
    assert called.to_pandas()["det_sign"].tolist() == [-1.0]


def test_the_extras_are_imported_only_when_used(monkeypatch):
    script = "import sys, quintet; quintet.scan([1]); assert not {'h5py', 'pandas'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
    monkeypatch.setitem(sys.modules, "h5py", None)
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ImportError, match=r"h5py.*\[files\]"):
        quintet.write("in.h5", sums=SUMS)
    with pytest.raises(ImportError, match=r"pandas.*\[pandas\]"):
        quintet.scan([1]).to_pandas()
