"""The type of each expression. That is settled before any code is generated."""

import itertools

import numpy as np
import pytest
from support.kernels import kernel_source
from support.levels import RUNNABLE

from msimd_build.compiler import describe

NAMES = ["i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f32", "f64", "bool"]
PARAMETERS = ", ".join(f"{name.upper()}: {name}" for name in NAMES)


def type_of(*expressions):
    """In an expression, U8 is a u8, and so on."""
    text = f"""
        HALF = 0.5
        TYPED: f64 = 0.5
        WHOLE = (1, 2)
        MIXED = (1, 2.5)
        BYTES: Array[u8] = (1, 2)

        @kernel
        def f({PARAMETERS}, x: Array[f32], n: int, r: float):
            acc, real = 0, 0.0
            for i in range(1):
                return {", ".join(expressions)},
            raise ValueError
    """
    (kernel,) = describe(kernel_source(text), RUNNABLE).kernels
    return [type_.name for type_ in kernel.specialisations[0].result]


def test_two_integers_or_two_floats_promote_as_in_numpy_to_at_least_32_bits():
    dtypes = {name: np.dtype(name if name == "bool" else f"{name[0]}{int(name[1:]) // 8}") for name in NAMES}
    expected = {}
    for a, b in itertools.product(NAMES, repeat=2):
        common = np.promote_types(dtypes[a], dtypes[b])
        if (a[0] == "f") != (b[0] == "f"):
            expected[f"{a.upper()} + {b.upper()}"] = a if a[0] == "f" else b
        elif common.kind != "f" or a[0] == "f":  # NumPy makes a float of u64 with a signed type
            expected[f"{a.upper()} + {b.upper()}"] = (
                f"{common.kind}{8 * common.itemsize}" if common.itemsize > 2 else "i32"
            )
    assert dict(zip(expected, type_of(*expected), strict=True)) == expected


@pytest.mark.parametrize(
    ("expected", "expressions"),
    [
        ("bool", ["BOOL & BOOL", "BOOL | True", "BOOL ^ BOOL", "U64 < I8", "not F32", "bool(F32)", "math.isnan(F32)"]),
        ("u8", ["U8", "u8(F64)", "BYTES[n]"]),
        ("i32", ["U8 + 1000", "-U8", "BOOL + BOOL", "U8 << 4", "I32 // 2", "popcount(U8)", "bitcast(F32, i32)"]),
        ("u64", ["U64 + 1", "U64 * 0xFFFFFFFFFFFFFFFF", "U64 >> U8", "U64 ** 2"]),
        ("i64", ["1", "n", "acc", "i", "len(x)", "x.size", "x.shape[0]", "int(F32)", "WHOLE[n]"]),
        (
            "f32",
            ["F32 * 0.1", "F32 * HALF", "F32 * math.pi", "x[0] / len(x)", "x.dtype(0)", "F32 ** 3", "fma(F32, 2, 1)"],
        ),
        ("f32", ["math.floor(F32)", "round(F32)", "math.sqrt(F32)", "max(F32, 0)", "F32 if BOOL else 0", "F32 // 2"]),
        ("f64", ["1.0", "r", "real", "I8 / I8", "math.sqrt(U8)", "U8 * 0.5", "F32 * TYPED", "float(U8)", "MIXED[n]"]),
    ],
)
def test_the_type_of_an_expression(expected, expressions):
    assert dict(zip(expressions, type_of(*expressions), strict=True)) == dict.fromkeys(expressions, expected)
