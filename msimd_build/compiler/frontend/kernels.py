"""Turns a kernel into one function for each choice of its type variables."""

import ast
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

from msimd_build.compiler.frontend import arrays, calls, limits
from msimd_build.compiler.frontend.assignment import conformed
from msimd_build.compiler.frontend.definitions import type_variables
from msimd_build.compiler.frontend.frame import Abandoned, Frame, Reported, TooLarge, Unit
from msimd_build.compiler.frontend.modules import Modules
from msimd_build.compiler.frontend.operands import (
    ArrayOf,
    Broken,
    Definition,
    Group,
    Module,
    Nothing,
    Operand,
    Options,
    Scalar,
    TypeName,
    TypeVariable,
    View,
)
from msimd_build.compiler.frontend.promotion import Number, value_of
from msimd_build.compiler.tree import statements as s
from msimd_build.compiler.tree.memory import Origin
from msimd_build.compiler.tree.types import Type
from msimd_build.compiler.tree.values import Value, temp
from msimd_build.compiler.tree.walk import walk, written_in
from msimd_build.errors import Problem, UserError, error
from msimd_build.targets import Target

Bindings = dict[TypeVariable, Type]


@dataclass
class Entry:
    function: s.Function
    arguments: list[Scalar | View]
    result: Operand
    externs: list[Definition]
    contiguous: list[Origin]


def kernels_of(module: Module) -> list[Definition]:
    """The functions that Python can call."""
    return [
        each
        for name, each in module.names.items()
        if isinstance(each, Definition) and each.options and each.requires is None
        if each.module is module and each.name == name
    ]


def specialisations(definition: Definition) -> Iterator[Bindings]:
    variables = type_variables(definition)
    if math.prod(len(variable.choices) for variable in variables) > limits.SPECIALISATIONS:
        cause = f"{definition.name}() has more than {limits.SPECIALISATIONS} combinations of types"
        raise error(cause, "give its type variables fewer types", definition.module.source.location(definition.node))
    for types in itertools.product(*(variable.choices for variable in variables)):
        yield dict(zip(variables, types, strict=True))


def elaborate(modules: Modules, kernel: Definition, bindings: Bindings, target: Target) -> Entry:
    """Raises every mistake in the kernel at once. The error lists none if they all follow from the module's."""
    definition = calls.override_for(kernel, target)
    unit = Unit(kernel.name, modules, target, calls.inline)
    frame = Frame(unit, definition.module, definition, definition.options or Options(), bindings=dict(bindings))
    arguments = [_argument(formal.name, formal.annotation, bindings) for formal in definition.formals]
    try:
        with frame.at(definition.node):
            _check_defaults(frame, kernel)
            result = calls.run(frame, list(arguments))
            if not unit.problems:
                result = _with_types(result)
                with frame.at(_last_return(definition)):
                    results = _result_words(result)
    except TooLarge:
        cause = f"{kernel.name}() has more than {limits.KERNEL_SIZE:,} expressions once its helpers are written out"
        location = kernel.module.source.location(kernel.node)
        raise Abandoned(Problem(cause, "call the helpers from loops", location)) from None
    except UserError as mistake:
        unit.problems += mistake.problems
    except Reported:
        raise UserError(*unit.problems) from None
    unit.problems += _stores_into_tables(unit.body)
    if unit.problems or modules.problems:
        raise UserError(*unit.problems)
    for origin in unit.carried:
        for root in origin.roots():
            root.outlives_iteration = True
    for view in arrays.views_in(result):
        for root in view.origin.roots():
            root.is_returned = True
    parameters = [word for argument in arguments for word in _words(argument)]
    function = s.Function(_symbol(kernel, bindings), tuple(parameters), unit.body, tuple(results))
    return Entry(function, arguments, result, unit.externs, [root for each in unit.contiguous for root in each.roots()])


def _symbol(kernel: Definition, bindings: Bindings) -> str:
    """The line keeps it apart from any other kernel's, whatever becomes of letters that C does not allow."""
    name = kernel.name.encode("ascii", "ignore").decode()[:100]
    return "_".join(["msimd", str(kernel.node.lineno), name, *map(str, bindings.values())])


def _argument(name: str, annotation: Operand | None, bindings: Bindings) -> Scalar | View:
    match annotation:
        case ArrayOf(element, rank):
            type = bindings[element] if isinstance(element, TypeVariable) else element
            return arrays.unknown(Origin(name, "argument"), type, rank)
        case TypeVariable() as variable:
            return Scalar(temp(bindings[variable], name))
    assert isinstance(annotation, TypeName)
    return Scalar(temp(annotation.type, name))


def _words(argument: Scalar | View) -> list[Value]:
    return [argument.value] if isinstance(argument, Scalar) else arrays.words(argument)


def _check_defaults(frame: Frame, kernel: Definition) -> None:
    for formal in kernel.formals:
        if formal.default and formal.annotation:
            with frame.at(formal.node):
                conformed(frame, formal.default, formal.annotation, f"'{formal.name}'")


def _last_return(definition: Definition) -> ast.stmt:
    returns = [node for node in ast.walk(definition.node) if isinstance(node, ast.Return)]
    return max(returns, key=lambda node: node.lineno, default=definition.node)


def _with_types(result: Operand) -> Operand:
    if isinstance(result, Group):
        return Group(tuple(map(_with_types, result.items)))
    return Scalar(value_of(result)) if isinstance(result, Number) else result


def _result_words(result: Operand) -> list[Value]:
    words: list[Value] = []
    for item in result.items if isinstance(result, Group) else [result]:
        match item:
            case Scalar(value):
                words.append(value)
            case View() if _can_return(item, arrays.views_in(result)):
                words += [item.pointer, *item.shape, *item.true_shape]
            case View():
                raise error(
                    "a kernel can return only an array that it made with `empty`, `zeros` or `empty_like`, "
                    "whole or as one `a[:n]`",
                    "the caller has its own arrays already; copy any other into a new array",
                )
            case Broken():
                raise Reported
            case _ if result != Nothing():
                raise error(
                    f"a kernel cannot return {item.describe()}", "return a number, a new array or a tuple of them"
                )
    return words


def _can_return(view: View, returned: list[View]) -> bool:
    """The runtime knows a result by the start of its block, so two results in one block must be the same."""
    lineage = view.origin.lineage()
    if not arrays.is_leading(view) or any(each.kind in ("argument", "table") or each.displaced for each in lineage):
        return False
    is_whole = arrays.is_whole(view) and not any(each.partial for each in lineage)
    return is_whole or sum(view.origin.may_overlap(other.origin) for other in returned) == 1


def _stores_into_tables(body: s.Body) -> list[Problem]:
    return [
        Problem(
            f"'{root.name}' is a constant table", "make an array to store into", each.site.location, each.site.notes()
        )
        for each in walk(body)
        if isinstance(each, s.Store | s.Call) and each.site
        for origin in written_in([each])
        for root in origin.roots()
        if root.kind == "table"
    ]
