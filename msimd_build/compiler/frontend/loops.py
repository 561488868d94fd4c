"""`while`, and `for` over a range, an array, lanes or threads."""

import ast
from collections.abc import Callable
from typing import NamedTuple

from msimd_build.compiler.analyses.ranges import decide, exact_range, may_be, range_of
from msimd_build.compiler.frontend import arrays, assignment, merging, reductions
from msimd_build.compiler.frontend.expressions import Outer, arguments, condition, evaluate
from msimd_build.compiler.frontend.frame import Edge, Frame, LoopContext
from msimd_build.compiler.frontend.operands import Broken, Builtin, Group, Literal, Operand, Scalar, View
from msimd_build.compiler.frontend.promotion import truth
from msimd_build.compiler.frontend.source import assigned_names, spelling
from msimd_build.compiler.frontend.vocabulary import SPREADS
from msimd_build.compiler.tree import ops
from msimd_build.compiler.tree import statements as s
from msimd_build.compiler.tree.folding import const
from msimd_build.compiler.tree.types import I64, U64
from msimd_build.compiler.tree.values import Value, temp
from msimd_build.errors import error

# Emits a list of statements, and says whether control can reach its end.
Suite = Callable[[Frame, list[ast.stmt]], bool]


class Iteration(NamedTuple):
    """An index that counts up by one, and the loop variable's value at each."""

    start: Value
    stop: Value
    item: Callable[[Value], Operand]


def for_loop(frame: Frame, node: ast.For, suite: Suite) -> bool:
    with frame.at(node.iter):
        kind, iteration = _iteration(frame, node.iter)
        if kind == "workgroup" and frame.unit.lanes:
            raise error(f"a `workgroup` cannot be inside a `{frame.unit.lanes.kind}`", "make the outer loop `parallel`")
    if node.orelse and kind != "range":
        raise error(f"a `{kind}` has no `else`", "put that code after the loop")
    for name in assigned_names([node.target]):
        if name not in frame.variables:
            frame.declared.pop(name, None)
    is_nested = frame.unit.lanes or (kind == "parallel" and frame.unit.spreads)
    if kind != "range" and not is_nested:
        _spread(frame, node, kind, iteration, suite)
        return True
    return _Sequential(frame, node, kind, suite).count(iteration)


def while_loop(frame: Frame, node: ast.While, suite: Suite) -> bool:
    return _Sequential(frame, node, "range", suite).repeat()


def _iteration(frame: Frame, node: ast.expr) -> tuple[str, Iteration]:
    if isinstance(node, ast.Call):
        with frame.unit.collect():
            callee = evaluate(frame, node.func)
        if isinstance(callee, Builtin) and callee.name in ("range", *SPREADS):
            bounds, keywords = arguments(frame, node)
            if keywords or not 1 <= len(bounds) <= (1 if callee.name == "workgroup" else 3):
                takes = "a count" if callee.name == "workgroup" else "a stop, or a start, a stop and perhaps a step"
                raise error(f"{callee.name}() takes {takes}")
            values = [arrays.clamped_integer(bound, f"a bound of {callee.name}()") for bound in bounds]
            return callee.name, _range(frame, *(values if len(values) > 1 else [ops.ZERO, *values]))
    source = evaluate(frame, node)
    view = arrays.table(source, spelling(node)) if isinstance(source, Group) else source
    if not isinstance(view, View):
        raise error(f"{source.describe()} cannot be looped over", "loop over `range(n)`, `foreach(n)` or an array")
    return "range", Iteration(ops.ZERO, view.shape[0], lambda index: arrays.read(frame, arrays.row(view, index)))


def _range(frame: Frame, start: Value, stop: Value, step: Value = ops.ONE) -> Iteration:
    if step is ops.ONE:
        return Iteration(start, stop, Scalar)
    if may_be(step, 0):
        frame.check(ops.ne(step, 0), "ValueError", "a loop's step must not be zero")
    forwards = ops.gt(step, 0) if (sign := decide(ops.gt(step, 0))) is None else const(ops.TRUE.type, sign)
    count = _count(ops.select(forwards, start, stop), ops.select(forwards, stop, start), ops.apply("abs", step))
    return Iteration(ops.ZERO, count, lambda index: Scalar(ops.add(ops.mul(index, step), start)))


def _count(low: Value, high: Value, step: Value) -> Value:
    """How many of low, low + step and so on are below high. A count past the largest i64 saturates."""
    distance = ops.sub(high, low)
    exact = exact_range(distance)
    if step is ops.ONE and (low is ops.ZERO or (exact and I64.holds(*exact) and range_of(low)[0] >= 0)):
        return distance if range_of(distance)[0] >= 0 else ops.maximum(distance, 0)
    steps = ops.quot(ops.convert(ops.sub(distance, 1), U64), ops.maximum(ops.convert(step, U64), 1))
    return ops.select(ops.lt(low, high), ops.add(ops.convert(ops.minimum(steps, I64.highest - 1), I64), 1), 0)


