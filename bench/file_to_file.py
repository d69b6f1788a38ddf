"""Times `quintet run` on large problems, from process start to exit, and checks every result.

Prints a Markdown table. Needs h5py, NumPy and, for --matrices, SciPy; about 8 GiB of disk and 12 GiB of
memory. With PyTorch, the large solve, the family and the scans are also timed as a Python script.
`--only huge_scan` needs 36 GB of disk.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import h5py
import numpy as np

STATUS_NAMES = ["ok", "singular", "ill_conditioned"]
rng = np.random.default_rng(1)


class Bench:
    def __init__(self, arguments, folder):
        self.arguments = arguments
        self.problems, self.results = f"{folder}/in.h5", f"{folder}/out.h5"

    def size(self, full):
        return max(full // self.arguments.shrink, 2)

    def write(self, jobs):
        with h5py.File(self.problems, "w") as file:
            for name, job in jobs.items():
                group = file.create_group(name)
                for key, value in job.items():
                    (group if isinstance(value, np.ndarray) else group.attrs)[key] = value
        subprocess.run(["sync", self.problems], check=True)

    def amend(self, **changes):
        with h5py.File(self.problems, "a") as file:
            for key, value in changes.items():
                (file["job"] if isinstance(value, np.ndarray) else file["job"].attrs)[key] = value

    def time_run(self):
        Path(self.results).unlink(missing_ok=True)
        start = time.perf_counter()
        flags = ["-o", self.results, "--device", self.arguments.device, "--quiet"]
        subprocess.run([self.arguments.quintet, "run", self.problems, *flags], check=True)
        return time.perf_counter() - start

    def run(self, repeats=None, names=None):
        """Returns the median wall time, and each job's datasets, or the named ones, from the last run."""
        times = [self.time_run() for _ in range(repeats or self.arguments.repeats)]
        with h5py.File(self.results) as file:
            jobs = {job: {name: group[name][()] for name in names or group} for job, group in file.items()}
        return statistics.median(times), jobs


def report(name, wall, jobs, check):
    phases = np.sum([out["seconds"].tolist() for out in jobs.values()], axis=0)
    print(f"| {name} | {wall:.2f} | " + " | ".join(f"{t:.3f}" for t in phases) + f" | {check} |", flush=True)


def backward_error(a, x, b):
    a, x, b = (np.asarray(v, np.float64) for v in (a, x, b))
    return np.abs(b - a @ x).max() / (np.linalg.norm(a, np.inf) * np.abs(x).max() + np.abs(b).max())


def pytorch_script(bench, quintet_wall, check_file):
    """Solves the current problem file."""
    script = Path(__file__).parent / "peers" / "torch_file.py"
    device = "cpu" if bench.arguments.device == "cpu" else "cuda"
    name = "the same, by an h5py and PyTorch script"
    times = []
    for _ in range(bench.arguments.repeats):
        start = time.perf_counter()
        command = [sys.executable, script, device, bench.problems, bench.results]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            reason = done.stderr.strip().rpartition("\n")[2] or f"exit code {done.returncode}"
            print(f"| {name} | | | | | | did not run: {reason} |", flush=True)
            return
        times.append((time.perf_counter() - start, float(done.stdout.split()[-1])))
    wall, working = statistics.median_low(times)
    with h5py.File(bench.results) as file:
        check = f"{check_file(file)}; {working:.2f} s after its imports"
    check += f"; {wall / quintet_wall:.2f} x quintet's time"
    print(f"| {name} | {wall:.2f} | | | | | {check} |", flush=True)


def check_solution(a, b, file):
    return f"backward error {backward_error(a, file['x'][()], b):.1e}"


def solves(bench):
    for n, dtype in ((1024, np.float32), (bench.size(16384), np.float64)):
        a, true_x = rng.random((n, n), dtype), rng.random(n)
        b = (a @ true_x).astype(dtype)
        bench.write({"job": dict(kind="solve", a=a, b=b)})
        wall, jobs = bench.run()
        out = jobs["job"]
        error = backward_error(a, out["x"], b)
        assert error <= n * np.finfo(dtype).eps
        check = f"{STATUS_NAMES[out['status']]}, rcond {out['rcond']:.1e}; backward error {error:.1e}"
        check += f"; max abs(x - x_true) {np.abs(out['x'] - true_x).max():.1e}"
        if dtype == np.float32:
            exact = np.linalg.solve(a.astype(float), b.astype(float))
            check += f", of which rounding b causes {np.abs(exact - true_x).max():.1e}"
        report(f"solve {dtype.__name__}, n = {n}", wall, jobs, check)
        if dtype == np.float64:
            pytorch_script(bench, wall, partial(check_solution, a, b))


