"""quintet gen: what the problems are, that they never change, and how sweeps fall into jobs."""

import hashlib
import math
import os
import resource
import signal
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from background import PATIENCE, wait_until
from runner import ILL_CONDITIONED, OK, command, messages, quintet, read, run


def gen(words, path="in.h5", **options):
    """The jobs, each with its attributes and datasets."""
    done = quintet("gen", *words.split(), "-o", path, "--force", **options)
    assert done.returncode == 0 and not messages(done.stderr), done.stderr
    with h5py.File(path) as file:
        return {name: dict(file[name].attrs) | arrays for name, arrays in read(path).items()}


def results():
    assert not messages(run().stderr)
    return read()


def refusal(words, **options):
    before = sorted(os.listdir())
    done = quintet("gen", *words.split(), **options)
    assert done.returncode == 2 and sorted(os.listdir()) == before, done.stderr
    return done.stderr


def rank_modulo(matrix, p):
    rows = matrix.astype(object) % p
    rank = 0
    for col in range(rows.shape[1]):
        found = np.flatnonzero(rows[:, col])
        if len(found):
            pivot = rows[found[0]] * pow(rows[found[0], col], -1, p) % p
            rows = (rows - np.outer(rows[:, col], pivot)) % p
            rank += 1
    return rank


def test_matrices_have_their_condition_numbers():
    jobs = gen("solve --n 2,3,17,64,101 --cond 1,50,1e6,1e12 --count 3")
    outputs = results()
    assert len(jobs) == 20 and "solve_n17_cond1e12" in jobs
    for name, job in jobs.items():
        expected = np.geomspace(1, 1 / job["cond"], job["n"])
        assert np.allclose(np.linalg.svd(job["a"], compute_uv=False), expected, rtol=1e-12, atol=1e-15)
        assert (outputs[name]["status"] == OK).all() and outputs[name]["x"].shape == (3, job["n"])
        if job["n"] >= 64:  # dense, with no heavy diagonal, and no easier after scaling
            a = job["a"][0]
            assert a.all() and np.median(abs(a)) > 0.4 * a.std() and abs(np.diag(a)).mean() < 1.5 * a.std()
            a = a / abs(a).max(axis=1, keepdims=True)
            assert np.linalg.cond(a / abs(a).max(axis=0)) > job["cond"] / 10


def test_real_matrices_have_their_ranks():
    jobs = gen("solve --n 40,45 --rank 2,20,39 --cond 100 --nrhs 0,2")
    outputs = results()
    for name, job in jobs.items():
        values = np.linalg.svd(job["a"], compute_uv=False)
        rank = job["given_rank"]
        assert values[0] / values[rank - 1] == pytest.approx(100) and values[rank] < 1e-15
        assert outputs[name]["status"] == ILL_CONDITIONED
        assert outputs[name]["x" if job["nrhs"] else "inverse"].shape == (job["n"], job["nrhs"] or job["n"])


def test_plain_systems_are_uniform_and_float32_rounds_float64():
    jobs = gen("solve --n 0,50 --dtype all --count 50")  # b is square, which needs the option rhs
    single, double = jobs["solve_n50_float32"], jobs["solve_n50_float64"]
    assert single["a"].dtype == np.float32 and (single["a"] == double["a"].astype(np.float32)).all()
    counts = np.histogram(double["a"], 10, (-1, 1))[0]
    assert counts.sum() == 50**3 == len(np.unique(double["a"])) and abs(counts / 12500 - 1).max() < 0.05
    assert not np.isin(double["b"], double["a"]).any()
    assert results()["solve_n50_float32"]["x"].shape == (50, 50)


def test_a_condition_number_past_the_type_gets_a_warning():
    done = quintet("gen", "solve", "--n", "4,5", "--cond", "1e9", "--dtype", "float32", "-o", "in.h5")
    assert done.returncode == 0 and len(messages(done.stderr)) == 1 and "rounding" in done.stderr


