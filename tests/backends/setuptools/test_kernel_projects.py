"""Projects with kernel modules: layouts, the sdist, build requirements, rebuilds and mistakes."""

import itertools
import sysconfig

import pytest
from support.levels import LEVELS
from support.projects import (
    TINY,
    TWICE,
    build_sdist,
    build_wheel,
    call_backend,
    pyproject,
    python,
    refusal,
    succeeded,
    write_files,
    x86_only,
)

FLOOR = LEVELS[0].name
EXTERNS = {
    "src/pkg/fast.py": """
        from msimd_build.lang import extern, i32

        @extern("../../native/answer.c")
        def answer() -> i32: ...

        @answer.when("sve2")
        @extern("for_sve2.c")
        def answer_sve2() -> i32: ...
    """,
    "native/answer.c": '#include "detail/outer.h"\nint answer(void) { return ANSWER; }',
    "native/detail/outer.h": '#include "../inner.h"\n#ifdef __aarch64__\n#  include "arm.h"\n#endif',
    "native/detail/arm.h": "",
    "native/inner.h": "#define ANSWER 42",
    "native/unused.h": "",
    "src/pkg/for_sve2.c": "int answer_sve2(void) { return 42; }",
}


@pytest.fixture
def project(tmp_path):
    def write(files, table="targets = []", more=""):
        return write_files(tmp_path / "a projéct", {"pyproject.toml": pyproject(table, more), **files})

    return write


def module_files(stem):
    return [f"{stem}{ending}" for ending in (".abi3.so", f".{FLOOR}.abi3.so", ".py", ".pyi")]


def test_the_sdist_of_a_src_layout_builds_an_abi3_wheel(project):
    files = {"src/pkg/__init__.py": "", "src/pkg/no_init/deep.py": TWICE, **EXTERNS}
    sdist = build_sdist(project(files))
    assert [name for name in files if not (sdist / name).exists()] == ["native/unused.h"]
    wheel = build_wheel(sdist)
    assert "-cp311-abi3-" in wheel.path.name
    assert set(wheel.files) >= {*module_files("pkg/fast"), *module_files("pkg/no_init/deep")}
    assert wheel.evaluate("from pkg import fast; from pkg.no_init import deep", "deep.twice(fast.answer())") == 84
    assert f"msimd: built pkg.fast for {FLOOR}\n" in wheel.log
    assert "Requires-Dist" not in next(wheel.site.glob("*.dist-info/METADATA")).read_text()


def test_a_flat_layout_with_a_command_class_in_pyproject_and_rebuilds(project):
    command = """
        from setuptools.command.build_ext import build_ext
        class Build(build_ext):
            def run(self):
                print("the project's command sees", self.extensions)
                super().run()
    """
    files = {"pkg/__init__.py": "raise SystemExit('imported')", "pkg/a.py": TWICE, "pkg/b.py": TWICE}
    folder = project(files | {"_build.py": command}, more='[tool.setuptools.cmdclass]\nbuild_ext = "_build.Build"')
    wheel = build_wheel(folder)
    assert "the project's command sees []" in wheel.log
    assert wheel.files == sorted(["pkg/__init__.py", *module_files("pkg/a"), *module_files("pkg/b")])

    edits = {
        "pkg/__init__.py": "",
        "pkg/a.py": TWICE.replace("2 *", "3 *"),
        "pkg/a.pyi": "# ours",
        "pkg/b.py": "B = 1",
    }
    wheel = build_wheel(write_files(folder, edits))
    assert wheel.files == sorted(["pkg/__init__.py", *module_files("pkg/a"), "pkg/b.py"])
    assert wheel.evaluate("from pkg import a, b", "[a.twice(1), b.B]") == [3, 1]
    assert (wheel.site / "pkg/a.pyi").read_text() == "# ours"


@x86_only
@pytest.mark.rig
def test_the_order_of_targets_changes_no_byte(tmp_path):
    kernel = """
        from msimd_build.lang import Array, foreach, kernel, u8
        @kernel
        def total(x: Array[u8]) -> int:
            result = 0
            for i in foreach(len(x)):
                result += x[i]
            return result
    """
    wheels = []
    for order in itertools.permutations(["sse41", "avx", "avx2"]):
        files = {"pyproject.toml": pyproject(f"targets = {list(order)}"), "pkg/k.py": kernel}
        wheels.append(build_wheel(write_files(tmp_path / "-".join(order), files), SOURCE_DATE_EPOCH=1700000000))
    assert len({wheel.path.read_bytes() for wheel in wheels}) == 1
    found = wheels[0].evaluate("from pkg import k", "[k.__msimd_target__, k.total(bytes(range(200)))]", "Penryn")
    assert found == ["x86-64+sse4.1", 19900]


