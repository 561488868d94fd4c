"""Finds Microsoft's compiler from an ordinary terminal, where it is not on PATH and does not know its own headers."""

import functools
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from msimd_build.errors import error
from msimd_build.targets import host_arch

# For each architecture: its name in Visual Studio, and the component that builds for it.
_PLATFORMS = {"x86_64": ("x64", "x86.x64"), "i686": ("x86", "x86.x64"), "aarch64": ("arm64", "ARM64")}


@dataclass(frozen=True)
class Msvc:
    cl: tuple[str, ...]  # with the folders of its headers
    link_flags: tuple[str, ...]
    search_path: str


@functools.cache
def find_msvc() -> Msvc | None:
    """For this Python's architecture. None if `cl` on PATH is that already, or if Visual Studio has none."""
    platform, component = _PLATFORMS[host_arch()]
    # The plain "Developer Command Prompt" has the 32-bit compiler.
    if shutil.which("cl") and os.environ.get("VSCMD_ARG_TGT_ARCH", platform) == platform:
        return None
    if not (home := _newest_installation(f"Microsoft.VisualStudio.Component.VC.Tools.{component}")):
        return None
    script = Path(home, "VC/Auxiliary/Build/vcvarsall.bat")
    variables = _variables_after(script, platform)
    cl = shutil.which("cl.exe", path=variables.get("PATH", ""))
    if not cl:
        raise error(f"{script} {platform} does not set up a compiler", "repair it with the Visual Studio Installer")
    includes, libraries = ([*filter(None, variables.get(name, "").split(";"))] for name in ("INCLUDE", "LIB"))
    return Msvc(
        (cl, *(f"-I{folder}" for folder in includes)),
        tuple(f"/LIBPATH:{folder}" for folder in libraries),
        variables["PATH"],
    )


def _newest_installation(component: str) -> str:
    programs = os.environ.get("PROGRAMFILES(X86)") or os.environ.get("PROGRAMFILES", "")
    vswhere = Path(programs, "Microsoft Visual Studio/Installer/vswhere.exe")
    if not vswhere.is_file():
        return ""
    wanted = ["-latest", "-prerelease", "-products", "*", "-requires", component]
    command = [str(vswhere), *wanted, "-property", "installationPath", "-utf8"]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).stdout.decode().strip()


def _variables_after(script: Path, argument: str) -> dict[str, str]:
    command = f'cmd /d /u /s /c ""{script}" {argument} >nul && set"'  # /u makes the output UTF-16.
    output = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).stdout
    lines = (line.partition("=") for line in output.decode("utf-16-le", "replace").splitlines())
    return {name.upper(): value for name, _, value in lines}
