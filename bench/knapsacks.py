"""Times public knapsack instances and checks their item sets. Prints a Markdown table.

All go through one `quintet run`, each as several jobs. A time is the median over those of the result file's
seconds computing and moving, so it leaves out starting the program and loading its kernels.
"""

import argparse
import statistics
import subprocess
import tempfile
from pathlib import Path

import h5py
import numpy as np


def read_instances(path):
    """Yields (values, weights, capacity, optimum or None) from Pisinger's layouts or that of Jooken et al."""
    text = path.read_text()
    if path.suffix == ".csv":
        for block in text.split("-----")[:-1]:
            words = block.split()
            items = np.array([word.split(",") for word in words if "," in word], int)
            yield items[:, 1], items[:, 2], int(words[words.index("c") + 1]), int(words[words.index("z") + 1])
    elif path.suffix == ".in":
        numbers = np.array(text.split(), int)
        yield numbers[2:-1:3], numbers[3:-1:3], int(numbers[-1]), None
    else:
        numbers = np.array(text.split(), int)
        end = 2 + 2 * numbers[0]
        yield numbers[2:end:2], numbers[3:end:2], int(numbers[1]), None


def read_optima(path):
    rows = [line.split("\t") for line in path.read_text().splitlines()]
    return {Path(row[0]).name: int(row[1]) for row in rows if len(row) > 1 and row[1].isdigit()}


def write_problems(path, files, repeats):
    with h5py.File(path, "w") as problems:
        for index, (values, weights, capacities, _) in enumerate(files.values()):
            for repeat in range(repeats):
                job = problems.create_group(f"{index}/{repeat}")
                job.attrs["kind"] = "knapsack"
                job["values"], job["weights"], job["capacity"] = values, weights, capacities


def checked_seconds(job, values, weights, capacities, optima):
    taken = job["taken"][()]
    assert not job["status"][()].any() and taken.max() <= 1
    assert ((weights * taken).sum(axis=1) <= capacities).all()
    assert (values * taken).sum(axis=1).tolist() == job["value"][()].tolist() == optima
    return job["seconds"]["compute"] + job["seconds"]["move"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("quintet")
    parser.add_argument("files", nargs="+", type=Path, help="files of integer instances")
    parser.add_argument("--optima", type=Path, help="lines of a file's name, a tab and its published optimum")
    parser.add_argument("--device", default="gpu")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    published = read_optima(arguments.optima) if arguments.optima else {}
    files = {}
    for path in arguments.files:
        values, weights, capacities, optima = zip(*read_instances(path))
        optima = [published.get(path.name) if optimum is None else optimum for optimum in optima]
        if None in optima:
            parser.error(f"{path} does not hold its optimum, and --optima does not list it")
        files[path.name] = (np.array(values), np.array(weights), np.array(capacities), optima)
    with tempfile.TemporaryDirectory() as folder:
        write_problems(f"{folder}/in.h5", files, arguments.repeats)
        flags = ["-o", f"{folder}/out.h5", "--device", arguments.device, "--quiet"]
        subprocess.run([arguments.quintet, "run", f"{folder}/in.h5", *flags], check=True)
        print("| Instance | ms | Optimum |\n|---|--:|--:|")
        with h5py.File(f"{folder}/out.h5") as results:
            for index, (name, instance) in enumerate(files.items()):
                seconds = statistics.median(
                    checked_seconds(job, *instance) for job in results[str(index)].values()
                )
                optima = instance[-1]
                found = optima[0] if len(optima) == 1 else f"all {len(optima)}"
                print(f"| {name} | {1e3 * seconds:.3f} | {found} |")


if __name__ == "__main__":
    main()
