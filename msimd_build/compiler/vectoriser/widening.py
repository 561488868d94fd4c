"""Gives a value's vector form. A uniform or linear value also keeps its scalar form, which is that of lane 0."""

from msimd_build.compiler.analyses.uniformity import Uniformity
from msimd_build.compiler.ir import ops, vectors
from msimd_build.compiler.ir.folding import make
from msimd_build.compiler.ir.types import Shape
from msimd_build.compiler.ir.values import Value


class Widening:
    def __init__(self, shape: Shape, uniformity: Uniformity) -> None:
        self.shape = shape
        self.uniformity = uniformity
        self.known: dict[Value, Value] = {}

    def __call__(self, value: Value) -> Value:
        if value not in self.known:
            self.known[value] = self._widen(value)
        return self.known[value]

    def is_varying(self, value: Value) -> bool:
        return self.uniformity.stride(value) is None

    def steps(self, stride: Value) -> Value:
        """How far each lane of a linear value is from the first."""
        return ops.mul(vectors.ramp(stride.type, self.shape), vectors.splat(stride, self.shape))

    def _widen(self, value: Value) -> Value:
        stride = self.uniformity.stride(value)
        if stride is ops.ZERO:
            return vectors.splat(value, self.shape)
        if value.op == "temp":
            assert stride, f"{value} has no vector yet"
            return ops.add(vectors.splat(value, self.shape), self.steps(ops.convert(stride, value.type)))
        return make(value.op, value.type.shaped(self.shape), tuple([self(arg) for arg in value.args]), value.detail)
