"""What happens when Python itself imports a kernel module's source."""

import inspect
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from msimd_build import lang


@pytest.fixture(scope="module")
def source():
    return runpy.run_path(str(Path(__file__).parent / "samples" / "typed_kernels.py"), run_name="typed_kernels")


def test_documentation_tools_can_read_the_source(source):
    assert list(inspect.signature(source["scores"]).parameters) == ["rows", "query", "out", "gain"]
    assert source["mistakes"].__doc__.startswith("Strict mypy")


def test_a_helper_that_python_calls_has_numpys_arithmetic():
    assert list(lang.foreach(1, 6, 2)) == list(lang.parallel(1, 6, 2, independent=True)) == [1, 3, 5]
    casts = lang.u8(300), lang.i8(-1e9), lang.i32(np.nan), lang.f32(0.1), lang.u64(-1)
    assert list(map(repr, casts)) == list(
        map(repr, (np.uint8(44), np.int8(-128), np.int32(0), np.float32(0.1), ~np.uint64(0)))
    )
    assert lang.zeros((2, 3), lang.u16).dtype == lang.u16 == lang.empty_like(np.ones(2), lang.u16).dtype
    assert (lang.popcount(np.int8(-1)), lang.clz(np.uint16(1)), lang.ctz(8), lang.ctz(np.uint8(0))) == (8, 15, 3, 8)
    assert lang.bitcast(np.float32(1), lang.u32) == 0x3F800000 and lang.fma(0.1, 10.0, -1.0) == 2.0**-54
    with pytest.raises(RuntimeError, match=r"barrier\(\) works only within a kernel"):
        lang.barrier()


def test_the_language_imports_only_the_standard_library():
    script = "import sys; before = set(sys.modules); import msimd_build.lang; print(*set(sys.modules) - before)"
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    foreign = [name for name in imported if name.partition(".")[0] not in sys.stdlib_module_names]
    assert all(name == "msimd_build" or name.startswith("msimd_build.lang") for name in foreign)
