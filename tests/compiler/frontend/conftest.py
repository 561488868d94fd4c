import functools
from pathlib import Path

import pytest
from support.kernels import variants
from support.levels import RUNNABLE

SAMPLES = Path(__file__).parent / "samples"


@functools.cache
def _built(test_file):
    return variants(SAMPLES / test_file.name.removeprefix("test_"))


@pytest.fixture(params=[level.name for level in RUNNABLE])
def k(request):
    """For test_NAME.py, each variant of samples/NAME.py that this CPU can run."""
    return _built(request.path)[request.param]


@pytest.fixture
def baseline(request):
    """The lowest of those variants."""
    return _built(request.path)[RUNNABLE[0].name]


@pytest.fixture
def sample(request):
    """The path of samples/NAME.py."""
    return SAMPLES / request.path.name.removeprefix("test_")
