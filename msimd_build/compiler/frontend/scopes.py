"""The names that code assigns and reads. A nested function or a comprehension has names of its own."""

import ast
from collections.abc import Iterable, Iterator
from functools import lru_cache

Function = ast.FunctionDef | ast.Lambda
Comprehension = ast.ListComp | ast.GeneratorExp | ast.SetComp | ast.DictComp


def own_nodes(roots: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Like `ast.walk`, but of a nested scope it gives only what is evaluated outside it."""
    pending = list(roots)
    for node in pending:
        yield node
        if isinstance(node, Function):
            pending += filter(None, [*node.args.defaults, *node.args.kw_defaults])
        elif isinstance(node, Comprehension):
            pending.append(node.generators[0].iter)
        else:
            pending += ast.iter_child_nodes(node)


def assigned_names(statements: Iterable[ast.AST]) -> list[str]:
    return list(dict.fromkeys(name for statement in statements for name, _ in assignments(statement)))


def assignments(root: ast.AST) -> Iterator[tuple[str, ast.Name | ast.FunctionDef]]:
    for node in own_nodes([root]):
        if isinstance(node, ast.FunctionDef):
            yield node.name, node
        elif isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            yield node.id, node


def read_names(roots: Iterable[ast.AST]) -> frozenset[str]:
    names: set[str] = set()
    for node in own_nodes(roots):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, Function | Comprehension):
            names |= free_names(node)
    return frozenset(names)


def parameters(declared: ast.arguments) -> list[ast.arg]:
    return [*declared.posonlyargs, *declared.args, *filter(None, [declared.vararg]), *declared.kwonlyargs]


@lru_cache(maxsize=1024)
def local_names(function: ast.FunctionDef) -> frozenset[str]:
    return frozenset([*(each.arg for each in parameters(function.args)), *assigned_names(function.body)])


@lru_cache(maxsize=1024)
def free_names(scope: Function | Comprehension) -> frozenset[str]:
    """Those that it takes from the code around it."""
    if isinstance(scope, ast.FunctionDef):
        return read_names(scope.body) - local_names(scope)
    if isinstance(scope, ast.Lambda):
        return read_names([scope.body]).difference(each.arg for each in parameters(scope.args))
    first = scope.generators[0]
    inside = [*(each for each in ast.iter_child_nodes(scope) if each is not first), *first.ifs]
    return read_names(inside).difference(assigned_names(each.target for each in scope.generators))
