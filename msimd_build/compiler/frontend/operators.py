"""What each operator does to operands of any kind. Numbers go to `arithmetic`, and arrays to `array_operators`."""

import ast
from collections.abc import Callable, Sequence

from msimd_build.compiler.frontend import (
    arithmetic,
    array_operators,
    arrays,
    generic,
    iterations,
    lists,
    merging,
    messages,
    tuples,
    variants,
)
from msimd_build.compiler.frontend.dtypes import SPELLINGS
from msimd_build.compiler.frontend.frame import Frame
from msimd_build.compiler.frontend.iterations import Iteration
from msimd_build.compiler.frontend.joining import is_symbol
from msimd_build.compiler.frontend.operands import (
    List,
    Literal,
    Message,
    Nothing,
    Number,
    Operand,
    Range,
    Text,
    Tuple,
    TypeName,
    Variant,
    View,
    weak,
)
from msimd_build.compiler.frontend.promotion import number, truth
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir.values import Value
from msimd_build.errors import error


def is_true(frame: Frame, operand: Operand) -> Number:
    """What `bool` gives."""
    match operand:
        case Literal(value) | Text(value) | Tuple(value):
            return Literal(bool(value))
        case List():
            return weak(ops.gt(lists.length(frame, operand), 0))
        case Range():
            return weak(ops.gt(iterations.range_length(operand), 0))
        case Variant():
            return tested(frame, operand, lambda choice: is_true(frame, choice))
    return Literal(operand != Nothing()) if is_symbol(operand) else weak(truth(operand))


def tested(frame: Frame, operand: Operand, test: Callable[[Operand], Operand]) -> Number:
    """Tests whichever of its choices the operand is. It takes no branch unless a test needs code."""
    cases = variants.cases(operand)
    with frame.unit.collect() as code:
        outcomes = [test(choice) for _, choice in cases]
    if code:
        return number(merging.switch(frame, cases, test))
    if all(outcome == outcomes[0] for outcome in outcomes):
        return number(outcomes[0])
    return weak(ops.any_of(ops.and_(case[0], truth(each)) for case, each in zip(cases, outcomes, strict=True)))


def negation(outcome: Operand) -> Number:
    return Literal(not outcome.number) if isinstance(outcome, Literal) else weak(ops.not_(truth(outcome)))


def unary(frame: Frame, symbol: ast.unaryop, operand: Operand) -> Operand:
    if array_operators.applies(symbol, operand):
        return array_operators.operate(frame, symbol, operand)
    return arithmetic.unary(symbol, operand)


def binary(frame: Frame, symbol: ast.operator, left: Operand, right: Operand) -> Operand:
    if array_operators.applies(symbol, left, right):
        return array_operators.operate(frame, symbol, left, right)
    match symbol, left, right:
        case ast.Add(), Tuple(first), Tuple(second):
            return tuples.make(first + second)
        case ast.Add(), List(), List():
            return generic.call(frame, "python.lists.concatenated", left, right)
        case ast.Add(), Text() | Message(), Text() | Message():
            return messages.joined([left, right])
        case (ast.Mult(), Tuple() as items, times) | (ast.Mult(), times, Tuple() as items):
            return tuples.repeated(items, times)
        case (ast.Mult(), List() as listed, times) | (ast.Mult(), times, List() as listed):
            return generic.call(frame, "python.lists.repeated", listed, weak(arrays.clamped_integer(times, "a count")))
        case ast.Mod(), Text(), _:
            raise error("kernels do not format strings with `%`", "write an f-string")
    return arithmetic.binary(frame, symbol, left, right)


def in_place(frame: Frame, symbol: ast.operator, left: Operand, right: Operand) -> Operand:
    """`left += right`, and the like. An array or a list is changed, and is itself the result."""
    match symbol, left:
        case _, View():
            array_operators.update(frame, symbol, left, right)
        case ast.Add(), List():
            generic.call(frame, "python.lists.extend", left, right)
        case _, List():
            generic.call(frame, "python.lists.assign", left, binary(frame, symbol, left, right))
        case _:
            return binary(frame, symbol, left, right)
    return left


