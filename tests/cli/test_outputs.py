"""The files that commands write: none is lost, destroyed or made more open, and no name steers a terminal."""

import json
import os
import shutil
import signal
import stat
import struct
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from background import Background, wait_until
from runner import DEVICE, OK, assert_same_bits, command, messages, quintet, read, run, write
from sweeps import endless

SCAN = dict(kind="scan", x=np.arange(3))
GEN = ["gen", "solve", "--n", "2"]
OTHER_GROUP = 12345
ACCESS_LIST = "system.posix_acl_access"
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="it needs to hand files to others")


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


def succeed(*arguments, **options):
    done = quintet(*arguments, **options)
    assert done.returncode == 0, done.stderr


GONE = "was deleted, moved or replaced during the run"
OVERWRITTEN = "was overwritten during the run"
LOSSES = {
    "deleted": (lambda: os.remove("out.h5"), GONE, 3),
    "replaced": (lambda: os.replace(shutil.copy("in.h5", "other.h5"), "out.h5"), GONE, 1),
    "copied over": (lambda: shutil.copy("in.h5", "out.h5"), OVERWRITTEN, 1),
    "emptied": (lambda: os.truncate("out.h5", 0), OVERWRITTEN, 2),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_a_run_ends_when_its_results_are_lost(rng, loss):
    lose, words, ranks = LOSSES[loss]
    write(endless(rng))
    with Background(ranks=ranks) as background:
        background.wait_for_work()
        lose()
        if ranks == 1:  # which need not wait for the next commit
            background.signal(signal.SIGUSR1, 0)
        assert background.wait() == 1
    (message,) = messages(background.log())
    assert f"out.h5: {words}" in message and not list(Path().glob("out.h5.*"))


def test_moved_results_keep_what_was_done(rng):
    write(endless(rng))
    with Background() as background:
        background.wait_for_answer("a_quick")
        os.rename("out.h5", "moved.h5")
        assert background.wait() == 1
    assert GONE in background.log() and read("moved.h5")["a_quick"]["status"] == OK
    succeed("run", "in.h5", "-o", "moved.h5", "--resume", "--only", "a_quick", "--verify")


def test_results_may_be_linked_and_annotated_and_their_folder_moved_during_a_run(rng, monkeypatch):
    os.mkdir("study")
    monkeypatch.chdir("study")
    write(endless(rng))
    run("--only", "a_quick")
    with Background("--resume") as background:
        background.wait_for_work()
        os.rename("../study", "../renamed")
        os.link("out.h5", "second.h5")
        with h5py.File("out.h5", "r+") as file:
            file.attrs["note"] = "mine" * 10_000
        background.signal(signal.SIGUSR1, 0)
        background.wait()
    (message,) = messages(background.log())
    assert "stopped by SIGUSR1" in message


def test_a_run_leaves_the_lock_of_its_successor(rng):
    write(endless(rng))
    with Background() as background:
        background.wait_for_work()
        os.remove("out.h5.quintet.lock")
        Path("out.h5.quintet.lock").touch()
        os.remove("out.h5")
        background.signal(signal.SIGUSR1, 0)
        assert background.wait() == 1
    assert os.path.exists("out.h5.quintet.lock")


def test_a_draft_is_private_and_is_not_published_if_it_was_replaced():
    Path("old.h5").write_text("precious")
    os.chmod("old.h5", 0o640)
    draft = Path("old.h5.quintet.tmp")
    words = command("gen", "solve", "--n", "4000", "-o", "old.h5", "--force")
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        wait_until(draft.exists)
        found = mode(draft)
        draft.unlink()
        draft.touch()
        assert "old.h5.quintet.tmp was deleted or replaced" in process.stderr.read()
    assert (process.returncode, found, Path("old.h5").read_text()) == (2, 0o600, "precious")


def test_a_trace_replaces_a_file_only_if_forced_or_resumed():
    write({"sums": SCAN})
    shutil.copy("in.h5", "old.h5")
    os.chmod("old.h5", 0o600)
    start = ["run", "in.h5", "--device", DEVICE, "--trace", "old.h5", "-o"]
    for flags in ([], ["--resume"]):
        done = quintet(*start, "out.h5", *flags)
        assert done.returncode == 2 and "old.h5: already exists; add --force" in done.stderr
    assert sorted(os.listdir()) == ["in.h5", "old.h5"]
    assert Path("old.h5").read_bytes() == Path("in.h5").read_bytes()
    succeed(*start, "out.h5", "--force")
    first = json.loads(Path("old.h5").read_text())
    assert quintet(*start, "other.h5").returncode == 2
    succeed(*start, "out.h5", "--resume")
    assert json.loads(Path("old.h5").read_text()) != first and mode("old.h5") == 0o600
    os.truncate("old.h5", 0)
    succeed(*start, "other.h5")


def test_a_file_that_appears_during_the_run_is_not_replaced_by_the_trace(rng):
    write(endless(rng))
    with Background("--trace", "notes", ranks=2) as background:
        background.wait_for_work()
        Path("notes").write_text("precious")
        background.signal(signal.SIGUSR1, 0)
        background.wait()
    assert "notes: already exists" in background.log() and Path("notes").read_text() == "precious"


def test_every_command_keeps_the_permissions_of_what_it_replaces():
    write({"sums": SCAN})
    run("--shard", "0/1")
    Path("a.csv").write_text("1,2\n3,4\n")
    own_group = max([os.getegid(), *os.getgroups()])
    owner = (54321, OTHER_GROUP) if os.geteuid() == 0 else (os.geteuid(), own_group)
    commands = [["run", "in.h5"], ["merge", "out.h5"], GEN, ["import", "a.csv", "--kind", "solve"]]
    for words, wanted in zip(commands, [0o600, 0o660, 0o400, 0o664], strict=True):
        succeed(*words, "-o", "made.h5")
        assert mode("made.h5") == 0o644
        os.chown("made.h5", *owner)
        os.chmod("made.h5", wanted)
        succeed(*words, "-o", "made.h5", "--force")
        found = os.stat("made.h5")
        assert (mode("made.h5"), found.st_uid, found.st_gid) == (wanted, *owner), words
        os.remove("made.h5")


@as_root
def test_a_group_that_cannot_be_kept_passes_its_rights_to_no_other():
    Path("old.h5").touch()
    os.chown("old.h5", 0, OTHER_GROUP)
    os.chmod("old.h5", 0o664)
    as_mortal = ["setpriv", "--bounding-set=-chown", "--inh-caps=-chown"]
    subprocess.run([*as_mortal, *command(*GEN, "-o", "old.h5", "--force")], check=True)
    assert (mode("old.h5"), os.stat("old.h5").st_gid) == (0o644, os.getegid())


def test_an_access_list_is_kept_and_none_is_gained():
    nobody = 2**32 - 1
    entries = [(1, 6, nobody), (2, 4, 54321), (4, 0, nobody), (16, 4, nobody), (32, 0, nobody)]
    one_reader = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
    for name in ("listed.h5", "plain.h5"):
        Path(name).touch(0o640)
    try:
        os.setxattr("listed.h5", ACCESS_LIST, one_reader)
    except OSError:
        pytest.skip("this file system has no access lists")
    os.setxattr(".", "system.posix_acl_default", one_reader.replace(struct.pack("<I", 54321), b"\1\0\0\0"))
    for name in ("listed.h5", "plain.h5"):
        succeed(*GEN, "-o", name, "--force")
        assert mode(name) == 0o640
    assert os.getxattr("listed.h5", ACCESS_LIST) == one_reader and ACCESS_LIST not in os.listxattr("plain.h5")


def test_a_merged_file_is_no_more_open_than_any_shard():
    write({"sums": SCAN})
    for index in range(2):
        succeed("run", "in.h5", "-o", f"{index}.h5", "--shard", f"{index}/2")
    cases = [(0o600, -1, 0o600), (0o640, -1, 0o640), (0o444, -1, 0o644), (0o666, -1, 0o644)]
    if os.geteuid() == 0:
        cases += [(0o640, OTHER_GROUP, 0o600), (0o644, OTHER_GROUP, 0o644)]
    for given, group, wanted in cases:
        os.chown("1.h5", -1, group)
        os.chmod("1.h5", given)
        succeed("merge", "0.h5", "1.h5", "-o", "merged.h5")
        assert mode("merged.h5") == wanted, oct(given)
        os.remove("merged.h5")


def test_nothing_is_written_in_place_of_reserving_space():
    options = dict(binary=os.environ["QUINTET_FAULTY"], env=os.environ | dict(QUINTET_FAULT="fallocate"))
    write({"vast": dict(kind="rref", a=np.eye(2), modulus=7, outputs="nullspace", max_nullity=2**23)})
    for flags in (["--force"], ["--resume"]):
        done = quintet("run", "in.h5", "-o", "out.h5", "--time-limit", "0.001s", *flags, **options)
        assert "stopped by the time limit" in done.stderr
        found = os.stat("out.h5")
        assert found.st_size > 2**26 and found.st_blocks * 512 < 2**20
    succeed("gen", "rref", "--n", "90", "--modulus", "7", "--count", "3", "-o", "holes.h5", **options)
    succeed("gen", "rref", "--n", "90", "--modulus", "7", "--count", "3", "-o", "in.h5", "--force")
    assert_same_bits(read("holes.h5"), read("in.h5"))
    succeed("run", "holes.h5", "-o", "shard.h5", "--shard", "0/1", **options)
    succeed("merge", "shard.h5", "-o", "merged.h5", **options)
    succeed("verify", "holes.h5", "merged.h5")


def test_no_command_prints_a_control_character():
    name = "größe€\x9b2J\x85\x1b"
    with h5py.File("in.h5", "w") as file:
        for path in (name.encode(), b"lone\x9b\xc0\x9b\xe2\x80"):
            group = file.create_group(path)
            group.attrs.update({"kind": "rref", name: name})
            group["a"], group["modulus"] = np.eye(2), [4, 5]
    solve = ["run", "in.h5", "-o", "out.h5", "--device", DEVICE]
    shows = [["show", "out.h5", *flags] for flags in ([], ["--csv"], ["--json"])]
    for words in (["check", "in.h5"], solve, *shows, ["verify", "in.h5", name], ["show", name], [name]):
        done = subprocess.run(command(*words), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
        printed = done.stdout.decode(errors="surrogateescape")
        codes = {ord(letter) - 0xDC00 * ("\udc80" <= letter <= "\udcff") for letter in printed}
        assert "größe€" in printed and not codes & {0x1B, *range(0x7F, 0xA0)}, words
    jobs = json.loads(quintet("show", "out.h5", "--json").stdout)["jobs"]
    assert (jobs[0]["path"], jobs[0]["attributes"]) == (f"/{name}", {name: name})
