"""Sends a jump straight to the label that it would only be passed on to, so that an `elif` chain needs just one."""

from dataclasses import replace

from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.walk import with_bodies, with_operands


def thread_jumps(function: s.Function) -> s.Function:
    onward: dict[s.Label, s.Jump] = {}

    def final(jump: s.Jump) -> s.Jump:
        if jump.label not in onward:
            return jump
        return with_operands(onward[jump.label], ops.Rewriter(dict(zip(jump.label.values, jump.values, strict=True))))

    def visit(body: s.Body) -> s.Body:
        match body:
            case [*before, s.Block(label, inner, serial=False), s.Jump() as jump] if _only_passes_on(jump, label):
                onward[label] = final(jump)
                return visit(before + inner)
        return [final(each) if isinstance(each, s.Jump) else with_bodies(each, visit) for each in body]

    return replace(function, body=visit(function.body))


def _only_passes_on(jump: s.Jump, label: s.Label) -> bool:
    """A block with values cannot run off its end. Each copy of the jump is to compute nothing."""
    return bool(label.values) and all(not value.args for value in jump.values)
