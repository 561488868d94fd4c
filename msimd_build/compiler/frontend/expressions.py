"""Evaluates expressions, in Python's order. Whatever can fail or touch memory is emitted as a statement."""

import ast
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from msimd_build.compiler.frontend import advice, arithmetic, arrays, builtins, limits, merging, vocabulary
from msimd_build.compiler.frontend.frame import Frame, Reported
from msimd_build.compiler.frontend.operands import (
    ARRAY_RANKS,
    ArrayOf,
    Broken,
    Builtin,
    Definition,
    Group,
    Literal,
    Namespace,
    Nothing,
    Operand,
    Scalar,
    Text,
    TypeName,
    TypeVariable,
    View,
)
from msimd_build.compiler.frontend.promotion import Number, cast, number, truth
from msimd_build.compiler.frontend.source import spelling
from msimd_build.compiler.tree import ops
from msimd_build.compiler.tree import statements as s
from msimd_build.compiler.tree.values import DEEPEST, temp
from msimd_build.errors import UserError, error


@dataclass(frozen=True)
class Outer(Operand):
    """Inside a `foreach`, `parallel` or `workgroup`: an outer variable that the loop assigns."""

    before: Operand
    spread: s.Spread

    def describe(self) -> str:
        return self.before.describe()

    def misuse(self, name: str, verb: str) -> UserError:
        is_flag = isinstance(self.before, Scalar) and self.before.value.type.is_bool
        forms = f"`{name} |= …` or `{name} &= …`" if is_flag else f"`{name} += …` or `{name} = max({name}, …)`"
        return error(
            f"'{name}' is {verb} here, so it would carry a value between iterations of the `{self.spread.kind}`",
            f"an outer variable can only be reduced, as in {forms}; "
            "use a new name for a value of one iteration, or `range` for a loop that must run in order",
        )


def evaluate(frame: Frame, node: ast.expr) -> Operand:
    if frame.definition:  # the size of the source bounds a constant
        frame.unit.grow()
    with frame.at(node):
        handler = _HANDLERS.get(type(node))
        if handler is None:
            raise advice.unsupported(node)
        result = handler(frame, node)
        if isinstance(result, Broken):
            raise Reported
        return hidden(frame, result) if isinstance(result, Scalar) and result.value.depth > DEEPEST else result


def hidden(frame: Frame, operand: Operand) -> Operand:
    if not isinstance(operand, Scalar):
        return operand
    result = temp(operand.value.type)
    frame.emit(s.Let(result, operand.value))
    return Scalar(result, operand.fits)


def condition(frame: Frame, node: ast.expr) -> Number:
    """A bool. It is a Literal only if it is settled by literals and types alone."""
    with frame.at(node):
        if isinstance(node, ast.BoolOp):
            return number(_short_circuit(frame, node.op, node.values, condition))
        operand = evaluate(frame, node)
        return Literal(bool(operand.number)) if isinstance(operand, Literal) else Scalar(truth(operand))


def choose(frame: Frame, test: Operand, yes: Callable[[], Operand], no: Callable[[], Operand]) -> Operand:
    """Evaluates only one of two operands."""
    if isinstance(test, Literal):
        return yes() if test.number else no()
    size = frame.unit.size
    with frame.unit.collect() as then:
        first = yes()
    with frame.unit.collect() as otherwise:
        second = no()
    held = {merging.RESULT: first}, {merging.RESULT: second}
    return merging.branch(frame, s.If(truth(test), then, otherwise), held, frame.unit.size - size)[merging.RESULT]


def _short_circuit(
    frame: Frame, op: ast.boolop, nodes: list[ast.expr], meaning: Callable[[Frame, ast.expr], Operand] = evaluate
) -> Operand:
    result = meaning(frame, nodes[0])
    for node in nodes[1:]:
        result = _logical(frame, isinstance(op, ast.And), result, lambda node=node: meaning(frame, node))  # type: ignore[misc]
    return result


def _logical(frame: Frame, is_and: bool, left: Operand, right: Callable[[], Operand]) -> Operand:
    settled = Literal(not is_and) if isinstance(left, Scalar) and left.value.type.is_bool else left
    return choose(frame, left, right, lambda: settled) if is_and else choose(frame, left, lambda: settled, right)


def _compare(frame: Frame, node: ast.Compare) -> Operand:
    def chain(left: Operand, link: int) -> Operand:
        right = evaluate(frame, node.comparators[link])
        outcome = arithmetic.compare(node.ops[link], left, right)
        return outcome if link + 1 == len(node.ops) else _logical(frame, True, outcome, lambda: chain(right, link + 1))

    if len(node.ops) > limits.NESTING:
        raise error(f"a chain has at most {limits.NESTING} comparisons")
    return chain(evaluate(frame, node.left), 0)


