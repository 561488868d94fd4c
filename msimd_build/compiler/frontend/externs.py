"""The body of an `@extern`: one call to a function in another language."""

from msimd_build.compiler.frontend import views
from msimd_build.compiler.frontend.frame import Frame
from msimd_build.compiler.frontend.operands import Definition, Nothing, Operand, Scalar, TypeName, View, strong, weak
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.values import Temp, Value
from msimd_build.errors import error


def call(frame: Frame, definition: Definition) -> Operand:
    assert definition.extern
    if frame.nesting.lanes:
        raise error(
            f"{definition.name}() has a body in another language, which a `{frame.nesting.lanes}` cannot vectorise",
            "call it from a `range` or `parallel` loop",
        )
    arguments: list[Value] = []
    arrays = []
    for formal in definition.formals:
        match frame.variables[formal.name]:
            case Scalar(value):
                arguments.append(value)
            case View() as view:
                if not views.has_no_gaps(view):
                    raise error(f"'{formal.name}' of {definition.name}() must be contiguous", "pass whole rows")
                arrays.append(s.ExternArray(len(arguments), len(view.shape), formal.name in definition.extern.writes))
                arguments += [views.first_element(view).address(), *view.shape]
    returns = definition.returns
    results: tuple[Temp, ...] = (Temp(returns.type, definition.name),) if isinstance(returns, TypeName) else ()
    declared = definition.module.source.location(definition.node.decorator_list[-1])
    frame.emit(s.CallExtern(results, definition.extern.symbol, tuple(arguments), tuple(arrays), declared))
    return (weak if returns.is_weak else strong)(results[0]) if isinstance(returns, TypeName) else Nothing()
