"""Inequalities that must hold throughout a loop nest, solved for the outer loop's index."""

import math
from collections.abc import Iterable, Sequence

from msimd_build.compiler.analyses.polynomials import Polynomial
from msimd_build.compiler.analyses.ranges import is_non_negative, range_of
from msimd_build.compiler.analyses.touches import extern_loops
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.values import Value
from msimd_build.compiler.ir.walk import defined_in, walk

Around = Sequence[s.Statement]
_MOST_CASES = 8


class Nest:
    """A loop whose index runs from `start` to `stop` - 1, and the `For` loops inside it."""

    def __init__(self, loop: s.For) -> None:
        self.index, self.start, self.stop = loop.index, loop.start, loop.stop
        self.local = defined_in([loop]) | {each.index for inner in walk(loop.body) for each in extern_loops(inner)}
        self._relied_on: list[Polynomial] = []

    def is_invariant(self, value: Value) -> bool:
        return value.temps.isdisjoint(self.local)

    def step_of(self, polynomial: Polynomial) -> int | None:
        """What it grows by in each iteration, if that is a constant and it changes in no other way."""
        slope, rest = polynomial.split(self.index)
        return slope.constant if all(map(self.is_invariant, rest.atoms)) else None

    def least(self, polynomial: Polynomial, around: Around) -> list[Polynomial] | None:
        """Polynomials in the index and invariants, one of which is at most the given one in any inner iteration."""
        cases: list[Polynomial] | None = [polynomial]
        for loop in reversed(around):
            if cases and isinstance(loop, s.For):
                cases = self._at_ends(cases, loop.index, loop.start, loop.stop)
        atoms = [atom for case in cases or [] for atom in case.atoms]
        return cases if all(atom is self.index or self.is_invariant(atom) for atom in atoms) else None

    def least_ever(self, polynomial: Polynomial, around: Around) -> list[Polynomial] | None:
        """Like `least`, over the outer iterations too."""
        cases = self.least(polynomial, around)
        return cases and self._at_ends(cases, self.index, self.start, self.stop)

    def guards(self, polynomial: Polynomial, around: Around) -> bool:
        """Has `is_exact` promise that the polynomial's value never wraps, if it can."""
        least, most = self.least(polynomial, around), self.least(-polynomial, around)
        self._relied_on += least + most if least and most else []
        return bool(least and most)

    def _at_ends(self, cases: list[Polynomial], index: Value, start: Value, stop: Value) -> list[Polynomial] | None:
        found = []
        for case in cases:
            slope, rest = case.split(index)
            if any(index in atom.temps for atom in slope.atoms + rest.atoms):
                return None
            if not slope.terms:
                found.append(case)
                continue
            ends = [Polynomial.of(start), Polynomial.of(stop) - 1]
            if slope.constant is not None:
                ends = [ends[slope.constant < 0]]
            for end in ends:
                # A bound that is itself a polynomial holds only if computing it did not wrap.
                if not (product := slope.times(end)) or any(not self._can_guard(atom) for atom in end.atoms):
                    return None
                self._relied_on.append(end)
                found.append(product + rest)
        return found if len(found) <= _MOST_CASES else None

    def _can_guard(self, atom: Value) -> bool:
        return atom is self.index or self.is_invariant(atom) or max(map(abs, range_of(atom))) <= 2**57

    def holds(self, polynomials: Iterable[Polynomial]) -> Value:
        """Whether these invariants are all at least 0. It means something only if `is_exact` holds."""
        conditions = []
        for polynomial in polynomials:
            self._relied_on.append(polynomial)
            if not is_non_negative(value := polynomial.value()):
                conditions.append(ops.ge(value, 0))
        return ops.all_of(conditions)

    def window(self, requirements: Iterable[Polynomial]) -> tuple[Value, Value]:
        """The iterations, from one index up to another, in which all the results of `least` are at least 0."""
        low, high, flags = self.start, self.stop, []
        for requirement in strongest(requirements):
            slope, rest = requirement.split(self.index)
            # The solution below rounds as if no index were negative. Otherwise it is all the iterations or none.
            if not slope.constant or not is_non_negative(self.start):
                ends = self._at_ends([requirement], self.index, self.start, self.stop)
                flags.append(self.holds(ends) if ends else ops.FALSE)
                continue
            self._relied_on.append(rest)
            if slope.constant < 0:
                high = ops.minimum(high, _over((rest - slope.constant).value(), -slope.constant))
            elif not is_non_negative(rest.value()):
                low = ops.maximum(low, _over((-rest + (slope.constant - 1)).value(), slope.constant))
        return low, ops.select(ops.and_(ops.all_of(flags), self.is_exact()), high, self.start)

    def always(self, requirements: Iterable[Polynomial]) -> Value:
        """Whether their `window` is the whole loop."""
        low, high = self.window(requirements)
        return ops.and_(ops.le(low, self.start), ops.ge(high, self.stop))

    def is_exact(self) -> Value:
        """Whether the atoms are small enough that none of the reasoning so far has overflowed."""
        limits: dict[Value, int] = {}
        for polynomial in self._relied_on:
            for product, factor in polynomial.terms.items():
                room = 62 - math.ceil(math.log2(len(polynomial.terms) * abs(factor)))
                if room < 0:
                    return ops.FALSE
                for atom in product:
                    for bounded in (self.start, self.stop) if atom is self.index else (atom,):
                        limits[bounded] = min(limits.get(bounded, 2**62), 2 ** (room // len(product)))
        conditions = []
        for atom, limit in limits.items():
            low, high = range_of(atom)
            if max(-low, high) > limit and not self.is_invariant(atom):
                return ops.FALSE
            conditions += [ops.ge(atom, -limit)] * (low < -limit) + [ops.le(atom, limit)] * (high > limit)
        return ops.all_of(conditions)


def strongest(requirements: Iterable[Polynomial]) -> list[Polynomial]:
    kept: dict[object, Polynomial] = {}
    for requirement in requirements:
        if requirement.offset <= kept.get(requirement.key, requirement).offset:
            kept[requirement.key] = requirement
    return list(kept.values())


def _over(value: Value, divisor: int) -> Value:
    return value if divisor == 1 else ops.quot(ops.maximum(value, 0), divisor)
