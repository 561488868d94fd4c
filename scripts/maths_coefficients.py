"""Derives the maths library's constants, and rewrites msimd_build/compiler/stdlib/coefficients.py. Needs mpmath."""

import argparse
import struct
import textwrap
from collections.abc import Iterator, Sequence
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


class Terms(NamedTuple):
    """How many coefficients to fit. A `last` that is a power of two costs one instruction where others cost two."""

    bits: int
    count: int
    last: float = 0


class Fit(NamedTuple):
    """`weight` turns an error in the polynomial into a relative error in the result. `first` goes before the fit."""

    name: str
    meaning: str
    sizes: tuple[Terms, ...]
    interval: tuple[mpf, mpf]
    function: Function
    weight: Function
    first: tuple[int, ...] = ()


def even(name: str, meaning: str, sizes: tuple[Terms, ...], end: mpf, f: Function, w: Function, *first: int) -> Fit:
    """A polynomial in x², for x up to `end`."""
    return Fit(name, meaning, sizes, (mpf(0), end**2), lambda z: f(mp.sqrt(z)), lambda z: w(mp.sqrt(z)), first)


def both(single: int, double: int) -> tuple[Terms, Terms]:
    return Terms(32, single), Terms(64, double)


def power(n: int, factor: float = 1) -> Function:
    return lambda x: factor * x**n


def power_over(n: int, function: Function) -> Function:
    return lambda x: x**n / function(x)


def slope(function: Function, n: int = 1) -> Function:
    """g, where function(x) = function(0) + xⁿ g(x)."""
    return lambda x: (function(x) - function(0)) / x**n


def curve(function: Function, n: int, factor: float = 1) -> Function:
    """factor g, where function(x) = x + xⁿ g(x)."""
    return lambda x: factor * (function(x) - x) / x**n


def per_ulp(weight: Function) -> Function:
    """For an exponential: floats are twice as dense just below 1 as above it."""
    return lambda x: weight(x) / (1 if x < 0 else 2)


def exponentials() -> Iterator[Fit]:
    end = LN2 / 2 * SLACK
    natural, binary, bend = (-end, end), (-SLACK / 2, SLACK / 2), curve(mp.expm1, 2)
    sizes = Terms(32, 4, 2**-10), Terms(64, 9, 2**-25)
    yield Fit("EXP", "exp(x) = 1 + x + x² p(x)", sizes, natural, bend, per_ulp(power(2)))
    yield Fit("EXPM1", "expm1(x) = x + x² p(x)", both(5, 10), natural, bend, power_over(2, mp.expm1))
    sizes = Terms(32, 5, 2**-13), Terms(64, 10, 2**-31)
    yield Fit("EXP2", "2**x = 1 + x p(x)", sizes, binary, slope(lambda x: 2**x), per_ulp(power(1)))
    weight = per_ulp(power(1, 0.5))
    yield Fit("EXP_DOUBLED", "2 exp(x) = p(x)", both(5, 11), natural, slope(lambda x: 2 * mp.exp(x)), weight, (2,))
    yield Fit("EXP2_DOUBLED", "2 * 2**x = p(x)", both(5, 11), binary, slope(lambda x: 2 * 2**x), weight, (2,))
    yield even("COSH", "cosh(x) = 1 + x² p(x²)", both(3, 5), end, slope(mp.cosh, 2), power(2))
    yield even("SINH", "sinh(x) = x + x³ p(x²)", both(2, 5), end, curve(mp.sinh, 3), power(2))


def logarithms() -> Iterator[Fit]:
    fractions, end = (mp.sqrt(0.5) - 1, mp.sqrt(2) - 1), 3 - mp.sqrt(8)
    shortfall, weight = curve(mp.log1p, 2, -1), power_over(2, mp.log1p)
    yield Fit("LOG_F32", "log(1 + x) = x - x² p(x)", (Terms(32, 8),), fractions, shortfall, weight)
    yield Fit("LOG_F32_FAST", "log(1 + x) = x - x² p(x)", (Terms(32, 7),), fractions, shortfall, weight)
    yield even("LOG_F64", "2 atanh(x) = 2 x + x³ p(x²)", (Terms(64, 7),), end, curve(mp.atanh, 3, 2), power(2, 0.5))
    binary = slope(lambda x: 2 * mp.atanh(x) / LN2)
    yield even("POW_LOG2_F32", "2 atanh(x) / ln 2 = x p(x²)", (Terms(64, 5),), end, binary, power(0, LN2 / 2))
    quintic = curve(lambda x: mp.atanh(x) - x**3 / 3, 5, 2)
    yield even("POW_LOG_F64", "2 atanh(x) = 2 x + 2/3 x³ + x⁵ p(x²)", (Terms(64, 7),), end, quintic, power(4, 0.5))

    def root(x: mpf) -> mpf:
        return mp.cbrt(1 + x)

    yield Fit("CBRT", "cbrt(1 + x) = p(x)", both(3, 6), fractions, root, power_over(0, root))