def _unary(frame: Frame, node: ast.UnaryOp) -> Operand:
    if not isinstance(node.op, ast.Not):
        return arithmetic.unary(node.op, evaluate(frame, node.operand))
    test = condition(frame, node.operand)
    return Literal(not test.number) if isinstance(test, Literal) else Scalar(ops.not_(test.value))


def _constant(frame: Frame, node: ast.Constant) -> Operand:
    match node.value:
        case bool() | int() | float() as given:
            return arithmetic.fold(lambda: given)
        case str(text):
            return Text(text)
        case None:
            return Nothing()
        case complex():
            raise error("kernels do not have complex numbers", "keep the real and imaginary parts in two variables")
        case bytes():
            raise error("kernels do not have bytes", "write the byte's number, or a tuple of numbers")
    raise error("`...` is not a value", "in a subscript, write `:` for each axis")


def _name(frame: Frame, node: ast.Name) -> Operand:
    name, definition = node.id, frame.definition
    if definition and name in definition.local_names:
        found = frame.variables.get(name)
        if isinstance(found, Outer):
            raise found.misuse(name, "read")
        if found is None and name in frame.private:
            raise error(
                f"'{name}' is private to each iteration of the `{frame.private[name]}`, and has no value after it",
                "set it before the loop and reduce into it, or store it in an array",
            )
        if found is None:
            raise error(f"'{name}' may be unset here", "give it a value on every path, before the `if` or the loop")
        return found
    found = (definition and definition.type_parameters.get(name)) or frame.module.names.get(name)
    found = found or vocabulary.PYTHON.get(name)
    if found is None:
        raise advice.undefined(name, [*frame.variables, *frame.module.names, *vocabulary.PYTHON], vocabulary.EVERYTHING)
    return TypeName(frame.bindings[found]) if isinstance(found, TypeVariable) and found in frame.bindings else found


def _attribute(frame: Frame, node: ast.Attribute) -> Operand:
    match evaluate(frame, node.value), node.attr:
        case Namespace(module), name:
            return frame.unit.modules.member(module, name)
        case View() as view, "shape":
            if view.true_shape:
                raise error("an ArrayND is indexed flat, and shows no shape", "use `.size`, or declare its rank")
            return Group(tuple(map(Scalar, view.shape)))
        case View() as view, "ndim":
            return Scalar(view.true_shape[0]) if view.true_shape else Literal(len(view.shape))
        case View() as view, "size":
            return Scalar(arrays.size(view))
        case View() as view, "dtype":
            return TypeName(view.element)
        case operand, name:
            known = ["shape", "ndim", "size", "dtype"] if isinstance(operand, View) else []
            raise error(f"in a kernel, {operand.describe()} has no `.{name}`", advice.instead_of(name, known))
    raise AssertionError


def _keys(frame: Frame, node: ast.expr) -> list[Operand]:
    def key(part: ast.expr) -> Operand:
        if isinstance(part, ast.Constant) and part.value is None:
            raise error("None cannot add an axis: there is no broadcasting", "loop over each axis")
        if not isinstance(part, ast.Slice):
            return evaluate(frame, part)
        if part.step:
            raise error("a slice cannot have a step", "compute the index, as in `a[2 * i]`")
        return arrays.Slice(*(evaluate(frame, bound) if bound else None for bound in (part.lower, part.upper)))

    keys = Group(tuple(map(key, node.elts))) if isinstance(node, ast.Tuple) else key(node)
    return list(keys.items) if isinstance(keys, Group) else [keys]


def element(frame: Frame, node: ast.Subscript) -> View:
    """The target of a store."""
    with frame.at(node):
        base = evaluate(frame, node.value)
        if not isinstance(base, View):
            raise error(f"{base.describe()} cannot be stored into", "make an array with `zeros(n, f32)`")
        return arrays.subscript(frame, base, _keys(frame, node.slice), spelling(node.value))


