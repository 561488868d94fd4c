"""Gives each map that was not fused an allocation, and a loop nest that fills it."""

from dataclasses import replace
from functools import partial

from msimd_build.compiler.arrays.elements import element
from msimd_build.compiler.arrays.reuse import Spares, size_in_bytes
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.memory import Access, dense_strides, is_addressable
from msimd_build.compiler.ir.nests import nest
from msimd_build.compiler.ir.values import Value
from msimd_build.compiler.ir.walk import contains, walk, with_bodies, with_values
from msimd_build.compiler.transforms.origins import trace_arrays

_PURE = (s.Pin, s.Let, s.Load, s.If, s.Block, s.Jump, s.Loop, s.For)


def assign_buffers(function: s.Function) -> s.Function:
    if not contains(function.body, s.Map):
        return function
    reused: dict[Value, Value] = {}

    def sequence(body: s.Body, in_lanes: bool) -> s.Body:
        result: s.Body = []
        spares = Spares(body, function.results) if any(isinstance(each, s.Map) for each in body) else None
        for source in body:
            inside = in_lanes or (isinstance(source, s.For) and source.is_in_lanes)
            statement = with_bodies(source, partial(sequence, in_lanes=inside))
            if spares and isinstance(source, s.Map) and (spare := spares.for_map(source)):
                reused[source.result] = reused.get(spare, spare)
            result += (
                filled(statement, not in_lanes, statement.result in reused)
                if isinstance(statement, s.Map)
                else [statement]
            )
        return result

    function = replace(function, body=sequence(function.body, in_lanes=False))
    return trace_arrays(with_values(function, ops.Rewriter(reused))) if reused else function


def can_run_anywhere(body: s.Body) -> bool:
    """Whether it has no effect, cannot fail, and could be one lane's work."""
    return all(isinstance(each, _PURE) and getattr(each, "kind", "range") == "range" for each in walk(body))


def filled(array: s.Map, lanes: bool, has_memory: bool = False) -> s.Body:
    shape, site = array.shape, array.site
    too_large = s.Check(is_addressable(shape), s.Fault("MemoryError", "the array is too large"), site=site)
    body, value = element(array, array.indices)
    is_zero = not body and value is const(value.type, 0)
    start: s.Body = [
        *[too_large] * (len(shape) > 1),
        s.Allocate(array.result, size_in_bytes(array), is_zero, site=site),
    ]
    address = Access(array.element, array.result, shape, dense_strides(shape), array.indices).address()
    lanes &= can_run_anywhere([each for each in body if not isinstance(each, s.Check)])
    loops = nest(shape, array.indices, [*body, s.Store(address, value, site=site)], site, lanes)
    return loops if has_memory else start if is_zero else start + loops
