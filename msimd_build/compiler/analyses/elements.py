"""How two addresses of one iteration lie to each other."""

from functools import lru_cache

from msimd_build.compiler.analyses.polynomials import Polynomial
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.memory import Access, origin_of
from msimd_build.compiler.ir.values import Value
from msimd_build.compiler.ir.walk import defined_in


@lru_cache(maxsize=4096)
def _place(address: Value) -> tuple[object, list[tuple[object, int]]]:
    access = Access.of(address)
    indices = map(Polynomial.of, access.indices)
    return (access.element, access.pointer, access.strides), [(index.key, index.offset) for index in indices]


def gaps(a: Value, b: Value) -> list[int | None]:
    """On each axis, by how much b's index exceeds a's, if that is fixed. Empty unless they are in one array."""
    if a.op != "element" or b.op != "element":
        return []
    (array, xs), (other, ys) = _place(a), _place(b)
    return [n - m if x == y else None for (x, m), (y, n) in zip(xs, ys, strict=True)] if array == other else []


def may_be_one_element(a: Value, b: Value) -> bool:
    return origin_of(a).may_overlap(origin_of(b)) and not any(gaps(a, b))


def handed_on(loop: s.For) -> dict[s.Load, Value]:
    """The loads that give a value of the iteration before, each with that value. Only if the body has no branches."""
    if not all(isinstance(each, s.Pin | s.Let | s.Check | s.Load | s.Store | s.Jump) for each in loop.body):
        return {}
    held: dict[Value, Value] = {}  # at the end of the iteration
    stored: list[Value] = []
    fresh, local = [], defined_in(loop.body) | set(loop.label.values)
    for statement in loop.body:
        if isinstance(statement, s.Store):
            held = {at: value for at, value in held.items() if not may_be_one_element(at, statement.address)}
            held[statement.address] = statement.value
            stored.append(statement.address)
        elif isinstance(statement, s.Load):
            held.setdefault(statement.address, statement.result)
            is_affine = loop.index in statement.address.temps and local.isdisjoint(statement.address.temps)
            if is_affine and not any(may_be_one_element(at, statement.address) for at in stored):
                fresh.append(statement)
    ahead = ops.Rewriter({loop.index: ops.add(loop.index, 1)})
    return {load: value for load in fresh for at, value in held.items() if set(gaps(at, ahead(load.address))) == {0}}
