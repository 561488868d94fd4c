"""Holds a kernel to the rule: where CPython with NumPy and Numba agree, it gives their answer or raises."""

import functools
from random import Random

import numpy as np
from differential import edges
from differential.arguments import arguments_for
from differential.comparison import Program, parts
from differential.rule.notes import LUCK, Follower, NotReal, number, same
from differential.rule.pythons import WithNumba, with_numpy
from numba.core.errors import NumbaError

# One value that makes Python raise costs the whole call, so the wildest go into short ones.
_WILD = (edges.edge, edges.edge, edges.extreme, edges.mixed, edges.mixed, edges.small, edges.ordinary)
_TAME = (edges.small, edges.small, edges.ordinary, edges.ordinary, edges.any_size, edges.positive)
_CALLS = [*[(n, _WILD) for n in (0, 1, 1, 1, 2, 2, 3, 3, 5, 9, 19)], *[(n, _TAME) for n in (1, 2, 4, 8, 17)]]

COMPARED, BROKEN, RAISED = "values that match", "values that break the rule", "values lost because we raise"
EXCUSED, FRUITFUL = "values excused", "programs with values that match"


class RuleProgram(Program):
    """It must also match the reference, which says what a kernel does where the other two disagree."""

    def calls(self):
        long = Random(self.seed).choice((33, 70)), Random(self.seed + 1).choice((_WILD, _TAME))
        for position, (n, kinds) in enumerate([*_CALLS, long]):
            yield arguments_for(self.tree, f"{self.seed} {position}", n, kinds=kinds)

    @functools.cached_property
    def agreements(self):
        """For each call, the values on which NumPy and Numba agree, by place, with their notes."""
        numpy, numba, follower = with_numpy(self.tree), WithNumba(self.tree), None
        found = [{} for _ in self.expectations]
        for agreed, expected in zip(found, self.expectations, strict=True):
            if not (first := numpy(expected.arguments)):
                self.tally["calls in which Python raises"] += 1
                continue
            try:
                second = numba(expected.arguments)
            except NumbaError:
                self.tally["programs that Numba refuses"] += 1
                break
            except ArithmeticError:  # of an integer power, whatever the error model
                continue
            follower = follower or Follower(self.tree, self.reference.types, numba.signatures())
            try:
                followed = follower(expected.arguments)
            except NotReal:
                continue
            for place, noted in followed.items():
                assert same(noted.value, _at(place, *first)), f"the follower is not Python at {place}\n{self.source}"
                if not same(noted.value, _at(place, *second)):
                    self.tally["values on which the two disagree"] += 1
                elif LUCK in noted.notes:
                    self.tally["values on which they agree by luck"] += 1
                else:
                    agreed[place] = noted
        return found

    def fault(self, outcomes, line_offset):
        breaches = []
        for agreed, expected, (result, error, data) in zip(self.agreements, self.expectations, outcomes, strict=True):
            if error or None in data.values():
                self.tally[RAISED] += len(agreed)
                continue
            arrays = {name: np.frombuffer(each, expected.arguments[name].dtype) for name, each in data.items()}
            for place, noted in agreed.items():
                ours = _at(place, result, arrays)
                if same(ours, noted.value):
                    self.tally[COMPARED] += 1
                elif (
                    noted.notes and expected.errors is None and same(ours, _at(place, expected.result, expected.arrays))
                ):
                    self.tally[f"{EXCUSED}: {' and '.join(sorted(noted.notes))}"] += 1
                else:
                    self.tally[BROKEN] += 1
                    breaches.append(_described(place, ours, noted, expected.arguments))
        self.tally[FRUITFUL] = int(self.tally[COMPARED] > 0)
        return ("breaks the rule", breaches[0]) if breaches else super().fault(outcomes, line_offset)


def shortfalls(tally):
    """The ways in which a run has compared too little for its passing to mean anything."""
    excused = sum(count for what, count in tally.items() if what.startswith(EXCUSED))
    floors = {
        "programs were refused, or compared nothing": tally[FRUITFUL] >= 0.85 * tally["programs"],
        "too few values were compared": tally[COMPARED] >= 200 * tally["programs"],
        "too many values were excused": excused <= 0.03 * tally[COMPARED],
        "too many calls raised": tally[RAISED] <= 0.1 * tally[COMPARED],
    }
    return [complaint for complaint, holds in floors.items() if not holds]


def _at(place, result, arrays):
    name, position = place
    return (arrays[name] if name else parts(result))[position]


def _described(place, ours, noted, arguments):
    name, position = place
    inputs = {
        key: value if not isinstance(value, np.ndarray) else value.item(position) if name else value.tolist()
        for key, value in arguments.items()
        if not key.startswith("x_out")
    }
    return f"{name or 'result'}[{position}] is {number(ours)}, but both give {number(noted.value)}, with {inputs}"
