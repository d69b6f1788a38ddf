"""Runs `quintet bench`, then other libraries on problems of the same sizes, and prints a Markdown table.

On a GPU the peers are cuSOLVER, CUB and cuFFT. On CPUs they are LAPACK from quintet's own OpenBLAS, FLINT,
python-flint, M4RI and FFLAS-FFPACK, with as many threads as quintet has, if they can use them. Any that is
missing is named and left out.
"""

from __future__ import annotations

import argparse
import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, Union

SOURCES = Path(__file__).resolve().parent / "peers"
ROOT = SOURCES.parents[1]
SCALING_ROWS = ["solve-f64-4096", "batch-f64-64x512"]

Row = dict[str, Any]
Outcome = Union[float, str]  # seconds, or why there are none


class Unavailable(Exception):
    pass


@dataclass
class Setting:
    quintet: str
    device: str
    threads: int
    folder: Path


def execute(command: list[str], threads: int | None = None) -> subprocess.CompletedProcess[str]:
    counts = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], str(threads)) if threads else {}
    try:
        return subprocess.run(
            command, env={**os.environ, **counts}, capture_output=True, text=True, check=False
        )
    except OSError as error:
        raise Unavailable(f"{command[0]}: {error.strerror}") from error


def complaint(done: subprocess.CompletedProcess[str]) -> str:
    lines = done.stderr.strip().splitlines() or [f"exit code {done.returncode}"]
    return next((line.split("error: ")[-1] for line in lines if "error: " in line), lines[-1])


def as_outcome(text: str) -> Outcome:
    try:
        return float(text)
    except ValueError:
        return text


def openblas_of(quintet: str) -> list[str]:
    found = re.search(r"libopenblas\S* => (/\S+)", execute(["ldd", shutil.which(quintet) or quintet]).stdout)
    if not found:
        raise Unavailable("ldd shows no OpenBLAS in quintet")
    return [found[1], f"-Wl,-rpath,{Path(found[1]).parent}"]


def time_program(
    setting: Setting, rows: list[Row], source: str, compiler: list[str], libraries: list[str]
) -> list[Outcome]:
    program = str(setting.folder / Path(source).stem)
    flags = ["-O2", f"-I{ROOT}", f"-I{ROOT / 'src'}", "-o", program]
    built = execute([*compiler, *flags, str(SOURCES / source), *libraries, "-lm"])
    if built.returncode != 0:
        raise Unavailable(complaint(built))
    return time_each(setting, rows, [program])


def time_each(setting: Setting, rows: list[Row], command: list[str], *more: str) -> list[Outcome]:
    outcomes = []
    for row in rows:
        named_type = re.search("-(f64|i64)", row["name"])
        numbers = row.get("modulus", named_type[1] if named_type else "f32")
        sizes = [row["rows"], row["cols"], numbers, row["count"], *(row[key] for key in more)]
        done = execute([*command, *map(str, sizes)], setting.threads)
        outcomes.append(as_outcome(done.stdout.strip()) if done.returncode == 0 else complaint(done))
    return outcomes


def time_cuda_program(setting: Setting, rows: list[Row], source: str, libraries: list[str]) -> list[Outcome]:
    nvcc = shutil.which(os.environ.get("CUDACXX", "nvcc")) or shutil.which("/usr/local/cuda/bin/nvcc")
    if not nvcc:
        raise Unavailable("nvcc was not found")
    toolkit = Path(nvcc).resolve().parents[1]
    # The older kind of run path also serves the libraries that cuSOLVER itself needs.
    linking = ["-Xlinker", f"--disable-new-dtags,-rpath={toolkit}/lib64:{toolkit}/lib", *libraries, "-lgomp"]
    return time_program(setting, rows, source, [nvcc, "-arch=native", "-Xcompiler", "-fopenmp"], linking)


def cusolver(setting: Setting, rows: list[Row]) -> list[Outcome]:
    return time_cuda_program(setting, rows, "cusolver.c", ["-lcusolver"])


