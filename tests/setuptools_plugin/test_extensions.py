"""`extensions = [...]` on a one-file project: flags, compilers, rebuilds and mistakes."""

import sysconfig
from pathlib import Path

import pytest
from support.projects import (
    HOSTILE_FLAGS,
    build_wheel,
    compiler_wrapper,
    pyproject,
    python,
    refusal,
    succeeded,
    write_files,
    x86_only,
)
from support.tools import require

pytestmark = x86_only

SOURCE = (Path(__file__).parent / "samples" / "tiny.c").read_text()
SUFFIX = sysconfig.get_config_var("EXT_SUFFIX")
TABLE = 'targets = ["x86-64-v3"]\nextensions = ["tiny"]\n'
IMPORTS = "from setuptools import Extension, setup\nfrom setuptools.command.build_ext import build_ext\n"


@pytest.fixture
def tiny(tmp_path):
    def write(table=TABLE, options="", setup=None, files=None):
        setup = setup or f"setup(ext_modules=[Extension('tiny', ['tiny.c'], {options})])"
        files = {"pyproject.toml": pyproject(table), "setup.py": IMPORTS + setup, "tiny.c": SOURCE, **(files or {})}
        return write_files(tmp_path / "a projéct", files)

    return write


def levels(wheel, attribute="level"):
    return [wheel.evaluate("import tiny", f"tiny.{attribute}", cpu) for cpu in ("qemu64", "Haswell")]


@pytest.mark.parametrize("compiler", ["gcc", pytest.param("clang-19", marks=pytest.mark.rig)])
def test_hostile_cflags(tiny, compiler):
    linker = {"LDFLAGS": "-fuse-ld=lld"} if "clang" in compiler else {}
    wheel = build_wheel(tiny(), CC=require(compiler), CFLAGS=HOSTILE_FLAGS, **linker)
    assert levels(wheel) == [1, 3]
    assert wheel.evaluate("import tiny; x = 5e-324", "[tiny.optimised, repr(x + x)]") == [1, "1e-323"]
    assert "tiny: with -ffast-math, floating-point results may differ between variants" in wheel.log


@pytest.mark.rig
def test_a_compiler_that_defaults_to_v3_behind_ccache(tiny, tmp_path):
    cc = compiler_wrapper(tmp_path / "cc", 'exec gcc -march=x86-64-v3 -mavx2 "$@"')
    wheel = build_wheel(tiny(), CC=f"{require('ccache')} {cc}", CCACHE_DIR=tmp_path / "ccache")
    assert levels(wheel) == [1, 3]
    assert [path for path in (tmp_path / "ccache").rglob("*R") if path.is_file()]


def test_a_compiler_that_overrules_us_is_refused(tiny, tmp_path):
    message = refusal(tiny(), CC=compiler_wrapper(tmp_path / "cc", 'exec gcc "$@" -mavx2'))
    assert "would use" in message and "avx2" in message and "in the code for x86-64," in message


def test_a_compiler_too_old_for_a_target(tiny, tmp_path):
    script = 'case "$*" in *" -mavx2"*) echo "cc: error: unrecognized option -mavx2" >&2; exit 1;; esac; exec gcc "$@"'
    message = refusal(tiny(), CC=compiler_wrapper(tmp_path / "old-cc", script))
    assert "old-cc (" in message and "is too old for the target x86-64-v3: cc: error: unrecognized option" in message
    assert "name a newer compiler" in message


def test_a_rebuild_follows_the_new_settings_and_leaves_no_old_variant(tiny):
    first = build_wheel(tiny('targets = ["x86-64-v2", "x86-64-v3"]\nextensions = ["*"]'))
    assert first.evaluate("import tiny", "tiny.multiply_add(0.1, 10, -1)", "Haswell") == 0
    second = build_wheel(tiny(TABLE + "fp-contract = true"))
    assert second.evaluate("import tiny", "tiny.multiply_add(0.1, 10, -1)", "Haswell") == 2**-54
    assert second.files == sorted(f"tiny{target}{SUFFIX}" for target in ("", ".x86-64", ".x86-64-v3"))


def test_a_raised_baseline_and_select(tiny):
    setup = "setup(py_modules=['cpu'], ext_modules=[Extension('tiny', ['tiny.c'])])"
    table = 'baseline = "x86-64-v2"\ntargets = ["sse41", "avx2"]\nextensions = ["tiny"]\nselect = "cpu:choose"'
    wheel = build_wheel(tiny(table, setup=setup, files={"cpu.py": "def choose(name, targets): return targets[-1]"}))
    assert "the target x86-64+sse4.1 is dropped" in wheel.log
    assert wheel.evaluate("import tiny", "tiny.level", "Haswell") == 2
    result = python("-c", "import tiny", cpu="qemu64", cwd=wheel.site)
    assert result.returncode == 1 and "ImportError" in result.stdout and "sse4.2" in result.stdout


def test_sources_above_the_project_do_not_collide(tiny, tmp_path):
    setup = f"setup(ext_modules=[Extension('tiny', ['../../{tmp_path.name}/tiny.c'])])"
    project = tiny(setup=setup, files={"../tiny.c": SOURCE})
    succeeded(python("setup.py", "build_ext", "--inplace", cwd=project))
    code = "import tiny; print(tiny.level)"
    assert [succeeded(python("-c", code, cwd=project, cpu=cpu)) for cpu in ("qemu64", "Haswell")] == ["1\n", "3\n"]


