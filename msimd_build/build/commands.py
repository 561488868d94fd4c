"""The command lines for the code that we compile ourselves: loaders, glue, the runtime and externs."""

import os
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path

from msimd_build.build.externs import is_cxx
from msimd_build.build.flags import plain, target_flags
from msimd_build.build.toolchain import FREE_THREADED, Command, Toolchain, source_argument
from msimd_build.glue.wrapper import RUNTIME
from msimd_build.targets import Target


def runtime_compiler(toolchain: Toolchain, target: Target) -> Command:
    """For C that uses Python's API."""
    includes = [f"-I{folder}" for folder in (RUNTIME, *toolchain.python_includes)]
    # Windows has one pyconfig.h for both kinds of Python.
    threading = ["-DPy_GIL_DISABLED=1"] if FREE_THREADED and toolchain.system in ("windows", "mingw") else []
    options = ["/O2", "/std:c11"] if toolchain.msvc_syntax else ["-O2", "-std=gnu11"]
    return (*_compiler(toolchain, toolchain.cc), *options, *includes, *threading, *target_flags(toolchain, target))


def extern_compiler(toolchain: Toolchain, target: Target, source: Path, *, fp_contract: bool) -> Command:
    compiler = _compiler(toolchain, toolchain.cxx if is_cxx(source) else toolchain.cc)
    if toolchain.msvc_syntax:
        options = ["/O2", "/EHsc", "/std:c++17"] if is_cxx(source) else ["/O2", "/std:c11"]
    else:
        standard = [flag for flag in (toolchain.cxx if is_cxx(source) else toolchain.cc) if flag.startswith("-std=")]
        options = ["-O3", *standard, *relocated(source.parent)]
    return (*compiler, *options, *target_flags(toolchain, target, fp_contract=fp_contract))


def relocated(folder: Path) -> list[str]:
    """Keeps a folder's name out of `__FILE__`, so that the bytes do not depend on where they are built."""
    return [] if "=" in str(folder) else [f"-ffile-prefix-map={folder}=."]


def compile_arguments(toolchain: Toolchain, source: Path, output: Path) -> Command:
    if toolchain.msvc_syntax:
        return ("/c", source_argument(source), f"/Fo{output}")
    return ("-c", "-x", "c++" if is_cxx(source) else "c", str(source), "-o", str(output))


def link_command(
    toolchain: Toolchain, objects: Iterable[Path], output: Path, *, cxx: bool, complete: bool = False
) -> Command:
    """`complete` refuses undefined symbols, even Python's."""
    driver = plain(toolchain.cxx if cxx else toolchain.cc, toolchain)
    flags = plain(toolchain.link_flags, toolchain)
    python_libraries = Path(sys.base_exec_prefix, "libs")
    if toolchain.msvc_syntax:
        options = ("/Brepro", "/INCREMENTAL:NO", f"/LIBPATH:{python_libraries}")
        # A relative path cannot be taken for an option.
        inputs = [str(path) if path.drive else os.path.relpath(path) for path in objects]
        return (*driver, "/nologo", "/LD", "/MD", *inputs, f"/Fe{output}", "/link", *flags, *options)
    match toolchain.system:
        case "linux":
            # Symbols bind within the file, even under RTLD_GLOBAL. auditwheel refuses a file that does not link libc.
            ours = ["-shared", "-Wl,-Bsymbolic", "-Wl,-z,noexecstack", "-pthread", "-Wl,--as-needed", "-lm", "-ldl"]
            ours += ["-Wl,--no-as-needed", "-lc", *(["-Wl,-z,defs"] if complete else [])]
        case "macos":
            ours = ["-bundle", *([] if complete else ["-undefined", "dynamic_lookup"]), *_deployment_target(toolchain)]
        case "mingw" | "windows":
            python = f"python3{sys.version_info.minor}t" if FREE_THREADED else "python3"
            ours = ["-shared", f"-L{python_libraries}", f"-l{python}"]
            reproducible = "-Wl,--no-insert-timestamp,--disable-auto-image-base"
            ours += ["-static", reproducible] if toolchain.system == "mingw" else ["-Wl,/Brepro"]
    return (*driver, *map(str, objects), "-o", str(output), *flags, *ours)


def _compiler(toolchain: Toolchain, command: Command) -> Command:
    if toolchain.msvc_syntax:
        return (*plain(command, toolchain), "/nologo", "/MD", "/utf-8", "/Brepro", "-DNDEBUG")
    placement = [] if toolchain.system in ("windows", "mingw") else ["-fPIC", "-fvisibility=hidden"]
    options = ["-DNDEBUG", "-g0", "-fno-lto", "-fno-fast-math", *placement, *_deployment_target(toolchain)]
    return (*plain(command, toolchain), *options)


def _deployment_target(toolchain: Toolchain) -> list[str]:
    """The compiler reads the variable by itself. Without it, it would assume this machine's macOS, not Python's."""
    name = "MACOSX_DEPLOYMENT_TARGET"
    stated = name in os.environ or any("-version-min=" in flag for flag in toolchain.cc)
    version = sysconfig.get_config_var(name)
    return [f"-mmacosx-version-min={version}"] if toolchain.system == "macos" and version and not stated else []
