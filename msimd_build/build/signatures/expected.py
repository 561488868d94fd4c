"""The parameters that a call passes to an extern's function, and the words for one that does not fit."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from msimd_build.compiler.interface import ExternBody, ScalarType

_AXES = ["blocks", "planes", "rows", "columns"]
_EXTENTS = {None: ["size"], 1: ["length"], 2: _AXES[2:], 3: _AXES[1:], 4: _AXES}


@dataclass(frozen=True)
class Passed:
    """One parameter of the function. An array takes several."""

    name: str
    role: Literal["scalar", "input", "output", "extent"]
    type: ScalarType  # for a pointer, that of the elements

    @property
    def is_pointer(self) -> bool:
        return self.role in ("input", "output")


def passed_to(body: ExternBody) -> Iterator[Passed]:
    for each in body.parameters:
        if isinstance(each.type, ScalarType):
            yield Passed(each.name, "scalar", each.type)
        else:
            yield Passed(each.name, "output" if each.is_written else "input", each.type.element)
            yield from (Passed(f"{each.name}_{name}", "extent", ScalarType("i64")) for name in _EXTENTS[each.type.rank])


def bits_of(type_: ScalarType) -> int:
    return 8 if type_.name == "bool" else int(type_.name[1:])


def wrong_count(body: ExternBody, count: int) -> str:
    passed = list(passed_to(body))
    reason = ", since an array is a pointer and then its extents" if len(passed) > len(body.parameters) else ""
    return f"it takes {count} parameter{'s' * (count != 1)}, but is passed {len(passed)}{reason}"


def wrong_parameter(position: int, actual: str, expected: str) -> str:
    return f"its parameter {position + 1} is `{actual}`, but it is passed `{expected}`"


def mismatch(body: ExternBody, detail: str) -> str:
    return f"{body.symbol}() in {body.path.name} does not match this declaration: {detail}"


def undeclared_write(body: ExternBody, array: Passed, detail: str, otherwise: str) -> tuple[str, str]:
    """The cause and the remedy."""
    cause = mismatch(body, f"`{array.name}` is not in writes=, but {detail}")
    return cause, f'if it stores into the array, add "{array.name}" to writes=[...]; if not, {otherwise}'
