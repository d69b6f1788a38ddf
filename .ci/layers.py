"""Checks that every #include points to a lower layer, as docs/architecture.md says."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
KINDS = [f"jobs/{path.parent.name}" for path in ROOT.glob("jobs/*/kind.c")]

# What each folder builds on directly. It may include that, and whatever that may include.
BASES = {
    "src/util": [],
    "src/core": ["src/util"],
    "src/cpu": ["src/core"],
    "cuda": ["src/core"],
    "src/comm": ["src/core"],
    "src/comm/nccl": ["src/comm"],
    "src/comm/mpi": ["src/comm/nccl"],
    "src/linalg": ["src/comm"],
    "jobs/common": ["src/linalg"],
    **{kind: ["jobs/common"] for kind in KINDS},
    "jobs": KINDS,
    "jobs/common/tools": ["jobs/common"],
    **{f"{kind}/tools": [kind, "jobs/common/tools"] for kind in KINDS},
    "jobs/tools": ["jobs", "jobs/common/tools"],
    "io/h5": ["src/core"],
    "io/problem": ["io/h5"],
    "io/result": ["io/problem"],
    "io/text": ["src/core"],
    "include": [],
    "src/api": ["include", "jobs/common", "src/cpu", "cuda"],
    "python": [],
    "src/runtime": ["src/api", "io/result", "src/comm/mpi"],
    "src/cli": ["src/runtime", "jobs/common/tools", "io/text"],
}

# Libraries that only one part of the tree may see.
OWNERS = {"mpi.h": "src/comm/mpi", "nccl.h": "src/comm/nccl", "hdf5.h": "io/h5", "cblas.h": "src/cpu"}

# Signals and the state that they set are the program's. The library has a deadline for each context.
PROGRAM_ONLY = ("util/stop.h", "signal.h")
LIBRARY = ("src/core", "src/cpu", "cuda", "src/linalg", "jobs", "src/api")


def layer_of(path: Path) -> str:
    return next((str(folder) for folder in path.parents if str(folder) in BASES), "no layer")


def reach(layer: str) -> set[str]:
    return {layer}.union(*map(reach, BASES.get(layer, [])))


def faults_of(path: Path) -> Iterator[str]:
    layer = layer_of(path)
    for bracket, name in re.findall(r'^#include ([<"])([^>"]+)', (ROOT / path).read_text(), re.MULTILINE):
        if bracket == "<":
            allowed = OWNERS.get(name, layer) == layer
        else:
            allowed = layer_of(Path(name if (ROOT / name).exists() else f"src/{name}")) in reach(layer)
        if not allowed or (name in PROGRAM_ONLY and layer.startswith(LIBRARY)):
            yield f"{path}: {layer} may not include {name}"


def main() -> int:
    paths = [
        path.relative_to(ROOT)
        for top in ("src", "cuda", "io", "jobs", "python")
        for path in (ROOT / top).rglob("*")
    ]
    faults = [
        fault
        for path in sorted(paths)
        if path.suffix in (".c", ".h", ".cu", ".cuh")
        for fault in faults_of(path)
    ]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
