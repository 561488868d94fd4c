"""Finds the rows and columns that each iteration of a loop reads again and again."""

from typing import NamedTuple

from msimd_build.compiler.analyses.polynomials import Polynomial
from msimd_build.compiler.analyses.touches import touches
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.values import Value
from msimd_build.compiler.ir.walk import defined_in, written_in


class Panel(NamedTuple):
    """`address` depends on the loop's index and that of `along`, and on no other loop between the two."""

    address: Value
    along: s.For
    is_contiguous: bool  # from one iteration of the loop to the next


def panels(loop: s.For) -> list[Panel]:
    local, written, found = defined_in([loop]), written_in(loop.body), {}
    for touch in touches(loop.body):
        address, around = touch.access.address(), touch.loops
        along = [each for each in around if isinstance(each, s.For) and each.index in address.temps]
        if len(along) != 1 or around[0] is along[0] or address.temps & local != {loop.index, along[0].index}:
            continue
        is_fixed = along[0].start is ops.ZERO and local.isdisjoint(along[0].stop.temps)
        is_certain = not any(isinstance(each, s.If) for each in touch.around[touch.around.index(along[0]) :])
        step = Polynomial.of(touch.access.position()).split(loop.index)[0].constant
        # Where the inner loop moves along the lanes, as in a convolution, the lanes share what they read.
        slides = any({loop.index, along[0].index} <= index.temps for index in touch.access.indices) and step == 1
        if is_fixed and is_certain and not slides and not any(map(touch.access.origin.may_overlap, written)):
            found[address] = Panel(address, along[0], step == 1)
    return list(found.values())
