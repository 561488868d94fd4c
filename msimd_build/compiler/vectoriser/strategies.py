"""The shapes in which a loop may run on a target, from wide to narrow."""

from dataclasses import dataclass

from msimd_build.compiler.analyses.dependences import touches
from msimd_build.compiler.analyses.ranges import range_of
from msimd_build.compiler.analyses.uniformity import Uniformity
from msimd_build.compiler.machine import Machine
from msimd_build.compiler.transforms.loops import plain_loops
from msimd_build.compiler.tree import statements as s
from msimd_build.compiler.tree.reductions import is_ordered
from msimd_build.compiler.tree.types import Shape
from msimd_build.compiler.tree.values import subvalues
from msimd_build.compiler.tree.walk import all_operands, walk, without_rare
from msimd_build.compiler.vectoriser.bets.small_integers import narrow_variables
from msimd_build.compiler.vectoriser.interleaving import is_interleaved
from msimd_build.compiler.vectoriser.rings import RING_BYTES
from msimd_build.compiler.vectoriser.tuning.popcounts import counted_words
from msimd_build.compiler.vectoriser.tuning.stretches import stretch
from msimd_build.compiler.vectoriser.tuning.tables import shuffle_for

# Registers side by side, and the most operations that a body may have for that many to pay.
_PARTS = ((16, 8), (8, 8), (4, 200), (2, 800), (1, None))


@dataclass(frozen=True)
class Profile:
    """What a loop's body is made of."""

    lane_bits: int  # of the lanes that should fill a register
    widest_bits: int  # of what it loads, stores and carries
    operations: int
    has_inner_loops: bool
    masks_well: bool  # every access is one instruction even under a mask
    stretches: bool  # some load repeats each element over a run of lanes

    @property
    def is_light(self) -> bool:
        """Whether it waits for memory, and leaves most registers free."""
        return self.operations <= 12 and not self.has_inner_loops


def profile(machine: Machine, loop: s.Spread) -> Profile:
    body = narrow_variables(loop.index, plain_loops(loop.body))[0]
    uniformity = Uniformity(loop.index, body)
    hot = without_rare(body)
    values = [value for value in subvalues(all_operands(hot)) if uniformity.stride(value) is None]
    carried = [value for each in walk(hot) if isinstance(each, s.Loop) for value in each.label.values]
    sizes = [value.type.bits for value in carried if uniformity.stride(value) is None and not value.type.is_bool]
    floats = [value.type.bits for value in values if value.type.is_float]
    loops, masks_well, stretches, gathers = sizes.copy(), True, False, 0
    for touch in touches(hot):
        stride, element = uniformity.stride(touch.statement.address), touch.access.element
        if stride and stride.constant == 0:
            continue
        is_dense = stride and abs(stride.constant or 0) == 1
        if not touch.stores and stretch(touch.access, loop.index, uniformity):
            sizes.append(element.bits)
            masks_well, stretches = False, True
        elif table := None if stride or touch.stores else shuffle_for(machine, touch.access):
            sizes.append(table.bits)
            masks_well &= touch.access.pointer.op == "table"
        elif is_dense or is_interleaved(stride, element):
            sizes.append(element.bits)
            masks_well &= bool(is_dense) and machine.masks_memory(element)
        else:
            loops.append(max(element.bits, 32))  # addresses are computed in lanes of at least that
            masks_well &= not touch.stores
            gathers += 1
    lane_bits = min(floats or [max(bits, 32) for bits in loops] or sizes or [32])
    operations = sum(value.op not in ("temp", "element", "convert", "bitcast") for value in values)
    operations += gathers * 10 * machine.vector_bits // lane_bits  # lane by lane
    widest = max([lane_bits, *sizes, *floats])
    return Profile(lane_bits, widest, operations, bool(carried), masks_well and machine.has("avx"), stretches)


def shapes(machine: Machine, loop: s.Spread, profile: Profile, width: int | None) -> list[Shape]:
    lanes = machine.vector_bits // profile.lane_bits
    if width:
        return [Shape(min(lanes, width), max(width // lanes, 1))]
    most = max(range_of(loop.count)[1], 2)
    lanes = min(lanes, 1 << (most - 1).bit_length() if profile.masks_well else 1 << most.bit_length() - 1)
    ring = [RING_BYTES // each.results[0].type.bytes for each in loop.reductions if is_ordered(each)]
    sums = [each for each in walk(loop.body) if isinstance(each, s.Reduce) and each.reduction.op == "add"]
    has_long_chains = profile.has_inner_loops or any(
        each.values[0].type.is_float or counted_words(machine, each.values[0]) for each in sums
    )
    most_lanes = min([most, 256 if profile.operations <= 4 else 128, *ring])
    found = []
    for parts, most_operations in _PARTS:
        registers = parts * profile.widest_bits // profile.lane_bits
        # A loop narrower than its ring has to turn it, by a move for each register, or else keep it in memory.
        most_registers = machine.registers // 2 if ring == [parts * lanes] else 8
        too_wide = registers > most_registers or parts * lanes > most_lanes
        too_long = most_operations and profile.operations > most_operations
        if parts == 1 or not (too_wide or too_long or (parts >= 8 and not has_long_chains)):
            found.append(Shape(lanes, parts))
    return found
