"""Evaluates expressions, in Python's order. Whatever can fail or touch memory is emitted as a statement."""

import ast
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

from msimd_build.compiler.frontend import (
    advice,
    annotations,
    arithmetic,
    builtins,
    closures,
    complexes,
    dtypes,
    generic,
    indexing,
    iterations,
    limits,
    lists,
    merging,
    messages,
    operators,
    tuples,
    variables,
    variants,
    vocabulary,
)
from msimd_build.compiler.frontend.closures import Closure
from msimd_build.compiler.frontend.frame import Frame, Reported
from msimd_build.compiler.frontend.indexing import Place
from msimd_build.compiler.frontend.operands import (
    Broken,
    Builtin,
    Definition,
    Dots,
    Flat,
    List,
    Literal,
    NamedTupleClass,
    Namespace,
    Nothing,
    Number,
    Operand,
    Scalar,
    Slice,
    Text,
    Tuple,
    TypeName,
    TypeVariable,
    Variant,
    View,
    misuse,
    weak,
)
from msimd_build.compiler.frontend.promotion import as_literal, cast, number, truth
from msimd_build.compiler.frontend.source import spelling
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.types import C128, I64
from msimd_build.compiler.ir.values import DEEPEST
from msimd_build.errors import UserError, error

# These only read what they are given, so a list that is written out for them needs no memory.
_READERS = ("all", "any", "enumerate", "len", "max", "min", "reversed", "sorted", "sum", "tuple", "zip")
# These have a use for None. Any other builtin raises if an argument that may be None is.
_TAKE_NONE = ("enumerate", "isinstance", "len", "print", "reversed", "tuple", "zip", "admit")


def evaluate(frame: Frame, node: ast.expr) -> Operand:
    """For a use that raises if the value is None only on some paths."""
    operand = optional(frame, node)
    if not isinstance(operand, Variant):
        return operand
    with frame.at(node):
        return variants.present(frame, operand)


def optional(frame: Frame, node: ast.expr) -> Operand:
    if frame.definition and not frame.is_generic:  # the size of the source bounds a constant
        frame.unit.grow()
    with frame.at(node):
        handler = _HANDLERS.get(type(node))
        if handler is None:
            raise advice.unsupported(node)
        result = handler(frame, node)
        if isinstance(result, Broken):
            raise Reported
        frame.observe(node, result)
        if frame.is_generic and isinstance(result, Scalar) and result.value.op == "const":
            return as_literal(result) if dtypes.are_weak(result.dtypes) and not result.type.is_complex else result
        is_deep = isinstance(result, Scalar) and result.value.depth > DEEPEST
        return result.with_values(frame.unit.shallow) if is_deep else result


def condition(frame: Frame, node: ast.expr) -> Number:
    """A bool. It is a Literal only if it is settled by literals and types alone."""
    with frame.at(node):
        if isinstance(node, ast.BoolOp):
            return number(_short_circuit(frame, node.op, node.values, condition))
        outcome = operators.is_true(frame, optional(frame, node))
        is_constant = frame.is_generic and isinstance(outcome, Scalar) and outcome.value.op == "const"
        return Literal(bool(truth(outcome).constant)) if is_constant else outcome


def sequence(frame: Frame, node: ast.expr, is_deep: bool = False) -> Operand:
    """For a use that only reads it. So `[…]` can be a tuple, and with `is_deep` the lists within it too."""
    if not isinstance(node, ast.List) or any(isinstance(each, ast.Starred) for each in node.elts):
        return optional(frame, node)
    with frame.at(node):
        return tuples.make([sequence(frame, each, True) if is_deep else optional(frame, each) for each in node.elts])


def _short_circuit(
    frame: Frame, op: ast.boolop, nodes: list[ast.expr], meaning: Callable[[Frame, ast.expr], Operand] = optional
) -> Operand:
    result = meaning(frame, nodes[0])
    for node in nodes[1:]:
        result = _logical(frame, isinstance(op, ast.And), result, lambda node=node: meaning(frame, node))  # type: ignore[misc]
    return result


