"""Chunked inputs are read along their chunks: the bytes that a run reads stay near twice the file's, once for
the digest and once for the work."""

import os
import subprocess

import h5py
import numpy as np
import pytest
from runner import command, read, run, write
from sweeps import assert_complete


def bytes_read(*flags):
    script = '"$@" >/dev/null && head -n 1 /proc/$$/io'  # a shell's count takes in its children's
    words = command("run", "in.h5", "-o", "out.h5", "--force", "--device", "cpu", *flags)
    return int(subprocess.check_output(["sh", "-c", script, "sh", *words]).split()[1])


def rechunk(name, chunks):
    with h5py.File("in.h5") as plain, h5py.File("chunked.h5", "w") as file:
        file.create_group("job").attrs.update(plain["job"].attrs)
        file["job"].create_dataset(name, data=plain["job"][name], chunks=chunks, compression=1, shuffle=True)
    os.replace("chunked.h5", "in.h5")


CASES = {
    "deep chunks of a batch": (dict(kind="solve", outputs="none"), "a", (300_000, 8, 8), (150_000, 1, 2), []),
    "deep chunks of a tensor": (dict(kind="scan", reverse=True), "x", (150, 1000, 127), (75, 100, 8), []),
    "a frame per chunk": (dict(kind="scan", axis=0), "x", (40, 700, 700), (1, 700, 700), []),
    "columns of a matrix": (
        dict(kind="rref", modulus=7, outputs="none"),
        "a",
        (100_000, 128),
        (100_000, 1),
        ["--memory-limit", "300M"],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_each_chunk_is_read_once(rng, case):
    job, name, shape, chunks, flags = CASES[case]
    write({"job": dict(kind="scan", x=np.arange(3))})
    fixed = bytes_read()
    write({"job": job | {name: rng.integers(0, 256, shape).astype(float)}})
    run(*flags)
    expected = read()
    rechunk(name, chunks)
    assert bytes_read(*flags) - fixed < 2.2 * os.path.getsize("in.h5")
    assert_complete(expected)


def test_chunks_too_deep_for_the_memory_get_a_warning(rng):
    write({"job": dict(kind="solve", a=rng.random((8000, 8, 8)))})
    run()
    expected = read()
    rechunk("a", (8000, 1, 1))
    assert "is slow to read: it needs 3.9 MiB of its chunks at once" in run("--memory-limit", "8M").stderr
    assert_complete(expected)
