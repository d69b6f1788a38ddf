"""That the manual's tables of flags are the program's. To refresh them:

QUINTET=build/quintet python3 tests/cli/test_reference.py
"""

import os
import re
import subprocess
from pathlib import Path

PAGE = Path(__file__).resolve().parents[2] / "docs/commands.md"
TABLE = re.compile(r"<!-- flags of (\w+) -->\n.*?<!-- end of flags -->\n", re.DOTALL)


def tables_in(text):
    return {table[1]: table[0] for table in TABLE.finditer(text)}


def current_tables():
    return tables_in(subprocess.check_output([os.environ["QUINTET"], "--reference", "markdown"], text=True))


def test_the_tables_are_current():
    tables = current_tables()
    assert "| `-o, --output OUT` | the result file |" in tables["run"]
    assert tables_in(PAGE.read_text()) == tables, __doc__


if __name__ == "__main__":
    current = current_tables()
    PAGE.write_text(TABLE.sub(lambda table: current[table[1]], PAGE.read_text()))
