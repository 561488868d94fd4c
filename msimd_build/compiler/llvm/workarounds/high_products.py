"""Keeps x86's code generator from taking `(a * b) >> n` in 64-bit lanes for `pmulhw`.

It does so if the factors fit 16 bits, and then shifts zeros in above bit 31, where a negative product has ones.
It has its own ways to learn that they fit, so we fence off every such product from its shift.
"""

import re

from msimd_build.compiler.llvm.workarounds.fences import NAME, fenced

_PRODUCT = re.compile(rf"({NAME}) = (?:mul|shufflevector|freeze) ")  # it sees through the last two
_SHIFT = re.compile(
    rf"^  (?P<result>{NAME}) = (?P<shift>[al]shr (?:exact )?)(?P<type><\d+ x i64>) (?P<operand>{NAME}), (?!%)",
    re.MULTILINE,
)


def with_hidden_products(function: str) -> str:
    products = set(_PRODUCT.findall(function))

    def hide(found: re.Match[str]) -> str:
        result, shift, type, operand = found.groups()
        name = f"%product.{result[1:]}"
        return f"{fenced(name, type, operand)}  {result} = {shift}{type} {name}, " if operand in products else found[0]

    return _SHIFT.sub(hide, function)