def _logical(frame: Frame, is_and: bool, left: Operand, right: Callable[[], Operand]) -> Operand:
    if not isinstance(left, Scalar) or not left.type.is_bool:
        test = operators.is_true(frame, left)
        if is_and:
            return merging.choose(frame, test, right, lambda: left)
        return merging.choose(frame, test, lambda: variants.without(left, Nothing()), right)
    goes_on = left.value if is_and else ops.not_(left.value)
    rest = merging.arm(frame, goes_on, True, right)
    is_bool = isinstance(rest.result, Number) and rest.result.type.is_bool
    if rest.result and is_bool and not rest.code and not merging.assigns(frame, rest):  # there is nothing to skip
        return arithmetic.binary(frame, ast.BitAnd() if is_and else ast.BitOr(), left, rest.result)
    settled = left.with_values(lambda _: ops.FALSE if is_and else ops.TRUE)
    return merging.either(frame, goes_on, rest, merging.arm(frame, goes_on, False, lambda: settled))


def _compare(frame: Frame, node: ast.Compare) -> Operand:
    def chain(left: Operand, link: int) -> Operand:
        is_searched = isinstance(node.ops[link], ast.In | ast.NotIn)
        right = (sequence if is_searched else optional)(frame, node.comparators[link])
        outcome = operators.compare(frame, node.ops[link], left, right)
        return outcome if link + 1 == len(node.ops) else _logical(frame, True, outcome, lambda: chain(right, link + 1))

    if len(node.ops) > limits.NESTING:
        raise error(f"a chain has at most {limits.NESTING} comparisons")
    return chain(optional(frame, node.left), 0)


def _unary(frame: Frame, node: ast.UnaryOp) -> Operand:
    if isinstance(node.op, ast.Not):
        return operators.negation(condition(frame, node.operand))
    return operators.unary(frame, node.op, evaluate(frame, node.operand))


def _binary(frame: Frame, node: ast.BinOp) -> Operand:
    left = evaluate(frame, node.left)
    right = beside(frame, left, node.right)
    if isinstance(node.op, ast.BitOr) and annotations.is_type(left) and annotations.is_type(right):
        return annotations.union([left, right])
    return operators.binary(frame, node.op, left, right)


def beside(frame: Frame, left: Operand, node: ast.expr) -> Operand:
    """The right side of an operator."""
    return variants.present(frame, sequence(frame, node, True) if isinstance(left, View) else optional(frame, node))


def _constant(frame: Frame, node: ast.Constant) -> Operand:
    match node.value:
        case bool() | int() | float() as given:
            return arithmetic.fold(lambda: given)
        case str(text):
            return Text(text)
        case None:
            return Nothing()
        case complex() as given:
            return weak(const(C128, given))
        case bytes():
            raise error("kernels do not have bytes", "write the byte's number, or a tuple of numbers")
    return Dots()


def _name(frame: Frame, node: ast.Name) -> Operand:
    name, definition = node.id, frame.definition
    if owner := frame.owner(name):
        return variables.read(frame, owner, node)
    found = (definition and definition.type_parameters.get(name)) or frame.module.names.get(name)
    found = found or vocabulary.PYTHON.get(name)
    if found is None:
        raise advice.undefined(name, [*frame.variables, *frame.module.names, *vocabulary.PYTHON], vocabulary.EVERYTHING)
    return TypeName(frame.bindings[found]) if isinstance(found, TypeVariable) and found in frame.bindings else found


def _named(frame: Frame, node: ast.NamedExpr) -> Operand:
    variables.bind(frame, node.target.id, optional(frame, node.value))
    return frame.variables[node.target.id]


def _attribute(frame: Frame, node: ast.Attribute) -> Operand:
    match evaluate(frame, node.value), node.attr:
        case Namespace(module), name:
            return frame.unit.modules.member(module, name)
        case Tuple(items, NamedTupleClass() as named), name if name in named.names:
            return items[named.names.index(name)]
        case operand, name if builtins.has_member(operand, name):
            return builtins.member(frame, operand, name)
        case operand, name:
            known = operand.named.names if isinstance(operand, Tuple) and operand.named else builtins.members(operand)
            cause = f"in a kernel, {operand.describe()} has no `.{name}`"
            raise misuse(operand, cause, advice.instead_of_member(operand, name, known))
    raise AssertionError


def _slice(frame: Frame, node: ast.Slice) -> Operand:
    return Slice(*(evaluate(frame, part) if part else Nothing() for part in (node.lower, node.upper, node.step)))


def _keys(frame: Frame, node: ast.expr, base: Operand) -> list[Operand]:
    if isinstance(node, ast.List):
        return [sequence(frame, node, True)]
    keys = tuples.make(_items(frame, node.elts, True)) if isinstance(node, ast.Tuple) else optional(frame, node)
    keys = variants.all_present(frame, keys)
    if isinstance(base, Tuple | List) and isinstance(keys, Scalar) and keys.type.is_bool:
        return [weak(cast(keys, I64))]
    return list(keys.items) if isinstance(keys, Tuple) else [keys]


