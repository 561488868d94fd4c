"""Asks the CPU and the operating system what runtime/loader/probe.c asks them, but without a C compiler."""

import ctypes
import mmap
import platform
import sys
from collections.abc import Callable
from functools import cache

from msimd_build.targets.features import X86_64, YMM_STATE, ZMM_STATE, Feature, Word

# Python has no way to run CPUID or XGETBV, so these are the two instructions as functions of one pointer to
# {eax, ebx, ecx, edx}, which they read and overwrite. The pointer is first moved to r8.
_POINTER_TO_R8 = bytes.fromhex("4989c8" if sys.platform == "win32" else "4989f8")
_LOAD = bytes.fromhex("53 418b00 418b4808")  # push rbx; mov eax, [r8]; mov ecx, [r8+8]
_STORE = bytes.fromhex("418900 41895804 41894808 4189500c 5b c3")  # mov [r8+...], eax ... edx; pop rbx; ret
_CPUID = bytes.fromhex("0fa2")
_XGETBV = bytes.fromhex("0f01d0")

_AUXILIARY_VECTOR = {Word.HWCAP: 16, Word.HWCAP2: 26}


def x86_reporter() -> Callable[[Feature], bool]:
    def cpuid(leaf: int, subleaf: int = 0) -> list[int]:
        highest = _execute(_CPUID, leaf & 0x8000_0000, 0)[0]
        exists = leaf <= highest and (subleaf == 0 or subleaf <= _execute(_CPUID, leaf, 0)[0])
        return _execute(_CPUID, leaf, subleaf) if exists else [0, 0, 0, 0]

    words = dict(zip((Word.CPUID_1_ECX, Word.CPUID_1_EDX), cpuid(1)[2:], strict=True))
    words.update(zip((Word.CPUID_7_EBX, Word.CPUID_7_ECX, Word.CPUID_7_EDX), cpuid(7)[1:], strict=True))
    words.update({Word.CPUID_7_1_EAX: cpuid(7, 1)[0], Word.CPUID_80000001_ECX: cpuid(0x8000_0001)[2]})

    def has(feature: Feature) -> bool:
        return bool(words[feature.word] >> feature.bit & 1)

    state = _execute(_XGETBV, 0, 0)[0] if has(X86_64.features["xsave"]) else 0
    if sys.platform == "darwin":  # See runtime/loader/selection.c.
        release = tuple(map(int, platform.release().split(".")[:2]))
        state &= YMM_STATE
        if release >= (21, 3) and _sysctl("hw.optional.avx512f"):
            state |= ZMM_STATE & ~YMM_STATE
    return lambda feature: has(feature) and state & feature.xcr0 == feature.xcr0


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


def arm_reports(feature: Feature) -> bool:
    if sys.platform == "win32":
        return bool(feature.windows and ctypes.windll.kernel32.IsProcessorFeaturePresent(feature.windows))
    if sys.platform == "darwin":
        return bool(feature.sysctl) and _sysctl(feature.sysctl)
    if sys.platform != "linux":
        return False
    getauxval = ctypes.CFUNCTYPE(ctypes.c_ulong, ctypes.c_ulong)(("getauxval", ctypes.CDLL(None)))
    return bool(getauxval(_AUXILIARY_VECTOR[feature.word]) >> feature.bit & 1)


def _sysctl(name: str) -> bool:
    value, size = ctypes.c_int(), ctypes.c_size_t(ctypes.sizeof(ctypes.c_int))
    ctypes.CDLL(None).sysctlbyname(name.encode(), ctypes.byref(value), ctypes.byref(size), None, ctypes.c_size_t())
    return bool(value.value)
