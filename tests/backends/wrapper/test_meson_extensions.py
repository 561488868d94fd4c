"""`extensions` under meson-python."""

import pytest
from support.projects import (
    HOSTILE_FLAGS,
    TINY,
    build_wheel,
    compiler_wrapper,
    program,
    python,
    refusal,
    succeeded,
    write_files,
    x86_only,
)
from support.tools import require
from support.wrapped import MESON_START, TOOLS, TWO_TARGETS, assert_record_is_right, wrapped_pyproject

pytestmark = x86_only

LEVEL = "#ifdef __AVX2__\n#define LEVEL 3\n#else\n#define LEVEL 1\n#endif\n"


def meson_project(folder, build, files=(), table=TWO_TARGETS):
    text = wrapped_pyproject("meson-python", f'extensions = ["*"]\n{table}')
    return write_files(
        folder / "a project",
        {"pyproject.toml": text, "meson.build": MESON_START + build, "tiny.c": TINY, **dict(files)},
    )


def test_a_module_with_its_static_libraries_and_a_generator(tmp_path):
    """The generator shares a library with the module, and prints the level that it was itself built for."""
    build = """
inner = static_library('inner', 'inner.c', c_args: '-mavx2')
plain = static_library('plain', 'plain.c')
generator = executable('generator', 'generator.c', link_with: plain)
header = custom_target(output: 'generated.h', command: generator, capture: true)
outer = static_library('outer', 'outer.c', header, link_with: [inner, plain])
py.extension_module('tiny', 'tiny.c', c_args: '-DEXTRA=outer', link_whole: outer, install: true)
"""
    files = {
        "inner.c": LEVEL + "int inner(void) { return LEVEL; }",
        "plain.c": LEVEL + "int plain(void) { return LEVEL; }",
        "generator.c": '#include <stdio.h>\nint plain(void);\nint main(void) { printf("#define RAN %d\\n", plain()); }',
        "outer.c": '#include "generated.h"\nint inner(void), plain(void);\n'
        "int outer(void) { return 100 * RAN + 10 * plain() + inner(); }",
    }
    wheel = build_wheel(meson_project(tmp_path, build, files), **TOOLS)
    assert "tiny: each target's own flags replace -mavx2" in wheel.log
    assert_record_is_right(wheel.path)
    levels = ("import tiny", "[tiny.level, tiny.extra]")
    assert wheel.evaluate(*levels, cpu="Nehalem") == [1, 111]
    assert wheel.evaluate(*levels, cpu="Haswell") == [3, 133]


def test_a_compiler_that_adds_flags_behind_ours_is_caught(tmp_path):
    project = meson_project(tmp_path, "py.extension_module('tiny', 'tiny.c', install: true)")
    compiler = compiler_wrapper(tmp_path / "cc", 'exec gcc "$@" -mavx2')
    assert "avx2 in the code for x86-64, which could crash" in refusal(project, CC=compiler, **TOOLS)


@pytest.mark.rig
def test_code_that_needs_its_flags_is_refused_with_advice(tmp_path):
    files = {"wide.c": "#include <immintrin.h>\n__m256i add(__m256i a) { return _mm256_add_epi32(a, a); }"}
    build = "py.extension_module('tiny', 'tiny.c', 'wide.c', c_args: '-mavx2', install: true)"
    message = refusal(meson_project(tmp_path, build, files), **TOOLS)
    assert "wide.c does not compile for x86-64" in message and "if the code needs -mavx2" in message


@pytest.mark.rig
@pytest.mark.parametrize(("cc", "cxx"), [("gcc", "g++"), ("clang-19", "clang++-19")])
def test_cxx_cython_and_a_shared_library_under_hostile_flags(tmp_path, cc, cxx):
    build = """
add_languages('cpp', 'cython', native: false)
shared = shared_library('shared', 'shared.c', c_args: ['-march=x86-64', '-mno-sse3'], link_args: '-fno-fast-math',
                        install: true)
py.extension_module('tiny', 'tiny.c', 'extra.cpp', c_args: '-DEXTRA=extra', cpp_pch: 'pch/all.hpp', link_with: shared,
                    subdir: 'sample', install: true)
py.extension_module('cy', 'cy.pyx', subdir: 'sample', install: true)
"""
    files = {
        "shared.c": "int shared(void) { return 70; }",
        "pch/all.hpp": f"#include <cstring>\n#include <string>\n{LEVEL}",
        "extra.cpp": 'extern "C" int shared(); const char *file = __FILE__;\n'
        'extern "C" int extra() { return shared() + std::stoi(std::to_string(LEVEL)); }',
        "level.h": LEVEL,
        "cy.pyx": 'cdef extern from "level.h":\n    int LEVEL\nlevel = LEVEL\n',
    }
    hostile = HOSTILE_FLAGS if cc == "gcc" else HOSTILE_FLAGS.replace("-flto", "")  # Clang's needs another linker.
    flags = {"CC": require(cc), "CXX": require(cxx), "CFLAGS": hostile, "CXXFLAGS": hostile, **TOOLS}
    wheel = build_wheel(meson_project(tmp_path, build, files), **flags)
    levels = ("from sample import cy, tiny", "[cy.level, tiny.level, tiny.extra]")
    assert wheel.evaluate(*levels, cpu="Nehalem") == [1, 1, 71]
    assert wheel.evaluate(*levels, cpu="Haswell") == [3, 3, 73]
    (variant,) = wheel.site.glob("sample/tiny.x86-64-v3.*")
    assert succeeded(program("patchelf", "--print-rpath", variant, **TOOLS)) == "$ORIGIN/../.sample.mesonpy.libs\n"
    succeeded(python("-m", "msimd_build", "check", wheel.path))

    again = build_wheel(meson_project(tmp_path / "deeper/down", build, files), **flags)
    assert [name for name, content in again.binaries.items() if content != wheel.binaries[name]] == []


@pytest.mark.rig
def test_a_build_folder_of_the_builders_own_is_used_and_left_sound(tmp_path):
    project = meson_project(tmp_path, "py.extension_module('tiny', 'tiny.c', install: true)")
    settings = {"build-dir": "kept", "setup-args": "-Dc_args=-DEXTRA=getpid"}
    code = f"import msimd_build.backend as b; b.build_wheel('../out', {settings})"
    succeeded(python("-c", code, cwd=project, **TOOLS))
    check = "import os, tiny; print(tiny.level, tiny.extra == os.getpid())"
    assert succeeded(python("-c", check, cwd=project / "kept")) == "1 True\n"
    assert "no work to do" in succeeded(program("ninja", "-C", project / "kept", **TOOLS))


@pytest.mark.rig
def test_a_module_that_another_links_against_stays_ordinary(tmp_path):
    build = """
core = py.extension_module('core', 'core.c', gnu_symbol_visibility: 'default', install: true)
py.extension_module('tiny', 'tiny.c', c_args: '-DEXTRA=shared', link_with: core, install: true,
                    install_rpath: '$ORIGIN')
"""
    core = TINY.replace("tiny", "core") + "int shared(void) { return LEVEL; }"
    wheel = build_wheel(meson_project(tmp_path, build, {"core.c": core}), **TOOLS)
    assert "core is built for the baseline only, since tiny links against it" in wheel.log
    assert wheel.evaluate("import tiny, core", "[tiny.level, tiny.extra, core.level]", cpu="Haswell") == [3, 1, 1]
