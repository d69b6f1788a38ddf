import numpy as np
import pytest
from binding import CONTEXT, Context, driver, lib


def pytest_sessionstart():
    if CONTEXT == "gpu" and lib.quintet_gpu_count() == 0:
        message = lib.quintet_message().decode()
        pytest.exit(message, returncode=1 if "cannot be loaded" in message else 77)
    if CONTEXT == "gpu":
        driver.start()


@pytest.fixture(scope="session")
def context():
    return Context()


@pytest.fixture
def rng():
    return np.random.default_rng(1)
