"""Moves the body of each `parallel` into a task for the thread pool, with an inspector unless it is proved independent.

A loop with reductions is cut into at most 256 equal chunks, by its length alone. Each chunk reduces in order into
a slot of its own, and the slots are combined in order, so the bits do not depend on the number of threads.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from msimd_build.compiler.analyses.candidates import may_start_afresh
from msimd_build.compiler.analyses.independence import independence
from msimd_build.compiler.analyses.work import nanoseconds
from msimd_build.compiler.cost import general as cost
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.builder import Builder
from msimd_build.compiler.ir.cloning import Cloner
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.reductions import accumulated, by_reduction, combine, fresh_start, results_from
from msimd_build.compiler.ir.types import I64
from msimd_build.compiler.ir.values import Temp, Value, subvalues
from msimd_build.compiler.ir.walk import all_operands, defined_in, rewrite
from msimd_build.compiler.transforms.inspection import DEPENDENT, inspect

_CHUNKS = 256

_Cells = dict[s.Reduction, list[s.Cell]]


def outline_tasks(function: s.Function) -> s.Function:
    def outline(statement: s.Statement) -> s.Body | None:
        if isinstance(statement, s.For) and statement.kind == "parallel":
            return _fork(statement, function)
        return None

    return replace(function, body=rewrite(function.body, outline))


def release_gil(function: s.Function) -> s.Function:
    """The entry does so first, if the call looks like taking long."""
    is_long = ops.gt(nanoseconds(function.body, unknown_trips=1e9), cost.TINY_NANOSECONDS)
    return replace(function, body=[s.If(is_long, [s.Detach()]), *function.body])


def _fork(loop: s.For, function: s.Function) -> s.Body:
    out = Builder()
    out.site = loop.site
    first, last = (Temp(I64, name, (0, I64.highest)) for name in ("first", "last"))
    slots = {result: out.reserve(result.type, _CHUNKS) for result in loop.results}
    size = ops.add(ops.quot(ops.maximum(ops.sub(loop.count, 1), 0), _CHUNKS), 1) if loop.reductions else ops.ONE
    chunks = ops.select(ops.gt(loop.count, 0), ops.add(ops.quot(ops.sub(loop.count, 1), size), 1), 0)
    afresh = may_start_afresh(loop)
    with out.collect() as task:
        if loop.reductions:
            interval = out.cell(const(I64, cost.FIRST_POLL_INTERVAL))
            with out.count(first, last) as chunk:
                cells = _starts(out, loop, chunk, slots, afresh)
                for result, value in zip(
                    loop.results, _run_chunk(out, loop, chunk, size, interval, cells), strict=True
                ):
                    out.store(ops.offset(slots[result], chunk, result.type), value)
        else:
            with out.count(first, last, loop.index):
                out.emit(*loop.body)
    with out.collect() as inspector:
        out.emit(*[s.Check(afresh, DEPENDENT)] * (afresh is not ops.TRUE))
        inspect(out, loop, independence(loop), ops.mul(first, size), loop.count)
    captured = _captured([*task, *inspector], first, last)
    outlined = [
        _outlined(replace(function, name=f"{function.name}.{name}", body=body), first, last, captured) if body else None
        for name, body in (("task", task), ("inspector", inspector))
    ]
    assert outlined[0]
    work = ops.convert(nanoseconds([loop], cost.TYPICAL_TRIPS), I64)
    out.emit(s.Fork(outlined[0], outlined[1], captured, chunks if loop.reductions else loop.count, work))
    totals = {each: [out.cell(value) for value in initial] for each, initial in by_reduction(loop, loop.initial)}
    for reduction, results in by_reduction(loop, loop.results):
        with out.count(ops.ZERO, chunks) as chunk:
            partial = _outcome(out, results, slots, chunk)
            out.set_all(totals[reduction], combine(reduction, out.get_all(totals[reduction]), partial))
    return [*out.body, *results_from(loop, totals)]


def _captured(body: s.Body, *own: Temp) -> tuple[Value, ...]:
    """The temps from outside, and the maths functions of those alone, which are too dear to compute again."""
    local = defined_in(body).union(own)

    def is_outside(value: Value) -> bool:
        return value.op in ("temp", "library") and local.isdisjoint(value.temps)

    roots = all_operands(body)
    reached = [*roots, *(arg for value in subvalues(roots, is_outside) for arg in value.args)]
    return tuple(dict.fromkeys(filter(is_outside, reached)))


def _outlined(function: s.Function, first: Temp, last: Temp, captured: tuple[Value, ...]) -> s.Function:
    outside = [first, last, *captured]
    parameters = [each.another() if isinstance(each, Temp) else Temp(each.type) for each in outside]
    pairs: dict[Value, Value] = dict(zip(outside, parameters, strict=True))
    unaliased = frozenset(new for old, new in zip(outside, parameters, strict=True) if old in function.unaliased)
    return s.Function(function.name, tuple(parameters), Cloner(pairs).body(function.body), unaliased=unaliased)


def _starts(out: Builder, loop: s.For, chunk: Value, slots: dict[Temp, Value], afresh: Value) -> _Cells:
    """Unless they may start `afresh`, chunks run in order, and each takes the best so far from the one before."""
    starts = by_reduction(loop, loop.initial)
    cells = {each: [out.cell(value) for value in fresh_start(each, initial)] for each, initial in starts}
    with out.when(ops.and_(ops.not_(afresh), ops.gt(chunk, 0))):
        for reduction, results in by_reduction(loop, loop.results):
            if reduction.op == "best":
                out.set_all(cells[reduction], _outcome(out, results, slots, ops.sub(chunk, 1)))
    return cells


def _outcome(out: Builder, results: Sequence[Temp], slots: dict[Temp, Value], chunk: Value) -> list[Value]:
    return [out.load(result.type, ops.offset(slots[result], chunk, result.type)) for result in results]


def _run_chunk(out: Builder, loop: s.For, chunk: Value, size: Value, interval: s.Cell, cells: _Cells) -> list[Value]:
    """Returns the chunk's share of each result."""
    start = ops.mul(chunk, size)
    stop = ops.add(start, ops.minimum(size, ops.sub(loop.count, start)))
    with _polling(out, start, stop, interval) as (low, high), out.count(low, high, loop.index):
        out.emit(*accumulated(loop.body, cells))
    return [value for held in cells.values() for value in out.get_all(held)]


@contextmanager
def _polling(out: Builder, start: Value, stop: Value, interval: s.Cell) -> Iterator[tuple[Value, Value]]:
    """A chunk may take hours, so it runs `interval` iterations at a time and looks for Ctrl-C in between."""
    following = out.cell(start)
    with out.loop() as again:
        low, length = out.get(following), out.get(interval)
        high = ops.add(low, ops.minimum(length, ops.sub(stop, low)))
        yield low, high
        with out.when(ops.lt(high, stop)):
            out.emit(s.PollInterrupt(allowed := Temp(I64), length))
            out.set_all([following, interval], [high, allowed])
            out.jump_if(ops.gt(allowed, 0), again)
