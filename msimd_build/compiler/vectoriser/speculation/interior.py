"""Takes the handling of an array's edges out of the iterations that are far from them.

In the middle of a loop, `max(i - 1, 0)` is `i - 1`, `(i + 1) % n` is `i + 1` and `0 <= i + k < n` holds, which turns
gathers and masks into plain loads. To guess which way a comparison goes there, it is tried on an example in which the
arrays are long and the offsets short. The iterations in which the guesses hold are then solved for exactly.
"""

from dataclasses import replace
from typing import NamedTuple

from msimd_build.compiler.analyses.nests import Around, Nest
from msimd_build.compiler.analyses.polynomials import Polynomial
from msimd_build.compiler.analyses.touches import touches
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.types import BOOL, I64, U64
from msimd_build.compiler.ir.values import Value, subvalues
from msimd_build.compiler.ir.walk import walk, with_bodies, with_operands
from msimd_build.compiler.transforms.simplify import simplified

_LONG, _SHORT = 2**20, 3

# Settling one branch can bring the next one's condition to light.
_MOST_ROUNDS = 4


class Interior(NamedTuple):
    """`loop` does what the original does in the iterations from `low` up to `high`."""

    loop: s.For
    low: Value
    high: Value


def interior(loop: s.For) -> Interior:
    guesses = _Guesses(loop)
    for _ in range(_MOST_ROUNDS):
        made = len(guesses.requirements)
        body = guesses.applied(loop.body, ())
        if len(guesses.requirements) == made:
            break
        loop = replace(loop, body=simplified(body))
    if not guesses.requirements:
        return Interior(loop, ops.ZERO, loop.count)
    return Interior(loop, *guesses.nest.window(guesses.requirements))


def _examples(loop: s.For) -> list[ops.Rewriter]:
    """Each works a value out for one iteration, if the example has a number for all that goes into it."""
    accesses = [touch.access for touch in touches(loop.body)]
    axes = [axis for access in accesses for axis in zip(access.indices, access.extents, strict=True)]
    axes = [(index, extent) for index, extent in axes if loop.index in index.temps]
    inner = [each for each in walk(loop.body) if isinstance(each, s.For)]
    sizes: dict[Value, Value] = {}
    for values, size in (
        ([extent for _, extent in axes], _LONG),
        ([value for each in inner for value in (each.index, each.start, each.stop)], _SHORT),
        ([loop.count], _LONG),
        ([index for index, _ in axes], _SHORT),
    ):
        sizes = {value: const(value.type, size) for value in subvalues(values) if value.op == "temp"} | sizes
    count = ops.Rewriter(sizes)(loop.count).constant or _LONG
    return [ops.Rewriter(sizes | {loop.index: const(I64, count * quarters // 4)}) for quarters in (1, 3)]


class _Guesses:
    def __init__(self, loop: s.For) -> None:
        self.nest = Nest(loop)
        self.requirements: list[Polynomial] = []
        self._examples = _examples(loop)

    def applied(self, body: s.Body, around: Around) -> s.Body:
        values = ops.Rewriter(rule=lambda value: self._settled(value, around))

        def apply(statement: s.Statement) -> s.Statement:
            inside = (*around, statement)
            return with_bodies(with_operands(statement, values), lambda nested: self.applied(nested, inside))

        return [apply(statement) for statement in body]

    def _settled(self, value: Value, around: Around) -> Value | None:
        if self.nest.index not in value.temps:
            return None
        match value:
            case Value("rem", (Value("convert", (a,)), Value("convert", (b,)))) if a.type == b.type == I64:
                return value.args[0] if self._assume(around, (ops.ZERO, a, 0), (a, b, 1)) else None
            case Value("convert", (Value("convert", (a,)) as unsigned,)) if a.type == value.type == I64:
                return a if unsigned.type == U64 else None
        if not value.args or value.args[0].type != I64:
            return None
        match value:
            case Value("lt" | "le" | "eq" | "ne" as op, (a, b)):
                if self._assume(around, (a, b, int(op != "le"))):
                    return const(BOOL, op != "eq")
                if self._assume(around, (b, a, int(op != "lt"))):
                    return const(BOOL, op == "ne")
            case Value("min" | "max" as op, (a, b)):
                for low, high in ((a, b), (b, a)):
                    if self._assume(around, (low, high, 0)):
                        return low if op == "min" else high
            case Value("abs", (a,)) if self._assume(around, (ops.ZERO, a, 0)):
                return a
            case Value("shr", (a, Value("const", constant=63))) if self._assume(around, (ops.ZERO, a, 0)):
                return ops.ZERO
        return None

    def _assume(self, around: Around, *claims: tuple[Value, Value, int]) -> bool:
        """Each claim is that one value is below another by at least a margin. It takes all of them or none."""
        needs: list[Polynomial] = []
        for low, high, margin in claims:
            holds = ops.compare("lt" if margin else "le", low, high)
            if any(example(holds) is not ops.TRUE for example in self._examples):
                return False
            sides = Polynomial.of(low), Polynomial.of(high)
            cases = self.nest.least(sides[1] - sides[0] - margin, around)
            if not cases or not all(case.split(self.nest.index)[0].constant for case in cases):
                return False
            if not all(self.nest.guards(side, around) for side in sides):
                return False
            needs += cases
        self.requirements += needs
        return True
