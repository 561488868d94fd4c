"""Integers as sums of products. A value equals its polynomial, wrapped to its type. Only i64s convert back."""

from functools import lru_cache, reduce

from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.types import I64
from msimd_build.compiler.ir.values import Value

_MOST_TERMS = 16


class Product(tuple[Value, ...]):
    """Distinct factors. Their order does not matter, but is kept so that the generated code is repeatable."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Product) and set(self) == set(other)

    def __hash__(self) -> int:
        return hash(frozenset(self))


_UNIT = Product()


class Polynomial:
    def __init__(self, terms: dict[Product, int]) -> None:
        self.terms = {product: factor for product, factor in terms.items() if factor}

    @staticmethod
    @lru_cache(maxsize=8192)
    def of(value: Value | int) -> "Polynomial":
        if isinstance(value, int):
            return Polynomial({_UNIT: value})
        expanded = _expand(value)
        if expanded and len(expanded.terms) <= _MOST_TERMS and all(abs(n) < 2**40 for n in expanded.terms.values()):
            return expanded
        return Polynomial({Product([value]): 1})

    def __add__(self, other: "Polynomial | int") -> "Polynomial":
        terms = dict(self.terms)
        for product, factor in (Polynomial.of(other) if isinstance(other, int) else other).terms.items():
            terms[product] = terms.get(product, 0) + factor
        return Polynomial(terms)

    def __neg__(self) -> "Polynomial":
        return Polynomial({product: -factor for product, factor in self.terms.items()})

    def __sub__(self, other: "Polynomial | int") -> "Polynomial":
        return self + -other

    def times(self, other: "Polynomial") -> "Polynomial | None":
        """None if some atom would be squared."""
        if not set(self.atoms).isdisjoint(other.atoms):
            return None
        pairs = [(Product(a + b), m * n) for a, m in self.terms.items() for b, n in other.terms.items()]
        return sum((Polynomial({product: factor}) for product, factor in pairs), Polynomial({}))

    @property
    def atoms(self) -> list[Value]:
        return list(dict.fromkeys(atom for product in self.terms for atom in product))

    @property
    def offset(self) -> int:
        return self.terms.get(_UNIT, 0)

    @property
    def constant(self) -> int | None:
        return None if self.atoms else self.offset

    @property
    def key(self) -> frozenset[tuple[Product, int]]:
        """Equal for polynomials that differ by a constant."""
        return frozenset((product, factor) for product, factor in self.terms.items() if product)

    def split(self, atom: Value) -> tuple["Polynomial", "Polynomial"]:
        """a and b, such that this is a * atom + b."""
        slope = {
            Product(x for x in product if x is not atom): n for product, n in self.terms.items() if atom in product
        }
        return Polynomial(slope), Polynomial({product: n for product, n in self.terms.items() if atom not in product})

    def value(self) -> Value:
        total = ops.ZERO
        for product, factor in self.terms.items():
            if product:
                term = reduce(ops.mul, product, const(I64, abs(factor)))
                total = ops.add(total, term) if factor > 0 else ops.sub(total, term)
        return ops.add(total, self.offset)


def _expand(value: Value) -> Polynomial | None:
    match value:
        case Value("const"):
            return Polynomial.of(value.constant)
        case Value("add", (a, b)):
            return Polynomial.of(a) + Polynomial.of(b)
        case Value("sub", (a, b)):
            return Polynomial.of(a) - Polynomial.of(b)
        case Value("mul", (a, b)):
            return Polynomial.of(a).times(Polynomial.of(b))
        case Value("shl", (a, Value("const") as b)) if 0 <= b.constant < 40:
            return Polynomial.of(a).times(Polynomial.of(1 << b.constant))
    return None