def trigonometry() -> Iterator[Fit]:
    end = mp.pi / 4 * SLACK
    sine, weight = curve(mp.sin, 3, -1), power_over(3, mp.sin)
    yield even("SIN", "sin(x) = x - x³ p(x²)", both(3, 6), end, sine, weight)
    yield even("SIN_HALF_TURN", "sin(x) = x - x³ p(x²)", both(4, 8), 2 * end, sine, weight)
    yield even("COS", "cos(x) = p(x²)", (Terms(32, 3, 2**-15), Terms(64, 7)), end, slope(mp.cos, 2), power(2), 1)
    yield even("COT", "x cot(x) = p(x²)", both(4, 9), end, lambda x: (x * mp.cot(x) - 1) / x**2, power(2), 1)
    yield even("ASIN", "asin(x) = x + x³ p(x²)", both(5, 12), mpf(0.5), curve(mp.asin, 3), power(2))
    yield even("ATAN", "atan(x) = x + x³ p(x²)", both(8, 19), mpf(1), curve(mp.atan, 3), power_over(3, mp.atan))


def error_function() -> Iterator[Fit]:
    def root(x: mpf) -> mpf:
        return mp.erfc(1 + x) ** 0.25

    def weight(bits: int) -> Function:
        """The slope of p⁴, kept from vanishing where erf rounds to 1, so that it does."""
        return lambda x: 4 * (root(x) ** 4 + 2.0 ** -PRECISION[bits]) ** 0.75

    yield even("ERF", "erf(x) = x + x p(x²)", both(6, 12), mpf(1), curve(mp.erf, 1), power_over(1, mp.erf))
    yield Fit("ERFC_ROOT_F32", "erfc(1 + x) = p(x)⁴", (Terms(32, 8),), (mpf(0), mpf(3)), root, weight(32))
    yield Fit("ERFC_ROOT_F64", "erfc(1 + x) = p(x)⁴", (Terms(64, 20),), (mpf(0), mpf(5)), root, weight(64))

    def scaled(t: mpf) -> mpf:
        x = 4 * (1 + t) / (1 - t)
        return (1 + 2 * x) * mp.exp(x * x) * mp.erfc(x) - 1

    meaning = "(1 + 2 x) exp(x²) erfc(x) = 1 + p((x - 4) / (x + 4))"
    yield Fit("ERFC_SCALED", meaning, (Terms(64, 22),), (mpf(-9) / 11, mpf(0.75)), scaled, power(0))


def gamma_function() -> Iterator[Fit]:
    def tail(reciprocal: mpf) -> mpf:
        x = 1 / reciprocal
        return x * (mp.loggamma(x) - ((x - 0.5) * mp.log(x) - x + mp.log(2 * mp.pi) / 2))

    near, at_one, at_two = (mpf(-0.5), mpf(0.5)), *(slope(lambda x, n=n: mp.loggamma(n + x)) for n in (1, 2))
    yield Fit(
        "GAMMA_NEAR_TWO", "Γ(2 + x) = 1 + x p(x)", (Terms(64, 19),), near, slope(lambda x: mp.gamma(2 + x)), power(0)
    )
    yield Fit("LOG_GAMMA_NEAR_ONE", "log Γ(1 + x) = x p(x)", (Terms(64, 28),), near, at_one, power_over(0, at_one))
    yield Fit("LOG_GAMMA_NEAR_TWO", "log Γ(2 + x) = x p(x)", (Terms(64, 19),), near, at_two, power_over(0, at_two))
    meaning = "log Γ(x) = (x - ½) log x - x + ½ log 2π + p(1 / x²) / x"
    yield even("STIRLING", meaning, (Terms(64, 6),), mpf(0.1), tail, power(1))
    sine = curve(lambda x: mp.sinpi(x) / mp.pi, 3)
    yield even("SINE_OF_HALF_TURNS", "sin(π x) / π = x + x³ p(x²)", (Terms(64, 8),), mpf(0.5), sine, power(2))


