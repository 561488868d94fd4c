"""A module past a stated limit is refused, and one just within it is taken."""

import pytest
from support.kernels import kernel_source
from support.levels import RUNNABLE

from msimd_build.compiler import describe
from msimd_build.compiler.frontend import limits
from msimd_build.errors import UserError


def problems(text, files=None):
    try:
        describe(kernel_source(text, "package.sample", files), RUNNABLE)
    except UserError as mistake:
        assert all(problem.location for problem in mistake.problems)
        return [problem.cause for problem in mistake.problems]
    return []


def returning(expression, name="f"):
    return f"@kernel\ndef {name}(x: f32):\n    return {expression}\n"


def helpers(count, body):
    """Each calls the one before, as `g`."""
    definitions = (f"@helper\ndef g{n + 1}(x):\n    return {body.replace('g', f'g{n}')}\n" for n in range(count))
    return "@helper\ndef g0(x):\n    return x + 1\n" + "".join(definitions)


def tuples(count, items):
    return "T = (1, 2)\n" + f"T = {items}\n" * count


def generic(count):
    variables = "".join(f"T{n} = TypeVar('T{n}', f32, f64)\n" for n in range(count))
    parameters = ", ".join(f"x{n}: T{n}" for n in range(count))
    return f"from typing import TypeVar\n{variables}@kernel\ndef f({parameters}): ...\n"


CASES = {
    "source": (lambda n: "#" * n, 3_999_000, 4_000_000, "the module is over 4,000,000 bytes"),
    "operators": (lambda n: returning("x" + " + x" * n), 240, 250, "nests more than 250 levels"),
    "operators by the thousand": (lambda n: returning("x" + " + x" * n), 1, 100_000, "nests more than 250 levels"),
    "brackets": (lambda n: returning("(" * n + "x" + ")" * n), 150, 1000, "too many nested parentheses"),
    "comparisons": (lambda n: returning("x" + " < x" * n), 250, 251, "at most 250 comparisons"),
    "calls": (lambda n: helpers(n - 1, "g(x)") + returning(f"g{n - 1}(x)"), 50, 51, "calls nest more than 50 deep"),
    "literal": (lambda n: f"N = 1 << {n}", 4095, 10**18, "more than 4096 bits"),
    "wide tuple": (lambda n: tuples(n, "(T, T)"), 14, 15, "at most 100,000 items"),
    "deep tuple": (lambda n: tuples(n, "(T,)"), 249, 250, "250 levels deep"),
    "specialisations": (generic, 8, 9, "more than 256 combinations"),
}


@pytest.mark.parametrize(("module", "within", "beyond", "cause"), CASES.values(), ids=CASES)
def test_a_limit(module, within, beyond, cause):
    assert problems(module(within)) == []
    (found,) = problems(module(beyond))
    assert cause in found


def test_checking_ends_at_the_first_kernel_whose_helpers_expand_too_far():
    text = helpers(40, "g(g(x))") + returning("g40(x)", "first") + returning("g40(x)", "second")
    assert problems(text) == ["first() has more than 100,000 expressions once its helpers are written out"]


def test_a_chain_of_imports():
    files = {f"m{n}.py": f"from .m{n + 1} import N" for n in range(60)}
    assert problems("from .m0 import N\n@kernel\ndef f(): return N", files) == ["imports nest more than 50 deep"]


@pytest.mark.parametrize("text", ["{}", "@kernel\ndef f():\n    {}"])
def test_checking_ends_after_so_many_mistakes(text):
    assert len(problems(text.format("a = unknown; " * 1000))) == limits.MISTAKES
