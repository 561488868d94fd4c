"""Whether the machine reports a feature, on each system."""

import ctypes
import platform
import sys
from collections.abc import Callable

from msimd_build.targets import hardware
from msimd_build.targets.features import YMM_STATE, ZMM_STATE, Feature


def x86_reporter() -> Callable[[Feature], bool]:
    words = hardware.x86_words()
    state = words["XCR0"]
    if sys.platform == "darwin":  # See runtime/loader/selection.c.
        release = tuple(map(int, platform.release().split(".")[:2]))
        state &= YMM_STATE
        if release >= (21, 3) and hardware.sysctl_is_set("hw.optional.avx512f"):
            state |= ZMM_STATE & ~YMM_STATE
    return lambda feature: _has_bit(words, feature) and state & feature.xcr0 == feature.xcr0


def arm_reports(feature: Feature) -> bool:
    if sys.platform == "win32":
        return bool(feature.windows and ctypes.windll.kernel32.IsProcessorFeaturePresent(feature.windows))
    if sys.platform == "darwin":
        return bool(feature.sysctl) and hardware.sysctl_is_set(feature.sysctl)
    return sys.platform == "linux" and _has_bit(hardware.linux_arm_words(), feature)


def _has_bit(words: dict[str, int], feature: Feature) -> bool:
    return bool(words[feature.word.name] >> feature.bit & 1)
