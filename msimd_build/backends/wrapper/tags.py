"""The tag of a wheel that has gained our binaries."""

import itertools
import os
import re
import sys
import sysconfig
from collections.abc import Sequence
from typing import NamedTuple

from msimd_build.backends.wrapper.log import note
from msimd_build.build import Project, Toolchain
from msimd_build.targets import architecture

_WINDOWS = {"x86_64": "win_amd64", "aarch64": "win_arm64", "i686": "win32"}
_FIRST_ARM_MACOS = (11, 0)


class Tag(NamedTuple):
    """Each part may hold several values, joined by dots."""

    python: str
    abi: str
    platform: str

    def __str__(self) -> str:
        return "-".join(self)

    def expanded(self) -> list[str]:
        return ["-".join(parts) for parts in itertools.product(*(part.split(".") for part in self))]


def final_tag(stated: Tag, project: Project, toolchains: Sequence[Toolchain]) -> Tag:
    """`stated` is the inner backend's."""
    python, abi = project.wheel_tag(*(this_python() if stated.abi == "none" else stated[:2]))
    if abi == stated.abi and python != stated.python:
        note(f"the wheel is tagged {python}-abi3, not {stated.python}-abi3, since the loader needs that Python")
    if stated.platform == "any":
        return Tag(python, abi, _platform(toolchains))
    if portable := re.match(r"(?:many|musl)linux(?:_\d+_\d+|\d+)_(\w+)", stated.platform):
        note(f"{stated.platform} was checked without our binaries: run `auditwheel repair` to get that tag back")
        return Tag(python, abi, f"linux_{portable[1]}")
    return Tag(python, abi, stated.platform)


def this_python() -> tuple[str, str]:
    """Its Python tag and its ABI tag."""
    python = f"cp{sys.version_info.major}{sys.version_info.minor}"
    return python, python + ("t" if sysconfig.get_config_var("Py_GIL_DISABLED") else "")


def _platform(toolchains: Sequence[Toolchain]) -> str:
    """From what the compiler builds for, so that a cross build is tagged as one."""
    own, arch = re.sub(r"[-. ]", "_", sysconfig.get_platform()).lower(), toolchains[0].arch
    match toolchains[0].system:
        case "macos":
            return _macos([each.arch for each in toolchains])
        case "windows" | "mingw":
            return own if own.startswith("mingw") else _WINDOWS[arch]
    system, _, machine = own.partition("_")
    return own if system != "linux" or architecture(machine).name == arch else f"linux_{arch}"


def _macos(archs: Sequence[str]) -> str:
    variable = "MACOSX_DEPLOYMENT_TARGET"
    stated = os.environ.get(variable) or sysconfig.get_config_var(variable) or "11"
    major, minor, *_ = map(int, [*str(stated).split("."), "0"])
    if list(archs) == ["aarch64"]:
        major, minor = max((major, minor), _FIRST_ARM_MACOS)
    machine = "universal2" if len(archs) > 1 else "arm64" if archs[0] == "aarch64" else archs[0]
    return f"macosx_{major}_{minor if major == 10 else 0}_{machine}"  # Since macOS 11, installers know only majors.
