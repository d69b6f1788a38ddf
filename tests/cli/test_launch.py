"""How ranks start and end, with launchers made up of their variables. test_slurm.py has a real one."""

import os

import numpy as np
import pytest
from runner import OK, PENDING, messages, quintet, read, write

SMALL = {"small": dict(kind="solve", a=np.eye(3))}
RUN = ["run", "in.h5", "-o", "out.h5", "--device", "cpu"]


def step(tasks, task=0, **more):
    """Without PMI."""
    settings = dict(STEP_ID=0, NODELIST="node", STEP_NUM_TASKS=tasks, NTASKS=tasks, PROCID=task, **more)
    return os.environ | {f"SLURM_{name}": str(value) for name, value in settings.items()}


def test_every_command_works_in_a_step_of_one_task(tmp_path):
    (tmp_path / "a.csv").write_text("1,2\n3,4\n")
    for words in [
        "import a.csv --kind solve -o imported.h5",
        "gen solve --n 9 -o in.h5",
        "check in.h5",
        "run in.h5 -o part.h5 --shard 0/1 --device cpu --distribute always --verify --trace trace.json",
        "merge part.h5 -o out.h5",
        "verify in.h5 out.h5",
        "show out.h5",
        "devices",
        "bench scan --shrink 4096 --repeats 1 --device cpu",
    ]:
        done = quintet(*words.split(), env=step(1))
        assert (done.returncode, messages(done.stderr)) == (0, []), words


def test_tasks_that_mpi_cannot_join_are_refused_by_the_first():
    write(SMALL)
    first, second = (quintet(*RUN, env=step(2, task)) for task in range(2))
    assert (first.returncode, second.returncode, second.stderr) == (2, 2, "")
    assert "cannot join the 2 tasks" in first.stderr and "srun --mpi=pmix" in first.stderr
    assert first.stderr.count("\n") == 1 and first.stderr.endswith("before it\n")
    assert os.listdir() == ["in.h5"]


def test_the_launcher_of_another_mpi_is_refused():
    write(SMALL)
    done = quintet(*RUN, env=os.environ | dict(PMI_SIZE="3", PMI_RANK="0"))
    assert done.returncode == 2 and "cannot join the 3 tasks" in done.stderr and os.listdir() == ["in.h5"]


def test_a_program_in_each_task_may_start_runs_of_its_own():
    write(SMALL)
    done = quintet(*RUN, env=step(2, TASK_PID=os.getpid()))
    assert done.returncode == 0 and "each runs alone" in done.stderr and read()["small"]["status"] == OK


def with_fault(fault, rank):
    settings = dict(QUINTET_FAULT=fault, QUINTET_FAULT_RANK=str(rank))
    return quintet(*RUN, ranks=2, binary=os.environ["QUINTET_FAULTY"], env=os.environ | settings)


def test_an_mpi_without_threads_on_one_rank_is_refused():
    write(SMALL)
    done = with_fault("threads", 1)
    assert done.returncode == 2 and os.listdir() == ["in.h5"]
    assert ["MPI_THREAD_FUNNELED" in line for line in messages(done.stderr)] == [True]


def test_another_thread_ends_all_ranks_without_calling_mpi():
    write(SMALL)
    done = with_fault("abort", 0)
    assert (done.returncode, messages(done.stderr)) == (1, ["quintet: rank 0 ends the run: made up"])
    assert "MPI_Abort on" not in done.stderr and read()["small"]["status"] == PENDING


@pytest.mark.parametrize("rank", [0, 1])
def test_a_stop_ends_all_ranks_even_if_a_device_hangs(rank):
    write({"small": SMALL["small"], "other": dict(kind="solve", a=np.eye(4))})
    done = with_fault("hang", rank)
    assert done.returncode == 1 and "the work still hangs 30 s after the stop by SIGUSR1" in done.stderr
    assert PENDING in [job["status"] for job in read().values()]


def test_a_lone_run_does_not_start_mpi():
    write(SMALL)
    done = quintet(*RUN, env=os.environ | dict(OMPI_MCA_pml="none_such"))
    assert (done.returncode, done.stderr) == (0, "") and read()["small"]["status"] == OK
