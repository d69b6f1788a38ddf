"""The templates in slurm/, and srun, under a real Slurm. Its GPUs are stand-ins, so the runs use CPUs."""

import os
import pty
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
from runner import BINARY, OK, messages, quintet, read, run, write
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


@pytest.mark.parametrize(
    ("template", "flags", "arguments"), [("quintet", [], []), ("array", ["--array=0"], ["1"])]
)
def test_ranks_see_all_gpus_of_their_job_and_no_other(monkeypatch, template, flags, arguments):
    probe = Path("probe").absolute()
    probe.write_text(f'#!/bin/sh\necho "sees $CUDA_VISIBLE_DEVICES."\nexec {shlex.quote(BINARY)} devices\n')
    probe.chmod(0o755)
    monkeypatch.setenv("QUINTET", str(probe))
    other = submit("--gpus=1", "--output=/dev/null", "--wrap=sleep 600")
    wait_until(lambda: field(other, "JobState") == "RUNNING")
    script = TEMPLATES / f"{template}.sbatch"
    submit("--wait", "--ntasks=3", "--mem-per-gpu=200", *flags, script, *arguments, "in.h5", "out.h5")
    ask("scancel", other)
    assert logs().count("sees 1,2,3.") == 3 and logs().count("200.0 MiB") == 3, logs()


def test_an_array_past_the_limit_is_refused():
    words = [TEMPLATES / "submit-array", "1002", "in.h5", "out.h5"]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    assert done.returncode == 2 and "MaxArraySize=1001; ask for at most 1001" in done.stderr
    assert not ask("squeue", "-h", "--name=quintet-merge")


def srun(*words, **options):
    return subprocess.run(
        ["srun", *words], capture_output=True, text=True, timeout=120, check=False, **options
    )


@pytest.mark.parametrize("flags", ["--mpi=none -n 1", "--mpi=none -n 2", "--mpi=pmix -n 2"])
def test_an_interactive_shell_runs_one_process_or_mpirun(flags):
    program = f"{shlex.quote(BINARY)} devices --device cpu"
    launcher = f"{os.environ.get('MPIEXEC', 'mpirun')} --oversubscribe -n 2"
    keyboard, terminal = pty.openpty()
    os.write(keyboard, f"({program}; {program}; {launcher} {program}) >log 2>&1 </dev/null; exit\n".encode())
    words = ["srun", *flags.split(), "--pty", "bash", "--norc"]
    subprocess.run(words, stdin=terminal, stdout=terminal, timeout=120, check=False)
    os.close(keyboard)
    os.close(terminal)
    log = Path("log").read_text()
    assert re.findall(r"ranks: (\d) x", log) == ["1", "1", "2"] and not messages(log), log


@pytest.mark.parametrize(("plugin", "wrapper"), [("none", []), ("pmi2", []), ("none", ["timeout", "99"])])
def test_tasks_without_pmix_are_refused_once(plugin, wrapper):
    write({"small": dict(kind="solve", a=np.eye(3))})
    done = srun(f"--mpi={plugin}", "-n", "3", "-K", *wrapper, BINARY, "run", "in.h5", "-o", "out.h5")
    assert done.returncode != 0 and os.listdir() == ["in.h5"]
    assert ["srun --mpi=pmix" in line for line in messages(done.stderr)] == [True], done.stderr


@pytest.mark.parametrize(("setting", "warnings"), [("", 1), ("SLURM_STEP_NUM_TASKS=1", 0)])
def test_each_task_may_run_a_command_of_its_own(rng, setting, warnings):
    write(five_kinds(rng))
    run()
    line = (
        f"{setting} {shlex.quote(BINARY)} run in.h5 -o $SLURM_PROCID.h5 --shard $SLURM_PROCID/2 --device cpu"
    )
    done = srun("--mpi=none", "-n", "2", "bash", "-c", line)
    assert done.returncode == 0 and len(messages(done.stderr)) == warnings, done.stderr
    assert quintet("merge", "0.h5", "1.h5", "-o", "merged.h5").returncode == 0
    assert_complete(read(), "merged.h5")


def test_a_thread_that_ends_its_rank_ends_the_step():
    write({"small": dict(kind="solve", a=np.eye(3))})
    words = [os.environ["QUINTET_FAULTY"], "run", "in.h5", "-o", "out.h5", *ON_CPUS]
    done = srun("--mpi=pmix", "-n", "2", *words, env=os.environ | dict(QUINTET_FAULT="abort"))
    assert done.returncode != 0 and messages(done.stderr) == ["quintet: rank 0 ends the run: made up"]
    assert not ranks_in_this_folder()
