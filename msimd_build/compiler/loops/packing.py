"""Copies what each lane of a loop reads again and again into a dense panel, to stay in cache and need no gather."""

from dataclasses import replace

from msimd_build.compiler.analyses.panels import Panel, panels
from msimd_build.compiler.cost import general as cost
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.builder import Builder
from msimd_build.compiler.ir.memory import Access
from msimd_build.compiler.ir.values import Value
from msimd_build.compiler.loops.forms import new_index, outermost_first, private_array, remark, substituted
from msimd_build.compiler.loops.searches import with_loads_checked
from msimd_build.compiler.report import Remark


def pack_panels(function: s.Function, remarks: list[Remark]) -> s.Function:
    def pack(loop: s.For) -> s.Body | None:
        if loop.kind != "prefix" or not (found := panels(loop)[: cost.MOST_PANELS]):
            return None
        out = Builder()
        out.site = loop.site
        # If they would not fit, the loop runs no iteration.
        fits = ops.all_of(ops.le(each.along.stop, cost.LONGEST_PANEL) for each in found)
        copies: s.Body = []
        packed = {panel.address: _packed(out, panel, fits, copies) for panel in found}
        names = ", ".join(dict.fromkeys(f"'{Access.of(each.address).origin.name}'" for each in found))
        remark(remarks, loop, f"packs what it reuses of {names} into a panel")
        body = [*with_loads_checked(copies), *substituted(loop, packed).body]
        return [*out.body, replace(loop, stop=ops.select(fits, loop.stop, 0), body=body)]

    return replace(function, body=outermost_first(function.body, pack))


def _packed(out: Builder, panel: Panel, fits: Value, copies: s.Body) -> Value:
    """Adds the loop that fills the panel to `copies`, and gives the address that takes the place of the original."""
    along, element = panel.along, Access.of(panel.address).element
    array = private_array(out, "panel", element, ops.select(fits, ops.maximum(along.stop, 0), 0))
    index = new_index(along.index.name, along.stop)
    with out.collect() as copy, out.count(ops.ZERO, along.stop, index, final=True):
        out.store(array(index), out.load(element, ops.Rewriter({along.index: index})(panel.address)))
    copies += copy
    return array(along.index)
