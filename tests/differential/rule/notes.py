"""Follows a run in CPython step by step, to learn what happened on the way to each value.

A note is made at the one operation where its cause really arose, and passes to whatever depends on that operation's
result, through data or through a branch.
"""

import ast
import builtins
import math
import operator
from typing import NamedTuple

import numpy as np
from differential.reference import maths, operations
from differential.reference.arithmetic import DTYPES, LIMITS
from differential.reference.scalars import WEAK
from differential.reference.values import constant
from differential.rule.pythons import NAMES, as_passed

# NumPy and Numba rounded a step differently, so if they end on one value, that is luck.
LUCK = "rounded differently"
# The manual's exceptions.
ORDER, LAST_BITS, LITERAL, ANNOTATION = "order of a sum", "last bits", "literal", "annotation"
OVERFLOW, SATURATION = "overflow", "saturation"

_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: operator.invert,
    ast.Not: operator.not_,
    **operations.COMPARISONS,
}
_MAY_OVERFLOW = {operator.add, operator.sub, operator.mul, operator.floordiv, operator.pow, operator.lshift}
_MAY_OVERFLOW |= {operator.neg, abs}
_INEXACT = {getattr(math, name) for name in (*maths.UNARY, *maths.BINARY)} | {math.sqrt, operator.pow}
_ROUNDINGS = (math.floor, math.ceil, math.trunc, round)
_ULPS = 5  # ours are within 3.5 of the truth, and the platform's within 1 or so
_NONE = frozenset()


class Noted(NamedTuple):
    value: object
    notes: frozenset = _NONE
    is_literal: bool = False

    def noting(self, notes):
        return Noted(self.value, self.notes | notes, self.is_literal) if notes else self


def number(value):
    return value.item() if isinstance(value, np.generic) else value


def same(a, b):
    """As numbers, whatever their types. Zeros differ by sign, and NaNs do not."""
    a, b = number(a), number(b)
    return (a == b and (a != 0 or math.copysign(1, a) == math.copysign(1, b))) or (a != a and b != b)


def _is_float(value):
    return isinstance(value, float | np.floating)


def _is_outside(value, held):
    return held in LIMITS and held != "bool" and not LIMITS[held][0] - 1 < number(value) < LIMITS[held][1] + 1


def _exactly(function, *values):
    """The result in Python's integers, or, where that would fill the memory, another that is far outside 64 bits."""
    if function in (operator.pow, operator.lshift):
        return function(values[0], values[1] if values[1] < 64 else 64 + values[1] % 2)
    return function(*values)


def _rounds_differently(function, values, result, signature):
    """Does the step again, in the types that Numba chose."""
    *operands, returned = signature
    kinds = {dtype.kind for dtype in signature}
    if "f" not in kinds or all(
        type(value) is dtype.type for value, dtype in zip([*values, result], signature, strict=True)
    ):
        return False
    try:
        return not same(
            result, returned.type(function(*(dtype.type(x) for x, dtype in zip(values, operands, strict=True))))
        )
    except (ArithmeticError, ValueError, TypeError):
        return True


class NotReal(Exception):
    """Python's own floats give a complex power where NumPy's give NaN."""


class _Leaving(Exception):
    """A `break`, `continue` or `return`."""


