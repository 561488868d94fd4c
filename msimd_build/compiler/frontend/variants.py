"""Operands whose kind is known only at run time: one that may be None or unset, or a choice of strings or functions."""

from collections.abc import Mapping
from dataclasses import replace

from msimd_build.compiler.frontend.frame import Frame
from msimd_build.compiler.frontend.operands import Nothing, Operand, Slice, Tuple, Variant
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir.values import Value


def cases(operand: Operand) -> list[tuple[Value, Operand]]:
    """All that it may be, each with the condition on which it is."""
    if not isinstance(operand, Variant):
        return [(ops.TRUE, operand)]
    return list(zip((*operand.tests, ops.not_(ops.any_of(operand.tests))), operand.choices, strict=True))


def may_be(operand: Operand, choice: Operand) -> bool:
    return choice in operand.choices if isinstance(operand, Variant) else operand == choice


def when(operand: Operand, choice: Operand) -> Value:
    return ops.any_of(test for test, each in cases(operand) if each == choice)


def without(operand: Operand, choice: Operand) -> Operand:
    """For code that runs only if it is something else."""
    return _among([case for case in cases(operand) if case[1] != choice]) if isinstance(operand, Variant) else operand


def _among(remaining: list[tuple[Value, Operand]]) -> Operand:
    tests, choices = zip(*remaining, strict=True)
    return Variant(tests[:-1], choices) if len(choices) > 1 else remaining[0][1]


def narrowed(variables: Mapping[str, Operand], condition: Value, outcome: bool) -> dict[str, Operand]:
    """The variables of which the outcome of a test says more."""
    uncertain = {name: each for name, each in variables.items() if isinstance(each, Variant)}
    facts = set(ops.implied(condition, outcome)) if uncertain else set()
    found = {}
    for name, variant in uncertain.items():
        certain = [case for case in cases(variant) if facts.issuperset(ops.implied(case[0], True))]
        possible = [case for case in cases(variant) if not facts.issuperset(ops.implied(case[0], False))]
        if 0 < len(remaining := certain or possible) < len(variant.choices):
            found[name] = _among(remaining)
    return found


def present(frame: Frame, operand: Operand) -> Operand:
    """For a use that None is no good for."""
    if not isinstance(operand, Variant) or Nothing() not in operand.choices:
        return operand
    frame.check(ops.not_(when(operand, Nothing())), "TypeError", "this value is None")
    return without(operand, Nothing())


def all_present(frame: Frame, operand: Operand) -> Operand:
    """Likewise for its parts, as of a shape or a subscript."""
    match operand := present(frame, operand):
        case Tuple(items) if operand.has_variants:
            return replace(operand, items=tuple([all_present(frame, item) for item in items]))
        case Slice(start, stop, step):
            return Slice(present(frame, start), present(frame, stop), present(frame, step))
    return operand
