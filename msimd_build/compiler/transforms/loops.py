"""Makes loops plain: a `Loop` with one back edge, which is its last statement."""

from dataclasses import replace

from msimd_build.compiler.tree import ops
from msimd_build.compiler.tree import statements as s
from msimd_build.compiler.tree.types import I64
from msimd_build.compiler.tree.values import Value, temp
from msimd_build.compiler.tree.walk import rewrite, walk


def plain_loops(body: s.Body) -> s.Body:
    return rewrite(body, lambda statement: [plain(statement)] if isinstance(statement, s.For | s.Loop) else None)


def plain(loop: s.For | s.Loop) -> s.Loop:
    body, following = _up_to_back_edge(loop)
    if isinstance(loop, s.Loop):
        return replace(loop, body=[*body, s.Jump(loop.label, following)])
    # The index's bounds hold only once the test has passed, so the counter is another temp.
    counter = temp(I64, loop.index.detail.name)
    label = s.Label((counter, *loop.label.values))
    head: s.Body = [s.If(ops.ge(counter, loop.stop), loop.done, site=loop.site), s.Let(loop.index, counter)]
    repeat = s.Jump(label, (ops.add(counter, 1), *following), site=loop.site)
    return s.Loop(label, (loop.start, *loop.initial), [*head, *body, repeat], loop.final, site=loop.site)


def _up_to_back_edge(loop: s.For | s.Loop) -> tuple[s.Body, tuple[Value, ...]]:
    """The body without its back edges, and the values for the next iteration."""
    jumps = [each for each in walk(loop.body) if isinstance(each, s.Jump) and each.label is loop.label]
    if jumps and jumps == loop.body[-1:]:
        return loop.body[:-1], jumps[0].values
    block = redirected(loop.body, loop.label)
    return [block], block.label.values


def redirected(body: s.Body, label: s.Label) -> s.Block:
    """A block that the body's jumps to `label` leave instead."""
    inner = s.Label(tuple(temp(value.type, value.detail.name) for value in label.values))

    def redirect(statement: s.Statement) -> s.Body | None:
        return [replace(statement, label=inner)] if isinstance(statement, s.Jump) and statement.label is label else None

    return s.Block(inner, rewrite(body, redirect))
