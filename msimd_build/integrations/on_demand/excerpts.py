"""Makes kernel modules of a kernel that stands among ordinary code, and of what it uses.

Each function gets a file, on whose first line are its imports and the present values of its constants. The rest keeps
its lines and columns, so that messages point at the right place.
"""

import ast
import inspect
import linecache
import math
import numbers
import re
import sys
import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from msimd_build import lang
from msimd_build.integrations.on_demand.lookup import Request
from msimd_build.lang._decorators import Kernel, is_helper

_LIBRARIES = (lang.__name__, "math", "typing")
_SCALAR_TYPES = frozenset(name for name in lang.__all__ if re.fullmatch(r"[iuf]\d+", name))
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
            kernels = [definition, *definition.overrides] if isinstance(definition, Kernel) else []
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
        self.declarations: list[str] = []

    def text(self) -> str:
        lines = [""]
        for function in self.functions:
            source = _source_of(function)
            for name in _names_used(ast.parse(source), function.__code__.co_varnames):
                self._declare(name, function)
            lines += [""] * (function.__code__.co_firstlineno - 1 - len(lines))
            lines += source.split("\n")[:-1]
        return "; ".join(self.declarations) + "\n".join(lines) + "\n"

    def _declare(self, name: str, user: FunctionType) -> None:
        if name in self.declared:
            return
        self.declared.add(name)
        if name in user.__code__.co_freevars and user.__closure__:
            value, statement = user.__closure__[user.__code__.co_freevars.index(name)].cell_contents, None
        else:
            value = user.__globals__.get(name, _UNBOUND)
            self.excerpt.captured.append((user.__globals__, name, value))
            statement = _last_binding(name, user)
        if declaration := self._declaration(name, value, statement, user):
            self.declarations.append(declaration)
        elif value is not _UNBOUND:
            self.excerpt.unusable[name] = type(value)

    def _declaration(self, name: str, value: object, statement: ast.stmt | None, user: FunctionType) -> str | None:
        """None leaves it to the compiler to say that the name means nothing in a kernel."""
        if isinstance(value, Kernel) or (isinstance(value, FunctionType) and is_helper(value)):
            return f"from {self.excerpt.module_of(value)} import {value.__name__} as {name}"
        if isinstance(value, ModuleType):
            known = value.__name__ in _LIBRARIES
            return f"import {value.__name__} as {name}" if known else _whole_package(name, value)
        # At run time f32 and f64 are both `float`, so whatever names a scalar type is taken from its source.
        match statement:
            case ast.ImportFrom(module, aliases) if module in _LIBRARIES:
                original = next(alias.name for alias in aliases if (alias.asname or alias.name) == name)
                return f"from {module} import {original} as {name}"
            case ast.AnnAssign(annotation=annotation) if literal := _literal(value):
                return f"{name}: {self._quoted(annotation, user)} = {literal}"
            case ast.Assign([ast.Name()], ast.Call(ast.Name(type_name))) if type_name in _SCALAR_TYPES:
                self._declare(type_name, user)
                return f"{name} = {type_name}({_literal(value)})"
            case ast.Assign([ast.Name()], right) | ast.AnnAssign(value=ast.expr() as right) if not _literal(value):
                if _is_type(value):
                    return f"{name} = {self._quoted(right, user)}"
        if literal := _literal(value):
            return f"{name} = {literal}"
        for library in (sys.modules[each] for each in _LIBRARIES):
            if getattr(library, name, None) is value or (value is _UNBOUND and name in lang.__all__):
                return f"from {library.__name__} import {name}"
        return None

    def _quoted(self, expression: ast.expr, user: FunctionType) -> str:
        for name in _names_used(expression):
            self._declare(name, user)
        return ast.unparse(expression)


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


def _last_binding(name: str, user: FunctionType) -> ast.stmt | None:
    """The last top-level statement that sets a name: in IPython's history of cells, or else in the file."""
    namespace: Mapping[str, Any] = user.__globals__
    own = "".join(linecache.getlines(user.__code__.co_filename))
    for text in reversed([own, *namespace.get("_ih", ())]):
        try:
            statements = ast.parse(text).body if name in text else []
        except (SyntaxError, ValueError):
            continue
        for statement in reversed(statements):
            match statement:
                case ast.ImportFrom(names=aliases) if any((each.asname or each.name) == name for each in aliases):
                    return statement
                case ast.Assign([ast.Name(bound)]) | ast.AnnAssign(ast.Name(bound)) if bound == name:
                    return statement
    return None


def _whole_package(name: str, module: ModuleType) -> str | None:
    return f"import {lang.__name__}" if name == module.__name__ == lang.__package__.partition(".")[0] else None


def _is_type(value: object) -> bool:
    return value in (int, float, bool) if isinstance(value, type) else type(value).__module__ in ("typing", "types")


def _literal(value: object) -> str | None:
    if isinstance(value, tuple):
        items = list(map(_literal, value))
        return None if None in items else "(" + "".join(f"{item}, " for item in items) + ")"
    if isinstance(value, numbers.Integral):  # NumPy's scalars too
        return repr(value) if isinstance(value, bool) else hex(int(value))
    if isinstance(value, numbers.Real):
        return "(1e999 - 1e999)" if math.isnan(value) else repr(float(value)).replace("inf", "1e999")
    return None
