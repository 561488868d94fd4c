"""`extensions = [...]` on a one-file project: flags, compilers, rebuilds and mistakes."""

import sysconfig

import pytest
from support.projects import (
    HOSTILE_FLAGS,
    TINY,
    build_wheel,
    call_backend,
    compiler_wrapper,
    pyproject,
    python,
    refusal,
    succeeded,
    write_files,
    x86_only,
)
from support.tools import require

from msimd_build.build.execution import job_count

pytestmark = x86_only

SUFFIX = sysconfig.get_config_var("EXT_SUFFIX")
TABLE = 'targets = ["x86-64-v3"]\nextensions = ["tiny"]\n'
IMPORTS = "from setuptools import Extension, setup\nfrom setuptools.command.build_ext import build_ext\n"


@pytest.fixture
def tiny(tmp_path):
    def write(table=TABLE, options="", setup=None, files=None):
        setup = setup or f"setup(ext_modules=[Extension('tiny', ['tiny.c'], {options})])"
        files = {"pyproject.toml": pyproject(table), "setup.py": IMPORTS + setup, "tiny.c": TINY, **(files or {})}
        return write_files(tmp_path / "a projéct", files)

    return write


def levels(wheel, attribute="level"):
    return [wheel.evaluate("import tiny", f"tiny.{attribute}", cpu) for cpu in ("qemu64", "Haswell")]


@pytest.mark.parametrize("compiler", ["gcc", pytest.param("clang-19", marks=pytest.mark.rig)])
def test_hostile_cflags(tiny, compiler):
    linker = {"LDFLAGS": "-fuse-ld=lld" if "clang" in compiler else "-mneeded -Wl,-z,x86-64-v4"}
    wheel = build_wheel(tiny(), CC=require(compiler), CFLAGS=f"{HOSTILE_FLAGS} -g", **linker)
    assert levels(wheel) == [1, 3]
    assert not [name for name, data in wheel.binaries.items() if b".debug_info" in data]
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


@pytest.mark.skipif(job_count() < 2, reason="needs two cores")
def test_targets_compile_at_the_same_time(tiny):
    setup = """import threading
class Build(build_ext):
    def build_extensions(self):
        original, both = self.compiler._compile, threading.Barrier(2, timeout=300)
        self.compiler._compile = lambda *arguments: (print("arrival", both.wait()), original(*arguments))
        super().build_extensions()
setup(ext_modules=[Extension("tiny", ["tiny.c"])], cmdclass={"build_ext": Build})"""
    assert build_wheel(tiny(setup=setup)).log.count("arrival") == 2


def test_an_editable_install_has_every_variant_in_place(tiny, tmp_path):
    project = tiny()
    succeeded(call_backend(project, "build_editable", tmp_path))
    assert {path.name for path in project.glob("*.so")} == {f"tiny{t}{SUFFIX}" for t in ("", ".x86-64", ".x86-64-v3")}
    assert succeeded(python("-c", "import tiny; print(tiny.level)", cwd=project, cpu="Haswell")) == "3\n"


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
    project = tiny(setup=setup, files={"../tiny.c": TINY})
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


ADDS_FLAGS_LATE = """
class Build(build_ext):
    def build_extensions(self):
        original = self.compiler._compile
        def _compile(obj, src, ext, cc_args, extra_postargs, pp_opts):
            original(obj, src, ext, cc_args, extra_postargs + FLAGS[src], pp_opts)
        self.compiler._compile = _compile
        super().build_extensions()
setup(ext_modules=[Extension("tiny", [*FLAGS], define_macros=[("EXTRA", "guarded")])], cmdclass={"build_ext": Build})
"""
NEEDS_SSE42 = """
#include <nmmintrin.h>
#ifdef __AVX__
#define BITS 256
#else
#define BITS 128
#endif
int wide(void) { return BITS + _mm_popcnt_u32(0); }
int guarded(void) { return BITS; }
"""


