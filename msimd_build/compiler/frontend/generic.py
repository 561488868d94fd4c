"""Finds and calls the library's generic functions, which are written in the kernel language."""

import ast
from functools import cache

from msimd_build.compiler.frontend.frame import LIBRARY, Frame
from msimd_build.compiler.frontend.operands import Definition, Operand


def find(frame: Frame, name: str) -> Operand:
    """`name` is from the top of the library, as in "numpy.selection.masked"."""
    module, _, own = name.rpartition(".")
    return frame.unit.modules.member(f"{LIBRARY}.{module}", own)


def call(frame: Frame, name: str, /, *positional: Operand, **keywords: Operand) -> Operand:
    return frame.unit.call(frame, find(frame, name), list(positional), keywords)


@cache
def annotations(function: Definition) -> dict[str, str]:
    """For each parameter in order, the name that it is annotated with, if any. It is compiled without them."""
    declarations = (each for each in function.module.source.tree.body if isinstance(each, ast.FunctionDef))
    written = next(each.args for each in declarations if each.name == function.name)
    parameters = (*written.posonlyargs, *written.args, *written.kwonlyargs)
    return {each.arg: getattr(each.annotation, "id", "") for each in parameters}
