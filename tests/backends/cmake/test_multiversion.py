"""A module and all the project's code that it links are built for each target, and stay as they were to users."""

import sysconfig
from pathlib import Path

import pytest
from support.cmake import scikit_build, tiny_project
from support.levels import RUNNABLE
from support.projects import HOSTILE_FLAGS, TWICE, build_wheel, copy_project, edit, refusal, x86_only
from support.tools import require

pytestmark = x86_only

LAYERED = Path(__file__).parent / "samples/layered"
SUFFIX = sysconfig.get_config_var("EXT_SUFFIX")
CPUS = {"qemu64": ("x86-64", 1), "Nehalem": ("x86-64-v2", 2), "Haswell": ("x86-64-v3", 3)}
IMPORT = "from layered import _core"


def built(folder, **variables):
    return build_wheel(copy_project(LAYERED, folder), **scikit_build(**variables))


def facts(level):
    own = {"core": level, "pasted": level, "objects": level, "deep": level, "generated": 40 + level}
    return own | {"hot": 110 + level + 1000 * (level == 3), "neighbour": 1}


@pytest.fixture(scope="module")
def layered(tmp_path_factory):
    return built(tmp_path_factory.mktemp("layered") / "mon projet à moi")


@pytest.mark.parametrize("cpu", CPUS)
def test_every_part_of_a_variant_is_built_for_its_target(layered, cpu):
    target, level = CPUS[cpu]
    assert layered.evaluate(IMPORT, "[_core.__msimd_target__, _core.facts()]", cpu) == [target, facts(level)]


def test_natively(layered):
    assert layered.evaluate(IMPORT, "_core.facts()") == facts(min(3, len(RUNNABLE)))


def test_the_wheel_holds_the_loader_and_its_variants_side_by_side(layered):
    variants = [f"layered/_core{target}{SUFFIX}" for target in ("", ".x86-64", ".x86-64-v2", ".x86-64-v3")]
    assert sorted(layered.binaries) == sorted([*variants, "layered/libneighbour.so"])


def test_the_projects_own_steps_run_once_on_the_baseline(layered):
    assert layered.log.count("layered: a source is generated\n") == 1
    assert layered.log.count("layered: a step imports level 1\n") == 1


def test_the_log_says_what_was_built_overridden_and_left(layered):
    for line in [
        "msimd: built layered._core for x86-64, x86-64-v2, x86-64-v3",
        "msimd: note: layered._core: each target's own flags replace -march=haswell -mavx2",
        "msimd: note: hot: each target's own flags replace -mavx2",
        "msimd: note: hot: -mavx stays on guarded.c, which must check the CPU first",
        "msimd: note: wide: -march=haswell stays on part.c, which must check the CPU first",
        "msimd: note: neighbour is a shared library, so it is built for the baseline only",
    ]:
        assert layered.log.count(line) == 1, line
    assert "warning" not in layered.log


@pytest.mark.parametrize(("ceiling", "level"), [("x86-64", 2), ("x86-64-v3", 3)])
def test_flags_on_single_files_and_guarded_libraries_add_to_the_targets(layered, ceiling, level):
    assert layered.evaluate(IMPORT, "_core.dispatched()", "Haswell", MSIMD_TARGET=ceiling) == [level, 3]


@pytest.mark.parametrize(("cpu", "bits"), [("Nehalem", 128), ("Haswell", 256)])
def test_a_wide_static_constructor_never_runs_on_a_narrow_cpu(layered, cpu, bits):
    assert layered.evaluate(IMPORT, "_core.constructed", cpu) == bits


def test_multiply_adds_are_not_fused(layered):
    assert layered.evaluate(IMPORT, "_core.multiply_add(0.1, 10, -1)", "Haswell") == 0


def test_fast_math_on_the_link_does_not_flush_subnormals(layered):
    assert layered.evaluate(f"{IMPORT}; tiny = 5e-324", "repr(tiny + tiny)") == "1e-323"


