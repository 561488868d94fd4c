"""Hides the constant masks of integer stores from AVX-512's code generator.

If a register's share of such a mask has one lane set, it stores a scalar. If the value was truncated, it stores all of
the wider one, over the next elements.
"""

import itertools
import re

from msimd_build.compiler.llvm.workarounds.fences import fenced

_STORE = re.compile(
    r"^(?P<start>  .*@llvm\.masked\.store\.v\d+i(?:8|16|32)\..*, )(?P<type><\d+ x i1>) (?P<mask><[^>]*>)\)",
    re.MULTILINE,
)


def with_hidden_masks(function: str) -> str:
    names = (f"%mask.{number}" for number in itertools.count())

    def hide(found: re.Match[str]) -> str:
        name = next(names)
        return f"{fenced(name, found['type'], found['mask'])}{found['start']}{found['type']} {name})"

    return _STORE.sub(hide, function)
