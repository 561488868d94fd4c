"""Every pass, in order. Each takes a function and gives a new one, and is run on its tasks and callees too."""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from msimd_build.compiler.analyses import convergence
from msimd_build.compiler.arrays.aliases import settle_aliases
from msimd_build.compiler.arrays.buffers import assign_buffers
from msimd_build.compiler.arrays.collapsing import collapse_nests
from msimd_build.compiler.arrays.fusion import fuse
from msimd_build.compiler.arrays.splitting import split_arrays
from msimd_build.compiler.checks.arrays import check_arrays
from msimd_build.compiler.checks.loops import check_loops
from msimd_build.compiler.frontend.library import compile_function
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.details import LibraryFunction
from msimd_build.compiler.ir.plain import lower_loops
from msimd_build.compiler.ir.types import Type
from msimd_build.compiler.ir.verifier import Malformed, verify
from msimd_build.compiler.ir.walk import contains, rewrite
from msimd_build.compiler.loops.choice import choose_inner_loops, choose_outer_loops
from msimd_build.compiler.loops.counting import count_loops
from msimd_build.compiler.loops.demotion import demote_inner_loops
from msimd_build.compiler.loops.interchange import interchange
from msimd_build.compiler.loops.invariants import hoist_reductions
from msimd_build.compiler.loops.jamming import jam
from msimd_build.compiler.loops.packing import pack_panels
from msimd_build.compiler.loops.unwrapping import unwrap_nests
from msimd_build.compiler.machine import Machine
from msimd_build.compiler.report import LoopReport, Remark
from msimd_build.compiler.transforms.barriers import lower_barriers
from msimd_build.compiler.transforms.branches import convert_branches
from msimd_build.compiler.transforms.dead_code import remove_dead_code
from msimd_build.compiler.transforms.inlining import inline_calls
from msimd_build.compiler.transforms.integers import lower_integers
from msimd_build.compiler.transforms.interrupts import choose_polls, poll_interrupts
from msimd_build.compiler.transforms.jumps import thread_jumps
from msimd_build.compiler.transforms.lifetimes import find_lifetimes
from msimd_build.compiler.transforms.maths import apply_maths
from msimd_build.compiler.transforms.number_types import lower_number_types
from msimd_build.compiler.transforms.ordering import keep_in_order
from msimd_build.compiler.transforms.origins import mark_aliases, trace_arrays
from msimd_build.compiler.transforms.reductions import find_reductions
from msimd_build.compiler.transforms.regions import shape_regions
from msimd_build.compiler.transforms.simplify import simplify
from msimd_build.compiler.transforms.stores import merge_stores
from msimd_build.compiler.transforms.strides import read_strides
from msimd_build.compiler.transforms.threads import outline_tasks, release_gil
from msimd_build.compiler.transforms.unrolling import unroll
from msimd_build.compiler.transforms.versioning import version_loops
from msimd_build.compiler.tuning.carried_masks import carry_masks_in_lanes
from msimd_build.compiler.tuning.estimates import estimate_quotients
from msimd_build.compiler.tuning.instructions import pack_stores, select_instructions
from msimd_build.compiler.tuning.narrowing import narrow_lanes
from msimd_build.compiler.tuning.shortcuts import take_shortcuts
from msimd_build.compiler.vectoriser.loops import vectorise

Pass = Callable[[s.Function], s.Function]
Observer = Callable[[str, s.Function, float], None]  # gets each pass's name, its result and its time in seconds

_LIBRARY: dict[tuple[LibraryFunction, Type, bool, bool], s.Function] = {}


def first_half(machine: Machine) -> list[Pass]:
    """From the frontend's function to one that says all that the rest of the build needs. It finds every mistake."""
    return [
        partial(inline_calls, target=machine.target),
        trace_arrays,
        settle_aliases,
        simplify,
        remove_dead_code,
        fuse,
        assign_buffers,
        keep_in_order,
        partial(lower_number_types, machine=machine),
        split_arrays,
        check_arrays,
        find_reductions,
        remove_dead_code,
        merge_stores,
        convert_branches,
        thread_jumps,
        unroll,
        simplify,
        check_loops,
        lower_integers,
        remove_dead_code,
        mark_aliases,
    ]


def second_half(
    machine: Machine, width: int | None, reports: dict[str, LoopReport], remarks: list[Remark]
) -> list[Pass]:
    """From there to what `llvm` can write out."""
    return [
        release_gil,
        read_strides,
        outline_tasks,
        count_loops,
        unwrap_nests,
        partial(hoist_reductions, remarks=remarks),
        partial(interchange, machine=machine, remarks=remarks),
        partial(choose_outer_loops, machine=machine, remarks=remarks),
        partial(pack_panels, remarks=remarks),
        demote_inner_loops,
        partial(jam, machine=machine, remarks=remarks),
        partial(choose_inner_loops, machine=machine, remarks=remarks),
        collapse_nests,
        partial(apply_maths, machine=machine, library=_library),
        lower_barriers,
        shape_regions,
        find_lifetimes,
        choose_polls,
        partial(vectorise, machine=machine, forced_width=width, reports=reports),
        narrow_lanes,
        partial(estimate_quotients, machine=machine),
        partial(take_shortcuts, machine=machine),
        partial(carry_masks_in_lanes, machine=machine),
        version_loops,
        poll_interrupts,
        lower_loops,
        partial(select_instructions, machine=machine),
        partial(pack_stores, machine=machine),
        remove_dead_code,
    ]


def run(passes: Sequence[Pass], function: s.Function, observe: Observer | None = None) -> s.Function:
    for each in passes:
        name, start = getattr(each, "func", each).__name__, time.perf_counter()
        before, function = function, _everywhere(each, function, {})
        if observe:
            observe(name, function, time.perf_counter() - start)
        if os.environ.get("MSIMD_VERIFY_IR"):
            _verify(name, before, function)
    return function


def _everywhere(apply: Pass, function: s.Function, done: dict[s.Function, s.Function]) -> s.Function:
    def descend(statement: s.Statement) -> s.Body | None:
        if isinstance(statement, s.Call):
            return [replace(statement, callee=_everywhere(apply, statement.callee, done))]
        if isinstance(statement, s.Fork):
            task, inspector = statement.task, statement.inspector and _everywhere(apply, statement.inspector, done)
            return [replace(statement, task=_everywhere(apply, task, done), inspector=inspector)]
        return None

    if function not in done:
        result = apply(function)
        has_others = contains(result.body, s.Call, s.Fork)
        done[function] = replace(result, body=rewrite(result.body, descend)) if has_others else result
    return done[function]


def _verify(name: str, before: s.Function, after: s.Function) -> None:
    try:
        verify(after)
        convergence.verify(before, after)
    except Malformed as fault:
        raise Malformed(f"after {name}, {fault}") from None


def _library(wanted: LibraryFunction, type: Type, machine: Machine) -> s.Function:
    """Each function goes through the first half once, for all the targets that have the same maths instructions."""
    key = wanted, type, machine.has_fma, machine.has_rounding
    if key not in _LIBRARY:
        passes: list[Pass] = [*first_half(machine), partial(apply_maths, machine=machine, library=_library)]
        _LIBRARY[key] = run(passes, compile_function(wanted, type, machine.has_fma))
    return _LIBRARY[key]
