"""The manual's Python sessions, and the example that calls the package."""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def run_sessions(page, wanted):
    blocks = re.findall(r"^```pycon\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.MULTILINE | re.DOTALL)
    text = ">>> import quintet\n" + "\n".join(filter(wanted, blocks))
    failed, tried = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(text, {}, page, page, 0))
    assert failed == 0 and tried > 1


@pytest.mark.filterwarnings("ignore:solve. the problem is singular")
@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/tutorial.md"])
def test_calls(page):
    run_sessions(page, lambda block: ".h5" not in block)


def test_files(tmp_path, monkeypatch):
    pytest.importorskip("h5py")
    pytest.importorskip("pandas")
    if "QUINTET" not in os.environ:
        pytest.skip("needs the program")
    monkeypatch.setenv("PATH", str(Path(os.environ["QUINTET"]).parent), prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)
    run_sessions("docs/python.md", lambda block: ".h5" in block)


@pytest.mark.parametrize(
    ("n", "count"),
    [
        (0, 1),
        (200, 3972999029388),  # MacMahon's
        (1000, 24061467864032622473692149727991),
        (
            10000,
            36167251325636293988820471890953695495016030339315650422081868605887952568754066420592310556052906916435144,
        ),
    ],
    ids=lambda value: str(value)[:5],
)
def test_partitions(n, count, device):
    command = [sys.executable, ROOT / "examples/partitions.py", str(n), "--device", device]
    assert subprocess.check_output(command, text=True) == f"p({n}) = {count}\n"