def test_a_top_level_kernel_module_beside_an_ordinary_extension(project):
    setup = """
        from setuptools import Extension, setup
        setup(py_modules=["tiny"], packages=["pkg"], ext_package="pkg", ext_modules=[Extension("tiny", ["tiny.c"])])
    """
    folder = project({"setup.py": setup, "tiny.py": TWICE, "tiny.c": TINY, "pkg/__init__.py": ""})
    wheel = build_wheel(folder)
    assert "abi3" not in wheel.path.name
    ordinary = "pkg/tiny" + sysconfig.get_config_var("EXT_SUFFIX")
    assert wheel.files == sorted(["pkg/__init__.py", ordinary, *module_files("tiny")])

    succeeded(python("setup.py", "build_ext", "--inplace", cwd=folder))
    assert succeeded(python("-c", "import tiny, pkg.tiny; print(tiny.twice(4))", cwd=folder)) == "8\n"
    assert not (folder / "tiny.pyi").exists()


@pytest.mark.parametrize(
    ("hook", "variables", "wanted"),
    [("wheel", {}, True), ("editable", {}, True), ("sdist", {}, False), ("wheel", {"MSIMD_BUILD_OBJECTS": "x"}, False)],
)
def test_llvmlite_is_requested_only_when_it_will_be_used(project, hook, variables, wanted):
    output = succeeded(call_backend(project({"pkg/k.py": TWICE}), f"get_requires_for_build_{hook}", **variables))
    assert ("llvmlite" in output.splitlines()[-1]) == wanted


def test_llvmlite_is_requested_with_a_distribution_class_of_the_projects(project):
    setup = "import setuptools\nclass Own(setuptools.Distribution): pass\nsetuptools.setup(distclass=Own)"
    folder = project({"pkg/k.py": TWICE, "setup.py": setup})
    assert "llvmlite" in succeeded(call_backend(folder, "get_requires_for_build_wheel")).splitlines()[-1]


def test_without_llvmlite_the_error_gives_the_line_to_add(project):
    setup = "import sys, setuptools; sys.modules['llvmlite'] = None; setuptools.setup()"
    assert '"msimd-build[kernels]"' in refusal(project({"pkg/k.py": TWICE, "setup.py": setup}))


def test_a_mistake_in_the_table(project):
    assert "pyproject.toml:8:1: error: [tool.msimd] has no key 'tragets'" in refusal(project({}, "tragets = []"))


def test_a_mistake_in_a_kernel(project):
    message = refusal(project({"pkg/k.py": TWICE.replace("2 * x", "2 * y")}))
    assert "pkg/k.py:4:16: error: " in message and "        return 2 * y\n                   ^" in message


def test_nothing_to_build(project):
    message = refusal(project({"pkg/__init__.py": ""}))
    assert "pyproject.toml:7:2: error: [tool.msimd] has nothing to build" in message and "none in pkg" in message


def test_an_empty_list_of_kernels(project):
    assert "remove `kernels = []`" in refusal(project({"pkg/k.py": TWICE}, "kernels = []"))


def test_a_kernel_module_that_setuptools_leaves_out(project):
    setup = 'import setuptools; setuptools.setup(packages=["pkg"])'
    files = {"pkg/__init__.py": "", "pkg/sub/k.py": TWICE, "setup.py": setup}
    assert "setuptools leaves pkg.sub.k out of the wheel" in refusal(project(files))


def test_a_kernel_module_that_would_be_shipped_as_data(project):
    files = {"pkg/k.py": TWICE, "pkg/sub/j.py": TWICE, "pkg/demo/script.py": f"{TWICE}print(twice(1))"}
    folder = project(files | {"MANIFEST.in": "graft pkg"}, more='[tool.setuptools]\npackages = ["pkg"]')
    assert "the kernel module pkg.sub.j gets into the wheel as data" in refusal(folder)
    (folder / "pkg/sub/j.py").unlink()
    assert build_wheel(folder).files == sorted(["pkg/demo/script.py", *module_files("pkg/k")])


def test_a_guarded_import_is_not_shipped_unbuilt(project):
    guarded = "try:\n    " + TWICE.replace("\n", "\nexcept ImportError:\n    pass\n", 1)
    wheel = build_wheel(project({"pkg/guarded.py": guarded}))
    assert wheel.evaluate("from pkg.guarded import twice", "twice(2)") == 4


def test_a_layout_that_setuptools_refuses(project):
    assert "Multiple top-level packages" in refusal(project({"pkg/k.py": TWICE, "wheels/a.txt": ""}))


def test_a_setuptools_that_is_too_old(project):
    setup = "import setuptools; setuptools.__version__ = '65.5.0'; setuptools.setup()"
    assert "needs setuptools 77 or later" in refusal(project({"pkg/k.py": TWICE, "setup.py": setup}))


def test_an_extern_outside_the_project(project):
    kernel = 'from msimd_build.lang import extern\n@extern("../../far.c")\ndef far() -> None: ...\n'
    assert "is outside the project" in refusal(project({"pkg/k.py": kernel, "../far.c": "void far(void) {}"}))


def test_a_missing_compiler(project):
    assert "cannot run the compiler 'no-such-cc'" in refusal(project({"pkg/k.py": TWICE}), CC="no-such-cc")


def test_an_extension_with_the_name_of_a_kernel_module(project):
    setup = (
        'from setuptools import Extension, setup\nsetup(packages=["pkg"], ext_modules=[Extension("pkg.k", ["k.c"])])'
    )
    message = refusal(project({"pkg/k.py": TWICE, "k.c": "", "setup.py": setup}))
    assert "pkg.k is a kernel module, and also an extension" in message
