"""Quick ways to a value that are exact for the operands that usually come. For any others, the slow way runs."""

from collections.abc import Callable
from typing import NamedTuple

from msimd_build.compiler.analyses.ranges import fits
from msimd_build.compiler.machine import Machine
from msimd_build.compiler.tree import ops, vectors
from msimd_build.compiler.tree import statements as s
from msimd_build.compiler.tree.builder import Builder
from msimd_build.compiler.tree.types import F32, F64, I32
from msimd_build.compiler.tree.values import Value
from msimd_build.compiler.tree.walk import with_bodies, with_operands
from msimd_build.compiler.vectoriser import estimates
from msimd_build.compiler.vectoriser.idioms import truncated


class Shortcut(NamedTuple):
    is_exact: Value
    value: Value


def take_shortcuts(machine: Machine, body: s.Body, known: dict[Value, Value] | None = None) -> s.Body:
    out = Builder()

    def guard(value: Value) -> Value | None:
        found = (rule(machine, value) for rule in _RULES) if value.type.shape else ()
        if not (shortcut := next(filter(None, found), None)):
            return None
        result = out.cell(shortcut.value)
        with out.when(vectors.any_lane(ops.not_(shortcut.is_exact)), unlikely=True):
            out.set(result, value)
        return out.get(result)

    values = ops.Rewriter(known, guard)
    for statement in body:
        out.site = statement.site
        if isinstance(statement, s.If) and statement.unlikely:
            out.emit(with_operands(statement, values))
        else:
            statement = with_operands(statement, values)
            out.emit(with_bodies(statement, lambda inside: take_shortcuts(machine, inside, values.known)))
    return out.body


def _square_root(machine: Machine, value: Value) -> Shortcut | None:
    """AVX-512's divider takes twice as long as these steps, which a test shows to round every f32 correctly."""
    if value.op != "sqrt" or value.detail or value.type.scalar != F32 or not machine.has_mask_registers:
        return None
    if value.type.vector_shape.lanes != 16:
        return None
    (x,) = value.args
    estimate = estimates.of_reciprocal_root(machine, x)
    assert estimate
    root, half = ops.mul(x, estimate), ops.mul(estimate, 0.5)
    root = ops.apply("fma", ops.apply("fma", ops.negate(root), root, x), half, root)
    root = ops.apply("fma", ops.apply("fma", ops.negate(root), root, x), half, root)
    doubled = ops.shl(ops.bitcast(x, F32.as_unsigned()), 1)  # a negative number gives NaN either way
    least, infinity = (127 - 64) << 24, 255 << 24
    return Shortcut(ops.lt(ops.sub(doubled, least), infinity - least), root)


def _float_to_long(machine: Machine, value: Value) -> Shortcut | None:
    """Before AVX-512, x86 converts vectors only to and from 32-bit integers."""
    if value.op != "convert" or not machine.is_x86 or machine.has_mask_registers or value.detail:
        return None
    (x,) = value.args
    if x.type.is_float and value.type.is_signed and value.type.bits == 64:
        return Shortcut(ops.lt(ops.apply("abs", x), 2**31), ops.convert(truncated(x, I32), value.type))
    if value.type.is_float and x.type.is_signed and x.type.bits == 64 and not fits(x, I32):
        return Shortcut(
            ops.eq(ops.shr(ops.convert(ops.add(x, 2**31), x.type.as_unsigned()), 32), 0),
            ops.convert(ops.convert(x, I32), value.type),
        )
    return None


def _long_division(machine: Machine, value: Value) -> Shortcut | None:
    """Small operands can be divided as floats, all at once."""
    if value.op not in ("quot", "rem") or value.type.bits != 64 or value.args[1].op == "const":
        return None
    a, b = value.args
    is_small = ops.eq(ops.shr(ops.convert(ops.or_(a, b), a.type.as_unsigned()), 31), 0)
    top, bottom = (ops.convert(side, I32) for side in value.args)
    quotient = truncated(ops.apply("div", ops.convert(top, F64), ops.convert(bottom, F64)), I32)
    result = quotient if value.op == "quot" else ops.sub(top, ops.mul(quotient, bottom))
    return Shortcut(is_small, ops.convert(result, value.type))


_RULES: tuple[Callable[[Machine, Value], Shortcut | None], ...] = (_square_root, _float_to_long, _long_division)
