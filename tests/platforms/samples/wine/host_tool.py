#!/usr/bin/python3.11 -IS
"""Runs the Linux counterpart of the Windows tool that forward.c stands in for."""

import os
import re
import subprocess
import sys
from pathlib import Path

WINE_HEADERS = Path("/usr/include/wine/wine")
LIBRARIES = Path(os.environ["FORWARD_LIBRARIES"])
TOOLS = {
    "gcc": ["x86_64-w64-mingw32-gcc"],
    "link": ["lld-link-19", f"/LIBPATH:{LIBRARIES}"],
    "cl": [
        *("clang-19", "--driver-mode=cl", "--target=x86_64-pc-windows-msvc", "-fuse-ld=lld", "/GS-", "-D_UCRT"),
        *(f"/imsvc{WINE_HEADERS / folder}" for folder in ("windows", "msvcrt")),
    ],
}
# How cl is asked for its predefined macros, and how clang-cl is.
SPELLINGS = {"/PD": "/clang:-dM", "/EP": "/E"}


def on_linux(argument):
    def root(drive):
        return str(Path(os.environ["WINEPREFIX"], "dosdevices", drive[1].lower()).resolve()).rstrip("/") + "/"

    path = re.sub(r"([CZcz]:)[\\/]", root, SPELLINGS.get(argument, argument)).replace("\\", "/")
    return re.sub("/Include$", "/include", path)  # sysconfig's spelling, and the folder's


log, tool, *arguments = map(on_linux, sys.argv[1:])
with Path(log).open("wb") as output:
    environment = {"PATH": os.defpath, "LIB": LIBRARIES}
    command = [*TOOLS[Path(tool).stem], *arguments]
    sys.exit(subprocess.call(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=environment))
