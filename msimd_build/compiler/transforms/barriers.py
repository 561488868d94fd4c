"""Cuts each `workgroup` at its barriers into regions, each of which is a loop over all the work-items.

The control flow around the barriers, which every work-item shares, runs once, outside the regions. A temp that
crosses from one region to another goes through memory.
"""

from dataclasses import replace

from msimd_build.compiler.analyses.groups import across_group
from msimd_build.compiler.analyses.ranges import range_of
from msimd_build.compiler.analyses.uniformity import Uniformity
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.builder import Builder
from msimd_build.compiler.ir.cloning import Cloner
from msimd_build.compiler.ir.details import Origin
from msimd_build.compiler.ir.memory import Access, stored_type
from msimd_build.compiler.ir.plain import plain, redirected
from msimd_build.compiler.ir.reductions import by_reduction, results_from
from msimd_build.compiler.ir.types import POINTER
from msimd_build.compiler.ir.values import Temp, Value, subvalues, temps_in
from msimd_build.compiler.ir.walk import (
    all_operands,
    contains,
    defined_in,
    escapes,
    find,
    operands,
    results,
    rewrite,
    rewrite_values,
    walk,
    with_bodies,
)

_MOST_ITEMS = 2**56


def lower_barriers(function: s.Function) -> s.Function:
    def lower(statement: s.Statement) -> s.Body | None:
        if not isinstance(statement, s.For) or statement.kind != "workgroup":
            return None
        return _Group(statement).lower() if contains(statement.body, s.Barrier) else [replace(statement, kind="region")]

    return replace(function, body=rewrite(function.body, lower))


def with_plain_control(body: s.Body) -> s.Body:
    """Makes the loops around barriers plain, and lets work-items part ways after a block's last barrier."""

    def normalise(statement: s.Statement) -> s.Body | None:
        if not contains([statement], s.Barrier):
            return None
        if not isinstance(statement, s.For | s.Loop):
            return [_set_tail_apart(statement)]
        statement = plain(statement)
        loop = find([statement], s.Loop)[0]
        loop.body = [_set_tail_apart(each) for each in loop.body]
        return [statement]

    return rewrite(body, normalise)


def _set_tail_apart(block: s.Statement) -> s.Statement:
    if not isinstance(block, s.Block) or not contains(block.body, s.Barrier):
        return block
    cut = 1 + max(position for position, each in enumerate(block.body) if contains([each], s.Barrier))
    if len(block.body) - cut < 2 and not contains(block.body[cut:], s.If):
        return block
    tail = redirected(block.body[cut:], block.label)
    return replace(block, body=[*block.body[:cut], tail, s.Jump(block.label, tail.label.values)])


def _with_variables_named(body: s.Body, uniformity: Uniformity) -> s.Body:
    """Puts a varying variable that crosses a barrier behind a temp, or all that it was made from would cross instead.

    One that follows from the work-item's number is left to be computed again, so that its pattern is not lost.
    """
    if not contains(body, s.Barrier):
        return body
    body = [with_bodies(each, lambda inner: _with_variables_named(inner, uniformity)) for each in body]
    pins: dict[Value, int] = {}
    for position in range(len(body)):
        match body[position]:
            case s.Pin(value) if any(each.op == "temp" and not uniformity.stride(each) for each in subvalues([value])):
                pins.setdefault(value, position)
            case statement if pins and contains([statement], s.Barrier):
                later = all_operands(body[position:])
                reached = {*later, *(arg for each in subvalues(later, pins.__contains__) for arg in each.args)}
                names = {value: _temp_for(value) for value in pins if value in reached}
                for value, name in names.items():
                    body[pins[value]] = s.Let(name, value, site=body[pins[value]].site)
                body[position:] = rewrite_values(body[position:], ops.Rewriter({**names}))
                pins = {}
    return body


def _temp_for(value: Value) -> Temp:
    return Temp(value.type, "a private variable", range_of(value) if value.type.is_integer else None)


