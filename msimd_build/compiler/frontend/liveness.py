"""Which variables a loop needs from the code before it."""

import ast
from collections.abc import Iterable
from functools import lru_cache

from msimd_build.compiler.frontend.source import assigned_names

Names = frozenset[str]
_NONE: Names = frozenset()


@lru_cache(maxsize=16)
def live_at_loops(function: ast.FunctionDef) -> dict[ast.stmt, Names]:
    """For each loop, the names that may be read, in it or after it, before they are next assigned."""
    heads: dict[ast.stmt, Names] = {}

    def live_before(body: list[ast.stmt], live: Names, at_break: Names, at_continue: Names) -> Names:
        for node in reversed(body):
            match node:
                case ast.If(test, then, otherwise):
                    arms = [live_before(arm, live, at_break, at_continue) for arm in (then, otherwise)]
                    live = _read([test]).union(*arms)
                case ast.For(header, _, inside, done) | ast.While(header, inside, done):
                    head = heads.get(node, _NONE)
                    heads[node] = _step(header, live_before(inside, head, live, head))
                    heads[node] |= live_before(done, live, at_break, at_continue)
                    live = heads[node] | (_read([node.iter]) if isinstance(node, ast.For) else _NONE)
                case ast.Break():
                    live = at_break
                case ast.Continue():
                    live = at_continue
                case ast.Return() | ast.Raise():
                    live = _read([node])
                case ast.AugAssign(target):
                    live |= _read([node]).union(assigned_names([target]))
                case ast.AnnAssign(value=None):
                    pass
                case _:
                    live = _step(node, live)
        return live

    settled = None
    while settled != heads:
        settled = dict(heads)
        live_before(function.body, _NONE, _NONE, _NONE)
    return heads


def _step(node: ast.AST, live_after: Names) -> Names:
    return live_after.difference(assigned_names([node])) | _read([node])


def _read(roots: Iterable[ast.AST]) -> Names:
    nodes = (node for root in roots for node in ast.walk(root))
    return frozenset(node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load))
