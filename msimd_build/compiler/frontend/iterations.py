"""All that a `for` can loop over, as an index that counts up by one."""

import ast
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from msimd_build.compiler.frontend import arrays, generic, limits, lists, tuples, views
from msimd_build.compiler.frontend.frame import Frame, Unreachable
from msimd_build.compiler.frontend.operands import (
    Flat,
    List,
    Operand,
    Range,
    Scalar,
    Tuple,
    Variant,
    View,
    misuse,
    weak,
)
from msimd_build.compiler.frontend.promotion import as_literal
from msimd_build.compiler.frontend.variants import present
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir.folding import const, make
from msimd_build.compiler.ir.types import I64
from msimd_build.compiler.ir.values import Value
from msimd_build.errors import error


class Grid(NamedTuple):
    """The same items, for a nest of loops."""

    shape: tuple[Value, ...]
    item: Callable[[Sequence[Value]], Operand]


@dataclass(frozen=True)
class Iteration(Operand):
    """The index's bounds, and the item at each. As an operand it is an iterator, which only one loop may use up."""

    uses_its_frame = True

    start: Value
    stop: Value
    item: Callable[[Value], Operand]
    is_unrolled: bool = False  # the bounds are constants, and each item gets code of its own
    is_filtered: bool = False  # `item` gives `(item,)`, or None if there is none at that index
    still_has: Callable[[Value], Value] | None = None  # replaces the bounds if a list's length may change them
    grid: Grid | None = None

    @property
    def count(self) -> Value:
        return _count(self.start, self.stop, ops.ONE)

    def nth(self, position: Value) -> Operand:
        return self.item(ops.add(position, self.start))

    def has(self, position: Value) -> Value:
        return self.still_has(position) if self.still_has else ops.lt(position, self.count)

    def describe(self) -> str:
        return "an iterator"


def iteration(frame: Frame, source: Operand, name: str = "a tuple") -> Iteration:
    match source := present(frame, source):
        case Iteration():
            return source
        case Range(start, stop, ops.ONE):
            return Iteration(start, stop, weak)
        case Range(start, _, step):
            return Iteration(ops.ZERO, range_length(source), lambda index: weak(ops.add(ops.mul(index, step), start)))
        case View():
            return Iteration(ops.ZERO, source.shape[0], lambda index: arrays.read(frame, views.row(source, index)))
        case Flat(array):
            return over_grid(array.shape, lambda indices: arrays.read(frame, views.at(array, indices)))
        case Tuple(items):
            is_unrolled = (frame.is_generic and len(items) <= limits.RANK) or not tuples.is_table(source)
            stop = const(I64, len(items))
            return Iteration(ops.ZERO, stop, lambda index: tuples.item(frame, source, index, name), is_unrolled)
        case List():
            return Iteration(
                ops.ZERO,
                lists.length(frame, source),
                lambda index: lists.read(frame, source, index),
                still_has=lambda index: ops.lt(index, lists.length(frame, source)),
            )
    raise misuse(source, f"{source.describe()} cannot be looped over", "loop over `range(n)`, an array or a list")


def over_grid(shape: Sequence[Value], item: Callable[[Sequence[Value]], Operand]) -> Iteration:
    size = ops.balanced(ops.mul, [ops.ONE, *shape])
    grid = Grid(tuple(shape), item)
    return Iteration(ops.ZERO, size, lambda index: item(views.unravelled(index, shape)), not shape, grid=grid)


def unfiltered(frame: Frame, source: Operand) -> Iteration:
    """With an item at every position, even if that takes a list."""
    found = iteration(frame, source)
    return iteration(frame, generic.call(frame, "python.iterables.list_", found)) if found.is_filtered else found


def mapped(inner: Iteration, function: Callable[[Operand], Operand]) -> Iteration:
    grid = inner.grid
    return replace(
        inner,
        item=lambda index: function(inner.item(index)),
        grid=grid and Grid(grid.shape, lambda indices: function(grid.item(indices))),
    )


