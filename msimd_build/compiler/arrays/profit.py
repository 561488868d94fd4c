"""Whether fusing a map costs less than storing it."""

from collections.abc import Sequence

from msimd_build.compiler.analyses.polynomials import Polynomial
from msimd_build.compiler.analyses.touches import touches
from msimd_build.compiler.arrays.elements import Place
from msimd_build.compiler.cost import arrays as cost
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.values import Value, subvalues
from msimd_build.compiler.ir.walk import LOOPS, bodies, defined_in, operands, terminates, walk


def pays(array: s.Map, loads: Sequence[Place], span: s.Body, may_recompute: bool, is_needed: bool) -> bool:
    weight = _weight(array)
    copies = len({(load.access, load.around) for load in loads})
    if copies > 1 and copies * weight > cost.MOST_COPIED:
        return False
    if is_needed or _is_free(array, weight):
        return True
    if any(map(_repeats, loads)):
        return False
    extra = _passes(span, array.result, in_loop=False) - 1
    return extra <= 0 or (may_recompute and extra * weight <= cost.MOST_RECOMPUTED)


def _weight(array: s.Map) -> int:
    local, statements = defined_in([array]), list(walk(array.body))
    roots = [value for each in statements if not isinstance(each, s.Load) for value in operands(each)]
    computed = subvalues(roots, lambda value: local.isdisjoint(value.temps))
    own = (cost.LOOP if isinstance(each, LOOPS) else isinstance(each, s.Load) for each in statements)
    return sum(map(cost.weight, computed)) + sum(own)


def _is_free(array: s.Map, weight: int) -> bool:
    """Whether computing an element takes no longer than loading it. A copy that gathers a column is not."""
    reads = touches(array.body)
    if not reads:
        return weight <= cost.MOST_REPEATED
    return weight == 1 and array.indices[-1] in reads[0].access.indices[-1].temps


def _repeats(load: Place) -> bool:
    """Whether the loops around it seem to come back to one element, as for `a[i]` or `a[i + k]` over i and k."""
    counters: list[Value] = []
    for loop in load.loops:
        if isinstance(loop, s.Loop):
            return True
        counters += loop.indices if isinstance(loop, s.Map) else [loop.index] if isinstance(loop, s.For) else []
    plain = ops.Rewriter(rule=lambda value: value.args[0] if value.op == "stretch" else None)
    told: set[Value] = set()
    for index in load.access.indices:
        position = Polynomial.of(plain(index))
        slopes = {counter: position.split(counter)[0] for counter in counters if counter in position.atoms}
        if sum(slope.constant in (1, -1) for slope in slopes.values()) <= 1:
            told.update(slopes)
    return not told.issuperset(counters)


def _passes(body: s.Body, pointer: Value, in_loop: bool) -> int:
    """How many times the code goes over the array, at most."""
    total, addresses = 0, set()
    for statement in reversed(body):
        inside = in_loop or isinstance(statement, (*LOOPS, s.Map))
        counts = [_passes(inner, pointer, inside) for inner in bodies(statement)]
        if isinstance(statement, s.Load) and in_loop and statement.address.args[0] is pointer:
            total += statement.address not in addresses
            addresses.add(statement.address)
        elif counts:
            total = max(count + total * (not _skips_rest(statement, arm)) for arm, count in enumerate(counts))
    return total


def _skips_rest(statement: s.Statement, arm: int) -> bool:
    return isinstance(statement, s.If) and terminates(bodies(statement)[arm])
