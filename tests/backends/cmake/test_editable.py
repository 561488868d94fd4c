"""scikit-build-core's other editable modes. tests/on_demand has the default one."""

import pytest
from support.cmake import scikit_build, tiny_project
from support.daily import SCALING, THREE, evaluate
from support.projects import call_backend, edit, succeeded, unpacked, x86_only

pytestmark = [x86_only, pytest.mark.rig]

RESULTS = f"[scaling.total({THREE}), tiny.multiply_add(2, 3, 4)]"


def editable(project, settings, body=""):
    """Returns the code that imports both modules."""
    more = f"[tool.scikit-build]\n{settings}"
    tiny_project(project, f"msimd_add_kernels()\n{body}", {"sample/scaling.py": SCALING}, more=more)
    succeeded(call_backend(project, "build_editable", project.with_name("wheel"), **scikit_build()))
    site = unpacked(*project.with_name("wheel").glob("*.whl")).site
    return f"import site; site.addsitedir({str(site)!r}); from sample import scaling, tiny"


def test_a_rebuild_at_import_renews_every_variant(tmp_path):
    project = tmp_path / "à moi"
    setup = editable(project, 'editable.rebuild = true\neditable.verbose = false\nbuild-dir = "build"')
    edit(project / "tiny.c", "a * b + c", "a * b - c")
    edit(project / "sample/scaling.py", "FACTOR = 2", "FACTOR = 3")
    assert evaluate(setup, RESULTS) == [9, 2]
    assert evaluate(setup, f"[{RESULTS}, tiny.level]", MSIMD_TARGET="x86-64") == [[9, 2], 1]


def test_in_place_a_module_is_the_baseline_and_kernels_are_compiled_on_demand(tmp_path):
    project = tmp_path / "à moi"
    body = "set_target_properties(tiny PROPERTIES LIBRARY_OUTPUT_DIRECTORY sample)"
    setup = editable(project, 'editable.mode = "inplace"', body)
    edit(project / "sample/scaling.py", "FACTOR = 2", "FACTOR = 3")
    assert evaluate(setup, f"[{RESULTS}, tiny.level]") == [[9, 10], 1]
