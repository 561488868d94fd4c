"""The kernel language's names as Numba understands them, so that it compiles our kernels as they stand."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit
from numba.extending import intrinsic

Array = Array2D = Array3D = list  # Numba ignores annotations
f32, f64 = np.float32, np.float64
i8, i32, i64 = np.int8, np.int32, np.int64
empty = np.empty
u8, u16, u32, u64 = np.uint8, np.uint16, np.uint32, np.uint64
foreach = range
helper = njit(error_model="numpy")  # inherits its caller's fastmath


def kernel(function: Callable[..., Any] | None = None, *, fastmath: bool = False) -> Any:
    decorate = njit(error_model="numpy", fastmath=fastmath, cache=True)
    return decorate if function is None else decorate(function)


@intrinsic
def popcount(_typing_context: Any, operand: Any) -> Any:
    return operand(operand), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])
