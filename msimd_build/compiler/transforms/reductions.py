"""Turns the variables that a `foreach`, `parallel` or `workgroup` carries into reductions, or says why one is none."""

from dataclasses import replace

from msimd_build.compiler.analyses.recurrences import (
    Fold,
    Nested,
    Obstacle,
    Recurrences,
    Replacement,
    Update,
    recurrences,
)
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.builder import Builder
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.memory import origin_of
from msimd_build.compiler.ir.plain import redirected
from msimd_build.compiler.ir.reductions import as_update, by_reduction, identities
from msimd_build.compiler.ir.types import BOOL, I64, POINTER
from msimd_build.compiler.ir.values import Temp, Value
from msimd_build.compiler.ir.walk import contains, find, jumps_to, operands, rewrite, with_bodies, with_operands
from msimd_build.errors import Problem, UserError

# What a reduction keeps, in order: a variable, or None for its own bookkeeping.
Kept = tuple[Temp | None, ...]


def find_reductions(function: s.Function) -> s.Function:
    problems: list[Problem] = []

    def convert(loop: s.Statement) -> s.Body | None:
        if not isinstance(loop, s.For) or loop.kind == "range" or problems:
            return None
        if not loop.label.values:
            return [replace(loop, body=_without_back_edges(loop, loop.body))]
        if not jumps_to(loop.label, loop.body) and not contains(loop.body, s.Barrier, s.LaneOperation):
            return [replace(loop, kind="range")]  # its first iteration is sure to raise
        try:
            found = recurrences(loop)
            if isinstance(found, Obstacle):
                raise UserError(_explained(loop, found))
            return _Conversion(loop, found).statements()
        except UserError as mistake:
            problems.extend(mistake.problems)
            return None

    body = rewrite(function.body, convert)
    if problems:
        raise UserError(*problems)
    return replace(function, body=body)


def _explained(loop: s.For, obstacle: Obstacle) -> Problem:
    name, site = obstacle.variable.name, obstacle.site or loop.site
    assert site
    if obstacle.use == "too narrow":
        cause = f"'{name}' is {obstacle.variable.type}, which may not hold this value, so the order would matter"
        return site.problem(cause, f"give '{name}' the value's type, or convert the value before comparing it")
    is_flag = obstacle.variable.type.is_bool
    forms = f"`{name} |= …` or `{name} &= …`" if is_flag else f"`{name} += …` or `{name} = max({name}, …)`"
    return site.problem(
        f"'{name}' is {obstacle.use} here, so it would carry a value between iterations of the `{loop.kind}`",
        f"an outer variable can only be reduced, as in {forms}; "
        "use a new name for a value of one iteration, or `range` for a loop that must run in order",
    )


def _without_back_edges(loop: s.For, body: s.Body) -> s.Body:
    jumps = jumps_to(loop.label, body)
    return body if not jumps else body[:-1] if jumps == body[-1:] else [redirected(body, loop.label)]


