"""Emits a function's statements. A mistake is recorded and its statement skipped, so that the next is checked too."""

import ast
import builtins
from collections.abc import Callable
from typing import Any

from msimd_build.compiler.frontend import advice, assignment, limits, loops, merging, reductions
from msimd_build.compiler.frontend.expressions import condition, evaluate
from msimd_build.compiler.frontend.frame import Frame, Reported, escape
from msimd_build.compiler.frontend.merging import RESULT
from msimd_build.compiler.frontend.operands import Broken, Builtin, Literal, Nothing, Operand, Text
from msimd_build.compiler.frontend.promotion import truth
from msimd_build.compiler.frontend.source import assigned_names
from msimd_build.compiler.tree import ops
from msimd_build.compiler.tree import statements as s
from msimd_build.compiler.tree.values import Value
from msimd_build.errors import UserError, error


def suite(frame: Frame, nodes: list[ast.stmt]) -> bool:
    """Says whether control can reach the end. Code that it cannot reach is left out."""
    for node in nodes:
        frame.unit.grow()
        if len(frame.unit.problems) >= limits.MISTAKES:
            break
        before = dict(frame.variables) if isinstance(node, ast.If | ast.For | ast.While) else frame.variables
        try:
            with frame.at(node):
                handler = _HANDLERS.get(type(node))
                if handler is None:
                    raise advice.unsupported(node)
                if not reductions.try_reduce(frame, node) and handler(frame, node) is False:
                    return False
        except (UserError, Reported) as mistake:
            frame.unit.problems += mistake.problems if isinstance(mistake, UserError) else ()
            frame.variables = before | dict.fromkeys(assigned_names([node]), Broken())
            if any(isinstance(part, ast.Return) for part in ast.walk(node)):
                frame.returns.append(merging.leave(frame, {RESULT: Broken()}))
            if isinstance(node, ast.Raise):
                return False
    return True


def _if(frame: Frame, node: ast.If) -> bool:
    test = node.test
    unlikely = frame.in_library and isinstance(test, ast.Call) and evaluate(frame, test.func) == Builtin("unlikely")
    outcome = condition(frame, test.args[0] if unlikely and isinstance(test, ast.Call) else test)
    if isinstance(outcome, Literal):
        return suite(frame, node.body if outcome.number else node.orelse)
    before, size = dict(frame.variables), frame.unit.size
    with frame.unit.collect() as then:
        then_goes_on = suite(frame, node.body)
    after_then, frame.variables = frame.variables, before
    with frame.unit.collect() as otherwise:
        otherwise_goes_on = suite(frame, node.orelse)
    branch = s.If(outcome.value, then, otherwise, unlikely)
    if then_goes_on and otherwise_goes_on:
        frame.variables = merging.branch(frame, branch, (after_then, frame.variables), frame.unit.size - size)
    elif then_goes_on:
        frame.emit(s.If(ops.not_(outcome.value), otherwise))
        frame.unit.emit(*then)
        frame.variables = after_then
    else:
        frame.emit(s.If(outcome.value, then, unlikely=unlikely))
        frame.unit.emit(*otherwise)
    return then_goes_on or otherwise_goes_on


def _jump(frame: Frame, node: ast.Break | ast.Continue) -> bool:
    if not frame.loops:
        raise error("this is outside any loop")
    loop = frame.loops[-1]
    edges = loop.breaks if isinstance(node, ast.Break) else loop.continues
    if edges is None:
        raise error(
            f"`break` cannot leave a `{loop.name}`, whose iterations run at the same time",
            "use `range`, or find the first match by a reduction: `if found: first = min(first, i)`",
        )
    edges.append(merging.leave(frame, frame.variables))
    return False


def _return(frame: Frame, node: ast.Return) -> bool:
    if spread := next((loop for loop in frame.loops if loop.breaks is None), None):
        raise error(
            f"`return` cannot leave a `{spread.name}`, whose iterations run at the same time",
            "use `range`, or reduce into a variable and return it after the loop",
        )
    give(frame, evaluate(frame, node.value) if node.value else Nothing())
    return False


def give(frame: Frame, operand: Operand) -> None:
    assert frame.definition
    if wanted := frame.definition.returns:
        operand = assignment.conformed(frame, operand, wanted, f"the result of {frame.definition.name}()")
    frame.returns.append(merging.leave(frame, {RESULT: operand}))


def _raise_unless(frame: Frame, outcome: Value, exception: str, message: ast.expr | None) -> None:
    """The author's own message arrives as it is, as it would from Python."""
    match message and evaluate(frame, message):
        case None:
            frame.check(outcome, exception, "raised here")
        case Text(text):
            frame.require(outcome, s.Fault(exception, escape(text)))
        case _:
            raise error("a kernel's message must be a plain string", "leave the values out of it")


def _assert(frame: Frame, node: ast.Assert) -> bool:
    _raise_unless(frame, truth(condition(frame, node.test)), "AssertionError", node.msg)
    return True


def _raise(frame: Frame, node: ast.Raise) -> bool:
    match node.exc:
        case ast.Name(name) | ast.Call(ast.Name(name), [] | [_], []) if not node.cause and _is_plain_exception(name):
            message = node.exc.args[0] if isinstance(node.exc, ast.Call) and node.exc.args else None
            _raise_unless(frame, ops.FALSE, name, message)
            return False
    raise error("a kernel can raise only a built-in exception", 'write `raise ValueError("text")`')


def _is_plain_exception(name: str) -> bool:
    found = getattr(builtins, name, None)
    return (
        isinstance(found, type)
        and issubclass(found, Exception)
        and not issubclass(found, UnicodeError | ExceptionGroup)
    )


def _expression(frame: Frame, node: ast.Expr) -> None:
    if not isinstance(node.value, ast.Constant):
        evaluate(frame, node.value)


# A handler returns False if control never goes on to the next statement.
_HANDLERS: dict[type[ast.stmt], Callable[[Frame, Any], bool | None]] = {
    ast.Assign: assignment.assign,
    ast.AnnAssign: assignment.annotated,
    ast.AugAssign: assignment.augmented,
    ast.Expr: _expression,
    ast.Pass: lambda frame, node: None,
    ast.If: _if,
    ast.For: lambda frame, node: loops.for_loop(frame, node, suite),
    ast.While: lambda frame, node: loops.while_loop(frame, node, suite),
    ast.Break: _jump,
    ast.Continue: _jump,
    ast.Return: _return,
    ast.Assert: _assert,
    ast.Raise: _raise,
}