@pytest.mark.parametrize(
    "sizes",
    [
        "--rows 12,13,30 --cols 12,31 --rank 0,1,2,7,11,12",
        "--n 300 --rank 30,299,300",
        "--rows 3 --cols 300000 --rank 2",  # wide enough that entries would overflow, if nothing held them
    ],
)
def test_ranks_are_exact_for_every_prime_and_sides_have_solutions(sizes):
    jobs = gen(f"rref {sizes} --nrhs 2 --modulus 2,3,5,65521,2^64-59 --outputs x")
    outputs = results()
    for name, job in jobs.items():
        rank = job["given_rank"]
        assert list(outputs[name]["rank"]) == [rank] * 5 and (outputs[name]["status"] == OK).all()
        assert job["a"].any(axis=0).all() == (rank > 0) and abs(job["a"]).max() < 2**62
        if job["a"].size < 1000:
            assert [rank_modulo(job["a"], int(p)) for p in job["modulus"]] == [rank] * 5
        if job["rows"] == 300:
            assert 0.4 < (job["a"] % 2).mean() < 0.6
            assert outputs[name]["pivot_cols"][0, rank - 1] > 280 < outputs[name]["pivot_rows"][0, rank - 1]


def test_count_problems_are_made_for_every_modulus_and_stored_once():
    done = quintet(
        "gen", "rref", "--n", "16,32", "--modulus", "primes:65521:4", "--count", "50", "-o", "in.h5"
    )
    assert done.stdout.startswith("in.h5: 400 rref problems in 8 jobs of 50; ")
    assert os.path.getsize("in.h5") < 1.1 * 50 * 8 * (16**2 + 32**2)
    outputs = results()
    primes = [65521, 65537, 65539, 65543]
    assert set(outputs) == {f"rref_n{n}_modulus{p}" for n in (16, 32) for p in primes}
    with h5py.File("in.h5") as file, h5py.File("out.h5") as out:
        for p in primes:
            name = f"rref_n32_modulus{p}"
            assert file[name]["a"] == file["rref_n32_modulus65521/a"]
            assert outputs[name]["modulus"] == p and outputs[name]["rank"].shape == (50,)
            assert {"n": 32, "rows": 32, "cols": 32, "seed": 1}.items() <= dict(out[name].attrs).items()


def test_large_problems_get_a_job_each_with_the_moduli_as_its_batch():
    words = "rref --n 200 --modulus 2,3,5 --count 2"
    jobs = gen(words)
    assert list(jobs) == ["rref_n200_instance0", "rref_n200_instance1"]
    assert all(list(outputs["modulus"]) == [2, 3, 5] for outputs in results().values())
    batch = gen(f"{words} --batch count")["rref_n200_modulus5"]["a"]
    assert all((job["a"] == batch[job["instance"]]).all() for job in jobs.values())
    assert "knapsack_n3_instance1" in gen("knapsack --n 3 --capacity 5,6 --count 2 --batch list")


def test_a_problem_depends_only_on_its_seed_parameters_and_index():
    alone = gen("rref --rows 9 --cols 9 --rank 4 --modulus 7 --seed 5")[
        "rref_rows9_cols9_rank4_modulus7_seed5"
    ]
    few = gen("rref --n 9 --rank 4 --modulus 2 --seed 5 --count 3")["rref_n9_rank4_modulus2_seed5"]
    many = gen("rref --n 8,9 --rank 3,4 --modulus 3,7 --nrhs 1 --seed 4:5 --count 4000")
    batch = many["rref_n9_rank4_nrhs1_modulus7_seed5"]["a"]
    assert (alone["a"] == batch[0]).all() and (few["a"] == batch[:3]).all()
    assert len(np.unique(batch, axis=0)) == 4000
    assert len({job["a"][0, -1, 0] for job in many.values()}) == 8  # all but the modulus matter


