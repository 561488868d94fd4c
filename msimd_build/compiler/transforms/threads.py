"""Moves the body of each `parallel` into a task for the thread pool.

A loop with reductions is cut into at most 256 equal chunks, by its length alone. Each chunk reduces in order into
a slot of its own, and the slots are combined in order, so the bits do not depend on the number of threads.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from msimd_build.compiler.analyses.work import nanoseconds
from msimd_build.compiler.tree import ops
from msimd_build.compiler.tree import statements as s
from msimd_build.compiler.tree.builder import Builder
from msimd_build.compiler.tree.folding import const
from msimd_build.compiler.tree.reductions import accumulated, combine, fresh_start, with_initial
from msimd_build.compiler.tree.types import I64
from msimd_build.compiler.tree.values import Value, subvalues, temp
from msimd_build.compiler.tree.walk import all_operands, defined_in, rewrite

_CHUNKS = 256
_FIRST_STRETCH = 64
_UNKNOWN_TRIPS = 32


def outline_tasks(function: s.Function) -> s.Function:
    def outline(statement: s.Statement) -> s.Body | None:
        if isinstance(statement, s.Spread) and statement.kind == "parallel":
            return _fork(statement, function)
        return None

    return replace(function, body=rewrite(function.body, outline))


def _fork(loop: s.Spread, function: s.Function) -> s.Body:
    out = Builder()
    out.site = loop.site
    first, last = temp(I64, "first", (0, 2**63 - 1)), temp(I64, "last", (0, 2**63 - 1))
    work = ops.convert(nanoseconds([loop], _UNKNOWN_TRIPS), I64)
    slots = {result: out.reserve(result.type, _CHUNKS) for each in loop.reductions for result in each.results}
    size = ops.add(ops.quot(ops.maximum(ops.sub(loop.count, 1), 0), _CHUNKS), 1)
    chunks = ops.select(ops.gt(loop.count, 0), ops.add(ops.quot(ops.sub(loop.count, 1), size), 1), 0)
    with out.collect() as body:
        if loop.reductions:
            stretch = out.cell(const(I64, _FIRST_STRETCH))
            with out.count(first, last) as chunk:
                for result, value in _run_chunk(out, loop, ops.mul(chunk, size), size, stretch).items():
                    out.store(_slot(slots[result], chunk, result), value)
        else:
            with out.count(first, last, loop.index):
                out.emit(*loop.body)
    local = defined_in(body) | {first.detail, last.detail}
    captured = tuple(each for each in subvalues(all_operands(body)) if each.op == "temp" and each.detail not in local)
    task = s.Function(function.symbol, (first, last, *captured), body, unaliased=function.unaliased)
    out.emit(s.Fork(task, captured, chunks if loop.reductions else loop.count, work))
    for reduction, initial in with_initial(loop):
        cells = [out.cell(value) for value in initial]
        with out.count(ops.ZERO, chunks) as chunk:
            partial = [out.load(result.type, _slot(slots[result], chunk, result)) for result in reduction.results]
            out.set_all(cells, combine(reduction, out.get_all(cells), partial))
        out.emit(*(s.Get(result, cell) for result, cell in zip(reduction.results, cells, strict=True)))
    return out.body


def _slot(slots: Value, chunk: Value, result: Value) -> Value:
    return ops.offset(slots, chunk, result.type)


def _run_chunk(out: Builder, loop: s.Spread, start: Value, size: Value, stretch: s.Cell) -> dict[Value, Value]:
    """Returns the chunk's share of each result."""
    cells = {each: [out.cell(value) for value in fresh_start(each, initial)] for each, initial in with_initial(loop)}
    stop = ops.add(start, ops.minimum(size, ops.sub(loop.count, start)))
    with _in_stretches(out, start, stop, stretch) as (low, high), out.count(low, high, loop.index):
        out.emit(*accumulated(loop.body, cells))
    return {
        result: out.get(cell) for each, held in cells.items() for result, cell in zip(each.results, held, strict=True)
    }


@contextmanager
def _in_stretches(out: Builder, start: Value, stop: Value, stretch: s.Cell) -> Iterator[tuple[Value, Value]]:
    """A chunk may take hours, so it pauses for Ctrl-C. `stretch` holds how many iterations to run without a pause."""
    following = out.cell(start)
    with out.loop() as again:
        low, length = out.get(following), out.get(stretch)
        high = ops.add(low, ops.minimum(length, ops.sub(stop, low)))
        yield low, high
        with out.when(ops.lt(high, stop)):
            out.emit(s.Pace(allowed := temp(I64), length))
            out.set_all([following, stretch], [high, allowed])
            out.jump_if(ops.gt(allowed, 0), again)
