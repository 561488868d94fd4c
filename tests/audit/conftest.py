import functools

import pytest
from support.binaries import run_msimd, wheel

from msimd_build.audit.checking import check
from msimd_build.audit.exemptions import Exemptions


@pytest.fixture
def msimd(capsys):
    """Runs the command in this process."""
    return functools.partial(run_msimd, capsys)


@pytest.fixture
def audit(tmp_path):
    """The report on a wheel of these files."""
    return lambda files, *allowed: check(wheel(tmp_path, files), Exemptions(allowed))
