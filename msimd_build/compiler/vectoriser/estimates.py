"""Under `fastmath`, divides f32 vectors by refining the CPU's estimate of a reciprocal, or of a reciprocal root."""

from msimd_build.compiler.machine import Machine
from msimd_build.compiler.tree import ops, vectors
from msimd_build.compiler.tree.folding import const
from msimd_build.compiler.tree.types import F32, U16
from msimd_build.compiler.tree.values import Value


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


def _reciprocal_root(machine: Machine, x: Value) -> Value | None:
    if not (estimate := of_reciprocal_root(machine, x)):
        return None
    return _refined(estimate, ops.apply("fma", ops.mul(x, estimate), ops.mul(estimate, -0.5), 1.5))


def _fast_product(a: Value, b: Value) -> Value:
    return ops.apply("mul", a, b, mode="fast")


def quotient(machine: Machine, a: Value, b: Value) -> Value | None:
    if b.op in ("const", "splat"):
        return None  # LLVM multiplies by the reciprocal, computed once
    match b:
        case Value("sqrt", (x,)) if root := _reciprocal_root(machine, x):
            return _fast_product(a, root)
        case Value("mul", (y, Value("sqrt", (x,)))) | Value("mul", (Value("sqrt", (x,)), y)) if x is y and (
            root := _reciprocal_root(machine, x)
        ):
            return _fast_product(_fast_product(a, root), _fast_product(root, root))
    # A narrower register's divider keeps up, and runs beside the other units.
    if not machine.has_mask_registers or not (estimate := _estimate(machine, "rcp", b)):
        return None
    return _fast_product(a, _refined(estimate, ops.apply("fma", ops.negate(b), estimate, 2)))
