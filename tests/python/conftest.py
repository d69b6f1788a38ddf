import os

import numpy as np
import pytest
import quintet

DEVICE = os.environ.get("QUINTET_DEVICE", "cpu")


def pytest_sessionstart():
    if DEVICE == "gpu" and quintet.gpu_count() == 0:
        pytest.exit("there is no usable GPU", returncode=77)


def pytest_configure(config):
    config.addinivalue_line("filterwarnings", "error::quintet.StatusWarning")


@pytest.fixture
def device():
    return DEVICE


@pytest.fixture
def rng():
    return np.random.default_rng(int(os.environ.get("QUINTET_SEED", "1")))
