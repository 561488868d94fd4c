"""Compiles the functions of `stdlib`, which are written in the kernel language."""

from msimd_build.compiler import stdlib
from msimd_build.compiler.frontend import calls
from msimd_build.compiler.frontend.frame import Frame, Unit
from msimd_build.compiler.frontend.modules import library_modules
from msimd_build.compiler.frontend.operands import Definition, Options, strong
from msimd_build.compiler.frontend.promotion import value_of
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.details import LibraryFunction
from msimd_build.compiler.ir.types import Type
from msimd_build.compiler.ir.values import Temp
from msimd_build.errors import UserError


def compile_function(wanted: LibraryFunction, type: Type, has_fma: bool) -> s.Function:
    """`name_f32_fast` under fastmath, else `name_f32`, else `name`: the first that is defined."""
    modules = library_modules(stdlib.exports()[wanted.name].module)
    names, typed = modules.main.names, f"{wanted.name}_{type}"
    fast = names.get(f"{typed}_fast") if wanted.is_fast else None
    definition = fast or names.get(typed) or names[wanted.name]
    assert isinstance(definition, Definition)
    unit = Unit(wanted.name, modules, calls.call, has_fma)
    frame = Frame(unit, definition.module, definition, Options(fastmath=fast is not None, boundscheck=False))
    parameters = tuple(Temp(type, formal.name) for formal in definition.formals)
    result, call, _ = calls.enter(frame, [strong(parameter) for parameter in parameters])
    assert not unit.problems, UserError(*unit.problems)
    return s.Function(f"{wanted}.{type}", parameters, [call], (value_of(result),))
