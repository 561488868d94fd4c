"""Optional programs that some tests need."""

import shutil

import pytest


def require(tool):
    """The program's path. Without it the test skips, which MSIMD_TEST_NO_SKIPS=1 turns into a failure."""
    return shutil.which(tool) or pytest.skip(f"{tool} is not installed")
