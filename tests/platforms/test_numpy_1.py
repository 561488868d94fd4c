"""The runtime reads NumPy's arrays and makes its ufuncs with no header, so the same binaries must suit NumPy 1 too."""

import pytest
from support.kernels import kernel_source, variant_files
from support.levels import RUNNABLE
from support.projects import ROOT
from support.rigs import rig, run

pytestmark = pytest.mark.rig

CALLS = ROOT / "tests/runtime/calls"


def test_calls_and_ufuncs():
    python, built = rig("numpy1") / "env/bin/python", {}
    assert run(python, "-c", "import numpy; print(numpy.__version__)").startswith("1.26.")
    for name in ("callee", "structured", "ufuncs"):
        (file,) = variant_files(kernel_source(CALLS / "samples" / f"{name}.py"), RUNNABLE[-1:]).values()
        built[f"MSIMD_TEST_{name.upper()}"] = file
    tests = [CALLS / f"test_{name}.py" for name in ("arrays", "casting", "returned_views", "structures", "ufuncs")]
    run(python, "-m", "pytest", "-q", "-p", "no:cacheprovider", *tests, cwd=ROOT, PYTHONPATH=ROOT, **built)
