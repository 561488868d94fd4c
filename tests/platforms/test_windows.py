"""Wheels built and run by a Windows CPython under Wine.

Its compilers are Linux programs behind a stand-in: MinGW's GCC as `gcc`, and clang-cl and lld-link, with Wine's headers
and import libraries, as `cl` and `link`.
"""

import functools
import importlib.util
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from support.kernels import new_folder
from support.levels import RUNNABLE
from support.projects import TWICE, pyproject, write_files
from support.rigs import (
    PORTABLE,
    SAMPLES,
    assert_sound,
    build_in,
    copy_of,
    expected_digests,
    plugin,
    results,
    rig,
    run,
    unpacked,
)

from msimd_build.glue.loader_table import loader_source
from msimd_build.glue.wrapper import RUNTIME
from msimd_build.targets import floor

pytestmark = pytest.mark.rig

MINGW = "x86_64-w64-mingw32-gcc"
WINE_LIBRARIES = Path("/usr/lib/x86_64-linux-gnu/wine/x86_64-windows")
WIDEST = {"x86-64": "floor", "x86-64-v3": "avx2", "x86-64-v4": "avx512f"}
TARGETS = [level.name for level in RUNNABLE if level.name in WIDEST]
COMPILERS = ["msvc", "mingw32"]


def on_windows(path):
    return "Z:" + str(path).replace("/", "\\")


def python():
    return ("wine", rig("windows") / "python/python.exe")


def with_us():
    return ";".join(map(on_windows, [plugin(), rig("windows") / "site"]))


def wine():
    return {"WINEPREFIX": str(rig("windows") / "wine"), "WINEDEBUG": "-all", "LC_ALL": "C.UTF-8"}


@pytest.fixture(scope="module", autouse=True)
def warm_wine():
    """Otherwise each command boots Wine, and waits until its services, which hold the pipes, have stopped."""
    for command in (["wineserver", "--persistent=20"], ["wine", "cmd", "/c", "exit"]):
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
        subprocess.run(command, env=os.environ | wine(), timeout=600, **streams)


@functools.cache
def tools():
    """The variables that put the stand-ins on Wine's PATH."""
    folder = new_folder()
    run(MINGW, "-municode", SAMPLES / "wine/forward.c", "-o", folder / "gcc.exe")
    for name in ("cl", "link"):
        shutil.copy(folder / "gcc.exe", folder / f"{name}.exe")
    run("clang-19", "--target=x86_64-pc-windows-msvc", "-c", SAMPLES / "wine/startup.c", cwd=folder)
    imports = [WINE_LIBRARIES / f"lib{name}.a" for name in ("ucrtbase", "kernel32", "ntdll")]
    run("llvm-ar-19", "qL", "msvcrt.lib", "startup.o", *imports, cwd=folder)
    for name in ("oldnames", "uuid"):
        run("llvm-ar-19", "qc", f"{name}.lib", cwd=folder)
    return {
        "WINEPATH": on_windows(folder),
        "FORWARD_TO": SAMPLES / "wine/host_tool.py",
        "FORWARD_LIBRARIES": folder,
        "DISTUTILS_USE_SDK": 1,
    }


@functools.cache
def wheel(compiler):
    project = copy_of(PORTABLE, "größe 1")
    (project / "setup.cfg").write_text(f"[build]\ncompiler = {compiler}\n")
    return build_in(project, python(), PYTHONPATH=with_us(), **wine(), **tools())


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("compiler", COMPILERS)
def test_each_variant_gives_the_same_bits_as_here(compiler, target):
    report = results(unpacked(wheel(compiler), "naïve 目录"), python(), MSIMD_TARGET=target, **wine())
    assert (report["target"], report["plain"], report["digests"]) == (target, WIDEST[target], expected_digests())


@pytest.mark.parametrize("compiler", COMPILERS)
def test_the_wheel_is_tagged_and_sound(compiler):
    assert wheel(compiler).name.endswith("-cp311-abi3-win_amd64.whl")
    assert_sound(wheel(compiler))


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_stable_abi_wheel_is_not_tied_to_one_python(compiler):
    package = unpacked(wheel(compiler)) / "portable"
    for path in [*package.glob("kernels*.pyd"), package / "plain.pyd"]:  # setuptools links plain's variants.
        imports = run("llvm-readobj-19", "--coff-imports", path).lower()
        assert "python3.dll" in imports and "python311.dll" not in imports, path.name


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_variable_set_by_python_is_seen(compiler):
    code = "import os; os.environ['MSIMD_TARGET'] = 'baseline'; from portable import plain; print(plain.describe()[0])"
    assert run(*python(), "-c", code, cwd=unpacked(wheel(compiler)), **wine()).strip() == "floor"


