"""Puts small arrays of known size on the stack."""

from dataclasses import replace

from msimd_build.compiler.tree import statements as s
from msimd_build.compiler.tree.walk import rewrite

# For a whole kernel. A thread of musl's has 128 kB in all.
_MOST_BYTES = 32_768


def reserve_small_arrays(function: s.Function) -> s.Function:
    room = _MOST_BYTES

    def reserve(statement: s.Statement) -> s.Body | None:
        nonlocal room
        if not isinstance(statement, s.Allocate) or statement.origin.outlives_iteration or statement.origin.is_returned:
            return None
        size = statement.bytes.constant
        if size is None or not 0 < size <= room:
            return None
        room -= max(size, 64)
        return [s.Reserve(statement.result, size, statement.zeroed, site=statement.site)]

    return replace(function, body=rewrite(function.body, reserve))