def test_nothing_of_the_build_tree_is_left_in_the_files(layered):
    for name, data in layered.binaries.items():
        assert b".debug_info" not in data and b"mon projet" not in data and b"/build/" not in data, name
    assert layered.evaluate(IMPORT, "_core.source") == "./native/core.c"


def test_the_module_is_unchanged_to_its_users(layered):
    setup = "import importlib, pkgutil, layered, layered._core as m; again = importlib.reload(m)"
    listed = "[each.name for each in pkgutil.iter_modules(layered.__path__)]"
    found = f"[m.__name__, m.__spec__.name, m.__doc__, m.__file__ == m.__spec__.origin, again is m, {listed}]"
    assert layered.evaluate(setup, found) == ["layered._core"] * 2 + ["a b", True, True, ["_core", "libneighbour"]]


@pytest.mark.rig
def test_the_same_bytes_in_another_folder(layered, tmp_path):
    assert built(tmp_path / "another").binaries == layered.binaries


@pytest.mark.rig
@pytest.mark.parametrize(
    ("cc", "cxx", "generator"), [("gcc", "g++", "Unix Makefiles"), ("clang-19", "clang++-19", "Ninja")]
)
def test_a_builders_flags_and_link_time_optimisation(tmp_path, cc, cxx, generator):
    flags = HOSTILE_FLAGS.replace(" -flto", "") + (" -mneeded" if cc == "gcc" else "")
    wheel = built(
        tmp_path / "project",
        generator=generator,
        CC=require(cc),
        CXX=require(cxx),
        CFLAGS=flags,
        CXXFLAGS=flags,
        CMAKE_ARGS="-DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON -DCMAKE_NINJA_FORCE_RESPONSE_FILE=ON",
    )
    for cpu, (_, level) in CPUS.items():
        found = wheel.evaluate(f"{IMPORT}; tiny = 5e-324", "[_core.facts(), repr(tiny + tiny)]", cpu)
        assert found == [facts(level), "1e-323"]
    assert not [name for name, data in wheel.binaries.items() if b".debug_info" in data]
    assert "with -ffast-math, floating-point results may differ between variants" in wheel.log
    assert not [name for name, data in wheel.binaries.items() if b"\x02\x80\x00\xc0\x04\0\0\0" in data]  # ISA needed


@pytest.mark.rig
def test_a_second_tree_builds_the_variants_for_a_generator_that_cannot(tmp_path):
    """As with Visual Studio, the first tree has several configurations and runs the compiler by itself."""
    body = """
        add_library(part STATIC part.c)
        target_compile_definitions(part PRIVATE "ANSWER=${ANSWER}")
        target_link_libraries(tiny PRIVATE part)
        target_compile_options(tiny PRIVATE -mavx2)
    """
    project = tiny_project(tmp_path / "my project", body, {"part.c": "char answer[ANSWER == 42 ? 1 : -1];"})
    variables = scikit_build(CMAKE_ARGS="-DMSIMD_GENERATOR=Ninja -DANSWER=42", CMAKE_GENERATOR="Ninja Multi-Config")
    wheel = build_wheel(project, **variables)
    assert "Building the variants" in wheel.log
    assert [wheel.evaluate("from sample import tiny", "tiny.level", cpu) for cpu in ("qemu64", "Haswell")] == [1, 3]
    edit(project / "CMakeLists.txt", "STATIC", "SHARED")
    assert "part cannot be held to the baseline" in " ".join(refusal(project, **variables).split())


@pytest.mark.rig
def test_a_folder_with_a_semicolon(tmp_path):
    files = {"sample/twice.py": TWICE, "more/CMakeLists.txt": ""}
    project = tiny_project(tmp_path / "a;b", "msimd_add_kernels()\nadd_subdirectory(more)", files)
    wheel = build_wheel(project, **scikit_build())
    assert wheel.evaluate("from sample import tiny, twice", "[tiny.level, twice.twice(2)]", "Haswell") == [3, 4]