def cub(setting: Setting, rows: list[Row]) -> list[Outcome]:
    return time_cuda_program(setting, rows, "cub.cu", [])


def cufft(setting: Setting, rows: list[Row]) -> list[Outcome]:
    return time_cuda_program(setting, rows, "cufft.cu", ["-lcufft"])


def lapack(setting: Setting, rows: list[Row]) -> list[Outcome]:
    return time_program(setting, rows, "lapack.c", ["cc", "-fopenmp"], openblas_of(setting.quintet))


def flint(setting: Setting, rows: list[Row]) -> list[Outcome]:
    return time_program(setting, rows, "flint.c", ["cc", "-fopenmp"], ["-lflint", "-lgmp"])


def flint_poly(setting: Setting, rows: list[Row]) -> list[Outcome]:
    return time_program(setting, rows, "flint_poly.c", ["cc", "-fopenmp"], ["-lflint", "-lgmp"])


def m4ri(setting: Setting, rows: list[Row]) -> list[Outcome]:
    return time_program(setting, rows, "m4ri.c", ["cc", "-fopenmp"], ["-lm4ri"])


def python_flint(setting: Setting, rows: list[Row]) -> list[Outcome]:
    if not importlib.util.find_spec("flint"):
        raise Unavailable("it is not installed")
    return time_each(setting, rows, [sys.executable, str(SOURCES / "python_flint.py")], "name")


def fflas(setting: Setting, rows: list[Row]) -> list[Outcome]:
    libraries = [*openblas_of(setting.quintet), "-lgivaro", "-lgmpxx", "-lgmp"]
    return time_program(setting, rows, "fflas.cpp", ["c++", "-march=native", "-fopenmp"], libraries)


@dataclass
class Peer:
    name: str
    devices: list[str]
    globs: list[str]
    time: Callable[[Setting, list[Row]], list[Outcome]]


PEERS = [
    Peer("cuSOLVER getrf + getrs", ["gpu"], ["solve-[!r]*"], cusolver),
    Peer("LAPACK gesv", ["cpu"], ["solve-[!r]*"], lapack),
    Peer("FLINT nmod_mat_rref", ["cpu"], ["rref-p??-2048", "rref-gf2-*"], flint),
    Peer("M4RI mzd_echelonize", ["cpu"], ["rref-gf2-*", "rref-bits-*"], m4ri),
    Peer("python-flint", ["cpu"], ["rref-p*", "rref-gf2-*", "rref-batch-*", "poly-one-*"], python_flint),
    Peer("python-flint", ["cpu", "gpu"], ["*-integers-*", "*-rational-*"], python_flint),
    Peer("FFLAS-FFPACK ReducedRowEchelonForm", ["cpu"], ["rref-p16-2048"], fflas),
    Peer("CUB InclusiveSum", ["gpu"], ["scan-flat", "scan-flat-?64"], cub),
    Peer("cuFFT float64, inexact", ["gpu"], ["poly-1024-ntt", "poly-2^2?-ntt", "poly-2^26-by-256"], cufft),
    Peer("FLINT nmod_poly_mul", ["cpu"], ["poly-one-*", "poly-1024x1024-ntt"], flint_poly),
]


def run_bench(arguments: argparse.Namespace, launcher: list[str]) -> Any:
    command = [*launcher, arguments.quintet, "bench", "--json", "--device", arguments.device]
    command += ["--shrink", str(arguments.shrink), *(f"--only={glob}" for glob in arguments.only)]
    done = execute(command, arguments.threads)
    try:
        return json.loads(done.stdout)
    except json.JSONDecodeError:
        sys.exit(f"{' '.join(command)} ended with exit code {done.returncode}:\n{done.stdout}{done.stderr}")


def outcome_of(row: Row) -> Outcome:
    return float(row["seconds"]) if row["result"] == "verified" else f"{row['result']}: {row['reason']}"


