"""Chooses how a vector of iterations loads and stores. No lane that is off ever stores, nor loads outside its array."""

from msimd_build.compiler.analyses.polynomials import Polynomial
from msimd_build.compiler.analyses.touches import touches
from msimd_build.compiler.cost import general as cost
from msimd_build.compiler.ir import ops, vectors
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.builder import Builder
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.memory import Access, is_private
from msimd_build.compiler.ir.types import I64, U8
from msimd_build.compiler.ir.values import Temp, Value, subvalues
from msimd_build.compiler.ir.walk import written_in
from msimd_build.compiler.machine import Machine
from msimd_build.compiler.report import Pattern
from msimd_build.compiler.vectoriser import interleaving
from msimd_build.compiler.vectoriser.idioms import channels, stretches, tables, tiles, windows
from msimd_build.compiler.vectoriser.stages import Stage
from msimd_build.compiler.vectoriser.widening import Widening


class Memory:
    def __init__(self, out: Builder, machine: Machine, widen: Widening, stage: Stage) -> None:
        self.out, self.machine, self.widen, self.stage, self.safe = out, machine, widen, stage, stage.safe
        self.shape = widen.shape
        self.patterns: dict[s.Statement, Pattern] = {}
        self.can_replay = True  # nothing that the iterations read has been stored into yet
        self._read = {root for touch in touches(stage.body) if not touch.stores for root in touch.access.origin.roots}
        self._has_tiles = False
        self._groups: dict[s.Statement, interleaving.Group] = {}

    def plan(self, body: s.Body) -> None:
        self._groups |= interleaving.groups(body, self.widen.uniformity)

    def note_stores(self, body: s.Body) -> None:
        roots = (root for origin in written_in(body) if origin.kind != "private" for root in origin.roots)
        self.can_replay &= all(self._read.isdisjoint([root, *root.twins]) for root in roots)

    def needs_a_lane(self, statement: s.Load | s.Store) -> bool:
        """Whether it will touch memory whatever the mask, and so must not run when every lane is off."""
        if is_private(statement.address):
            return True
        if isinstance(statement, s.Store):
            return self._is_shared(statement)
        return statement.result not in self.safe and self._stride(statement.address) not in (1, -1)

    def access(self, statement: s.Load | s.Store, mask: Value) -> None:
        self.note_stores([statement])
        if is_private(statement.address):
            self._private(statement)
        elif self._is_shared(statement):
            self.out.emit(statement)
            self.patterns[statement] = "uniform"
        elif isinstance(statement, s.Store):
            self.patterns[statement] = self._store(statement, None if mask.constant else mask)
        else:
            self.patterns[statement] = self._load(
                statement, None if mask.constant or statement.result in self.safe else mask
            )

    def _private(self, statement: s.Load | s.Store) -> None:
        """No mask is needed, since a lane that is off has no more use for what it holds."""
        access = Access.of(statement.address)
        address = ops.offset(access.pointer, ops.mul(access.position(), self.shape.width), access.element)
        if isinstance(statement, s.Store):
            self.out.store(address, self.widen(statement.value))
        else:
            self.widen.known[statement.result] = self.out.load(access.element.shaped(self.shape), address)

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
        result = Temp(load.result.type.shaped(self.shape), load.result.name, load.result.bounds)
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
            return "transposed" if group and group.is_tile else "interleaved"
        if group and group.is_tile and not mask and self._load_tile(group, load):
            return "transposed"
        if group and not group.is_tile and not mask and self.shape.width > 1 and self._load_group(group, load):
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
        shuffle = windows.shuffle_for(self.machine, access, self.shape.width)
        if shuffle and not mask and load.result not in self.safe and self._is_resampling(access):
            known[load.result] = windows.load(self.out, shuffle, access, self.widen, lambda: self._gather(load, None))
            return "window in registers"
        known[load.result] = self._gather(load, mask)
        return "gathered"

    def _is_resampling(self, access: Access) -> bool:
        """Whether its place in a row follows from the iteration alone, by something that may slow it down."""
        is_uniform, index = self.widen.uniformity.is_uniform, access.indices[-1]
        if not self.stage.is_wide or not all(map(is_uniform, [access.pointer, *access.indices[:-1]])):
            return False
        lets = {each.result: each.value for each in self.stage.body if isinstance(each, s.Let)}
        values = list(subvalues([index, *(lets.get(temp, temp) for temp in index.temps)], is_uniform))
        is_formula = all(each is self.stage.index or each in lets for each in values if each.op == "temp")
        return is_formula and any(each.type.is_float or each.op in ("quot", "shr") for each in values)

    def _gather(self, load: s.Load, mask: Value | None) -> Value:
        access, (base, positions) = Access.of(load.address), self._spread_out(load.address)
        if mask and not base.type.shape:
            base, positions, mask = *self._with_first_for_idle(access, mask), None
        result = Temp(load.result.type.shaped(self.shape), load.result.name, load.result.bounds)
        self.out.emit(s.Load(result, ops.offset(base, positions, access.element), mask))
        return result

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

    def _load_tile(self, group: interleaving.Group, first: s.Load) -> bool:
        access, stride = Access.of(first.address), self.widen.uniformity.stride(first.address)
        type = access.element.shaped(self.shape)
        results = [each.result for each in group.run_from(first, tiles.side(type))]
        if not stride or not results or (first.result in self.safe and any(each not in self.safe for each in results)):
            return False
        self._has_tiles = True
        self.widen.known |= zip(results, tiles.load(self.out, access.flat(), stride, type), strict=True)
        return True

    def _store(self, store: s.Store, mask: Value | None) -> Pattern:
        access, stride, value = Access.of(store.address), self._stride(store.address), self.widen(store.value)
        group = self._groups.get(store)
        if stride == 1:
            if self._has_tiles and not mask:
                # It goes to more rows at once than the processor will fetch ahead for.
                self.out.emit(s.Prefetch(ops.offset(access.flat(), const(I64, cost.PREFETCH_BYTES), U8)))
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
