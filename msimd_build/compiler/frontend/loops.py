"""`while`, and `for` over a range, an array, lanes or threads."""

import ast
from collections.abc import Callable

from msimd_build.compiler.frontend import arrays, assignment, iterations, merging, reductions
from msimd_build.compiler.frontend.expressions import Outer, condition
from msimd_build.compiler.frontend.frame import Edge, Frame, LoopContext
from msimd_build.compiler.frontend.iterations import Iteration
from msimd_build.compiler.frontend.liveness import live_at_loops
from msimd_build.compiler.frontend.operands import Broken, Literal, Scalar
from msimd_build.compiler.frontend.promotion import truth
from msimd_build.compiler.frontend.source import assigned_names, spelling
from msimd_build.compiler.tree import ops
from msimd_build.compiler.tree import statements as s
from msimd_build.compiler.tree.values import Value
from msimd_build.errors import error

# Emits a list of statements, and says whether control can reach its end.
Suite = Callable[[Frame, list[ast.stmt]], bool]


def for_loop(frame: Frame, node: ast.For, suite: Suite) -> bool:
    iteration = iterations.iteration(frame, node.iter)
    kind = iteration.kind
    if kind == "workgroup" and frame.unit.lanes:
        with frame.at(node.iter):
            raise error(f"a `workgroup` cannot be inside a `{frame.unit.lanes.kind}`", "make the outer loop `parallel`")
    if node.orelse and kind != "range":
        raise error(f"a `{kind}` has no `else`", "put that code after the loop")
    for name in assigned_names([node.target]):
        if name not in frame.variables:
            frame.declared.pop(name, None)
    is_nested = frame.unit.lanes or (kind == "parallel" and frame.unit.spreads)
    if kind != "range" and not is_nested:
        _spread(frame, node, iteration, suite)
        return True
    return _Sequential(frame, node, kind, suite).count(iteration)


def while_loop(frame: Frame, node: ast.While, suite: Suite) -> bool:
    return _Sequential(frame, node, "range", suite).repeat()


def _spread(frame: Frame, node: ast.For, iteration: Iteration, suite: Suite) -> None:
    kind, count = iteration.kind, iteration.count
    index = arrays.index_between(spelling(node.target), ops.ZERO, count)
    spread = s.Spread(kind, index, count, (), (), [], frame.options.width)  # type: ignore[arg-type]
    for name in assigned_names([node.target]):
        if not isinstance(frame.variables.get(name), Outer):
            frame.variables.pop(name, None)
            frame.declared.pop(name, None)
    names = assigned_names([node])
    _forget_unneeded(frame, node, names)
    before, declared = dict(frame.variables), dict(frame.declared)
    frame.variables |= {name: Outer(before[name], spread) for name in names if before.get(name, Broken()) != Broken()}
    context = LoopContext(kind, None, [])
    frame.loops.append(context)
    frame.unit.spreads.append(spread)
    try:
        with frame.unit.collect() as body:
            assignment.store(frame, node.target, iteration.nth(index))
            if suite(frame, node.body) and context.continues:
                context.continues.append(merging.leave(frame, {}))
    finally:
        frame.unit.spreads.pop()
        frame.loops.pop()
        frame.variables, frame.declared = before, declared
    spread.body = [s.Block(merging.merge(context.continues, [])[0], body)] if context.continues else body
    frame.private |= {name: kind for name in names if name not in before}
    reductions.finish(frame, spread)


def _forget_unneeded(frame: Frame, loop: ast.For, names: list[str]) -> None:
    """A name that the loop merely uses again, needing no earlier value and leaving none, is private to it."""
    assert frame.definition
    live = live_at_loops(frame.definition.node)[loop]
    for name in set(names) - live - reductions.companions(loop, live):
        if not isinstance(frame.variables.get(name), Outer):
            frame.variables.pop(name, None)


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
        frame, start, stop = self.frame, iteration.start, iteration.stop
        index = arrays.index_between(spelling(self.node.target), start, stop)
        with frame.unit.collect() as body:
            assignment.store(frame, self.node.target, iteration.item(index))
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
