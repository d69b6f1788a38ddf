"""A small problem of each kind.

python3 five_kinds.py write problems.h5
mpirun -n 2 quintet run problems.h5 -o results.h5
python3 five_kinds.py show results.h5
"""

import argparse

import h5py
import numpy as np

SHOWN = {
    "solve": ("2x + y = 3, x + 3y = 5", ["x", "rcond"]),
    "rref": ("one matrix modulo 2, 3, 65521 and 2^64 - 59", ["rank", "det"]),
    "scan": ("running sums of 1 to 8", ["y"]),
    "polymul": ("(1 + 2x + 3x^2)(4 + 5x) modulo 7", ["c"]),
    "knapsack": ("four items, at capacities 5, 7 and 10", ["value", "taken"]),
}


def write(path: str) -> None:
    inputs: dict[str, dict[str, object]] = {
        "solve": {"a": [[2.0, 1.0], [1.0, 3.0]], "b": [3.0, 5.0]},
        "rref": {
            "a": [[2, 4, 6], [3, 3, 0], [1, 0, 5]],
            "modulus": np.array([2, 3, 65521, 2**64 - 59], np.uint64),
        },
        "scan": {"x": np.arange(1, 9)},
        "polymul": {"a": [1, 2, 3], "b": [4, 5], "modulus": 7},
        "knapsack": {"weights": [5, 4, 6, 3], "values": [10, 40, 30, 50], "capacity": [5, 7, 10]},
    }
    with h5py.File(path, "w") as file:
        for kind, datasets in inputs.items():
            job = file.create_group(kind)
            job.attrs["kind"] = kind
            job.update(datasets)


def show(path: str) -> None:
    with h5py.File(path) as file:
        for kind, (title, outputs) in SHOWN.items():
            status = file[kind]["status"]
            names = {code: name for name, code in h5py.check_enum_dtype(status.dtype).items()}
            print(f"{kind}: {title}")
            for output in outputs:
                print(f"    {output} = {file[kind][output][()].tolist()}")
            print(f"    status = {', '.join(names[code] for code in np.atleast_1d(status[()]))}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=["write", "show"])
    parser.add_argument("file")
    arguments = parser.parse_args()
    (write if arguments.action == "write" else show)(arguments.file)


if __name__ == "__main__":
    main()
