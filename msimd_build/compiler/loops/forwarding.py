"""Carries an element to the next iteration in a register, so that a recurrence does not wait for memory."""

from dataclasses import replace

from msimd_build.compiler.analyses.elements import handed_on
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.cloning import clone
from msimd_build.compiler.ir.plain import up_to_back_edge


def forwarded(loop: s.For) -> s.Body:
    """For a `range` loop with no checks."""
    if not (sources := handed_on(loop)):
        return [loop]
    body, following = up_to_back_edge(loop)
    carried = tuple(load.result for load in sources)
    at_start = ops.Rewriter({loop.index: loop.start})
    first = [s.Load(load.result.another(), at_start(load.address), site=load.site) for load in sources]
    label, end = s.Label((*loop.label.values, *carried)), s.Label(loop.results)
    longer = replace(
        loop,
        body=[*(each for each in body if each not in sources), s.Jump(label, (*following, *sources.values()))],
        label=label,
        initial=(*loop.initial, *(load.result for load in first)),
        results=(*loop.results, *(each.another() for each in carried)),
    )
    run = clone([*first, longer, s.Jump(end, loop.results)])
    return [s.Block(end, [s.If(ops.lt(loop.start, loop.stop), run, [s.Jump(end, loop.initial)])], site=loop.site)]
