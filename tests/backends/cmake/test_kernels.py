"""msimd_add_kernels(): externs and overrides, the sdist, the wheel's tag, layouts and rebuilds."""

import pytest
from support.cmake import GENERATORS, BuildTree, cmake_lists, complaint, pyproject, scikit_build, steps
from support.projects import HOSTILE_FLAGS, TWICE, build_sdist, build_wheel, python, succeeded, write_files, x86_only

pytestmark = x86_only

EXTERNS = {
    "src/sample/__init__.py": "",
    "src/sample/deep/fast.py": """
        from msimd_build.lang import extern, i32

        @extern("../native/answer.cpp")
        def answer() -> i32: ...

        @answer.when("avx2")
        @extern("wide.c")
        def wide() -> i32: ...

        @extern("seven.ll")
        def seven() -> i32: ...
    """,
    "src/sample/native/answer.cpp": '#include "the answer.h"\nextern "C" int answer() { return ANSWER; }',
    "src/sample/native/the answer.h": "#define ANSWER 42\n",
    "src/sample/deep/wide.c": "#ifdef __AVX2__\nint wide(void) { return 256; }\n#endif\n",
    "src/sample/deep/seven.ll": "define i32 @seven() {\n  ret i32 7\n}\n",
}
IMPORT = "from sample.deep import fast"


def project(folder, files, call="msimd_add_kernels()", **settings):
    return write_files(folder, {"pyproject.toml": pyproject(**settings), "CMakeLists.txt": cmake_lists(call), **files})


def abi3_wheel(folder, **variables):
    table = 'targets = ["x86-64-v3"]\nnative = true'
    more = '[tool.scikit-build]\nwheel.py-api = "cp311"\nwheel.exclude = ["*.c", "*.cpp"]'
    sdist = build_sdist(project(folder, EXTERNS, table=table, more=more), **scikit_build())
    return build_wheel(sdist, **scikit_build(**variables))


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """From its sdist, by a builder with unfortunate habits."""
    return abi3_wheel(tmp_path_factory.mktemp("kernels") / "à moi" / "project", CFLAGS=HOSTILE_FLAGS)


@pytest.mark.parametrize(("cpu", "target", "answer"), [("qemu64", "x86-64", 42), ("Haswell", "x86-64-v3", 256)])
def test_externs_and_overrides(wheel, cpu, target, answer):
    assert wheel.evaluate(IMPORT, "[fast.__msimd_target__, fast.answer(), fast.seven()]", cpu) == [target, answer, 7]


def test_what_the_wheel_holds(wheel):
    built = [f"sample/deep/fast{end}" for end in (".abi3.so", ".x86-64.abi3.so", ".x86-64-v3.abi3.so", ".py", ".pyi")]
    others = ["sample/__init__.py", "sample/deep/seven.ll", "sample/native/the answer.h"]
    assert [name for name in wheel.files if not name.endswith((".c", ".cpp"))] == sorted(built + others)
    assert (wheel.site / "sample/hook-sample.deep.fast.py").exists()
    assert wheel.path.name == "sample-1-cp311-abi3-linux_x86_64.whl"


@pytest.mark.rig
def test_it_keeps_to_the_stable_abi(wheel):
    pytest.importorskip("abi3audit")
    succeeded(python("-m", "abi3audit", "--strict", wheel.path))


@pytest.mark.rig
def test_the_same_bytes_in_another_folder_with_other_flags_and_make(wheel, tmp_path):
    assert abi3_wheel(tmp_path / "project", generator="Unix Makefiles").binaries == wheel.binaries


@pytest.mark.rig
def test_a_prefix_inside_the_package_a_top_level_module_and_a_stub_of_the_projects(tmp_path):
    files = {"lib/other/__init__.py": "", "lib/other/k.py": TWICE, "lib/other/k.pyi": "# ours", "top.py": TWICE}
    call = "msimd_add_kernels(PACKAGES lib/other top.py)"
    more = '[tool.scikit-build]\nwheel.packages = ["lib/other"]\nwheel.install-dir = "other"'
    wheel = build_wheel(project(tmp_path / "project", files, call, table="targets = []", more=more), **scikit_build())
    assert wheel.evaluate("import top, other.k", "top.twice(other.k.twice(1))") == 4
    assert (wheel.site / "other/k.pyi").read_text() == "# ours"
    assert "abi3" not in wheel.path.name


@pytest.mark.rig
@pytest.mark.parametrize("generator", GENERATORS)
def test_a_rebuild_does_only_what_an_edit_needs(tmp_path, generator):
    files = EXTERNS | {"src/sample/plain.py": ""}
    source = project(tmp_path / "déjà vu", files, table="targets = []\nnative = true")
    tree = BuildTree(source, generator)
    assert steps(tree.installed().log) == ["sample.deep.fast"]
    assert (tree.prefix / "sample/native/the answer.h").exists()  # for `msimd native`
    assert steps(tree.installed().log) == []

    write_files(source, {"src/sample/plain.py": TWICE})
    assert steps(tree.installed().log) == ["sample.plain"]

    tree.edit("src/sample/native/the answer.h", "42", "43")
    site = tree.installed()
    assert steps(site.log) == ["sample.deep.fast"]
    assert site.evaluate(f"{IMPORT}; from sample import plain", "plain.twice(fast.answer())") == 86

    (source / "src/sample/plain.py").unlink()
    write_files(source, {"src/sample/new.py": TWICE.replace("2 * x", "2 * y")})
    assert "sample/new.py:4:16: error: " in complaint(tree.build())
    tree.edit("src/sample/new.py", "2 * y", "3 * x")
    site = tree.installed()
    assert (steps(site.log), site.evaluate("from sample import new", "new.twice(1)")) == (["sample.new"], 3)
