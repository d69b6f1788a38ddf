"""Memory limits of control groups: made-up ones, which each rank sees through mounts of its own."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from runner import BINARY, OK, SANITIZED, TOO_LARGE, command, quintet, read, write
from test_memory import PEAK_OF_CHILD

MIB = 2**20
MOUNT = 'mount --bind groups /sys/fs/cgroup; mount --bind "member_${PMIX_RANK:-0}" /proc/$$/cgroup; exec "$@"'
CONFINED = ["--mount", "sh", "-ec", MOUNT, "sh"]


def version_1(limit=None, held=0):
    stat = f"rss 1\ntotal_cache {999 * MIB}\ntotal_rss {held * MIB // 2}\ntotal_rss_huge 0\n"
    return {
        "memory.limit_in_bytes": limit * MIB if limit else 2**63 - 4096,
        "memory.usage_in_bytes": (held + 999) * MIB,
        "memory.stat": f"{stat}total_shmem {held * MIB // 2}",
    }


def version_2(limit=None, held=0):
    return {
        "memory.max": limit * MIB if limit else "max",
        "memory.high": "max",
        "memory.current": (held + 999) * MIB,
        "memory.stat": f"anon {held * MIB // 2}\nfile {999 * MIB}\nshmem {held * MIB // 2}\nanon_thp 0",
    }


def make_up(groups, *member_of_rank):
    for folder, files in groups.items():
        Path("groups", folder).mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            Path("groups", folder, name).write_text(f"{text}\n")
    for rank, lines in enumerate(member_of_rank):
        Path(f"member_{rank}").write_text(f"{lines}\n")
    if subprocess.run(["unshare", *CONFINED, "true"], check=False).returncode != 0:
        pytest.skip("it needs the right to mount")


def confined(*arguments, ranks=1):
    return quintet(*CONFINED, BINARY, *arguments, ranks=ranks, binary="unshare")


LAYOUTS = {
    "a container": ({".": version_2(900, held=100)}, ["0::/", "0::/"], [400, 400]),
    "a job, and a tighter task in it": (
        {"job": version_2(900, held=100), "job/a": version_2(held=50), "job/b": version_2(320, held=20)},
        ["0::/job/a", "0::/job/b"],
        [400, 300],
    ),
    "a container each": ({"a": version_2(500), "b:c": version_2(700)}, ["0::/a", "0::/b:c"], [500, 700]),
    "a throttle": ({"a": version_2(900) | {"memory.high": 600 * MIB}}, ["0::/a"], [600]),
    "a full group": ({".": version_2(500, held=600)}, ["0::/"], [1]),
    "version 1 beside version 2": (
        {
            "memory/job": version_1(900, held=100),
            "memory/job/step": version_1(),
            "memory/other": version_1(9),
        },
        ["5:cpu,cpuacct:/other\n4:hugetlb,memory:/job/step\n1:name=systemd:/other\n0::/"] * 2,
        [400, 400],
    ),
    "a container of version 1": ({"memory": version_1(500)}, ["4:memory:/docker/abc"], [500]),
    "a limit above that": (
        {"memory": version_1() | {"memory.stat": f"hierarchical_memory_limit {300 * MIB}"}},
        ["4:memory:/docker/abc"],
        [300],
    ),
}


@pytest.mark.parametrize(("groups", "members", "shares"), LAYOUTS.values(), ids=LAYOUTS)
def test_ranks_share_the_room_in_their_groups(groups, members, shares):
    make_up(groups, *members)
    done = confined("devices", "--device", "cpu", ranks=len(members))
    assert [float(share) for share in re.findall(r"([\d.]+) MiB", done.stdout)] == shares, done.stderr


@pytest.mark.skipif(SANITIZED, reason="the sanitizer keeps freed memory")
def test_what_would_be_killed_is_too_large(rng):
    def peak_bytes():
        words = command(
            *CONFINED, BINARY, "run", "in.h5", "-o", "out.h5", "--force", "--quiet", binary="unshare"
        )
        measure = PEAK_OF_CHILD.replace("check=True", "check=False")
        return int(subprocess.check_output([sys.executable, "-c", measure, *words, "--device", "cpu"]))

    make_up({".": version_2(160)}, "0::/")
    write({"small": dict(kind="solve", a=np.eye(3))})
    program = peak_bytes()
    orders = [2000, 2800, 3300]
    write({str(n): dict(kind="solve", a=rng.random((n, n)) + 99 * np.eye(n), b=np.ones(n)) for n in orders})
    assert peak_bytes() < program + 160 * MIB
    assert [read()[str(n)]["status"] for n in orders] == [OK, TOO_LARGE, TOO_LARGE]


def test_import_refuses_what_would_be_killed():
    make_up({".": version_2(8)}, "0::/")
    Path("a.csv").write_text(("1," * 999 + "1\n") * 1000)
    done = confined("import", "a.csv", "--kind", "solve", "-o", "in.h5")
    assert done.returncode == 2 and "too large to import" in done.stderr and not os.path.exists("in.h5")
