"""Derives the maths library's constants, and rewrites msimd_build/compiler/stdlib/coefficients.py. Needs mpmath."""

import struct
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from mpmath import mp, mpf
from remez import Function, minimax

OUTPUT = Path(__file__).parents[1] / "msimd_build/compiler/stdlib/coefficients.py"
HEADER = '''\
"""Written by scripts/maths_coefficients.py. A pair is for f32 and f64; a polynomial starts with its constant."""

from msimd_build.lang import Array, u64

# fmt: off'''
PRECISION = {32: 24, 64: 53}

mp.prec = 200
LN2 = mp.log(2)
SLACK = mpf("1.001")  # n comes from a rounded product, so r can stray a little past its interval


class Fit(NamedTuple):
    """`weight` turns an error in p into a relative error in the result. `fixed` goes before the fitted terms."""

    name: str
    meaning: str
    terms: dict[int, int]
    interval: tuple[mpf, mpf]
    function: Function
    weight: Function
    fixed: tuple[int, ...] = ()


def of_square(name: str, meaning: str, terms: dict[int, int], end: mpf, f: Function, w: Function, *fixed: int) -> Fit:
    """A polynomial in x², for x up to `end`."""
    return Fit(name, meaning, terms, (mpf(0), end**2), lambda z: f(mp.sqrt(z)), lambda z: w(mp.sqrt(z)), fixed)


def per_ulp(x: mpf) -> mpf:
    """For e**x: floats are twice as dense just below 1 as above it."""
    return 1 if x < 0 else 0.5


def exponentials() -> Iterator[Fit]:
    natural, binary = (-LN2 / 2 * SLACK, LN2 / 2 * SLACK), (-SLACK / 2, SLACK / 2)

    def curve(x: mpf) -> mpf:
        return (mp.expm1(x) - x) / x**2

    def slope(x: mpf) -> mpf:
        return (2**x - 1) / x

    def weight(x: mpf) -> mpf:
        return x * per_ulp(x)

    usual = {32: 5, 64: 11}
    yield Fit("EXP", "exp(x) = 1 + x + x² p(x)", {32: 4, 64: 10}, natural, curve, lambda x: x * weight(x))
    yield Fit("EXPM1", "expm1(x) = x + x² p(x)", {32: 5, 64: 10}, natural, curve, lambda x: x**2 / mp.expm1(x))
    yield Fit("EXP2", "2**x = p(x)", usual, binary, slope, weight, (1,))
    yield Fit(
        "EXP_DOUBLED", "2 exp(x) = p(x)", usual, natural, lambda x: 2 * mp.expm1(x) / x, lambda x: weight(x) / 2, (2,)
    )
    yield Fit("EXP2_DOUBLED", "2 * 2**x = p(x)", usual, binary, lambda x: 2 * slope(x), lambda x: weight(x) / 2, (2,))
    yield Fit("POW_EXP2_F32", "2**x = p(x)", {32: 6}, binary, slope, weight, (1,))
    end = natural[1]
    yield of_square("COSH", "cosh(x) = 1 + x² p(x²)", {32: 3, 64: 5}, end, lambda x: (mp.cosh(x) - 1) / x**2, square)
    yield of_square("SINH", "sinh(x) = x + x³ p(x²)", {32: 2, 64: 5}, end, after_linear(mp.sinh), square)


def square(x: mpf) -> mpf:
    return x**2


def after_linear(odd: Function) -> Function:
    return lambda x: (odd(x) - x) / x**3


def logarithms() -> Iterator[Fit]:
    fractions, end = (mp.sqrt(0.5) - 1, mp.sqrt(2) - 1), 3 - mp.sqrt(8)
    for name, terms in (("LOG_F32", 8), ("LOG_F32_FAST", 7)):
        yield Fit(
            name,
            "log(1 + x) = x - x² p(x)",
            {32: terms},
            fractions,
            lambda x: (x - mp.log1p(x)) / x**2,
            lambda x: x**2 / mp.log1p(x),
        )
    curve = after_linear(mp.atanh)
    yield of_square("LOG_F64", "2 atanh(x) = 2 x + x³ p(x²)", {64: 7}, end, lambda x: 2 * curve(x), lambda x: x**2 / 2)
    yield of_square(
        "POW_LOG2_F32",
        "2 atanh(x) / ln 2 = x p(x²), in f64",
        {64: 5},
        end,
        lambda x: 2 * mp.atanh(x) / x / LN2,
        lambda x: LN2 / 2,
    )
    yield of_square(
        "POW_LOG_F64",
        "2 atanh(x) = 2 x + 2/3 x³ + x⁵ p(x²)",
        {64: 8},
        end,
        lambda x: 2 * (curve(x) - mpf(1) / 3) / x**2,
        lambda x: x**4 / 2,
    )
    yield Fit(
        "CBRT",
        "cbrt(1 + x) = p(x), roughly",
        {32: 3, 64: 6},
        fractions,
        lambda x: mp.cbrt(1 + x),
        lambda x: 1 / mp.cbrt(1 + x),
    )