def target(frame: Frame, node: ast.Subscript) -> tuple[Operand, Place]:
    """What is stored into, and the place in it."""
    with frame.at(node):
        base = evaluate(frame, node.value)
        if not isinstance(base, View | Flat | List):
            raise misuse(base, f"{base.describe()} cannot be stored into", "make it a list or an array")
        return base, _place(frame, base, _keys(frame, node.slice, base), spelling(node.value))


def _place(frame: Frame, base: View | Flat | List, keys: list[Operand], name: str) -> Place:
    return lists.place(frame, base, keys, name) if isinstance(base, List) else indexing.place(frame, base, keys, name)


def _subscript(frame: Frame, node: ast.Subscript) -> Operand:
    base = variants.present(frame, (optional if isinstance(node.slice, ast.Slice) else sequence)(frame, node.value))
    keys = _keys(frame, node.slice, base)
    match base, keys:
        case Builtin(name), _ if name in annotations.FORMS:
            return annotations.subscripted(
                name, keys if isinstance(node.slice, ast.Tuple) else [evaluate(frame, node.slice)]
            )
        case Tuple() as items, _:
            return tuples.subscripted(frame, items, keys, spelling(node.value))
        case Literal() | Scalar(), []:
            return base
    if not isinstance(base, View | Flat | List):
        raise misuse(base, f"{base.describe()} cannot be indexed", advice.instead_of_member(base, "", []))
    return _place(frame, base, keys, spelling(node.value)).read()


def _items(frame: Frame, nodes: Sequence[ast.expr], are_arrays: bool = False) -> list[Operand]:
    """With each `*items` written out."""
    items: list[Operand] = []
    for node in nodes:
        if isinstance(node, ast.Starred):
            with frame.at(node):
                items += iterations.each_item(frame, variants.present(frame, sequence(frame, node.value)))
        else:
            items.append(sequence(frame, node, True) if are_arrays else optional(frame, node))
        if len(items) > limits.TUPLE_ITEMS:
            raise limits.tuple_too_large()
    return items


def arguments(frame: Frame, node: ast.Call, callee: Operand) -> tuple[list[Operand], dict[str, Operand]]:
    if any(keyword.arg is None for keyword in node.keywords):
        raise error("kernels do not have `**` unpacking", "name each argument")
    name = callee.name if isinstance(callee, Builtin) else ""
    are_arrays = isinstance(callee, TypeName) or name.startswith(("numpy.", "."))
    if name in _READERS and not any(isinstance(each, ast.Starred) for each in node.args):
        positional = [sequence(frame, each) for each in node.args]
    else:
        positional = _items(frame, node.args, are_arrays)
    values = _items(frame, [keyword.value for keyword in node.keywords], are_arrays)
    return positional, {keyword.arg: value for keyword, value in zip(node.keywords, values, strict=True) if keyword.arg}


def _call(frame: Frame, node: ast.Call) -> Operand:
    callee = evaluate(frame, node.func)
    if isinstance(callee, Builtin) and callee.name in vocabulary.LOOP_KINDS:
        raise error(f"{callee.name}() must come straight after a `for … in`", "compute what you need from its index")
    return called(frame, callee, *arguments(frame, node, callee))


def called(frame: Frame, callee: Operand, positional: list[Operand], keywords: dict[str, Operand]) -> Operand:
    match callee, positional:
        case TypeName() as name, [operand] if not keywords:
            return _converted(frame, name, operand)
        case TypeName(type) as name, [real, imag] if type.is_complex and not keywords:
            return complexes.of_parts(name, *(number(variants.present(frame, each)) for each in (real, imag)))
        case TypeName(type), _:
            raise error(f"{type}() converts one number")
        case Builtin("TypeVar"), [Text(text), *choices] if not frame.definition:
            return annotations.type_variable(text, choices)
        case Builtin(name) as function, _ if name in builtins.REGISTRY:
            if name not in _TAKE_NONE and not name.startswith("list."):
                positional = [variants.all_present(frame, each) for each in positional]
                keywords = {key: variants.all_present(frame, each) for key, each in keywords.items()}
            return builtins.call(frame, function, positional, keywords)
        case Definition() | Closure(), _:
            return frame.unit.call(frame, callee, positional, keywords)
        case NamedTupleClass() as of_class, _:
            return tuples.named(of_class, positional, keywords)
        case Variant(), _:
            cases = variants.cases(variants.present(frame, callee))
            return merging.switch(frame, cases, lambda choice: called(frame, choice, positional, keywords))
    remedy = advice.instead_of(callee.name, []) if isinstance(callee, Builtin) else ""
    raise misuse(callee, f"{callee.describe()} cannot be called here", remedy)


