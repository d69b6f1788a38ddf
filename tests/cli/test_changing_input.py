"""Nothing that was read from a file after it changed is committed or reported."""

import contextlib
import os
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from background import PATIENCE, wait_until
from references import is_blank
from runner import DEVICE, OK, PENDING, assert_same_bits, command, messages, quintet, read, resume, run, write

RUN = ("run", "in.h5", "-o", "out.h5", "--device", DEVICE)
CHANGED = "changed while it was being read"
# Too large to be kept in memory from the validation on.
A = np.eye(40) + np.arange(1600).reshape(40, 40) % 7 / 100
BATCH = dict(kind="solve", a=np.stack([A, 2 * A, 3 * A]))


class Paused:
    """The body runs while quintet is held at a stage, or before its N-th read. See tests/faulty/pauses.c."""

    def __init__(self, place, *arguments, ranks=1):
        self.words = command(*arguments, ranks=ranks, binary=os.environ["QUINTET_FAULTY"])
        self.environment = os.environ | dict(QUINTET_PAUSE_AT=str(place))

    def __enter__(self):
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(self.words, env=self.environment, stdout=pipe, stderr=pipe, text=True)
        wait_until(lambda: os.path.exists("paused") or self.process.poll() is not None)
        assert self.process.poll() is None, self.process.communicate()
        return self

    def __exit__(self, *_):
        os.remove("paused")
        self.stdout, self.stderr = self.process.communicate(timeout=PATIENCE)
        self.code = self.process.returncode

    def assert_stopped(self, path="in.h5", code=1):
        """The change is the only fault that is reported."""
        lines = [line for line in messages(self.stderr) if "--resume continues with the original" not in line]
        assert self.code == code and len(lines) == 1, self.stderr
        assert f"{path}: {CHANGED}" in lines[0]


def assert_nothing_committed():
    for outputs in read().values():
        assert (outputs["status"] == PENDING).all() and is_blank(outputs.get("log_abs_det", []))


def overwrite_values(path="in.h5"):
    """In place: the ones on the diagonals become NaN."""
    content = Path(path).read_bytes()
    with open(path, "r+b") as raw:
        raw.write(content.replace(A[0, :2].tobytes(), np.array([np.nan, 5]).tobytes()))
    assert Path(path).read_bytes() != content


def truncate_as_h5py_does():
    with contextlib.suppress(OSError):  # it fails on the lock, when the harm is done
        h5py.File("in.h5", "w").close()
    os.truncate("in.h5", min(os.path.getsize("in.h5"), 800))  # for an HDF5 that locks first


def copy_another_over():
    write({"job": dict(kind="solve", a=np.ones(5000))}, "other.h5")
    shutil.copyfile("other.h5", "in.h5")


def copy_with_the_same_size_and_date():
    write({"job": dict(kind="solve", a=-BATCH["a"])}, "other.h5")
    before = os.stat("in.h5")
    os.utime("other.h5", ns=(before.st_atime_ns, before.st_mtime_ns))
    shutil.copy2("other.h5", "in.h5")
    assert (os.stat("in.h5").st_size, os.stat("in.h5").st_mtime_ns) == (before.st_size, before.st_mtime_ns)


@pytest.mark.parametrize(
    "change", [overwrite_values, truncate_as_h5py_does, copy_another_over, copy_with_the_same_size_and_date]
)
def test_ways_to_change_it(change):
    write({"job": BATCH})
    with Paused(0, *RUN) as done:
        change()
    done.assert_stopped()
    assert_nothing_committed()


@pytest.mark.parametrize(
    "job, before_read, flags, ranks",
    [
        (BATCH | dict(b=np.ones((3, 40, 9))), 1, [], 3),
        (dict(kind="rref", a=np.rint(100 * A), b=np.ones((3, 40, 9)), modulus=7), 2, [], 2),
        (dict(kind="scan", x=np.ones(5_000_000, np.float32)), 1, [], 2),
        (dict(kind="solve", a=A, b=np.ones((40, 20))), 1, ["--distribute", "always"], 3),
    ],
    ids=["batch", "shared", "scan", "spanning"],
)
def test_a_change_between_two_reads_of_a_problem(job, before_read, flags, ranks):
    write({"job": job})
    with Paused(before_read, *RUN, *flags, ranks=ranks) as done:
        size = os.path.getsize("in.h5")
        os.truncate("in.h5", 0)
        os.truncate("in.h5", size)
    done.assert_stopped()
    assert_nothing_committed()