def compare(frame: Frame, symbol: ast.cmpop, left: Operand, right: Operand) -> Operand:
    if isinstance(symbol, ast.Lt | ast.LtE | ast.Gt | ast.GtE):
        left, right = variants.present(frame, left), variants.present(frame, right)
    elif isinstance(left, Variant):
        return tested(frame, left, lambda choice: compare(frame, symbol, choice, right))
    elif isinstance(right, Variant):
        return tested(frame, right, lambda choice: compare(frame, symbol, left, choice))
    if array_operators.applies(symbol, left, right):
        return array_operators.operate(frame, symbol, left, right)
    match symbol:
        case ast.Is():
            return _is(left, right)
        case ast.IsNot():
            return negation(_is(left, right))
        case ast.In():
            return _contains(frame, right, left)
        case ast.NotIn():
            return negation(_contains(frame, right, left))
        case _ if isinstance(left, Number) and isinstance(right, Number):
            return arithmetic.compare(symbol, left, right)
        case ast.Eq():
            return _equal(frame, left, right)
        case ast.NotEq():
            return negation(_equal(frame, left, right))
    if isinstance(left, Tuple) and isinstance(right, Tuple):
        return _ordered(frame, symbol, left.items, right.items)
    return arithmetic.compare(symbol, left, right)


def _is(left: Operand, right: Operand) -> Number:
    if is_symbol(left) or is_symbol(right):
        return Literal(left == right)
    if isinstance(left, Number) and isinstance(right, Number) and (left.type.is_bool or right.type.is_bool):
        return arithmetic.compare(ast.Eq(), left, right) if left.type == right.type else Literal(False)
    raise error("in a kernel, `is` can test only for None, True, False, a type or a function", "compare with `==`")


def _equal(frame: Frame, left: Operand, right: Operand) -> Number:
    match left, right:
        case Tuple(first), Tuple(second) if len(first) == len(second):
            pairs = zip(first, second, strict=True)
            return negation(_any([compare(frame, ast.NotEq(), *pair) for pair in pairs]))
        case Tuple(), Tuple():
            return Literal(False)
        case List(), List():
            return number(generic.call(frame, "python.lists.are_equal", left, right))
        case (TypeName(type), Text(text)) | (Text(text), TypeName(type)):
            return Literal(SPELLINGS.get(text) == type)
    if (is_symbol(left) or is_symbol(right)) and not isinstance(left, Message) and not isinstance(right, Message):
        return Literal(left == right)
    raise error(f"kernels do not compare {left.describe()} with {right.describe()}")


def _contains(frame: Frame, items: Operand, wanted: Operand) -> Number:
    match items, wanted:
        case Tuple(), _:
            return _any([compare(frame, ast.Eq(), wanted, item) for item in items.items])
        case Text(whole), Text(part):
            return Literal(part in whole)
        case Range(start, stop, ops.ONE), _ if isinstance(wanted, Number) and wanted.type.is_integer:
            too_low = arithmetic.compare(ast.Lt(), wanted, weak(start))
            return negation(_any([too_low, arithmetic.compare(ast.GtE(), wanted, weak(stop))]))
        case List() | Range() | Iteration(), _:
            return number(generic.call(frame, "python.lists.contains", items, wanted))
    raise error(f"`in` cannot search {items.describe()}", "search a tuple, a list, a range or an array")


def _ordered(frame: Frame, symbol: ast.cmpop, left: Sequence[Operand], right: Sequence[Operand]) -> Number:
    """The first items that differ decide, or else the lengths."""
    outcome: Value = truth(arithmetic.compare(symbol, Literal(len(left)), Literal(len(right))))
    is_constant = True
    for pair in list(zip(left, right, strict=False))[::-1]:
        differs, precedes = compare(frame, ast.NotEq(), *pair), compare(frame, symbol, *pair)
        outcome = frame.unit.shallow(ops.select(truth(differs), truth(precedes), outcome))
        is_constant &= isinstance(precedes, Literal)
    return Literal(outcome.constant) if is_constant else weak(outcome)


def _any(tests: Sequence[Operand]) -> Number:
    if all(isinstance(test, Literal) for test in tests):
        return Literal(Literal(True) in tests)
    return weak(ops.balanced(ops.or_, [truth(test) for test in tests]))
