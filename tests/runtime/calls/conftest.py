import os
from pathlib import Path

import pytest
from support.kernels import load, variant


def sample(name):
    """The call runtime is the same in every variant, so one is enough. test_sanitized.py brings its own."""
    if built := os.environ.get(f"MSIMD_TEST_{name.upper()}"):
        return load(name, built)
    return variant(Path(__file__).parent / "samples" / f"{name}.py")


@pytest.fixture(scope="session")
def callee():
    return sample("callee")


@pytest.fixture(scope="session")
def structured():
    return sample("structured")


@pytest.fixture(scope="session")
def ufuncs():
    return sample("ufuncs")
