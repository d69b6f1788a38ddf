"""usage: torch_file.py cpu|cuda IN OUT

The script that one would write to solve the system in a problem file. Prints the seconds it took after its
imports.
"""

import sys
import time

import h5py
import torch


def main() -> None:
    start = time.perf_counter()
    device, problems, results = sys.argv[1:]
    with h5py.File(problems) as file:
        a, b = (torch.from_numpy(file["job"][name][()]).to(device) for name in ("a", "b"))
    with h5py.File(results, "w") as file:
        file["x"] = torch.linalg.solve(a, b).cpu().numpy()
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main()
