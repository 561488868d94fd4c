"""Asks the CPU and the operating system what runtime/loader/probe.c asks them, but without a C compiler.

`probe` gives the answers their meaning. This file imports no table of features, since every cached import runs it.
"""

import ctypes
import mmap
import os
import sys
from collections.abc import Callable
from functools import cache

# Python has no way to run CPUID or XGETBV, so these are the two instructions as functions of one pointer to
# {eax, ebx, ecx, edx}, which they read and overwrite. The pointer is first moved to r8.
_POINTER_TO_R8 = bytes.fromhex("4989c8" if sys.platform == "win32" else "4989f8")
_LOAD = bytes.fromhex("53 418b00 418b4808")  # push rbx; mov eax, [r8]; mov ecx, [r8+8]
_STORE = bytes.fromhex("418900 41895804 41894808 4189500c 5b c3")  # mov [r8+...], eax ... edx; pop rbx; ret
_CPUID = bytes.fromhex("0fa2")
_XGETBV = bytes.fromhex("0f01d0")
_OSXSAVE = 1 << 27


def linux_answers() -> dict[str, int] | None:
    """All that decides the usable features, where a few numbers do."""
    if sys.platform != "linux" or sys.maxsize < 2**32:
        return None
    reader = {"x86_64": x86_words, "aarch64": linux_arm_words}.get(os.uname().machine)
    return reader() if reader else None


def x86_words() -> dict[str, int]:
    """By the names of `features.Word`, with XCR0."""

    def cpuid(leaf: int, subleaf: int = 0) -> list[int]:
        highest = _execute(_CPUID, leaf & 0x8000_0000, 0)[0]
        exists = leaf <= highest and (subleaf == 0 or subleaf <= _execute(_CPUID, leaf, 0)[0])
        return _execute(_CPUID, leaf, subleaf) if exists else [0, 0, 0, 0]

    words = dict(zip(("CPUID_1_ECX", "CPUID_1_EDX"), cpuid(1)[2:], strict=True))
    words.update(zip(("CPUID_7_EBX", "CPUID_7_ECX", "CPUID_7_EDX"), cpuid(7)[1:], strict=True))
    words.update(CPUID_7_1_EAX=cpuid(7, 1)[0], CPUID_80000001_ECX=cpuid(0x8000_0001)[2])
    return {**words, "XCR0": _execute(_XGETBV, 0, 0)[0] if words["CPUID_1_ECX"] & _OSXSAVE else 0}


def linux_arm_words() -> dict[str, int]:
    getauxval = ctypes.CFUNCTYPE(ctypes.c_ulong, ctypes.c_ulong)(("getauxval", ctypes.CDLL(None)))
    return {"HWCAP": getauxval(16), "HWCAP2": getauxval(26)}


def sysctl_is_set(name: str) -> bool:
    value, size = ctypes.c_int(), ctypes.c_size_t(ctypes.sizeof(ctypes.c_int))
    ctypes.CDLL(None).sysctlbyname(name.encode(), ctypes.byref(value), ctypes.byref(size), None, ctypes.c_size_t())
    return bool(value.value)


def _execute(instruction: bytes, eax: int, ecx: int) -> list[int]:
    registers = (ctypes.c_uint32 * 4)(eax, 0, ecx, 0)
    _as_function(_POINTER_TO_R8 + _LOAD + instruction + _STORE)[0](registers)
    return list(registers)


@cache
def _as_function(code: bytes) -> tuple[Callable[[object], None], object]:
    """A function that runs the code, and the memory that must outlive it."""
    if sys.platform == "win32":
        allocate = ctypes.WinDLL("kernel32").VirtualAlloc
        allocate.restype = ctypes.c_void_p
        commit_and_reserve, read_write_execute = 0x3000, 0x40
        address = allocate(None, ctypes.c_size_t(len(code)), commit_and_reserve, read_write_execute)
        page = None
    else:
        page = mmap.mmap(-1, len(code), mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
        address = ctypes.addressof(ctypes.c_char.from_buffer(page))
    ctypes.memmove(address, code, len(code))
    return ctypes.CFUNCTYPE(None, ctypes.c_void_p)(address), page
