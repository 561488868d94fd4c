"""The CPU levels of this machine's architecture, lowest first, and those that it can run."""

from msimd_build.targets import host_target, parse_target

HOST = host_target()
_NAMES = {
    "x86_64": ["x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"],
    "aarch64": ["armv8-a", "armv8.2-a", "armv9-a"],
}
LEVELS = [parse_target(name) for name in _NAMES[HOST.arch]] if HOST.arch in _NAMES else [HOST]
RUNNABLE = [level for level in LEVELS if level.features <= HOST.features]