class Follower:
    """`types` are the language's, from the reference, and `signatures` are Numba's."""

    def __init__(self, tree, types, signatures):
        self.functions = {node.name: node for node in tree.body}
        self.kernel, self.types, self.signatures = tree.body[-1], types, signatures
        self.stored = {}
        self.assigned = {
            node: {part.id for part in ast.walk(node) if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)}
            for node in ast.walk(tree)
            if isinstance(node, ast.If | ast.While | ast.For)
        }

    def __call__(self, arguments):
        """Each value that the call stores or returns, by (array's name or None, position)."""
        self.stored = {}
        with np.errstate(all="ignore"):
            result = self._call(self.kernel, [Noted(each) for each in as_passed(self.kernel, arguments).values()])
        results = [] if result is None else result if isinstance(result, list) else [result]
        return self.stored | {(None, position): each for position, each in enumerate(results)}

    def _call(self, function, arguments):
        frame = _Frame(function)
        for parameter, argument in zip(function.args.args, arguments, strict=True):
            frame.assign(parameter.arg, argument)
        try:
            self._block(function.body, frame)
        except _Leaving as leaving:
            return leaving.args[1]
        return None

    def _block(self, nodes, frame):
        for node in nodes:
            self._statement(node, frame)

    def _statement(self, node, frame):
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                frame.assign(name, self._value(value, frame))
            case ast.AugAssign(ast.Name(name) as target, op, value):
                frame.assign(name, self._step(node, _OPERATORS[type(op)], [target, value], frame))
            case ast.Assign([ast.Subscript(ast.Name(name), index)], value):
                array, at, stored = (
                    frame.variables[name].value,
                    self._value(index, frame).value,
                    self._value(value, frame),
                )
                array[at] = stored.value
                is_saturated = self.types[value].rounded_from and _is_outside(
                    stored.value, self.types[node.targets[0].value].element
                )
                self.stored[name, at] = Noted(array[at], stored.notes | ({SATURATION} if is_saturated else _NONE))
            case ast.If(test, body, orelse):
                test = self._value(test, frame)
                leaves = any(isinstance(each, ast.Break | ast.Continue | ast.Return) for each in body)
                frame.decided |= test.notes if leaves else _NONE
                self._block(body if test.value else orelse, frame)
                frame.note(self.assigned[node], test.notes)
            case ast.For() | ast.While():
                self._loop(node, frame)
            case ast.Return(ast.Tuple(items)):
                raise _Leaving(node, [self._value(item, frame) for item in items])
            case ast.Return(value):
                raise _Leaving(node, _declared(self._value(value, frame), frame.result_type).noting(frame.decided))
            case ast.Break() | ast.Continue():
                raise _Leaving(node)
            case _:
                raise NotImplementedError(ast.dump(node))

    def _trips(self, node, frame):
        if isinstance(node, ast.For):
            for count in range(self._value(node.iter.args[0], frame).value):
                yield frame.assign(node.target.id, Noted(count))
            return
        while True:
            test = self._value(node.test, frame)
            frame.decided |= test.notes
            if not test.value:
                return
            yield

    def _loop(self, node, frame):
        outer, frame.decided = frame.decided, _NONE
        for _ in self._trips(node, frame):
            try:
                self._block(node.body, frame)
            except _Leaving as leaving:
                if isinstance(leaving.args[0], ast.Break):
                    break
        frame.note(self.assigned[node], frame.decided)
        frame.decided = outer

    def _value(self, node, frame):
        match node:
            case ast.Name(name):
                return self._joined(node, frame.variables[name])
            case ast.Subscript(ast.Name(name), index):
                index = self._value(index, frame)
                return Noted(frame.variables[name].value[index.value], index.notes)
            case ast.Constant() | ast.Attribute() | ast.UnaryOp() if self.types[node].literal is not None:
                return Noted(self.types[node].literal, is_literal=True)
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return self._step(node, _OPERATORS[type(op)], [left, right], frame)
            case ast.UnaryOp(op, operand):
                return self._step(node, _OPERATORS[type(op)], [operand], frame)
            case ast.IfExp(test, body, orelse):
                test = self._value(test, frame)
                return self._joined(node, self._value(body if test.value else orelse, frame).noting(test.notes))
            case ast.BoolOp(op, [first, second]):
                first = self._value(first, frame)
                goes_on = bool(first.value) == isinstance(op, ast.And)
                return self._joined(node, self._value(second, frame).noting(first.notes) if goes_on else first)
            case ast.Call(ast.Name(name), arguments) if name in self.functions:
                return self._joined(
                    node, self._call(self.functions[name], [self._value(each, frame) for each in arguments])
                )
            case ast.Call(ast.Name("min" | "max" as name), arguments):
                operands = [self._joined(node, self._value(each, frame)) for each in arguments]
                chosen = getattr(builtins, name)(operands, key=lambda each: each.value)
                is_lucky = not same(chosen.value, getattr(builtins, name)(number(each.value) for each in operands))
                return chosen.noting(_NONE.union(*(each.notes for each in operands), [LUCK] * is_lucky))
            case ast.Call(ast.Name(name), arguments):
                return self._step(node, NAMES.get(name) or getattr(builtins, name), arguments, frame)
            case ast.Call(ast.Attribute(_, name), arguments):
                return self._step(node, getattr(math, name), arguments, frame)
        raise NotImplementedError(ast.dump(node))

    def _joined(self, node, noted):
        """A literal that comes out of a join with a type other than Python's own has taken that type."""
        if noted.is_literal and self.types[node].numpy.isdisjoint(WEAK):
            return noted.noting({LITERAL})
        return noted

    def _step(self, node, function, nodes, frame):
        operands = [self._value(each, frame) for each in nodes]
        values = [each.value for each in operands]
        result = function(*values)
        if isinstance(result, complex):
            raise NotReal
        notes = _NONE.union(*(each.notes for each in operands), self._causes(node, function, nodes, values, result))
        return Noted(result, notes, self.types[node].literal is not None)

    def _causes(self, node, function, nodes, values, result):
        ours, types = self.types[node], [self.types[each] for each in nodes]
        if any(_rounds_differently(function, values, result, each) for each in self.signatures.get(node, ())):
            yield LUCK
        if ours.running and ours.running.operator:
            yield ORDER
        # An operator of NumPy's rounds a literal that meets an f32, as we do. `math` does not, nor do Python's floats.
        is_maths = isinstance(node, ast.Call)
        pairs = zip(types, values, strict=True)
        meets_f32 = any(type.held == "f32" and (is_maths or not isinstance(x, np.float32)) for type, x in pairs)
        if meets_f32 and any(type.literal is not None for type in types):
            yield LITERAL
        if function in _MAY_OVERFLOW and not _is_float(result) and (function is not operator.floordiv or values[1]):
            exact = _exactly(function, *map(int, values))
            if exact != number(result) or _is_outside(exact, "u64" if ours.held == "u64" else "i64"):
                yield OVERFLOW
        if function is operator.invert and ours.held == "i64" and number(result) != ~int(values[0]):
            yield OVERFLOW  # the complement of a computed value is negative, which no unsigned type holds
        converts = isinstance(node, ast.Call) and (_is_float(values[0]) or types[0].is_float or types[0].rounded_from)
        if converts and _is_outside(result if function in _ROUNDINGS else values[0], ours.held):
            yield SATURATION
        if function in _ROUNDINGS and not _is_float(values[0]) and result != number(values[0]):
            yield OVERFLOW  # of a double's 53 bits
        if function is float and types[0].held == "f32":
            yield ANNOTATION
        # Python's `math` gives a double for an f32, and so computes in doubles from there on.
        if ours.held == "f32" and not is_maths and isinstance(result, float) and not same(result, np.float32(result)):
            yield LAST_BITS
        if function is math.copysign and math.isnan(values[1]):
            yield LAST_BITS
        if function in _INEXACT and ours.is_float and _differs_in_last_bits(function, types, values, result):
            yield LAST_BITS


