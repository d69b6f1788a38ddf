"""Times `quintet run` at one and ten times the problems, jobs and bytes, and on the other shapes of a large
sweep. Every result is checked.

Prints a Markdown table. Needs h5py and NumPy, about 25 GB of disk and 24 GiB of memory.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np

rng = np.random.default_rng(1)

# A child's peak memory starts at its parent's, so a fresh Python starts the run.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
code = subprocess.run(sys.argv[1:]).returncode
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024, code)
"""


class Bench:
    def __init__(self, arguments, folder):
        self.arguments, self.folder = arguments, Path(folder)
        self.problems, self.results = self.folder / "in.h5", self.folder / "out.h5"

    def size(self, full):
        return max(full // self.arguments.shrink, 2)

    def create(self):
        for path in self.folder.iterdir():
            path.unlink()
        return h5py.File(self.problems, "w")

    def measure(self, name, *words, ranks=1):
        subprocess.run(["sync", "-f", self.folder], check=True)
        launcher = ["mpirun", "--oversubscribe", "--bind-to", "none", "-n", str(ranks)] * (ranks > 1)
        command = [sys.executable, "-c", MEASURE, *launcher, self.arguments.quintet, *words]
        output = subprocess.check_output(command, text=True)
        wall, peak, code = map(float, output.split()[-3:])
        assert code == 0
        line = re.search("^seconds: .*", output, re.MULTILINE)
        stages = re.findall(r"\d+\.\d+", line[0]) if line else [""] * 6
        computing = re.search(r"(\S+) computing, \S+ writing", output)
        cells = [*stages[:5], computing[1] if computing else ""]
        if name:
            print(f"| {name} | {wall:.2f} | {peak:.0f} | " + " | ".join(cells) + " |", flush=True)

    def run(self, name, *flags, ranks=1, results=None):
        if "--resume" not in flags:
            (results or self.results).unlink(missing_ok=True)
        words = ["run", self.problems, "-o", results or self.results, "--device", self.arguments.device]
        self.measure(name, *words, *flags, ranks=ranks)


def add_job(file, name, **fields):
    group = file.create_group(name)
    for key, value in fields.items():
        (group if isinstance(value, np.ndarray) else group.attrs)[key] = value
    return group


def check_solutions(a, x, b):
    residuals = np.abs(b - np.einsum("...ij,...j->...i", a, x)).max(axis=-1)
    scales = np.abs(a).sum(axis=-1).max(axis=-1) * np.abs(x).max(axis=-1) + np.abs(b).max(axis=-1)
    assert (residuals / scales).max() <= max(a.shape[-1], 16) * np.finfo(float).eps


def write_repeated_solves(bench, times, **storage):
    """Returns a check of the results."""
    count = bench.size(10**6)
    a, b = rng.integers(-99, 99, (count, 8, 8)) + 0.5 * np.eye(8), rng.random((count, 8))
    with bench.create() as file:
        job = add_job(file, "job", kind="solve", rhs="vector")
        for name, value in (("a", a), ("b", b)):
            dataset = job.create_dataset(name, (times * count, *value.shape[1:]), float, **storage)
            for lap in range(times):
                dataset[lap * count : (lap + 1) * count] = value

    def check():
        with h5py.File(bench.results) as file:
            laps = file["job/x"][()].reshape(times, count, 8)
        check_solutions(a, laps[0], b)
        assert (laps == laps[0]).all()

    return check


def problems(bench):
    for times in (1, 10):
        check = write_repeated_solves(bench, times)
        bench.run(f"{times * bench.size(10**6)} solves of n = 8")
        check()
    bench.run("the same, resumed when finished", "--resume")
    bench.run("the same with --memory-limit 64M", "--memory-limit", "64M")
    check()
    shards = [bench.folder / f"{i}.h5" for i in range(4)]
    for i, shard in enumerate(shards):
        bench.run("the same, one shard of 4" * (i == 0), "--shard", f"{i}/4", results=shard)
    bench.measure("merging the 4", "merge", *shards, "-o", bench.results, "--force")
    check()


def compressed(bench):
    check = write_repeated_solves(bench, 1, compression=1)
    bench.run(f"{bench.size(10**6)} solves of n = 8, in h5py's own chunks with gzip")
    check()
    start = time.perf_counter()
    with h5py.File(bench.problems) as file:
        assert len(file["job/a"][()]) == len(file["job/b"][()])
    print(f"| h5py reading that input | {time.perf_counter() - start:.2f} | | | | | | | |", flush=True)


def jobs(bench):
    for count in (bench.size(10**4), 10 * bench.size(10**4)):
        a, b = rng.random((count, 8, 8)), rng.random((count, 8))
        with bench.create() as file:
            for i in range(count):
                add_job(file, str(i), kind="solve", a=a[i], b=b[i])
        bench.run(f"{count} jobs of one such solve")
        with h5py.File(bench.results) as file:
            check_solutions(a, np.array([file[f"{i}/x"][()] for i in range(count)]), b)
    bench.measure("verifying those", "verify", bench.problems, bench.results)
    bench.measure("their table", "show", bench.results, "--csv")


def sizes(bench):
    orders = rng.integers(20, 301, bench.size(3000))
    with bench.create() as file:
        for i, n in enumerate(orders):
            add_job(file, str(i), kind="solve", a=rng.random((n, n)), b=rng.random(n))
    bench.run(f"{len(orders)} jobs of one solve of n = 20 to 300")
    bench.measure("verifying those", "verify", bench.problems, bench.results)


def reuse(bench):
    for n, count in (8, bench.size(10**6)), (512, bench.size(1000)):
        a, b = rng.random((count, n, n)), rng.random((count, n))
        old = bench.folder / "old.h5"
        with bench.create() as file:
            add_job(file, "job", kind="solve", a=a, b=b, rhs="vector")
        bench.run(f"{count} solves of n = {n}", results=old)
        changed = rng.choice(count, max(count // 100, 1), replace=False)
        b[changed] += 1
        with h5py.File(bench.problems, "r+") as file:
            file["job/b"][...] = b
        bench.run("the same with 1% changed, and --reuse", "--reuse", old)
        with h5py.File(bench.results) as file:
            check_solutions(a, file["job/x"][()], b)


def grid(bench):
    a, b = rng.random((bench.size(20), 1, 1024, 1024)), rng.random((1, 500, 1024))
    with bench.create() as file:
        add_job(file, "job", kind="solve", a=a, b=b)
    bench.run(f"a grid of {len(a)} matrices of n = 1024 by 500 right-hand sides")
    with h5py.File(bench.results) as file:
        for matrix, x in zip(a[:, 0], file["job/x"]):
            check_solutions(matrix, x, b[0])


def tensors(bench):
    block = rng.integers(-8, 9, (bench.size(1023), 2049, 127), np.int8).astype(np.float32)
    expected = block.cumsum(1)
    for times in (1, 10):
        laps = [np.s_[lap * len(block) : (lap + 1) * len(block)] for lap in range(times)]
        with bench.create() as file:
            x = add_job(file, "job", kind="scan", axis=1).create_dataset(
                "x", (laps[-1].stop, 2049, 127), "f4"
            )
            for lap in laps:
                x[lap] = block
        bench.run(f"scan of {times * block.nbytes / 2**30:.1f} GiB")
        with h5py.File(bench.results) as file:
            assert all(np.array_equal(file["job/y"][lap], expected) for lap in laps)


def matrices(bench):
    a, b = rng.random((4096, 4096)), rng.random(4096)
    with bench.create() as file:
        batch = add_job(file, "job", kind="solve", b=b).create_dataset("a", (bench.size(40), *a.shape), float)
        for i in range(len(batch)):
            batch[i] = a
    bench.run(f"{bench.size(40)} solves of n = 4096")
    with h5py.File(bench.results) as file:
        check_solutions(a, file["job/x"][()], b)


def long_messages(bench):
    """Each product's input and output are over 2 GiB, and one of them goes to the other rank and back."""
    a = rng.integers(0, 2**60, bench.size(280_000_000))
    with bench.create() as file:
        add_job(file, "job", kind="polymul", a=a, b=np.array([[1, 1], [0, 2]]), modulus=2**62)
    bench.run(f"2 products of {a.nbytes / 2**30:.1f} GiB each, on 2 ranks", ranks=2)
    with h5py.File(bench.results) as file:
        assert np.array_equal(file["job/c"][0, 1:-1], (a[1:] + a[:-1]).view(np.uint64))
        assert np.array_equal(file["job/c"][1, 1:], (2 * a).view(np.uint64))


def mixed(bench):
    """The largest problem is a third of the work, and the last in the file."""
    orders = {"a": (100, 3000), "b": (400, 150), "c": (1200, 8), "z": (2600, 1)}
    systems = {name: rng.random((count, n, n + 1)) for name, (n, count) in orders.items()}
    with bench.create() as file:
        for name, system in systems.items():
            add_job(file, name, kind="solve", a=system[..., 1:], b=system[..., 0], rhs="vector")
    for ranks in (1, 2):
        bench.run(f"solves of n = 100 to 2600, on {ranks} of the ranks", ranks=ranks)
        with h5py.File(bench.results) as file:
            for name, system in systems.items():
                check_solutions(system[..., 1:], file[name]["x"][()], system[..., 0])


def main():
    groups = {
        group.__name__: group
        for group in (problems, compressed, jobs, sizes, reuse, grid, tensors, matrices, long_messages, mixed)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("quintet")
    parser.add_argument("--only", nargs="+", choices=groups, default=list(groups))
    parser.add_argument("--device", default="gpu")
    parser.add_argument("--shrink", type=int, default=1, help="divide the large sizes by this")
    arguments = parser.parse_args()
    print(
        "| Run | Wall (s) | Peak (MiB) | Start | Validate | Digest | Lay out | Solve | Compute |\n|---"
        + "|--:" * 8
        + "|"
    )
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.only:
            groups[name](Bench(arguments, folder))


if __name__ == "__main__":
    main()
