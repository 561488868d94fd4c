"""Assignments, and the rule by which a variable gets its type and keeps it."""

import ast

from msimd_build.compiler.frontend import advice, arithmetic, arrays, expressions, slices
from msimd_build.compiler.frontend.expressions import Outer, evaluate
from msimd_build.compiler.frontend.frame import Declared, Frame
from msimd_build.compiler.frontend.operands import (
    ArrayOf,
    Group,
    Nothing,
    Operand,
    Scalar,
    TypeName,
    TypeVariable,
    View,
)
from msimd_build.compiler.frontend.promotion import Number, assigned, type_of
from msimd_build.compiler.frontend.source import spelling
from msimd_build.compiler.tree import statements as s
from msimd_build.compiler.tree.types import Type
from msimd_build.errors import error


def bind(frame: Frame, name: str, operand: Operand, stated: bool = False) -> None:
    held = frame.variables.get(name)
    if isinstance(held, Outer):
        raise held.misuse(name, "assigned")
    if isinstance(operand, Nothing):
        raise error("this gives None, which a variable cannot hold")
    if isinstance(operand, Number) and not isinstance(held, View | Group):
        type, stated = frame.declared.setdefault(name, Declared(type_of(operand), stated))
        value = assigned(operand, type, f"'{name}'", may_narrow=stated)
        frame.emit(s.Pin(value))
        operand = Scalar(value)
    elif isinstance(operand, Number) or name in frame.declared:
        was = held.describe() if held else f"of type {frame.declared[name].type}"
        raise error(f"'{name}' is {was}, and cannot become {operand.describe()}", "use another name")
    elif isinstance(operand, View) and operand.origin.name == arrays.UNNAMED:
        operand.origin.name = name
    frame.variables[name] = operand


def store(frame: Frame, target: ast.expr, operand: Operand, source: ast.expr | None = None) -> None:
    """Assigns to a target. `source` is the expression that gave the operand, if there is just one."""
    with frame.at(target):
        match target:
            case ast.Name(name):
                bind(frame, name, operand, _is_conversion(frame, source))
            case ast.Subscript():
                slices.store(frame, expressions.element(frame, target), operand, spelling(target.value))
            case ast.Tuple(targets) | ast.List(targets):
                if isinstance(operand, View):
                    operand = arrays.unpack(frame, operand, len(targets))
                if not isinstance(operand, Group) or len(operand.items) != len(targets):
                    raise error(f"{operand.describe()} cannot be unpacked into {len(targets)} targets")
                sources = source.elts if isinstance(source, ast.Tuple) else [None] * len(targets)
                for part, item, part_source in zip(targets, operand.items, sources, strict=True):
                    store(frame, part, item, part_source)
            case ast.Attribute():
                raise error("kernels cannot assign to attributes")
            case _:
                raise advice.unsupported(target)


def _is_conversion(frame: Frame, node: ast.expr | None) -> bool:
    with frame.unit.collect():
        return isinstance(node, ast.Call) and isinstance(evaluate(frame, node.func), TypeName)


def assign(frame: Frame, node: ast.Assign) -> None:
    operand = evaluate(frame, node.value)
    for target in node.targets:
        store(frame, target, operand, node.value)


def annotated(frame: Frame, node: ast.AnnAssign) -> None:
    wanted = expressions.annotation(frame, node.annotation)
    if isinstance(wanted, TypeName) and isinstance(node.target, ast.Name):
        name = node.target.id
        if (earlier := frame.declared.get(name)) and earlier.type != wanted.type:
            raise error(f"'{name}' is {earlier.type} already", "state its type once, at its first assignment")
        frame.declared[name] = Declared(wanted.type, stated=True)
    if node.value:
        operand = conformed(frame, evaluate(frame, node.value), wanted, f"'{spelling(node.target)}'")
        store(frame, node.target, operand)


def augmented(frame: Frame, node: ast.AugAssign) -> None:
    if not isinstance(node.target, ast.Subscript):
        left = evaluate(frame, node.target)
        store(frame, node.target, arithmetic.binary(frame, node.op, left, evaluate(frame, node.value)))
        return
    view = expressions.element(frame, node.target)
    result = arithmetic.binary(frame, node.op, arrays.read(frame, view), evaluate(frame, node.value))
    arrays.write(frame, view, result, spelling(node.target.value), is_update=True)


def conformed(frame: Frame, operand: Operand, wanted: Operand, what: str) -> Operand:
    """The operand as the type of an annotation. It binds the frame's type variables that are still free."""
    match wanted, operand:
        case TypeName(type), _:
            return Scalar(assigned(operand, type, what))
        case TypeVariable() as variable, _ if isinstance(operand, Number):
            return Scalar(assigned(operand, _bound(frame, variable, type_of(operand), what), what))
        case ArrayOf(element, 1 | 2 | 3), Group() as group if isinstance(element, Type):
            return conformed(frame, arrays.table(group, what.strip("'"), element), wanted, what)
        case ArrayOf(element, rank), View() as view if len(view.shape) == (rank or 1):
            if view.element == (element if isinstance(element, Type) else _bound(frame, element, view.element, what)):
                return view
        case Group(types), Group(items) if len(types) == len(items):
            return Group(tuple([conformed(frame, *pair, what) for pair in zip(items, types, strict=True)]))
        case Nothing(), Nothing():
            return operand
    remedy = "arrays are never converted: make the types agree" if isinstance(operand, View) else ""
    expected = wanted.describe().removeprefix("the type ")
    raise error(f"{what} is declared as {expected}, but this is {operand.describe()}", remedy)


def _bound(frame: Frame, variable: TypeVariable, offered: Type, what: str) -> Type:
    if variable not in frame.bindings:
        wider = [type for type in variable.choices if type.is_float or not offered.is_float]
        if not wider:
            raise error(f"{what} is {offered}, which is not among the types of {variable}")
        frame.bindings[variable] = offered if offered in wider else max(wider, key=lambda type: type.bits)
    return frame.bindings[variable]
