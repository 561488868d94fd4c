"""A map's element at given indices, and the places that load one."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.cloning import Cloner
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.memory import Access
from msimd_build.compiler.ir.values import Temp, Value
from msimd_build.compiler.ir.walk import LOOPS

Rule = Callable[[Value], Value | None]


class Place(NamedTuple):
    """A load or a store that comes after a map."""

    order: int  # in the source
    access: Access
    around: tuple[s.Statement, ...]  # those that are not around the map too, outermost first

    @property
    def loops(self) -> list[s.Statement]:
        return [each for each in self.around if isinstance(each, (*LOOPS, s.Map))]


def element(array: s.Map, indices: Sequence[Value], rule: Rule | None = None) -> tuple[s.Body, Value]:
    """A copy of the code that computes it, and its value."""
    cloner = Cloner(dict(zip(array.indices, indices, strict=True)))
    cloner.values.rule = rule
    match cloner.body(array.body):
        case [*body, s.Jump(array.label, (value,))]:
            return body, value
        case body:  # it always raises
            return body, const(array.element, 0)
    raise AssertionError


def forwarded(temp: Temp, value: Value, site: s.Site | None) -> s.Statement:
    """Defines the temp in such a way that `simplify` will put the value in its place."""
    label = s.Label((temp,))
    return s.Block(label, [s.Jump(label, (value,), site=site)], site=site)
