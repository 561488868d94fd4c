"""Computes integers in the narrowest lanes that give the same answer, so that a register holds more of them.

The low bits of a sum or product depend only on its operands' low bits. Anything else needs its operands whole, in a
type that their ranges fit.
"""

from weakref import WeakKeyDictionary

from msimd_build.compiler.analyses.ranges import Range, fits, range_of
from msimd_build.compiler.ir import ops, vectors
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.types import I32, Type
from msimd_build.compiler.ir.values import Value
from msimd_build.compiler.ir.walk import rewrite_values
from msimd_build.compiler.tuning.stages import in_vector_stages

_MODULAR = ("add", "sub", "mul", "and", "or", "xor")
_EXACT = ("min", "max", "abs", "shr", "quot", "rem")
_COMPARISONS = ("lt", "le", "eq", "ne")
_LANE_BY_LANE = (*_MODULAR, *_EXACT, "shl", "convert", "select")

_natural: WeakKeyDictionary[Value, int] = WeakKeyDictionary()


def narrow_lanes(function: s.Function) -> s.Function:
    return in_vector_stages(function, lambda body, stage: rewrite_values(body, _Narrowing(stage.lane_bits)))


def type_holding(bounds: Range, at_least: int) -> Type | None:
    """Signed where there is a choice, since x86 has more instructions for that."""
    types = (Type(kind, bits) for bits in (8, 16, 32, 64) if bits >= at_least for kind in ("i", "u"))
    return next((type for type in types if type.holds(*bounds)), None)


def natural_bits(value: Value) -> int:
    """The size of the widest lanes that it is computed from. To go below that, they would have to be packed."""
    if value.op in ("const", "splat", "ramp") or value.type.is_bool:
        return 8
    if value.op not in _LANE_BY_LANE or value.args[-1].type.is_float:
        return value.type.bits
    if value not in _natural:
        _natural[value] = min(value.type.bits, max([natural_bits(arg) for arg in value.args]))
    return _natural[value]


def unconverted(value: Value) -> Value:
    """The same number before it was made wider."""
    while value.op == "convert" and not value.args[0].type.is_float and fits(value.args[0], value.type):
        value = value.args[0]
    return value


