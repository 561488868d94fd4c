"""What a loop does to the variables that it carries, if that can be done in pieces and combined afterwards.

Each variable is followed from the head of the loop to its end, through branches and inner loops. Every update must
start from the version that the one before it left. Nothing else may depend on a version, apart from the comparison
in `if d < best: best = d; where = i`, which may control that assignment and no other effect.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from msimd_build.compiler.analyses.carried import COMPARISONS, Step, Versions, unwidened
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.details import FloatMode
from msimd_build.compiler.ir.reductions import by_reduction
from msimd_build.compiler.ir.types import Type
from msimd_build.compiler.ir.values import Temp, Value, subvalues
from msimd_build.compiler.ir.walk import find, operands, passed, walk

Tests = frozenset[Value]  # comparisons of versions
Facts = frozenset[tuple[Value, bool]]  # conditions, and how they turned out


class Fold(NamedTuple):
    """`variable = op(variable, term)`"""

    variable: Temp
    op: str
    term: Value
    mode: FloatMode
    site: s.Site | None


class Replacement(NamedTuple):
    """The variables take new values, the first of which is `better` than the old, as `test` has shown."""

    values: dict[Temp, Value]
    better: str
    test: tuple[Value, bool]
    site: s.Site | None


class Nested(NamedTuple):
    """An inner loop's reduction carries on with these variables: one for each thing that it keeps, or else None."""

    reduction: s.Reduction
    variables: tuple[Temp | None, ...]
    site: s.Site | None


Update = Fold | Replacement | Nested


@dataclass
class Obstacle(Exception):
    """Why a variable is no reduction."""

    variable: Temp
    use: Literal["read", "assigned", "too narrow"]
    site: s.Site | None


class Recurrences(NamedTuple):
    versions: Versions
    updates: dict[s.Statement, list[Update]]  # by the statement before which they take effect
    checked: Tests  # those under which something may raise


def recurrences(loop: s.For) -> Recurrences | Obstacle:
    """Dead code must be gone, and inner loops in lanes must have their reductions."""
    tracker = _Tracker(loop)
    try:
        tracker.run()
    except Obstacle as obstacle:
        return obstacle
    return Recurrences(tracker.versions, tracker.updates, frozenset(tracker.checked))


def _absorbed_by(value: Value, type: Type) -> str | None:
    """An operation that gives this constant whatever its other operand is, so that assigning it is such an update."""
    if value.op != "const" or value.type.is_float or type.is_float:
        return None
    if type.is_bool:
        return "or" if value.constant else "and"
    return {0: "and", -1: "or", type.lowest: "min", type.highest: "max"}.get(value.constant)


class _Path(NamedTuple):
    """What holds at a point of the body."""

    current: dict[Temp, Value]  # the version of each variable up to which its updates have been noted
    facts: Facts = frozenset()


