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
    return [type_.name for type_ in kernel.specialisations[0].result.items]


def test_two_numbers_give_numpy_s_type_unless_that_is_an_integer_that_could_overflow_sooner_than_numba_s():
    dtypes = {name: np.dtype(name if name == "bool" else f"{name[0]}{int(name[1:]) // 8}") for name in NAMES}
    expected = {}
    for a, b in itertools.product(NAMES, repeat=2):
        common = np.promote_types(dtypes[a], dtypes[b])
        name = "bool" if common.kind == "b" else f"{common.kind}{8 * common.itemsize}"
        if common.kind != "f" and "bool" not in (a, b):
            expected[f"{a.upper()} ^ {b.upper()}"] = name
        if common.kind != "f" or "f" in a + b:  # NumPy makes a float of u64 with a signed type
            expected[f"{a.upper()} + {b.upper()}"] = name if name in ("u32", "u64", "f32", "f64") else "i64"
    assert dict(zip(expected, type_of(*expected), strict=True)) == expected


@pytest.mark.parametrize(
    ("expected", "expressions"),
    [
        ("bool", ["BOOL & BOOL", "BOOL | True", "BOOL ^ BOOL", "U64 < I8", "not F32", "bool(F32)", "math.isnan(F32)"]),
        ("u8", ["U8", "u8(F64)", "BYTES[n]", "~U8", "U8 & 15", "popcount(U64)", "max(U8, U8)"]),
        ("i32", ["I32 << 4", "I32 | I8", "bitcast(F32, i32)", "min(I32, 5)"]),
        ("u32", ["U32 * 31", "U32 + U16", "U32 >> 3", "U32 if BOOL else 0"]),
        ("i64", ["U8 + 1000", "-U8", "BOOL + BOOL", "U8 << 4", "I32 // 2", "I32 << I64", "U32 + n", "U8 & 256"]),
        ("i64", ["math.floor(F32)", "round(F32)", "BYTES[n] if BOOL else 0", "U32 * 2**40"]),
        ("u64", ["U64 + 1", "U64 * 0xFFFFFFFFFFFFFFFF", "U64 >> U8", "U64 ** 2", "U64 >> n", "U64 ^ U8 << 8"]),
        ("i64", ["1", "n", "acc", "i", "len(x)", "x.size", "x.shape[0]", "int(F32)", "WHOLE[n]"]),
        (
            "f32",
            ["F32 * 0.1", "F32 * HALF", "F32 * math.pi", "x[0] / len(x)", "x.dtype(0)", "F32 ** 3", "fma(F32, 2, 1)"],
        ),
        (
            "f32",
            ["F32 - round(F32)", "F32 * (U8 + I16)", "math.sqrt(F32)", "max(F32, 0)", "F32 if BOOL else 0", "F32 // 2"],
        ),
        ("f64", ["1.0", "r", "real", "I8 / I8", "math.sqrt(U8)", "U8 * 0.5", "F32 * TYPED", "float(U8)", "MIXED[n]"]),
        ("f64", ["F32 * I32", "F32 + i64(n)", "F32 if BOOL else n", "max(F32, F64)", "math.floor(F32) / 10"]),
    ],
)
def test_the_type_of_an_expression(expected, expressions):
    assert dict(zip(expressions, type_of(*expressions), strict=True)) == dict.fromkeys(expressions, expected)
