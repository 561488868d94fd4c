"""Kernels among a package's ordinary code: unbuilt, in a wheel from each kind of backend, and editable."""

import os
import shutil
import subprocess

import pytest
from support import cmake
from support.daily import evaluate, msimd
from support.levels import HOST, LEVELS
from support.mixed import CHECKS, MIXED, TOTAL
from support.projects import TWICE, build_wheel, call_backend, edit, pyproject, python, succeeded, unpacked, write_files
from support.wrapped import TOOLS, assert_record_is_right, wrapped_pyproject

TABLE = "targets = []\nnative = true"
BACKENDS = {
    "setuptools": {"pyproject.toml": pyproject(TABLE)},
    "hatchling": {"pyproject.toml": wrapped_pyproject("hatchling", TABLE)},
    "scikit-build-core": {
        "pyproject.toml": cmake.pyproject(TABLE),
        "CMakeLists.txt": cmake.cmake_lists("msimd_add_kernels()"),
    },
}
OTHERS = [pytest.param(name, marks=pytest.mark.rig) for name in ("hatchling", "scikit-build-core")]


def project_for(backend, folder):
    """The project, and the variables to build it with."""
    variables = cmake.scikit_build() if backend == "scikit-build-core" else TOOLS
    return write_files(folder / "my project", MIXED | BACKENDS[backend]), variables


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    project, variables = project_for("setuptools", tmp_path_factory.mktemp("mixed"))
    return build_wheel(project, **variables)


def test_unbuilt(tmp_path):
    assert evaluate(CHECKS, TOTAL, cwd=write_files(tmp_path, MIXED) / "src") == 7.5
    complaint = python("-c", "import sample.config", cwd=write_files(tmp_path, {
        "src/sample/__init__.py": "from . import config\nconfig.GAIN = 3\nfrom .inner import signals"
    }) / "src").stdout  # fmt: skip
    assert "sample.config.GAIN has been set to 3, but kernels were compiled with 2" in complaint


def test_what_would_not_build_does_not_import(tmp_path):
    module = f"import os\nN = os.cpu_count()\n{TWICE.replace('2 * x', 'N * x')}"
    write_files(tmp_path, {"sample/__init__.py": "", "sample/k.py": module, "sample/tests/k.py": module})
    complaint = python("-c", "import sample.k", cwd=tmp_path).stdout
    assert "k.py:6:12: error: 'N' is not a constant expression" in complaint and "pass it as an argument" in complaint
    assert evaluate("from sample.tests.k import *", "twice(1) == N", cwd=tmp_path)


def test_the_wheel_needs_nothing_of_ours(wheel, capsys):
    assert wheel.evaluate(CHECKS, TOTAL) == 7.5
    stems = {name.partition(".")[0] for name in wheel.binaries}
    assert stems == {"sample/_msimd_kernels", "sample/alone"}
    assert succeeded(python("-S", "-W", "ignore", "-m", "sample.inner.signals", cwd=wheel.site)) == "1.0\n"
    pytest.importorskip("lief")
    msimd(capsys, "check", wheel.path)


def test_its_stand_in_has_the_whole_language_and_imports_little(wheel):
    setup = f"""
        import os, sys
        sys.path.append({str(wheel.site / "sample")!r})
        before = set(sys.modules)
        from _msimd_lang import *
        added = sorted(set(sys.modules) - before)
    """
    found = wheel.evaluate(setup, "[added, u8(300), f32(0.1), clz(1), bitcast(1.0, u64), bool(Array[f32] | None)]")
    assert found == [["_msimd_lang"], 44, 0.10000000149011612, 63, 0x3FF << 52, True]


def test_it_can_be_vendored(wheel, tmp_path):
    shutil.copytree(wheel.site / "sample", tmp_path / "outer/sample")
    assert (
        evaluate("from outer.sample import total", "total.__module__", "-S", cwd=tmp_path)
        == "outer.sample.inner.signals"
    )


