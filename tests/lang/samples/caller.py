"""Calls through generated stubs. Strict mypy reports an `ignore` that silences nothing."""

import array
import mmap
from typing import assert_type

import callee
import numpy as np
import shadowing
import structured
import ufuncs
from numpy.typing import NDArray

x = np.zeros(3, np.float32)
callee.add(x, array.array("f"), out=memoryview(x.data), gain=np.float32(2))
callee.scalars(flag=np.True_, int8=np.int64(1), float32=1)
assert_type(callee.last(b"bytes"), tuple[int, int])
assert_type(callee.corner(mmap.mmap(-1, 1)), int)
assert_type(callee.größe(1, λ=2), float)
assert_type(callee.grid(2, 3)[0], NDArray[np.float32])
assert_type(callee.ENABLED, bool)
assert_type(callee.__msimd_targets__, tuple[str, ...])
assert_type(shadowing.numpy(3), NDArray[np.float32])
assert_type(shadowing.__msimd_target__, str)
assert_type(structured.nested((x, (1, 2.5))), tuple[tuple[float, int], float])
assert_type(structured.maybe(1)[1], NDArray[np.float64] | None)
structured.scaled([1, 2], 0.5, out=x)
structured.optional(None, limit=3)
ufuncs.mix.reduce(ufuncs.logit(x))

structured.echoed("cubic")  # type: ignore[arg-type]
callee.last([1, 2])  # type: ignore[arg-type]
callee.grid(2.5, 3)  # type: ignore[arg-type]
callee.affine(x=1)  # type: ignore[call-arg]
callee.affine(1, 2, 3)  # type: ignore[call-arg]
