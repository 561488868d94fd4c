"""A script that Cargo runs in place of rustc: python rustc_launcher.py FLAGS REPORT RUSTC ARGUMENT...

It puts a target's flags (a JSON list) last on every crate that goes into the module. Cargo passes no `--target` for
build scripts and procedural macros, which run on the builder's CPU, so those stay as they are.
"""

import json
import os
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

_CHOOSES_CPU = re.compile(r"(?:-C|--codegen=)?target[-_](cpu|feature)=(.*)")
_NOT_OF_THE_CPU = ("+crt-static", "-crt-static")


def without_isa(arguments: Sequence[str]) -> list[str]:
    """A later target-cpu would not undo an earlier target-feature."""
    kept: list[str] = []
    for word in arguments:
        match = _CHOOSES_CPU.fullmatch(word)
        if match is None:
            kept.append(word)
            continue
        if not word.startswith("-"):
            kept.pop()  # the -C before it
        kept += [f"-Ctarget-feature={feature}" for feature in match[2].split(",") if feature in _NOT_OF_THE_CPU]
    return kept


def main(flags: str, report: str, *arguments: str) -> None:
    command = list(arguments)
    if any(word.partition("=")[0] == "--target" for word in command):
        command = [*without_isa(command), *json.loads(flags)]
        if "cdylib" in command and "--out-dir" in command:  # the module itself, and not a question of Cargo's
            Path(report).write_bytes(subprocess.run([*command, "--print=cfg"], capture_output=True).stdout)
    os.execvp(command[0], command)


if __name__ == "__main__":
    main(*sys.argv[1:])
