"""Has the frontend check a kernel, and keeps the type that it gives each expression."""

import ast
import functools
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from msimd_build.compiler import description
from msimd_build.compiler.frontend import dtypes
from msimd_build.compiler.frontend.frame import Frame
from msimd_build.compiler.frontend.operands import Literal, Nothing, Operand, Scalar, Tuple, Variant, View
from msimd_build.compiler.interface import Kernel, KernelSource
from msimd_build.errors import UserError
from msimd_build.on_demand.scripts.excerpts import Excerpt
from msimd_build.project.snapshot import Function
from msimd_build.targets import floor, host_target

Span = tuple[int, int, int, int]

_DEBUGGERS = ("breakpoint", "set_trace")


class Held(NamedTuple):
    """How a value is held. One that is no number, array or tuple has no name and no items."""

    name: str = ""
    rank: int = 0
    is_weak: bool = False
    is_literal: bool = False
    is_rounded: bool = False  # an integer that passes NaN and infinity on
    items: tuple["Held", ...] | None = None

    @property
    def key(self) -> object:
        """What a value shows of it at run time."""
        return self.items is not None or (self.name, self.rank, self.is_weak)


@dataclass
class Typing:
    """Of one function, for one set of arguments. Each expression has its types, with the one seen last at the end."""

    parameters: tuple[Held, ...] = ()
    expressions: dict[Span, dict[object, Held]] = field(default_factory=lambda: defaultdict(dict))

    def add(self, node: ast.expr, held: Held, span: Span) -> None:
        operands = [node.left, node.right] if isinstance(node, ast.BinOp) else []
        known = [self.last(span_of(each)) for each in operands]
        key = tuple(each and each.key for each in known) if operands else held.key
        self.expressions[span].pop(key, None)
        self.expressions[span][key] = held

    def last(self, span: Span) -> Held | None:
        return next(reversed(self.expressions.get(span, {}).values()), None)


@dataclass
class Typings:
    """All of one function's."""

    by_parameters: dict[object, Typing] = field(default_factory=dict)
    merged: Typing = field(default_factory=Typing)  # It alone has the functions within this one.


def span_of(node: ast.expr) -> Span:
    return node.lineno, node.col_offset, node.end_lineno or 0, node.end_col_offset or 0


def before_update(span: Span) -> Span:
    """The target of `+=` has one place and two types."""
    return (*span[:3], -1)


def infer(excerpt: Excerpt) -> tuple[Kernel, dict[int, Typings]]:
    """By each function's place in the snapshot. A `print` is set aside only if the language does not have it."""
    try:
        return _infer(excerpt, _DEBUGGERS)
    except UserError:
        return _infer(excerpt, (*_DEBUGGERS, "print"))


def _infer(excerpt: Excerpt, ignored: tuple[str, ...]) -> tuple[Kernel, dict[int, Typings]]:
    request, found = excerpt.request, defaultdict[int, Typings](Typings)
    snapshot = tuple(_without(each, ignored) for each in request.snapshot)
    frames: dict[int, tuple[Frame, list[Typing]]] = {}

    reading: set[tuple[int, ast.expr]] = set()

    @functools.cache
    def updated(function: ast.FunctionDef) -> set[ast.expr]:
        return {each.target for each in ast.walk(function) if isinstance(each, ast.AugAssign)}

    def observe(frame: Frame, node: ast.expr, operand: Operand) -> None:
        place = frame.module.source.path.parent.name
        if not frame.definition or frame.in_library or not place.isdigit():
            return
        if id(frame) not in frames:
            typings, is_outermost = found[int(place)], frame.definition.node.lineno == snapshot[int(place)].line
            given = tuple(_held(frame.variables.get(each.name)) for each in frame.definition.formals)
            key = tuple(each.key for each in given)
            own = [typings.by_parameters.setdefault(key, Typing(given))] if is_outermost else []
            frames[id(frame)] = frame, [*own, typings.merged]
        span = span_of(node)
        if node in updated(frame.definition.node):  # It is read, and then assigned.
            reading.symmetric_difference_update([(id(frame), node)])
            span = before_update(span) if (id(frame), node) in reading else span
        for typing in frames[id(frame)][1]:
            typing.add(node, _held(operand), span)

    source = KernelSource(request.name, Path(request.path), snapshot)
    return description.describe(source, [floor(host_target().arch)], observe).kernels[0], found


def _held(operand: Operand | None) -> Held:
    match operand:
        case Literal():
            return Held(str(operand.type), is_weak=True, is_literal=True)
        case Scalar():
            return Held(str(operand.type), is_weak=dtypes.are_weak(operand.dtypes), is_rounded=operand.is_rounded)
        case View():
            return Held(str(operand.element), len(operand.shape) or -1)
        case Tuple(items):
            return Held(items=tuple(map(_held, items)))
        case Variant(_, (Nothing(), present) | (present, Nothing())):
            return _held(present)
    return Held()


def _without(function: Function, ignored: tuple[str, ...]) -> Function:
    """Blanks out the statements that are there for debugging. All else stays where it is."""
    lines = [line.encode() for line in function.text.split("\n")]
    is_indented = function.text[0] in " \t"
    for node in ast.walk(ast.parse("if 1:\n" * is_indented + function.text)):
        if isinstance(node, ast.stmt) and _is_for_debugging(node, ignored):
            first, last = node.lineno - 1 - is_indented, (node.end_lineno or 0) - 1 - is_indented
            before, after = lines[first][: node.col_offset], lines[last][node.end_col_offset :]
            width = len(lines[first]) - len(before) - len(after) if first == last else 0
            lines[first : last + 1] = [before + b"pass".ljust(width) + after, *[b""] * (last - first)]
    return function._replace(text=b"\n".join(lines).decode())


def _is_for_debugging(node: Any, ignored: tuple[str, ...]) -> bool:
    match node:
        case ast.Expr(ast.Call(ast.Name(name) | ast.Attribute(_, name))):
            return name in ignored
        case ast.Import(aliases):
            return all(alias.name.endswith("db") for alias in aliases)  # pdb, ipdb, pudb
    return False
