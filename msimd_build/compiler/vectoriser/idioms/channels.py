"""Loads and stores a group of interleaved accesses whole, and shuffles its channels apart or together."""

from collections.abc import Sequence

from msimd_build.compiler.ir import ops, vectors
from msimd_build.compiler.ir.builder import Builder
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.types import I64, Shape, Type
from msimd_build.compiler.ir.values import Value
from msimd_build.compiler.machine import Machine

# For each channel, its lanes in pieces of one size.
Channels = list[list[Value]]


def load(out: Builder, machine: Machine, start: Value, type: Type, stride: int, used: int) -> list[Value]:
    """The first `used` channels, each a vector of `type`. Nothing is read past the last record's last one of them."""
    channels = _whole_records(out, machine, start, type, stride) if used == stride else None
    channels = channels or _picked(out, start, type, stride, used)
    return [vectors.reshape(vectors.join(channel), type.vector_shape.lanes) for channel in channels]


def _picked(out: Builder, start: Value, type: Type, stride: int, used: int) -> Channels:
    """Leaves the choice of shuffles to LLVM."""
    shape, gap = type.vector_shape, stride - used
    # The last piece moves back by the gap, so as to end at an element that is read. That takes two pieces.
    lanes = shape.lanes // 2 if gap and shape.parts == 1 else shape.lanes
    channels: Channels = [[] for _ in range(used)]
    for number, shift in enumerate([0] * (shape.width // lanes - 1) + [gap]):
        address = ops.offset(start, const(I64, number * lanes * stride - shift), type.scalar)
        piece = out.load(type.shaped(Shape(lanes * stride)), address)
        for at, channel in enumerate(channels):
            channel.append(vectors.shuffle([piece], range(at + shift, lanes * stride, stride)))
    return channels


def _whole_records(out: Builder, machine: Machine, start: Value, type: Type, stride: int) -> Channels | None:
    """The cases in which LLVM's choice is poor."""
    shape = type.vector_shape

    def registers(lanes: int, together: int) -> list[list[Value]]:
        loaded = vectors.parts(out.load(type.shaped(Shape(lanes, shape.width // lanes * stride)), start))
        return [loaded[at : at + together] for at in range(0, len(loaded), together)]

    if lanes := _riffled_lanes(machine, type, stride):
        runs = [_riffled(run) for run in registers(lanes, 2 * stride)]
        return [[each for run in runs for each in run[2 * at : 2 * at + 2]] for at in range(stride)]
    if machine.is_x86 and stride * type.bits in (16, 32):
        # A record is a small integer, whose fields come out by shifts, with no shuffle if they are then widened.
        records = out.load(type.as_unsigned(stride * type.bits), start)
        return [vectors.parts(ops.convert(ops.shr(records, at * type.bits), type.scalar)) for at in range(stride)]
    if stride == 8 and not machine.has("avx512vbmi"):
        runs = [_unriffled(run, times=3) for run in registers(shape.lanes, stride)]
        return [[run[at] for run in runs] for at in range(stride)]
    if machine.has("avx512vbmi") and (type.bits, stride, shape.lanes) == (8, 3, 64):
        # Each half of a channel comes from two registers, by one vpermt2b.
        halves = [(run[half : half + 2], 32 * half) for run in registers(64, stride) for half in (0, 1)]
        return [[vectors.shuffle(pair, range(first + at, first + 96, 3)) for pair, first in halves] for at in range(3)]
    return None


def woven(machine: Machine, channels: Sequence[Value]) -> Value:
    """One vector that holds a lane of each channel in turn."""
    type, stride = channels[0].type, len(channels)
    if lanes := _riffled_lanes(machine, type, stride):
        columns = [vectors.parts(vectors.reshape(channel, lanes)) for channel in channels]
        runs = ([each for column in columns for each in column[at : at + 2]] for at in range(0, len(columns[0]), 2))
        return vectors.join([each for run in runs for each in _unriffled(run, lanes.bit_length())])
    lanes = type.vector_shape.lanes
    if stride == 4 and type.bits == 8 and lanes == 64 and machine.has("avx512vbmi"):
        # Two rounds of one vpermt2b for each register. Unless they are fenced apart, LLVM finds five rounds.
        pairs = [ops.opaque(_zipped(channels[at], channels[at + 2])) for at in (0, 1)]
        return _zipped(*pairs)
    while len(channels) > 2:
        padded = [*channels, const(channels[0].type, 0)]
        channels = [vectors.concatenate(a, b) for a, b in zip(padded[::2], padded[1::2], strict=False)]
    return vectors.shuffle(channels, [channel * lanes + lane for lane in range(lanes) for channel in range(stride)])


def _zipped(a: Value, b: Value) -> Value:
    lanes = a.type.vector_shape.lanes
    picks = [side * lanes + lane for lane in range(lanes) for side in (0, 1)]
    pairs = zip(vectors.parts(a), vectors.parts(b), strict=True)
    return vectors.join([vectors.shuffle(pair, picks[at : at + lanes]) for pair in pairs for at in (0, lanes)])


def _riffled_lanes(machine: Machine, type: Type, stride: int) -> int:
    """SSE2 cannot shuffle bytes or words freely. For it, the lanes in a register, if there are two for each channel."""
    applies = machine.is_x86 and not machine.has("ssse3") and type.bits < 32 and stride == 3
    return 128 // type.bits if applies and type.vector_shape.width * type.bits >= 256 else 0


def _riffled(registers: list[Value]) -> list[Value]:
    """A riffle doubles each position, modulo one less than the length. Enough of them sort records into channels."""
    lanes, half = registers[0].type.vector_shape.lanes, len(registers) // 2
    for _ in range(lanes.bit_length()):
        registers = vectors.parts(_zipped(vectors.join(registers[:half]), vectors.join(registers[half:])))
    return registers


def _unriffled(registers: list[Value], times: int) -> list[Value]:
    lanes = registers[0].type.vector_shape.lanes
    for _ in range(times):
        pairs = list(zip(registers[::2], registers[1::2], strict=True))
        registers = [vectors.shuffle(pair, range(odd, 2 * lanes, 2)) for odd in (0, 1) for pair in pairs]
    return registers
