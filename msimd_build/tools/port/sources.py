"""A project's Python files, and what their names stand for."""

import ast
import tokenize
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from msimd_build.project.layout import checkout_modules, module_name, python_files
from msimd_build.project.source_tree import absolute_name
from msimd_build.tools.port.recording import Span

Target = tuple[str, tuple[str, ...]]  # a module, and attributes to look up from it

_NUMBAS_STAR = ("guvectorize", "jit", "njit", "pndindex", "prange", "vectorize")


def span_of(node: ast.expr | ast.stmt) -> Span:
    return node.lineno, node.col_offset, node.end_lineno or 0, node.end_col_offset or 0


def first_line(node: ast.stmt) -> int:
    return min([node.lineno, *(each.lineno for each in getattr(node, "decorator_list", ()))])


def lines_of(node: ast.stmt) -> range:
    return range(first_line(node), (node.end_lineno or 0) + 1)


def decorators_under(node: ast.FunctionDef, line: int) -> list[ast.expr]:
    """Those that Python applies before the one on that line."""
    return [each for each in node.decorator_list if each.lineno > line >= first_line(node)]


def parsed(text: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text)


def dotted(node: ast.AST) -> tuple[str, ...]:
    """The parts of `a.b.c`, or nothing."""
    if isinstance(node, ast.Attribute):
        return (*before, node.attr) if (before := dotted(node.value)) else ()
    return (node.id,) if isinstance(node, ast.Name) else ()


class Source:
    """A package's own file goes by the name `package.__init__`."""

    def __init__(self, name: str, path: Path) -> None:
        self.name, self.module, self.path = name, name.removesuffix(".__init__"), path
        self.data = path.read_bytes()
        self.encoding, _ = tokenize.detect_encoding(iter(self.data.splitlines(keepends=True)).__next__)
        self.text = self.data.decode(self.encoding)
        self.tree = parsed(self.text)

    @cached_property
    def globals(self) -> set[str]:
        """Those that it binds."""
        return {name for statement in self.tree.body for name in bound_by(statement)}

    @cached_property
    def aliases(self) -> dict[str, Target]:
        """The first of two bindings counts, since the second is usually a fallback."""
        found: dict[str, Target] = {}
        imports = (node for node in ast.walk(self.tree) if isinstance(node, ast.Import | ast.ImportFrom))
        for node in sorted(imports, key=lambda node: node.lineno):
            for alias in node.names:
                found.setdefault(alias.asname or alias.name.partition(".")[0], self.imported(node, alias))
        for statement in _at_top(self.tree):
            match statement:
                case ast.Assign([ast.Name(name)], value) if dotted(value):
                    found.setdefault(name, (self.module, dotted(value)))
        return found

    @cached_property
    def stars(self) -> list[str]:
        imports = (node for node in _at_top(self.tree) if isinstance(node, ast.ImportFrom))
        return [self.imported(node, node.names[0])[0] for node in imports if node.names[0].name == "*"]

    def imported(self, node: ast.Import | ast.ImportFrom, alias: ast.alias) -> Target:
        if isinstance(node, ast.ImportFrom):
            return absolute_name(self.name, node.module, node.level), (alias.name,)
        return alias.name if alias.asname else alias.name.partition(".")[0], ()


def bound_by(statement: ast.AST) -> Iterator[str]:
    """The globals that a statement of the top level binds."""
    match statement:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name) | ast.Name(name, ast.Store()):
            yield name
        case ast.alias(name, asname):
            yield asname or name.partition(".")[0]
        case _:
            for child in ast.iter_child_nodes(statement):
                yield from bound_by(child)


def _at_top(node: ast.AST) -> Iterator[ast.stmt]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            yield child
        if not isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.expr):
            yield from _at_top(child)


class Sources:
    def __init__(self, root: Path) -> None:
        self.root = root
        shipped = checkout_modules(root)
        self.shipped = _readable(shipped)
        others = set(python_files(root)) - set(shipped.values())
        found = (each for path in sorted(others) for each in _readable({module_name(path): path}).values())
        # One with the name of a shipped module is an old copy, as in build/lib, and nothing runs it.
        self.others = [each for each in found if each.module not in self.shipped]

    @property
    def packages(self) -> list[str]:
        return sorted({name.partition(".")[0] for name in self.shipped})

    def __iter__(self) -> Iterator[Source]:
        return iter([*self.shipped.values(), *self.others])

    def origin(self, source: Source, node: ast.AST) -> str:
        """The full name under which what `a.b.c` stands for was defined. Local variables are taken for globals."""
        return self.chain(source, dotted(node))[-1] if dotted(node) else ""

    def definition(self, source: Source, node: ast.AST) -> ast.FunctionDef | None:
        """Of the function that `a.b.c` stands for, if it is at the top of one of the package's modules."""
        module, _, name = self.origin(source, node).rpartition(".")
        body = self.shipped[module].tree.body if module in self.shipped else []
        return next((each for each in body[::-1] if isinstance(each, ast.FunctionDef) and each.name == name), None)

    def chain(self, source: Source, parts: tuple[str, ...]) -> list[str]:
        """Each global that the name is reached through, then its origin."""
        return self._look_up(source, parts, [])

    def chain_from(self, target: Target) -> list[str]:
        return self._follow(target, [])

    def _follow(self, target: Target, chain: list[str]) -> list[str]:
        module, parts = target
        if parts and module in self.shipped:
            return self._look_up(self.shipped[module], parts, chain)
        if parts and f"{module}.{parts[0]}" in self.shipped:
            return self._follow((f"{module}.{parts[0]}", parts[1:]), chain)
        return [*chain, ".".join([module, *parts])]

    def _look_up(self, source: Source, parts: tuple[str, ...], chain: list[str]) -> list[str]:
        name, rest = parts[0], parts[1:]
        here = f"{source.module}.{name}"
        if here not in chain:
            if name in source.aliases:
                module, inner = source.aliases[name]
                target = (*inner, *rest)
                if module == source.module and target:
                    return self._look_up(source, target, [*chain, here])
                return self._follow((module, target), [*chain, here])
            if name not in source.globals:
                for star in reversed(source.stars):
                    if self._exports(star, name, {source.module}):
                        return self._follow((star, parts), [*chain, here])
        if here in self.shipped and (here in chain or name not in source.globals):
            return self._follow((here, rest), chain)
        return [*chain, here, ".".join([here, *rest])]

    def _exports(self, module: str, name: str, searching: set[str]) -> bool:
        if module not in self.shipped or module in searching:
            return module == "numba" and name in _NUMBAS_STAR
        source = self.shipped[module]
        return name in source.globals or any(self._exports(each, name, {*searching, module}) for each in source.stars)


def is_numbas(origin: str) -> bool:
    return origin.partition(".")[0] == "numba"


def _readable(modules: Mapping[str, Path]) -> dict[str, Source]:
    """By the name that imports each. A file that Python could not run either is no concern of ours."""
    found = {}
    for name, path in modules.items():
        with suppress(OSError, SyntaxError, ValueError, RecursionError):
            source = Source(name, path)
            found[source.module] = source
    return found
