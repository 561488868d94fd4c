"""Shorthand for building values. A Python number stands for a constant of the other operand's type."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from msimd_build.compiler.ir.details import FloatMode
from msimd_build.compiler.ir.folding import const, make
from msimd_build.compiler.ir.types import BOOL, I64, Type
from msimd_build.compiler.ir.values import Value

TRUE, FALSE = const(BOOL, True), const(BOOL, False)
ZERO, ONE = const(I64, 0), const(I64, 1)


def _like(model: Value, operand: Value | float) -> Value:
    value = operand if isinstance(operand, Value) else const(model.type, operand)
    assert value.type == model.type, f"{model.type} with {value.type}"
    return value


def apply(op: str, first: Value, *others: Value | float, mode: FloatMode = None) -> Value:
    """An operation whose operands and result all have one type."""
    args = (first, *[_like(first, other) for other in others])
    return make(op, first.type, args, mode if first.type.is_float else None)


def compare(op: str, a: Value, b: Value | float) -> Value:
    b = _like(a, b)
    if op in ("gt", "ge"):
        op, a, b = "l" + op[1], b, a
    return make(op, BOOL.shaped(a.type.shape), (a, b))


def _operation(build: Callable[[str, Value, Value | float], Value], op: str) -> Callable[[Value, Value | float], Value]:
    return lambda a, b: build(op, a, b)


add, sub, mul, quot, rem = (_operation(apply, op) for op in ("add", "sub", "mul", "quot", "rem"))
and_, or_, xor, shl, shr = (_operation(apply, op) for op in ("and", "or", "xor", "shl", "shr"))
minimum, maximum = (_operation(apply, op) for op in ("min", "max"))
lt, le, gt, ge, eq, ne, inside = (_operation(compare, op) for op in ("lt", "le", "gt", "ge", "eq", "ne", "inside"))


def not_(value: Value) -> Value:
    return xor(value, -1)


def negate(value: Value) -> Value:
    return apply("neg", value) if value.type.is_float else sub(const(value.type, 0), value)


def balanced(combine: Callable[[Value, Value], Value], values: Sequence[Value]) -> Value:
    """Combines any number of values without making a deep one."""
    middle = len(values) // 2
    return combine(balanced(combine, values[:middle]), balanced(combine, values[middle:])) if middle else values[0]


def all_of(conditions: Iterable[Value]) -> Value:
    return balanced(and_, [TRUE, *dict.fromkeys(conditions)])


def any_of(conditions: Iterable[Value]) -> Value:
    return balanced(or_, [FALSE, *dict.fromkeys(conditions)])


def implied(condition: Value, outcome: bool) -> Iterator[tuple[Value, bool]]:
    """The simple conditions whose outcomes follow from this one's, each once."""
    pending, seen = [(condition, outcome)], set()
    while pending:
        if (claim := pending.pop()) in seen:
            continue
        seen.add(claim)
        match claim:
            case Value("xor", (inner, Value("const"))), holds:
                pending.append((inner, not holds))
            case Value("and" | "or" as op, sides), holds if holds == (op == "and"):
                pending += [(side, holds) for side in reversed(sides)]
            case _:
                yield claim


def select(condition: Value, yes: Value, no: Value | float) -> Value:
    return make("select", yes.type, (condition, yes, _like(yes, no)))


def real(value: Value) -> Value:
    return make("real", value.type.part, (value,)) if value.type.is_complex else value


def imag(value: Value) -> Value:
    return make("imag", value.type.part, (value,)) if value.type.is_complex else const(value.type, 0)


def complex_(real: Value, imag: Value, type: Type) -> Value:
    return make("complex", type, (convert(real, type.part), convert(imag, type.part)))


def convert(value: Value, type: Type) -> Value:
    if type.is_complex:
        return complex_(real(value), imag(value), type)
    if type.is_bool and value.type.is_complex:
        return or_(ne(real(value), 0), ne(imag(value), 0))
    if type.is_bool and not value.type.is_bool:
        return ne(value, 0)
    return make("convert", type.shaped(value.type.shape), (value,))


def bitcast(value: Value, type: Type) -> Value:
    return make("bitcast", type.shaped(value.type.shape), (value,))


def opaque(value: Value) -> Value:
    """The same vector or i64, of which LLVM is to know nothing."""
    return make("opaque", value.type, (value,))


def offset(pointer: Value, count: Value, element: Type) -> Value:
    return make("offset", pointer.type.shaped(pointer.type.shape or count.type.shape), (pointer, count), element)


def with_args(value: Value, args: Iterable[Value]) -> Value:
    args = tuple(args)
    return value if args == value.args else make(value.op, value.type, args, value.detail)


class Rewriter:
    """Rebuilds values from the leaves up. `known` gives replacements; `rule` sees every other value once."""

    def __init__(self, known: dict[Value, Value] | None = None, rule: Callable[[Value], Value | None] | None = None):
        self.known = dict(known or {})
        self.rule = rule

    def __call__(self, value: Value) -> Value:
        result = self.known.get(value)
        if result is None:
            result = with_args(value, [self(arg) for arg in value.args]) if value.args else value
            result = self.known[value] = (self.rule and self.rule(result)) or result
        return result

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Forgets what is rewritten inside, for a rule that defines temps there."""
        size = len(self.known)
        yield
        while len(self.known) > size:
            self.known.popitem()
