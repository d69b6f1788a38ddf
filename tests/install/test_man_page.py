"""The man page, as man shows it."""

import os
import re
import shutil
import subprocess

import pytest
from helps import BUILD, COMMANDS, VERSION, help_of


@pytest.fixture(scope="module")
def shown():
    if not shutil.which("mandb"):  # a minimal Ubuntu has a man that only prints a notice
        pytest.exit("these tests need man-db", returncode=77)
    environment = os.environ | dict(MANWIDTH="80", LC_ALL="C.UTF-8")
    words = ["man", "--warnings=w", "--local-file", BUILD / "quintet.1"]
    return subprocess.run(words, capture_output=True, encoding="utf-8", env=environment, check=True)


def test_it_renders_cleanly(shown):
    assert shown.stderr == ""
    assert f"quintet {VERSION}" in shown.stdout and not re.search("@[A-Z]+@", shown.stdout)
    assert max(map(len, shown.stdout.splitlines())) <= 80


@pytest.mark.parametrize("command", COMMANDS)
def test_it_has_every_word_of_a_help(shown, command):
    section = re.search(rf"^   quintet {command}\n(.*?)^ {{0,3}}\S", shown.stdout, re.MULTILINE | re.DOTALL)
    assert "".join(section[1].split()) == "".join(help_of(command).removeprefix("usage:").split())


def test_flags_are_entries(shown):
    assert re.search(r"^ +--memory-limit SIZE\n +for each rank", shown.stdout, re.MULTILINE)
    assert re.search(r"^ +-o, --output OUT\n +the result file", shown.stdout, re.MULTILINE)