def test_it_can_be_inspected_and_rebuilt_for_this_cpu(wheel, tmp_path):
    variables = {"PYTHONPATH": wheel.site, "MSIMD_CACHE_DIR": tmp_path / "cache"}
    assert "sample._msimd_kernels" in succeeded(
        python("-m", "msimd_build", "inspect", "sample.inner.signals", **variables)
    )
    succeeded(python("-m", "msimd_build", "native", "sample.inner.signals", **variables))
    assert evaluate(CHECKS, f"[{TOTAL}, signals.__msimd_target__]", "-S", **variables) == [7.5, HOST.name]


@pytest.mark.parametrize("backend", OTHERS)
def test_other_backends_make_the_same_files(wheel, tmp_path, backend):
    project, variables = project_for(backend, tmp_path)
    other = build_wheel(project, **variables)
    assert other.files == wheel.files and other.evaluate(CHECKS, TOTAL) == 7.5


@pytest.mark.parametrize("backend", ["setuptools", *OTHERS])
def test_an_editable_install(tmp_path, backend):
    project, variables = project_for(backend, tmp_path)
    succeeded(call_backend(project, "build_editable", tmp_path / "wheel", **variables))
    installed = unpacked(*tmp_path.glob("wheel/*.whl"))
    if backend != "scikit-build-core":
        assert_record_is_right(installed.path)
    assert not list(project.glob("src/**/_msimd*.py"))
    setup = f"import site; site.addsitedir({str(installed.site)!r})\n{CHECKS}"
    for flags in (["-S"], []):  # without msimd-build, and with it
        assert evaluate(setup, f"[{TOTAL}, signals.__msimd_target__]", *flags, cwd=tmp_path) == [7.5, LEVELS[0].name]

    edit(project / "src/sample/config.py", "GAIN * x", "GAIN * x * x")
    complaint = python("-S", "-c", setup, cwd=tmp_path).stdout
    assert "the kernels of sample.inner.signals are out of date" in complaint and "config.py has changed" in complaint
    assert evaluate(setup, TOTAL, cwd=tmp_path) == 29.5


def test_a_module_that_gains_ordinary_code_is_not_hidden_by_its_old_build(tmp_path, capsys):
    write_files(tmp_path, {"pyproject.toml": pyproject("targets = []"), "src/k.py": TWICE})
    msimd(capsys, "build", "--in-place", tmp_path)
    write_files(tmp_path, {"src/k.py": f"{TWICE}FOUR = twice(2)\n"})
    assert "now holds or imports ordinary code" in python("-c", "import k", cwd=tmp_path / "src").stdout
    msimd(capsys, "build", "--in-place", tmp_path)
    assert evaluate("import k", "[k.FOUR, k.__msimd_target__]", cwd=tmp_path / "src") == [4, LEVELS[0].name]


def test_many_modules_share_one_extension(tmp_path):
    files = {f"src/sample/k{n}.py": f"{TWICE.replace('2 * x', 'N * x')}N: int = {n}\n" for n in range(30)}
    project = write_files(
        tmp_path / "project", files | {"src/sample/__init__.py": "", "pyproject.toml": pyproject("targets = []")}
    )
    built = build_wheel(project)
    assert len(built.binaries) == 2
    results = "[import_module(f'sample.k{n}').twice(2) for n in range(30)]"
    assert built.evaluate("from importlib import import_module", results) == list(range(0, 60, 2))


@pytest.mark.rig
def test_frozen(wheel, tmp_path):
    pytest.importorskip("PyInstaller")
    write_files(tmp_path, {"app.py": f"{CHECKS}print({TOTAL})"})
    options = ["--exclude-module", "numpy", "app.py"]
    succeeded(
        python("-m", "PyInstaller", *options, cwd=tmp_path, PYTHONPATH=wheel.site, PYINSTALLER_CONFIG_DIR=tmp_path)
    )
    assert subprocess.check_output([tmp_path / "dist/app/app"], env=os.environ, text=True) == "7.5\n"
    assert not list(tmp_path.glob("dist/**/*llvmlite*"))
