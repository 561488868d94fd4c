"""Works round two folds of LLVM 22's code generator, in optimised IR.

It turns `a > c or b > c` into `maxnum(a, b) > c`, and `a if a > 1 else 1` into `maxnum(a, 1)`. Outside x86, `maxnum`
gives NaN if an operand is a signalling NaN, as R's NA and uninitialised memory may be. So we quieten such operands.
"""

import re

from msimd_build.compiler.llvm.workarounds.fences import NAME

_COMPARISON = re.compile(
    rf"^  (?P<result>{NAME}) = fcmp (?P<flags>(?:\w+ )*?)(?P<test>[ou][lg][te]) "
    r"(?P<type><\d[^>]*>|float|double) (?P<a><[^>]*>|[^,]+), (?P<b><[^>]*>|[^,\n]+)",
    re.MULTILINE,
)
_ARITHMETIC = re.compile(rf"({NAME}) = (?:fadd|fsub|fmul|fdiv|fpext|fptrunc|[su]itofp|.*@llvm\.(?:fma|sqrt)\.)")
_LOGIC = re.compile(r"= (?:(?:and|or|xor) .*i1\b|select .*, (?:<\d+ x )?i1\b).*")


def _quietened(name: str, type: str, operand: str) -> list[str]:
    if not type.startswith("<1 x "):
        return [f"  {name} = call {type} @llvm.canonicalize({type} {operand})"]
    scalar = type[5:-1]  # LLVM aborts on a vector of one double for Arm
    return [
        f"  {name}.lane = extractelement {type} {operand}, i32 0",
        *_quietened(f"{name}.scalar", scalar, f"{name}.lane"),
        f"  {name} = insertelement {type} poison, {scalar} {name}.scalar, i32 0",
    ]


def with_quiet_comparisons(function: str) -> str:
    quiet = set(_ARITHMETIC.findall(function))
    combined = {name for line in _LOGIC.findall(function) for name in re.findall(NAME, line)}

    def quieten(found: re.Match[str]) -> str:
        result, type, operands = found["result"], found["type"], [found["a"], found["b"]]
        has_constant = not all(each.startswith("%") for each in operands)
        if re.search("nnan|fast", found["flags"]) or not (has_constant or result in combined):
            return found[0]
        lines = []
        for position, operand in enumerate(operands):
            if operand.startswith("%") and operand not in quiet:
                operands[position] = f"%quiet{position}.{result[1:]}"
                lines += _quietened(operands[position], type, operand)
        return "\n".join([*lines, f"  {result} = fcmp {found['flags']}{found['test']} {type} {', '.join(operands)}"])

    return _COMPARISON.sub(quieten, function)
