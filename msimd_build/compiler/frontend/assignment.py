"""Assignments, and the conversions that annotations ask for."""

import ast
from dataclasses import replace

from msimd_build.compiler.frontend import (
    advice,
    annotations,
    arrays,
    expressions,
    generic,
    iterations,
    lists,
    merging,
    operators,
    subscripts,
    variants,
)
from msimd_build.compiler.frontend.dtypes import category
from msimd_build.compiler.frontend.expressions import evaluate, optional
from msimd_build.compiler.frontend.frame import Frame
from msimd_build.compiler.frontend.joining import join
from msimd_build.compiler.frontend.operands import (
    ArrayOf,
    List,
    ListOf,
    Literal,
    NamedTupleClass,
    Nothing,
    Number,
    OneOf,
    Operand,
    Slice,
    Text,
    Tuple,
    TypeName,
    TypeVariable,
    Variant,
    View,
    weak,
)
from msimd_build.compiler.frontend.promotion import declared
from msimd_build.compiler.frontend.source import spelling
from msimd_build.compiler.frontend.variables import bind
from msimd_build.compiler.ir.types import Type
from msimd_build.errors import error


def store(frame: Frame, target: ast.expr, operand: Operand) -> None:
    with frame.at(target):
        match target:
            case ast.Name(name):
                bind(frame, name, operand)
                frame.observe(target, frame.variables[name])
            case ast.Subscript():
                base, place = expressions.target(frame, target)
                place.store(operand if isinstance(base, List) else variants.all_present(frame, operand))
            case ast.Tuple(targets) | ast.List(targets):
                for part, item in iterations.unpacked(frame, operand, targets):
                    store(frame, part, item)
            case ast.Attribute():
                raise error("kernels cannot assign to attributes", "for a NamedTuple, make another with `._replace`")
            case _:
                raise advice.unsupported(target)


def assign(frame: Frame, node: ast.Assign) -> None:
    match node.targets:
        case [ast.Tuple() | ast.List()]:
            operand = expressions.sequence(frame, node.value)
        case [ast.Subscript(ast.Name(name))] if isinstance(frame.variables.get(name), View):
            operand = expressions.sequence(frame, node.value, is_deep=True)
        case _:
            operand = optional(frame, node.value)
    for target in node.targets:
        store(frame, target, operand)


def annotated(frame: Frame, node: ast.AnnAssign) -> None:
    wanted = expressions.annotation(frame, node.annotation)
    if isinstance(wanted, TypeName) and isinstance(node.target, ast.Name):
        name = node.target.id
        if (earlier := frame.declared.get(name)) and earlier.type != wanted.type:
            raise error(f"'{name}' is {earlier.type} already", "state its type once, at its first assignment")
        frame.declared[name] = wanted
    if node.value:
        operand = conformed(frame, optional(frame, node.value), wanted, f"'{spelling(node.target)}'")
        store(frame, node.target, operand)


def augmented(frame: Frame, node: ast.AugAssign) -> None:
    if isinstance(node.target, ast.Subscript):
        _, place = expressions.target(frame, node.target)
        left = variants.present(frame, place.read())
        result = operators.in_place(frame, node.op, left, expressions.beside(frame, left, node.value))
        if not place.is_view:
            place.store(result)
        return
    left = evaluate(frame, node.target)
    if isinstance(node.target, ast.Name) and isinstance(frame.variables.get(node.target.id), Variant):
        frame.variables[node.target.id] = left
    store(frame, node.target, operators.in_place(frame, node.op, left, expressions.beside(frame, left, node.value)))


def delete(frame: Frame, node: ast.Delete) -> None:
    for target in node.targets:
        with frame.at(target):
            match target:
                case ast.Name(name):
                    optional(frame, target)
                    del frame.variables[name]
                case ast.Subscript(value, key) if isinstance(items := evaluate(frame, value), List):
                    _delete_items(frame, items, evaluate(frame, key))
                case _:
                    raise error("`del` takes a variable, or items of a list", "for an array, use `np.delete`")


def _delete_items(frame: Frame, items: List, key: Operand) -> None:
    if isinstance(key, Slice):
        part = subscripts.slice_indices(frame, key, lists.length(frame, items))
        generic.call(frame, "python.lists.delete_slice", items, *map(weak, part))
    else:
        generic.call(frame, "python.lists.pop", items, weak(arrays.integer(key, "an index")))


def conformed(frame: Frame, operand: Operand, wanted: Operand, what: str) -> Operand:
    """The operand as the type of an annotation. It binds the frame's type variables that are still free."""
    if isinstance(wanted, TypeName | TypeVariable | ArrayOf | ListOf | NamedTupleClass | Tuple):
        operand = variants.present(frame, operand)
    match wanted, operand:
        case TypeName() as name, _:
            return declared(operand, name, what)
        case TypeVariable() as variable, _ if isinstance(operand, Number):
            return declared(operand, TypeName(_bound(frame, variable, operand.type, what)), what)
        case ArrayOf(element, 1 | 2 | 3), Tuple() as constants if isinstance(element, Type):
            return conformed(frame, arrays.table(constants, what.strip("'"), element), wanted, what)
        case ArrayOf(element, rank), View() as view if len(view.shape) == (rank or 1):
            if view.element == (element if isinstance(element, Type) else _bound(frame, element, view.element, what)):
                return view
        case Tuple(types), Tuple(items) as given if len(types) == len(items):
            return replace(
                given, items=tuple([conformed(frame, *pair, what) for pair in zip(items, types, strict=True)])
            )
        case NamedTupleClass() as named, _ if named.is_class_of(operand):
            return operand
        case ListOf() as listed, List(header) if annotations.closest([wanted], operand, frame.bindings):
            join(what, [operand, List(header, annotations.list_type(listed, frame.bindings))])
            return operand
        case OneOf(), Variant():
            return merging.switch(frame, variants.cases(operand), lambda each: conformed(frame, each, wanted, what))
        case OneOf(choices), _ if choice := annotations.closest(choices, operand, frame.bindings):
            return conformed(frame, operand, choice, what)
        case Nothing() | Text() | Literal(), _ if operand == wanted:
            return operand
    remedy = "arrays are never converted: make the types agree" if isinstance(operand, View) else ""
    expected = wanted.describe().removeprefix("the type ")
    raise error(f"{what} is declared as {expected}, but this is {operand.describe()}", remedy)


def _bound(frame: Frame, variable: TypeVariable, offered: Type, what: str) -> Type:
    if variable not in frame.bindings:
        wider = [type for type in variable.choices if category(type) >= category(offered) or offered.is_integer]
        if not wider:
            raise error(f"{what} is {offered}, which is not among the types of {variable}")
        frame.bindings[variable] = (
            offered if offered in wider else max(wider, key=lambda type: (not type.is_complex, type.bits))
        )
    return frame.bindings[variable]
