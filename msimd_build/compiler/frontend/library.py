"""Calls into `stdlib`, the functions that are written in the kernel language."""

from dataclasses import replace

from msimd_build.compiler.frontend.frame import Frame
from msimd_build.compiler.frontend.operands import Definition, Scalar
from msimd_build.compiler.frontend.promotion import value_of
from msimd_build.compiler.stdlib import MODULE_OF
from msimd_build.compiler.tree.values import Value


def call(frame: Frame, name: str, *arguments: Value) -> Value:
    """Inlines `name_f32_fast` under fastmath, else `name_f32`, else `name`: the first that is defined."""
    names = frame.unit.modules.library(MODULE_OF[name]).names
    typed = f"{name}_{arguments[0].type}"
    fast = names.get(f"{typed}_fast") if frame.options.fastmath else None
    definition = fast or names.get(typed) or names[name]
    assert isinstance(definition, Definition)
    caller = replace(frame, options=frame.options._replace(fastmath=fast is not None, boundscheck=False))
    return value_of(frame.unit.inline(caller, definition, [Scalar(argument) for argument in arguments], {}))
