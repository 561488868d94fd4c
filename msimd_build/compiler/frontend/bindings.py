"""Finds where a module binds and changes its globals. It looks only at syntax."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from msimd_build.project.kernel_module import holds_only_declarations

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_ALWAYS_THERE = ("heapq", "math", "msimd_build", "numba", "numpy", "typing")  # as far as a kernel is concerned


class Binding(NamedTuple):
    order: int
    statement: ast.stmt
    alias: ast.alias | None  # of an import
    is_certain: bool  # it is under no `if`, loop or `try`


class Bindings:
    def __init__(self, tree: ast.Module) -> None:
        self.is_declarative = holds_only_declarations(tree.body)  # so none of its functions runs before its end
        self.all: list[Binding] = []
        self.named: dict[str, list[Binding]] = defaultdict(list)  # "*" for each `import *`
        self.overrides: dict[str, list[Binding]] = defaultdict(list)  # by the name before `.when`
        self.declared_global: dict[str, ast.stmt] = {}
        self.updated: ast.expr | None = None  # where a function may set any global
        self.changed: dict[str, ast.expr] = {}  # where the object that a name holds may be written to
        self.called: list[ast.expr] = []  # dotted globals that are called, or decorate a function below the top level
        for statement in tree.body:
            self._add(statement, is_certain=True)
        if not self.is_declarative:
            self._find_uses(tree)

    def _add(self, statement: ast.stmt, is_certain: bool) -> None:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            for alias in statement.names:
                self._bind([alias.asname or alias.name.partition(".")[0]], statement, alias, is_certain)
            return
        self._bind(list(_bound_by(statement)), statement, None, is_certain)
        for decorator in _decorators(statement):
            if isinstance(decorator, ast.Attribute) and decorator.attr == "when":
                self.overrides[_root(decorator)].append(self.all[-1])
        if isinstance(statement, ast.Try) and all(map(_cannot_fail, statement.body)):
            for inner in (*statement.body, *statement.orelse, *statement.finalbody):
                self._add(inner, is_certain)
        elif not isinstance(statement, (*_FUNCTIONS, ast.ClassDef)):
            for inner in _inner_statements(statement):
                self._add(inner, is_certain=False)

    def _bind(self, names: list[str], statement: ast.stmt, alias: ast.alias | None, is_certain: bool) -> None:
        if names:
            self.all.append(Binding(len(self.all), statement, alias, is_certain))
        for name in dict.fromkeys(names):
            self.named[name].append(self.all[-1])

    def _find_uses(self, tree: ast.Module) -> None:
        at_top = {node for each in self.all if each.is_certain for node in _decorators(each.statement)}
        for node, local_names, in_function in _with_scopes(tree):
            written: list[ast.expr] = []
            called = _decorators(node)
            match node:
                # A module's `__getattr__` stores only the names that the module lacks.
                case ast.Attribute(ast.Call(ast.Name("globals")), "update") | ast.Subscript(
                    ast.Call(ast.Name("globals")), ctx=ast.Store()
                ) if in_function and "__getattr__" not in self.named:
                    self.updated = node
                case ast.Global(names):
                    self.declared_global |= dict.fromkeys(names, node)
                case ast.Subscript(ctx=ast.Store() | ast.Del()) | ast.Attribute(ctx=ast.Store() | ast.Del()):
                    written = [node]
                case ast.Expr(ast.Call(function)) if in_function:
                    written = [function]
                case ast.Expr(ast.Call(function, arguments, keywords)) if _root(function) != "print":
                    written = [function, *arguments, *(keyword.value for keyword in keywords)]
                case ast.Call(function, _, keywords):
                    written, called = [keyword.value for keyword in keywords if keyword.arg == "out"], [function]
            self.changed |= {root: each for each in written if (root := _root(each)) and root not in local_names}
            self.called += (each for each in called if each not in at_top and _root(each) not in ("", *local_names))


def _bound_by(statement: ast.stmt) -> Iterator[str]:
    """Leaves out what the statements within it bind."""
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        yield statement.name
        return
    waiting = [] if isinstance(statement, ast.AnnAssign) and not statement.value else [*ast.iter_child_nodes(statement)]
    for node in waiting:
        match node:
            case ast.Name(name, ast.Store() | ast.Del()) | ast.MatchMapping(rest=str(name)):
                yield name
            case ast.ExceptHandler(name=str(name)) | ast.MatchAs(name=str(name)) | ast.MatchStar(name=str(name)):
                yield name
        if isinstance(node, ast.comprehension):
            waiting += [node.iter, *node.ifs]
        elif not isinstance(node, ast.stmt | ast.Lambda):
            waiting += ast.iter_child_nodes(node)


def _inner_statements(node: ast.AST) -> Iterator[ast.stmt]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            yield child
        elif isinstance(child, ast.ExceptHandler | ast.match_case):
            yield from _inner_statements(child)


def _cannot_fail(statement: ast.stmt) -> bool:
    """So a fallback for a missing NumPy or Numba is not taken for a second binding."""
    match statement:
        case ast.Import(aliases):
            return all(alias.name.partition(".")[0] in _ALWAYS_THERE for alias in aliases)
        case ast.ImportFrom(str(module), _, 0):
            return module.partition(".")[0] in _ALWAYS_THERE
    return False


def _with_scopes(tree: ast.Module) -> Iterator[tuple[ast.AST, frozenset[str], bool]]:
    """Every node, with the names that are local where it stands, and whether that is in a function."""
    waiting: list[tuple[ast.AST, frozenset[str], bool]] = [(tree, frozenset(), False)]
    while waiting:
        node, local_names, in_function = waiting.pop()
        yield node, local_names, in_function
        if isinstance(node, _FUNCTIONS + _COMPREHENSIONS):
            inside = list(ast.walk(node))
            local_names |= {
                each.id for each in inside if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)
            }
            local_names |= {each.arg for each in inside if isinstance(each, ast.arg)}
        in_function |= isinstance(node, _FUNCTIONS)
        waiting += ((child, local_names, in_function) for child in ast.iter_child_nodes(node))


def _decorators(node: ast.AST) -> list[ast.expr]:
    return [callee(each) for each in getattr(node, "decorator_list", ())]


def callee(decorator: ast.expr) -> ast.expr:
    """It, without its arguments."""
    return decorator.func if isinstance(decorator, ast.Call) else decorator


def _root(node: ast.expr) -> str:
    """The name that `name.attribute[index]` starts with, or nothing."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""