def test_tensors_of_every_type_for_every_operation():
    jobs = gen("scan --shape 30x20x2,5x0 --dtype all --op all --axis 0,-2 --reverse --count 2")
    outputs = results()
    assert len(jobs) == 192 and "scan_shape5x0_int32_axis-2_op-max_reverse_instance1" in jobs
    operations = dict(sum=np.add, prod=np.multiply, min=np.minimum, max=np.maximum)
    for name, job in jobs.items():
        x, y, axis = job["x"], outputs[name]["y"], job["axis"]
        assert x.dtype == job["dtype"] and "x".join(map(str, x.shape)) == job["shape"]
        expected = np.flip(operations[job["op"]].accumulate(np.flip(x, axis).astype(y.dtype), axis), axis)
        assert np.allclose(y, expected, atol=1e-5)
        if job["op"] == "prod":
            assert y.all()
        elif x.size:
            low = 0 if x.dtype.kind == "u" else -job["range"]
            assert low <= x.min() < low + job["range"] / 20 and 0.95 < x.max() / job["range"] <= 1


def test_polynomials():
    jobs = gen("polymul --n 6 --range 2,2^32,2^32+1 --wrap all --modulus 2:4,2^64-1")
    outputs = results()
    for name, job in jobs.items():
        assert job["a"].dtype == (np.uint32 if job["range"] <= 2**32 else np.uint64)
        assert job["a"].max() < job["range"] and (job["a"] != job["b"]).any()
        c = np.append(np.convolve(job["a"].astype(object), job["b"].astype(object)), 0)
        c = dict(none=c[:-1], cyclic=c[:6] + c[6:], negacyclic=c[:6] - c[6:])[job["wrap"]]
        assert outputs[name]["c"].tolist() == [list(c % m) for m in (2, 3, 4, 2**64 - 1)]
    job = gen("polymul --la 1000 --lb 3 --modulus 5")["polymul_la1000_lb3_modulus5"]
    assert job["a"].shape == (1000,) and job["b"].shape == (3,) and job["a"].max() > 0.99 * 2**64


def span(values):
    return values.min(), values.max()


def test_knapsack_classes_follow_their_definitions():
    jobs = gen("knapsack --n 20000 --class all")
    w, p = ({job["class"]: job[name] for job in jobs.values()} for name in ("weights", "values"))
    for name in w:
        if not name.startswith(("inverse", "similar", "spanner")):
            assert span(w[name]) == (1, 1000)
    assert span(p["uncorrelated"]) == span(p["inverse-strongly"]) == span(p["similar-weights"]) == (1, 1000)
    assert abs(np.corrcoef(w["uncorrelated"], p["uncorrelated"])[0, 1]) < 0.03
    assert span(w["similar-weights"]) == (100000, 100100) and p["weakly"].min() == 1
    gains = {
        "weakly": (-100, 100),
        "strongly": (100, 100),
        "inverse-strongly": (-100, -100),
        "almost-strongly": (98, 102),
        "subset-sum": (0, 0),
    }
    assert {name: span(p[name] - w[name]) for name in gains} == gains
    weights = w["multiple-strongly"]
    assert (p["multiple-strongly"] == weights + np.where(weights % 6 == 0, 300, 200)).all()
    assert (p["profit-ceiling"] == 3 * np.ceil(w["profit-ceiling"] / 3)).all()
    assert (p["circle"] == np.floor(2 * np.sqrt(4e6 - (w["circle"] - 2000) ** 2) / 3)).all()
    for name, least, most in ("uncorrelated", -199, 199), ("weakly", -20, 20), ("strongly", 20, 20):
        items = set(zip(w[f"spanner-{name}"], p[f"spanner-{name}"]))
        spanners = {(weight, value) for weight, value in items if (10 * weight, 10 * value) in items}
        assert items == {(k * weight, k * value) for weight, value in spanners for k in range(1, 11)}
        assert len(spanners) == 2 and all(
            weight <= 200 and least <= value - weight <= most for weight, value in spanners
        )


