"""Editable installs and in-place builds never run stale code."""

import pytest
from support import cmake, projects
from support.daily import SCALING, THREE, evaluate, msimd, sample_project
from support.levels import LEVELS
from support.projects import call_backend, edit, python, succeeded, unpacked, write_files

TOTAL = f"scaling.total({THREE})"
TABLE = "targets = []"


def editable(project, **variables):
    """Returns the code that imports the module from it."""
    succeeded(call_backend(project, "build_editable", project.with_name("wheel"), **variables))
    site = unpacked(*project.with_name("wheel").glob("*.whl")).site
    return f"import site; site.addsitedir({str(site)!r}); from sample import scaling"


def with_setuptools(project, capsys):
    return editable(write_files(project, {"pyproject.toml": projects.pyproject(TABLE)}))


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
    complaint = python("-S", "-c", setup, **alone).stdout
    assert "ImportError: sample.scaling is out of date" in complaint
    assert "constants.py has changed" in complaint and "pip install -e ." in complaint and "uv sync" in complaint
    older = "import msimd_build.integrations.on_demand as older; del older.variant_for_loader_v2"
    assert "install msimd-build[kernels] 0.2 or later" in python("-c", f"{older}; {setup}").stdout
    assert evaluate(setup, TOTAL) == 9

    edit(project / "src/sample/constants.py", "3", "2")
    editing = f"open({str(project / 'src/sample/constants.py')!r}, 'a').write('#'); import importlib"
    assert "is out of date" in python("-S", "-c", f"{setup}; {editing}; importlib.reload(scaling)", **alone).stdout
    edit(project / "src/sample/constants.py", "#", "")
    assert evaluate(setup, TOTAL, "-S", **alone) == 6

    edit(project / "src/sample/scaling.py", "x[i]", "y[i]")
    assert "scaling.py:10:28: error" in python("-c", setup).stdout
    (project / "src/sample/scaling.py").write_text("total = sum")
    assert "its old build hides it: delete the binaries named scaling.*" in python("-c", setup).stdout
    (project / "src/sample/scaling.py").unlink()
    assert "which is gone" in python("-c", setup).stdout


RELOADING = """
import importlib, pathlib, pickle, sys

def edit(name, old, new):
    path = pathlib.Path(PROJECT, "src/sample", name)
    path.write_text(path.read_text().replace(old, new))

def value(module):
    assert pickle.loads(pickle.dumps(module.total)) is module.total
    assert pickle.loads(pickle.dumps(module)) is module
    try:
        module.FACTOR = 7
    except AttributeError as error:
        assert "sample.scaling.FACTOR is compiled into" in str(error)
    else:
        raise AssertionError("FACTOR was assigned to")
    module.FACTOR, module.other = module.FACTOR, None
    return module.total(THREE) + module.offset()

def reloaded():
    assert importlib.reload(scaling) is scaling and scaling.__msimd_target__ in scaling.__msimd_targets__
    return value(scaling)

old = scaling.total
values = [value(scaling), reloaded()]
for change in [("constants.py", "2", "30"), ("offset.c", "100", "200")]:
    edit(*change)
    values.append(reloaded())

edit("scaling.py", "result +=", "result -= 1 *")
del sys.modules["sample.scaling"]
scaling = importlib.import_module("sample.scaling")
values.append(value(scaling))

edit("scaling.py", "x[i]", "yy[i]")
try:
    reloaded()
except ImportError as error:
    values.append("'yy'" in str(error))
edit("scaling.py", "-= 1 * FACTOR * yy", "+= FACTOR * x")
edit("constants.py", "30", "2")
edit("offset.c", "200", "100")
values += [reloaded(), old(THREE)]
"""


def unbuilt(project, capsys):
    return f"import sys; sys.path.append({str(project / 'src')!r}); from sample import scaling"


@pytest.mark.parametrize(
    "install", [with_setuptools, pytest.param(with_scikit_build_core, marks=pytest.mark.rig), unbuilt]
)
def test_a_reload_or_a_second_import_gives_the_new_code(tmp_path, capsys, install):
    extern = '@extern("offset.c")\ndef offset() -> int: ...\n'
    imports = "from msimd_build.lang import extern\nfrom sample.constants import FACTOR"
    files = {
        "src/sample/__init__.py": "",
        "src/sample/constants.py": "FACTOR = 2\n",
        "src/sample/offset.c": "long long offset(void) { return 100; }\n",
        "src/sample/scaling.py": SCALING.replace("FACTOR = 2", imports) + extern,
    }
    project = write_files(tmp_path / "project", files)
    steps = f"{install(project, capsys)}\nPROJECT, THREE = {str(project)!r}, {THREE}{RELOADING}"
    assert evaluate(steps, "values") == [106, 106, 190, 290, 110, True, 106, 6]


@pytest.mark.parametrize("backend", ["setuptools", pytest.param("scikit-build-core", marks=pytest.mark.rig)])
def test_reloading_a_changed_c_extension_is_an_error(tmp_path, backend):
    if backend == "setuptools":
        project, variables = sample_project(tmp_path / "project", TABLE), {}
        changed = repr(str(project / "tiny.c"))
    else:
        project, variables = tmp_path / "project", cmake.scikit_build()
        cmake.tiny_project(project)
        changed = "tiny.__file__"
    setup = editable(project, **variables).replace("import scaling", "import tiny")
    steps = f"import importlib, os; importlib.reload(tiny); print('unchanged'); os.utime({changed}, (0, 0))"
    output = python("-c", f"{setup}; {steps}; importlib.reload(tiny)").stdout
    assert output.startswith("unchanged") and "cannot load the C extension sample.tiny a second time" in output


def test_a_top_level_module_of_a_flat_layout(tmp_path):
    project = write_files(tmp_path / "project", {"pyproject.toml": projects.pyproject(TABLE), "scaling.py": SCALING})
    setup = editable(project).replace("from sample ", "")
    assert evaluate(setup, TOTAL, "-S", PYTHONPATH="", cwd=tmp_path) == 6