def test_a_variants_dlls_are_sought_as_an_extensions_are():
    site, elsewhere = unpacked(wheel("msvc")), new_folder()
    (elsewhere / "vendor.c").write_text("int vendored_answer(void) { return 42; }")
    run(MINGW, "-shared", "vendor.c", "-o", "vendor.dll", cwd=elsewhere)
    home = rig("windows") / "python"
    inputs = [PORTABLE / "plain.c", f"-I{home}/include", home / "libs/python3.lib", elsewhere / "vendor.dll"]
    run(
        MINGW, "-shared", "-DVENDORED", "-DPy_LIMITED_API=0x030B0000", *inputs, "-o", site / "portable/plain.x86-64.pyd"
    )

    def answer(first="pass", **options):
        code = f"{first}; from portable import plain; print(plain.describe()[1])"
        return run(*python(), "-c", code, cwd=site, MSIMD_TARGET="baseline", **wine(), **options).strip()

    assert "cannot load its x86-64 variant: plain.x86-64.pyd" in answer(status=1, WINEPATH=on_windows(elsewhere))
    assert answer(f"import os; os.add_dll_directory({on_windows(elsewhere)!r})") == "42"
    shutil.copy(elsewhere / "vendor.dll", site / "portable")
    assert answer() == "42"


def test_a_cross_build_links_the_python_in_library_dirs():
    """As cibuildwheel builds for win-arm64. Here the other Python's library differs only in the name of its DLL."""
    library = (rig("windows") / "python/libs/python3.lib").read_bytes().replace(b"python3.dll", b"another.dll")
    libraries = write_files(new_folder(), {"python3.lib": library})
    files = {"pyproject.toml": pyproject("targets = []"), "twice.py": TWICE}
    files["setup.cfg"] = f"[build_ext]\nlibrary_dirs = {on_windows(libraries)}\n"
    built = build_in(write_files(new_folder(), files), python(), PYTHONPATH=with_us(), **wine(), **tools())
    for name in ("twice.pyd", "twice.x86-64.pyd"):
        imports = run("llvm-readobj-19", "--coff-imports", unpacked(built) / name)
        assert "another.dll" in imports and "python3.dll" not in imports


def visual_studio():
    """A Program Files in which vswhere and vcvarsall.bat lead to the stand-ins, and to a header."""
    programs, home = new_folder(), new_folder() / "Visual Studio (2022)"
    (installer := programs / "Microsoft Visual Studio/Installer").mkdir(parents=True)
    write_files(
        installer, {"vswhere.c": f"int puts(const char *); int main() {{ puts({json.dumps(on_windows(home))}); }}"}
    )
    run(MINGW, "vswhere.c", "-o", "vswhere.exe", cwd=installer)
    script = [
        "@if not %1==x64 exit /b 1",
        f"@set PATH={tools()['WINEPATH']};%PATH%",
        f"@set INCLUDE={on_windows(home / 'include')};",
    ]
    files = {"VC/Auxiliary/Build/vcvarsall.bat": "\r\n".join(script).encode(), "include/sdk.h": "#define SEVEN 7"}
    write_files(home, files)
    return programs


def test_compiling_on_demand_in_an_ordinary_terminal_with_a_cache_outside_the_profile():
    source = """
        from msimd_build.lang import extern, kernel, parallel

        @extern("seven.c")
        def seven() -> int: ...

        @kernel
        def total(n: int) -> int:
            result = 0
            for i in parallel(n):
                result += seven()
            return result
    """
    extern = "#include <sdk.h>\nlong long seven(void) { return SEVEN; }"
    folder = write_files(new_folder(), {"sevens.py": source, "seven.c": extern})
    shutil.copy(importlib.util.find_spec("threadpoolctl").origin, folder)
    variables = {name: value for name, value in tools().items() if name.startswith("FORWARD")} | wine()
    variables |= {"PYTHONPATH": with_us(), "MSIMD_CACHE_DIR": on_windows(folder / "cache"), "MSIMD_DEBUG": 1}
    code = f"""if True:
        import os, sys; sys.stderr = sys.stdout; os.environ["ProgramFiles(x86)"] = {on_windows(visual_studio())!r}
        import sevens, threadpoolctl
        threadpoolctl.threadpool_limits(1)
        print("result", sevens.total(3), sevens.__msimd_get_num_threads__())
    """
    first, second = (run(*python(), "-c", code, cwd=folder, MSIMD_NUM_THREADS=3, **variables) for _ in range(2))
    assert "compiling for" in first and "result 21 1" in first
    assert "compiling for" not in second and "result 21 1" in second

    (folder / "cache/v1").chmod(0o777)  # which Wine shows as an entry for Everyone
    code = "from msimd_build.runtime import cache; print(cache.is_private(cache.cache_folder()))"
    assert run(*python(), "-c", code, **variables).strip() == "False"


def test_python_reads_the_same_cpu_as_here():
    code = "from msimd_build.targets import host_target; print(host_target().level)"
    assert run(*python(), "-c", code, cwd=plugin(), **wine()).strip() == RUNNABLE[-1].name


@pytest.mark.parametrize(
    ("arch", "environment"), [("x86_64", "gnu"), ("x86_64", "msvc"), ("aarch64", "msvc"), ("i686", "msvc")]
)
def test_the_loader_compiles_without_warnings(arch, environment, tmp_path):
    (tmp_path / "table.c").write_text(loader_source("fast", "fast.pyd", [floor(arch)]))
    headers = [f"-isystem/usr/include/wine/wine/{name}" for name in ("windows", "msvcrt")]
    compiler = [MINGW] if environment == "gnu" else ["clang-19", f"--target={arch}-pc-windows-msvc", *headers]
    includes = [f"-I{RUNTIME}", f"-isystem{rig('windows')}/python/include"]
    run(*compiler, *includes, "-Wall", "-Wextra", "-Werror", "-c", "table.c", cwd=tmp_path)
