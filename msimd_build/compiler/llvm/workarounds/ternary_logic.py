"""Keeps AVX-512's code generator from merging a select into `vpternlog`.

When the select's other choice is one of the three operands, and another is in memory, it may permute the truth table
the wrong way round.
"""

import re

from msimd_build.compiler.llvm.workarounds.fences import NAME, fenced

_CHOICE = rf"(?P<type><\d+ x (?:i8|i16|i32|i64|float|double)>) (?P<yes>{NAME}), (?P=type) (?P<no>{NAME})"
_START = rf"select (?:\w+ )*<\d+ x i1> {NAME}, |shufflevector "  # a constant mask makes it a shuffle
_SELECT = re.compile(rf"^  (?P<result>{NAME}) = (?P<start>{_START}){_CHOICE}", re.MULTILINE)
_LOGIC = re.compile(rf"({NAME}) = (?:(and|or|xor|bitcast|freeze) |.*@llvm\.(?:copysign|fsh[lr])\.)(.*)")
_STEPS = {"bitcast": 0, "freeze": 0, "and": 1, "or": 1, "xor": 1, "": 2}  # the calls become two steps of logic
_MOST_STEPS = 4


def with_unmasked_logic(function: str) -> str:
    logic = {name: (_STEPS[op], re.findall(NAME, rest)) for name, op, rest in _LOGIC.findall(function)}

    def sources(name: str, steps: int = 0) -> set[tuple[str, int]]:
        """What it is made of, and by how many steps of logic."""
        cost, operands = logic.get(name, (0, []))
        deeper = (sources(each, steps + cost) for each in operands if steps + cost <= _MOST_STEPS)
        return {(name, steps)}.union(*deeper)

    def is_ternary_in(choice: str, other: str) -> bool:
        made_of = sources(choice)
        same = {name for name, steps in sources(other) if not steps}
        return any(steps > 1 for _, steps in made_of) and any(name in same for name, _ in made_of)

    def hide(found: re.Match[str]) -> str:
        result, start, type, yes, no = found.groups()
        name = f"%logic.{result[1:]}"
        for choice, other, choices in ((yes, no, (name, no)), (no, yes, (yes, name))):
            if is_ternary_in(choice, other):
                return f"{fenced(name, type, choice)}  {result} = {start}{type} {choices[0]}, {type} {choices[1]}"
        return found[0]

    return _SELECT.sub(hide, function)