def test_a_projects_own_dispatch_and_probes_keep_working(tiny):
    setup = """
from setuptools.errors import CompileError
class Build(build_ext):
    def build_extension(self, ext):
        try:
            self.compiler.compile(["broken.c"], self.build_temp)
        except CompileError:
            ext.define_macros.append(("EXTRA", "guarded"))
        ext.extra_objects += self.compiler.compile(["wide.c"], self.build_temp, extra_postargs=["-mavx2"])
        super().build_extension(ext)
setup(ext_modules=[Extension("tiny", ["tiny.c", "guard.c"])], cmdclass={"build_ext": Build})
"""
    files = {
        "broken.c": "#error no",
        "wide.c": "int wide(void) { return 255 + __AVX2__; }",
        "guard.c": 'int wide(void); int guarded(void) { return __builtin_cpu_supports("avx2") ? wide() : 128; }',
    }
    wheel = build_wheel(tiny(setup=setup, files=files))
    assert levels(wheel, "extra") == [128, 256]
    assert "-mavx2 stays on wide.c" in wheel.log


def test_an_older_limited_api_tag_is_raised_to_the_loaders(tiny):
    setup = """setup(ext_modules=[Extension("tiny", ["tiny.c"], py_limited_api=True)],
                     options={"bdist_wheel": {"py_limited_api": "cp39"}})"""
    wheel = build_wheel(tiny(setup=setup), MSIMD_BUILD_TARGETS="baseline")
    assert "-cp311-abi3-" in wheel.path.name and "not cp39-abi3" in wheel.log
    assert wheel.files == ["tiny.abi3.so", "tiny.x86-64.abi3.so"]


def test_a_package_that_is_an_extension_with_distutils_own_command(tiny):
    setup = """from distutils.command.build_ext import build_ext
setup(ext_modules=[Extension("tiny.__init__", ["tiny.c"])], cmdclass={"build_ext": build_ext})"""
    assert levels(build_wheel(tiny(setup=setup))) == [1, 3]


def test_a_compile_error_names_the_target_and_leaves_nothing(tiny):
    project = tiny(files={"tiny.c": f"{SOURCE}#ifdef __AVX2__\n#error too wide\n#endif\n"})
    message = refusal(project)
    assert "tiny does not compile for x86-64-v3" in message and "too wide" in message
    assert not list(project.glob("build/lib*/*"))


def test_an_optional_extension_may_fail(tiny):
    assert build_wheel(tiny(options="optional=True", files={"tiny.c": "#error no"})).files == []


def test_a_name_that_matches_no_extension_lists_those_that_exist(tiny):
    message = refusal(tiny('extensions = ["tinny"]'))
    assert "pyproject.toml:8:15: error: 'tinny' matches no extension module" in message
    assert "did you mean 'tiny'? The project has tiny" in message


def test_extensions_that_are_not_named_are_nothing_to_build(tiny):
    message = refusal(tiny(""))
    assert "has nothing to build" in message and 'extensions = ["*"]' in message


def test_a_missing_compiler(tiny):
    assert "cannot run the compiler 'no-such-cc'" in refusal(tiny(), CC="no-such-cc")


def test_a_library_that_is_no_module_is_refused(tiny):
    assert "tiny does not define PyInit_tiny()" in refusal(tiny(files={"tiny.c": "int f(void) { return 1; }"}))


@pytest.mark.parametrize("method", ["run(self)", "build_extension(self, ext)"])
def test_a_build_ext_that_goes_round_the_compiler_is_refused(tiny, method):
    setup = f"""class Build(build_ext):
    def {method}: pass
setup(ext_modules=[Extension("tiny", [])], cmdclass={{"build_ext": Build}})"""
    assert "tiny cannot be built per target" in refusal(tiny(setup=setup))


def test_extensions_need_no_llvmlite(tiny):
    setup = "import sys; sys.modules['llvmlite'] = None\nsetup(ext_modules=[Extension('tiny', ['tiny.c'])])"
    assert len(build_wheel(tiny(setup=setup), MSIMD_BUILD_TARGETS="baseline").files) == 2


@pytest.mark.parametrize("mention", ["", "msimd-build"])
def test_a_project_without_the_table_is_untouched(tiny, mention):
    setup = """setup(ext_modules=[Extension('tiny', ['tiny.c'])])
import sys; print("loaded:", *(name for name in sys.modules if name.startswith(("msimd_build.", "llvmlite"))))"""
    text = f'[project]\nname = "tiny"\nversion = "1"\n# {mention}'
    wheel = build_wheel(tiny(setup=setup, files={"pyproject.toml": text}))
    assert wheel.files == [f"tiny{SUFFIX}"]
    loaded = wheel.log.partition("loaded: ")[2].splitlines()[0]
    assert "llvmlite" not in loaded and "pipeline" not in loaded
    assert mention or loaded == "msimd_build.integrations msimd_build.integrations.setuptools"
