"""The optional packages that files and tables need."""

import importlib
from typing import Any

EXTRAS = {"h5py": "files", "pandas": "pandas"}


def need(package: str) -> Any:
    try:
        return importlib.import_module(package)
    except ModuleNotFoundError as error:
        if error.name != package:
            raise
        raise ModuleNotFoundError(
            f"this needs {package}, which quintet-hpc has in its extra [{EXTRAS[package]}]; "
            f"run: pip install {package}",
            name=package,
        ) from None
