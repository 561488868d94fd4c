"""Under `wraparound=True` any index may count from the end. Few ever do, and a loop can often test that on entry."""

from dataclasses import replace
from typing import NamedTuple

from msimd_build.compiler.analyses.bounds import with_certainty
from msimd_build.compiler.analyses.nests import Nest
from msimd_build.compiler.analyses.polynomials import Polynomial
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.values import Value, subvalues
from msimd_build.compiler.ir.walk import rewrite_values


class Unwrapped(NamedTuple):
    """On the condition, `loop` does what the original does."""

    loop: s.For
    condition: Value


def unwrapped(loop: s.For) -> Unwrapped:
    """The same loop if it has no such index, or if each looks meant to be negative."""
    nest, requirements = Nest(loop), []
    written: dict[Value, Value] = {}
    for statement, around, is_certain in with_certainty(loop.body):
        if not is_certain or not isinstance(statement, s.Load | s.Store):
            continue
        # A slice's bounds wrap too, but are then clamped, so nothing is gained.
        for value in subvalues([statement.address], lambda each: nest.is_invariant(each) or each.op in ("min", "max")):
            match value:
                case Value("select", (Value("lt", (index, ops.ZERO)), Value("add"), kept)) if kept is index:
                    position = Polynomial.of(index)
                    least = nest.least_ever(position, around)
                    if least and not any(map(_looks_negative, least)) and nest.guards(position, around):
                        requirements += least
                        written[value] = index
    if not written:
        return Unwrapped(loop, ops.TRUE)
    condition = ops.and_(nest.holds(requirements), nest.is_exact())
    return Unwrapped(replace(loop, body=rewrite_values(loop.body, ops.Rewriter(written))), condition)


def _looks_negative(polynomial: Polynomial) -> bool:
    """As -1 and 1 - n do. Most variables are positive."""
    factors = [factor for product, factor in polynomial.terms.items() if product]
    return max(factors, default=polynomial.offset) < 0
