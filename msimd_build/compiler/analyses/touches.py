"""The places where code reads and writes arrays."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple
from weakref import WeakKeyDictionary

from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.memory import Access, origin_of
from msimd_build.compiler.ir.types import I64
from msimd_build.compiler.ir.values import Temp
from msimd_build.compiler.ir.walk import LOOPS, find, nested, written_in

_loops: WeakKeyDictionary[s.Statement, list[s.For]] = WeakKeyDictionary()


class Touch(NamedTuple):
    statement: s.Statement
    access: Access
    around: tuple[s.Statement, ...]  # outermost first
    stores: bool

    @property
    def loops(self) -> list[s.Statement]:
        return [each for each in self.around if isinstance(each, LOOPS)]

    @property
    def site(self) -> s.Site:
        return next(each.site for each in (self.statement, *self.around[::-1]) if each.site)

    def hazard(self) -> str:
        """Why it keeps a loop in order, for the author."""
        line, name = self.site.location.line, self.access.origin.name
        return f"at line {line}, other iterations may use the same element of '{name}'"


def touches(body: s.Body) -> list[Touch]:
    """In source order."""
    found = []
    for statement, around in nested(body):
        if isinstance(statement, s.Load | s.Store) and statement.address.op == "element":
            found.append(Touch(statement, Access.of(statement.address), around, isinstance(statement, s.Store)))
        elif isinstance(statement, s.CallExtern):
            found += _of_extern(statement, around)
    return found


def changing_loads(part: s.Body, whole: s.Body) -> list[s.Load]:
    """Those of a part of some code that read an array which the whole stores into."""
    written = written_in(whole)
    return [load for load in find(part, s.Load) if any(map(origin_of(load.address).may_overlap, written))]


def extern_loops(statement: s.Statement) -> list[s.For]:
    """An extern counts as a nest of loops over the whole of each view that it is given."""
    if not isinstance(statement, s.CallExtern):
        return []
    if statement not in _loops:
        lengths = (
            statement.arguments[each.position + 1 + axis] for each in statement.arrays for axis in range(each.rank)
        )
        _loops[statement] = [s.For(Temp(I64), ops.ZERO, length, []) for length in lengths]
    return _loops[statement]


def _of_extern(call: s.CallExtern, around: tuple[s.Statement, ...]) -> Iterator[Touch]:
    remaining = iter(extern_loops(call))
    for position, rank, is_written in call.arrays:
        first, loops = Access.of(call.arguments[position]), list(islice(remaining, rank))
        inner = [ops.add(start, loop.index) for start, loop in zip(first.indices[-rank:], loops, strict=True)]
        yield Touch(call, first._replace(indices=(*first.indices[:-rank], *inner)), (*around, *loops), is_written)
