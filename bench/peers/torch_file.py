"""usage: torch_file.py cpu|cuda IN OUT

The script that one would write for the system, family or cumulative sum in a problem file. Prints the
seconds it took after its imports.
"""

import sys
import time

import h5py
import torch


def main() -> None:
    start = time.perf_counter()
    device, problems, results = sys.argv[1:]
    with h5py.File(problems) as file, h5py.File(results, "w") as out:
        job = file["job"]
        inputs = {name: torch.from_numpy(job[name][()]).to(device) for name in job}
        if job.attrs["kind"] == "scan":
            out["y"] = torch.cumsum(inputs["x"], int(job.attrs["axis"])).cpu().numpy()
        elif "terms" in inputs:
            terms, b = (inputs[name].to(torch.complex128) for name in ("terms", "b"))
            parts = inputs["coefficients"].split(2000)
            x = [
                torch.linalg.solve(torch.tensordot(part, terms, 1), b.expand(len(part), -1)) for part in parts
            ]
            out["x"] = torch.cat(x).cpu().numpy()
        else:
            out["x"] = torch.linalg.solve(inputs["a"], inputs["b"]).cpu().numpy()
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main()
