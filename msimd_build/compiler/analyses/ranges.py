"""The least and greatest value that an integer can take, whatever the input."""

import itertools
import math
from collections.abc import Callable
from weakref import WeakKeyDictionary

from msimd_build.compiler.analyses.polynomials import Polynomial
from msimd_build.compiler.ir.types import I64, Type
from msimd_build.compiler.ir.values import Temp, Value

Range = tuple[int, int]

_MOST_ATOMS = 6

_known: WeakKeyDictionary[Value, Range] = WeakKeyDictionary()


def range_of(value: Value) -> Range:
    found = _known.get(value)
    if found is None:
        found = _at_corners(value) or exact_range(value)
        if found is None or not value.type.holds(*found):
            found = (value.type.lowest, value.type.highest)
        _known[value] = found
    return found


def fits(value: Value, type: Type) -> bool:
    return type.holds(*range_of(value))


def is_non_negative(value: Value) -> bool:
    return range_of(value)[0] >= 0


def may_be(value: Value, number: int) -> bool:
    low, high = range_of(value)
    return low <= number <= high


def decide(condition: Value) -> bool | None:
    """The outcome of an integer comparison, if the operands' ranges settle it."""
    if condition.op not in ("lt", "le", "eq", "ne", "inside") or not condition.args[0].type.is_integer:
        return None
    (low, high), (other_low, other_high) = range_of(condition.args[0]), range_of(condition.args[1])
    if condition.op == "inside":
        return True if low >= 0 and high < other_low else None
    if condition.op in ("eq", "ne"):
        return condition.op == "ne" if high < other_low or other_high < low else None
    slack = condition.op == "le"
    return True if high < other_low + slack else False if low >= other_high + slack else None


def exact_range(value: Value, range_of: Callable[[Value], Range] = range_of) -> Range | None:
    """The range of the result before it wraps to its type, given those of its operands."""
    match value:
        case Value("const"):
            return int(value.constant), int(value.constant)
        case Temp():
            return value.bounds
        case Value("ramp"):
            return 0, value.type.vector_shape.width - 1
        case Value("convert" | "splat" | "part", (source,)) if not source.type.is_float:
            return range_of(source)
        case Value("popcount" | "clz" | "ctz"):
            return 0, value.type.bits
        case Value("select", (_, yes, no)):
            return min(range_of(yes)[0], range_of(no)[0]), max(range_of(yes)[1], range_of(no)[1])
        case Value("abs", (source,)):
            low, high = range_of(source)
            return max(low, -high, 0), max(high, -low)
        case Value("count", (low, high, step)):
            return 0, min(max(-((range_of(low)[0] - range_of(high)[1]) // max(range_of(step)[0], 1)), 0), I64.highest)
        case Value(op, (a, b)) if a.type == value.type and a.type.is_integer:
            return _binary(op, range_of(a), range_of(b), value.type.bits)
    return None


def _binary(op: str, a: Range, b: Range, bits: int) -> Range | None:
    match op:
        case "add":
            return a[0] + b[0], a[1] + b[1]
        case "sub":
            return a[0] - b[1], a[1] - b[0]
        case "mul":
            return _hull([x * y for x in a for y in b])
        case "min":
            return min(a[0], b[0]), min(a[1], b[1])
        case "max":
            return max(a[0], b[0]), max(a[1], b[1])
        case "broadcast":
            return _hull([*a, *b])
        case "stretch":
            return _hull([*a, 0])
        case "and" if a[0] >= 0 or b[0] >= 0:
            return 0, min(high for low, high in (a, b) if low >= 0)
        case "or" | "xor" if a[0] >= 0 and b[0] >= 0:
            return 0, (1 << max(a[1], b[1]).bit_length()) - 1
        case "or" | "xor" | "and":
            half = 1 << max((~end if end < 0 else end).bit_length() for end in a + b)
            return -half, half - 1
        case "shl" | "lshift" if b[0] >= 0 and b[1] < bits:
            return _hull([x << y for x in a for y in b])
        case "shr" | "rshift" if b[0] >= 0 and b[1] < bits:
            return _hull([x >> y for x in a for y in b])
        case "rshift":
            return min(a[0], -1) if a[0] < 0 else 0, max(a[1], 0)
        case "floordiv" if b[0] >= 0:
            return _hull([x // max(y, 1) for x in a for y in b])
        case "mod" if b[0] >= 0:
            return 0, max(0, min(b[1] - 1, a[1]) if a[0] >= 0 else b[1] - 1)
        case "quot" if b[0] > 0:
            return _hull([x // y if x >= 0 else -(-x // y) for x in a for y in b])
        case "rem" if b[0] > 0:
            return (0 if a[0] >= 0 else 1 - b[1]), max(0, min(a[1], b[1] - 1))
    return None


def _at_corners(value: Value) -> Range | None:
    """For a sum of products that share a factor, such as `a * t + b * (255 - t)`, whose terms never peak together."""
    if value.op not in ("add", "sub") or not any(arg.op == "mul" and arg.args[1].op != "const" for arg in value.args):
        return None
    polynomial = Polynomial.of(value)
    atoms = polynomial.atoms
    if value in atoms or len(atoms) > _MOST_ATOMS:
        return None
    corners = (dict(zip(atoms, ends, strict=True)) for ends in itertools.product(*map(range_of, atoms)))
    terms = polynomial.terms.items()
    return _hull(
        [sum(math.prod(map(at.__getitem__, product), start=factor) for product, factor in terms) for at in corners]
    )


def _hull(corners: list[int]) -> Range:
    return min(corners), max(corners)