def test_plausible_values_in_an_input_that_is_already_open():
    write({"job": dict(kind="solve", a=np.stack([A] * 3000), outputs="none")})
    with Paused(1, *RUN) as done:
        content = Path("in.h5").read_bytes()
        with open("in.h5", "r+b") as raw:
            raw.write(content.replace(A.tobytes(), (2 * A).tobytes()))
    done.assert_stopped()
    results = read()["job"]
    is_ok = results["status"] == OK
    assert np.allclose(results["log_abs_det"][is_ok], np.linalg.slogdet(A)[1])
    assert results["status"][-1] == PENDING and is_blank(results["log_abs_det"][~is_ok])


def test_what_was_committed_before_can_be_resumed():
    write({"first": dict(kind="solve", a=np.stack([A] * 4)), "second": BATCH})
    run("--distribute", "never")
    expected = read()
    shutil.copy("in.h5", "original.h5")
    os.remove("out.h5")
    with Paused(1, *RUN, "--distribute", "never") as done:
        wait_until(lambda: any((outputs["status"] == OK).any() for outputs in read().values()))
        overwrite_values()
    done.assert_stopped()
    statuses = np.concatenate([outputs["status"] for outputs in read().values()])
    assert set(statuses) == {OK, PENDING}
    resume(code=2)
    shutil.copy("original.h5", "in.h5")
    resume("--distribute", "never")
    assert_same_bits(read(), expected)


@pytest.mark.parametrize(
    "stage, flag",
    [
        ("validating", "--force"),
        ("computing the digest", "--force"),
        ("laying out", "--force"),
        ("reopening", "--resume"),
    ],
)
def test_a_change_before_the_work_leaves_earlier_results_alone(stage, flag):
    write({"job": BATCH})
    run()
    before = Path("out.h5").read_bytes()
    with Paused(stage, *RUN, flag) as done:
        overwrite_values()
    assert done.code == 2 and f"in.h5: {CHANGED}" in done.stderr
    assert Path("out.h5").read_bytes() == before and not list(Path().glob("out.h5.*"))


@pytest.mark.parametrize(
    "place, words",
    [(0, "check in.h5"), (0, "verify in.h5 out.h5"), ("computing the digest", "verify in.h5 out.h5")],
)
def test_check_and_verify_report_nothing_false(place, words):
    write({"job": BATCH})
    run()
    with Paused(place, *words.split()) as done:
        overwrite_values()
    done.assert_stopped(code=2)
    assert done.stdout == ""


def replace_by_renaming(path="in.h5"):
    shutil.copy(path, "new.h5")
    overwrite_values("new.h5")
    os.rename("new.h5", path)


@pytest.mark.parametrize(
    "harmless",
    [
        replace_by_renaming,
        lambda: os.chmod("in.h5", 0o400),
        lambda: os.link("in.h5", "twin.h5"),
        lambda: os.rename("in.h5", "moved.h5"),
        lambda: os.remove("in.h5"),
    ],
    ids=["replace", "chmod", "link", "move", "remove"],
)
def test_what_leaves_the_content_alone_does_no_harm(harmless):
    write({"job": BATCH})
    with Paused(0, *RUN, "--verify") as done:
        harmless()
    assert (done.code, done.stderr) == (0, "")
    assert np.allclose(read()["job"]["inverse"] @ BATCH["a"], np.eye(40))


def view(group, *sources):
    layout = h5py.VirtualLayout((len(sources), 40, 40), "f8")
    for i, (path, name) in enumerate(sources):
        layout[i] = h5py.VirtualSource(path, name, (40, 40))
    group.create_virtual_dataset("a", layout)


LINKED = ["data/input.h5", "data/job.h5", "data/relay.h5", "data/end.h5", "data/source.h5", "data/far.h5"]


