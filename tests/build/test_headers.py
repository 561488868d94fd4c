"""However an extern finds a header, nothing built from the old one is used after a change."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from support import compilers
from support.daily import evaluate, msimd
from support.kernels import kernel_source
from support.projects import build_sdist, build_wheel, edit, pyproject, python, write_files, x86_only

from msimd_build import compiler
from msimd_build.build import find_toolchains
from msimd_build.build.headers import headers_of
from msimd_build.build.origins import build_dependencies, cache_inputs, origin_of, watched_files
from msimd_build.compiler.interface import KernelSource
from msimd_build.runtime.cache import first_changed
from msimd_build.targets import floor, host_arch, parse_target

MODULE = 'from msimd_build.lang import extern\n@extern("e.c")\ndef value() -> int: ...\n'
BODY = '#include <stdint.h>\n#include "c.h"\nint64_t value(void) { return C; }\n'


def names(paths):
    return {path.name for path in paths}


def scanned(folder, targets=None):
    interface = compiler.describe(KernelSource("k", folder / "k.py"), targets or [floor(host_arch())])
    return interface, headers_of(interface, find_toolchains(), fp_contract=False)


@pytest.mark.parametrize("name", compilers.COMMANDS)
def test_each_compiler_tells_what_it_read(name):
    body = '#include <stdint.h>\n#include <angled.h>\n#define NAME "größe 1.h"\n#include NAME\n#line 9 "nowhere.y"\n'
    files = {"e.c": body + "#if 0\n#include <unread.h>\n#endif\n", "in c/angled.h": "", "in c/unread.h": ""}
    source = kernel_source(MODULE, files=files | {"größe 1.h": b"\xef\xbb\xbf/* caf\xe9 */\r\n"})
    folders = {source.path.with_name("in c"), source.path.with_name("absent")}
    toolchain = compilers.toolchain(name, *(f"-I{folder}" for folder in folders))
    headers = headers_of(compiler.describe(source, [floor(toolchain.arch)]), [toolchain], fp_contract=False)
    assert names(headers.own) == {"e.c", "angled.h", "größe 1.h"}
    assert "stdint.h" in names(headers.system)
    assert headers.folders.own == folders


@x86_only
def test_every_target_counts(tmp_path):
    body = '#ifdef __AVX2__\n#define NAME "wide.h"\n#else\n#define NAME "narrow.h"\n#endif\n#include NAME\n'
    write_files(tmp_path, {"k.py": MODULE, "e.c": body, "wide.h": "", "narrow.h": ""})
    interface, headers = scanned(tmp_path, [parse_target("x86-64-v3"), parse_target("x86-64")])
    assert names(build_dependencies(interface, headers)) >= {"k.py", "e.c", "wide.h", "narrow.h"}


@pytest.mark.parametrize(
    ("change", "is_seen"),
    [
        ("second/c.h", True),
        ("first/c.h", True),
        ("absent/c.h", True),
        ("src/c.h", True),
        ("first/stdint.h", True),
        ("first/deep/d.h", True),
        ("variable/v.h", True),
        ("second/optional.h", True),
        ("src/table.bin", True),
        ("first/other.h", False),
        ("src/notes.txt", False),
    ],
)
def test_what_makes_a_build_stale(tmp_path, monkeypatch, change, is_seen):
    more = "#include <deep/d.h>\n#include <v.h>\n#if __has_include(<optional.h>)\n#endif\n"
    more += r'__asm__(".incbin \"table.bin\"");'
    empty = ["first/a.h", "second/c.h", "second/deep/d.h", "variable/v.h", "src/table.bin"]
    write_files(tmp_path, {"src/k.py": MODULE, "src/e.c": BODY + more, **dict.fromkeys(empty, "")})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CPPFLAGS", "-Iabsent -I first -isystem second")
    monkeypatch.setenv("CPATH", str(tmp_path / "variable"))
    interface, headers = scanned(tmp_path / "src")
    folder = str(tmp_path / "src")
    records = [cache_inputs(interface, headers, folder)[0], watched_files(interface, headers, "relative")]
    assert [first_changed(folder, record) for record in records] == [None, None]
    write_files(tmp_path, {change: "/* new */"})
    assert [bool(first_changed(folder, record)) for record in records] == [is_seen, is_seen]


@x86_only
@pytest.mark.parametrize("change", ["usr/include/c.h", "usr/local/include/c.h"])
def test_the_cache_follows_the_systems_headers(tmp_path, monkeypatch, change):
    files = {"src/k.py": MODULE, "src/e.c": "#include <c.h>", "usr/include/c.h": "", "usr/local/include/a.h": ""}
    write_files(tmp_path, files)
    os.utime(tmp_path / "usr/local/include", (0, 0))
    monkeypatch.setenv("CPPFLAGS", f"--sysroot={tmp_path}")
    interface, headers = scanned(tmp_path / "src")
    inputs, place = cache_inputs(interface, headers, str(tmp_path / "src"))
    assert (names(headers.system), place, first_changed(str(tmp_path / "src"), inputs)) == ({"c.h"}, [], None)
    write_files(tmp_path, {change: "/* new */"})
    assert first_changed(str(tmp_path / "src"), inputs)


def test_a_cached_import(tmp_path):
    headers = {f"{name}/inc/c.h": f"#define C {number}" for number, name in enumerate(["one", "two"], 1)}
    write_files(tmp_path, {"src/k.py": MODULE, "src/e.c": BODY, **headers})

    def imported(cwd="one", **variables):
        """The value, and whether anything was compiled."""
        variables = {"PYTHONPATH": tmp_path / "src", "CPPFLAGS": "-Iinc", **variables}
        return evaluate("import k, sys", "[k.value(), 'subprocess' in sys.modules]", cwd=tmp_path / cwd, **variables)

    assert [imported(), imported()] == [[1, True], [1, False]]
    assert imported("two") == [2, True]
    edit(tmp_path / "one/inc/c.h", "1", "3")
    assert [imported(), imported("two")] == [[3, True], [2, False]]


@pytest.mark.rig
def test_a_cached_import_with_cpath_and_a_copy_of_the_project(tmp_path):
    write_files(tmp_path, {"a/k.py": MODULE, "a/e.c": BODY, "a/inc/c.h": "#define C 1", "inc/c.h": "#define C 2"})
    for folder, value in [("a/inc", 1), ("inc", 2)]:
        assert evaluate("import k", "k.value()", cwd=tmp_path / "a", CPATH=tmp_path / folder) == value
    write_files(shutil.copytree(tmp_path / "a", tmp_path / "b"), {"c.h": "#define C 3"})
    assert evaluate("import k", "k.value()", cwd=tmp_path / "b", CPATH=tmp_path / "inc") == 3


def test_an_in_place_build(tmp_path, capsys, monkeypatch):
    files = {"pyproject.toml": pyproject("targets = []"), "k.py": MODULE, "e.c": BODY, "inc/c.h": "#define C 1"}
    monkeypatch.chdir(write_files(tmp_path / "project", files))
    monkeypatch.setenv("CPPFLAGS", f"-I{Path.cwd() / 'inc'}")
    msimd(capsys, "build", "--in-place")
    monkeypatch.chdir(Path.cwd().rename(tmp_path / "moved"))
    assert evaluate("import k", "k.value()", "-S", PYTHONPATH="") == 1
    edit(Path.cwd() / "inc/c.h", "1", "2")
    assert "c.h has changed" in python("-S", "-c", "import k", PYTHONPATH="").stdout


def test_an_edit_is_compiled_with_the_flags_and_libraries_of_the_install(tmp_path, capsys, monkeypatch):
    body = "#ifndef GAIN\n#define GAIN 1\n#endif\nint offset(void);\n" + BODY.replace("C;", "GAIN * C + offset();")
    files = {"pyproject.toml": pyproject("targets = []"), "k.py": MODULE, "e.c": body, "inc/c.h": "#define C 1"}
    project = write_files(tmp_path / "project", files)

    def make_library(offset):
        write_files(project, {"lib/offset.c": f"int offset(void) {{ return {offset}; }}"})
        subprocess.run("cc -fPIC -c offset.c && ar r liboffset.a offset.o", shell=True, cwd=project / "lib", check=True)

    make_library(100)
    with monkeypatch.context() as patch:
        patch.chdir(project)
        for name, value in {"CPPFLAGS": "-DGAIN=10", "CPATH": "inc", "LDFLAGS": "-Llib -loffset"}.items():
            patch.setenv(name, value)
        msimd(capsys, "build", "--in-place")
    make_library(200)
    assert evaluate("import k", "k.value()", cwd=tmp_path, PYTHONPATH=project) == 210
    make_library(300)  # This time it is the cache that must notice.
    assert evaluate("import k", "k.value()", cwd=tmp_path, PYTHONPATH=project) == 310


def test_an_editable_install_outlives_its_build_environment(tmp_path, monkeypatch):
    write_files(tmp_path, {"src/k.py": MODULE, "src/e.c": BODY, "env/site-packages/library/c.h": ""})
    monkeypatch.setenv("CPPFLAGS", f"-I{tmp_path}/env/site-packages/library")
    watched = watched_files(*scanned(tmp_path / "src"), "relative")
    shutil.rmtree(tmp_path / "env")
    assert not first_changed(str(tmp_path / "src"), watched)


def test_the_origin_has_the_headers_and_the_macros_that_they_use(tmp_path, monkeypatch):
    headers = {"a/c.h": "#define C GAIN", "copy/c.h": "#define C GAIN", "b/c.h": "#define C -GAIN"}
    monkeypatch.chdir(write_files(tmp_path, {"k.py": MODULE, "e.c": BODY, **headers}))

    def origin(flags):
        monkeypatch.setenv("CPPFLAGS", flags)
        return origin_of(*scanned(tmp_path), fp_contract=False)

    assert origin("-Ia -DGAIN=1") == origin("-Icopy -D GAIN=1 -DUNUSED")
    assert len({origin("-Ia -DGAIN=1"), origin("-Ia -DGAIN=2"), origin("-Ib -DGAIN=1")}) == 3


@pytest.mark.parametrize("has_library", [True, False])
def test_the_sdist(tmp_path, has_library):
    body = '#include <library.h>\n#include <installed.h>\n#include <gain.h>\n#define NAME "named.h"\n#include NAME\n'
    headers = ["inc/arm.h", "inc/unused.h", "src/pkg/named.h", "env/site-packages/installed.h"]
    files = {"pyproject.toml": pyproject("targets = []"), "src/pkg/__init__.py": "", "src/pkg/k.py": MODULE}
    files |= {"src/pkg/e.c": body, "inc/gain.h": "#ifdef ELSEWHERE\n#include <arm.h>\n#endif\n"}
    project = write_files(tmp_path / "project", files | dict.fromkeys(headers, ""))
    write_files(tmp_path, {"outside/library.h": ""} if has_library else {})
    sdist = build_sdist(project, CPPFLAGS="-Iinc -I../outside -Ienv/site-packages")
    assert names(sdist.rglob("*.[ch]")) == {"e.c", "gain.h", "arm.h", *(["named.h"] if has_library else [])}


@pytest.mark.rig
def test_native_needs_the_header_that_the_wheel_was_built_with(tmp_path, capsys, monkeypatch):
    files = {"pyproject.toml": pyproject("targets = []\nnative = true"), "src/pkg/__init__.py": ""}
    files |= {"src/pkg/k.py": MODULE, "src/pkg/e.c": BODY, "src/pkg/inc/c.h": "#define C 1", "other/c.h": "#define C 2"}
    project = write_files(tmp_path / "project", files)
    package = build_wheel(project, CPPFLAGS="-Isrc/pkg/inc").site / "pkg"
    monkeypatch.setenv("CPPFLAGS", f"-I{project / 'other'}")
    assert "is not what it was built from" in msimd(capsys, "native", package, status=1)
    monkeypatch.setenv("CPPFLAGS", f"-I{package / 'inc'}")
    msimd(capsys, "native", package)
    assert evaluate("from pkg import k", "k.value()", PYTHONPATH=package.parent) == 1
