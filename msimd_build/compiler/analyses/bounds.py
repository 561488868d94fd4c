"""Which of a loop's bounds checks can be made once, before it."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from msimd_build.compiler.analyses.nests import Around, Nest
from msimd_build.compiler.analyses.polynomials import Polynomial
from msimd_build.compiler.analyses.ranges import range_of
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.memory import Access
from msimd_build.compiler.ir.types import I64
from msimd_build.compiler.ir.values import Value
from msimd_build.compiler.ir.walk import escapes, nested, rewrite


@dataclass
class Hoisted:
    """In the iterations that meet `requirements`, `checks` cannot fail and the loads of `safe` cannot stray."""

    requirements: list[Polynomial] = field(default_factory=list)
    checks: set[s.Statement] = field(default_factory=set)
    safe: set[Value] = field(default_factory=set)

    def apply(self, body: s.Body) -> s.Body:
        return rewrite(body, lambda statement: [] if statement in self.checks else None)


def hoist(nest: Nest, body: s.Body, conditional: bool, tables: bool, loads: bool = True) -> Hoisted:
    """It may assume that accesses stay in range under a `conditional`, and that `tables` cover their indices."""
    hoisted = Hoisted()
    for statement, around, is_certain in with_certainty(body):
        if not is_certain and not conditional:
            continue
        match statement:
            case s.Check(Value("inside", (index, length))):
                if (needs := _inside(nest, index, length, around, tables)) is not None:
                    hoisted.requirements += needs
                    hoisted.checks.add(statement)
            case s.Check(condition) if nest.is_invariant(condition) and condition.op != "const":
                hoisted.requirements.append(Polynomial.of(ops.convert(condition, I64)) - 1)
                hoisted.checks.add(statement)
            case s.Load(result, address) if conditional and loads and _same_in_every_lane(nest, around):
                access = Access.of(address)
                if is_certain and not _is_small(access.indices[-1]):
                    continue
                axes = [
                    _inside(nest, *axis, around, tables) for axis in zip(access.indices, access.extents, strict=True)
                ]
                if nest.is_invariant(access.pointer) and None not in axes:
                    hoisted.requirements += [need for needs in axes for need in needs or []]
                    hoisted.safe.add(result)
    return hoisted


def _inside(nest: Nest, index: Value, length: Value, around: Around, tables: bool) -> list[Polynomial] | None:
    position = Polynomial.of(index)
    above, below = nest.least(position, around), nest.least(Polynomial.of(length) - position - 1, around)
    if above and below:
        return above + below
    # An array that a byte indexes usually has an element for each.
    room = Polynomial.of(length) - range_of(index)[1] - 1
    is_possible = room.constant is None or room.constant >= 0
    return [room] if tables and _is_small(index) and nest.is_invariant(length) and is_possible else None


def _is_small(index: Value) -> bool:
    low, high = range_of(index)
    return 0 <= low < high < 256


def _same_in_every_lane(nest: Nest, around: Around) -> bool:
    """A lane that has left an inner loop sees indices beyond its own bounds."""
    return all(nest.is_invariant(end) for loop in around if isinstance(loop, s.For) for end in (loop.start, loop.stop))


def with_certainty(body: s.Body) -> Iterator[tuple[s.Statement, Around, bool]]:
    """Whether each statement looks sure to run. A wrong guess costs only speed."""
    skipped: set[s.Label] = set()
    for statement, around in nested(body):
        is_guarded = any(isinstance(each, s.If) or getattr(each, "label", None) in skipped for each in around)
        yield statement, around, not is_guarded
        if isinstance(statement, s.If):
            skipped.update(escapes([statement]))