def write_linked_files():
    os.mkdir("data")
    for name in "input", "end", "source", "far", "unused":
        write({"/": dict(a=A)}, f"data/{name}.h5")
    write({"job": dict(kind="solve", a=A)}, "data/job.h5")
    write({"relay": {}}, "data/relay.h5")
    write({name: dict(kind="solve") for name in ("a_input", "c_chain", "d_view")} | {"user_data": dict(a=A)})
    with h5py.File("data/relay.h5", "a") as relay, h5py.File("data/source.h5", "a") as source:
        relay["next"], relay["a"] = h5py.ExternalLink("end.h5", "/a"), A
        source["next"] = h5py.ExternalLink("far.h5", "/a")
    with h5py.File("in.h5", "a") as file:
        file["a_input/a"] = h5py.ExternalLink("data/input.h5", "/a")
        file["b_job"] = h5py.ExternalLink("data/job.h5", "/job")
        file["detour"] = h5py.ExternalLink("data/relay.h5", "/next")
        file["c_chain/a"] = h5py.SoftLink("/detour")
        view(file["d_view"], ("data/source.h5", "a"), ("data/source.h5", "next"), (".", "/user_data/a"))
        file["notes"] = h5py.ExternalLink("data/unused.h5", "/")


@pytest.mark.parametrize("path", LINKED)
def test_linked_files(path):
    """They are opened again by name, so even a rename changes what is read."""
    write_linked_files()
    with Paused(0, *RUN) as done:
        (overwrite_values if path == "data/input.h5" else replace_by_renaming)(path)
    done.assert_stopped(path)
    for outputs in read().values():
        assert (outputs["status"] == PENDING).all() or np.allclose(outputs["inverse"] @ A, np.eye(40))


def test_a_file_that_is_not_read_any_more_may_change():
    write_linked_files()
    with Paused(0, *RUN, "--only", "/d_view") as done:
        overwrite_values("data/unused.h5")
        overwrite_values("data/input.h5")
    (warning,) = messages(done.stderr)
    assert (
        done.code == 0
        and "warning: " in warning
        and "data/input.h5: has changed since it was read" in warning
    )
    assert np.allclose(read()["d_view"]["inverse"] @ A, np.eye(40))


def test_a_series_of_sources_that_grows():
    def add_part(number):
        write({"/": dict(x=np.ones((2, 400)))}, f"part{number}.h5")

    add_part(0)
    write({"job": dict(kind="scan")})
    with h5py.File("in.h5", "a") as file:
        space = h5py.h5s.create_simple((2, 400), (2, h5py.h5s.UNLIMITED))
        space.select_hyperslab((0, 0), (1, h5py.h5s.UNLIMITED), (1, 400), (2, 400))
        creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        creation.set_virtual(space, b"part%b.h5", b"x", h5py.h5s.create_simple((2, 400)))
        h5py.h5d.create(file["job"].id, b"x", h5py.h5t.NATIVE_DOUBLE, space, creation)
    with Paused(0, *RUN) as done:
        add_part(1)
    done.assert_stopped()
    assert_nothing_committed()


def test_a_link_back_to_the_problem_file_opens_it_by_name():
    write({"job": dict(kind="solve"), "other": dict(kind="solve", a=np.stack([A] * 9)), "data": dict(a=A)})
    with h5py.File("in.h5", "a") as file:
        file["job/a"] = h5py.ExternalLink("in.h5", "/data/a")
    with Paused(0, *RUN) as done:
        replace_by_renaming()
    done.assert_stopped()
    assert "draws on" not in done.stdout


def listed(stdout):
    lines = stdout[stdout.index("in.h5 draws on") :].splitlines()
    return lines[0], [
        os.path.relpath(line.strip()) for line in lines if line.startswith("  ") and line.endswith(".h5")
    ]


def test_check_and_run_name_the_linked_files():
    write_linked_files()
    for done in run(), quintet("check", "in.h5"):
        assert listed(done.stdout) == ("in.h5 draws on 6 other files:", LINKED)
    before = Path("data/relay.h5").read_bytes()
    done = quintet("run", "in.h5", "-o", "data/relay.h5", "--force")
    assert done.returncode == 2 and "links that lead through data/relay.h5" in done.stderr
    assert Path("data/relay.h5").read_bytes() == before


def test_a_long_list_of_files_is_cut_short():
    paths = [f"part{i}.h5" for i in range(20)]
    for path in paths:
        write({"/": dict(a=A)}, path)
    write({"job": dict(kind="solve")})
    with h5py.File("in.h5", "a") as file:
        view(file["job"], *((path, "a") for path in paths * 2))
    stdout = run().stdout
    assert listed(stdout) == ("in.h5 draws on 20 other files:", paths[:8]) and "and 12 more" in stdout
    assert listed(quintet("check", "in.h5", "--all").stdout)[1] == paths
