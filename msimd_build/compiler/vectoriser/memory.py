"""Chooses how a vector of iterations loads and stores. No lane that is off ever stores, nor loads outside its array."""

from msimd_build.compiler.analyses.dependences import touches
from msimd_build.compiler.analyses.polynomials import Polynomial
from msimd_build.compiler.machine import Machine
from msimd_build.compiler.report import Pattern
from msimd_build.compiler.tree import ops, vectors
from msimd_build.compiler.tree import statements as s
from msimd_build.compiler.tree.builder import Builder
from msimd_build.compiler.tree.folding import const
from msimd_build.compiler.tree.memory import Access
from msimd_build.compiler.tree.types import I64
from msimd_build.compiler.tree.values import Value, temp
from msimd_build.compiler.tree.walk import written_in
from msimd_build.compiler.vectoriser import interleaving
from msimd_build.compiler.vectoriser.stages import Stage
from msimd_build.compiler.vectoriser.tuning import channels, stretches, tables
from msimd_build.compiler.vectoriser.widening import Widening


class Memory:
    def __init__(self, out: Builder, machine: Machine, widen: Widening, stage: Stage) -> None:
        self.out, self.machine, self.widen, self.stage, self.safe = out, machine, widen, stage, stage.safe
        self.shape = widen.shape
        self.patterns: dict[s.Statement, Pattern] = {}
        self.can_replay = True  # nothing that the iterations read has been stored into yet
        self._read = {root for touch in touches(stage.body) if not touch.stores for root in touch.access.origin.roots()}
        self._groups: dict[s.Statement, interleaving.Group] = {}

    def plan(self, body: s.Body) -> None:
        self._groups |= interleaving.groups(body, self.widen.uniformity)

    def note_stores(self, body: s.Body) -> None:
        roots = (root for origin in written_in(body) for root in origin.roots())
        self.can_replay &= all(self._read.isdisjoint([root, *root.twins]) for root in roots)

    def needs_a_lane(self, statement: s.Load | s.Store) -> bool:
        """Whether it will touch memory whatever the mask, and so must not run when every lane is off."""
        if isinstance(statement, s.Store):
            return self._is_shared(statement)
        return statement.result not in self.safe and self._stride(statement.address) not in (1, -1)

    def access(self, statement: s.Load | s.Store, mask: Value) -> None:
        self.note_stores([statement])
        if self._is_shared(statement):
            self.out.emit(statement)
            self.patterns[statement] = "uniform"
        elif isinstance(statement, s.Store):
            self.patterns[statement] = self._store(statement, None if mask.constant else mask)
        else:
            self.patterns[statement] = self._load(
                statement, None if mask.constant or statement.result in self.safe else mask
            )

    def _is_shared(self, statement: s.Load | s.Store) -> bool:
        values = [statement.address, statement.value] if isinstance(statement, s.Store) else [statement.address]
        return all(map(self.widen.uniformity.is_uniform, values))

    def _stride(self, address: Value) -> int | None:
        stride = self.widen.uniformity.stride(address)
        return stride.constant if stride else None

    def _last_lane(self, access: Access) -> Value:
        return ops.offset(access.flat(), const(I64, 1 - self.shape.width), access.element)

    def _load(self, load: s.Load, mask: Value | None) -> Pattern:
        access, stride, known = Access.of(load.address), self._stride(load.address), self.widen.known
        result = temp(load.result.type.shaped(self.shape), load.result.detail.name, load.result.detail.bounds)
        group = self._groups.get(load)
        if stride == 1:
            known[load.result] = result
            self.out.emit(s.Load(result, load.address, mask))
            return "contiguous"
        if stride == -1:
            known[load.result] = vectors.reverse(result)
            self.out.emit(s.Load(result, self._last_lane(access), mask and vectors.reverse(mask)))
            return "reversed"
        if load.result in known:
            return "interleaved"
        if group and not mask and self.shape.width > 1 and self._load_group(group, load):
            return "interleaved"
        run = stretches.stretch(access, self.stage.index, self.widen.uniformity)
        if run and self.stage.is_in_step and not mask:
            known[load.result] = stretches.load(self.out, access, self.shape, run)
            return "stretched"
        # A linear index is known to be safe only for the iterations that run, not for the whole of its range.
        is_covered = load.result in self.safe and not self.widen.uniformity.stride(load.address)
        if items := tables.look_up(self.out, self.machine, access, self.widen, is_covered):
            known[load.result] = items
            return "table in registers"
        known[load.result] = result
        base, positions = self._spread_out(load.address)
        if mask and not base.type.shape:
            base, positions, mask = *self._with_first_for_idle(access, mask), None
        self.out.emit(s.Load(result, ops.offset(base, positions, access.element), mask))
        return "gathered"

    def _with_first_for_idle(self, access: Access, mask: Value) -> tuple[Value, Value]:
        """Some lane is on, so each axis has a first element, which the lanes that are off can read to no harm."""
        widen, is_uniform = self.widen, self.widen.uniformity.is_uniform
        shared, own = ops.ZERO, const(I64.shaped(self.shape), 0)
        for index, stride in zip(access.indices, access.strides, strict=True):
            if is_uniform(index) and is_uniform(stride):
                shared = ops.add(shared, ops.mul(index, stride))
            else:
                own = ops.add(own, ops.mul(ops.select(mask, widen(index), 0), widen(stride)))
        return ops.offset(access.pointer, shared, access.element), own

    def _load_group(self, group: interleaving.Group, first: s.Load) -> bool:
        members = {place: load for place, load in group.members.items() if isinstance(load, s.Load)}
        if first.result in self.safe and any(load.result not in self.safe for load in members.values()):
            return False
        element, low = group.access.element, min(members)
        start, type = ops.offset(group.access.flat(), const(I64, low), element), element.shaped(self.shape)
        loaded = channels.load(self.out, self.machine, start, type, group.stride, max(members) - low + 1)
        self.widen.known |= {load.result: loaded[place - low] for place, load in members.items()}
        return True

    def _store(self, store: s.Store, mask: Value | None) -> Pattern:
        access, stride, value = Access.of(store.address), self._stride(store.address), self.widen(store.value)
        group = self._groups.get(store)
        if stride == 1:
            self.out.store(store.address, value, mask)
            return "contiguous"
        if stride == -1:
            self.out.store(self._last_lane(access), vectors.reverse(value), mask and vectors.reverse(mask))
            return "reversed"
        if group and not mask and len(group.members) == group.stride:
            if store is [*group.members.values()][-1]:
                self._store_group(group)
            return "interleaved"
        self.out.store(ops.offset(*self._spread_out(store.address), access.element), value, mask)
        return "scattered"

    def _store_group(self, group: interleaving.Group) -> None:
        stores = [group.members[place] for place in sorted(group.members)]
        values = [self.widen(store.value) for store in stores if isinstance(store, s.Store)]
        self.out.store(stores[0].address, channels.woven(self.machine, values))

    def _spread_out(self, address: Value) -> tuple[Value, Value]:
        """A base and each lane's distance from it. What the lanes share goes into the base."""
        access, widen = Access.of(address), self.widen
        if stride := widen.uniformity.stride(address):
            return access.flat(), widen.steps(stride)
        if not widen.uniformity.is_uniform(access.pointer):
            return widen(access.pointer), widen(access.position())
        position = Polynomial.of(access.position())
        shared = Polynomial(
            {atoms: n for atoms, n in position.terms.items() if all(map(widen.uniformity.is_uniform, atoms))}
        )
        return ops.offset(access.pointer, shared.value(), access.element), widen((position - shared).value())
