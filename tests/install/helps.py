"""What the program says of itself."""

import os
import re
import subprocess
from pathlib import Path

BINARY = os.environ["QUINTET"]
BUILD = Path(os.environ["QUINTET_BUILD"])
SOURCE = Path(__file__).parents[2]


def output(*words, **options):
    return subprocess.check_output(words, text=True, **options)


def help_of(*command):
    return output(BINARY, *command, "--help")


COMMANDS = re.findall(r"^  (\w+) ", help_of(), re.MULTILINE)
VERSION = output(BINARY, "--version").split()[1]
