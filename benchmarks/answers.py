"""No contender is timed until it gives the right answer."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.cases import Arguments, Case
from benchmarks.contenders import Contender
from benchmarks.workspace import BenchmarkError


def check(case: Case, arguments: Arguments, reference: Contender, contenders: Sequence[Contender]) -> None:
    expected = _answer(case, arguments, reference)
    for contender in contenders:
        actual = _answer(case, arguments, contender)
        if case.tolerance:
            wrong = ~(np.abs(actual - expected) <= case.tolerance * np.abs(expected).max())  # a NaN is wrong too
        else:
            wrong = actual != expected
        if wrong.mean() > case.outliers:
            first = wrong.argmax()
            raise BenchmarkError(
                f"{case.name}: {contender.name} differs from {reference.name} in {wrong.sum()} of {wrong.size} values. "
                f"Value {first} is {actual[first]}, not {expected[first]}."
            )


def check_same_bits(case: Case, arguments: Arguments, one: Contender, other: Contender) -> None:
    if _answer(case, arguments, one).tobytes() != _answer(case, arguments, other).tobytes():
        raise BenchmarkError(f"{case.name}: {one.name} and {other.name} do not give the same bits.")


def _answer(case: Case, arguments: Arguments, contender: Contender) -> NDArray[Any]:
    call = contender.bind(case, arguments)
    if case.result:
        return np.array([call()], case.result)
    output: NDArray[Any] = arguments[-1]
    output.fill(0)  # or the previous contender's answer would pass for this one's
    call()
    return output.flatten()
