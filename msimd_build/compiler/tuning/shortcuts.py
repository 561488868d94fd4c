"""Quick ways to a value that are exact for the operands that usually come. For any others, the slow way runs."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from msimd_build.compiler.analyses.ranges import fits
from msimd_build.compiler.ir import ops, vectors
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.builder import Builder
from msimd_build.compiler.ir.types import F32, F64, I32, I64
from msimd_build.compiler.ir.values import Value
from msimd_build.compiler.machine import Machine
from msimd_build.compiler.transforms.expansion import Expansion
from msimd_build.compiler.tuning import estimates
from msimd_build.compiler.tuning.instructions import truncated
from msimd_build.compiler.tuning.stages import in_vector_stages


class Shortcut(NamedTuple):
    is_exact: Value
    value: Value


Rule = Callable[[Machine, Value], Shortcut | None]


def take_shortcuts(function: s.Function, machine: Machine) -> s.Function:
    def with_shortcuts(body: s.Body, stage: s.VectorStage) -> s.Body:
        if stage.is_masked:
            return body
        rules = [_float_to_long, _long_division, *[_square_root] * estimates.waits_for_divider(machine, body)]
        return Expansion(partial(_guarded, machine, rules), skips_rare=True).expanded(body)

    return in_vector_stages(function, with_shortcuts)


def _guarded(machine: Machine, rules: Sequence[Rule], out: Builder, value: Value) -> Value | None:
    found = (rule(machine, value) for rule in rules) if value.type.shape else ()
    if not (shortcut := next(filter(None, found), None)):
        return None
    result = out.cell(shortcut.value)
    with out.when(vectors.any_lane(ops.not_(shortcut.is_exact)), unlikely=True):
        out.set(result, value)
    return out.get(result)


def _square_root(machine: Machine, value: Value) -> Shortcut | None:
    """Half of the registers go round the divider, so that it and the multipliers both have work."""
    if value.op != "sqrt" or value.detail or value.type.scalar != F32 or not machine.has_mask_registers:
        return None
    if value.type.vector_shape.lanes != 16 or value.type.vector_shape.parts == 1:
        return None
    x, others = vectors.halves(value.args[0])
    estimate = estimates.of_reciprocal_root(machine, x)
    assert estimate
    root = rounded_root(x, estimate)
    doubled = ops.shl(ops.bitcast(x, F32.as_unsigned()), 1)  # a negative number gives NaN either way
    least, infinity = (127 - 64) << 24, 255 << 24
    roots = vectors.join(vectors.parts(root) + vectors.parts(ops.apply("sqrt", others)))
    return Shortcut(ops.lt(ops.sub(doubled, least), infinity - least), roots)


def rounded_root(x: Value, estimate: Value) -> Value:
    """Markstein's steps. They round an f32's root correctly from any estimate of its reciprocal that has 14 bits."""
    root, half = ops.mul(x, estimate), ops.mul(estimate, 0.5)
    error = ops.apply("fma", ops.negate(root), half, 0.5)
    root, half = (ops.apply("fma", each, error, each) for each in (root, half))
    return ops.apply("fma", ops.apply("fma", ops.negate(root), root, x), half, root)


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
    """Operands that a float holds with a bit to spare can be divided as floats, all at once."""
    if value.op not in ("quot", "rem") or value.type.bits != 64:
        return None
    a, b = value.args
    converts_longs = machine.has_mask_registers or machine.has("neon")
    if b.op == "const" and not converts_longs:
        return None  # a multiplication for each lane is as fast
    type, bits = (I64, 52) if converts_longs else (I32, 31)
    is_small = ops.eq(ops.shr(ops.convert(ops.or_(a, b), a.type.as_unsigned()), bits), 0)
    top, bottom = (ops.convert(side, type) for side in value.args)
    quotient = truncated(ops.apply("div", ops.convert(top, F64), ops.convert(bottom, F64)), type)
    result = quotient if value.op == "quot" else ops.sub(top, ops.mul(quotient, bottom))
    return Shortcut(is_small, ops.convert(result, value.type))
