"""`pytest --msimd-targets` and `--msimd-cpu`."""

import re
from xml.etree import ElementTree

import pytest
from support.daily import SCALING, THREE, sample_wheel
from support.levels import HOST
from support.projects import program, pyproject, python, succeeded, write_files, x86_only
from support.tools import require

pytestmark = [x86_only, pytest.mark.skipif(HOST.level < "x86-64-v3", reason="needs x86-64-v3")]

SUITE = """
    import warnings, pytest
    from sample import tiny

    def test_level():
        print("level is", tiny.level)
        assert tiny.level != 2

    def test_warns():
        warnings.warn("mind the gap", DeprecationWarning)

    def test_skips():
        pytest.skip("not today")
"""


def run_pytest(folder, suite, *arguments, plugins="", **variables):
    """Other installed plugins are left out, for speed."""
    write_files(folder, {"test_it.py": suite})
    ours = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1, "PYTEST_PLUGINS": f"msimd_build.tools.pytest_plugin{plugins}"}
    return python("-m", "pytest", *arguments, cwd=folder, PYTHONPATH=sample_wheel().site, **ours, **variables)


def summary(result):
    lines = result.stdout.partition("= variants =")[2].partition("\n=")[0].splitlines()[1:]
    return dict(line.split(None, 1) for line in lines)


def test_a_failure_is_reported_with_its_target_and_can_be_run_again(tmp_path):
    result = run_pytest(tmp_path, SUITE, "--msimd-targets=all", "--junitxml=report.xml", "-rfs")
    assert result.returncode == 1
    assert summary(result) == {
        "x86-64": "2 passed, 1 skipped",
        "x86-64-v2": "1 failed, 1 passed, 1 skipped",
        "x86-64-v3": "2 passed, 1 skipped",
    }
    for text in ("FAILED test_it.py::test_level[x86-64-v2]", "assert 2 != 2", "level is 2", "not today"):
        assert text in result.stdout
    assert "DeprecationWarning: mind the gap" in result.stdout
    cases = ElementTree.parse(tmp_path / "report.xml").findall(".//testcase")
    assert len(cases) == 9 and [case.get("name") for case in cases if case.findall("failure")] == [
        "test_level[x86-64-v2]"
    ]

    again = run_pytest(tmp_path, SUITE, "--msimd-targets", "all", "--last-failed", "-x")
    assert list(summary(again).values()) == ["1 passed", "1 failed", "NOT RUN: the session was stopped"]


def test_a_list_says_what_could_not_be_run_and_what_was_used_instead(tmp_path):
    targets = "--msimd-targets=AVX, avx2,armv8-a"
    result = run_pytest(tmp_path, SUITE, targets, "-k", "warns", MSIMD_DISABLE="fma")
    assert result.returncode == 0
    assert summary(result) == {
        "armv8-a": "NOT RUN: the CPU is x86_64",
        "x86-64-v2+avx": "1 passed (sample.tiny used x86-64-v2)",
        "x86-64-v3": "NOT RUN: MSIMD_TARGET or MSIMD_DISABLE rules out fma",
    }


def test_a_crash_fails_its_test_and_the_other_variants_still_run(tmp_path):
    suite = """
        import os, signal
        def test_late_import():
            from sample import tiny
            if tiny.level == 2:
                os.kill(os.getpid(), signal.SIGILL)
    """
    result = run_pytest(tmp_path, suite, "--msimd-targets=all")
    assert (result.returncode, list(summary(result).values())) == (1, ["1 passed", "1 failed", "1 passed"])
    assert "pytest died of Illegal instruction (signal 4) on x86-64-v2" in result.stdout


@pytest.mark.parametrize(
    ("suite", "arguments", "status", "text"),
    [
        ("import nothing_here", [], 1, "ERROR test_it.py[x86-64]"),
        ("import os; os._exit(0)", [], 1, "before its session ended"),
        ("", ["no_such_file.py"], 1, "file or directory not found"),
        ("", [], 5, "pytest imported no module that msimd-build builds per target"),
        ("", ["--msimd-targets=x86-64-v33"], 4, "x86-64-v3"),
        ("", ["--msimd-targets=armv8-a"], 4, "leaves nothing to run"),
        ("", ["--pdb"], 4, "MSIMD_TARGET=... pytest --pdb"),
    ],
)
def test_nothing_passes_by_not_running(tmp_path, suite, arguments, status, text):
    result = run_pytest(tmp_path, suite, "--msimd-targets=x86-64", *arguments)
    assert result.returncode == status and text in result.stdout and "INTERNALERROR" not in result.stdout