def _differs_in_last_bits(function, types, values, result):
    terms = [constant(number(value), type) for type, value in zip(types, values, strict=True)]
    term = (
        operations.binary("**", *terms, 0) if function is operator.pow else operations.builtin(function.__name__, terms)
    )
    (ours,) = term.run([()])
    rounded = DTYPES[term.type.held].type(result)
    return not same(ours, result) and (ours == rounded or abs(ours - rounded) <= _ULPS * np.spacing(abs(rounded)))


def _declared(noted, annotation):
    """CPython and Numba ignore an annotation, which matters where the value has another type."""
    if annotation is None or isinstance(noted.value, np.ndarray):
        return noted
    wanted = DTYPES[WEAK.get(annotation, annotation)].type
    is_as_declared = type(noted.value) is wanted or type(noted.value).__name__ == annotation
    return noted if is_as_declared else noted.noting({ANNOTATION})


class _Frame:
    def __init__(self, function):
        self.variables = {}
        self.decided = _NONE  # the notes of the tests that may have ended this loop or function early
        self.result_type = getattr(function.returns, "id", None)
        self.annotations = {each.arg: getattr(each.annotation, "id", None) for each in function.args.args}
        self.annotations |= {
            node.target.id: node.annotation.id for node in ast.walk(function) if isinstance(node, ast.AnnAssign)
        }

    def assign(self, name, noted):
        self.variables[name] = _declared(noted, self.annotations.get(name))

    def note(self, names, notes):
        for name in names & self.variables.keys() if notes else ():
            self.variables[name] = self.variables[name].noting(notes)
