"""Turns a kernel into one function for each choice of its parameters' types."""

import ast
import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from msimd_build.compiler import interface as api
from msimd_build.compiler.frontend import annotations, boundary, calls, limits, ufunc_loops
from msimd_build.compiler.frontend.annotations import Bindings, Copy
from msimd_build.compiler.frontend.assignment import conformed
from msimd_build.compiler.frontend.boundary import Arguments
from msimd_build.compiler.frontend.frame import Abandoned, Frame, Reported, TooLarge, Unit
from msimd_build.compiler.frontend.modules import Modules
from msimd_build.compiler.frontend.operands import (
    Definition,
    Module,
    Operand,
    Options,
    View,
)
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.values import Value
from msimd_build.errors import Problem, UserError


@dataclass
class Entry:
    """A function that the runtime can call, and what its parameters and results stand for."""

    symbol: str
    title: str
    function: s.Function
    parameters: tuple[api.PythonType, ...]
    result: api.PythonType
    changes: tuple[api.PythonType, ...]
    pointers: dict[int, int]  # for each array among the parameters' leaves, the position of its data in the function's
    is_fold: bool = False


def kernels_of(module: Module) -> list[Definition]:
    """The functions that Python can call."""
    return list(module.kernels.values())


def entries(modules: Modules, kernel: Definition) -> Iterator[Entry]:
    """Raises every mistake in a copy at once. The error lists none if they all follow from the module's."""
    with _frame(modules, kernel, {}).at(kernel.node):
        copies = annotations.copies(kernel)
        choices = [
            ", ".join(map(str, (*each.bindings.values(), *map(boundary.python_type, each.picked)))) for each in copies
        ]
    for index, (copy, chosen) in enumerate(zip(copies, choices, strict=True)):
        symbol, title = _symbol(kernel, index), f"{kernel.name}[{chosen}]" if chosen else kernel.name
        if not kernel.ufunc:
            yield _entry(modules, kernel, copy, symbol, title, _call)
            continue
        loop = _entry(modules, kernel, copy, symbol, title, ufunc_loops.loop)
        yield loop
        if ufunc_loops.can_fold(kernel, loop.parameters):
            fold = _entry(modules, kernel, copy, f"{symbol}_fold", f"{title}.accumulate", ufunc_loops.fold)
            fold.is_fold = True
            yield fold


def _frame(modules: Modules, kernel: Definition, bindings: Bindings) -> Frame:
    unit = Unit(kernel.name, modules, calls.call)
    return Frame(unit, kernel.module, kernel, kernel.options or Options(), bindings=dict(bindings))


# Emits an entry's body, given the types of the kernel's parameters. It gives those of the entry's, and its result.
_Body = Callable[[Frame, tuple[Operand, ...], Arguments], tuple[tuple[Operand, ...], Operand]]


def _entry(modules: Modules, kernel: Definition, copy: Copy, symbol: str, title: str, emit: _Body) -> Entry:
    frame, words = _frame(modules, kernel, copy.bindings), list[Value]()
    unit, arguments = frame.unit, Arguments(frame)
    try:
        with frame.at(kernel.node):
            types, operand = emit(frame, copy.types, arguments)
            if not unit.problems:
                with frame.at(_last_return(kernel)):
                    result = boundary.give(frame, operand, words)
                changes = boundary.give(frame, arguments.changed_lists(), words)
    except TooLarge:
        cause = f"{kernel.name}() has more than {limits.KERNEL_SIZE:,} expressions once its helpers are written out"
        location = kernel.module.source.location(kernel.node)
        raise Abandoned(Problem(cause, "call the helpers from loops", location)) from None
    except UserError as mistake:
        unit.problems += mistake.problems
    except Reported:
        raise UserError(*unit.problems) from None
    if unit.problems or modules.problems:
        raise UserError(*unit.problems)
    function = s.Function(kernel.name, tuple(arguments.parameters), unit.body, tuple(words))
    assert isinstance(changes, api.TupleType)
    parameters = tuple(map(boundary.python_type, types))
    return Entry(symbol, title, function, parameters, result, changes.items, arguments.pointers)


def _call(frame: Frame, types: tuple[Operand, ...], arguments: Arguments) -> tuple[tuple[Operand, ...], Operand]:
    assert frame.definition
    given = []
    for formal, type in zip(frame.definition.formals, types, strict=True):
        with frame.at(formal.node):
            if formal.default and formal.annotation and not isinstance(formal.default, View):
                conformed(frame, formal.default, formal.annotation, f"'{formal.name}'")
            given.append(arguments.receive(formal.name, type))
    result, call, _ = calls.enter(frame, given)
    frame.unit.emit(call)
    return types, result


def _symbol(kernel: Definition, copy: int) -> str:
    """The line and the module keep it apart from any other kernel's, whatever becomes of letters that C forbids."""
    name = kernel.name.encode("ascii", "ignore").decode()[:100]
    module = hashlib.sha256(kernel.module.name.encode()).hexdigest()[:12]
    return f"msimd_{module}_{kernel.node.lineno}_{name}_{copy}"


def _last_return(definition: Definition) -> ast.stmt:
    returns = [node for node in ast.walk(definition.node) if isinstance(node, ast.Return)]
    return max(returns, key=lambda node: node.lineno, default=definition.node)
