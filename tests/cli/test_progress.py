"""The progress bar, the log's lines, the summary and --trace."""

import contextlib
import json
import os
import pty
import re
import signal
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from background import Background, ranks_in_this_folder
from runner import command, quintet, run, write
from sweeps import ENDLESS, P, endless, five_kinds, write_copies

TIME = r"(\d+ s|\d+:\d\d:\d\d)"
PROGRESS = rf" ?\d+%, \d+ of {ENDLESS + 1} problems, \S+/s, {TIME} left"
RUN = ("run", "in.h5", "-o", "out.h5", "--device", "cpu")
SCAN = dict(kind="scan", x=np.arange(3))


def bar(text):
    return rf"\[[#.]{{16}}\] {text}\033\[K\r"


def on_terminal(*arguments, interrupt_at=None):
    """The exit code, and all that was shown."""
    screen, terminal = pty.openpty()
    words = command(*arguments)
    with subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=terminal, stderr=terminal) as process:
        os.close(terminal)
        shown = ""
        if interrupt_at:
            while not re.search(interrupt_at, shown):
                shown += os.read(screen, 4096).decode()
            os.kill(ranks_in_this_folder()[0], signal.SIGINT)
        with contextlib.suppress(OSError):  # which is how a terminal ends
            while more := os.read(screen, 4096):
                shown += more.decode()
    os.close(screen)
    return process.returncode, shown


def test_a_terminal_gets_a_bar(rng):
    write(endless(rng))
    code, shown = on_terminal(*RUN, interrupt_at=bar(PROGRESS))
    assert code == 75 and "progress:" not in shown
    assert "\r\033[K\r" in shown or "\n\033[K\r" in shown


def test_a_long_validation_has_a_bar():
    write_copies(SCAN, rows=32, paths=16)
    assert on_terminal(*RUN, interrupt_at=bar(rf"validating, \d+ groups so far, after {TIME}"))[0] == 75


def test_the_stages_of_many_jobs_have_bars():
    write_copies(SCAN, rows=32, paths=1)
    share = rf"\d+% of 16384 jobs, {TIME} left"
    code, shown = on_terminal(*RUN, "--shard", "0/1")
    assert code == 0 and re.search(bar(f"laying out, {share}"), shown)
    code, shown = on_terminal(*RUN, "--shard", "0/1", "--resume")
    assert code == 0 and re.search(bar(f"reopening, {share}"), shown)
    code, shown = on_terminal("merge", "out.h5", "-o", "merged.h5")
    assert code == 0 and re.search(bar(f"laying out, {share}"), shown)
    assert re.search(bar(rf"copying, \d+% of \S+ .iB, {TIME} left"), shown)
    assert on_terminal("merge", "out.h5", "-o", "quiet.h5", "--quiet") == (0, "")


def test_a_long_digest_has_a_bar_and_lines():
    write({"job": dict(kind="solve", outputs="none")})
    with h5py.File("in.h5", "a") as file:  # the disk holds only its last number
        file["job"].create_dataset("a", (2**18, 2**18), "f8")[-1, -1] = 1
    text = rf"computing the digest, \d+% of 512.0 GiB, {TIME} left"
    assert on_terminal(*RUN, interrupt_at=bar(text))[0] == 75 and os.listdir() == ["in.h5"]
    with Background() as background:
        background.wait_for(lambda: re.search(f"^progress: {text}$", background.log(), re.MULTILINE))


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_log_gets_lines(rng, ranks):
    write(endless(rng))
    with Background(ranks=ranks) as background:
        background.wait_for(lambda: re.search(f"^progress: {PROGRESS}$", background.log(), re.MULTILINE))
    assert not set(Path("log").read_bytes()) & set(b"\r\033")


def test_the_summary(rng):
    write(five_kinds(rng))
    stages, overlapping, counts = run().stdout.splitlines()[-3:]
    seconds = [float(number) for number in re.findall(r"\d+\.\d+", stages)]
    assert stages.startswith("seconds: ") and len(seconds) == 6
    assert re.findall(r"\d (\w+ing)", overlapping) == ["reading", "moving", "computing", "writing"]
    whole = re.fullmatch(r"out.h5: 121 problems in (\S+) s: 120 ok, 1 singular", counts)
    assert sum(seconds) <= float(whole[1]) + 0.04


def test_the_trace(rng):
    odd_name = 'a "größe"\\\n'
    products = dict(kind="polymul", a=rng.integers(0, P, (2000, 999)), b=np.arange(999), modulus=P)
    write({odd_name: products, "matrix": dict(kind="solve", a=rng.random((300, 300)))})
    with h5py.File("in.h5", "a") as file:
        file[b"latin \xe9"] = file["matrix"]
    done = quintet(
        *("run", "in.h5", "-o", "out.h5", "--trace", "trace.json", "--distribute", "always"),
        ranks=3,
        errors="replace",
    )
    assert done.returncode == 0
    events = json.loads(Path("trace.json").read_text(encoding="utf-8"))["traceEvents"]
    threads = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    spans = [event for event in events if event["ph"] == "X"]
    seen = {(span["pid"], threads[span["tid"]], span["name"]) for span in spans}
    assert {(0, "main", name) for name in ("validate", "digest", "lay out", "send", "read", "write")} <= seen
    assert {
        (0, "reader", "read"),
        (0, "writer", "write"),
        (1, "main", "receive"),
        (2, "main", "exchange"),
    } <= seen
    assert {(rank, thread, "compute") for rank in range(3) for thread in ("main", "worker")} <= seen
    assert {span["args"]["job"] for span in spans if "args" in span} == {
        "/" + odd_name,
        "/matrix",
        "/latin é",
    }
    computed = [
        span["args"] for span in spans if span["name"] == "compute" and threads[span["tid"]] == "worker"
    ]
    assert sorted(i + args["first"] for args in computed for i in range(args["problems"])) == list(
        range(2000)
    )
    for thread in threads:  # Perfetto drops spans that overlap without nesting
        ends = [np.inf]
        for start, end in sorted((s["ts"], -s["ts"] - s["dur"]) for s in spans if s["tid"] == thread):
            ends = [later for later in ends if later > start + 0.002]
            assert 0 <= start <= -end <= ends[-1] + 0.002
            ends.append(-end)


def test_a_trace_that_cannot_be_written():
    write({"sums": SCAN})
    assert (
        "absent/trace.json: the trace cannot be written" in run("--trace", "absent/trace.json", code=2).stderr
    )
    assert "is the result file" in run("--trace", "./out.h5", code=2).stderr
    assert os.listdir() == ["in.h5"]
    done = run("--trace", "/dev/full", ranks=2, code=1)
    assert "the trace cannot be written: No space left" in done.stderr and "1 ok" in done.stdout
