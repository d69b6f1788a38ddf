"""Bash completion, by pressing Tab in a real bash."""

import os
import pty
import re
import select
import shlex
import subprocess
from pathlib import Path

import pytest
from helps import BINARY, COMMANDS, SOURCE, help_of

KINDS = {"solve", "rref", "scan", "polymul", "knapsack"}
INSERT_ALL, LINE_START, LINE_END = "\x1b*", "\x01", "\x05"


@pytest.fixture(scope="module")
def type_keys(tmp_path_factory):
    """Gives the words that are on the command line after those keys."""
    folder = tmp_path_factory.mktemp("completion")
    (folder / "my runs").mkdir()
    (folder / "my runs/first sweep.h5").touch()
    terminal, its_end = pty.openpty()
    path = f"{Path(BINARY).parent}:{os.environ['PATH']}"
    environment = os.environ | dict(PATH=path, TERM="dumb", INPUTRC="/dev/null", HISTFILE="/dev/null")
    streams = dict(stdin=its_end, stdout=its_end, stderr=its_end)
    bash = subprocess.Popen(
        ["bash", "--norc", "-i"], cwd=folder, env=environment, start_new_session=True, **streams
    )

    def enter(keys):
        os.write(terminal, f"{keys}; printf 'END%s' OF\n".encode())
        screen = ""
        while "ENDOF" not in screen:
            assert select.select([terminal], [], [], 60)[0], screen
            screen += os.read(terminal, 65536).decode()
        return screen

    def words_after(keys):
        screen = enter(f"{keys}{LINE_START}printf '\\036%s\\037' {LINE_END}")
        return re.findall("\x1e(.*?)\x1f", screen)

    enter(f"source {shlex.quote(str(SOURCE / 'packaging/completion.bash'))}")
    yield words_after
    bash.kill()
    bash.wait()


@pytest.fixture
def offers(type_keys):
    def all_for(line):
        typed = line.split(" ")
        return set(type_keys(line + INSERT_ALL)[len(typed) - 1 :])

    return all_for


def test_commands(offers):
    assert offers("quintet ") == {*COMMANDS, "--help", "--version"}


@pytest.mark.parametrize("command", COMMANDS)
def test_flags(offers, command):
    listed = re.findall(r"(?:^  (?:-\w, )?|\[)(--[\w-]+)", help_of(command), re.MULTILINE)
    assert offers(f"quintet {command} --") == {*listed, "--help"}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        *((f"{command} --device ", "auto gpu cpu") for command in ("run", "check", "bench", "devices")),
        *((f"{command} --distribute ", "auto always never") for command in ("run", "check")),
        *((f"{command} --transport ", "auto nccl mpi") for command in ("run", "bench")),
        ("import --format ", "auto mtx sms alist bits triplets knapsack table"),
        ("gen rref --batch ", "auto count list grid"),
        ("verify --recompute ", "auto always never"),
        ("import --decimal ", "point comma"),
        ("gen scan --op ", "sum prod min max"),
        ("gen solve --dtype ", "complex128 complex64 float32 float64"),
        ("gen knapsack --class spanner-", "spanner-uncorrelated spanner-weakly spanner-strongly"),
        ("gen rref --outputs n", "nullspace nullspace_bits nullspace_den none"),
        ("gen polymul --modulus ", ""),
        ("run --time-limit ", ""),
        ("gen solve ", ""),
    ],
)
def test_choices(offers, line, expected):
    assert offers(f"quintet {line}") == set(expected.split())


@pytest.mark.parametrize("line", ["gen ", "gen --count 3 ", "bench ", "bench solve ", "import a.mtx --kind "])
def test_kinds(offers, line):
    assert offers(f"quintet {line}") == KINDS


def test_a_kind_has_only_its_own_flags(offers):
    found = offers("quintet gen scan --")
    assert {"--axis", "--seed"} <= found and "--modulus" not in found


@pytest.mark.parametrize(
    ("keys", "word"),
    [
        ("me\t", "merge"),
        ("run --device=g\t", "--device=gpu"),
        ("run --device=\tc\t", "--device=cpu"),
        ("gen knapsack --class weakly,cir\t", "weakly,circle"),
        ("run my\t\t", "my runs/first sweep.h5"),
        ("run --force 'my r\t\t", "my runs/first sweep.h5"),
        ("run in.h5 -o my\\ runs/f\t", "my runs/first sweep.h5"),
        ("run --trace=my\t\t", "--trace=my runs/first sweep.h5"),
        ("import --kind solve --b my\t\t", "my runs/first sweep.h5"),
        ("import --kind solve my\t\t", "my runs/first sweep.h5"),
        ("gen scan -o my\t\t", "my runs/first sweep.h5"),
    ],
)
def test_one_word(type_keys, keys, word):
    assert type_keys(f"quintet {keys}")[-1] == word
