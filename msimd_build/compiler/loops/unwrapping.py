"""Gives a nest a copy for when no index counts from the end, in which the later passes can tell which elements meet."""

from dataclasses import replace

from msimd_build.compiler.analyses.signs import unwrapped
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.walk import rewrite
from msimd_build.compiler.loops.choice import is_candidate
from msimd_build.compiler.loops.forms import is_innermost, is_movable, outermost_first
from msimd_build.compiler.transforms.versioning import either


def unwrap_nests(function: s.Function) -> s.Function:
    return replace(function, body=outermost_first(function.body, _version))


def _version(loop: s.For) -> s.Body | None:
    if not is_candidate(loop) or loop.is_in_lanes or is_innermost(loop) or not is_movable(loop.body):
        return None
    fast, condition = unwrapped(loop)
    if fast is loop or condition is ops.FALSE:
        return None
    (slow,) = rewrite([loop], _left_in_order)
    return either(condition, fast, slow)


def _left_in_order(loop: s.Statement) -> s.Body | None:
    """The innermost loops may still take lanes, away from the edges at which they wrap."""
    return [replace(loop, final=True)] if isinstance(loop, s.For) and not is_innermost(loop) else None
