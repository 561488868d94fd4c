"""Recognises a fault of qemu's own: version 7.2 reads the lanes that a masked load leaves out, and real CPUs do not.

The emulated process records the instruction at which it gets SIGSEGV, and the supervisor looks at that.
"""

import ctypes
import mmap
import os
import re
import signal
import struct
from pathlib import Path

_FILE = "faulting-instruction"
_MASKED_LOAD = re.compile(rb"\xc4..[\x2c\x2d\x8c]", re.DOTALL)  # vmaskmovps, vmaskmovpd, vpmaskmovd and vpmaskmovq
_MAP_0F38 = 2
_SA_SIGINFO, _SA_ONSTACK, _SA_RESETHAND = 0x4, 0x0800_0000, 0x8000_0000
_SIGACTION = struct.Struct("Q128xI4xQ")  # handler, mask, flags, restorer

_EXPLANATION = (
    "\n\nThis is probably a fault of qemu's, not of the code: it stopped at a masked load, and qemu 7.2 faults on "
    "one whose unused lanes lie in an unreadable page. Real CPUs do not. Run this test on a real CPU with AVX2, with "
    "--msimd-targets, or emulate one without AVX, such as Nehalem."
)
_keep_alive: list[mmap.mmap] = []


def watch(folder: Path) -> None:
    """For Linux on x86-64. Call it after faulthandler is enabled, which then still runs."""
    libc, old = ctypes.CDLL(None), ctypes.create_string_buffer(_SIGACTION.size)
    libc.sigaction(signal.SIGSEGV, None, old)
    previous = _SIGACTION.unpack(old.raw)[0]
    file = os.open(folder / _FILE, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    # It is machine code because Python cannot safely run inside a handler, and the tests may have no compiler.
    code = bytes.fromhex("57 56 52 488bb2a8000000")  # push rdi, rsi and rdx; rsi = the context's rip
    code += b"\xbf" + struct.pack("I", file) + bytes.fromhex("ba04000000 b801000000 0f05")  # write(file, rsi, 4)
    code += bytes.fromhex("5a 5e 5f")  # pop them
    code += b"\x48\xb8" + struct.pack("Q", previous) + b"\xff\xe0" if previous > 1 else b"\xc3"  # jump there, or return
    page = mmap.mmap(-1, mmap.PAGESIZE, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
    page.write(code)
    _keep_alive.append(page)
    handler = ctypes.addressof(ctypes.c_char.from_buffer(page))
    libc.sigaction(signal.SIGSEGV, _SIGACTION.pack(handler, _SA_SIGINFO | _SA_ONSTACK | _SA_RESETHAND, 0), None)


def explanation(folder: Path) -> str:
    """What to add to the report of a crash: nothing, unless the last fault was at a masked load."""
    code = (folder / _FILE).read_bytes()[-4:] if (folder / _FILE).exists() else b""
    return _EXPLANATION if _MASKED_LOAD.fullmatch(code) and code[1] & 0x1F == _MAP_0F38 else ""
