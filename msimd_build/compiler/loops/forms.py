"""The forms in which the passes want a loop, and their way through a function."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from msimd_build.compiler.analyses.bounds import hoist
from msimd_build.compiler.analyses.layouts import all_hold
from msimd_build.compiler.analyses.nests import Nest
from msimd_build.compiler.analyses.ranges import range_of
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.builder import Builder
from msimd_build.compiler.ir.details import Origin
from msimd_build.compiler.ir.memory import Access
from msimd_build.compiler.ir.types import I64, POINTER, Type
from msimd_build.compiler.ir.values import Temp, Value
from msimd_build.compiler.ir.walk import LOOPS, contains, rewrite_values, walk, with_bodies
from msimd_build.compiler.report import Remark
from msimd_build.compiler.transforms.integers import trip_count
from msimd_build.targets import WIDTHS

_MOVABLE = (s.Pin, s.Let, s.Load, s.Store, s.Check, s.If, s.Block, s.Jump, s.For, s.Loop, s.Reduce, s.Peek, s.Scan)

# Gives what replaces a loop, or None to go on to the loops inside it.
Rule = Callable[[s.For], s.Body | None]


def outermost_first(body: s.Body, rule: Rule) -> s.Body:
    """It goes into no loop in lanes, and into nothing that the rule has made."""
    result: s.Body = []
    for statement in body:
        if isinstance(statement, s.For) and (replacement := rule(statement)) is not None:
            result += replacement
        elif isinstance(statement, s.For) and statement.is_in_lanes:
            result.append(statement)
        else:
            result.append(with_bodies(statement, lambda inner: outermost_first(inner, rule)))
    return result


def is_movable(body: s.Body) -> bool:
    """Whether the analyses see all that it does, and the author has tied none of it to particular lanes."""
    return all(
        isinstance(each, _MOVABLE)
        and not (isinstance(each, s.Load | s.Store) and each.address.op != "element")
        and not (isinstance(each, s.For) and (each.width or each.kind == "workgroup"))
        and not (isinstance(each, s.Block) and each.serial)
        for each in walk(body)
    )


def is_innermost(loop: s.For) -> bool:
    return not contains(loop.body, *LOOPS)


def new_index(name: str, count: Value) -> Temp:
    return Temp(I64, name, (0, max(range_of(count)[1] - 1, 0)))


def from_zero(loop: s.For) -> s.For:
    if loop.start is ops.ZERO:
        return loop
    count = trip_count(loop.start, loop.stop)
    index = new_index(loop.index.name, count)
    return replace(substituted(loop, {loop.index: ops.add(index, loop.start)}), index=index, start=ops.ZERO, stop=count)


def substituted(loop: s.For, values: dict[Value, Value]) -> s.For:
    """In its body."""
    return replace(loop, body=rewrite_values(loop.body, ops.Rewriter(values))) if values else loop


def progress_of(out: Builder, cell: s.Cell, loop: s.For) -> Temp:
    """Reads how many of the loop's iterations have been run."""
    out.emit(s.Get(done := Temp(I64, "done", (0, max(range_of(loop.stop)[1], 0))), cell))
    return done


def private_array(out: Builder, name: str, element: Type, length: Value) -> Callable[[Value], Value]:
    """Allocates one for the widest loop, and gives the address of each index."""
    pointer = Temp(POINTER, name, origin=Origin(name, "private"))
    out.emit(s.Allocate(pointer, ops.mul(length, element.bytes * max(WIDTHS)), zeroed=False))
    return lambda index: Access(element, pointer, (length,), (ops.ONE,), (index,)).address()


class Unchecked(NamedTuple):
    """`loop` has no checks. It does what the original does in the iterations below `high`."""

    loop: s.For
    high: Value


def unchecked(loop: s.For, strides: dict[Value, Value]) -> Unchecked | None:
    """For a loop from 0, with guesses at its strides. None if some check cannot be made in advance."""
    loop = substituted(loop, strides)
    nest = Nest(loop)
    hoisted = hoist(nest, loop.body, conditional=True, tables=True, loads=False)
    if contains(body := hoisted.apply(loop.body), s.Check):
        return None
    low, high = nest.window(hoisted.requirements)
    is_usable = ops.and_(ops.le(low, 0), all_hold(strides.items()))
    return Unchecked(replace(loop, body=body), ops.select(is_usable, high, 0))


def remark(remarks: list[Remark], loop: s.For, text: str) -> None:
    if loop.site:
        remarks.append(Remark(loop.site.location, text))
