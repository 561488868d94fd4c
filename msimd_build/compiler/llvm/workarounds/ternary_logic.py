"""Keeps AVX-512's code generator from merging a select into `vpternlog`.

With an operand in memory, it may permute the truth table the wrong way round. Many shapes of IR lead there, so we look
for the instruction, and then fence off every choice in its function.
"""

import re

from msimd_build.compiler.llvm.workarounds.fences import NAME, fenced

SUSPECT = re.compile(r"^\tvpternlog[dq]\t[^#\n]*\([^#\n]*\{%k\d\}(?! \{z\})", re.MULTILINE)
# The EVEX prefix, with the third opcode map and a mask that does not zero; the opcode; an operand in memory.
_THIRD_MAP, _MERGING = bytes(range(3, 0x100, 8)), bytes(byte for byte in range(0x80) if byte & 7)
ENCODING = re.compile(rb"\x62[%s].[%s]\x25[\x00-\xbf]" % (re.escape(_THIRD_MAP), re.escape(_MERGING)), re.DOTALL)
# With a constant mask, a select is a shuffle.
_SELECT = re.compile(rf"^  ({NAME}) = (select (?:\w+ )*<\d+ x i1> |shufflevector ).*", re.MULTILINE)
_CHOICE = re.compile(rf"(<\d+ x (?:i8|i16|i32|i64|float|double)>) ({NAME})")


def with_hidden_choices(function: str) -> str:
    def hide(select: re.Match[str]) -> str:
        fences: list[str] = []

        def hidden(choice: re.Match[str]) -> str:
            name = f"%choice{len(fences)}.{select[1][1:]}"
            fences.append(fenced(name, *choice.groups()))
            return f"{choice[1]} {name}"

        line = _CHOICE.sub(hidden, select[0])
        return "".join([*fences, line])

    return _SELECT.sub(hide, function)
