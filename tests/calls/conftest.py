import os
from pathlib import Path

import pytest
from support.kernels import load, variant


@pytest.fixture(scope="session")
def callee():
    """The call runtime is the same in every variant, so one is enough. test_sanitized.py brings its own."""
    if built := os.environ.get("MSIMD_TEST_CALLEE"):
        return load("callee", built)
    return variant(Path(__file__).parent / "samples" / "callee.py")
