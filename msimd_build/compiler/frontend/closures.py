"""Nested functions, lambdas and comprehensions, which see the variables of the function that they are written in."""

import ast
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import TypeVar

from msimd_build.compiler.frontend import scopes
from msimd_build.compiler.frontend.frame import Frame
from msimd_build.compiler.frontend.operands import Change, Definition, Formal, Operand, parts
from msimd_build.errors import error

Evaluate = Callable[[Frame, ast.expr], Operand]
Tree = TypeVar("Tree", bound=ast.AST)

COMPREHENSION = "<comprehension>"
_ITEMS, _RESULT = "_msimd_items", "_msimd_result"


@dataclass(frozen=True)
class Closure(Operand):
    """It is expanded where it is called, and reads its scope's variables as they are at that time."""

    uses_its_frame = True

    scope: Frame
    node: ast.FunctionDef
    formals: tuple[Formal, ...]
    returns: Operand | None = None

    @cached_property
    def definition(self) -> Definition:
        outer, names = self.scope.definition, scopes.local_names(self.node)
        type_parameters = outer.type_parameters if outer else {}
        return Definition(self.scope.module, self.node, self.formals, self.returns, names, type_parameters)

    def describe(self) -> str:
        return self.definition.describe()

    def with_values(self, change: Change) -> "Closure":
        formals = [each._replace(default=each.default and each.default.with_values(change)) for each in self.formals]
        return replace(self, formals=tuple(formals))


def formals(frame: Frame, declared: ast.arguments, evaluate: Evaluate, annotation: Evaluate) -> tuple[Formal, ...]:
    if declared.kwarg:
        with frame.at(declared.kwarg):
            raise error("kernels do not have `**kwargs`", "name each parameter")
    positional = [*declared.posonlyargs, *declared.args]
    defaults = dict(zip(declared.kwonlyargs, declared.kw_defaults, strict=True))
    defaults |= zip(positional[::-1], declared.defaults[::-1], strict=False)
    found: dict[str, Formal] = {}
    for node in scopes.parameters(declared):
        with frame.at(node):
            if node.arg in found:
                raise error(f"'{node.arg}' is a parameter twice")
            wanted, default = annotation(frame, node.annotation) if node.annotation else None, defaults.get(node)
            found[node.arg] = Formal(node, wanted, evaluate(frame, default) if default else None)
    return tuple(found.values())


def closures_in(operand: Operand) -> Iterator[Closure]:
    return (each for each in parts(operand) if isinstance(each, Closure))


def captured(frame: Frame, operands: Iterable[Operand]) -> set[str]:
    """The frame's variables that may be read by calling these."""
    names: set[str] = set()
    found = [closure for operand in operands for closure in closures_in(operand)]
    for closure in found:
        held = [formal.default for formal in closure.formals]
        for name in scopes.free_names(closure.node):
            if owner := closure.scope.owner(name):
                held.append(owner.variables.get(name))
                names.update([name] * (owner is frame))
        found += [inner for each in held if each for inner in closures_in(each) if inner not in found]
    return names


@lru_cache(maxsize=1024)
def of_lambda(node: ast.Lambda) -> ast.FunctionDef:
    return _function("<lambda>", node.args, [_at(ast.Return(node.body), node.body)], node)


def item_function(frame: Frame, node: ast.ListComp | ast.GeneratorExp) -> Closure:
    """For a comprehension with one `for`. It takes the target's names, and gives `(item,)`, or None for no item."""
    return _closure(frame, _item_function(node))


def list_function(frame: Frame, node: ast.ListComp | ast.GeneratorExp) -> Closure:
    """It takes what the first `for` loops over, and gives the list."""
    return _closure(frame, _list_function(node))


def _closure(frame: Frame, node: ast.FunctionDef) -> Closure:
    return Closure(frame, node, tuple(Formal(each, None, None) for each in node.args.args))


@lru_cache(maxsize=1024)
def _item_function(node: ast.ListComp | ast.GeneratorExp) -> ast.FunctionDef:
    (clause,) = node.generators
    body = _under(clause.ifs, _at(ast.Return(ast.Tuple([node.elt], ast.Load())), node.elt))
    return _comprehension(scopes.assigned_names([clause.target]), [body], node)


@lru_cache(maxsize=1024)
def _list_function(node: ast.ListComp | ast.GeneratorExp) -> ast.FunctionDef:
    result = ast.Name(_RESULT, ast.Load())
    body: ast.stmt = _at(ast.Expr(ast.Call(ast.Attribute(result, "append", ast.Load()), [node.elt], [])), node.elt)
    for clause in reversed(node.generators):
        source = _at(ast.Name(_ITEMS, ast.Load()), clause.iter) if clause is node.generators[0] else clause.iter
        body = _at(ast.For(clause.target, source, [_under(clause.ifs, body)], []), clause.target)
    start = ast.Assign([ast.Name(_RESULT, ast.Store())], ast.List([], ast.Load()))
    return _comprehension([_ITEMS], [start, body, ast.Return(result)], node)


def _under(conditions: list[ast.expr], statement: ast.stmt) -> ast.stmt:
    for condition in reversed(conditions):
        statement = _at(ast.If(condition, [statement], []), condition)
    return statement


def _comprehension(names: list[str], body: list[ast.stmt], node: ast.expr) -> ast.FunctionDef:
    if any(isinstance(each, ast.NamedExpr) for each in ast.walk(node)):
        raise error("kernels do not have `:=` in a comprehension", "write it as a loop")
    declared = ast.arguments([], [ast.arg(name) for name in names], None, [], [], None, [])
    return _function(COMPREHENSION, declared, body, node)


def _function(name: str, declared: ast.arguments, body: list[ast.stmt], place: ast.expr) -> ast.FunctionDef:
    return _at(ast.FunctionDef(name, declared, body, []), place)


def _at(tree: Tree, place: ast.expr) -> Tree:
    return ast.fix_missing_locations(ast.copy_location(tree, place))