def family(bench):
    n, omega = 256, np.linspace(0.1, 2, bench.size(10**4))
    terms, b = rng.normal(size=(3, n, n)), rng.normal(size=n)
    coefficients = np.stack([np.ones_like(omega), -(omega**2), 1j * omega], axis=1)

    def check(out):
        x = out["x"][()]
        residuals = b - sum(weights[:, None] * (x @ term.T) for weights, term in zip(coefficients.T, terms))
        first_rows = np.abs(coefficients @ terms[:, 0]).sum(axis=1)  # which bound the norms from below
        error = (np.abs(residuals).max(axis=1) / (first_rows * np.abs(x).max(axis=1))).max()
        assert error <= n * np.finfo(float).eps
        return f"backward error at most {error:.1e}"

    bench.write({"job": dict(kind="solve", terms=terms, coefficients=coefficients, b=b)})
    wall, jobs = bench.run()
    assert not jobs["job"]["status"].any()
    report(f"{len(omega)} complex systems of n = {n} from 3 terms", wall, jobs, check(jobs["job"]))
    pytorch_script(bench, wall, check)


def small(bench):
    def check(a, x, b, statuses):
        residuals = np.abs(b - np.einsum("kij,kj->ki", a, x)).max(axis=1)
        scales = np.abs(a).sum(axis=2).max(axis=1) * np.abs(x).max(axis=1) + np.abs(b).max(axis=1)
        error = (residuals / scales).max()
        assert not np.any(statuses) and error <= 16 * np.finfo(float).eps
        return f"all ok; backward error {error:.1e}"

    count = bench.size(10**6)
    a, b = rng.random((count, 8, 8)), rng.random((count, 8))
    bench.write({"job": dict(kind="solve", a=a, b=b, rhs="vector")})
    wall, jobs = bench.run()
    report(
        f"{count} solves of n = 8 in one job",
        wall,
        jobs,
        check(a, jobs["job"]["x"], b, jobs["job"]["status"]),
    )

    count = bench.size(10**4)
    bench.write({f"job{i}": dict(kind="solve", a=a[i], b=b[i]) for i in range(count)})
    wall, jobs = bench.run(1, ["x", "status", "seconds"])
    x, statuses = (np.array([jobs[f"job{i}"][name] for i in range(count)]) for name in ("x", "status"))
    report(f"{count} jobs of one solve of n = 8", wall, jobs, check(a[:count], x, b[:count], statuses))


def times_vectors(matrix, vectors, p):
    """Exact in float64 while p² times the inner dimension is below 2^53."""
    return np.vstack([block.astype(float) @ vectors % p for block in np.array_split(matrix, 16)])


def rref(bench):
    m, n, p = bench.size(16384), bench.size(20480), 65521
    a = rng.integers(0, p, (m, n), np.uint32)
    bench.write({"job": dict(kind="rref", a=a, modulus=p)})
    wall, jobs = bench.run()
    form, pivots = jobs["job"]["rref"], jobs["job"]["pivot_cols"]
    assert jobs["job"]["rank"] == m and (np.diff(pivots) > 0).all()
    for i, row in enumerate(form):
        assert not row[: pivots[i]].any() and row[pivots[i]] == 1 and np.count_nonzero(row[pivots]) == 1
    vectors = rng.integers(0, p, (n, 4)).astype(float)
    weights = np.zeros_like(vectors)
    weights[pivots] = times_vectors(form, vectors, p)
    assert (times_vectors(a, weights, p) == times_vectors(a, vectors, p)).all()
    # That puts a's rows in the span of the form's. Solving for random sides shows that they fill it.
    b = rng.integers(0, p, (m, 4))
    bench.amend(b=b, outputs="x")
    assert (times_vectors(a, bench.run(1)[1]["job"]["x"].astype(float), p) == b).all()
    report(f"rref {m} x {n} mod {p}", wall, jobs, "echelon form, span and rank, by 4 random vectors")


def scan_error(x, y, axis):
    """In units of eps times the sum of magnitudes so far."""

    def of_slice(pair):
        true = pair[0].cumsum(0, dtype=float)
        return np.max(np.abs(pair[1] - true) / (true + 1e-300))

    order = [1 if axis == 0 else 0, axis, 2 if axis < 2 else 1]
    with ThreadPoolExecutor() as pool:
        return (
            np.max(list(pool.map(of_slice, zip(x.transpose(order), y.transpose(order))))) / np.finfo("f4").eps
        )