def milliseconds(outcome: Outcome) -> str:
    return outcome if isinstance(outcome, str) else f"{1e3 * outcome:.3f}"


def ratio(slower: Outcome, faster: Outcome) -> str:
    return "" if isinstance(slower, str) or isinstance(faster, str) else f"{slower / faster:.2f}"


def print_cells(*cells: str) -> None:
    print("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |", flush=True)


def print_row(row: Row, peer: str = "", theirs: Outcome = "") -> None:
    share = f"{row['share']:.1%} of {row['ceiling']}" if "share" in row else ""
    if "operation" in row:
        share = f"{row['operations'] / row['seconds']:.3g} {row['operation']}s/s"
    ours = outcome_of(row)
    print_cells(row["name"], milliseconds(ours), share, peer, milliseconds(theirs), ratio(theirs, ours))


def compare_with_peers(arguments: argparse.Namespace, folder: Path) -> list[Row]:
    report = run_bench(arguments, [])
    setting = Setting(arguments.quintet, report["device"], report["threads"], folder)
    ceilings = [
        f"{name} {rate / 1e9:.0f} G{'B' if name == 'copy' else 'op'}/s"
        for name, rate in report["ceilings"].items()
    ]
    print(f"{report['hardware']}; threads: {setting.threads}; ceilings: {', '.join(ceilings)}\n")
    print_cells("Row", "quintet (ms)", "Share of ceiling", "Peer", "Peer (ms)", "Peer / quintet")
    print("|---|--:|--:|---|--:|--:|", flush=True)
    all_rows: list[Row] = report["rows"]
    compared, missing = [], []
    for peer in PEERS:
        rows = [row for row in all_rows if any(fnmatch(row["name"], glob) for glob in peer.globs)]
        if setting.device not in peer.devices or not rows:
            continue
        try:
            for row, theirs in zip(rows, peer.time(setting, rows)):
                print_row(row, peer.name, theirs)
            compared += rows
        except Unavailable as reason:
            missing.append(f"\nMissing: {peer.name} ({reason})")
    for row in all_rows:
        if row not in compared:
            print_row(row)
    print("".join(missing))
    return all_rows


def compare_ranks(arguments: argparse.Namespace) -> list[Row]:
    arguments.device, arguments.threads, arguments.only = "cpu", 1, arguments.only or SCALING_ROWS
    mpiexec = os.environ.get("MPIEXEC", "mpirun")
    alone, together = (run_bench(arguments, [mpiexec, "-n", str(n)])["rows"] for n in (1, arguments.scaling))
    print_cells("Row, with one thread per rank", "1 rank (ms)", f"{arguments.scaling} ranks (ms)", "Speed-up")
    print("|---|--:|--:|--:|")
    for row, one, many in zip(alone, map(outcome_of, alone), map(outcome_of, together)):
        print_cells(row["name"], milliseconds(one), milliseconds(many), ratio(one, many))
    return [*alone, *together]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("quintet")
    parser.add_argument("--only", action="append", default=[], metavar="GLOB", help="as for quintet bench")
    parser.add_argument("--device", default="auto", choices=["auto", "gpu", "cpu"])
    parser.add_argument("--threads", type=int, help="for quintet and the peers alike")
    parser.add_argument("--shrink", type=int, default=1, help="as for quintet bench")
    parser.add_argument(
        "--scaling", type=int, metavar="RANKS", help="instead of peers, time this many CPU ranks against one"
    )
    arguments = parser.parse_args()
    try:
        with tempfile.TemporaryDirectory() as folder:
            rows = (
                compare_ranks(arguments) if arguments.scaling else compare_with_peers(arguments, Path(folder))
            )
    except Unavailable as reason:
        sys.exit(str(reason))
    sys.exit(int(any(row["result"] == "failed" for row in rows)))


if __name__ == "__main__":
    main()
