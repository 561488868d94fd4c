"""Which inputs of a kernel may be the very same view as an output, with no copy."""

from collections import defaultdict

from msimd_build.compiler.analyses.nests import Nest
from msimd_build.compiler.analyses.polynomials import Polynomial
from msimd_build.compiler.analyses.touches import Touch, touches
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.details import Origin
from msimd_build.compiler.ir.memory import origin_of
from msimd_build.compiler.ir.types import POINTER
from msimd_build.compiler.ir.walk import find, walk, written_in

_MOST_PAIRS = 2_000


def outputs(body: s.Body) -> list[Origin]:
    return list(dict.fromkeys(root for origin in written_in(body) for root in origin.roots))


def returned(function: s.Function) -> set[Origin]:
    """The arrays that the result may show, whether directly or in a list."""
    kept = [*function.results, *(store.value for store in find(function.body, s.Store))]
    return {root for value in kept if value.type == POINTER for root in origin_of(value).roots}


def indirect(body: s.Body) -> set[Origin]:
    """The arrays that are reached through a variable that may hold others too, or by an extern."""
    accesses = touches(body)
    hidden = (
        each for each in accesses if each.access.origin.kind == "merge" or isinstance(each.statement, s.CallExtern)
    )
    return {root for touch in hidden for root in touch.access.origin.roots}


def in_place_pairs(body: s.Body) -> list[tuple[Origin, Origin]]:
    """The (input, output) pairs for which no element is read after it has been stored into."""
    hidden, written = indirect(body), outputs(body)
    accesses: dict[Origin, list[tuple[int, Touch]]] = defaultdict(list)
    for position, touch in enumerate(touches(body)):
        origin = touch.access.origin
        if origin.kind == "argument" and origin not in hidden and (touch.stores or origin not in written):
            accesses[origin].append((position, touch))
    nests: dict[s.Statement, Nest] = {}
    return [
        (source, target)
        for source, loads in accesses.items()
        if source not in written
        for target, stores in accesses.items()
        if target in written and len(loads) * len(stores) <= _MOST_PAIRS
        if all(_reads_first(load, store, i < j, nests) for i, load in loads for j, store in stores)
    ]


def _reads_first(load: Touch, store: Touch, is_earlier: bool, nests: dict[s.Statement, Nest]) -> bool:
    a, b = load.access, store.access
    if a.element != b.element or len(a.indices) != len(b.indices):
        return False
    if not is_earlier and not _are_alternatives(load, store):
        return False
    shared = [Polynomial.of(x) for x, y in zip(a.indices, b.indices, strict=True) if x is y]
    for loop in load.loops:
        if loop in store.loops:
            if not isinstance(loop, s.For):
                return False
            if loop not in nests:
                nests[loop] = Nest(loop)
            if not any(map(nests[loop].step_of, shared)):
                return False
    return True


def _are_alternatives(load: Touch, store: Touch) -> bool:
    """Whether the store is in one arm of a branch, and the load in the other."""
    branch = next((each for each in reversed(load.around) if each in store.around), None)
    if not isinstance(branch, s.If):
        return False
    return store.statement in walk(branch.then) and load.statement in walk(branch.otherwise)
