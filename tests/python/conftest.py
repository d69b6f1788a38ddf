import os
import sys
from pathlib import Path

import numpy as np
import pytest
import quintet

sys.path.append(str(Path(__file__).parents[1]))
pytest.register_assert_rewrite("calls", "references")

DEVICE = os.environ.get("QUINTET_DEVICE", "cpu")


def pytest_sessionstart():
    try:
        quintet.scan([1], device=DEVICE)
    except RuntimeError as error:
        pytest.exit(str(error), returncode=1 if "cannot be loaded" in str(error) else 77)


def pytest_configure(config):
    config.addinivalue_line("filterwarnings", "error::quintet.StatusWarning")


@pytest.fixture
def device():
    return DEVICE


@pytest.fixture
def rng():
    return np.random.default_rng(int(os.environ.get("QUINTET_SEED", "1")))


@pytest.fixture
def call(rng, device):
    from calls import Caller  # only now is its folder's parent on the path

    return Caller(rng, device)
