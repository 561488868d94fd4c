"""Gathers by scalar loads.

The gather instruction is at best a little faster than this. It is three times slower with Intel's microcode against
Downfall, and no faster on any AMD CPU so far.
"""

from collections.abc import Iterator

from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.types import Type
from msimd_build.compiler.ir.values import Value
from msimd_build.compiler.llvm.listing import FunctionText
from msimd_build.compiler.llvm.spelling import type_name
from msimd_build.compiler.llvm.values import Values


def gather(text: FunctionText, values: Values, address: Value, type: Type) -> list[str]:
    element, vector = type_name(type.scalar), type_name(type)
    addresses, parts = _addresses(text, values, address, element), []
    for _ in range(type.vector_shape.parts):
        part = "poison"
        for lane in range(type.vector_shape.lanes):
            item = text.assign(f"load {element}, ptr {next(addresses)}, align {type.bytes}")
            part = text.assign(f"insertelement {vector} {part}, {element} {item}, i32 {lane}")
        parts.append(part)
    return parts


def _addresses(text: FunctionText, values: Values, address: Value, element: str) -> Iterator[str]:
    base, indices = address.args
    (pointer,), scale = values.parts(base), ops.ONE
    if indices.op == "mul" and indices.type.bits == 64 and indices.args[1].op in ("splat", "const"):
        indices, factor = indices.args
        scale = factor.args[0] if factor.args else const(factor.type.scalar, factor.constant)
    if indices.op == "convert" and indices.args[0].type.is_integer and indices.args[0].type.bits < indices.type.bits:
        indices = indices.args[0]
    (step,) = values.parts(scale)
    while indices.op == "ramp":
        yield pointer
        pointer = text.assign(f"getelementptr {element}, ptr {pointer}, i64 {step}")
    for part in values.parts(indices):
        for index in _lanes(text, indices.type, part):
            position = index if scale is ops.ONE else text.assign(f"mul i64 {index}, {step}")
            yield text.assign(f"getelementptr {element}, ptr {pointer}, i64 {position}")


def _lanes(text: FunctionText, type: Type, vector: str) -> Iterator[str]:
    """As i64s."""
    lane, bits = type_name(type.scalar), min(type.vector_shape.lanes * type.bits, 64)
    for word in _words(text, type, vector):
        for shift in range(0, bits, type.bits):
            index = text.assign(f"lshr i{bits} {word}, {shift}")
            index = index if type.bits == bits else text.assign(f"trunc i{bits} {index} to {lane}")
            extend = "sext" if type.is_signed else "zext"
            yield index if type.bits == 64 else text.assign(f"{extend} {lane} {index} to i64")


def _words(text: FunctionText, type: Type, vector: str) -> Iterator[str]:
    """Whole words come through the stack: to extract them would compete with the inserts."""
    name, size = type_name(type), type.vector_shape.lanes * type.bits
    if size < 64:
        yield text.assign(f"bitcast {name} {vector} to i{size}")
        return
    slot = text.slot(name)
    text.do(f"store {name} {vector}, ptr {slot}")
    for number in range(size // 64):
        place = text.assign(f"getelementptr i64, ptr {slot}, i64 {number}")
        yield text.assign(f"load volatile i64, ptr {place}, align 1")
