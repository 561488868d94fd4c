"""Which word holds each argument of an entry, and how many its results take.

An array's layout is read from the runtime's own header.
"""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from msimd_build.compiler.interface import ArrayType, ListType, PythonType, ScalarType, TupleType, UnionType, ValueType

_HEADER = Path(__file__).parents[1] / "runtime" / "kernel_abi.h"


@cache
def _array_fields() -> dict[str, range]:
    """The words of each field of `msimd_array`."""
    (struct,) = re.findall(r"typedef struct \{([^}]*)\} msimd_array;", _HEADER.read_text("utf-8"))
    fields, size = {}, 0
    for name, length in re.findall(r"(\w+)(?:\[(\d+)\])?;", re.sub(r"/\*.*?\*/", "", struct)):
        fields[name] = range(size, size := size + int(length or 1))
    return fields


def _size(type: ValueType) -> int:
    return sum(map(len, _array_fields().values())) if isinstance(type, ArrayType) else 1 + type.is_complex


def word_count(types: Iterable[ValueType]) -> int:
    return sum(map(_size, types))


def words(types: Iterable[ValueType]) -> tuple[int, ...]:
    """For arguments of these types laid end to end: the word of each real number, and of each temp of an array."""
    fields, found, start = _array_fields(), [], 0
    for type in types:
        if not isinstance(type, ArrayType):
            own = list(range(_size(type)))
        elif type.rank:
            own = [*fields["data"], *fields["extents"][: type.rank], *fields["strides"][: type.rank - 1]]
        else:
            own = [*fields["data"], *fields["size"], *fields["rank"], *fields["shape"]]
        found += [start + word for word in own]
        start += _size(type)
    return tuple(found)


def result_word_count(type: PythonType) -> int:
    match type:
        case ScalarType():
            return _size(type)
        case ArrayType(_, rank):
            return 1 + 2 * rank if rank else 5
        case TupleType(items):
            return sum(map(result_word_count, items))
        case UnionType(items):
            return 1 + sum(map(result_word_count, items))
        case ListType(item):
            return 1 + result_word_count(item)
    return 0


def last_stride(pointer: int, rank: int) -> int:
    """Its word, given that of the array's pointer."""
    fields = _array_fields()
    return pointer - fields["data"][0] + fields["strides"][rank - 1]