def _converted(frame: Frame, name: TypeName, operand: Operand) -> Operand:
    if name.type.is_bool and name.is_weak and not isinstance(operand, Number):
        operand = operators.is_true(frame, operand)
    match operand := variants.all_present(frame, operand):
        case Text(text) if name.type.is_float and text.lower().lstrip("+-") in ("inf", "infinity", "nan"):
            return arithmetic.convert(frame, name, arithmetic.fold(lambda: float(text)))
        case View() | Tuple() | List() if not name.is_weak:
            return builtins.call(frame, Builtin("numpy.array"), [operand, name], {})
    return arithmetic.convert(frame, name, number(operand))


def _list(frame: Frame, node: ast.List) -> Operand:
    """Among a module's constants it is a tuple, since nothing may change it."""
    if frame.is_at_top:
        return tuples.make(_items(frame, node.elts))
    plain = list(takewhile(lambda each: not isinstance(each, ast.Starred), node.elts))
    items = lists.of(frame, _items(frame, plain))
    for each in node.elts[len(plain) :]:
        if isinstance(each, ast.Starred):
            generic.call(frame, "python.lists.extend", items, optional(frame, each.value))
        else:
            generic.call(frame, "python.lists.append", items, optional(frame, each))
    return items


def _comprehension(frame: Frame, node: ast.ListComp | ast.GeneratorExp) -> Operand:
    """A generator with several `for`s makes a list too."""
    first = node.generators[0]
    with frame.at(first.iter):
        source = sequence(frame, first.iter)
        items = iterations.unfiltered(frame, source)
    if len(node.generators) > 1 or (isinstance(node, ast.ListComp) and not frame.is_at_top):
        return frame.unit.call(frame, closures.list_function(frame, node), [items], {})
    function = closures.item_function(frame, node)

    def produce(item: Operand) -> Operand:
        found = frame.unit.call(frame, function, [], dict(iterations.named_items(frame, first.target, item)))
        if found == Broken():
            raise Reported
        return found.items[0] if isinstance(found, Tuple) and not first.ifs else found

    result = replace(iterations.mapped(items, produce), is_filtered=bool(first.ifs))
    return tuples.make(iterations.each_item(frame, result)) if isinstance(node, ast.ListComp) else result


def _lambda(frame: Frame, node: ast.Lambda) -> Operand:
    return Closure(frame, closures.of_lambda(node), closures.formals(frame, node.args, optional, annotation))


def _formatted(frame: Frame, node: ast.FormattedValue) -> Operand:
    operand, spec = evaluate(frame, node.value), evaluate(frame, node.format_spec) if node.format_spec else Text("")
    if not isinstance(spec, Text):
        raise error("a format must be a constant")
    if node.conversion != -1:
        operand = messages.formatted(operand, quoted=node.conversion != ord("s"))
    return messages.formatted(operand, spec.text)


def _conditional(frame: Frame, node: ast.IfExp) -> Operand:
    test = condition(frame, node.test)
    return merging.choose(frame, test, lambda: optional(frame, node.body), lambda: optional(frame, node.orelse))


_HANDLERS: dict[type[ast.expr], Callable[[Frame, Any], Operand]] = {
    ast.Constant: _constant,
    ast.Name: _name,
    ast.NamedExpr: _named,
    ast.Attribute: _attribute,
    ast.Subscript: _subscript,
    ast.Call: _call,
    ast.UnaryOp: _unary,
    ast.BinOp: _binary,
    ast.Compare: _compare,
    ast.IfExp: _conditional,
    ast.BoolOp: lambda frame, node: _short_circuit(frame, node.op, node.values),
    ast.Tuple: lambda frame, node: tuples.make(_items(frame, node.elts)),
    ast.List: _list,
    ast.ListComp: _comprehension,
    ast.GeneratorExp: _comprehension,
    ast.Lambda: _lambda,
    ast.Slice: _slice,
    ast.JoinedStr: lambda frame, node: messages.joined([evaluate(frame, part) for part in node.values]),
    ast.FormattedValue: _formatted,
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
        if not annotations.is_type(found):
            raise advice.no_type(node)
        return found
