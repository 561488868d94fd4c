"""Gathers by scalar loads, with the indices read back from the stack.

The gather instruction is at best a little faster than this. It is three times slower with Intel's microcode against
Downfall, and slower on every AMD CPU so far. Taking indices out of a register would compete with the inserts.
"""

from msimd_build.compiler.llvm.listing import FunctionText
from msimd_build.compiler.llvm.spelling import type_name
from msimd_build.compiler.llvm.values import Values
from msimd_build.compiler.tree.folding import const
from msimd_build.compiler.tree.types import Type
from msimd_build.compiler.tree.values import Value


def gather(text: FunctionText, values: Values, address: Value, type: Type) -> list[str]:
    base, indices = address.args
    scale = None
    if indices.op == "mul" and indices.type.bits == 64 and indices.args[1].op in ("splat", "const"):
        indices, factor = indices.args
        scale = factor.args[0] if factor.args else const(factor.type.scalar, factor.detail)
    if indices.op == "convert" and indices.args[0].type.is_integer and indices.args[0].type.bits < indices.type.bits:
        indices = indices.args[0]
    index, element, vector = type_name(indices.type.scalar), type_name(type.scalar), type_name(type)
    pointer, factor_text = values.typed(base), scale and values.parts(scale)[0]
    parts = []
    for part in values.parts(indices):
        slot, result = text.slot(type_name(indices.type)), "poison"
        text.do(f"store {type_name(indices.type)} {part}, ptr {slot}")
        for lane in range(type.vector_shape.lanes):
            place = text.assign(f"getelementptr {index}, ptr {slot}, i64 {lane}")
            position = text.assign(f"load volatile {index}, ptr {place}")
            if indices.type.bits < 64:
                position = text.assign(f"{'sext' if indices.type.is_signed else 'zext'} {index} {position} to i64")
            if factor_text:
                position = text.assign(f"mul i64 {position}, {factor_text}")
            at = text.assign(f"getelementptr {element}, {pointer}, i64 {position}")
            item = text.assign(f"load {element}, ptr {at}, align {type.bytes}")
            result = text.assign(f"insertelement {vector} {result}, {element} {item}, i32 {lane}")
        parts.append(result)
    return parts