def literal(number: mpf, bits: int) -> str:
    """The shortest text that reads back as the nearest float of that size."""
    with mp.workprec(PRECISION[bits]):
        nearest = float(+mpf(number))
    if bits == 64:
        return repr(nearest)
    candidates = (float(f"{nearest:.{digits}g}") for digits in range(1, 10))
    return next(repr(each) for each in candidates if struct.pack("f", each) == struct.pack("f", nearest))


def assignment(name: str, rows: Sequence[Sequence[str]]) -> str:
    """One tuple, or a pair of them."""

    def filled(row: Sequence[str], start: str) -> str:
        return textwrap.fill(", ".join(row), 116, initial_indent=start, subsequent_indent=" " * len(start))

    if len(rows) == 1:
        return f"{filled(rows[0], f'{name} = (')})"
    return "\n".join([f"{name} = (", *(f"{filled(row, '    (')})," for row in rows), ")"])


def fitted(fit: Fit, terms: Terms) -> tuple[list[str], str]:
    """The coefficients, and the error before they are rounded."""
    found, error = minimax(
        lambda x: fit.function(x) - terms.last * x**terms.count, fit.weight, *fit.interval, terms.count
    )
    coefficients = [*fit.first, *found, *([terms.last] if terms.last else [])]
    return [literal(each, terms.bits) for each in coefficients], f"2**{float(mp.log(error, 2)):.1f}"


def polynomial(fit: Fit) -> str:
    rows, errors = zip(*(fitted(fit, terms) for terms in fit.sizes), strict=True)
    return f"# {fit.meaning}, within {' and '.join(errors)}\n{assignment(fit.name, rows)}"


def pieces(number: mpf, bits: int, *places: int) -> list[str]:
    """Positive floats that add up to the number: its digits down to each binary place, and then the rest."""
    parts = []
    for place in places:
        parts.append(mp.floor(number * 2**place) / 2**place)
        number -= parts[-1]
    return [literal(part, bits) for part in (*parts, number)]


def constants() -> Iterator[str]:
    for name, number, last in (("LN2", LN2, 36), ("LOG10_2", mp.log10(2), 33)):
        high, low, _ = zip(pieces(number, 32, 16, last), pieces(number, 64, 42, 84), strict=True)
        lines = [assignment(f"{name}_HIGH", [high]), assignment(f"{name}_LOW", [low])]
        yield "\n".join(["# Either part times any exponent is exact.", *lines])
    yield assignment("HALF_PI_PIECES", [pieces(mp.pi / 2, 32, 12, 24, 38), pieces(mp.pi / 2, 64, 30, 53, 84)])
    yield assignment("LOG_ROOT_TAU", [pieces(mp.log(2 * mp.pi) / 2, 64, 20)])
    yield "# Those that are exact.\n" + assignment("FACTORIALS", [[literal(mp.factorial(n), 64) for n in range(23)]])
    yield f"QUARTER_PI_BITS = 0x{int(mp.pi / 4 * 2**64):X}"
    words = 20
    with mp.workprec(64 * words):
        digits = int(2 / mp.pi * 2 ** (64 * (words - 1)))
    table = [f"0x{digits >> 64 * k & 2**64 - 1:016X}" for k in reversed(range(words))]
    yield assignment("TWO_OVER_PI_BITS: Array[u64]", [table])


def module_text() -> str:
    fits = [*exponentials(), *logarithms(), *trigonometry(), *error_function(), *gamma_function()]
    return "\n\n".join([HEADER, *map(polynomial, fits), *constants()]) + "\n"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if the file would change")
    if not parser.parse_args().check:
        OUTPUT.write_text(module_text(), encoding="utf-8")
    elif OUTPUT.read_text(encoding="utf-8") != module_text():
        raise SystemExit(f"{OUTPUT} is out of date: run {__file__}")
