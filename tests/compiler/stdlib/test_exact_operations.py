"""The operations that have one right answer, which the library supplies where a target has no instruction."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from support.accuracy import DTYPES, any_floats, assert_same_bits, kernel_text, neighbours, run, specials
from support.kernels import variants

ROUNDINGS = {"floor": np.floor, "ceil": np.ceil, "trunc": np.trunc, "round": np.rint}
EXPRESSIONS = {
    **{name: f"math.{name}(a)" for name in ("floor", "ceil", "trunc")},
    "round": "round(a)",
    "fma": "fma(a, b, c)",
    "floordiv": "a // b",
    "mod": "a % b",
}
COUNT = 3000


@pytest.fixture(scope="module")
def modules():
    return variants(kernel_text(EXPRESSIONS)).values()


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", ROUNDINGS)
def test_rounding_matches_numpy(modules, name, dtype):
    halves = [0.5, 1.5, 2.5, 1e6 + 0.5, 2 ** np.finfo(dtype).nmant - 0.5]
    x = np.concatenate(
        [specials(dtype), neighbours(halves, dtype, 3), any_floats(np.random.default_rng(1), dtype, COUNT)]
    )
    with np.errstate(all="ignore"):
        wanted = ROUNDINGS[name](x) + 0  # an integer has no -0
    for module in modules:
        assert_same_bits(run(module, name, (x,)), wanted, (x,))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("name", "function"), [("floordiv", np.floor_divide), ("mod", np.remainder)])
def test_division_matches_numpy(modules, name, function, dtype):
    rng = np.random.default_rng(2)
    divisors = any_floats(rng, dtype, COUNT)
    with np.errstate(all="ignore"):
        whole = np.rint(np.exp2(rng.uniform(0, 60, COUNT)) * rng.choice([-1, 1], COUNT))
        pairs = [
            np.array(list(itertools.product(specials(dtype), repeat=2))).T,
            (any_floats(rng, dtype, COUNT), divisors),
            (divisors * whole, divisors),
            rng.uniform(-9, 9, (2, COUNT)).round(1),
        ]
        x, y = np.concatenate(pairs, axis=1, dtype=dtype)
        wanted = function(x, y)
    for module in modules:
        assert_same_bits(run(module, name, (x, y)), wanted, (x, y))


def fused(a, b, c):
    """By rational arithmetic."""
    if not (math.isfinite(a) and math.isfinite(b) and a and b):
        return a * b + c
    if not math.isfinite(c):
        return c
    exact, info = Fraction(float(a)) * Fraction(float(b)) + Fraction(float(c)), np.finfo(a)
    exponent = max(exact.numerator.bit_length() - exact.denominator.bit_length(), info.minexp) - info.nmant
    size = np.ldexp(type(a)(round(abs(exact) / Fraction(2) ** exponent)), exponent)
    return -size if exact < 0 else size


def hard_triples(dtype, count):
    """Sums that cancel, tie, overflow or are subnormal, which two roundings would get wrong."""
    rng, info = np.random.default_rng(3), np.finfo(dtype)

    def sparse(exponents):
        few_bits = 1 + (rng.integers(-1, 2, (2, count)) * np.exp2(-rng.integers(1, info.nmant + 1, (2, count)))).sum(0)
        fractions = np.where(rng.random(count) < 0.3, rng.uniform(1, 2, count), few_bits)
        return np.ldexp(fractions * rng.choice([-1, 1], count), exponents).astype(dtype)

    edges = rng.choice([0, info.minexp - info.nmant, info.minexp, info.minexp + info.nmant, info.maxexp], count)
    product = edges + rng.integers(-8, 8, count)
    first = rng.integers(info.minexp - info.nmant, info.maxexp, count) // rng.choice([1, 4], count)
    a, b = sparse(first), sparse(product - first)
    c = sparse(product + rng.choice([-3, -2, -1, 0, 1], count) * info.nmant + rng.integers(-3, 4, count))
    return a, b, np.where(rng.random(count) < 0.15, -a * b, c)


@pytest.mark.parametrize("dtype", DTYPES)
def test_fma_rounds_once(modules, dtype):
    info = np.finfo(dtype)
    edges = np.array([0, info.smallest_subnormal, 1, 2, info.max, math.inf, math.nan], dtype)
    with np.errstate(all="ignore"):
        triples = [
            np.array(list(itertools.product([*edges, *-edges], repeat=3))).T,
            any_floats(np.random.default_rng(4), dtype, 3 * COUNT).reshape(3, -1),
            hard_triples(dtype, 5 * COUNT),
        ]
        arguments = tuple(np.concatenate(triples, axis=1))
        wanted = np.array(list(map(fused, *arguments)), dtype)
    for module in modules:
        assert_same_bits(run(module, "fma", arguments), wanted, arguments)


def test_integer_powers_wrap_as_in_numpy():
    source = """
        from typing import TypeVar
        T = TypeVar("T", i32, i64, u32, u64)

        @kernel
        def power(x: Array[T], y: Array[T], out: Array[T]) -> None:
            for i in foreach(len(out)):
                out[i] = x[i] ** y[i]
    """
    for module, dtype in itertools.product(variants(source).values(), (np.int32, np.int64, np.uint32, np.uint64)):
        top = np.iinfo(dtype).max
        bases, exponents = (
            np.array([-3, -1, 0, 1, 2, 7, 10**9]).astype(dtype),
            np.array([0, 1, 2, 5, 31, 64, top], dtype),
        )
        x, y = (grid.ravel() for grid in np.meshgrid(bases, exponents))
        out = np.empty_like(x)
        module.power(x, y, out)
        np.testing.assert_array_equal(out, x**y)
