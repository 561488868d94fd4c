"""Where CPython with NumPy and Numba agree, so does a kernel. `python -m differential --rule` runs this at length."""

from collections import Counter

import pytest
from differential.comparison import TARGETS, Build, compare
from differential.rule import notes
from differential.rule.generator import generate
from differential.rule.verdicts import BROKEN, COMPARED, EXCUSED, RuleProgram, shortfalls


def test_generated_kernels_keep_the_rule():
    programs = [RuleProgram(generate(seed), seed) for seed in range(40)]
    findings = compare(programs, [Build(TARGETS[-1])])
    tally = sum((program.tally for program in programs), Counter())
    print(tally)
    failures = [str(finding) for finding in findings if not finding.is_fair_refusal]
    assert not failures, "\n".join(failures)
    assert not shortfalls(tally), tally


def test_a_run_that_compares_little_does_not_pass():
    assert len(shortfalls(Counter({"programs": 40, COMPARED: 100, f"{EXCUSED}: overflow": 50}))) == 3


def judged(type, value, pretended=None):
    """The tally for one formula, with the reference's answers to it, or to another, in place of the compiler's."""

    def program(value):
        return RuleProgram(
            f"@kernel\ndef formula(n: int, x_a: Array[{type}], x_b: Array[{type}], x_out: Array[f64]):\n"
            f"    for i in range(n):\n        a = x_a[i]\n        b = x_b[i]\n        x_out[i] = {value}\n"
        )

    outcomes = [
        (each.result, None, {name: array.tobytes() for name, array in each.arrays.items()})
        for each in program(pretended or value).expectations
    ]
    (subject := program(value)).fault(outcomes, 0)
    return subject.tally


@pytest.mark.parametrize(
    ("type", "value", "pretended"),
    [
        ("f64", "max(a, b)", "max(b, a)"),
        ("u8", "~a", "~i64(a)"),
        ("i64", "a + f32(1)", "f32(a) + f32(1)"),
        ("i64", "a * b", "a * b + (a * b < 0 and a > 0 and b > 0)"),  # an overflow excuses only the documented answer
    ],
)
def test_a_wrong_answer_is_noticed(type, value, pretended):
    assert judged(type, value, pretended)[BROKEN] > 0


@pytest.mark.parametrize(
    ("type", "value", "exception"),
    [
        ("u8", "a - b > 0", notes.OVERFLOW),
        ("u8", "b > 100 or ~(a >> 2) > 0", notes.OVERFLOW),
        ("f32", "max(a, 0.1)", notes.LITERAL),
        ("f64", "u8(a)", notes.SATURATION),
        ("f64", "math.atan(a)", notes.LAST_BITS),
    ],
)
def test_an_exception_is_recognised_and_counted(type, value, exception):
    tally = judged(type, value)
    assert {what for what in tally if what.startswith(EXCUSED)} == {f"{EXCUSED}: {exception}"}
    assert tally[COMPARED] > 0 == tally[BROKEN]


def test_luck_of_rounding_is_not_agreement():
    assert judged("f32", "f32(a * 3)")["values on which they agree by luck"] > 0
    assert judged("f32", "a * b")["values on which they agree by luck"] == 0
