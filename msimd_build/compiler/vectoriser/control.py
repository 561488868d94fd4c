"""Runs a loop's body for a vector of iterations at once.

Control flow that all the lanes share stays as it is. Where they part, both ways run, each under a mask. A lane that
jumps ahead is noted as having arrived at the label, and is left out of the masks until control gets there.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice

from msimd_build.compiler.cost.targets import costs_of
from msimd_build.compiler.ir import ops, vectors
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.builder import Builder
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.types import BOOL, Shape
from msimd_build.compiler.ir.values import Temp, Value, subvalues
from msimd_build.compiler.ir.walk import bodies, operands, terminates, walk
from msimd_build.compiler.vectoriser import lane_operations, serial
from msimd_build.compiler.vectoriser.accumulators import Accumulator
from msimd_build.compiler.vectoriser.idioms import filters
from msimd_build.compiler.vectoriser.memory import Memory
from msimd_build.compiler.vectoriser.widening import Widening

Functions = Callable[[s.Function, Shape], s.Function]  # gives the vector form


@dataclass(frozen=True)
class Mask:
    """The lanes that meet `conditions`, less those that wait at labels further on."""

    conditions: Value
    absent: Mapping[s.Label, Value] = field(default_factory=dict)  # for each such label, the lanes that do not
    is_live: bool = False  # some lane is known to be on

    def lanes(self, counting: s.Label | None = None) -> Value:
        mask = self.conditions
        for label, absent in self.absent.items():
            if label is not counting:
                mask = ops.and_(mask, absent)
        return mask

    def where(self, condition: Value) -> "Mask":
        return Mask(ops.and_(self.conditions, condition), self.absent)


class Control:
    def __init__(
        self,
        out: Builder,
        widen: Widening,
        memory: Memory,
        accumulators: Mapping[s.Reduction, Accumulator],
        replay: s.Label | None,
        stop: s.Label | None,
        functions: Functions,
    ) -> None:
        """A failed check jumps to `replay`, where scalar code finds the error that `range` would have met first.

        A wrong guess jumps to `stop`.
        """
        self.stop = stop
        self.out, self.widen, self.memory, self.accumulators, self.replay = out, widen, memory, accumulators, replay
        self.functions, self.worth_skipping = functions, costs_of(memory.machine).worth_skipping
        self.uniformity = widen.uniformity
        self.mask = Mask(ops.FALSE)
        self.skip = s.Label()  # where to go when no lane is on
        self.labels: dict[s.Label, s.Label] = {}
        self.loops: set[s.Label] = set()
        self.absent: dict[s.Label, s.Cell] = {}  # the lanes that have yet to arrive
        self.cells: dict[Value, s.Cell] = {}  # of the labels' varying values
        self.private: dict[s.Cell, s.Cell] = {}
        self._known_exits: dict[s.Statement, dict[s.Label, bool]] = {}

    def run(self, body: s.Body, mask: Mask, unlikely: bool = False) -> None:
        outer = self.mask, self.skip
        entered = vectors.any_lane(mask.lanes()) if unlikely else ops.TRUE
        with self.out.when(entered, unlikely), self.out.block() as self.skip:
            self.mask = replace(mask, is_live=mask.is_live or unlikely)
            self._sequence(body)
        self.mask, self.skip = outer

    def _require_live(self) -> None:
        if not self.mask.is_live:
            self.out.jump_if(ops.not_(vectors.any_lane(self.mask.lanes())), self.skip)
            self.mask = replace(self.mask, is_live=True)

    def _is_costly(self, body: s.Body) -> bool:
        statements = list(islice(walk(body), self.worth_skipping))
        used = (value for statement in statements for value in operands(statement))
        new = subvalues(used, lambda value: value in self.widen.known or self.uniformity.is_uniform(value))
        return len(statements) // 2 + len(list(islice(new, self.worth_skipping))) >= self.worth_skipping or any(
            isinstance(each, s.Call) for each in statements
        )

    def _sequence(self, body: s.Body) -> None:
        self.memory.plan(body)
        for position, statement in enumerate(body):
            self.out.site = statement.site or self.out.site
            if not self.mask.is_live and self._is_costly(body[position : position + self.worth_skipping]):
                self._require_live()
            self._statement(statement)
        if terminates(body) and not terminates(self.out.body):
            self.out.jump(self.skip)

    def _nested(self, body: s.Body) -> s.Body:
        mask = self.mask
        with self.out.collect() as lowered:
            self._sequence(body)
        self.mask = mask
        return lowered

    def _statement(self, statement: s.Statement) -> None:
        out, widen = self.out, self.widen
        match statement:
            case s.Pin(value):
                out.emit(s.Pin(widen(value) if widen.is_varying(value) else value))
            case s.Let(result, Value("convert", (Value("temp"),)) as value) if widen.is_varying(result):
                widen.known[result] = widen(value)  # so that it is still seen to be narrow
            case s.Let(result, value) if widen.is_varying(result):
                widen.known[result] = vector = Temp(result.type.shaped(widen.shape), result.name, result.bounds)
                out.emit(s.Let(vector, widen(value)))
            case s.Let(result):
                # An inner loop's index passes its bounds once every lane has left, and a divisor may rely on them.
                if result.bounds and self.uniformity.is_uniform(result):
                    self._require_live()
                out.emit(statement)
            case s.Load() | s.Store():
                if self.memory.needs_a_lane(statement):
                    self._require_live()
                self.memory.access(statement, self.mask.lanes())
            case s.Check():
                self._check(statement)
            case s.If():
                self._branch(statement)
            case s.Block(serial=True):
                self._serial(statement)
            case s.Block():
                self._block(statement)
            case s.Loop():
                self._loop(statement)
            case s.Jump():
                self._jump(statement)
            case s.Call((result,), callee, arguments) if widen.is_varying(result):
                widen.known[result] = vector = Temp(result.type.shaped(widen.shape), result.name)
                out.emit(s.Call((vector,), self.functions(callee, widen.shape), tuple(map(widen, arguments))))
            case s.Call():
                out.emit(statement)
            case s.Get(result, cell):
                widen.known[result] = out.get(self._own(cell))
            case s.Set(cell, value) if cell in self.private:
                out.set(self._own(cell), ops.select(self.mask.lanes(), widen(value), out.get(self._own(cell))))
            case s.Set(cell, value):  # its first, before which no lane has anything to keep
                out.set(self._own(cell), widen(value))
            case s.Scan(result, reduction, value):
                widen.known[result] = self.accumulators[reduction].scan(widen(value), self.mask.lanes())
            case s.Reduce(reduction, values):
                self.accumulators[reduction].update([widen(value) for value in values], self.mask.lanes())
            case s.Peek(result, reduction):
                widen.known[result] = self.accumulators[reduction].peek()
            case s.LaneOperation():
                lane_operations.lower(out, widen, statement, self.mask.lanes())
            case _:
                raise AssertionError(f"{type(statement).__name__} inside a vector loop")

    def _serial(self, block: s.Block) -> None:
        out, machine = self.out, self.memory.machine
        self.memory.note_stores(block.body)
        if not (found := filters.filter_in(block, machine, self.widen)):
            serial.run(out, self.widen, block, self.mask.lanes())
            return
        self.memory.patterns |= dict.fromkeys(found.stores, "compressed")
        with out.block() as done:
            filters.append(out, machine, self.widen, found, self.mask.lanes(), done)
            serial.run(out, self.widen, block, self.mask.lanes())

    def _own(self, cell: s.Cell) -> s.Cell:
        """With a lane for each iteration."""
        return cell if cell.type.shape else self.private.setdefault(cell, s.Cell(cell.type.shaped(self.widen.shape)))

    def _check(self, check: s.Check) -> None:
        failing = ops.and_(self.mask.lanes(), ops.not_(self.widen(check.condition)))
        is_shared = self.mask.is_live and self.uniformity.is_uniform(check.condition)
        with self.out.when(ops.not_(check.condition) if is_shared else vectors.any_lane(failing), unlikely=True):
            if self.stop and check.fault == s.STOP:
                self.out.jump(self.stop)
            elif self.replay and self.memory.can_replay:
                self.out.jump(self.replay)
            else:
                serial.run(self.out, self.widen, s.Block(s.Label(), [check]), failing)

    def _branch(self, branch: s.If) -> None:
        if self.uniformity.is_uniform(branch.condition):
            self.out.emit(replace(branch, then=self._nested(branch.then), otherwise=self._nested(branch.otherwise)))
        else:
            condition = self.widen(branch.condition)
            arms = [(branch.then, condition, branch.unlikely), (branch.otherwise, ops.not_(condition), False)]
            # The arm that runs second blends its values with the first's, so let that be the rare one.
            for arm, lanes, unlikely in arms[::-1] if branch.unlikely else arms:
                self.run(arm, self.mask.where(lanes), unlikely)
        self._drop_leavers(branch)

    def _block(self, block: s.Block) -> None:
        label = block.label
        shared = self._declare(label)
        if label in self.uniformity.divergent:
            self.absent[label] = self.out.cell(const(BOOL.shaped(self.widen.shape), True))
            self.run(block.body, self.mask)
        else:
            self.out.emit(s.Block(shared, self._nested(block.body)))
        self._receive(label)
        self._drop_leavers(block)

    def _loop(self, loop: s.Loop) -> None:
        self._require_live()
        self.memory.note_stores(loop.body)
        self.loops.add(loop.label)
        shared = self._declare(loop.label)
        initial = self._send(loop.label, loop.initial)
        with self.out.collect() as body:
            self._receive(loop.label)
            self._drop_leavers(loop)
            self.mask = replace(self.mask, is_live=True)  # the back edge sees to it
            self._sequence(loop.body)
        self.out.emit(s.Loop(shared, initial, body, final=True, site=loop.site))

    def _jump(self, jump: s.Jump) -> None:
        out, label = self.out, jump.label
        if label not in self.uniformity.divergent:
            if label in self.loops:
                self._require_live()
            out.jump(self.labels[label], *self._send(label, jump.values))
            return
        # Only the lanes that arrived earlier need their values kept: any other that matters will jump here again.
        absent = out.get(self.absent[label])
        for result, value in zip(label.values, jump.values, strict=True):
            out.set(self.cells[result], ops.select(absent, self.widen(value), out.get(self.cells[result])))
        out.set(self.absent[label], ops.and_(absent, ops.not_(self.mask.lanes(counting=label))))
        out.jump(self.skip)

    def _declare(self, label: s.Label) -> s.Label:
        """Gives the varying values cells, and returns a label for the rest."""
        for value in label.values:
            if self.widen.is_varying(value) or label in self.uniformity.divergent:
                self.cells[value] = self.out.cell(const(value.type.shaped(self.widen.shape), 0))
        self.labels[label] = s.Label(tuple(value for value in label.values if value not in self.cells))
        return self.labels[label]

    def _send(self, label: s.Label, values: Sequence[Value]) -> tuple[Value, ...]:
        pairs = list(zip(label.values, values, strict=True))
        for result, value in pairs:
            if result in self.cells:
                self.out.set(self.cells[result], self.widen(value))
        return tuple(value for result, value in pairs if result not in self.cells)

    def _receive(self, label: s.Label) -> None:
        """The vectors drop their values' bounds, which a lane that is off may have passed."""
        self.widen.known |= {value: self.out.get(self.cells[value]) for value in label.values if value in self.cells}

    def _exits(self, statement: s.Statement) -> dict[s.Label, bool]:
        """The labels outside the statement that it jumps to, and whether some lanes may go while others stay."""
        if isinstance(statement, s.Jump):
            return {statement.label: False}
        if isinstance(statement, s.Block) and statement.serial:
            return {}  # whichever lane leaves takes the whole loop with it
        if statement not in self._known_exits:
            exits: dict[s.Label, bool] = {}
            parts_lanes = self.uniformity.parts_lanes(statement)
            for inner in chain(*bodies(statement)):
                for label, is_partial in self._exits(inner).items():
                    exits[label] = exits.get(label, False) or is_partial or parts_lanes
            if isinstance(statement, s.Block | s.Loop | s.For):
                exits.pop(statement.label, None)
            self._known_exits[statement] = exits
        return self._known_exits[statement]

    def _drop_leavers(self, statement: s.Statement) -> None:
        """Takes out of the mask the lanes that may have jumped out of the statement while others stayed."""
        if left := [label for label, is_partial in self._exits(statement).items() if is_partial]:
            absent = {label: self.out.get(self.absent[label]) for label in left}
            self.mask = Mask(self.mask.conditions, {**self.mask.absent, **absent})
