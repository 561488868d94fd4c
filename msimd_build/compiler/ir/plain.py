"""Makes loops plain: a `Loop` with one back edge, which is its last statement."""

from dataclasses import replace

from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.types import I64
from msimd_build.compiler.ir.values import Temp, Value
from msimd_build.compiler.ir.walk import jumps_to, rewrite, rewrite_values, terminates, with_bodies


def lower_loops(function: s.Function) -> s.Function:
    return replace(function, body=plain_loops(function.body))


def plain_loops(body: s.Body) -> s.Body:
    body = [with_bodies(statement, plain_loops) for statement in body]
    match body:
        case [*before, s.For() as loop, s.Jump() as jump]:
            # Leaving by that jump saves a label, which lanes would have to wait at.
            done = rewrite_values([jump], ops.Rewriter(dict(zip(loop.results, loop.label.values, strict=True))))
            return [*map(plain, before), _counting(loop, done)]
    return list(map(plain, body))


def plain(statement: s.Statement) -> s.Statement:
    """A loop itself, leaving those inside it as they are."""
    if isinstance(statement, s.Loop):
        body, following = up_to_back_edge(statement)
        return replace(statement, body=[*body, s.Jump(statement.label, following)])
    if isinstance(statement, s.For):
        end = s.Label(statement.results)
        return s.Block(end, [_counting(statement, [s.Jump(end, statement.label.values)])], site=statement.site)
    return statement


def _counting(loop: s.For, done: s.Body) -> s.Loop:
    body, following = up_to_back_edge(loop)
    # The index's bounds hold only once the test has passed, so the counter is another temp.
    counter = Temp(I64, loop.index.name)
    label = s.Label((counter, *loop.label.values))
    head: s.Body = [s.If(ops.ge(counter, loop.stop), done, site=loop.site), s.Let(loop.index, counter)]
    repeat = s.Jump(label, (ops.add(counter, 1), *following), site=loop.site)
    return s.Loop(label, (loop.start, *loop.initial), [*head, *body, repeat], loop.final, site=loop.site)


def up_to_back_edge(loop: s.For | s.Loop) -> tuple[s.Body, tuple[Value, ...]]:
    """The body without its back edges, and the values for the next iteration."""
    jumps = jumps_to(loop.label, loop.body)
    if jumps and jumps == loop.body[-1:]:
        return loop.body[:-1], jumps[0].values
    if not jumps and not loop.label.values and isinstance(loop, s.For) and not terminates(loop.body):
        return loop.body, ()
    block = redirected(loop.body, loop.label)
    return [block], block.label.values


def redirected(body: s.Body, label: s.Label) -> s.Block:
    """A block that the body's jumps to `label` leave instead."""
    inner = s.Label(tuple(value.another() for value in label.values))

    def redirect(statement: s.Statement) -> s.Body | None:
        return [replace(statement, label=inner)] if isinstance(statement, s.Jump) and statement.label is label else None

    return s.Block(inner, rewrite(body, redirect))
