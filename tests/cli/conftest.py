import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from runner import BINARY, DEVICE, SEED

sys.path.append(str(Path(__file__).parents[1]))
pytest.register_assert_rewrite("references")


def pytest_sessionstart():
    if DEVICE == "gpu":
        probe = subprocess.run(
            [BINARY, "devices", "--device", "gpu"], capture_output=True, text=True, check=False
        )
        if "no usable GPU" in probe.stderr:
            pytest.exit(probe.stderr, returncode=1 if "cannot be loaded" in probe.stderr else 77)


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def rng():
    return np.random.default_rng(SEED)