def test_flags_that_a_project_adds_behind_ours(tiny):
    flags = {"tiny.c": ["-mavx2", "-march=native"], "wide.c": ["-mavx2", "-march=nehalem"]}
    wheel = build_wheel(tiny(setup=f"FLAGS = {flags}{ADDS_FLAGS_LATE}", files={"wide.c": NEEDS_SSE42}))
    assert wheel.evaluate("import tiny", "[tiny.level, tiny.extra]", "Nehalem") == [1, 128]
    assert wheel.evaluate("import tiny", "[tiny.level, tiny.extra]", "Haswell") == [3, 256]
    assert "each target's own flags replace -march=native -mavx2\n" in wheel.log
    assert "tiny: -march=nehalem stays on wide.c" in wheel.log


def test_a_project_that_discards_our_flags(tiny):
    setup = "FLAGS = {'tiny.c': [], 'wide.c': []}" + ADDS_FLAGS_LATE.replace("extra_postargs + ", "")
    assert levels(build_wheel(tiny(setup=setup, files={"wide.c": "int guarded(void) { return 0; }"}))) == [1, 3]


def test_a_guarded_file_does_not_get_the_compilers_default(tiny, tmp_path):
    setup = """
class Build(build_ext):
    def build_extension(self, ext):
        ext.extra_objects += self.compiler.compile(["wide.c"], self.build_temp, extra_postargs=["-msse4.2"])
        super().build_extension(ext)
extension = Extension("tiny", ["tiny.c", "empty.c"], define_macros=[("EXTRA", "wide")])
setup(ext_modules=[extension], cmdclass={"build_ext": Build})
"""
    cc = compiler_wrapper(tmp_path / "cc", 'exec gcc -march=x86-64-v3 "$@"')
    project = tiny(setup=setup, files={"wide.c": NEEDS_SSE42, "empty.c": ""})
    wheel = build_wheel(project, CC=cc, MSIMD_BUILD_TARGETS="baseline")
    assert wheel.evaluate("import tiny", "tiny.extra", "Nehalem") == 128
    assert not [name for name, data in wheel.binaries.items() if b".debug_info" in data]


OWN_TAG = """from setuptools.command.bdist_wheel import bdist_wheel
class Wheel(bdist_wheel):
    def get_tag(self): return "cp39", "abi3", super().get_tag()[2]
"""


@pytest.mark.parametrize(
    "way", ['options={"bdist_wheel": {"py_limited_api": "cp39"}}', 'cmdclass={"bdist_wheel": Wheel}']
)
def test_an_older_limited_api_tag_is_raised_to_the_loaders(tiny, way):
    setup = f'{OWN_TAG}setup(ext_modules=[Extension("tiny", ["tiny.c"], py_limited_api=True)], {way})'
    wheel = build_wheel(tiny(setup=setup), MSIMD_BUILD_TARGETS="baseline")
    assert "-cp311-abi3-" in wheel.path.name and "not cp39-abi3" in wheel.log
    assert wheel.files == ["tiny.abi3.so", "tiny.x86-64.abi3.so"]


def test_a_package_that_is_an_extension_with_distutils_own_command(tiny):
    setup = """from distutils.command.build_ext import build_ext
setup(ext_modules=[Extension("tiny.__init__", ["tiny.c"])], cmdclass={"build_ext": build_ext})"""
    assert levels(build_wheel(tiny(setup=setup))) == [1, 3]


def test_a_compile_error_names_the_target_and_leaves_nothing(tiny):
    project = tiny(files={"tiny.c": f"{TINY}#ifdef __AVX2__\n#error too wide\n#endif\n"})
    message = refusal(project)
    assert "tiny does not compile for x86-64-v3" in message and "too wide" in message
    assert not list(project.glob("build/lib*/*"))


def test_code_that_needs_a_replaced_flag_gets_a_remedy(tiny):
    project = tiny(options="extra_compile_args=['-mavx2']", files={"tiny.c": "int needed = __AVX2__;"})
    message = refusal(project, MSIMD_BUILD_TARGETS="baseline")
    assert "tiny does not compile for x86-64:" in message and "help: if the code needs -mavx2, put" in message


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
    assert "llvmlite" not in loaded and "msimd_build.build" not in loaded
    assert mention or loaded == "msimd_build.backends msimd_build.backends.setuptools"
