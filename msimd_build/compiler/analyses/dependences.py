"""Which accesses of a loop nest may touch one element in different iterations, and how many iterations apart."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from msimd_build.compiler.analyses.nests import Nest
from msimd_build.compiler.analyses.polynomials import Polynomial
from msimd_build.compiler.analyses.touches import Touch, touches
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.details import Origin
from msimd_build.compiler.ir.memory import origin_of
from msimd_build.compiler.ir.walk import find

_MOST_PAIRS = 20_000


@dataclass(frozen=True)
class Dependence:
    """Two accesses, of which one at least stores, and `first` is not after `second` in the source."""

    first: Touch
    second: Touch
    # For the loop and then each `For` inside it around both: the second's iteration less the first's, if that is fixed.
    distances: tuple[int | None, ...]

    @property
    def directions(self) -> str:
        """For each of those loops, how the first's iteration compares with the second's. `*` is any way."""
        return "".join("*" if each is None else "<" if each > 0 else ">" if each else "=" for each in self.distances)

    @property
    def store(self) -> Touch:
        return self.second if self.second.stores else self.first


@dataclass(frozen=True)
class Dependences:
    nest: Nest
    carried: list[Dependence]  # those that may hold between different iterations of the outer loop
    unexamined: Touch | None  # if there were too many pairs, an access of the first that was left


def dependences(loop: s.For) -> Dependences:
    """For a loop of any kind, taken as if it ran in order."""
    nest, carried = Nest(loop), []
    pairs = _pairs(nest, _shared(loop))
    for first, second in islice(pairs, _MOST_PAIRS):
        distances = _distances(loop, nest, first, second)
        if distances and distances[0] != 0:
            carried.append(Dependence(first, second, distances))
    return Dependences(nest, carried, next(pairs, [None])[0])


def _shared(loop: s.For) -> list[Touch]:
    """Leaves out the arrays that each iteration makes for itself, and all but the first and last of like accesses."""
    private = {origin_of(each.result) for each in find(loop.body, s.Allocate)}
    accesses = [touch for touch in touches(loop.body) if not private.issuperset(touch.access.origin.roots)]
    accesses = [touch for touch in accesses if touch.access.origin.kind != "private"]
    alike = defaultdict(list)
    for position, touch in enumerate(accesses):
        alike[touch.access, touch.stores, tuple(touch.loops)].append(position)
    return [accesses[position] for position in sorted({group[end] for group in alike.values() for end in (0, -1)})]


def _pairs(nest: Nest, accesses: Sequence[Touch]) -> Iterator[tuple[Touch, Touch]]:
    """A store pairs with itself."""
    by_origin: dict[Origin, list[tuple[int, Touch]]] = defaultdict(list)
    for position, touch in enumerate(accesses):
        by_origin[touch.access.origin].append((position, touch))
    for origin, own in by_origin.items():
        stores = [(position, touch) for position, touch in own if touch.stores]
        rivals = [each for other, group in by_origin.items() if stores and other.may_overlap(origin) for each in group]
        if not stores or _keep_to_their_iteration(nest, [touch for _, touch in rivals]):
            continue
        for position, store in stores:
            for other_position, other in rivals:
                if other_position <= position:
                    yield other, store
                elif not other.stores:
                    yield store, other


def _keep_to_their_iteration(nest: Nest, accesses: Sequence[Touch]) -> bool:
    """The usual case, `a[i, …]` everywhere, which needs no look at each pair."""
    if not all(are_in_one_array(nest, accesses[0], other) for other in accesses):
        return False
    axes = zip(*(touch.access.indices for touch in accesses), strict=True)
    return any(len(set(indices)) == 1 and nest.step_of(Polynomial.of(indices[0])) for indices in axes)


def are_in_one_array(nest: Nest, a: Touch, b: Touch) -> bool:
    """Whether they touch one element exactly when their indices are equal."""
    layout = (a.access.pointer, *a.access.strides)
    return layout == (b.access.pointer, *b.access.strides) and all(map(nest.is_invariant, layout))


def _distances(loop: s.For, nest: Nest, first: Touch, second: Touch) -> tuple[int | None, ...] | None:
    """None if they never meet."""
    inner = (each for each in first.around if isinstance(each, s.For) and each in second.around)
    found: dict[object, int | None] = dict.fromkeys([loop.index, *(each.index for each in inner)])
    axes = zip(first.access.indices, second.access.indices, strict=True)
    for x, y in axes if are_in_one_array(nest, first, second) else ():
        position, gap = Polynomial.of(x), (Polynomial.of(x) - Polynomial.of(y)).constant
        moving = [atom for atom in position.atoms if not nest.is_invariant(atom)]
        if gap and not moving:
            return None
        if (
            gap is not None
            and len(moving) == 1
            and moving[0] in found
            and (step := position.split(moving[0])[0].constant)
        ):
            if gap % step or found[moving[0]] not in (None, gap // step):
                return None
            found[moving[0]] = gap // step
    return tuple(found.values())