class _Tracker:
    def __init__(self, loop: s.For) -> None:
        self.loop, self.versions = loop, Versions(loop)
        self.updates: dict[s.Statement, list[Update]] = defaultdict(list)
        self.sites = {each.value: each.site for each in reversed(find(loop.body, s.Pin))}
        roots = [value for each in walk(loop.body) if not isinstance(each, s.Pin) for value in operands(each)]
        self.users = Counter([*roots, *(arg for value in subvalues(roots) for arg in value.args)])
        self.arrivals: dict[s.Label, list[_Path]] = defaultdict(list)
        self.loops = {each.label for each in walk([loop]) if isinstance(each, s.Loop | s.For)}
        # The enclosing branches with the tests that choose their arms, and labels with those that may skip to them.
        self.control: dict[s.If | s.Label, Tests] = {loop.label: frozenset()}
        self.branching: dict[Value, s.Site | None] = {}  # every test that control depends on
        self.explained: set[Value] = set()  # and those that a replacement accounts for
        self.checked: set[Value] = set()
        self.tests_behind: dict[Temp, Tests] = {}
        self.facts_behind: dict[Temp, Facts] = {}  # what holds wherever a flag is true

    def run(self) -> None:
        self._sequence(self.loop.body, _Path({variable: variable for variable in self.loop.label.values}))
        self._forbid(test for test in self.branching if test not in self.explained)

    def _tests_in(self, value: Value) -> Tests:
        holders, flags = self.versions.holders.keys(), self.tests_behind
        parts = list(
            subvalues([value], lambda each: holders.isdisjoint(each.temps) and flags.keys().isdisjoint(each.temps))
        )
        own = frozenset(each for each in parts if each.op in COMPARISONS and not holders.isdisjoint(each.temps))
        return own.union(*(flags[each] for each in parts if isinstance(each, Temp) and each in flags))

    def _controlling(self) -> Tests:
        return frozenset().union(*self.control.values())

    def _forbid(self, values: Iterable[Value], site: s.Site | None = None) -> None:
        """Raises if any of them depends on a variable."""
        for value in values:
            for part in (value, *self._tests_in(value)):
                if variable := self.versions.read_by(part):
                    raise Obstacle(variable, "read", self.branching.get(part) or site)

    def _sequence(self, body: s.Body, path: _Path) -> _Path | None:
        """None if control does not reach the end."""
        for statement in body:
            if not (after := self._statement(statement, path)):
                return None
            path = after
        return path

    def _statement(self, statement: s.Statement, path: _Path) -> _Path | None:
        match statement:
            case s.Pin():
                return self._note_early(statement, path)
            case s.Let(result, value):
                self._depends(result, self._tests_in(value))
            case s.Jump():
                self._jump(statement, path)
                return None
            case s.If():
                return self._branch(statement, path)
            case s.Block(label):
                self._inside(statement, path)
                return self._meet(self.arrivals[label], statement.site)
            case s.Loop() | s.For():
                return self._loop(statement, path)
            case s.Check(condition, fault):
                self._forbid([condition], statement.site)
                if condition is ops.FALSE or fault.is_verbatim or fault.exception == "AssertionError":
                    self._forbid(self._controlling())
                self.checked |= self._controlling()
                return None if condition is ops.FALSE else path
            case _:
                self._forbid(operands(statement), statement.site)
                self._forbid(() if isinstance(statement, s.Load) else self._controlling())
        return path

    def _depends(self, temp: Temp, tests: Tests) -> None:
        if tests and temp not in self.versions.holders:
            self.tests_behind[temp] = self.tests_behind.get(temp, frozenset()) | tests

    def _inside(self, statement: s.Block | s.Loop | s.For, path: _Path) -> None:
        self.control[statement.label] = frozenset()
        if end := self._sequence(statement.body, path):
            self._jump(s.Jump(statement.label, site=statement.site), end)
        del self.control[statement.label]

    def _branch(self, branch: s.If, path: _Path) -> _Path | None:
        if self.versions.variable_of(branch.condition):
            self._forbid([branch.condition], branch.site)
        tests, before = self._tests_in(branch.condition), self.control
        ends: list[_Path] = []
        self.branching = (
            dict.fromkeys(sorted(tests, key=repr), branch.site) | self.branching if tests else self.branching
        )
        after = dict(before)
        for arm, outcome in ((branch.then, True), (branch.otherwise, False)):
            self.control = before | {branch: tests}
            ends += filter(
                None, [self._sequence(arm, path._replace(facts=path.facts | self._facts(branch.condition, outcome)))]
            )
            after = {key: skipping | self.control[key] for key, skipping in after.items()}
        self.control = after
        return self._meet(ends, branch.site)

    def _facts(self, condition: Value, outcome: bool) -> Facts:
        """Only those about tests, since no other is asked for."""
        implied = frozenset(fact for fact in ops.implied(condition, outcome) if self._tests_in(fact[0]))
        flags = (term for term, holds in implied if holds and isinstance(term, Temp))
        return implied.union(*(self.facts_behind.get(flag, ()) for flag in flags))

    def _meet(self, paths: list[_Path], site: s.Site | None) -> _Path | None:
        if not paths:
            return None
        for path in paths:
            for variable, version in path.current.items():
                if version is not paths[0].current[variable]:
                    raise Obstacle(variable, "read", site)
        return _Path(paths[0].current, frozenset.intersection(*(path.facts for path in paths)))

    def _jump(self, jump: s.Jump, path: _Path) -> None:
        keys = list(self.control)
        crossed = keys[keys.index(jump.label) :]
        tests = frozenset().union(*map(self.control.__getitem__, crossed))
        self.control[jump.label] = tests
        # What a loop does after such a jump would be the business of statements that have been passed already.
        carries_others = any(temp not in self.versions.holders for temp in jump.label.values)
        if not self.loops.isdisjoint(crossed[1:]) or (jump.label in self.loops and carries_others):
            self._forbid(tests)
        self.arrivals[jump.label].append(self._pass(jump, passed(jump), path, tests))

    def _pass(self, statement: s.Statement, pairs: list[tuple[Temp, Value]], path: _Path, tests: Tests) -> _Path:
        """Notes the updates that have led to the values which a label is given."""
        current, replaced, seen = dict(path.current), {}, set()
        for temp, value in pairs:
            if not (variable := self.versions.holders.get(temp)):
                self._pass_other(statement, temp, value, path, tests)
                continue
            if variable in seen:
                raise Obstacle(variable, "read", self.sites.get(value) or statement.site)
            seen.add(variable)
            if self.versions.variable_of(value):
                self._note(statement, variable, self._steps(value, variable, current[variable], statement.site))
            elif (op := _absorbed_by(value, variable.type)) and not self._controlling():
                self.updates[statement].append(
                    Fold(variable, op, ops.convert(value, variable.type), None, statement.site)
                )
            else:
                replaced[variable] = value
            current[variable] = temp
        if replaced:
            self.updates[statement].append(self._replacement(replaced, path, statement.site))
        return path._replace(current=current)

    def _pass_other(self, statement: s.Statement, temp: Temp, value: Value, path: _Path, tests: Tests) -> None:
        if not isinstance(statement, s.Jump) or statement.label in self.loops:
            self._forbid([value], self.sites.get(value, statement.site))
        self._depends(temp, tests | self._tests_in(value))
        if value.type.is_bool and value is not ops.FALSE:
            facts = path.facts | self._facts(value, True)
            self.facts_behind[temp] = self.facts_behind.get(temp, facts) & facts

    def _steps(self, value: Value, variable: Temp, current: Value, site: s.Site | None) -> list[Step]:
        steps: list[Step] = []
        while value is not current:
            site = self.sites.get(value, site)
            if not (step := self.versions.step_to(value, variable)):
                is_cut = value.op in ("min", "max") and value.type.bits > variable.type.bits
                raise Obstacle(self.versions.variable_of(value) or variable, "too narrow" if is_cut else "read", site)
            self._forbid([step.term] if step.term else [], site)
            steps.append(step)
            value = step.previous
        return steps[::-1]

    def _note(self, statement: s.Statement, variable: Temp, steps: list[Step]) -> None:
        site = self.sites.get(steps[-1].value, statement.site) if steps else None
        for step in steps:
            if step.term:
                self._forbid(self._controlling())
                self.updates[statement].append(Fold(variable, step.op, step.term, step.mode, site))

    def _note_early(self, pin: s.Pin, path: _Path) -> _Path:
        """An update takes effect where the source has it, if nothing else can become of the version before it."""
        if not (variable := self.versions.variable_of(pin.value)):
            return path
        try:
            steps = self._steps(pin.value, variable, path.current[variable], pin.site)
        except Obstacle:
            return path  # whatever uses it will say so
        if any(self.users[step.previous] > 1 for step in steps):
            return path
        self._note(pin, variable, steps)
        return path._replace(current=path.current | {variable: pin.value})

    def _replacement(self, values: dict[Temp, Value], path: _Path, site: s.Site | None) -> Replacement:
        site = next((self.sites[value] for value in values.values() if value in self.sites), site)
        self._forbid(values.values(), site)
        for test in self._controlling() if len(self._controlling()) == 1 else ():
            holds = (test, True) in path.facts
            # If a comparison of floats fails, the opposite one may fail too.
            if test.op in ("lt", "le") and (holds or ((test, False) in path.facts and not test.args[0].type.is_float)):
                low, high = map(unwidened, test.args if holds else test.args[::-1])
                strictness = "t" if (test.op == "lt") == holds else "e"
                for variable, key in values.items():
                    sides = unwidened(key), unwidened(path.current[variable])
                    if key.op == "convert" and sides[0] is key and {unwidened(key.args[0]), sides[1]} == {low, high}:
                        raise Obstacle(variable, "too narrow", site)
                    if sides in ((low, high), (high, low)) and unwidened(ops.convert(key, variable.type)) is sides[0]:
                        self.explained.add(test)
                        better = ("l" if sides[0] is low else "g") + strictness
                        return Replacement({variable: key} | values, better, (test, holds), site)
        self._forbid(self._controlling())
        raise Obstacle(next(iter(values)), "assigned", site)

    def _loop(self, loop: s.Loop | s.For, path: _Path) -> _Path | None:
        if isinstance(loop, s.For):
            self._forbid([loop.start, loop.stop], loop.site)
            if loop.reductions:
                return self._nested_reductions(loop, path)
        carried = loop.label.values
        head = self._pass(loop, list(zip(carried, loop.initial, strict=True)), path, frozenset())
        self._inside(loop, head)
        self._meet([head, *self.arrivals[loop.label]], loop.site)
        if isinstance(loop, s.Loop):
            return None
        results: dict[Value, Value] = dict(zip(carried, loop.results, strict=True))
        return path._replace(current={variable: results.get(held, held) for variable, held in head.current.items()})

    def _nested_reductions(self, loop: s.For, path: _Path) -> _Path:
        self._inside(loop, path)
        after = self._pass(loop, list(zip(loop.results, loop.initial, strict=True)), path, frozenset())
        for reduction, results in by_reduction(loop, loop.results):
            variables = tuple(map(self.versions.holders.get, results))
            if owned := [each for each in variables if each]:
                self._forbid(self._controlling())
                # Only the second thing that a reduction keeps is no variable.
                kept = [(each and each.type, result.type) for each, result in zip(variables, results, strict=True)]
                if any(own != inner for own, inner in kept[:1] + kept[2:]):
                    raise Obstacle(owned[0], "assigned", loop.site)
                self.updates[loop].append(Nested(reduction, variables, loop.site))
        return after