class _Conversion:
    def __init__(self, loop: s.For, found: Recurrences) -> None:
        self.loop, self.holders = loop, found.versions.holders
        self.settled: dict[Value, Value] = {}  # tests that a `min` or `max` has taken over
        self.updates = {
            statement: [self._simplest(update, found) for update in updates]
            for statement, updates in found.updates.items()
        }
        self.kept: dict[s.Reduction, Kept] = {}
        self.reductions: dict[Temp, s.Reduction] = {}
        for updates in self.updates.values():
            for update in updates:
                self._declare(update)
        # The versions are still passed along, to no end. The next pass removes them.
        self.values = ops.Rewriter(self.settled | {each: const(each.type, 0) for each in loop.label.values})

    def _simplest(self, update: Update, found: Recurrences) -> Update:
        if isinstance(update, Replacement) and len(update.values) == 1 and update.test[0] not in found.checked:
            ((variable, key),) = update.values.items()
            if update.better[1] == "t" or not variable.type.is_float:
                self.settled[update.test[0]] = const(BOOL, update.test[1])
                op = "min" if update.better[0] == "l" else "max"
                return Fold(variable, op, ops.convert(key, variable.type), None, update.site)
        return update

    def _declare(self, update: Update) -> None:
        kept: Kept
        if isinstance(update, Fold):
            op, mode, better = update.op, update.mode, ""
            kept = (update.variable, None) if op.startswith("last") else (update.variable,)
        else:
            is_nested = isinstance(update, Nested)
            key, *others = filter(None, update.variables) if isinstance(update, Nested) else update.values
            inner = update.reduction if isinstance(update, Nested) else s.Reduction("best", (), None, update.better)
            op, mode, better = inner.op, inner.mode, inner.better
            bookkeeping = [None] * (not is_nested or len(inner.types) > 1)
            kept = (key, *bookkeeping, *sorted(others, key=self.loop.label.values.index))
        types = tuple(each.type if each else I64 if op == "best" else BOOL for each in kept)
        reduction = s.Reduction(op, types, mode, better)  # type: ignore[arg-type]
        for variable in filter(None, kept):
            if variable.type == POINTER:
                self._require_lasting(variable, update)
            known = self.reductions.setdefault(variable, reduction)
            if (known.op, known.better, self.kept.setdefault(known, kept)) != (op, better, kept):
                assert update.site
                raise UserError(
                    update.site.problem(
                        f"'{variable.name}' is reduced in two ways, so it would depend on the order of the iterations",
                        "use one kind of update for each variable, or `range` for a loop that must run in order",
                    )
                )

    def _require_lasting(self, array: Temp, update: Update) -> None:
        made_here = {origin_of(each.result) for each in find(self.loop.body, s.Allocate)}
        if not made_here.isdisjoint(origin_of(array).roots):
            assert update.site
            cause = f"'{array.name}' would keep an array that lasts for only one iteration of the `{self.loop.kind}`"
            remedy = "keep the iteration's index instead, and make the array again after the loop"
            raise UserError(update.site.problem(cause, remedy))

    def statements(self) -> s.Body:
        loop = self.loop
        ends = dict(zip(loop.label.values, zip(loop.initial, loop.results, strict=True), strict=True))
        initial: list[Value] = []
        results: list[Temp] = []
        for reduction, kept in self.kept.items():
            for variable, type in zip(kept, reduction.types, strict=True):
                start, result = (
                    ends.pop(variable) if variable else (const(type, -(type == I64)), Temp(type, "iteration"))
                )
                initial.append(start)
                results.append(result)
        body = _without_back_edges(loop, self._sequence(loop.body))
        reducing = replace(loop, label=s.Label(), body=body, reductions=tuple(self.kept))
        unchanged = [s.Let(result, start, site=loop.site) for start, result in ends.values()]
        return [replace(reducing, initial=tuple(initial), results=tuple(results)), *unchanged]

    def _sequence(self, body: s.Body) -> s.Body:
        out = Builder()
        for original in body:
            out.site, updates = original.site, self.updates.get(original, [])
            for update in updates:
                self._emit(out, update)
            if isinstance(original, s.Pin) and not self.holders.keys().isdisjoint(original.value.temps):
                continue
            statement = with_bodies(with_operands(original, self._with_peeks(out, original)), self._sequence)
            nested = [update for update in updates if isinstance(update, Nested)]
            if nested and isinstance(statement, s.For):
                self._emit_nested(out, statement, nested)
            else:
                out.emit(statement)
        return out.body

    def _with_peeks(self, out: Builder, statement: s.Statement) -> ops.Rewriter:
        """A test compares with the best that this lane or thread has seen."""
        held = dict.fromkeys(temp for value in operands(statement) for temp in self.holders if temp in value.temps)
        peeks: dict[Value, Value] = {}
        for temp in held:
            reduction = self.reductions.get(self.holders[temp])
            if reduction and reduction.op == "best" and self.kept[reduction][0] is self.holders[temp]:
                peeks[temp] = ops.convert(_peek(out, reduction), temp.type)
        if not peeks:
            return self.values
        return ops.Rewriter(self.settled | {each: const(each.type, 0) for each in self.loop.label.values} | peeks)

    def _emit(self, out: Builder, update: Update) -> None:
        if isinstance(update, Fold):
            reduction = self.reductions[update.variable]
            out.emit(s.Reduce(reduction, as_update(reduction, update.term), site=update.site))
        elif isinstance(update, Replacement):
            self._emit_best(out, update.values)

    def _emit_best(self, out: Builder, values: dict[Temp, Value]) -> None:
        reduction = self.reductions[next(iter(values))]
        kept = (ops.convert(values[each], each.type) if each else self.loop.index for each in self.kept[reduction])
        out.emit(s.Reduce(reduction, tuple(kept)))

    def _emit_nested(self, out: Builder, loop: s.For, updates: list[Nested]) -> None:
        """The inner loop starts afresh, and its result is one update."""
        initial, results = dict(by_reduction(loop, loop.initial)), dict(by_reduction(loop, loop.results))
        outer = {inner: self.reductions[next(filter(None, variables))] for inner, variables, _ in updates}
        for inner in outer:
            is_best = inner.op == "best"
            fresh = [_peek(out, outer[inner]), const(I64, -1)] if is_best else []
            initial[inner] = (*fresh, *identities(inner)[len(fresh) :])
        out.emit(replace(loop, initial=tuple(value for values in initial.values() for value in values)))
        for inner, variables, _ in updates:
            if inner.op != "best":
                out.emit(s.Reduce(outer[inner], results[inner]))
                continue
            with out.when(ops.ge(results[inner][1], 0)):
                self._emit_best(
                    out, {each: result for each, result in zip(variables, results[inner], strict=True) if each}
                )


def _peek(out: Builder, reduction: s.Reduction) -> Temp:
    out.emit(s.Peek(result := Temp(reduction.type, "best"), reduction))
    return result
