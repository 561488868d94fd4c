"""Vector forms of the library's functions, for the calls that were not inlined."""

from msimd_build.compiler.analyses.uniformity import Uniformity
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.builder import Builder
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.plain import plain_loops
from msimd_build.compiler.ir.types import BOOL, I64, Shape
from msimd_build.compiler.ir.values import Temp
from msimd_build.compiler.machine import Machine
from msimd_build.compiler.vectoriser.control import Control, Mask
from msimd_build.compiler.vectoriser.memory import Memory
from msimd_build.compiler.vectoriser.stages import Stage
from msimd_build.compiler.vectoriser.widening import Widening


class VectorFunctions:
    """Such a function is defined for any argument and has no effects, so it runs every lane and takes no mask."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._made: dict[tuple[s.Function, Shape], s.Function] = {}

    def __call__(self, function: s.Function, shape: Shape) -> s.Function:
        if (function, shape) not in self._made:
            self._made[function, shape] = self._widen(function, shape)
        return self._made[function, shape]

    def _widen(self, function: s.Function, shape: Shape) -> s.Function:
        out, (result,) = Builder(), function.results
        end = s.Label((Temp(result.type),))
        body: s.Body = [s.Block(end, plain_loops([*function.body, s.Jump(end, (result,))]))]
        stage = Stage(shape, Temp(I64), body, ops.ZERO, ops.ZERO)
        widen = Widening(shape, Uniformity(stage.index, body, varying=function.parameters))
        parameters = tuple(Temp(each.type.shaped(shape), each.name) for each in function.parameters)
        widen.known |= zip(function.parameters, parameters, strict=True)
        control = Control(out, widen, Memory(out, self._machine, widen, stage), {}, None, None, self)
        returned = s.Cell(result.type.shaped(shape))
        with out.loop(s.VectorStage("call", result.type.bits, is_masked=False)):
            control.run([*body, s.Set(returned, end.values[0])], Mask(const(BOOL.shaped(shape), True), is_live=True))
        results = (out.get(returned),)
        return s.Function(f"{function.name}x{shape.width}", parameters, out.body, results)
