"""Puts the library's code in place of maths functions, and of the instructions that the target lacks."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from msimd_build.compiler.cost import general as cost
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.builder import Builder
from msimd_build.compiler.ir.details import LibraryFunction
from msimd_build.compiler.ir.types import Type
from msimd_build.compiler.ir.values import Temp, Value, subvalues
from msimd_build.compiler.ir.walk import all_operands
from msimd_build.compiler.machine import Machine
from msimd_build.compiler.transforms.expansion import Expansion
from msimd_build.compiler.transforms.inlining import inline

# Gives a function of the library for a type, with its own maths applied.
Library = Callable[[LibraryFunction, Type, Machine], s.Function]


def apply_maths(function: s.Function, machine: Machine, library: Library) -> s.Function:
    values = subvalues([*all_operands(function.body), *function.results])
    uses = Counter((value.detail, value.type) for value in values if value.op == "library")

    def expand(out: Builder, value: Value) -> Value | None:
        if value.op == "fma" and value.detail and not machine.has_fma:
            return ops.add(ops.mul(*value.args[:2]), value.args[2])
        if not (wanted := _stand_in(value, machine)):
            return None
        callee = library(wanted, value.type, machine)
        if uses[wanted, value.type] <= cost.MOST_INLINED_USES:
            return inline(out, callee, value.args, machine.target)[0]
        out.emit(s.Call((result := Temp(value.type, wanted.name),), callee, value.args))
        return result

    expansion = Expansion(expand)
    expansion.add(function.body)
    return replace(function, results=tuple(map(expansion.values, function.results)), body=expansion.body)


def _stand_in(value: Value, machine: Machine) -> LibraryFunction | None:
    if isinstance(value.detail, LibraryFunction):
        return value.detail
    rounds = value.op in ("floor", "ceil", "trunc", "roundeven")
    is_missing = (rounds and not machine.has_rounding) or (value.op == "fma" and not machine.has_fma)
    return LibraryFunction(value.op) if is_missing else None
