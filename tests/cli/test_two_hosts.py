"""Two hosts made of network namespaces, with the files on the first alone. It needs root and iproute2, and
changes the machine's namespaces for a moment, so CTest does not run it."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from runner import BINARY, PENDING, read, run, write
from sweeps import assert_complete, five_kinds, slow_ranks, statuses

NEAR, FAR = f"quintet-near-{os.getpid()}", f"quintet-far-{os.getpid()}"
SUBNET = "192.0.2"

# Stands in for ssh. The far host has its own name and shared memory, and an empty folder for ours.
AGENT = """#!/bin/sh
shift
exec ip netns exec {far} unshare --uts --mount sh -ec '
    hostname far; mount -t tmpfs none /dev/shm; mount -t tmpfs none "$0"; cd "$0"; eval "$*"' {folder} "$@"
"""


@pytest.fixture
def two_hosts(tmp_path_factory, monkeypatch):
    def ip(words):
        subprocess.run(["ip", *words.split()], check=True)

    for name in (NEAR, FAR):
        ip(f"netns add {name}")
    try:
        ip(f"-n {NEAR} link add wire type veth peer name wire netns {FAR}")
        for number, name in enumerate((NEAR, FAR), 1):
            ip(f"-n {name} address add {SUBNET}.{number}/24 dev wire")
            ip(f"-n {name} link set wire up")
            ip(f"-n {name} link set lo up")
        agent = tmp_path_factory.mktemp("both") / "agent"
        agent.write_text(AGENT.format(far=FAR, folder=Path.cwd()))
        agent.chmod(0o755)
        assert subprocess.check_output([agent, "far", "ls"]) == b""
        monkeypatch.setenv("OMPI_MCA_plm_rsh_agent", str(agent))
        yield
    finally:
        for name in (NEAR, FAR):
            ip(f"netns delete {name}")


def run_on_both(*flags, code=0):
    launcher = f"ip netns exec {NEAR} mpirun -n 3 --host localhost:1,{SUBNET}.2:2 --bind-to none".split()
    words = [BINARY, "run", "in.h5", "-o", "out.h5", "--device", "cpu", "--resume", *flags]
    done = subprocess.run(launcher + words, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == code, done.stderr


@pytest.mark.usefixtures("two_hosts")
@pytest.mark.parametrize("distribute", ["never", "always"])
def test_a_run_over_two_hosts_stops_and_resumes(rng, distribute):
    write(five_kinds(rng) | {"z": slow_ranks(rng, 1500 if distribute == "never" else 300)})
    run()
    expected = read()
    os.remove("out.h5")
    run_on_both("--distribute", distribute, "--time-limit", "2s", code=75)
    assert PENDING in statuses(read())
    run_on_both("--distribute", distribute, "--trace", "trace.json")
    assert_complete(expected)
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    assert "rank 2 on far" in [event["args"]["name"] for event in events if event["ph"] == "M"]
    assert {event["pid"] for event in events if event["name"] == "compute"} == {0, 1, 2}