def test_knapsack_capacities():
    jobs = gen("knapsack --n 12 --class circle --range 1000,2^56 --share 0,.1:0.7:0.3,1 --count 3")
    outputs = results()
    assert sorted({job["share"] for job in jobs.values()}) == [0, 0.1, 0.4, 0.7, 1]
    for name, job in jobs.items():
        tenths, r = round(10 * job["share"]), int(job["range"])
        assert list(outputs[name]["capacity"]) == [sum(row) * tenths // 10 for row in job["weights"].tolist()]
        assert (job["weights"] == jobs[f"knapsack_n12_circle_range{r}_share1"]["weights"]).all()
        w = int(job["weights"][0, 0])
        assert job["values"][0, 0] == math.isqrt(16 * r**2 - 4 * (w - 2 * r) ** 2) // 3
    gen("knapsack --n 30 --capacity 0:3000:100 --outputs profile")
    outputs = results()["knapsack_n30"]
    assert (outputs["value"] == outputs["profile"][0, ::100]).all() and outputs["value"][-1] > 0


def test_lists():
    text = "7,2:4,10:21:5,256:1100:x2,primes:90:2,1e6,2.5e3,2^61-1,10^9+7,3,primes:2^64-60:1,2^64-2:2^64-1"
    expected = [7, 2, 3, 4, 10, 15, 20, 256, 512, 1024, 97, 101, 10**6, 2500, 2**61 - 1, 10**9 + 7]
    found = gen(f"polymul --n 1 --modulus {text}")["polymul_n1"]["modulus"]
    assert found.tolist() == [*expected, 2**64 - 59, 2**64 - 2, 2**64 - 1]


# Users publish seeds. No release may change these.
DIGESTS = {
    "solve --n 7,400 --nrhs 1,2 --dtype all --count 2": "721c9eee85ca1f1d",
    "solve --n 7,64,401 --cond 1,30,1e6 --rank 5,7 --count 2": "3df4d11ad7a114ff",
    "rref --rows 7,400 --cols 500 --rank 6 --nrhs 3 --modulus 2 --count 2": "1b6f2b1de49f4de9",
    "rref --rows 2 --cols 2e5 --rank 2 --modulus 2": "2bb938d56d7e0950",
    "rref --n 5 --range 3,2^40 --nrhs 1 --modulus 3 --seed 0,2^64-1": "82fd1fda2cefbeff",
    "scan --shape 3x4,3e5 --dtype all --op sum,prod --count 2": "88b3659e1472ae50",
    "polymul --la 3e5 --lb 9 --modulus 4": "74bcefa624c8eac7",
    "knapsack --n 100 --class all --range 1000,1e7 --count 2": "a2d09bd6a0adab8c",
}


@pytest.mark.parametrize("words", DIGESTS)
def test_values_never_change(words):
    gen(words)
    digest = hashlib.sha256()
    for name, arrays in sorted(read("in.h5").items()):
        digest.update(name.encode())
        for _, array in sorted(arrays.items()):
            digest.update(array.astype(array.dtype.newbyteorder("<")).tobytes())
    assert digest.hexdigest()[:16] == DIGESTS[words]


def test_the_file_is_the_same_on_any_threads_and_ranks():
    words = "solve --n 30,700 --cond 1e4 --count 2"
    gen(words, "one.h5", env=os.environ | {"OMP_NUM_THREADS": "1"})
    gen(words, "five.h5", env=os.environ | {"OMP_NUM_THREADS": "5"})
    gen(words, "ranks.h5", ranks=2)
    assert Path("one.h5").read_bytes() == Path("five.h5").read_bytes() == Path("ranks.h5").read_bytes()
    with h5py.File("one.h5") as file:
        for path in "/", "solve_n30_cond1e4", "solve_n30_cond1e4/a":
            assert h5py.h5g.get_objinfo(file.id, path.encode()).mtime == 0


REFUSALS = {
    "": "gen needs a kind: solve, rref, scan, polymul or knapsack",
    "solv --n 4": '"solv" is no kind',
    "solve --n 4 8": '"8" belongs to no flag',
    "solve --n 4 --n 8": "--n is given twice",
    "solve --modulus 7 --op sum --outputs y --count 0 --dtype int8": "gen solve needs --n|"
    "--modulus is not a flag of gen solve|"
    '--op is not an option of solve|--outputs names "y"|--count is "0"|'
    "it must be float32, float64, complex64 or complex128",
    "solve --n 4,,5 --cond 1.5 --rank 9:2 --nrhs 10:10:100 --seed 2^64": '--n has ""|'
    '--cond has "1.5"|--rank has "9:2"|'
    '--nrhs has "10:10:100"|must be from 0 to 2^64-1',
    "rref --n -1 --rows 0:8:x2 --cols 1:1e9 --modulus 2:4": '--n has "-1"|never reach|'
    "at most 1048576 values|4, which is not prime",
    "solve --n 8,4 --rank 5": "--rank 5 is more than --n 4 allows",
    "solve --n 1 --cond 10": "needs rank 2 or more",
    "solve --n 4 --nrhs 2 --rhs vector": "--rhs vector needs --nrhs 1",
    "rref --rows 4 --modulus 2": "needs --n, or --rows and --cols",
    "rref --rows 4 --cols 9 --rank 5 --modulus 2": "--rank 5 is more than a matrix of shape (4, 9)",
    "rref --n 4 --rank 2 --range 2 --modulus 2": "--range cannot go with --rank",
    "rref --rows 4 --cols 5 --modulus 2 --outputs inverse": "needs a square matrix",
    "scan --shape 4x5 --axis 2": "it must be from -2 to 1",
    "scan --shape 4xx5": "an axis of --shape 4xx5",
    "scan --n 4 --dtype int32 --range 2^31": "more than int32 holds",
    "polymul --la 4 --lb 5 --wrap cyclic --modulus 2": "needs equal lengths",
    "knapsack --n 4 --share 50": "must be from 0 to 1",
    "knapsack --n 4 --share 0.5 --capacity 9": "give one of them",
    "knapsack --n 1000 --range 2^56": "totals could reach 2^63",
    "solve --n 1:2000 --seed 1:2000": "more than 1048576 jobs",
    "solve --n 2^62 --cond 10": "a run takes at most 64.0 TiB",
}


@pytest.mark.parametrize("words", REFUSALS)
def test_refusals(words):
    errors = refusal(f"{words} -o in.h5")
    for part in REFUSALS[words].split("|"):
        assert part in errors


def test_an_existing_file_outlasts_a_refusal_and_a_full_disk():
    Path("in.h5").write_text("precious")
    assert "add --force" in refusal("solve --n 4 -o in.h5")
    limit = 32 << 20
    errors = refusal(
        "solve --n 1000 --seed 1:9 -o in.h5 --force",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert messages(errors) == ["quintet: in.h5: cannot be written: File too large"]
    disk = os.statvfs(".")
    if 0 < disk.f_bavail * disk.f_frsize < 2**44:
        assert "needs 32.0 TiB, but its disk has" in refusal("solve --n 2^21 -o in.h5 --force")
    assert Path("in.h5").read_text() == "precious"


def test_a_signal_leaves_nothing():
    words = command("gen", "knapsack", "--n", "1e6", "--count", "2", "--share", "0:1:0.0001", "-o", "in.h5")
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        wait_until(lambda: os.path.exists("in.h5.quintet.tmp"))
        process.send_signal(signal.SIGTERM)
        errors = process.communicate(timeout=PATIENCE)[1]
    assert process.returncode == 1 and "stopped by SIGTERM" in errors and not os.listdir()


def test_help_has_every_kind_and_flag():
    text = quintet("gen", "--help").stdout
    flags = {word for words in [*DIGESTS, *REFUSALS] for word in words.split() if word.startswith("--")}
    assert all(f"  {flag} " in text for flag in flags) and "--max-nullity N" in text and "circle" in text
    assert all(f"\n{kind}: " in text for kind in ("solve", "rref", "scan", "polymul", "knapsack"))
