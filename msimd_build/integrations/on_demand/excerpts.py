"""Makes kernel modules of a kernel that stands among ordinary code, and of what it uses.

Each function gets a file, on whose first line are its imports and the present values of its constants. The rest keeps
its lines and columns, so that messages point at the right place.
"""

import ast
import builtins
import contextlib
import inspect
import linecache
import re
import textwrap
import typing
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import FunctionType
from typing import Any

from msimd_build import lang
from msimd_build.integrations.on_demand.lookup import Request
from msimd_build.integrations.on_demand.spelling import PRELUDE, array_parts, library_import, spelling
from msimd_build.lang._decorators import Kernel, is_helper

_UNBOUND = object()


class Excerpt:
    def __init__(self, kernel: Kernel[Any]) -> None:
        self.texts: dict[str, str] = {}
        self.origins: dict[str, tuple[str, int]] = {}  # each file's real name, and how far its lines have moved
        self.captured: list[tuple[dict[str, Any], str, object]] = []
        self.unusable: dict[str, type] = {}  # the names that it uses whose values no kernel can hold
        self._modules: dict[object, str] = {}
        name = self.module_of(kernel)
        self.request = Request(name, f"{name}.py", None, tuple(self.texts.items()), kernel.__name__)

    def is_current(self) -> bool:
        """Whether every global name that it uses still means the same."""
        return all(namespace.get(name, _UNBOUND) is value for namespace, name, value in self.captured)

    def module_of(self, definition: Kernel[Any] | FunctionType) -> str:
        if definition not in self._modules:
            kernels = [definition, *definition._overrides] if isinstance(definition, Kernel) else []
            functions = [inspect.unwrap(each) for each in kernels or [definition]]  # type: ignore[list-item]
            origin = functions[0].__code__.co_filename
            is_cell = "_ih" in functions[0].__globals__  # Its file's name differs in every session.
            stem = "cell" if is_cell else re.sub(r"\W|^(?=\d)|^(?=(math|typing)$)", "_", Path(origin).stem, flags=re.A)
            folder = f"_{len(self._modules)}." if self._modules else ""
            module = self._modules[definition] = folder + stem
            file = module.replace(".", "/") + ".py"
            self.texts[file] = _File(self, functions).text()
            self.origins[file] = origin, int(functions[0].__code__.co_firstlineno == 1)
        return self._modules[definition]


class _File:
    """A function, with its overrides."""

    def __init__(self, excerpt: Excerpt, functions: list[FunctionType]) -> None:
        self.excerpt, self.functions = excerpt, functions
        self.declared = {function.__name__ for function in functions}
        self.declarations = [PRELUDE]

    def text(self) -> str:
        lines = [""]
        for function in self.functions:
            source = _source_of(function)
            (definition,) = ast.parse(source).body
            enclosing = dict(_enclosing_values(function, definition))
            for name in _names_used(definition, function.__code__.co_varnames):
                self._declare(name, function, enclosing)
            lines += [""] * (function.__code__.co_firstlineno - 1 - len(lines))
            lines += source.split("\n")[:-1]
        return "; ".join(self.declarations) + "\n".join(lines) + "\n"

    def _declare(self, name: str, user: FunctionType, enclosing: Mapping[str, object]) -> None:
        """A name that gets no declaration is left for the compiler to report, where it is used."""
        if name in self.declared:
            return
        self.declared.add(name)
        if name in enclosing:
            value, stated = enclosing[name], None
        else:
            value, stated = user.__globals__.get(name, _UNBOUND), _stated_type(name, user)
            self.excerpt.captured.append((user.__globals__, name, value))
        if value is _UNBOUND:  # An enclosing function may have imported it, for the decorator or an annotation.
            value = vars(lang).get(name, _UNBOUND)

        if isinstance(value, Kernel) or (isinstance(value, FunctionType) and is_helper(value)):
            self.declarations.append(f"from {self.excerpt.module_of(value)} import {value.__name__} as {name}")
        elif statement := library_import(name, value):
            self.declarations.append(statement)
        elif text := spelling(value):
            for other in _names_used(stated) if stated else ():
                self._declare(other, user, {})
            self.declarations.append(f"{name}: {ast.unparse(stated)} = {text}" if stated else f"{name} = {text}")
        elif value is not _UNBOUND:
            self.excerpt.unusable[name] = type(value)


def _enclosing_values(function: FunctionType, definition: ast.stmt) -> Iterator[tuple[str, object]]:
    """An enclosing function's variables. One that only an annotation names has no cell, but is in that annotation."""
    assert isinstance(definition, ast.FunctionDef)
    if "<locals>" in function.__qualname__:
        nodes = {each.arg: each.annotation for each in ast.walk(definition.args) if isinstance(each, ast.arg)}
        for key, value in function.__annotations__.items():
            yield from _names_in_annotation(nodes.get(key, definition.returns), value)
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # It is not bound yet.
            yield name, cell.cell_contents


def _names_in_annotation(node: ast.expr | None, value: object) -> Iterator[tuple[str, object]]:
    match node:
        case ast.Name(name) if not isinstance(value, str) and not hasattr(builtins, name):
            yield name, value
        case ast.Subscript(_, ast.Tuple(items)):
            for item, argument in zip(items, typing.get_args(value), strict=False):
                yield from _names_in_annotation(item, argument)
        case ast.Subscript(_, element) if array := array_parts(value):
            yield from _names_in_annotation(element, array[1])


def _source_of(function: FunctionType) -> str:
    lines, _ = inspect.getsourcelines(function)
    indent = len(lines[0]) - len(lines[0].lstrip())
    source = "".join(line[indent:] if line[:indent].isspace() and line.strip() else line for line in lines)
    source = textwrap.dedent(source).rstrip() + "\n"
    # An extern's path is relative to the file, which the excerpt is not beside.
    definition = ast.parse(source).body[0]
    assert isinstance(definition, ast.FunctionDef)
    match definition.decorator_list:
        case [*_, ast.Call(_, [ast.Constant(str(path)) as node])]:
            file = Path(function.__code__.co_filename)
            folder = file.parent if file.is_file() else Path()
            return source.replace(ast.get_source_segment(source, node) or "", ascii(str(folder.absolute() / path)), 1)
    return source


def _names_used(tree: ast.AST, local_names: tuple[str, ...] = ()) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and node.id not in local_names:
            yield node.id
        elif isinstance(node, ast.arg) and isinstance(node.annotation, ast.Constant):
            yield from re.findall(r"[^\W\d]\w*", str(node.annotation.value))
        elif isinstance(node, ast.arguments):  # In `n: int = n`, the default is not the parameter.
            for default in filter(None, (*node.defaults, *node.kw_defaults)):
                yield from _names_used(default)


def _stated_type(name: str, user: FunctionType) -> ast.expr | None:
    """The annotation of the last top-level statement that sets a name: in IPython's history, or else in the file."""
    own = "".join(linecache.getlines(user.__code__.co_filename))
    for text in reversed([own, *user.__globals__.get("_ih", ())]):
        try:
            with warnings.catch_warnings(action="ignore"):
                statements = ast.parse(text).body if name in text else []
        except (SyntaxError, ValueError):
            continue
        for statement in reversed(statements):
            match statement:
                case ast.AnnAssign(ast.Name(bound), annotation) if bound == name:
                    return annotation
                case ast.Assign([ast.Name(bound)]) if bound == name:
                    return None
    return None
