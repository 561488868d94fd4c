"""Several modules in a subfolder of a project whose top knows neither Python nor msimd, under plain CMake."""

import subprocess

import pytest
from support.cmake import BuildTree, pyproject
from support.projects import TINY, Wheel, compiler_wrapper, python, succeeded, write_files, x86_only

pytestmark = x86_only

TOP = """
    cmake_minimum_required(VERSION 3.15...4.1)
    project(outer LANGUAGES C)
    set(CMAKE_POSITION_INDEPENDENT_CODE ON)
    set_property(GLOBAL PROPERTY RULE_LAUNCH_COMPILE "\\"${LAUNCHER}\\"")
    add_library(hot STATIC a/same.c b/same.c)
    add_executable(tool tool.c)
    target_link_libraries(tool PRIVATE hot)
    add_subdirectory(python)
"""
INNER = """
    find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
    find_package(msimd CONFIG REQUIRED)
    add_compile_definitions(EXTRA=hot)

    Python_add_library(top MODULE tiny.c)
    set_target_properties(top PROPERTIES LIBRARY_OUTPUT_NAME tiny UNITY_BUILD ON)
    target_link_libraries(top PRIVATE -Wl,--whole-archive hot -Wl,--no-whole-archive)
    msimd_multiversion(top DESTINATION . COMPONENT modules)

    Python_add_library(package MODULE WITH_SOABI tiny.c)
    set_target_properties(package PROPERTIES OUTPUT_NAME __init__)
    target_compile_definitions(package PRIVATE PyInit_tiny=PyInit_inner)
    target_link_libraries(package PRIVATE hot)
    msimd_multiversion(package DESTINATION outer/inner COMPONENT modules)
"""
FILES = {
    "CMakeLists.txt": TOP,
    "a/same.c": "int level(void);\nint hot(void) { return 10 * level(); }\n",
    "b/same.c": "#ifdef __AVX2__\nint level(void) { return 3; }\n#else\nint level(void) { return 1; }\n#endif\n",
    "tool.c": "int hot(void);\nint main(void) { return hot() != 10; }\n",
    "python/CMakeLists.txt": INNER,
    "python/tiny.c": TINY,
    "python/pyproject.toml": ("\ufeff" + pyproject()).replace("\n", "\r\n").encode(),
}


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    folder = tmp_path_factory.mktemp("layouts")
    tree = BuildTree(write_files(folder / "l'été (2) & co" / "project", FILES))
    launcher = compiler_wrapper(folder / "launcher", 'echo "launched $*"; exec "$@"')
    found = succeeded(python("-m", "msimd_build", "cmake")).strip()
    succeeded(tree.configure(f"-DLAUNCHER={launcher}", f"-Dmsimd_DIR={found}"))
    tree.log = succeeded(tree.build())
    return tree


@pytest.mark.parametrize(("cpu", "level"), [("Nehalem", 1), ("Haswell", 3)])
def test_a_top_level_module_and_a_package_share_a_library(tree, cpu, level):
    site = tree.installed()
    found = site.evaluate("import tiny, outer.inner as p", "[tiny.level, tiny.extra, p.level, p.extra]", cpu)
    assert found == [level, 10 * level] * 2


def test_the_librarys_other_users_get_the_baseline(tree):
    assert subprocess.run([tree.folder / "tool"]).returncode == 0


def test_the_projects_launcher_sees_every_variant(tree):
    assert (
        len(
            [
                line
                for line in tree.log.splitlines()
                if line.startswith("launched") and line.endswith("/project/b/same.c")
            ]
        )
        == 2
    )


def test_components_and_destdir(tree, tmp_path):
    tree.variables["DESTDIR"] = tmp_path
    try:
        succeeded(tree.install("--component", "other"))
        assert not list(tmp_path.rglob("*.so"))
        succeeded(tree.install("--component", "modules", "--strip"))
    finally:
        del tree.variables["DESTDIR"]
    site = Wheel(None, tmp_path / tree.prefix.relative_to("/"))
    assert site.evaluate("import tiny", "tiny.__msimd_targets__") == ["x86-64-v3", "x86-64"]
    assert len((tree.folder / "install_manifest_modules.txt").read_text().splitlines()) == 6