def trigonometry() -> Iterator[Fit]:
    end = mp.pi / 4 * SLACK
    for name, terms, reach in (("SIN", {32: 3, 64: 6}, end), ("SIN_HALF_TURN", {32: 4, 64: 8}, 2 * end)):
        yield of_square(
            name, "sin(x) = x - x³ p(x²)", terms, reach, lambda x: (x - mp.sin(x)) / x**3, lambda x: x**3 / mp.sin(x)
        )
    yield of_square("COS", "cos(x) = p(x²)", {32: 3, 64: 7}, end, lambda x: (mp.cos(x) - 1) / x**2, square, 1)
    yield of_square("COT", "x cot(x) = p(x²)", {32: 4, 64: 9}, end, lambda x: (x * mp.cot(x) - 1) / x**2, square, 1)
    yield of_square("ASIN", "asin(x) = x + x³ p(x²)", {32: 5, 64: 12}, mpf(0.5), after_linear(mp.asin), square)
    yield of_square(
        "ATAN", "atan(x) = x + x³ p(x²)", {32: 8, 64: 19}, mpf(1), after_linear(mp.atan), lambda x: x**3 / mp.atan(x)
    )


def error_function() -> Iterator[Fit]:
    yield of_square(
        "ERF", "erf(x) = x + x p(x²)", {32: 6, 64: 12}, mpf(1), lambda x: mp.erf(x) / x - 1, lambda x: x / mp.erf(x)
    )
    for bits, terms, end in ((32, 8, 4), (64, 20, 6)):
        yield Fit(
            f"ERFC_ROOT_F{bits}",
            "erfc(1 + x) = p(x)⁴",
            {bits: terms},
            (mpf(0), mpf(end - 1)),
            lambda x: mp.erfc(1 + x) ** 0.25,
            lambda x: 4 * mp.erfc(1 + x) ** 0.75,
        )


def literal(number: mpf, bits: int) -> str:
    """The shortest text that reads back as the nearest float of that size."""
    with mp.workprec(PRECISION[bits]):
        nearest = float(+mpf(number))
    if bits == 64:
        return repr(nearest)
    candidates = (float(f"{nearest:.{digits}g}") for digits in range(1, 10))
    return next(repr(each) for each in candidates if struct.pack("f", each) == struct.pack("f", nearest))


def assignment(name: str, rows: list[list[str]]) -> str:
    """One tuple, or a pair of them."""

    def filled(row: list[str], start: str) -> str:
        return textwrap.fill(", ".join(row), 116, initial_indent=start, subsequent_indent=" " * len(start))

    if len(rows) == 1:
        return f"{filled(rows[0], f'{name} = (')})"
    return "\n".join([f"{name} = (", *(f"{filled(row, '    (')})," for row in rows), ")"])


def polynomial(fit: Fit) -> str:
    rows, errors = [], []
    for bits, terms in fit.terms.items():
        coefficients, error = minimax(fit.function, fit.weight, *fit.interval, terms)
        rows.append([literal(each, bits) for each in (*fit.fixed, *coefficients)])
        errors.append(f"2**{float(mp.log(error, 2)):.1f}")
    return f"# {fit.meaning}, within {' and '.join(errors)}\n{assignment(fit.name, rows)}"


def pieces(number: mpf, bits: int, *places: int) -> list[str]:
    """Positive floats that add up to the number: its digits down to each binary place, and then the rest."""
    parts = []
    for place in places:
        parts.append(mp.floor(number * 2**place) / 2**place)
        number -= parts[-1]
    return [literal(part, bits) for part in (*parts, number)]


def constants() -> Iterator[str]:
    for name, number in (("LN2", LN2), ("LOG10_2", mp.log10(2))):
        high, low = zip(pieces(number, 32, 16), pieces(number, 64, 42), strict=True)
        yield "\n".join(
            [
                "# The high part times any exponent is exact.",
                assignment(f"{name}_HIGH", [list(high)]),
                assignment(f"{name}_LOW", [list(low)]),
            ]
        )
    yield assignment("HALF_PI_PIECES", [pieces(mp.pi / 2, 32, 12, 24, 38), pieces(mp.pi / 2, 64, 30, 53, 84)])
    yield f"QUARTER_PI_BITS = 0x{int(mp.pi / 4 * 2**64):X}"
    words = 20
    with mp.workprec(64 * words):
        digits = int(2 / mp.pi * 2 ** (64 * (words - 1)))
    table = [f"0x{digits >> 64 * k & 2**64 - 1:016X}" for k in reversed(range(words))]
    yield assignment("TWO_OVER_PI_BITS: Array[u64]", [table])


def module_text() -> str:
    fits = [*exponentials(), *logarithms(), *trigonometry(), *error_function()]
    return "\n\n".join([HEADER, *map(polynomial, fits), *constants()]) + "\n"


if __name__ == "__main__":
    OUTPUT.write_text(module_text(), encoding="utf-8")
