"""Writes problem files, runs quintet on them in the current folder, and reads the results."""

import os
import subprocess

import h5py
import numpy as np

BINARY = os.environ["QUINTET"]
DEVICE = os.environ.get("QUINTET_DEVICE", "cpu")
SEED = int(os.environ.get("QUINTET_SEED", "1"))
SANITIZED = "QUINTET_SANITIZED" in os.environ
OK, SINGULAR, ILL_CONDITIONED, INCONSISTENT, INVALID, TOO_LARGE, FAILED = range(7)
PENDING = 255

# Ranks and --distribute. With 5 ranks, most of the matrices leave some ranks without rows.
BATCH_LAYOUTS = [(2, "auto"), (3, "auto"), (5, "auto")]
ELIMINATION_LAYOUTS = [(1, "always"), (2, "always"), (3, "never"), (3, "always"), (5, "always")]
if SANITIZED:  # the others take no path that these do not
    BATCH_LAYOUTS, ELIMINATION_LAYOUTS = [(3, "auto")], [(1, "always"), (3, "never"), (5, "always")]


def command(*arguments, ranks=1, binary=BINARY):
    launcher = [os.environ.get("MPIEXEC", "mpirun"), "--oversubscribe", "-n", str(ranks)] if ranks > 1 else []
    return [*launcher, binary, *arguments]


def quintet(*arguments, ranks=1, binary=BINARY, **options):
    words = command(*arguments, ranks=ranks, binary=binary)
    return subprocess.run(words, capture_output=True, text=True, timeout=600, check=False, **options)


def write(jobs, path="in.h5"):
    """Arrays become datasets, and everything else attributes."""
    with h5py.File(path, "w") as file:
        for name, job in jobs.items():
            group = file.require_group(name)
            for key, value in job.items():
                (group if isinstance(value, np.ndarray) else group.attrs)[key] = value


def read(path="out.h5"):
    """The datasets of each job, without timings, causes, digests or what lies behind a shard's views."""
    results = {}

    def visit(name, group):
        if "kind" in group.attrs:
            results[name] = {
                key: item[()]
                for key, item in group.items()
                if isinstance(item, h5py.Dataset)
                and key not in ("seconds", "cause", "digest")
                and not key.startswith("shard_")
            }

    with h5py.File(path) as file:
        visit("/", file)
        file.visititems(visit)
    return results


def run(*flags, ranks=1, code=0):
    done = quintet("run", "in.h5", "-o", "out.h5", "--force", "--device", DEVICE, *flags, ranks=ranks)
    assert done.returncode == code, done.stderr
    return done


def resume(*flags, ranks=1, code=0):
    done = quintet("run", "in.h5", "-o", "out.h5", "--resume", "--device", DEVICE, *flags, ranks=ranks)
    assert done.returncode == code, done.stderr
    return done


def messages(stderr):
    """quintet's own lines, without mpirun's."""
    return [line for line in stderr.splitlines() if line.startswith("quintet: ")]


def solve(jobs, ranks=1, distribute="auto", code=0):
    write(jobs)
    done = run("--distribute", distribute, "--verify", ranks=ranks, code=code)
    assert " passed, 0 wrong" in done.stdout, done.stderr
    return read()


def tasks_kept_and_dealt(done):
    words = next(line for line in done.stdout.splitlines() if line.startswith("rank 0 ran")).split()
    return int(words[3]), int(words[5])


def assert_same_bits(found, expected):
    assert found.keys() == expected.keys()
    for job, outputs in expected.items():
        assert found[job].keys() == outputs.keys()
        for name, value in outputs.items():
            other = found[job][name]
            assert (other.dtype, other.shape) == (value.dtype, value.shape), (job, name)
            assert other.tobytes() == value.tobytes(), (job, name)


def assert_same_on_all_layouts(results, layouts, code=0):
    """Runs the current problem file again."""
    for ranks, distribute in layouts:
        run("--distribute", distribute, ranks=ranks, code=code)
        assert_same_bits(read(), results)


def flipped(array):
    """A matrix, or a batch of them, as a column-major language stores it."""
    return np.swapaxes(array, -1, -2).copy()
