"""Spells users' names, text and numbers in C."""

import math
import string
import sys
from collections.abc import Iterable
from struct import pack

# A question mark could start a trigraph.
_PLAIN = frozenset((string.ascii_letters + string.digits + string.punctuation + " ").encode()) - frozenset(b'"\\?')
_PIECE_BYTES = 2000  # MSVC limits the length of each piece of a literal


def string_literal(text: str | None) -> str:
    """The text as UTF-8, whatever character set the compiler assumes. What a C string cannot hold is escaped."""
    if text is None:
        return "NULL"
    data = text.replace("\0", "\\x00").encode(errors="backslashreplace")
    pieces = [data[start : start + _PIECE_BYTES] for start in range(0, len(data) or 1, _PIECE_BYTES)]
    return " ".join('"' + "".join(chr(b) if b in _PLAIN else f"\\{b:03o}" for b in piece) + '"' for piece in pieces)


def number(value: object) -> str:
    """As a `msimd_number`, which has a kind for what is not a number."""
    words = [0, 0]
    if isinstance(value, float | complex):
        kind, words = "REAL" if isinstance(value, float) else "COMPLEX", [_bits(value.real), _bits(value.imag)]
    elif not isinstance(value, int):
        kind = "NOT_A_NUMBER"
    elif -(2**63) <= value < 2**64:
        kind, words[0] = (
            "TRUTH" if isinstance(value, bool) else "SIGNED" if value < 2**63 else "UNSIGNED",
            value % 2**64,
        )
    else:
        kind, words[0] = "HUGE", _bits(float(value) if abs(value) <= sys.float_info.max else math.inf)
    return f"{{MSIMD_{kind}, {{.u = {words[0]:#x}u}}, {{.u = {words[1]:#x}u}}}}"


def _bits(value: float) -> int:
    return int.from_bytes(pack(">d", value))


def struct(**fields: str | int) -> str:
    spelled = (f".{name} = {value if isinstance(value, str) else int(value)}" for name, value in fields.items())
    return "{" + ", ".join(spelled) + "}"


def array(element_type: str, items: Iterable[str]) -> str:
    joined = ", ".join(items)
    return f"(const {element_type}[]){{{joined}}}" if joined else "NULL"


def init_symbol(module_name: str) -> str:
    """The function by which Python starts an extension module (PEP 489)."""
    name = module_name.rpartition(".")[2]
    return f"PyInit_{name}" if name.isascii() else "PyInitU_" + name.encode("punycode").decode().replace("-", "_")


def export_symbol(module_name: str) -> str:
    """The function that Python 3.15 and later look for first (PEP 793)."""
    return init_symbol(module_name).replace("PyInit", "PyModExport", 1)


def entry_symbols(module_name: str, binary: bytes) -> list[str]:
    """Those of the two that a binary names."""
    symbols = (init_symbol(module_name), export_symbol(module_name))
    return [symbol for symbol in symbols if f"{symbol}\0".encode() in binary]
