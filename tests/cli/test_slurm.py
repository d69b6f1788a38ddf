"""The templates in slurm/, under a real Slurm. Its GPUs are stand-ins, so the runs use CPUs."""

import os
import re
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from background import ranks_in_this_folder, wait_until
from private_slurm import ask, private_slurm
from runner import BINARY, OK, quintet, read, run, write
from sweeps import assert_complete, endless, endless_knapsack, five_kinds, slow_ranks

TEMPLATES = Path(__file__).parents[2] / "slurm"
ON_CPUS = ["--device", "cpu"]


@pytest.fixture(scope="module", autouse=True)
def slurm(tmp_path_factory):
    if os.geteuid() != 0 or not shutil.which("slurmctld") or not shutil.which("slurmd"):
        pytest.exit("these tests need root, slurmctld and slurmd", returncode=77)
    os.environ["OMP_NUM_THREADS"] = "1"
    with private_slurm(tmp_path_factory.mktemp("slurm")):
        yield


def submit(*words):
    return subprocess.check_output(["sbatch", "--parsable", *words], text=True).strip()


def field(job, name):
    return re.search(rf"\b{name}=(\S*)", ask("scontrol", "show", "job", job))[1]


def logs(pattern="*.log"):
    return "".join(path.read_text() for path in sorted(Path().glob(pattern)))


def outcome(job):
    """The exit code, and how often the job was requeued."""
    wait_until(lambda: not ask("squeue", "-h"))
    return field(job, "ExitCode"), int(field(job, "Restarts"))


def has_answers(path, job="ranks"):
    return os.path.exists(path) and (read(path)[job]["status"] == OK).any()


def long_sweep(rng, count):
    """Returns its results, which repeat those of its first three problems."""
    job = slow_ranks(rng, count)
    write({"ranks": dict(job, modulus=job["modulus"][:3])})
    run()
    expected = {"ranks": {name: value[np.arange(count) % 3] for name, value in read()["ranks"].items()}}
    os.remove("out.h5")
    write({"ranks": job})
    return expected


def pre_empt():
    submit("--partition=urgent", "--exclusive", "--output=/dev/null", "--wrap=true")


def test_one_node_stopped_then_pre_empted(rng):
    expected = long_sweep(rng, 4500)
    Path("out.h5").write_text("an old result")
    job = submit(TEMPLATES / "quintet.sbatch", "in.h5", "out.h5", "--force", *ON_CPUS)
    wait_until(lambda: "/ranks: " in logs() and has_answers("out.h5"))
    ask("scancel", "--signal=USR1", job)
    wait_until(lambda: "resuming out.h5" in logs())
    pre_empt()
    assert outcome(job) == ("0:0", 2), logs()
    assert "stopped by SIGUSR1" in logs() and logs().count("resuming out.h5") == 2
    assert_complete(expected)


@pytest.mark.parametrize(
    ("template", "flags", "arguments"),
    [("quintet", [], []), ("nodes", ["--nodes=1"], []), ("array", ["--array=0"], ["1"])],
)
def test_pre_empted_twice_with_a_grace_time(rng, template, flags, arguments):
    """A resumed run that finishes nothing starts again if it was pre-empted, but not if its time ran out."""
    write({"job": endless_knapsack(rng)})
    script = TEMPLATES / f"{template}.sbatch"
    job = submit("--partition=graceful", *flags, script, *arguments, "in.h5", "out.h5", *ON_CPUS)
    for start, stop in enumerate([pre_empt, pre_empt, lambda: ask("scancel", "--signal=USR1", job)], 1):
        wait_until(lambda start=start: logs().count("/job: ") == start or not ask("squeue", "-h"))
        stop()
    assert outcome(job) == ("1:0", 2), logs()
    assert re.findall(r"stopped by (\w+) with 1 problem left, before", logs()) == ["SIGTERM", "SIGUSR1"]


def test_a_pre_empted_merge_starts_again(rng, monkeypatch):
    write(five_kinds(rng))
    run()
    os.mkdir("merged.h5.shards")
    assert quintet("run", "in.h5", "-o", "merged.h5.shards/0.h5", "--shard", "0/1", *ON_CPUS).returncode == 0
    slow = Path("slow_at_first").absolute()
    slow.write_text(f'#!/bin/sh\nmkdir started && exec sleep 600\nexec {shlex.quote(BINARY)} "$@"\n')
    slow.chmod(0o755)
    monkeypatch.setenv("QUINTET", str(slow))
    job = submit("--partition=graceful", TEMPLATES / "merge.sbatch", "merged.h5")
    wait_until(Path("started").exists)
    pre_empt()
    assert outcome(job) == ("0:0", 1), logs()
    assert_complete(read(), "merged.h5")


def test_it_stops_before_its_time_limit_and_can_be_cancelled(rng):
    write(endless(rng))
    with h5py.File("in.h5", "a") as file:  # for longer than the minute that it may have
        file["b_slow/modulus"] = np.resize(file["b_slow"].pop("modulus"), 100_000)
    job = submit("--time=3", TEMPLATES / "quintet.sbatch", "in.h5", "out.h5", *ON_CPUS)
    wait_until(lambda: "resuming out.h5" in logs())
    assert "stopped by SIGUSR1" in logs() and "TIME LIMIT" not in logs()
    ask("scancel", job)
    assert outcome(job)[1] == 1 and field(job, "JobState") == "CANCELLED"


def test_several_nodes_on_the_one_that_there_is(rng):
    expected = long_sweep(rng, 2400)
    job = submit("--nodes=1", TEMPLATES / "nodes.sbatch", "in.h5", "out.h5", *ON_CPUS)
    wait_until(lambda: "/ranks: " in logs())
    ask("scancel", "--signal=USR1", job)
    assert outcome(job) == ("0:0", 1), logs()
    assert "ranks: 4 x CPU" in logs()
    assert_complete(expected)


def test_an_array_with_a_requeue_and_its_merge(rng):
    expected = long_sweep(rng, 2400)
    words = [TEMPLATES / "submit-array", "3", "in.h5", "the out.h5", *ON_CPUS]
    array, merge = re.findall(r"\d+", subprocess.check_output(words, text=True))
    wait_until(lambda: "/ranks: " in logs("*_2.log"))
    ask("scancel", "--signal=USR1", f"{array}_2")
    assert outcome(merge) == ("0:0", 0), logs()
    assert [field(f"{array}_{task}", "Restarts") for task in range(3)] == ["0", "0", "1"]
    assert_complete(expected, "the out.h5")
    os.remove("the out.h5")
    assert subprocess.run(words, check=False).returncode == 2  # for the old shards


def test_failures_are_not_requeued(rng):
    write(five_kinds(rng) | {"bad": dict(kind="rref", a=np.eye(2), modulus=4)})
    assert outcome(submit(TEMPLATES / "quintet.sbatch", "in.h5", "out.h5", *ON_CPUS)) == ("1:0", 0)
    assert outcome(submit(TEMPLATES / "quintet.sbatch", "in.h5", "out.h5", *ON_CPUS)) == ("2:0", 0)


def test_a_rank_that_dies_ends_the_job(rng):
    write(endless(rng))
    job = submit(TEMPLATES / "quintet.sbatch", "in.h5", "out.h5", *ON_CPUS)
    wait_until(lambda: has_answers("out.h5", "a_quick"))
    os.kill(ranks_in_this_folder()[1], signal.SIGKILL)
    assert outcome(job)[1] == 0 and field(job, "JobState") == "FAILED" and not ranks_in_this_folder()
