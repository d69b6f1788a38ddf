import os

import numpy as np
import pytest
import quintet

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
