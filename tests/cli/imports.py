"""Writes text files, imports many of them in one call, and reads the problem file."""

import os
from pathlib import Path

import h5py
import numpy as np
from runner import messages, quintet


def market(words, *lines):
    return "\n".join([f"%%MatrixMarket matrix {words}", *lines, ""])


def save(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(files)


def jobs_of(path="in.h5"):
    """The attributes and datasets of each job; packed bits are also given as `a`."""
    jobs = {}

    def visit(name, group):
        if "kind" in group.attrs:
            jobs[name] = {**group.attrs, **{key: item[()] for key, item in group.items()}}
            if "a_bits" in group:
                bits = np.unpackbits(group["a_bits"][()], axis=-1, count=int(group.attrs["cols"]))
                jobs[name]["a"] = bits.astype(np.int64)

    with h5py.File(path) as file:
        file.visititems(visit)
    return jobs


def imported(files, *flags):
    done = quintet("import", *save(files), "-o", "in.h5", "--force", *flags)
    assert done.returncode == 0, done.stderr
    assert done.stderr == ""
    return jobs_of()


def refusal(*arguments):
    before = set(os.listdir())
    done = quintet("import", *arguments, "-o", "refused.h5")
    assert done.returncode == 2, done.stderr
    assert set(os.listdir()) == before
    return messages(done.stderr)


def assert_faults(cases, *flags):
    """Each case is a file's content, the line of its fault or None, and part of the message."""
    names = save({f"case{index}": case[0] for index, case in enumerate(cases)})
    lines = refusal(*names, *flags)
    for name, (content, line, part) in zip(names, cases, strict=True):
        place = f"quintet: {name}:{line}: " if line else f"quintet: {name}:"
        assert any(text.startswith(place) and part in text for text in lines), (content, lines)


def assert_array(found, expected, dtype):
    expected = np.array(expected, dtype)
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    assert np.array_equal(found, expected, equal_nan=True), found


def assert_inputs(cases, name, dtype, *flags):
    """Each case is a file's content, and the input that it must give."""
    jobs = imported({f"case{index}": case[0] for index, case in enumerate(cases)}, *flags)
    for index, (_, expected) in enumerate(cases):
        assert_array(jobs[f"case{index}"][name], expected, dtype)


def assert_readings(text, name, readings, *flags):
    """The file is refused with the flag of each reading, and that flag gives the input that it maps to."""
    (message,) = refusal(*save({"doubt.csv": text}), *flags)
    for flag, expected in readings.items():
        assert flag in message
        found = imported({"doubt.csv": text}, *flags, *flag.split())["doubt"][name]
        assert np.array_equal(found, expected, equal_nan=True), (flag, found)