class _Group:
    def __init__(self, loop: s.For) -> None:
        loop = replace(loop, body=with_plain_control(loop.body))
        self.loop = replace(loop, body=_with_variables_named(loop.body, across_group(loop)))
        self.uniformity = across_group(self.loop)
        self.out = Builder()
        self.out.site = loop.site
        self.allocations: s.Body = []
        self.arrays: dict[Value, Access] = {}
        self.private: set[Value] = set()  # varying temps of earlier regions, and of the labels between regions
        self.labels: dict[s.Label, s.Label] = {}
        self.totals: dict[s.Reduction, list[s.Cell]] = {}

    def lower(self) -> s.Body:
        out = self.out
        starts = by_reduction(self.loop, self.loop.initial)
        self.totals = {each: [out.cell(value) for value in initial] for each, initial in starts}
        with out.when(ops.gt(self.loop.count, 0)):
            with out.collect() as body:
                self._sequence(self.loop.body)
            out.emit(*self.allocations, *body)
        return [*out.body, *results_from(self.loop, self.totals)]

    def _sequence(self, body: s.Body) -> None:
        region: s.Body = []
        for position, statement in enumerate(body):
            if not contains([statement], s.Barrier) and not escapes([statement]):
                region.append(statement)
                continue
            statement = plain(statement) if isinstance(statement, s.For) else statement
            if isinstance(statement, s.Jump | s.Loop):
                values = statement.values if isinstance(statement, s.Jump) else statement.initial
                pairs = list(zip(statement.label.values, values, strict=True))
                region += [self._store(temp, value) for temp, value in pairs if not self.uniformity.is_uniform(temp)]
                shared = tuple(value for temp, value in pairs if self.uniformity.is_uniform(temp))
            self._region(region, body[position:])
            region = []
            match statement:
                case s.If(_, then, otherwise):
                    self.out.emit(replace(statement, then=self._nested(then), otherwise=self._nested(otherwise)))
                case s.Block(label, inner):
                    self.out.emit(replace(statement, label=self._label(label), body=self._nested(inner)))
                case s.Loop(label, _, inner):
                    self.out.emit(s.Loop(self._label(label), shared, self._nested(inner), site=statement.site))
                case s.Jump(label):
                    self.out.jump(self._label(label), *shared)
        self._region(region, [])

    def _nested(self, body: s.Body) -> s.Body:
        with self.out.collect() as lowered:
            self._sequence(body)
        return lowered

    def _label(self, label: s.Label) -> s.Label:
        self.private.update(value for value in label.values if not self.uniformity.is_uniform(value))
        return self.labels.setdefault(label, s.Label(tuple(filter(self.uniformity.is_uniform, label.values))))

    def _region(self, body: s.Body, later: s.Body) -> None:
        body = self._without_shared_start(body)
        if not body:
            return
        needed = set(subvalues(all_operands(later)))
        kept = [result for statement in body for result in results(statement) if result in needed]
        local = defined_in(body)
        reloaded = [each for each in temps_in(all_operands(body)) if each in self.private and each not in local]
        body = [*(each for value in reloaded for each in self._load(value)), *body]
        self._emit_region([*body, *(self._store(value, value) for value in kept)])
        for value in kept:
            if self.uniformity.is_uniform(value):
                self.out.emit(*self._load(value))
            else:
                self.private.add(value)

    def _without_shared_start(self, body: s.Body) -> s.Body:
        """Emits once what every work-item would begin with. It is then an invariant, for bounds checks to use."""
        pins: s.Body = []
        for position, statement in enumerate(body):
            if isinstance(statement, s.Pin):
                pins.append(statement)
            elif isinstance(statement, s.Let | s.Load | s.Check) and all(
                map(self.uniformity.is_uniform, [*operands(statement), *results(statement)])
            ):
                self.out.emit(statement)
            else:
                return pins + body[position:]
        return []

    def _emit_region(self, body: s.Body) -> None:
        used = tuple(dict.fromkeys(each.reduction for each in walk(body) if isinstance(each, s.Reduce | s.Peek)))
        cells = [cell for each in used for cell in self.totals[each]]
        initial, results = tuple(self.out.get_all(cells)), tuple(Temp(cell.type) for cell in cells)
        region = replace(self.loop, kind="region", body=body, reductions=used, initial=initial, results=results)
        cloner = Cloner()
        self.out.emit(*cloner.body([region]))
        self.out.set_all(cells, [cloner.values(result) for result in region.results])

    def _access(self, value: Temp) -> Access:
        if value not in self.arrays:
            is_shared = self.uniformity.is_uniform(value)
            count, index = (ops.ONE, ops.ZERO) if is_shared else (self.loop.count, self.loop.index)
            pointer, stored = (
                Temp(POINTER, value.name, origin=Origin(value.name, "allocation")),
                stored_type(value.type),
            )
            size = ops.mul(ops.minimum(count, _MOST_ITEMS), stored.bytes)
            self.allocations.append(s.Allocate(pointer, size, zeroed=False))
            self.arrays[value] = Access(stored, pointer, (count,), (ops.ONE,), (index,))
        return self.arrays[value]

    def _store(self, temp: Temp, value: Value) -> s.Store:
        return s.Store(self._access(temp).address(), ops.convert(value, stored_type(value.type)))

    def _load(self, value: Temp) -> s.Body:
        loaded = Temp(stored_type(value.type))
        return [s.Load(loaded, self._access(value).address()), s.Let(value, ops.convert(loaded, value.type))]
