"""Reading and assigning a function's variables."""

import ast

from msimd_build.compiler.frontend import arrays, lists, variants
from msimd_build.compiler.frontend.frame import Frame, Unreachable
from msimd_build.compiler.frontend.iterations import Iteration
from msimd_build.compiler.frontend.joining import reassigned
from msimd_build.compiler.frontend.operands import (
    Conflict,
    List,
    Number,
    Operand,
    Premature,
    Scalar,
    Unset,
    View,
    parts,
)
from msimd_build.compiler.frontend.promotion import declared
from msimd_build.compiler.frontend.scopes import assignments
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.values import Temp
from msimd_build.errors import Problem, UserError, error


def read(frame: Frame, owner: Frame, node: ast.Name) -> Operand:
    """It is a mistake to read a variable that no earlier line assigns, unless a loop comes back with it set."""
    assert owner.definition
    name, held = node.id, owner.variables.get(node.id, Unset())
    if isinstance(held, Conflict):
        raise UserError(held.problem)
    if not isinstance(held, Unset):
        return if_set(frame, name, held)
    targets = (target for line in owner.definition.node.body for each, target in assignments(line) if each == name)
    if any(target.lineno < node.lineno for target in targets):
        raise Unreachable(_unbound(name))
    raise Premature(Problem(f"'{name}' is read before it is set", "give it a value first"))


def if_set(frame: Frame, name: str, held: Operand) -> Operand:
    if not variants.may_be(held, Unset()):
        return held
    frame.require(ops.not_(variants.when(held, Unset())), _unbound(name))
    return variants.without(held, Unset())


def _unbound(name: str) -> s.Fault:
    return s.Fault("UnboundLocalError", f"'{name}' has not been set")


def bind(frame: Frame, name: str, operand: Operand) -> None:
    if name in frame.declared:
        operand = declared(variants.present(frame, operand), frame.declared[name], f"'{name}'")
    elif isinstance(operand, Number):
        operand = reassigned(frame.variables.get(name), operand)
    if isinstance(operand, Scalar) and operand.value.op != "const":
        frame.emit(s.Pin(operand.value))
    elif not frame.is_generic:
        refuse_iterator(operand, "kept in a variable")
        pointer = (
            operand.pointer if isinstance(operand, View) else operand.header if isinstance(operand, List) else None
        )
        if isinstance(pointer, Temp) and pointer.name in (arrays.UNNAMED, lists.UNNAMED):
            pointer.name = name
    frame.variables[name] = operand


def refuse_iterator(operand: Operand, use: str) -> None:
    if any(isinstance(each, Iteration) for each in parts(operand)):
        raise error(f"an iterator cannot be {use}", "loop over it at once, or put its items in a `list(…)`")