class _Narrowing:
    def __init__(self, lane_bits: int) -> None:
        """Lanes of `lane_bits` fill a register, so narrower ones gain nothing."""
        self.lane_bits = lane_bits
        self._known: dict[tuple[Value, Type], Value] = {}

    def __call__(self, value: Value) -> Value:
        return self.at(value, value.type)

    def at(self, value: Value, type: Type) -> Value:
        """The value, converted to a type that is no wider than its own."""
        type = type.shaped(value.type.shape)
        if (value, type) not in self._known:
            is_integer = value.type.is_integer and value.type.shape
            narrow = self._integer(value, type) if is_integer else self._from_integers(value)
            self._known[value, type] = narrow or ops.convert(ops.with_args(value, map(self, value.args)), type)
        return self._known[value, type]

    def _as(self, value: Value, type: Type) -> Value:
        return self.at(value, type) if type.bits <= value.type.bits else ops.convert(self(value), type)

    def _exact_type(self, *values: Value, at_least: int = 0) -> Type | None:
        ranges = [range_of(value) for value in values]
        bounds = min(low for low, _ in ranges), max(high for _, high in ranges)
        type = type_holding(bounds, max(at_least, self.lane_bits, *map(natural_bits, values)))
        return type if type and type.bits < values[0].type.bits else None

    def _integer(self, value: Value, type: Type) -> Value | None:
        if type.bits < min(self.lane_bits, value.type.bits) and value.op != "convert":
            working = type.as_signed(min(self.lane_bits, value.type.bits))
            return ops.convert(self.at(value, working), type)
        match value:
            case Value("const"):
                return const(type, value.constant)
            case Value("ramp"):
                return vectors.ramp(type, type.vector_shape) if fits(value, type) else None
            case Value("splat", (scalar,)):
                return vectors.splat(ops.convert(self(scalar), type.scalar), type.vector_shape)
            case Value("convert", (source,)) if source.type.is_integer:
                return self._as(source, type)
            case Value("mul", _) if type.bits == 8 < value.type.bits:
                return ops.convert(self.at(value, type.as_signed(16)), type)  # few CPUs multiply bytes
            case Value(op, (a, b)) if op in _MODULAR:
                return self._widening_product(value, type) or ops.apply(op, self.at(a, type), self.at(b, type))
            case Value("shl", (a, b)) if range_of(b)[1] < type.bits:
                return ops.shl(self.at(a, type), self.at(b, type))
            case Value("select", (condition, yes, no)):
                return ops.select(self(condition), self.at(yes, type), self.at(no, type))
            case Value("shr", (a, Value("const") as b)) if b.constant + type.bits <= value.type.bits and (
                field := self._field(a, b.constant, type)
            ):
                return field
            case Value(op, args) if op in _EXACT:
                if saturated := self._saturated(value):
                    return ops.convert(saturated, type)
                args = (_reachable(op, *args), _reachable(op, *args[::-1])) if op in ("min", "max") else args
                # A shift or a division must stay defined: by less than the width, and never of MIN by -1.
                at_least = range_of(args[1])[1] + 1 if op == "shr" else 16 if op in ("quot", "rem") else 0
                if exact := self._exact_type(*args, value, at_least=at_least):
                    return ops.convert(ops.apply(op, *[self.at(arg, exact) for arg in args]), type)
        return None

    def _field(self, value: Value, first: int, type: Type) -> Value | None:
        """As many bits as the type has, from the given one up, if they need only narrower lanes than the value's."""
        low, high = range_of(value)
        if low >= 0 and not high >> first:
            return const(type, 0)
        match value:
            case Value("or" | "xor" as op, (a, b)) if all(natural_bits(each) <= type.bits for each in (a, b)):
                sides = self._field(a, first, type), self._field(b, first, type)
                if sides[0] and sides[1]:
                    return ops.apply(op, sides[0], sides[1])
            case Value("shl", (a, Value("const") as b)) if 0 <= b.constant < value.type.bits:
                gap = b.constant - first
                if gap < 0:
                    return self._field(a, -gap, type)
                return ops.shl(self.at(a, type), gap) if gap < type.bits else const(type, 0)
        kept = min(first + type.bits, high.bit_length() if low >= 0 else value.type.bits)
        working = type_holding((0, (1 << kept) - 1), max(type.bits, natural_bits(value)))
        exact = self._exact_type(value, at_least=first + 1)
        if not working or working.bits >= value.type.bits or (exact and exact.bits < working.bits):
            return None
        return ops.convert(ops.shr(self.at(value, working.as_unsigned()), first), type)

    def _widening_product(self, value: Value, type: Type) -> Value | None:
        """A wide product is slow, so one that fits narrow lanes is made there and widened afterwards."""
        exact = self._exact_type(value, at_least=16) if value.op == "mul" and value.args[1].op != "const" else None
        return ops.convert(self.at(value, exact), type) if exact and exact.bits < type.bits else None

    def _saturated(self, value: Value) -> Value | None:
        """Sums and differences that overflow their operands' type on the way, but have an instruction in it."""
        inner, low, high = value, None, None
        while inner.op in ("min", "max") and inner.args[1].op == "const":
            if inner.op == "min":
                high = inner.args[1].constant if high is None else min(high, inner.args[1].constant)
            else:
                low = inner.args[1].constant if low is None else max(low, inner.args[1].constant)
            inner = inner.args[0]
        inner = inner.args[0] if value.op == "abs" else inner
        exact = self._exact_type(*inner.args) if inner.op in ("add", "sub") else None
        if not exact or exact.bits > 16 or (inner.op == "sub" and not inner.type.is_signed):
            return None  # an unsigned difference wraps before it is clamped
        a, b = (self.at(side, exact) for side in inner.args)
        if value.op == "abs" and inner.op == "sub":
            return ops.convert(ops.sub(ops.maximum(a, b), ops.minimum(a, b)), exact.as_unsigned())
        least, most = range_of(inner)
        clamps_below = low == exact.lowest or (low is None and least >= exact.lowest)
        clamps_above = high == exact.highest or (high is None and most <= exact.highest)
        if (inner is value.args[0] and value.op not in ("min", "max")) or not (clamps_below and clamps_above):
            return None
        return vectors.native(f"llvm.{'s' if exact.is_signed else 'u'}{inner.op}.sat.{{0}}", a.type, a, b)

    def _from_integers(self, value: Value) -> Value | None:
        if not value.type.shape or not value.args or not value.args[-1].type.is_integer:
            return None
        match value:
            case Value("convert", (source,)) if value.type.is_float and fits(source, I32):
                return ops.convert(self._as(source, I32), value.type)
            case Value("offset", (pointer, count)) if (
                count.type.shape and fits(count, I32) and natural_bits(count) <= 32
            ):
                return ops.with_args(value, [self(pointer), self.at(count, I32)])
            case Value("inside", (index, Value("splat" | "const") as length)):
                exact = self._exact_type(index, const(index.type, -1))
                if exact:
                    limit, unsigned = _clamped(length, 0, exact.highest + 1), exact.as_unsigned()
                    return ops.lt(self.at(index, unsigned), self.at(limit, unsigned))
            case Value(op, (a, b)) if op in _COMPARISONS:
                for x, y in ((a, b), (_near(a, b), _near(b, a))):
                    if exact := self._exact_type(x, y):
                        return ops.compare(op, self.at(x, exact), self.at(y, exact))
        return None


def _near(value: Value, other: Value) -> Value:
    """To a comparison, a uniform value far outside the other's range is as good as one just outside it."""
    low, high = range_of(other)
    if value.op != "splat" or other.op == "splat":
        return value
    return _clamped(value, max(low - 1, value.type.lowest), min(high + 1, value.type.highest))


def _reachable(op: str, value: Value, other: Value) -> Value:
    """To `min`, a uniform value above the other's range is as good as the top of that range. Likewise for `max`."""
    if value.op != "splat" or other.op in ("splat", "const"):
        return value
    low, high = range_of(other)
    limited = ops.minimum(value.args[0], high) if op == "min" else ops.maximum(value.args[0], low)
    return vectors.splat(limited, value.type.vector_shape)


def _clamped(uniform: Value, low: int, high: int) -> Value:
    scalar = uniform.args[0] if uniform.args else const(uniform.type.scalar, uniform.constant)
    return vectors.splat(ops.minimum(ops.maximum(scalar, low), high), uniform.type.vector_shape)
