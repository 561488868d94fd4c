"""Keeps x86's code generator from taking `(a * b) >> n` in 64-bit lanes for `pmulhw`.

It does so if the factors fit 16 bits, and then shifts zeros in above bit 31, where a negative product has ones.
It has its own ways to learn that they fit, so we fence off every such product from its shift.
"""

import re

_NAME = r"%[\w.$-]+"
_PRODUCT = re.compile(rf"({_NAME}) = (?:mul|shufflevector|freeze) ")  # it sees through the last two
_SHIFT = re.compile(
    rf"^  %(?P<result>[\w.$-]+) = (?P<shift>[al]shr (?:exact )?)<(?P<lanes>\d+) x i64> (?P<operand>{_NAME}), (?!%)",
    re.MULTILINE,
)


def with_hidden_products(function: str) -> str:
    products = set(_PRODUCT.findall(function))

    def hide(found: re.Match[str]) -> str:
        if found["operand"] not in products:
            return found[0]
        name, integers, floats = f"%hidden.{found['result']}", *(f"<{found['lanes']} x {t}>" for t in ("i64", "double"))
        return (  # Only floats can be fenced off.
            f"  {name}.before = bitcast {integers} {found['operand']} to {floats}\n"
            f"  {name}.after = call {floats} @llvm.arithmetic.fence({floats} {name}.before)\n"
            f"  {name} = bitcast {floats} {name}.after to {integers}\n"
            f"  %{found['result']} = {found['shift']}{integers} {name}, "
        )

    return _SHIFT.sub(hide, function)