def _subscript(frame: Frame, node: ast.Subscript) -> Operand:
    base, keys = evaluate(frame, node.value), _keys(frame, node.slice)
    match base, keys:
        case Builtin("tuple"), _:
            return Group(tuple(keys))
        case Builtin("Final"), [annotation]:
            return annotation
        case Builtin(name), [TypeName(held) | (TypeVariable() as held)] if name in ARRAY_RANKS:
            return ArrayOf(held, ARRAY_RANKS[name])
        case Group(items), [Literal(int(position))]:
            if not -len(items) <= position < len(items):
                raise error(f"index {position} is out of bounds for {base.describe()}")
            return items[position]
        case Group(items), [arrays.Slice(None | Literal(int()) as start, None | Literal(int()) as stop)]:
            return Group(items[int(start.number) if start else None : int(stop.number) if stop else None])
        case Group(), _:
            base = arrays.table(base, spelling(node.value))
    if not isinstance(base, View):
        raise error(f"{base.describe()} cannot be indexed")
    if not frame.definition:
        raise error("this is not a constant expression")
    return arrays.read(frame, arrays.subscript(frame, base, keys, spelling(node.value)))


def arguments(frame: Frame, node: ast.Call) -> tuple[list[Operand], dict[str, Operand]]:
    if any(keyword.arg is None for keyword in node.keywords):
        raise error("kernels do not have `**` unpacking", "name each argument")
    positional = [evaluate(frame, argument) for argument in node.args]
    return positional, {keyword.arg: evaluate(frame, keyword.value) for keyword in node.keywords if keyword.arg}


def _call(frame: Frame, node: ast.Call) -> Operand:
    callee = evaluate(frame, node.func)
    if isinstance(callee, Builtin) and callee.name in (*vocabulary.ITERABLES, *vocabulary.SPREADS):
        raise error(f"{callee.name}() can only be what a `for` loops over")
    positional, keywords = arguments(frame, node)
    match callee, positional:
        case TypeName(type), [Text("inf" | "-inf" | "nan" as text)] if type.is_float:
            return Scalar(cast(Literal(float(text)), type))
        case TypeName(type), [operand] if not keywords:
            return Scalar(cast(number(operand), type))
        case TypeName(type), _:
            raise error(f"{type}() converts one number")
        case Builtin("TypeVar"), [Text(name), *choices] if not frame.definition:
            return type_variable(name, choices)
        case Builtin(name), _ if name in builtins.FUNCTIONS:
            return builtins.call(frame, name, positional, keywords)
        case Definition() as definition, _:
            return frame.unit.inline(frame, definition, positional, keywords)
    remedy = advice.instead_of(callee.name, []) if isinstance(callee, Builtin) else ""
    raise error(f"{callee.describe()} cannot be called here", remedy)


def type_variable(name: str, choices: list[Operand]) -> TypeVariable:
    types = [choice.type for choice in choices if isinstance(choice, TypeName)]
    if not types or len(types) < len(choices):
        raise error("a type variable must list its scalar types", f'write `TypeVar("{name}", f32, f64)`')
    return TypeVariable(name, tuple(dict.fromkeys(types)))


def _tuple(frame: Frame, node: ast.Tuple) -> Operand:
    group = Group(tuple([evaluate(frame, item) for item in node.elts[: limits.TUPLE_ITEMS + 1]]))
    if group.size > limits.TUPLE_ITEMS or group.depth > limits.NESTING:
        raise error(
            f"a tuple holds at most {limits.TUPLE_ITEMS:,} items, {limits.NESTING} levels deep",
            "pass a larger table as an array",
        )
    return group


def _conditional(frame: Frame, node: ast.IfExp) -> Operand:
    test = condition(frame, node.test)
    return choose(frame, test, lambda: evaluate(frame, node.body), lambda: evaluate(frame, node.orelse))


_HANDLERS: dict[type[ast.expr], Callable[[Frame, Any], Operand]] = {
    ast.Constant: _constant,
    ast.Name: _name,
    ast.Attribute: _attribute,
    ast.Subscript: _subscript,
    ast.Call: _call,
    ast.UnaryOp: _unary,
    ast.Compare: _compare,
    ast.IfExp: _conditional,
    ast.BoolOp: lambda frame, node: _short_circuit(frame, node.op, node.values),
    ast.BinOp: lambda frame, node: arithmetic.binary(
        frame, node.op, evaluate(frame, node.left), evaluate(frame, node.right)
    ),
    ast.Tuple: _tuple,
}


def annotation(frame: Frame, node: ast.expr) -> Operand:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        try:
            quoted = ast.parse(node.value[:1000].strip(), mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            with frame.at(node):
                raise error("this string is not a type") from None
        for part in ast.walk(quoted):
            ast.copy_location(part, node)
        node = quoted
    with frame.at(node):
        try:
            found = evaluate(frame, node)
        except advice.Undefined:
            raise
        except UserError:
            raise advice.no_type(node) from None
        items = found.items if isinstance(found, Group) else (found,)
        if found != Nothing() and not all(isinstance(item, TypeName | TypeVariable | ArrayOf) for item in items):
            raise advice.no_type(node)
        return found
