"""Joins Mach-O files of different architectures into one, as `lipo -create` does."""

import struct
from collections.abc import Sequence

_FAT_MAGIC = 0xCAFEBABE
_PAGE_BITS = 14


def universal_binary(slices: Sequence[bytes]) -> bytes:
    page = 1 << _PAGE_BITS
    header, body = struct.pack(">II", _FAT_MAGIC, len(slices)), b""
    for data in slices:
        body += bytes(-len(body) % page)
        cpu, subtype = struct.unpack_from("<4xII", data)
        header += struct.pack(">5I", cpu, subtype, page + len(body), len(data), _PAGE_BITS)
        body += data
    return header.ljust(page, b"\0") + body
