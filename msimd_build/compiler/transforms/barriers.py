"""Cuts each `workgroup` at its barriers into regions, each of which is a loop over all the work-items.

The control flow around the barriers, which every work-item shares, runs once, outside the regions. A temp that
crosses from one region to another goes through memory.
"""

from dataclasses import replace

from msimd_build.compiler.analyses.convergence import refuse_divergent_barriers
from msimd_build.compiler.analyses.uniformity import Uniformity
from msimd_build.compiler.transforms.loops import plain, plain_loops, redirected
from msimd_build.compiler.tree import ops
from msimd_build.compiler.tree import statements as s
from msimd_build.compiler.tree.builder import Builder
from msimd_build.compiler.tree.memory import Access, Origin
from msimd_build.compiler.tree.reductions import with_initial
from msimd_build.compiler.tree.types import POINTER, U8, Type
from msimd_build.compiler.tree.values import Value, subvalues, temp
from msimd_build.compiler.tree.walk import all_operands, contains, defined_in, escapes, results, rewrite, walk

_MOST_ITEMS = 2**56


def lower_barriers(function: s.Function) -> s.Function:
    def lower(statement: s.Statement) -> s.Body | None:
        if not isinstance(statement, s.Spread) or statement.kind != "workgroup":
            return None
        return _Group(statement).lower() if contains(statement.body, s.Barrier) else [replace(statement, kind="region")]

    return replace(function, body=rewrite(function.body, lower))


def normalised(body: s.Body) -> s.Body:
    """Makes the loops around barriers plain, and lets work-items part ways after a block's last barrier."""

    def normalise(statement: s.Statement) -> s.Body | None:
        if not contains([statement], s.Barrier):
            return None
        if isinstance(statement, s.For | s.Loop):
            loop = plain(statement)
            return [replace(loop, body=[_set_tail_apart(each) for each in loop.body])]
        return [_set_tail_apart(statement)]

    return rewrite(body, normalise)


def _set_tail_apart(block: s.Statement) -> s.Statement:
    if not isinstance(block, s.Block) or not contains(block.body, s.Barrier):
        return block
    cut = 1 + max(position for position, each in enumerate(block.body) if contains([each], s.Barrier))
    if len(block.body) - cut < 2 and not contains(block.body[cut:], s.If):
        return block
    tail = redirected(block.body[cut:], block.label)
    return replace(block, body=[*block.body[:cut], tail, s.Jump(block.label, tail.label.values)])


class _Group:
    def __init__(self, loop: s.Spread) -> None:
        self.loop = replace(loop, body=normalised(loop.body))
        self.uniformity = Uniformity(loop.index, plain_loops(self.loop.body), whole_group=True)
        refuse_divergent_barriers(self.loop.body, self.uniformity)
        self.out = Builder()
        self.out.site = loop.site
        self.allocations: s.Body = []
        self.arrays: dict[Value, Access] = {}
        self.private: set[Value] = set()  # varying temps of earlier regions, and of the labels between regions
        self.labels: dict[s.Label, s.Label] = {}
        self.totals: dict[s.Reduction, list[s.Cell]] = {}

    def lower(self) -> s.Body:
        out = self.out
        self.totals = {each: [out.cell(value) for value in initial] for each, initial in with_initial(self.loop)}
        with out.when(ops.gt(self.loop.count, 0)):
            with out.collect() as body:
                self._sequence(self.loop.body)
            out.emit(*self.allocations, *body)
        for reduction, cells in self.totals.items():
            out.emit(*(s.Get(result, cell) for result, cell in zip(reduction.results, cells, strict=True)))
        return out.body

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
        # A loop's index is a Let, and outside the region it is an invariant that bounds checks can be hoisted over.
        while body and isinstance(body[0], s.Let) and self.uniformity.is_uniform(body[0].result):
            self.out.emit(body.pop(0))
        if all(isinstance(each, s.Pin) for each in body):
            return
        needed = set(subvalues(all_operands(later)))
        kept = [result for statement in body for result in results(statement) if result in needed]
        local = defined_in(body)
        reloaded = [each for each in subvalues(all_operands(body)) if each in self.private and each.detail not in local]
        body = [*(each for value in reloaded for each in self._load(value)), *body]
        self._spread([*body, *(self._store(value, value) for value in kept)])
        for value in kept:
            if self.uniformity.is_uniform(value):
                self.out.emit(*self._load(value))
            else:
                self.private.add(value)

    def _spread(self, body: s.Body) -> None:
        used = dict.fromkeys(each.reduction for each in walk(body) if isinstance(each, s.Reduce))
        own = {each: replace(each, results=tuple(temp(value.type) for value in each.results)) for each in used}

        def localise(statement: s.Statement) -> s.Body | None:
            if isinstance(statement, s.Reduce | s.Peek):
                return [replace(statement, reduction=own[statement.reduction])]
            return None

        initial = tuple(value for each in used for value in self.out.get_all(self.totals[each]))
        body = rewrite(body, localise)
        self.out.emit(replace(self.loop, kind="region", reductions=tuple(own.values()), initial=initial, body=body))
        for reduction, part in own.items():
            self.out.set_all(self.totals[reduction], part.results)

    def _access(self, value: Value) -> Access:
        if value not in self.arrays:
            is_shared = self.uniformity.is_uniform(value)
            count, index = (ops.ONE, ops.ZERO) if is_shared else (self.loop.count, self.loop.index)
            origin, pointer, stored = Origin(value.detail.name, "allocation"), temp(POINTER), _stored(value.type)
            size = ops.mul(ops.minimum(count, _MOST_ITEMS), stored.bytes)
            self.allocations.append(s.Allocate(pointer, origin, size, zeroed=False))
            self.arrays[value] = Access(origin, stored, pointer, (count,), (ops.ONE,), (index,))
        return self.arrays[value]

    def _store(self, temp: Value, value: Value) -> s.Store:
        return s.Store(self._access(temp).address(), ops.convert(value, _stored(value.type)))

    def _load(self, value: Value) -> s.Body:
        loaded = temp(_stored(value.type))
        return [s.Load(loaded, self._access(value).address()), s.Let(value, ops.convert(loaded, value.type))]


def _stored(type: Type) -> Type:
    return U8 if type.is_bool else type
