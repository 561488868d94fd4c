"""What happens when Python itself imports a kernel module's source."""

import inspect
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from msimd_build import lang


@pytest.fixture(scope="module")
def source():
    return runpy.run_path(str(Path(__file__).parent / "samples" / "typed_kernels.py"), run_name="typed_kernels")


def test_documentation_tools_can_read_the_source(source):
    assert list(inspect.signature(source["scores"]).parameters) == ["rows", "query", "out", "gain"]
    assert source["mistakes"].__doc__.startswith("Strict mypy")


def test_an_operation_outside_a_kernel_says_so():
    with pytest.raises(RuntimeError, match=r"foreach\(\) works only in a compiled @kernel"):
        lang.foreach(3)


def test_the_language_imports_only_the_standard_library():
    script = "import sys; before = set(sys.modules); import msimd_build.lang; print(*set(sys.modules) - before)"
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    foreign = [name for name in imported if name.partition(".")[0] not in sys.stdlib_module_names]
    assert all(name == "msimd_build" or name.startswith("msimd_build.lang") for name in foreign)
