"""The shapes in which a loop may run on a target, from wide to narrow."""

from dataclasses import dataclass

from msimd_build.compiler.analyses.pressure import mean_live_bits
from msimd_build.compiler.analyses.ranges import range_of
from msimd_build.compiler.analyses.touches import touches
from msimd_build.compiler.analyses.uniformity import Uniformity
from msimd_build.compiler.cost.targets import costs_of, is_interleaved
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.memory import is_private
from msimd_build.compiler.ir.plain import plain_loops
from msimd_build.compiler.ir.reductions import is_rounded, ring_size
from msimd_build.compiler.ir.types import Shape
from msimd_build.compiler.ir.values import subvalues
from msimd_build.compiler.ir.walk import all_operands, find, walk, without_rare
from msimd_build.compiler.machine import Machine
from msimd_build.compiler.vectoriser.idioms.popcounts import counted_words
from msimd_build.compiler.vectoriser.idioms.stretches import stretch
from msimd_build.compiler.vectoriser.idioms.tables import shuffle_for
from msimd_build.compiler.vectoriser.interleaving import tiled_loads
from msimd_build.compiler.vectoriser.speculation.small_integers import narrow_variables
from msimd_build.targets import WIDTHS


@dataclass(frozen=True)
class Profile:
    """What a loop's body is made of."""

    lane_bits: int  # of the lanes that should fill a register
    widest_bits: int  # of what it loads, stores and carries
    operations: int
    has_inner_loops: bool
    masks_well: bool  # every access is one instruction even under a mask
    stretches: bool  # some load repeats each element over a run of lanes
    is_light: bool  # it waits for memory, and leaves most registers free
    mean_pressure: float  # the bits that each lane holds, on average over the operations
    most_lanes: int


def profile(machine: Machine, loop: s.For) -> Profile:
    costs, body = costs_of(machine), narrow_variables(loop.index, plain_loops(loop.body))[0]
    uniformity = Uniformity(loop.index, body)
    hot = without_rare(body)
    values = [value for value in subvalues(all_operands(hot)) if uniformity.stride(value) is None]
    carried = [value for each in walk(hot) if isinstance(each, s.Loop) for value in each.label.values]
    sizes = [value.type.bits for value in carried if uniformity.stride(value) is None and not value.type.is_bool]
    floats = [value.type.bits for value in values if value.type.is_float]
    loops, masks_well, stretches, gathers = sizes.copy(), True, False, 0
    tiled, is_packed = tiled_loads(hot, uniformity), False
    for touch in touches(hot):
        stride, element = uniformity.stride(touch.access.address()), touch.access.element
        if is_private(touch.access.pointer):
            sizes.append(element.bits)
            is_packed = True
        if (stride and stride.constant == 0) or any(getattr(each, "serial", False) for each in touch.around):
            continue
        is_dense = stride and abs(stride.constant or 0) == 1
        if not touch.stores and stretch(touch.access, loop.index, uniformity):
            sizes.append(element.bits)
            masks_well, stretches = False, True
        elif table := None if stride or touch.stores else shuffle_for(machine, touch.access):
            sizes.append(table.bits)
            masks_well &= touch.access.table is not None
        elif is_dense or is_interleaved(stride, element) or touch.statement in tiled:
            sizes.append(element.bits)
            masks_well &= bool(is_dense) and machine.masks_memory(element)
        else:
            loops.append(max(element.bits, 32))  # addresses are computed in lanes of at least that
            masks_well &= not touch.stores
            gathers += 1
    lane_bits = min(floats or [max(bits, 32) for bits in loops] or sizes or [32])
    operations = sum(value.op not in ("temp", "element", "convert", "bitcast") for value in values)
    operations += sum(len(list(subvalues(all_operands(each.callee.body)))) for each in find(hot, s.Call))
    gathers *= not is_packed  # they only fill the panels
    operations += gathers * costs.gather_lane * machine.vector_bits // lane_bits  # lane by lane
    widest = max([lane_bits, *sizes, *floats])
    is_light, pressure = operations <= costs.light_operations and not carried, mean_live_bits(hot, uniformity, widest)
    masks_well &= machine.has("avx") and all(each.op != "previous" for each in loop.reductions)
    most_lanes = max(WIDTHS) if is_packed else costs.most_lanes[operations > costs.tiny_operations]
    if tiled:
        most_lanes = machine.vector_bits // lane_bits * costs.tile_parts[bool(carried)]
    return Profile(lane_bits, widest, operations, bool(carried), masks_well, stretches, is_light, pressure, most_lanes)


def would_spill(machine: Machine, profile: Profile, shape: Shape) -> bool:
    room = machine.registers * machine.vector_bits // shape.width
    return profile.mean_pressure > room * costs_of(machine).most_pressure[profile.has_inner_loops]


def shapes(machine: Machine, loop: s.For, profile: Profile, width: int | None) -> list[Shape]:
    costs, lanes = costs_of(machine), machine.vector_bits // profile.lane_bits
    if width:
        return [Shape(min(lanes, width), max(width // lanes, 1))]
    most = max(range_of(loop.count)[1], 2)
    lanes = min(lanes, 1 << (most - 1).bit_length() if profile.masks_well else 1 << most.bit_length() - 1)
    ring = [ring_size(each) for each in loop.reductions if is_rounded(each)]
    sums = [each for each in walk(loop.body) if isinstance(each, s.Reduce) and each.reduction.op == "add"]
    has_long_chains = profile.has_inner_loops or any(
        each.values[0].type.is_float or counted_words(machine, each.values[0]) for each in sums
    )
    most_lanes = min([most, profile.most_lanes, *ring])
    found = []
    for parts, most_operations in costs.parts:
        registers = parts * profile.widest_bits // profile.lane_bits
        # A loop narrower than its ring has to turn it, by a move for each register, or else keep it in memory.
        most_registers = costs.ring_registers[0] if ring == [parts * lanes] else costs.registers_a_value
        fills_up = parts * ring.count(parts * lanes) >= machine.registers  # with the rings that it holds whole
        too_wide = registers > most_registers or parts * lanes > most_lanes or fills_up
        too_long = most_operations and profile.operations > most_operations
        if parts == 1 or not (too_wide or too_long or (parts >= 8 and not has_long_chains)):
            found.append(Shape(lanes, parts))
    return found
