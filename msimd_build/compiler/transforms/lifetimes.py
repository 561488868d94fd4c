"""Makes memory follow what is live.

Each allocation names the pointers that are still needed, and the runtime frees the function's other arrays then. Memory
peaks only at an allocation, so that is soon enough. A view keeps its array alive by pointing into it, and no branch or
error path needs any code. A small array goes on the stack, unless it can outlive its function or its own next
making, or belongs to a list, whose pointers the runtime follows.
"""

from dataclasses import replace

from msimd_build.compiler.analyses.liveness import pointers_live_across
from msimd_build.compiler.cost import general as cost
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.memory import origin_of
from msimd_build.compiler.ir.types import POINTER
from msimd_build.compiler.ir.values import temps_in
from msimd_build.compiler.ir.walk import all_operands, contains, find, rewrite


def find_lifetimes(function: s.Function) -> s.Function:
    if not contains(function.body, s.Allocate):
        return function
    live = pointers_live_across(function)
    outliving = {root for value in function.results if value.type == POINTER for root in origin_of(value).roots}
    stored = (each.value for each in find(function.body, s.Store) if each.value.type == POINTER)
    outliving.update(root for value in stored for root in origin_of(value).roots)
    on_stack, room = {}, cost.STACK_BYTES
    for allocation in reversed(live):
        origin, size = origin_of(allocation.result), allocation.bytes.constant
        is_kept = origin in outliving or any(origin in origin_of(each).roots for each in live[allocation])
        if not is_kept and not allocation.holds_pointers and size is not None and 0 < size <= room:
            on_stack[origin] = s.Reserve(allocation.result, size, allocation.zeroed, site=allocation.site)
            room -= max(size, 64)
    on_heap = {origin_of(allocation.result) for allocation in live} - on_stack.keys()
    pointers = [each for each in temps_in([*all_operands(function.body), *function.results]) if each.origin]
    order = {each: position for position, each in enumerate(pointers) if not on_heap.isdisjoint(origin_of(each).roots)}

    def place(statement: s.Statement) -> s.Body | None:
        if not isinstance(statement, s.Allocate):
            return None
        needed = sorted(live[statement] & order.keys(), key=order.__getitem__)
        return [on_stack.get(origin_of(statement.result)) or replace(statement, live=tuple(needed))]

    return replace(function, body=rewrite(function.body, place))
