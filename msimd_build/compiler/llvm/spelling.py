"""How LLVM's text spells types, constants and strings."""

import struct
from functools import cache

from msimd_build.compiler.ir.types import Type


@cache
def type_name(type: Type) -> str:
    """For a vector, the type of each part."""
    if type.shape:
        return f"<{type.shape.lanes} x {type_name(type.scalar)}>"
    if type.is_float:
        return "float" if type.bits == 32 else "double"
    return "ptr" if type.kind == "pointer" else f"i{type.bits}"


def overload(type: Type) -> str:
    """The type as the name of an overloaded intrinsic has it."""
    scalar = "p0" if type.kind == "pointer" else f"{'f' if type.is_float else 'i'}{type.bits}"
    return f"v{type.shape.lanes}{scalar}" if type.shape else scalar


def constant(type: Type, number: float) -> str:
    if type.shape:
        return f"splat ({type_name(type.scalar)} {constant(type.scalar, number)})"
    if type.is_float:
        return "0x" + struct.pack(">d", number).hex()
    return "null" if type.kind == "pointer" else str(int(number))


def quoted(text: str) -> str:
    data = text.encode(errors="backslashreplace")
    return (
        '"' + "".join(chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:02X}" for byte in data) + '"'
    )


def part_count(type: Type) -> int:
    return type.shape.parts if type.shape else 1
