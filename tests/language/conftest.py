import functools
from pathlib import Path

import pytest
from support.kernels import variants
from support.levels import RUNNABLE

SAMPLES = Path(__file__).parent / "samples"


@functools.cache
def _built(name):
    return variants(SAMPLES / f"{name}.py")


@pytest.fixture(params=[level.name for level in RUNNABLE])
def k(request):
    """For test_NAME.py, each variant of samples/NAME.py that this CPU can run."""
    return _built(request.path.stem.removeprefix("test_"))[request.param]
