"""Whether a map's elements may be computed where they are loaded, though stores come in between or alongside."""

from collections.abc import Sequence
from functools import reduce

from msimd_build.compiler.analyses.nests import Nest
from msimd_build.compiler.analyses.polynomials import Polynomial
from msimd_build.compiler.analyses.touches import touches
from msimd_build.compiler.arrays.elements import Place, Rule
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.memory import Access
from msimd_build.compiler.ir.types import U64
from msimd_build.compiler.ir.values import Temp, Value
from msimd_build.compiler.ir.walk import defined_in

_MOST_PAIRS = 2_000


def is_safe(array: s.Map, loads: Sequence[Place], stores: Sequence[Place], span: s.Body, rule: Rule) -> Value:
    """The condition on which no load would see a store. It uses nothing that the `span` of statements defines."""
    reads = list(dict.fromkeys(touch.access for touch in touches(array.body)))
    pairs = [(read, store) for store in stores for read in reads if read.origin.may_overlap(store.access.origin)]
    if len(pairs) * len(loads) > _MOST_PAIRS:
        return ops.FALSE
    local = defined_in([array, *span]) if pairs else frozenset()
    conditions = []
    for load in loads:
        at_load = ops.Rewriter(dict(zip(array.indices, load.access.indices, strict=True)), rule)
        conditions += [_apart(Access.of(at_load(read.address())), load, store, local) for read, store in pairs]
    return ops.all_of(conditions)


def _apart(read: Access, load: Place, store: Place, local: frozenset[Temp]) -> Value:
    """`read` is what the map would read in the place of `load`."""
    written, shared = store.access, [loop for loop in load.loops if loop in store.loops]
    if load.order < store.order and not shared:
        return ops.TRUE
    if not all(local.isdisjoint(each.temps) for access in (read, written) for each in _layout(access)):
        return ops.FALSE
    if read.pointer is not written.pointer:
        (first, last), (other_first, other_last) = _ends(read), _ends(written)
        return ops.or_(ops.lt(last, other_first), ops.lt(other_last, first))
    if _layout(read) != _layout(written):
        return ops.FALSE
    axes = list(zip(read.indices, written.indices, strict=True))
    if load.order < store.order and _reads_first(axes, shared):
        return ops.TRUE
    gaps = (Polynomial.of(x) - Polynomial.of(y) for x, y in axes if local.isdisjoint(x.temps | y.temps))
    return ops.any_of(ops.ne(gap.value(), 0) for gap in gaps)


def _layout(access: Access) -> tuple[Value, ...]:
    return access.pointer, *access.extents, *access.strides


def _reads_first(axes: list[tuple[Value, Value]], loops: list[s.Statement]) -> bool:
    """Whether an element that both touch is read in the iteration that stores it, or in an earlier one."""
    for loop in loops:
        if not isinstance(loop, s.For):
            return False
        nest, leads = Nest(loop), []
        for read, written in axes:
            step, gap = nest.step_of(Polynomial.of(written)), (Polynomial.of(read) - Polynomial.of(written)).constant
            if step and gap is not None:
                leads.append(gap * step)
        if 0 not in leads:
            keeps_order = loop.kind == "range" or (loop.kind == "foreach" and loop is loops[-1])
            return keeps_order and any(lead > 0 for lead in leads)
    return True


def _ends(access: Access) -> tuple[Value, Value]:
    """The lowest and highest addresses of its array's elements."""
    axes = zip(access.extents, access.strides, strict=True)
    reaches = [ops.mul(ops.sub(extent, 1), stride) for extent, stride in axes]
    ends = [reduce(ops.add, [pick(reach, 0) for reach in reaches]) for pick in (ops.minimum, ops.maximum)]
    first, last = (ops.convert(ops.offset(access.pointer, end, access.element), U64) for end in ends)
    return first, last
