"""Whole packages in C, C++, Cython and pybind11 get a multi-target wheel, and their modules stay as they were."""

import sysconfig
from pathlib import Path

import pytest
from support.projects import build_wheel, copy_project, x86_only
from support.tools import require

pytestmark = x86_only

SAMPLES = Path(__file__).parent / "samples"
SUFFIX = sysconfig.get_config_var("EXT_SUFFIX")
CPUS = {"qemu64": ("x86-64", 1), "Nehalem": ("x86-64-v2", 2), "Haswell": ("x86-64-v3", 3)}


def built(name, factory, **variables):
    return build_wheel(copy_project(SAMPLES / name, factory.mktemp(name) / "project"), **variables)


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    return built("crowded", tmp_path_factory)


@pytest.mark.parametrize("cpu", CPUS)
def test_every_part_of_a_variant_is_built_for_its_target(crowded, cpu):
    target, level = CPUS[cpu]
    found = crowded.evaluate(
        "from crowd import single, multi", "[single.__msimd_target__, single.facts(), multi.shared]", cpu
    )
    facts = {"level": level, "library": level, "shared": 10 + level, "generated": 42, "neighbour": 7, "threads": 3}
    assert found == [target, facts, 20 + level]


def test_the_projects_own_steps_run_once(crowded):
    assert crowded.log.count("crowded: build_extensions runs") == 1
    assert crowded.log.count("crowded: a source is generated") == 1


def test_the_wheel_holds_loaders_and_variants_side_by_side(crowded):
    assert crowded.files == sorted(
        [
            "crowd/__init__.py",
            "crowd/libneighbour.so",
            f"crowd/untouched{SUFFIX}",
            *(f"crowd/eager{target}{SUFFIX}" for target in ("", ".x86-64", ".x86-64-v3")),
            *(f"crowd/single{target}{SUFFIX}" for target in ("", ".x86-64", ".x86-64-v2", ".x86-64-v3")),
            *(f"crowd/multi{target}.abi3.so" for target in ("", ".x86-64", ".x86-64-v2", ".x86-64-v3")),
        ]
    )
    assert "abi3" not in crowded.path.name


def test_the_log_says_what_was_built_overridden_and_left_out(crowded):
    assert "msimd: built crowd.single for x86-64, x86-64-v2, x86-64-v3\n" in crowded.log
    assert "crowd.single: each target's own flags replace -march=native -mavx2\n" in crowded.log
    assert "crowd.eager: x86-64-v2 is left out, since its code is the same as for x86-64\n" in crowded.log


@pytest.mark.parametrize(("cpu", "bits"), [("Nehalem", 128), ("Haswell", 256)])
def test_a_wide_static_constructor_never_runs_on_a_narrow_cpu(crowded, cpu, bits):
    assert crowded.evaluate("from crowd import eager", "eager.constructed", cpu) == bits


def test_multiply_adds_are_not_fused(crowded):
    assert crowded.evaluate("from crowd import single", "single.multiply_add(0.1, 10, -1)", "Haswell") == 0


def test_fast_math_on_the_link_does_not_flush_subnormals(crowded):
    assert crowded.evaluate("from crowd import single; tiny = 5e-324", "repr(tiny + tiny)") == "1e-323"


def test_debug_information_is_left_out(crowded):
    assert not [name for name, data in crowded.binaries.items() if ".x86-64" in name and b".debug_info" in data]


@pytest.mark.parametrize(("name", "doc"), [("single", "Single-phase."), ("multi", "Multi-phase.")])
def test_the_module_is_unchanged_to_its_users(crowded, name, doc):
    setup = f"import importlib, pkgutil, crowd, crowd.{name} as m; again = importlib.reload(m)"
    facts = "[m.__name__, m.__spec__.name, m.__doc__, m.__file__ == m.__spec__.origin, again is m, m.__msimd_targets__]"
    targets = ["x86-64-v3", "x86-64-v2", "x86-64"]
    assert crowded.evaluate(setup, facts) == [f"crowd.{name}", f"crowd.{name}", doc, True, True, targets]


def test_variants_are_not_listed_as_modules(crowded):
    names = crowded.evaluate("import pkgutil, crowd", "[each.name for each in pkgutil.iter_modules(crowd.__path__)]")
    assert names == ["eager", "libneighbour", "multi", "single", "untouched"]


def test_a_pickle_from_one_variant_loads_in_another(crowded):
    setup = "import pickle; from crowd import multi, single"
    data = crowded.evaluate(setup, "pickle.dumps((multi.Error(5), single.facts)).hex()", "Haswell")
    setup += f"; error, facts = pickle.loads(bytes.fromhex({data!r}))"
    found = crowded.evaluate(setup, "[type(error) is multi.Error, error.args, facts()['level']]", "qemu64")
    assert found == [True, [5], 1]


@pytest.mark.rig
def test_the_same_bytes_in_another_folder(crowded, tmp_path_factory):
    def ours(wheel):
        return {name: data for name, data in wheel.binaries.items() if "untouched" not in name and "/lib" not in name}

    assert ours(built("crowded", tmp_path_factory)) == ours(crowded)


@pytest.mark.rig
def test_cython_with_cimport_and_pickles(tmp_path_factory):
    pytest.importorskip("Cython")
    wheel = built("cythonic", tmp_path_factory, CFLAGS="-O0")
    assert wheel.log.count("Cythonizing cyth/bits.pyx") == 1
    setup = "import pickle; from cyth import bits, user"
    data = wheel.evaluate(setup, "pickle.dumps(bits.Word(1000)).hex()", "Haswell")
    for cpu, target in [("Haswell", "x86-64-v3"), ("Haswell,-abm", "x86-64")]:
        expression = f"[bits.__msimd_target__, user.significant_bits(pickle.loads(bytes.fromhex({data!r})))]"
        assert wheel.evaluate(setup, expression, cpu) == [target, 10]


@pytest.mark.rig
def test_pybind11_with_clang(tmp_path_factory):
    pytest.importorskip("pybind11")
    wheel = built("bound", tmp_path_factory, CC=require("clang-19"), CXX=require("clang++-19"), CXXFLAGS="-O0")
    assert not [name for name, data in wheel.binaries.items() if b".debug_info" in data]
    setup = "import pickle; from bound import _core"
    data = wheel.evaluate(setup, "pickle.dumps(_core.Word(1000)).hex()", "Haswell")
    for cpu, target in [("Haswell", "x86-64-v3"), ("qemu64", "x86-64")]:
        expression = f"[_core.__msimd_target__, pickle.loads(bytes.fromhex({data!r})).significant_bits()]"
        assert wheel.evaluate(setup, expression, cpu) == [target, 10]
