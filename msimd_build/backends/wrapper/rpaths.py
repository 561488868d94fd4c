"""Reads the folders in which a binary looks for its libraries."""

import re
import shutil
import subprocess
from pathlib import Path

from msimd_build.build.programs import failure


def rpaths_of(binary: Path) -> list[str] | None:
    """None without the program that meson-python uses too, for then it cannot have changed them."""
    with binary.open("rb") as file:
        is_elf = file.read(4) == b"\x7fELF"
    command = ["patchelf", "--print-rpath"] if is_elf else ["otool", "-l"]
    if not shutil.which(command[0]):
        return None
    result = subprocess.run([*command, str(binary)], capture_output=True, text=True)
    if result.returncode:
        raise failure(f"cannot read the run paths of {binary.name}", result)
    if is_elf:
        return [folder for folder in result.stdout.rstrip("\n").split(":") if folder]
    return re.findall(r"cmd LC_RPATH\n.*\n\s*path (.*) \(offset \d+\)", result.stdout)
