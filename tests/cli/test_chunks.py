"""Chunked inputs are read along their chunks: the bytes that a run reads stay near twice the file's, once for
the digest and once for the work."""

import os
import subprocess

import h5py
import numpy as np
import pytest
from runner import FAILED, OK, command, read, run, write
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


STORAGES = [
    {},
    dict(compression="gzip"),
    dict(compression="gzip", shuffle=True),
    dict(shuffle=True),
    dict(compression="gzip", fletcher32=True),
    dict(scaleoffset=0),
]


@pytest.mark.parametrize("flags", [[], ["--memory-limit", "1M"]])
def test_chunks_of_any_shape_filter_and_type(rng, flags):
    expected = {}
    with h5py.File("in.h5", "w") as file:
        for i, dtype in enumerate(
            ["f8", ">i4", "u2", "?", ">f8", "i1", "f2", "f4", "i8", "u8", ">f4", "i2"] * 2
        ):
            axes = 1 + i % 4
            shape = rng.integers(0.9 * 500_000 ** (1 / axes), 1.2 * 500_000 ** (1 / axes), axes)
            chunks = tuple(
                int(n ** rng.uniform(0.5, 1)) if rng.random() < 0.8 or axes < 4 else 1 for n in shape
            )
            storage = STORAGES[(i + i // 12) % 6] if dtype != "?" and dtype != "f2" else STORAGES[1]
            job = file.create_group(str(i))
            job.attrs.update(kind="scan", axis=i % axes, reverse=i % 5 == 0)
            x = job.create_dataset("x", shape, dtype, chunks=chunks, fillvalue=1, **storage)
            x[: -chunks[0]] = rng.integers(0, 2 if dtype == "?" else 9, x[: -chunks[0]].shape).astype(dtype)
            turn = (lambda array: np.flip(array, None)) if i % 5 == 0 else np.asarray
            expected[str(i)] = turn(turn(x[()]).cumsum(i % axes, dtype=float))
    run(*flags)
    for job, outputs in read().items():
        assert np.array_equal(outputs["y"], expected[job]), job


def test_a_damaged_chunk_fails_only_the_problems_near_it(rng):
    write({"job": dict(kind="solve", a=rng.random((20000, 8, 8)))})
    rechunk("a", (100, 8, 8))
    with h5py.File("in.h5", "a") as file:
        file["job/a"].id.write_direct_chunk((15000, 0, 0), b"not deflated")
    assert "a cannot be read: inflate() failed" in run("--memory-limit", "16M", code=1).stderr
    status = read()["job"]["status"]
    assert (
        (status[15000:15100] == FAILED).all()
        and (status[:13000] == OK).all()
        and (status[17000:] == OK).all()
    )