@pytest.mark.rig
def test_with_xdist_on_a_checkout_that_is_not_built(tmp_path):
    write_files(tmp_path, {"scaling.py": SCALING, "pyproject.toml": pyproject("targets = []")})
    suite = f"import scaling\ndef test_it(worker_id):\n    assert (worker_id, scaling.total({THREE})) == ('gw0', 6)"
    result = run_pytest(tmp_path, suite, "--msimd-targets=all", "-n1", plugins=",xdist.plugin")
    assert (result.returncode, summary(result)) == (0, {"x86-64": "1 passed"})


def test_without_its_options_it_does_nothing(tmp_path):
    suite = """
        import sys
        def test_it():
            ours = [name for name in sys.modules if name.startswith("msimd_build.")]
            assert sorted(ours) == ["msimd_build.tools", "msimd_build.tools.pytest_plugin"]
    """
    result = run_pytest(tmp_path, suite)
    assert result.returncode == 0 and not re.search("variants|x86", result.stdout)


def test_an_unknown_cpu(tmp_path):
    require("qemu-x86_64")
    result = run_pytest(tmp_path, "", "--msimd-cpu=Nehalam")
    assert result.returncode == 4 and "-cpu help" in result.stdout


@pytest.mark.rig
def test_an_emulated_cpu_holds_for_child_processes_too(tmp_path):
    require("qemu-x86_64")
    suite = """
        import os, subprocess, sys
        from sample import tiny
        def test_child():
            code = "from sample import tiny; raise SystemExit(tiny.level)"
            assert subprocess.run([sys.executable, "-c", code], env=os.environ | {"MSIMD_TARGET": ""}).returncode == 2
    """
    result = run_pytest(tmp_path, suite, "--msimd-cpu=Haswell,-fma", "--msimd-targets=x86-64,x86-64-v3")
    assert result.returncode == 0, result.stdout
    assert summary(result) == {
        "Haswell,-fma/x86-64": "1 passed",
        "Haswell,-fma/x86-64-v3": "NOT RUN: the CPU lacks fma",
    }


@pytest.mark.rig
def test_numpy_is_not_told_of_the_real_cpu_on_an_emulated_one(tmp_path):
    require("qemu-x86_64")
    suite = """
        import numpy as np
        def test_product():
            assert (np.ones((40, 40)) @ np.ones((40, 40))).sum() == 40**3
    """
    forced = {"OPENBLAS_CORETYPE": "Haswell", "NPY_ENABLE_CPU_FEATURES": "X86_V3"}
    result = run_pytest(tmp_path, suite, "--msimd-cpu=Nehalem", **forced)
    assert result.returncode == 0, result.stdout


@pytest.mark.rig
@pytest.mark.parametrize(("call", "is_qemus"), [("masked(edge - 4)", True), ("plain(edge)", False)])
def test_a_fault_of_qemus_own_is_recognised(tmp_path, call, is_qemus):
    require("qemu-x86_64")
    source = """
        #include <immintrin.h>
        float masked(float *at) { return _mm256_maskload_ps(at, _mm256_setr_epi32(-1, 0, 0, 0, 0, 0, 0, 0))[0]; }
        float plain(float *at) { return *at; }
    """
    write_files(tmp_path, {"loads.c": source})
    succeeded(program("cc", "-mavx", "-shared", "-fPIC", "loads.c", "-o", "loads.so", cwd=tmp_path))
    suite = f"""
        import ctypes, mmap
        def test_load():
            pages, loads = mmap.mmap(-1, 8192), ctypes.CDLL("./loads.so")
            edge = ctypes.addressof(ctypes.c_char.from_buffer(pages)) + 4096
            ctypes.CDLL(None).mprotect(ctypes.c_void_p(edge), 4096, 0)
            loads.masked.argtypes = loads.plain.argtypes = [ctypes.c_void_p]
            loads.{call}
    """
    assert (run_pytest(tmp_path, suite).returncode == 0) == is_qemus
    output = run_pytest(tmp_path, suite, "--msimd-cpu=Haswell").stdout
    assert "in test_load" in output and ("a fault of qemu's" in output) == is_qemus


@pytest.mark.parametrize("mode", ["prepend", "importlib"])
def test_the_doctests_of_a_built_kernel_run_once(tmp_path, mode):
    result = run_pytest(tmp_path, "", "--doctest-modules", "--pyargs", "sample", f"--import-mode={mode}", "-v")
    assert result.returncode == 0 and "sample.scaling.total PASSED" in result.stdout, result.stdout
    assert " 1 passed in " in result.stdout
