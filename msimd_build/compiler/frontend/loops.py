"""`while`, and `for` of every kind. The variables that a loop assigns and needs become its label's values."""

import ast
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from msimd_build.compiler.frontend import assignment, expressions, iterations, merging, variables, variants
from msimd_build.compiler.frontend.frame import Edge, Frame, LoopContext
from msimd_build.compiler.frontend.iterations import Iteration
from msimd_build.compiler.frontend.joining import temps_of, type_key
from msimd_build.compiler.frontend.liveness import Names, liveness
from msimd_build.compiler.frontend.merging import Variables
from msimd_build.compiler.frontend.operands import (
    Builtin,
    List,
    Literal,
    Nothing,
    Operand,
    Private,
    Tuple,
    Unset,
    View,
    weak,
)
from msimd_build.compiler.frontend.promotion import truth, value_of
from msimd_build.compiler.frontend.scopes import assigned_names, assignments, own_nodes
from msimd_build.compiler.frontend.source import spelling
from msimd_build.compiler.frontend.vocabulary import LOOP_KINDS
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.nests import indices_for, spread
from msimd_build.compiler.ir.types import I64
from msimd_build.compiler.ir.values import Temp
from msimd_build.errors import Problem, error

# Emits a list of statements, and says whether control can reach its end.
Suite = Callable[[Frame, list[ast.stmt]], bool]


class _Header(NamedTuple):
    iteration: Iteration
    kind: s.LoopKind = "range"
    is_independent: bool = False


def for_loop(frame: Frame, node: ast.For, suite: Suite) -> bool:
    with frame.at(node.iter):
        iteration, kind, is_independent = _header(frame, node.iter)
        if kind == "workgroup" and frame.nesting.lanes:
            raise error(f"a `workgroup` cannot be inside a `{frame.nesting.lanes}`", "make the outer loop `parallel`")
    if node.orelse and kind != "range":
        raise error(f"a `{kind}` has no `else`", "put that code after the loop")
    loop = _Loop(frame, node, kind, suite)
    if iteration.is_unrolled:
        return loop.unrolled(iteration)
    if iteration.still_has:
        return loop.while_it_has(iteration)
    if kind == "range" or frame.nesting.lanes or (kind == "parallel" and frame.nesting.in_parallel):
        return loop.in_order(iteration)
    return loop.side_by_side(iteration, is_independent)


def while_loop(frame: Frame, node: ast.While, suite: Suite) -> bool:
    return _Loop(frame, node, "range", suite).while_true(node.test)


def _header(frame: Frame, node: ast.expr) -> _Header:
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name | ast.Attribute):
        with frame.unit.collect():
            callee = expressions.evaluate(frame, node.func)
        if isinstance(callee, Builtin) and callee.name in LOOP_KINDS:
            return _counted(frame, LOOP_KINDS[callee.name], *expressions.arguments(frame, node, callee))
    return _Header(iterations.iteration(frame, expressions.sequence(frame, node), spelling(node)))


def _counted(frame: Frame, name: s.LoopKind, bounds: list[Operand], keywords: dict[str, Operand]) -> _Header:
    promise = keywords.pop("independent", Literal(False)) if name == "parallel" else Literal(False)
    if promise not in (Literal(True), Literal(False)):
        raise error("`independent` must be True or False")
    if keywords or not 1 <= len(bounds) <= (1 if name == "workgroup" else 3):
        takes = "a count" if name == "workgroup" else "a stop, or a start, a stop and perhaps a step"
        raise error(f"{name}() takes {takes}")
    numbers = iterations.counted(frame, name, [variants.present(frame, bound) for bound in bounds])
    return _Header(iterations.iteration(frame, numbers), name, promise == Literal(True))


def _rebound(loop: ast.stmt, before: Variables) -> list[str]:
    """The names that it assigns. `a += x` changes an array or a list, and leaves the name as it was."""
    counts = Counter(name for name, _ in assignments(loop))
    targets = (node.target for node in own_nodes([loop]) if isinstance(node, ast.AugAssign))
    counts.subtract(each.id for each in targets if isinstance(each, ast.Name))
    return [name for name, count in counts.items() if count or not isinstance(before.get(name), View | List)]


