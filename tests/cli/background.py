"""A run that goes on while a test watches, signals or kills it."""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

from runner import DEVICE, command, read

PATIENCE = 120  # seconds, after which a run counts as hanging


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result


def ranks_in_this_folder():
    """Process ids by rank. Other tests run in other folders."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "exe").readlink().name == "quintet" and (process / "cwd").samefile("."):
                words = (process / "environ").read_bytes().split(b"\0")
                rank = next((word.split(b"=")[1] for word in words if word.startswith(b"PMIX_RANK=")), 0)
                found.setdefault(int(rank), int(process.name))
    return found


class Background:
    def __init__(self, *flags, ranks=1, blocked=()):
        self.blocked = blocked
        self.words = command("run", "in.h5", "-o", "out.h5", "--device", DEVICE, *flags, ranks=ranks)

    def __enter__(self):
        # With one thread for each rank, a machine of many cores does not finish before the test can act.
        threads = dict(OMP_NUM_THREADS="1") if DEVICE == "cpu" else {}
        with open("log", "w") as log:
            self.process = subprocess.Popen(
                self.words,
                stdout=log,
                stderr=log,
                stdin=subprocess.DEVNULL,
                env=os.environ | threads,
                preexec_fn=lambda: signal.pthread_sigmask(signal.SIG_SETMASK, self.blocked),
            )
        return self

    def __exit__(self, *_):
        self.process.terminate()
        for rank in ranks_in_this_folder():
            self.signal(signal.SIGKILL, rank)
        self.wait()

    def log(self):
        return Path("log").read_text()

    def wait_for(self, condition):
        def holds():
            has_ended = self.process.poll() is not None
            result = condition()
            assert result or not has_ended, self.log()
            return result

        wait_until(holds)

    def wait_for_work(self):
        self.wait_for(lambda: os.path.exists("out.h5") and "ranks: " in self.log())

    def wait_for_answer(self, job):
        self.wait_for_work()
        self.wait_for(lambda: (read()[job]["status"] == 0).any())

    def signal(self, number, rank):
        """Returns whether that rank was there."""
        with contextlib.suppress(KeyError, ProcessLookupError):
            os.kill(ranks_in_this_folder()[rank], number)
            return True
        return False

    def wait(self):
        """For the launcher and every rank."""
        code = self.process.wait(PATIENCE)
        wait_until(lambda: not ranks_in_this_folder())
        return code
