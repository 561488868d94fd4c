"""The cost model of a target: what its vector operations and registers are worth."""

from dataclasses import dataclass
from functools import cache

from msimd_build.compiler.ir.types import Type
from msimd_build.compiler.ir.values import Value
from msimd_build.compiler.machine import Machine


@dataclass(frozen=True)
class Costs:
    # The registers that a float sum's slots may stay in, in a light loop and in any other.
    ring_registers: tuple[int, int]
    # Whether a masked store is cheap enough to finish a light loop with. AVX's are slow on AMD's CPUs.
    has_fast_masked_stores: bool
    # The registers that jammed iterations may hold for the whole of an inner loop.
    jam_registers: int

    # Registers side by side, and the most operations that a body may have for that many to pay.
    parts: tuple[tuple[int, int | None], ...] = ((16, 8), (8, 8), (4, 200), (2, 800), (1, None))
    # The registers that a loop may need on average, as a share of those there are. Some spills cost less than the
    # latency that more lanes hide, but an inner loop (the second figure) waits for them.
    most_pressure: tuple[float, float] = (2.0, 0.9)
    # A body of no more operations waits for memory, and leaves most registers free.
    light_operations: int = 12
    # The most lanes for a body of so many operations or fewer, and for any other.
    tiny_operations: int = 4
    most_lanes: tuple[int, int] = (256, 128)
    # Registers side by side in a loop that loads tiles, which need an address a row: with no inner loop, and with one.
    tile_parts: tuple[int, int] = (1, 2)
    # The registers that one value may fill, unless it is a whole ring.
    registers_a_value: int = 8
    # A narrow stage moves every register of a ring each time round. Past so many, the ring is faster in memory.
    most_to_turn: int = 8
    # A tail that is not masked has at most so many lanes.
    narrowest_tail: int = 16
    # In wide iterations, for a nested loop that stores and for an outermost one. A shorter loop would not earn back
    # the pass through the other stages that aligns it.
    shortest_to_align: tuple[int, int] = (2, 12)
    # Code with more operations than this is jumped over when no lane needs it.
    worth_skipping: int = 24
    # The time that LLVM spends on a counted loop grows with the square of its exits. Past so many, it sees no counter.
    most_exits: int = 48
    # Operations for each lane of a gather, which is made of scalar loads.
    gather_lane: int = 10
    # What the divider takes, in other instructions that could have run meanwhile.
    square_root: int = 16
    division: int = 10


# Past these strides, for bytes and for wider elements, shuffles cost more than taking the lanes one by one.
INTERLEAVED_BYTES = (2, 3, 4, 8)
INTERLEAVED = (2, 3, 4)

# Shuffles within so many bytes of a register are the cheapest.
TILE_BYTES = 16


def is_interleaved(stride: Value | None, element: Type) -> bool:
    return stride is not None and stride.constant in (INTERLEAVED_BYTES if element.bits == 8 else INTERLEAVED)


@cache
def costs_of(machine: Machine) -> Costs:
    return Costs(
        ring_registers=(machine.registers // 2, machine.registers // 4),
        has_fast_masked_stores=machine.has_mask_registers,
        jam_registers=machine.registers // 2,
    )
