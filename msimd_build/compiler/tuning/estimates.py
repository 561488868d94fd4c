"""Under `fastmath`, divides f32 vectors by refining the CPU's estimate of a reciprocal, or of a reciprocal root."""

from msimd_build.compiler.cost.targets import costs_of
from msimd_build.compiler.ir import ops, vectors
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.types import F32, U16
from msimd_build.compiler.ir.values import Value, subvalues
from msimd_build.compiler.ir.walk import all_operands, rewrite_values, without_rare
from msimd_build.compiler.machine import Machine
from msimd_build.compiler.tuning.stages import in_vector_stages


def waits_for_divider(machine: Machine, body: s.Body) -> bool:
    """If it does not, a division is as good as free: the divider runs beside the other units."""
    found = [each.op for each in subvalues(all_operands(without_rare(body))) if each.type.shape and each.args]
    costs = costs_of(machine)
    return found.count("sqrt") * costs.square_root + found.count("div") * costs.division > len(found) - found.count(
        "splat"
    )


def estimate_quotients(function: s.Function, machine: Machine) -> s.Function:
    def rule(value: Value) -> Value | None:
        return _quotient(machine, *value.args) if value.op == "div" and value.detail == "fast" else None

    def estimated(body: s.Body, _: s.VectorStage) -> s.Body:
        return rewrite_values(body, ops.Rewriter(rule=rule)) if waits_for_divider(machine, body) else body

    return in_vector_stages(function, estimated)


def _estimate(machine: Machine, name: str, x: Value) -> Value | None:
    lanes = x.type.shape.lanes if x.type.shape and x.type.scalar == F32 else 0
    if lanes == 16 and machine.has_mask_registers:
        return vectors.native(f"llvm.x86.avx512.{name}14.ps.512", x.type, x, const(x.type, 0), const(U16, -1))
    if lanes == 8 and machine.has("fma"):
        return vectors.native(f"llvm.x86.avx.{name}.ps.256", x.type, x)
    return None


def of_reciprocal_root(machine: Machine, x: Value) -> Value | None:
    return _estimate(machine, "rsqrt", x)


def _refined(estimate: Value, factor: Value) -> Value:
    """Newton's factor is near 1, except at 0 and infinity, where it is no number and the estimate is right."""
    return ops.apply("mul", estimate, ops.select(ops.gt(factor, 0.5), factor, 0.5), mode="contract")


def _fast_product(a: Value, b: Value) -> Value:
    return ops.apply("mul", a, b, mode="fast")


def _quotient(machine: Machine, a: Value, b: Value) -> Value | None:
    if b.op in ("const", "splat"):
        return None  # LLVM multiplies by the reciprocal, computed once
    match b:
        case Value("sqrt", (x,)) if root := of_reciprocal_root(machine, x):
            return _fast_product(a, _refined(root, ops.apply("fma", ops.mul(x, root), ops.mul(root, -0.5), 1.5)))
        case Value("mul", (y, Value("sqrt", (x,)))) | Value("mul", (Value("sqrt", (x,)), y)) if x is y and (
            root := of_reciprocal_root(machine, x)
        ):
            square = ops.mul(root, root)
            return _fast_product(a, _refined(ops.mul(square, root), ops.apply("fma", ops.mul(x, square), -1.5, 2.5)))
    # A narrower register's divider keeps up with the steps that would replace it.
    if not machine.has_mask_registers or not (estimate := _estimate(machine, "rcp", b)):
        return None
    return _fast_product(a, _refined(estimate, ops.apply("fma", ops.negate(b), estimate, 2)))
