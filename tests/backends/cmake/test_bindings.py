"""Modules from pybind11_add_module(), nanobind_add_module() and Cython, in a project that enables only C++."""

from pathlib import Path

import pytest
from support.cmake import scikit_build
from support.levels import RUNNABLE
from support.projects import build_wheel, copy_project, x86_only

pytestmark = [x86_only, pytest.mark.rig]

each_tool = pytest.mark.parametrize("module", ["with_pybind11", "with_nanobind", "with_cython"])


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    for tool in ("Cython", "nanobind", "pybind11"):
        pytest.importorskip(tool)
    project = copy_project(Path(__file__).parent / "samples/bindings", tmp_path_factory.mktemp("bindings") / "à moi")
    return build_wheel(project, **scikit_build())


@each_tool
@pytest.mark.parametrize(("cpu", "is_wide"), [("Nehalem", False), ("Haswell", True), (None, len(RUNNABLE) >= 3)])
def test_each_cpu_gets_its_variant(wheel, module, cpu, is_wide):
    found = wheel.evaluate(
        f"from bindings import {module} as m", "[m.__msimd_target__, m.is_wide, m.Word(5).bits()]", cpu
    )
    assert found == ["x86-64-v3" if is_wide else "x86-64", is_wide, 3]


@each_tool
def test_a_pickle_from_one_variant_loads_under_another(wheel, module):
    setup = f"import pickle; from bindings.{module} import Word"
    data = wheel.evaluate(setup, "pickle.dumps(Word(255)).hex()", "Haswell")
    assert wheel.evaluate("import pickle", f"pickle.loads(bytes.fromhex('{data}')).bits()", MSIMD_TARGET="x86-64") == 8


def test_nanobind_writes_the_stub_of_the_real_module(wheel):
    stub = (wheel.site / "bindings/with_nanobind.pyi").read_text()
    assert "def bits(self) -> int" in stub and "is_wide: int = 0" in stub


def test_the_log_warns_of_nanobinds_optimising_for_size(wheel):
    (note,) = [line for line in wheel.log.splitlines() if line.startswith("msimd: note")]
    assert "bindings.with_nanobind is compiled with -Os" in note and "NOMINSIZE" in note
