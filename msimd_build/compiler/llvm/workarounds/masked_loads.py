"""Keeps masked loads where they are.

InstCombine merges `select(mask, load(mask), other)` into a new load at the select, even below a store to that memory.
A `freeze` keeps ours apart from their selects. Those that LLVM's vectoriser makes can only be found out afterwards.
"""

import re

from msimd_build.compiler.llvm.workarounds.fences import NAME

_LOAD = re.compile(
    rf"^ *(?P<result>{NAME}) = (?:tail )?call (?P<type><[^>]*>) (?P<rest>@llvm\.masked\.load\..*)", re.MULTILINE
)
# `notail` marks ours, and the vectoriser's have poison in their other lanes. A merged load has neither.
_MERGED = re.compile(r"= (?:tail )?call [^@\n]*@llvm\.masked\.load\.(?!.* poison\))")


def with_pinned_loads(module: str) -> str:
    def pin(found: re.Match[str]) -> str:
        result, type, rest = found.groups()
        return f"  %pinned.{result[1:]} = notail call {type} {rest}\n  {result} = freeze {type} %pinned.{result[1:]}"

    return _LOAD.sub(pin, module)


def has_moved_load(module: str) -> bool:
    return bool(_MERGED.search(module))
