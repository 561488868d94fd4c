"""Runs a loop as a `range` if it prints, or is a `parallel` that changes a list from outside."""

from dataclasses import replace

from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.memory import origin_of
from msimd_build.compiler.ir.types import POINTER
from msimd_build.compiler.ir.walk import contains, find, rewrite
from msimd_build.errors import UserError


def keep_in_order(function: s.Function) -> s.Function:
    return replace(function, body=rewrite(function.body, _in_order))


def _in_order(loop: s.Statement) -> s.Body | None:
    if not isinstance(loop, s.For) or loop.kind == "range":
        return None
    prints = find(loop.body, s.Print)
    if prints and (loop.kind == "workgroup" or (loop.is_in_lanes and contains(loop.body, s.LaneOperation))):
        assert prints[0].site
        cause = f"print() would have to run this `{loop.kind}` in order, and its lanes work together"
        raise UserError(prints[0].site.problem(cause, "store the values in an array, and print them after the loop"))
    reason = "it prints" if prints else "it changes a list from outside" if _shares_a_list(loop) else ""
    return [replace(loop, kind="range", not_parallel=reason * (loop.kind == "parallel"))] if reason else None


def _shares_a_list(loop: s.For) -> bool:
    """Memory that a thread allocates does not outlive its share of the loop."""
    stores = [each for each in find(loop.body, s.Store) if each.value.type == POINTER] * (loop.kind == "parallel")
    own = {origin_of(each.result) for each in find(loop.body, s.Allocate)} if stores else set()
    return not all(own.issuperset(origin_of(each.address).roots) for each in stores)
