"""Matrices that span ranks, on each transport. On GPUs all ranks use one card."""

import os
import subprocess

import numpy as np
import pytest
from references import assert_reduced, assert_solved
from runner import BINARY, DEVICE, OK, SINGULAR, read, write

ONE_CARD = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
LOOPBACK = dict(os.environ, CUDA_VISIBLE_DEVICES=ONE_CARD, NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")
SCALE = 1 if DEVICE == "gpu" else 5  # panels are narrower on CPUs
SMALL = {"small": dict(kind="solve", a=np.eye(40))}

needs_gpu = pytest.mark.skipif(DEVICE != "gpu", reason="NCCL needs a GPU")


def as_hosts(ranks):
    """NCCL accepts ranks on one GPU only if it takes them for different hosts."""
    return [[f"NCCL_HOSTID=quintet-test-{rank}"] for rank in range(ranks)]


def launch(settings_of_rank, transport, distribute="always"):
    flags = ["--device", DEVICE, "--distribute", distribute, "--transport", transport]
    words = [os.environ.get("MPIEXEC", "mpirun"), "--oversubscribe"]
    for settings in settings_of_rank:
        words += ["-n", "1", "env", *settings, BINARY, "run", "in.h5", "-o", "out.h5", *flags, ":"]
    done = subprocess.run(words[:-1], capture_output=True, text=True, timeout=400, check=False, env=LOOPBACK)
    if "built without NCCL" in done.stderr:
        pytest.skip("built without NCCL")
    return done


def known_echelon_form(rng, rows, cols, p):
    rank = rows * 2 // 3
    pivots = np.sort(rng.choice(cols, rank, replace=False))
    form = rng.integers(0, p, (rank, cols)) * (np.arange(cols) > pivots[:, None])
    form[:, pivots] = np.eye(rank)
    mixing = np.tril(rng.integers(0, p, (rows, rank)), -1) + np.eye(rows, rank)
    return (rng.permutation(mixing) @ form.astype(float) % p).astype(np.uint16), form


@pytest.mark.parametrize("ranks", [2, 3])
@pytest.mark.parametrize("transport", ["mpi", pytest.param("nccl", marks=needs_gpu)])
def test_eliminations(rng, transport, ranks):
    n, m = 2700 // SCALE, 1500 // SCALE
    dominant = rng.normal(size=(m, m)) + 2 * np.sqrt(m) * rng.permutation(np.eye(m))
    systems = {
        "system": dict(a=rng.normal(size=(n, n)), b=rng.normal(size=(n, 3))),
        "inverse": dict(a=dominant),
        "float32": dict(a=dominant.astype("f4"), b=rng.normal(size=m).astype("f4")),
        "one_row_block": dict(a=rng.normal(size=(20, 20)), b=rng.normal(size=20), outputs="x, inverse"),
    }
    wide, form = known_echelon_form(rng, m, 2 * m, 65521)
    square = rng.integers(0, 65521, (m, m))
    few_rows, sides = rng.integers(-99, 99, (30, 50)), rng.integers(-99, 99, (30, 2))
    write(
        {
            **{name: dict(job, kind="solve") for name, job in systems.items()},
            "singular": dict(kind="solve", a=dominant * (np.arange(m) != m // 2)),
            "wide": dict(kind="rref", a=wide, modulus=65521),
            "sweep": dict(kind="rref", a=square, modulus=np.array([65521, 1000003]), outputs="inverse"),
            "few_rows": dict(kind="rref", a=few_rows, b=sides, modulus=np.uint64(2**64 - 59)),
        }
    )
    done = launch(as_hosts(ranks), transport)
    assert done.returncode == 0, done.stderr
    assert f"transport: {transport}, because --transport asks for it" in done.stdout
    assert done.stdout.count(f"row blocks over {ranks} ranks") == 8
    out = read()
    for name, job in systems.items():
        assert_solved(job["a"], job.get("b"), out[name])
    assert out["singular"]["status"] == SINGULAR
    assert (out["wide"]["rref"][: len(form)] == form).all() and not out["wide"]["rref"][len(form) :].any()
    for p, inverse in zip(out["sweep"]["modulus"], out["sweep"]["inverse"]):
        assert (inverse.astype(float) @ square.astype(float) % p == np.eye(m)).all()
    assert_reduced(few_rows, sides, 2**64 - 59, out["few_rows"])


def test_auto_says_why_it_takes_mpi():
    write(SMALL)
    done = launch([[], []], "auto")
    reasons = ["shares its GPU", "built without NCCL"] if DEVICE == "gpu" else ["the ranks run on CPUs"]
    assert "transport: mpi, because" in done.stdout and any(reason in done.stdout for reason in reasons)
    assert done.returncode == 0 and read()["small"]["status"] == OK


@pytest.mark.parametrize(
    "settings",
    [
        pytest.param([[], []], id="one card or none"),
        pytest.param([[], ["NCCL_SOCKET_IFNAME==absent"]], id="one rank fails alone", marks=needs_gpu),
    ],
)
def test_nccl_that_cannot_start_is_refused(settings):
    write(SMALL)
    done = launch(settings, "nccl")
    assert done.returncode == 2 and done.stderr.count("quintet: ") == 1, done.stderr
    assert "--transport nccl, but" in done.stderr and os.listdir() == ["in.h5"]


@needs_gpu
def test_nccl_starts_only_for_problems_that_span_ranks():
    write(SMALL)
    done = launch([[], []], "nccl", "never")
    assert done.returncode == 0 and "transport: mpi, because no problem spans ranks" in done.stdout
