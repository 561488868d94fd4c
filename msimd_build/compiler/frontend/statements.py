"""Emits a function's statements. A mistake is recorded and its statement skipped, so that the next is checked too."""

import ast
import builtins
from collections.abc import Callable
from typing import Any

from msimd_build.compiler.frontend import (
    advice,
    assignment,
    closures,
    limits,
    loops,
    merging,
    messages,
    variables,
    variants,
)
from msimd_build.compiler.frontend.expressions import annotation, condition, evaluate, optional
from msimd_build.compiler.frontend.frame import Frame, Reported
from msimd_build.compiler.frontend.joining import RESULT
from msimd_build.compiler.frontend.liveness import liveness
from msimd_build.compiler.frontend.operands import Broken, ExceptionClass, Literal, Nothing, Operand
from msimd_build.compiler.frontend.promotion import truth
from msimd_build.compiler.frontend.scopes import assigned_names, own_nodes
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.nests import left_plain
from msimd_build.compiler.ir.values import Value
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
                if not merging.attempt(frame, lambda: handler(frame, node) is not False):  # noqa: B023
                    return False
        except (UserError, Reported) as mistake:
            if frame.is_generic:
                raise
            frame.unit.problems += mistake.problems if isinstance(mistake, UserError) else ()
            frame.variables = before | dict.fromkeys(assigned_names([node]), Broken())
            if any(isinstance(part, ast.Return | ast.Yield | ast.YieldFrom) for part in own_nodes([node])):
                frame.returns.append(merging.leave(frame, {RESULT: Broken()}))
            if isinstance(node, ast.Raise):
                return False
    return True


def _if(frame: Frame, node: ast.If) -> bool:
    test = node.test
    unlikely = frame.in_library and isinstance(test, ast.Call) and ast.unparse(test.func) == "unlikely"
    outcome = condition(frame, test.args[0] if unlikely and isinstance(test, ast.Call) else test)
    if isinstance(outcome, Literal):
        return suite(frame, node.body if outcome.number else node.orelse)
    assert frame.definition
    yes = merging.arm(frame, outcome.value, True, lambda: Nothing() if suite(frame, node.body) else None)
    no = merging.arm(frame, outcome.value, False, lambda: Nothing() if suite(frame, node.orelse) else None)
    if unlikely and frame.is_generic:
        yes.code[:] = left_plain(yes.code)
    live = liveness(frame.definition.node).after[node]
    return merging.branch(frame, outcome.value, yes, no, live, unlikely) is not None


def _define(frame: Frame, node: ast.FunctionDef) -> None:
    if node.decorator_list:
        with frame.at(node.decorator_list[0]):
            raise error("a nested function takes no decorator", "leave it out, since the kernel compiles this too")
    formals = closures.formals(frame, node.args, optional, annotation)
    returns = annotation(frame, node.returns) if node.returns else None
    variables.bind(frame, node.name, closures.Closure(frame, node, formals, returns))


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
    if loop := next((each for each in frame.loops if each.breaks is None), None):
        raise error(
            f"`return` cannot leave a `{loop.name}`, whose iterations run at the same time",
            "use `range`, or reduce into a variable and return it after the loop",
        )
    give(frame, optional(frame, node.value) if node.value else Nothing())
    return False


def give(frame: Frame, operand: Operand) -> None:
    assert frame.definition
    if not frame.is_generic:
        variables.refuse_iterator(operand, "returned")
    if wanted := frame.definition.returns:
        operand = assignment.conformed(frame, operand, wanted, f"the result of {frame.definition.name}()")
    frame.returns.append(merging.leave(frame, {RESULT: operand}))


def _raise_unless(frame: Frame, outcome: Value, exception: str, message: ast.expr | None) -> None:
    """The author's own message arrives as it is, as it would from Python."""
    if message is None:
        frame.check(outcome, exception, "raised here")
        return

    def fail(unless: Value) -> None:
        text = messages.as_message(messages.formatted(evaluate(frame, message)))
        frame.require(unless, s.Fault(exception, text.template, text.values, is_verbatim=True))

    if isinstance(message, ast.Constant) or outcome is ops.FALSE:
        fail(outcome)
    else:
        frame.emit(s.If(ops.not_(outcome), merging.arm(frame, outcome, False, lambda: fail(ops.FALSE)).code))


def _assert(frame: Frame, node: ast.Assert) -> bool:
    test = condition(frame, node.test)
    _raise_unless(frame, truth(test), "AssertionError", node.msg)
    frame.variables |= variants.narrowed(frame.variables, truth(test), True)
    return test != Literal(False)


def _raise(frame: Frame, node: ast.Raise) -> bool:
    match node.exc:
        case ast.Call(kind, [] | [_] as arguments, []) if not node.cause:
            _raise_unless(frame, ops.FALSE, _exception(frame, kind), arguments[0] if arguments else None)
        case ast.Name() | ast.Attribute() as kind if not node.cause:
            _raise_unless(frame, ops.FALSE, _exception(frame, kind), None)
        case _:
            raise error("a kernel's exception has one message, and no cause", 'write `raise ValueError(f"bad {x}")`')
    return False


def _exception(frame: Frame, node: ast.expr) -> str:
    if isinstance(node, ast.Name) and hasattr(builtins, node.id) and not frame.owner(node.id):
        if is_plain_exception(node.id):
            return node.id
    elif isinstance(found := evaluate(frame, node), ExceptionClass):
        return found.name
    cause = "a kernel can raise only a built-in `Exception`, or a class of its package that derives from one"
    raise error(cause, 'write `raise ValueError("text")`')


def is_plain_exception(name: str) -> bool:
    found = getattr(builtins, name, None)
    return (
        isinstance(found, type)
        and issubclass(found, Exception)
        and not issubclass(found, UnicodeError | ExceptionGroup)
    )


def _expression(frame: Frame, node: ast.Expr) -> None:
    if not isinstance(node.value, ast.Constant):
        optional(frame, node.value)


# A handler returns False if control never goes on to the next statement.
_HANDLERS: dict[type[ast.stmt], Callable[[Frame, Any], bool | None]] = {
    ast.Assign: assignment.assign,
    ast.AnnAssign: assignment.annotated,
    ast.AugAssign: assignment.augmented,
    ast.Delete: assignment.delete,
    ast.FunctionDef: _define,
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
