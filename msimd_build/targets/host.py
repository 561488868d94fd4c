"""What this machine is, and what it can run."""

import platform
import sys
from functools import cache

from msimd_build.targets.features import AARCH64, X86_64, architecture
from msimd_build.targets.target import Target, floor, on_system

HOST_SYSTEM = {"darwin": "macos", "win32": "windows"}.get(sys.platform, "linux")


def host_arch() -> str:
    """The architecture of this interpreter, which under an emulator, or in 32 bits, is not the machine's."""
    if sys.platform == "win32":
        name = "arm64" if "ARM64" in sys.version else "amd64"
    else:
        name = platform.machine()
    name = architecture(name).name
    return name if sys.maxsize > 2**32 else {X86_64.name: "i686", AARCH64.name: "armv7l"}.get(name, name)


@cache
def host_target() -> Target:
    """Every feature that both this CPU and the operating system support. MSIMD_* variables play no part."""
    from msimd_build.targets import probe  # It needs ctypes, which some Pythons lack and a build does not need.

    table = architecture(host_arch())
    reported = probe.x86_reporter() if table is X86_64 else probe.arm_reports
    usable = set(on_system([floor(table.name)], HOST_SYSTEM)[0].features)
    for feature in table.table:
        if usable.issuperset(feature.implies) and reported(feature):
            usable.add(feature.name)
    return Target(table.name, frozenset(usable))