class _Loop:
    def __init__(self, frame: Frame, node: ast.For | ast.While, kind: s.LoopKind, suite: Suite) -> None:
        assert frame.definition
        self.frame, self.node, self.kind, self.suite = frame, node, kind, suite
        self.before = dict(frame.variables)
        self.names = _rebound(node, self.before)
        self.live = liveness(frame.definition.node).at_head[node]
        self.live_after = liveness(frame.definition.node).after[node]
        self.private: Names = frozenset()  # never carried
        self.carried: Variables = {}
        self.exits: list[Edge] = []
        self.continues: list[Edge] = []

    def in_order(self, iteration: Iteration) -> bool:
        index, start, stop, grid = self._index(), iteration.start, iteration.stop, iteration.grid
        indices = indices_for(grid.shape) if grid else ()
        body = self._typed(lambda: self._take(iteration, grid.item(indices) if grid else iteration.item(index)))
        with self.frame.unit.collect() as whole:
            loop = self._carrying(s.For(index, start, stop, body))
            self.frame.unit.emit(*spread(loop, grid.shape, indices) if grid else [loop])
            if start.op == stop.op == "const" and start.constant < stop.constant:
                self._note_that_it_ran()
            self._exhausted()
        return self._leave(whole)

    def side_by_side(self, iteration: Iteration, is_independent: bool) -> bool:
        assert isinstance(self.node, ast.For)
        frame, index = self.frame, self._index()
        self._make_private(assigned_names([self.node.target]))
        outer, width = (frame.nesting, frame.lane_index), frame.options.width
        if self.kind == "parallel":
            frame.nesting = frame.nesting._replace(in_parallel=True)
        else:
            frame.nesting = frame.nesting._replace(lanes=self.kind, width=width)
            frame.lane_index = index if width else None
        try:
            body = self._typed(lambda: self._take(iteration, iteration.nth(index)))
        finally:
            frame.nesting, frame.lane_index = outer
        loop = s.For(index, ops.ZERO, iteration.count, body, kind=self.kind, width=width)
        frame.unit.emit(self._carrying(replace(loop, is_independent=is_independent)))
        remedy = "set it before the loop and reduce into it, or store it in an array"
        for name in self.names:
            cause = f"'{name}' is private to each iteration of the `{self.kind}`, and has no value after it"
            frame.variables.setdefault(name, Private(Problem(cause, remedy)))
        return True

    def _make_private(self, targets: list[str]) -> None:
        """A variable that may be unset is reduced into only if it is needed after the loop, and must then be set."""
        for name in self.names:
            held = self.before.get(name, Unset())
            is_absent = name in targets or isinstance(held, Unset | Private)
            if is_absent or (variants.may_be(held, Unset()) and name not in self.live_after):
                self.before.pop(name, None)
                self.private |= {name}
            elif name in self.live:
                self.before[name] = variables.if_set(self.frame, name, held)

    def while_true(self, test: ast.expr) -> bool:
        # One exit for each side of an `and` keeps a test that all lanes share apart from one that they do not.
        is_split = isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) and not self.node.orelse
        parts = test.values if is_split and isinstance(test, ast.BoolOp) else [test]
        return self._endless(lambda: all(self._leave_unless(expressions.condition(self.frame, each)) for each in parts))

    def while_it_has(self, iteration: Iteration) -> bool:
        counter = f"the index at {self.node.lineno}:{self.node.col_offset}"
        self.before[counter], self.names, self.live = weak(ops.ZERO), [counter, *self.names], self.live | {counter}

        def begin() -> bool:
            index = value_of(self.frame.variables[counter])
            self._leave_unless(weak(iteration.has(index)))
            self.frame.variables[counter] = weak(ops.add(index, 1))
            return self._take(iteration, iteration.item(index))

        return self._endless(begin)

    def unrolled(self, iteration: Iteration) -> bool:
        frame, goes_on = self.frame, True
        with frame.unit.collect() as whole:
            for position in range(iteration.count.constant):
                with frame.copy_number(position):
                    goes_on = self._one_copy(lambda at=position: self._take(iteration, iteration.nth(const(I64, at))))  # type: ignore[misc]
                if not goes_on:
                    break
            if not self.exits:
                goes_on = goes_on and self.suite(frame, self.node.orelse)
            elif goes_on:
                self._exhausted()
        if self.exits:
            return self._leave(whole)
        frame.unit.emit(*whole)
        return goes_on

    def _one_copy(self, begin: Callable[[], bool]) -> bool:
        self.continues = []
        body = self._body(begin)
        if len(self.continues) == 1 and body[-1] is self.continues[0].jump:
            self.frame.unit.emit(*body[:-1])
            self.frame.variables = self.continues[0].operands
            return True
        return self._meet(self.continues, body, self.live)

    def _endless(self, begin: Callable[[], bool]) -> bool:
        body = self._typed(begin)
        label, initial = merging.arrive(self.continues, self.carried), merging.values_for(self.before, self.carried)
        return self._leave([s.Loop(label, initial, body, site=self.frame.site)])

    def _leave_unless(self, outcome: Operand) -> bool:
        frame, condition = self.frame, truth(outcome)
        if outcome != Literal(True):
            frame.emit(s.If(ops.not_(condition), merging.arm(frame, condition, False, self._exhausted).code))
            frame.variables |= variants.narrowed(frame.variables, condition, True)
        return True

    def _index(self) -> Temp:
        assert isinstance(self.node, ast.For)
        return Temp(I64, spelling(self.node.target))

    def _take(self, iteration: Iteration, item: Operand) -> bool:
        """Says whether the body may run for it."""
        assert isinstance(self.node, ast.For)
        frame = self.frame
        if iteration.is_filtered:
            with frame.unit.when(variants.when(item, Nothing())):
                if variants.may_be(item, Nothing()):
                    self.continues.append(merging.leave(frame, frame.variables))
            if not isinstance(kept := variants.without(item, Nothing()), Tuple):
                return False
            (item,) = kept.items
        assignment.store(frame, self.node.target, item)
        return True

    def _typed(self, begin: Callable[[], bool]) -> s.Body:
        """Compiles the body again and again, until the carried variables' types hold all that it assigns to them."""
        frame, unit, place = self.frame, self.frame.unit, (self.frame.path, self.node)
        # An inner loop starts from what it found last time, or a nest would take exponential time.
        self.carried = self._widened(self.before, [frame.carried[place]] if place in frame.carried else [])
        outer = [frame.returns, *(edges for loop in frame.loops for edges in (loop.breaks or [], loop.continues))]
        lengths, size, mistakes = [len(edges) for edges in outer], unit.size, len(unit.problems)
        doubts = len(unit.doubts)
        while True:
            frame.variables, self.exits, self.continues = self.before | self.carried, [], []
            body = self._body(begin)
            widened = self._widened(self.before | self.carried, [edge.operands for edge in self.continues])
            if {name: type_key(each) for name, each in widened.items()} == {
                name: type_key(each) for name, each in self.carried.items()
            }:
                return body
            frame.carried[place] = self.carried = widened
            del unit.doubts[doubts:]
            if len(unit.problems) > mistakes:
                return body
            unit.size = size
            for edges, length in zip(outer, lengths, strict=True):
                del edges[length:]

    def _widened(self, first: Variables, others: list[Variables]) -> Variables:
        needed = frozenset(self.carried).union(
            *(merging.needed(self.frame, self.live, each) for each in [first, *others])
        )
        return {
            name: merging.joined(
                name, [merging.joined(name, [first.get(name, Unset())]), *(each.get(name, Unset()) for each in others)]
            )
            for name in self.names
            if name in needed and name not in self.private
        }

    def _body(self, begin: Callable[[], bool]) -> s.Body:
        frame = self.frame
        with frame.unit.collect() as body:
            if merging.attempt(frame, begin):
                breaks = self.exits if self.kind == "range" else None
                frame.loops.append(LoopContext(self.kind, breaks, self.continues))
                try:
                    if self.suite(frame, self.node.body):
                        self.continues.append(merging.leave(frame, frame.variables))
                finally:
                    frame.loops.pop()
        return body

    def _carrying(self, loop: s.For) -> s.For:
        after = {name: merging.joined(name, [held]) for name, held in self.carried.items()}
        loop.label = merging.arrive(self.continues, self.carried)
        loop.initial = merging.values_for(self.before, self.carried)
        loop.results = tuple(temp for held in after.values() for temp in temps_of(held))
        loop.site, self.frame.variables = self.frame.site, self._untouched() | after
        return loop

    def _note_that_it_ran(self) -> None:
        """So what the body always sets is set."""
        for name in self.carried:
            if not any(variants.may_be(edge.operands.get(name, Unset()), Unset()) for edge in self.continues):
                self.frame.variables[name] = variants.without(self.frame.variables[name], Unset())

    def _untouched(self) -> Variables:
        return {name: held for name, held in self.before.items() if name not in self.names}

    def _exhausted(self) -> None:
        if self.suite(self.frame, self.node.orelse):
            self.exits.append(merging.leave(self.frame, self.frame.variables))

    def _leave(self, body: s.Body) -> bool:
        return self._meet(self.exits, body, self.live_after)

    def _meet(self, edges: list[Edge], body: s.Body, live: Names) -> bool:
        """Emits the body, which the edges leave."""
        live = live.union(*(merging.needed(self.frame, live, edge.operands) for edge in edges))
        label, merged = merging.merge(edges, self.names, live)
        self.frame.unit.emit(*[s.Block(label, body, site=self.frame.site)] if edges else body)
        self.frame.variables = self._untouched() | merged
        return bool(edges)
