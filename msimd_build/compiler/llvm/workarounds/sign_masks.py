"""Refuses `vmovmsk` of a register above 15, which LLVM may choose after allocation but encodes as a lower register."""

import re

from msimd_build.errors import error
from msimd_build.targets import Target

_UNENCODABLE = re.compile(r"^\tvp?movmsk\w+\t%[xy]mm(?:1[6-9]|[23]\d)\b", re.MULTILINE)
_FUNCTION = re.compile(r"-- Begin function (.*)")


def refuse_unencodable(assembly: str, target: Target) -> None:
    if found := _UNENCODABLE.search(assembly):
        raise error(
            f"LLVM would miscompile {_FUNCTION.findall(assembly, 0, found.start())[-1]} for {target}",
            "try another width, as in @kernel(width=16), or leave this target out",
        )
