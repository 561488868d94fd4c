"""Hides the zero in `0 if x < 0 else x`, in functions that convert between floats.

InstCombine takes it for a maximum, moves the conversion across it, and rebuilds it with `<=`, which loses -0.
"""

import re

from msimd_build.compiler.llvm.workarounds.fences import NAME

_CONVERSION = re.compile(r"= fp(?:ext|trunc) ")
_COMPARISON = re.compile(
    rf"^  (?P<result>{NAME}) = fcmp (?:\w+ )*?[ou][lg][te] +(?P<type><[^>]*>|float|double) (?P<operands>.*)",
    re.MULTILINE,
)
_NUMBER = r"(?:0x[08]0{15}|-?0\.0+(?:e\+00)?)"
_ZERO = re.compile(rf"(?:^|(?<=, ))(?:{_NUMBER}|zeroinitializer|splat \(\w+ {_NUMBER}\))(?=,|$)")


def with_hidden_zeros(function: str) -> str:
    def hide(found: re.Match[str]) -> str:
        name, type = f"%zero.{found['result'][1:]}", found["type"]
        operands, count = _ZERO.subn(name, found["operands"], count=1)
        fence = f"  {name} = call {type} @llvm.arithmetic.fence({type} zeroinitializer)\n"
        return fence * count + found[0].removesuffix(found["operands"]) + operands

    return _COMPARISON.sub(hide, function) if _CONVERSION.search(function) else function