def counted(frame: Frame, name: str, bounds: Sequence[Operand]) -> Range:
    """What `range` and its like make of their arguments."""
    if isinstance(bounds[0], View):
        raise error(f"{name}() counts, but gets {bounds[0].describe()}", f"write `for i in {name}(len(x))`")
    values = [arrays.clamped_integer(bound, f"a bound of {name}()") for bound in bounds]
    start, stop, step = (*(values if len(values) > 1 else [ops.ZERO, *values]), ops.ONE)[:3]
    frame.check(ops.ne(step, 0), "ValueError", "a loop's step must not be zero")
    return Range(start, stop, step)


def range_length(numbers: Range) -> Value:
    start, stop, forwards = numbers.start, numbers.stop, ops.gt(numbers.step, 0)
    low, high = ops.select(forwards, start, stop), ops.select(forwards, stop, start)
    return _count(low, high, ops.apply("abs", numbers.step))


def _count(low: Value, high: Value, step: Value) -> Value:
    return make("count", I64, (low, high, step))


def each_item(frame: Frame, source: Operand) -> Sequence[Operand]:
    """For `*items` and `tuple(items)`, whose length is part of a type."""
    if isinstance(source, Tuple):
        return source.items
    found, items = iteration(frame, source), []
    unknown = error(
        f"the length of {source.describe()} is not known at build time, and that of a tuple must be",
        "make a list or an array, or name each item",
    )
    if found.still_has or found.count.op != "const":
        raise unknown
    if found.count.constant > limits.TUPLE_ITEMS:
        raise limits.tuple_too_large()
    for position in range(found.count.constant):
        with frame.copy_number(position):
            item = _as_constant(found.nth(const(I64, position)))
        if isinstance(item, Variant) and found.is_filtered:
            raise unknown
        if not found.is_filtered:
            items.append(item)
        elif isinstance(item, Tuple):
            items += item.items
    return items


def _as_constant(operand: Operand) -> Operand:
    is_python_constant = isinstance(operand, Scalar) and operand == weak(operand.value) and operand.value.op == "const"
    return as_literal(operand) if isinstance(operand, Scalar) and is_python_constant else operand


def unpacked(frame: Frame, source: Operand, targets: Sequence[ast.expr]) -> list[tuple[ast.expr, Operand]]:
    """Each target with its item. A starred one gets a tuple."""
    source, count = present(frame, source), len(targets)
    starred = [(at, each.value) for at, each in enumerate(targets) if isinstance(each, ast.Starred)]
    if len(starred) > 1:
        raise error("only one target can have a `*`")
    if not isinstance(source, Tuple | View | List | Range | Iteration):
        raise misuse(source, f"{source.describe()} cannot be unpacked into {count} targets")
    if not starred and not isinstance(source, Tuple):
        found = unfiltered(frame, source)
        length = found.stop if found.start is ops.ZERO and not isinstance(source, Range) else found.count
        message = f"{'an array' if isinstance(source, View) else 'a sequence'} of length %d cannot be unpacked"
        frame.check(ops.eq(length, count), "ValueError", f"{message} into {count} targets", length)
        if length.constant not in (None, count):
            raise Unreachable
        return [(target, found.nth(const(I64, at))) for at, target in enumerate(targets)]
    items = list(each_item(frame, source))
    if len(items) < count - 1 if starred else len(items) != count:
        raise error(f"{source.describe()} cannot be unpacked into {count} targets")
    pairs = list(targets)
    for at, target in starred:
        end = len(items) - (count - at - 1)
        items[at:end], pairs[at] = [Tuple(tuple(items[at:end]))], target
    return list(zip(pairs, items, strict=True))


def named_items(frame: Frame, target: ast.expr, operand: Operand) -> Iterator[tuple[str, Operand]]:
    """What a comprehension's target gives to each of its names."""
    if isinstance(target, ast.Name):
        yield target.id, _as_constant(operand)
    elif isinstance(target, ast.Tuple | ast.List):
        yield from (each for pair in unpacked(frame, operand, target.elts) for each in named_items(frame, *pair))
    else:
        raise error("a comprehension's `for` can assign only to names")
