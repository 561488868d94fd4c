"""Keeps an element that an inner loop updates, as in `out[i] += a[i, j]`, in a variable for as long as that loop runs.

It is for a version in lanes. If such a version stops at a check, it has stored nothing, and the source's loop then
leaves the partial sum that Python would.
"""

from dataclasses import replace
from functools import partial

from msimd_build.compiler.analyses.elements import may_be_one_element
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.builder import Builder
from msimd_build.compiler.ir.values import Temp, Value
from msimd_build.compiler.ir.walk import defined_in, escapes, find, terminates, walk, with_bodies, with_operands
from msimd_build.compiler.loops.forms import is_movable, outermost_first
from msimd_build.compiler.loops.searches import with_loads_checked


def promoted(outer: s.For) -> s.For:
    def promote(loop: s.For) -> s.Body | None:
        local, accesses = defined_in([loop]), [each for each in walk(loop.body) if isinstance(each, s.Load | s.Store)]
        for address in dict.fromkeys(each.address for each in find(loop.body, s.Store)):
            is_alone = all(x.address is address or not may_be_one_element(x.address, address) for x in accesses)
            if is_alone and local.isdisjoint(address.temps) and _can_carry(loop):
                return outermost_first(_in_variable(loop, address), promote)
        return None

    return replace(outer, body=outermost_first(outer.body, promote))


def _can_carry(loop: s.For) -> bool:
    are_plain = all(each.kind == "range" for each in find([loop], s.For)) and not find(loop.body, s.Loop)
    return are_plain and is_movable(loop.body) and not escapes([loop])


def _in_variable(loop: s.For, address: Value) -> s.Body:
    (store, *_), out = (each for each in find(loop.body, s.Store) if each.address is address), Builder()
    out.site, first = store.site, Temp(store.value.type)
    out.emit(*with_loads_checked([s.Load(first, address, site=store.site)]))
    last = _Carrier(out, address).add([loop], first)
    # The source may never have stored, and then the element may be another thread's.
    with out.when(ops.ne(*(_bits(each) for each in (first, last)))):
        out.store(address, last)
    return out.body


def _bits(value: Value) -> Value:
    return ops.bitcast(value, value.type.as_unsigned()) if value.type.is_float else value


class _Carrier:
    """Copies code, and passes the element's value along wherever control goes."""

    def __init__(self, out: Builder, address: Value) -> None:
        self.out, self.address, self.values = out, address, ops.Rewriter()
        self.labels: dict[s.Label, s.Label] = {}

    def add(self, body: s.Body, held: Value) -> Value:
        """Gives the value at the body's end."""
        for source in body:
            match statement := with_operands(source, self.values):
                case s.Load(result, self.address):
                    self.values.known[result] = held
                case s.Store(self.address, value):
                    held = self.out.shallow(value)
                case s.Jump(label, values) if label in self.labels:
                    self.out.jump(self.labels[label], *values, held)
                case _ if self._stores_and_goes_on(statement):
                    held = self._through(statement, held)
                case _:
                    self.out.emit(with_bodies(statement, partial(self._closed, held=held, end=None)))
        return held

    def _stores_and_goes_on(self, statement: s.Statement) -> bool:
        """An `if` whose arms all jump away has no end at which to take up the value."""
        is_left = isinstance(statement, s.If) and terminates([statement])
        return not is_left and any(each.address is self.address for each in find([statement], s.Store))

    def _through(self, statement: s.Statement, before: Value) -> Value:
        after = Temp(before.type)
        if isinstance(statement, s.If):
            end = s.Label((after,))
            self.out.emit(s.Block(end, [with_bodies(statement, lambda arm: self._closed(arm, before, end))]))
        elif isinstance(statement, s.Block):
            end = self.labels[statement.label] = s.Label((*statement.label.values, after))
            self.out.emit(replace(statement, label=end, body=self._closed(statement.body, before, end)))
        else:
            assert isinstance(statement, s.For)
            label = self.labels[statement.label] = s.Label((*statement.label.values, held := after.another()))
            body, initial = self._closed(statement.body, held, label), (*statement.initial, before)
            self.out.emit(
                replace(statement, label=label, body=body, initial=initial, results=(*statement.results, after))
            )
        return after

    def _closed(self, body: s.Body, held: Value, end: s.Label | None) -> s.Body:
        with self.out.collect() as copy:
            held = self.add(body, held)
            if end and not terminates(copy):
                self.out.jump(end, held)
        return copy
