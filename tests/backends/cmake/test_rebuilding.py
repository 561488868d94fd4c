"""Plain CMake, with each generator: a rebuild does what an edit needs, and no more."""

import pytest
from support.cmake import GENERATORS, BuildTree, steps, tiny_project
from support.projects import compiler_wrapper, succeeded, x86_only

pytestmark = x86_only

LIBRARY = """
    add_library(hot STATIC hot.c)
    set_target_properties(hot PROPERTIES POSITION_INDEPENDENT_CODE ON)
    target_link_libraries(tiny PRIVATE hot)
    target_compile_definitions(tiny PRIVATE EXTRA=hot)
"""
FILES = {
    "hot.c": '#ifdef __AVX2__\n#include "wide header.h"\n#else\n#define HOT 1\n#endif\nint hot(void) { return HOT; }\n',
    "wide header.h": "#define HOT 30\n",
    "sample/cpu.py": "def lowest(module, targets):\n    return targets[-1]\n",
}


def seen(site, cpu="Haswell"):
    return site.evaluate("from sample import tiny", "[tiny.__msimd_targets__, tiny.level, tiny.extra]", cpu)


def kinds(log):
    return [name.split(".cpython")[0] for name in steps(log)]


@pytest.fixture(scope="module", params=["Unix Makefiles", pytest.param("Ninja", marks=pytest.mark.rig)])
def tree(request, tmp_path_factory):
    """The tests edit it in turn, and each starts from a finished build."""
    assert request.param in GENERATORS
    body = LIBRARY + "install(FILES sample/cpu.py DESTINATION sample)"
    tree = BuildTree(tiny_project(tmp_path_factory.mktemp("tree") / "déjà vu", body, FILES), request.param)
    assert seen(tree.installed()) == [["x86-64-v3", "x86-64"], 3, 30]
    return tree


def test_variants_are_optimised_with_no_build_type(tree):
    assert tree.installed().evaluate("from sample import tiny", "tiny.optimised") == 1


def test_nothing_is_rebuilt_without_an_edit(tree):
    succeeded(tree.configure())
    assert steps(tree.installed().log) == []


def test_a_header_that_only_one_variant_includes(tree):
    tree.edit("wide header.h", "30", "31")
    site = tree.installed()
    assert kinds(site.log) == ["hot.c.o", "libhot.a", "tiny"]
    assert (seen(site)[1:], seen(site, "qemu64")[1:]) == ([3, 31], [1, 1])


def test_a_select_function_needs_only_a_link(tree):
    tree.edit("pyproject.toml", "[tool.msimd]\n", '[tool.msimd]\nselect = "sample.cpu:lowest"\n')
    site = tree.installed()
    assert kinds(site.log) == ["tiny"]
    assert seen(site)[1] == 1


def test_new_targets_rebuild_everything(tree):
    tree.edit("pyproject.toml", '"x86-64-v3"', '"x86-64-v2"')
    site = tree.installed()
    assert kinds(site.log) == ["hot.c.o", "libhot.a", "tiny.c.o", "tiny"]
    assert seen(site)[0] == ["x86-64-v2", "x86-64"]
    assert not list(tree.folder.glob("msimd/modules/**/*v3*"))


@pytest.mark.rig
def test_adopting_it_in_a_build_tree_that_has_wide_objects(tmp_path):
    tree = BuildTree(tiny_project(tmp_path / "project", LIBRARY, FILES), "Unix Makefiles", CFLAGS="-mavx2")
    ours = (tree.source / "CMakeLists.txt").read_text()
    (tree.source / "CMakeLists.txt").write_text("\n".join(line for line in ours.split("\n") if "msimd" not in line))
    succeeded(tree.configure()), succeeded(tree.build())
    (tree.source / "CMakeLists.txt").write_text(ours)
    assert seen(tree.installed(), "qemu64") == [["x86-64-v3", "x86-64"], 1, 1]


@pytest.mark.rig
def test_each_configuration_has_its_own_variants_and_a_launcher_sees_them(tmp_path):
    log = tmp_path / "launched"
    launcher = compiler_wrapper(tmp_path / "cache", f'echo "$@" >> "{log}"; exec "$@"')
    tree = BuildTree(tiny_project(tmp_path / "project"), CMAKE_C_COMPILER_LAUNCHER=launcher)
    tree.generator = "Ninja Multi-Config"
    succeeded(tree.configure())
    succeeded(tree.build("--config", "Release"))
    for config in ("Debug", "Release"):
        site = tree.installed("--config", config)
        found = site.evaluate("from sample import tiny", "[tiny.level, hasattr(tiny, 'optimised')]", "Haswell")
        assert found == [3, config == "Release"]
        assert (b".debug_info" in next(site.site.glob("sample/*v3*")).read_bytes()) == (config == "Debug")
    assert len([line for line in log.read_text().splitlines() if line.endswith("tiny.c")]) == 4
