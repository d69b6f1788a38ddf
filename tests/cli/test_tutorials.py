"""Runs the commands in the manual's console blocks, and compares what they print with the page.

The lines shown must appear in that order, among any others. In them, "..." stands for any text.
"""

import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from runner import BINARY

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "docs/tutorial.md", ROOT / "README.md"]
STEP = re.compile(r"^\$ (.*<<'EOF'\n(?:.*\n)*?EOF|.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


def steps_of(page):
    blocks = re.findall(r"^```console\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
    return [step for block in blocks for step in STEP.findall(block)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_page(page):
    steps = steps_of(page)
    assert any(shown for _, shown in steps)
    os.symlink(ROOT / "examples", "examples")
    environment = os.environ | {
        "PATH": os.pathsep.join(
            [str(Path(BINARY).parent), str(Path(sys.executable).parent), os.environ["PATH"]]
        ),
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "MPLCONFIGDIR": os.getcwd(),
    }
    for command, shown in steps:
        if "plot" in command and not all(map(importlib.util.find_spec, ["pandas", "matplotlib"])):
            pytest.skip("the plot needs pandas and Matplotlib")
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
            check=False,
        )
        assert done.returncode == 0, f"{command}\n{done.stdout}"
        printed = iter(done.stdout.splitlines())
        for line in filter(str.strip, shown.splitlines()):
            pattern = ".*".join(map(re.escape, line.split("...")))
            assert any(re.fullmatch(pattern, found) for found in printed), f"{command}\n{line}\n{done.stdout}"
