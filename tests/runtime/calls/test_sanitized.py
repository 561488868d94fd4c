"""This folder's other tests again, with the C runtime built for AddressSanitizer and UBSan."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.kernels import kernel_source, variant_files
from support.levels import RUNNABLE
from support.sanitizers import fixed_addresses

from msimd_build.build.toolchain import find_toolchains

HERE = Path(__file__).parent
FLAGS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


@pytest.mark.skipif(sys.platform != "linux", reason="preloads Linux's sanitizers")
@pytest.mark.parametrize(
    ("samples", "topics"),
    [
        ("callee", "arrays functions overlap scalars subclasses"),
        pytest.param(
            "callee structured ufuncs", "casting dlpack returned_views structures ufuncs", marks=pytest.mark.rig
        ),
    ],
)
def test_calls_are_clean_under_the_sanitizers(samples, topics):
    toolchains = find_toolchains(cc=["gcc", *FLAGS], link_flags=FLAGS)
    built = {}
    for name in samples.split():
        (file,) = variant_files(kernel_source(HERE / "samples" / f"{name}.py"), RUNNABLE[:1], None, toolchains).values()
        assert b"__asan_report_load" in file.read_bytes()
        built[f"MSIMD_TEST_{name.upper()}"] = str(file)
    environment = {
        **os.environ,
        **built,
        "LD_PRELOAD": subprocess.check_output(["gcc", "-print-file-name=libasan.so"], text=True).strip(),
        # Python does not free everything at exit, and some tests ask for more memory than there is.
        "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1",
        "PYTHONMALLOC": "malloc",
    }
    tests = [HERE / f"test_{name}.py" for name in topics.split()]
    command = [*fixed_addresses(), sys.executable, "-m", "pytest", "-qs", "-p", "no:cacheprovider", *tests]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
