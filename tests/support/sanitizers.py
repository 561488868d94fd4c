"""Builds C test programs with sanitizers."""

import platform
import shutil
import subprocess
import sys

from msimd_build.glue.wrapper import RUNTIME


def compile_sanitized(source, sanitizers, folder, *flags):
    """The command that runs the program. Any report makes it fail."""
    program = folder / "checks"
    checks = [f"-fsanitize={sanitizers}", "-fno-sanitize-recover=all", "-Wall", "-Wextra", *flags]
    subprocess.run(["cc", "-O1", "-g", "-pthread", *checks, f"-I{RUNTIME}", source, "-lm", "-o", program], check=True)
    return [*fixed_addresses(), program]


def fixed_addresses():
    """A command's prefix. GCC 12's sanitizers crash at start-up where the kernel randomises 32 bits of each address."""
    setarch = sys.platform == "linux" and shutil.which("setarch")
    fixed = [setarch, platform.machine(), "--addr-no-randomize"]
    allowed = setarch and subprocess.run([*fixed, "true"], capture_output=True).returncode == 0
    return fixed if allowed else []
