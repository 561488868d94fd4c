"""Turns a store on each arm of a branch into one store after it, which then needs no mask."""

from dataclasses import replace

from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.values import Temp
from msimd_build.compiler.ir.walk import rewrite


def merge_stores(function: s.Function) -> s.Function:
    return replace(function, body=rewrite(function.body, _merge))


def _merge(statement: s.Statement) -> s.Body | None:
    match statement:
        case s.If(_, [*then, s.Store() as yes], [*otherwise, s.Store() as no]) if yes.address is no.address:
            label = s.Label((Temp(yes.value.type, "stored"),))
            then, otherwise = [*then, s.Jump(label, (yes.value,))], [*otherwise, s.Jump(label, (no.value,))]
            branch = replace(statement, then=then, otherwise=otherwise)
            return [s.Block(label, [branch], site=statement.site), replace(yes, value=label.values[0])]
    return None