def _index(name: str, start: Value, stop: Value) -> Value:
    low = range_of(start)[0]
    return temp(I64, name, (low, max(low, range_of(stop)[1] - 1)))


def _spread(frame: Frame, node: ast.For, kind: str, iteration: Iteration, suite: Suite) -> None:
    count = _count(iteration.start, iteration.stop, ops.ONE)
    index = _index(spelling(node.target), ops.ZERO, count)
    spread = s.Spread(kind, index, count, (), (), [], frame.options.width)  # type: ignore[arg-type]
    for name in assigned_names([node.target]):
        if not isinstance(frame.variables.get(name), Outer):
            frame.variables.pop(name, None)
            frame.declared.pop(name, None)
    names, before, declared = assigned_names([node]), dict(frame.variables), dict(frame.declared)
    frame.variables |= {name: Outer(before[name], spread) for name in names if before.get(name, Broken()) != Broken()}
    context = LoopContext(kind, None, [])
    frame.loops.append(context)
    frame.unit.spreads.append(spread)
    try:
        with frame.unit.collect() as body:
            assignment.store(frame, node.target, iteration.item(ops.add(index, iteration.start)))
            if suite(frame, node.body) and context.continues:
                context.continues.append(merging.leave(frame, {}))
    finally:
        frame.unit.spreads.pop()
        frame.loops.pop()
        frame.variables, frame.declared = before, declared
    spread.body = [s.Block(merging.merge(context.continues, [])[0], body)] if context.continues else body
    frame.private |= {name: kind for name in names if name not in before}
    reductions.finish(frame, spread)


class _Sequential:
    """A loop that runs in order. The variables that it assigns become its label's values."""

    def __init__(self, frame: Frame, node: ast.For | ast.While, kind: str, suite: Suite) -> None:
        self.frame, self.node, self.suite = frame, node, suite
        self.names = [name for name in assigned_names([node]) if not isinstance(frame.variables.get(name), Outer)]
        self.label = s.Label()
        self.exits: list[Edge] = []
        self.context = LoopContext(kind, self.exits if kind == "range" else None, [])
        self.before = dict(frame.variables)
        self.carried = {name: merging.fresh(name, [self.before[name]]) for name in self.names if name in self.before}
        frame.unit.carried += [view.origin for operand in self.carried.values() for view in arrays.views_in(operand)]
        frame.variables |= self.carried

    def count(self, iteration: Iteration) -> bool:
        assert isinstance(self.node, ast.For)
        frame, (start, stop, item) = self.frame, iteration
        index = _index(spelling(self.node.target), start, stop)
        with frame.unit.collect() as body:
            assignment.store(frame, self.node.target, item(index))
            self._body()
        if start.op == stop.op == "const" and start.detail < stop.detail and self.context.continues:
            # The body runs at least once, so what it sets is set afterwards.
            edges = self.context.continues
            for name in self.names:
                if name not in self.carried and all(isinstance(edge.operands.get(name), Scalar) for edge in edges):
                    self.carried[name] = merging.fresh(name, [edge.operands[name] for edge in edges])
        frame.variables = self.before | self.carried
        with frame.unit.collect() as done:
            self._exhausted()
        return self._finish(s.For(self.label, self._initial(), index, start, stop, body, done))

    def repeat(self) -> bool:
        assert isinstance(self.node, ast.While)
        frame, test = self.frame, self.node.test
        # One exit for each side of an `and` keeps a test that all lanes share apart from one that they do not.
        is_split = isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) and not self.node.orelse
        with frame.unit.collect() as body:
            for part in test.values if is_split and isinstance(test, ast.BoolOp) else [test]:
                outcome = condition(frame, part)
                if outcome != Literal(True):
                    held = dict(frame.variables)
                    with frame.unit.collect() as done:
                        self._exhausted()
                    frame.variables = held
                    frame.emit(s.If(ops.not_(truth(outcome)), done))
            self._body()
        return self._finish(s.Loop(self.label, self._initial(), body))

    def _body(self) -> None:
        self.frame.loops.append(self.context)
        try:
            if self.suite(self.frame, self.node.body):
                self.context.continues.append(merging.leave(self.frame, self.frame.variables))
        finally:
            self.frame.loops.pop()

    def _exhausted(self) -> None:
        if self.suite(self.frame, self.node.orelse):
            self.exits.append(merging.leave(self.frame, self.frame.variables))

    def _initial(self) -> tuple[Value, ...]:
        return tuple(
            value
            for name, model in self.carried.items()
            for value in merging.conform(self.before.get(name, Literal(False)), model, name)
        )

    def _finish(self, loop: s.Statement) -> bool:
        merging.arrive(self.label, self.context.continues, self.carried)
        label, merged = merging.merge(self.exits, self.names)
        loop.site = self.frame.site
        self.frame.emit(s.Block(label, [loop]))
        self.frame.variables = {name: held for name, held in self.before.items() if name not in self.names} | merged
        return bool(self.exits)
