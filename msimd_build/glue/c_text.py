"""Spells users' names and text in C."""

import string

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


def init_symbol(module_name: str) -> str:
    """The function by which Python starts an extension module (PEP 489)."""
    name = module_name.rpartition(".")[2]
    return f"PyInit_{name}" if name.isascii() else "PyInitU_" + name.encode("punycode").decode().replace("-", "_")
