"""Guesses that a float which becomes an index is small enough for 32-bit lanes."""

from collections.abc import Iterable

from msimd_build.compiler.analyses.touches import touches
from msimd_build.compiler.analyses.uniformity import Uniformity
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.types import I32, I64
from msimd_build.compiler.ir.values import Temp, Value, subvalues
from msimd_build.compiler.ir.walk import operands, rewrite_values
from msimd_build.compiler.tuning.instructions import truncated

_SMALL = 2**29


def narrow_conversions(index: Value, body: s.Body) -> s.Body:
    """The stage stops at a vector in which the guess is wrong, so it can guess only until it has had an effect."""
    indices = set(_conversions(touch.access.address() for touch in touches(body)))
    if not indices:
        return body
    uniformity, narrow, checked = Uniformity(index, body), ops.Rewriter(), []
    for position, statement in enumerate(body):
        for value in _conversions(operands(statement)):
            if value in indices and value not in narrow.known and not uniformity.is_uniform(value):
                source, small = narrow(value.args[0]), Temp(I32, "small", (-_SMALL, _SMALL))
                is_small = ops.lt(ops.apply("abs", source), _SMALL)
                checked += [s.Check(is_small, s.STOP, site=statement.site), s.Let(small, truncated(source, I32))]
                narrow.known[value] = ops.convert(small, I64)
        if not isinstance(statement, s.Pin | s.Let | s.Load | s.Check):
            return checked + rewrite_values(body[position:], narrow)
        checked += rewrite_values([statement], narrow)
    return checked


def _conversions(roots: Iterable[Value]) -> list[Value]:
    """Inner ones first."""
    found = (x for x in subvalues(roots) if x.op == "convert" and x.type == I64 and x.args[0].type.is_float)
    return sorted(found, key=lambda each: each.depth)
