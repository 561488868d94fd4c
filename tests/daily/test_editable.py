"""Editable installs and in-place builds never run stale code."""

import pytest
from support import cmake, projects
from support.daily import SCALING, THREE, edit, evaluate, msimd, run
from support.levels import LEVELS
from support.projects import call_backend, succeeded, unpacked, write_files

TOTAL = f"scaling.total({THREE})"
TABLE = "targets = []"


def editable(project, **variables):
    """Returns the code that imports the module from it."""
    succeeded(call_backend(project, "build_editable", project.with_name("wheel"), **variables))
    site = unpacked(*project.with_name("wheel").glob("*.whl")).site
    return f"import site; site.addsitedir({str(site)!r}); from sample import scaling"


def with_setuptools(project, capsys):
    return editable(write_files(project, {"pyproject.toml": projects.pyproject(TABLE)}), **cmake.FAST)


def with_scikit_build_core(project, capsys):
    files = {"pyproject.toml": cmake.pyproject(TABLE), "CMakeLists.txt": cmake.cmake_lists("msimd_add_kernels()")}
    return editable(write_files(project, files), **cmake.scikit_build())


def with_msimd_build(project, capsys):
    msimd(capsys, "build", "--in-place", write_files(project, {"pyproject.toml": projects.pyproject(TABLE)}))
    return f"import sys; sys.path.append({str(project / 'src')!r}); from sample import scaling"


@pytest.mark.parametrize(
    "install", [with_setuptools, pytest.param(with_scikit_build_core, marks=pytest.mark.rig), with_msimd_build]
)
def test_an_edit_is_compiled_or_else_refused(tmp_path, capsys, install):
    files = {
        "src/sample/__init__.py": "",
        "src/sample/constants.py": "FACTOR = 2\n",
        "src/sample/scaling.py": SCALING.replace("FACTOR = 2", "from sample.constants import FACTOR"),
    }
    project = write_files(tmp_path / "my project", files)
    setup = install(project, capsys)
    alone = {"PYTHONPATH": "", "cwd": tmp_path}  # with -S, so without msimd-build
    assert evaluate(setup, f"[{TOTAL}, scaling.__msimd_target__]", "-S", **alone) == [6, LEVELS[0].name]

    edit(project / "src/sample/constants.py", "2", "3")
    complaint = run("-S", "-c", setup, **alone).stdout
    assert "ImportError: sample.scaling is out of date" in complaint
    assert "constants.py has changed" in complaint and "pip install -e ." in complaint
    assert evaluate(setup, TOTAL) == 9

    edit(project / "src/sample/constants.py", "3", "2")
    assert evaluate(setup, TOTAL, "-S", **alone) == 6

    edit(project / "src/sample/scaling.py", "x[i]", "y[i]")
    assert "scaling.py:10:28: error" in run("-c", setup).stdout
    (project / "src/sample/scaling.py").write_text("total = sum")
    assert "its old build hides it: delete the binaries named scaling.*" in run("-c", setup).stdout
    (project / "src/sample/scaling.py").unlink()
    assert "which is gone" in run("-c", setup).stdout


def test_a_top_level_module_of_a_flat_layout(tmp_path):
    project = write_files(tmp_path / "project", {"pyproject.toml": projects.pyproject(TABLE), "scaling.py": SCALING})
    setup = editable(project, **cmake.FAST).replace("from sample ", "")
    assert evaluate(setup, TOTAL, "-S", PYTHONPATH="", cwd=tmp_path) == 6