def copy_seconds(bench):
    """Of a plain h5py copy of the scan's input, which is not synced."""
    start = time.perf_counter()
    with h5py.File(bench.problems) as file, h5py.File(bench.results, "w") as out:
        out["y"] = file["job/x"][()]
    return time.perf_counter() - start


def scans(bench):
    x = rng.random((bench.size(1023), bench.size(2049), 127), np.float32)
    bench.write({"job": dict(kind="scan", x=x)})
    for axis in (0, 2, 1):
        bench.amend(axis=axis)
        wall, jobs = bench.run()
        error = scan_error(x, jobs["job"]["y"], axis)
        assert error <= 64
        report(f"cumsum float32 {x.shape}, axis {axis}", wall, jobs, f"error {error:.2f} eps")
    pytorch_script(bench, wall, lambda file: f"error {scan_error(x, file['y'][()], 1):.2f} eps")
    print(f"| a copy by h5py | {copy_seconds(bench):.2f} | | | | | |", flush=True)


def huge_scan(bench):
    """One line of more than 2^32 elements: a random stretch of whole numbers, over and over."""
    stretch = rng.integers(-8, 9, bench.size(2**24) + 1).astype(np.float32)
    starts = range(0, 257 * len(stretch), len(stretch))
    with h5py.File(bench.problems, "w") as file:
        file.attrs["kind"] = "scan"
        x = file.create_dataset("x", (starts.stop,), np.float32)
        for start in starts:
            x[start : start + len(stretch)] = stretch
    wall = bench.time_run()
    prefixes = stretch.cumsum(dtype=float)
    with h5py.File(bench.results) as file:
        for lap, start in enumerate(starts):
            expected = (prefixes + lap * prefixes[-1]).astype(np.float32)
            assert np.array_equal(file["y"][start : start + len(stretch)], expected)
        report(f"cumsum float32 ({starts.stop},)", wall, {"/": {"seconds": file["seconds"][()]}}, "exact")


def evaluate(polynomials, point, m):
    """Halves the length at each step, with even + point·odd."""
    values = polynomials.astype(np.uint64 if m < 2**32 else object)
    while values.shape[1] > 1:
        if values.shape[1] % 2:
            values = np.hstack([values, 0 * values[:, :1]])
        values, point = (values[:, ::2] + values[:, 1::2] * point) % m, point * point % m
    return values[:, 0].astype(object)


def products(bench):
    length = bench.size(2**20)
    for m, name, points in ((998244353, "998244353", 4), (2**61 - 1, "2^61 - 1", 1)):
        a, b = rng.integers(0, m, (2, 16, length), np.uint32 if m < 2**32 else np.uint64)
        bench.write({"job": dict(kind="polymul", a=a, b=b, modulus=m)})
        wall, jobs = bench.run()
        for point in rng.integers(2, m, points).tolist():
            assert (
                evaluate(a, point, m) * evaluate(b, point, m) % m == evaluate(jobs["job"]["c"], point, m)
            ).all()
        report(
            f"16 products of length {length} mod {name}", wall, jobs, f"values at random points ({points})"
        )


def matrices(bench):
    import scipy.io
    import scipy.sparse

    for path in bench.arguments.matrices:
        a = scipy.sparse.coo_matrix(scipy.io.mmread(path)).toarray().astype(float)
        b = a.sum(axis=1)
        bench.write({"job": dict(kind="solve", a=a, b=b)})
        wall, jobs = bench.run(1)
        out = jobs["job"]
        check = STATUS_NAMES[out["status"]]
        if check == "singular":
            assert np.linalg.matrix_rank(a) < len(a)
        else:
            error = backward_error(a, out["x"], b)
            assert check != "ok" or (
                error <= max(len(a), 16) * 2.0**-52 and out["det_sign"] == np.linalg.slogdet(a)[0]
            )
            check += f"; backward error {error:.1e}; 1/rcond {1 / out['rcond']:.2e}"
        report(f"solve {path.stem}, n = {len(a)}", wall, jobs, check)


def main():
    groups = {
        group.__name__: group for group in (solves, family, small, rref, scans, huge_scan, products, matrices)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("quintet")
    parser.add_argument(
        "--only", nargs="+", choices=groups, default=[name for name in groups if name != "huge_scan"]
    )
    parser.add_argument("--device", default="gpu")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--shrink", type=int, default=1, help="divide the large sizes by this")
    parser.add_argument("--matrices", nargs="*", type=Path, default=[], help="Matrix Market files")
    arguments = parser.parse_args()
    print("| Problem | Wall (s) | Read | Move | Compute | Write | Check |\n|---|--:|--:|--:|--:|--:|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.only:
            groups[name](Bench(arguments, folder))


if __name__ == "__main__":
    main()
