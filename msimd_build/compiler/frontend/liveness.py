"""Which variables are still needed where paths of control meet."""

import ast
from functools import lru_cache
from typing import NamedTuple

from msimd_build.compiler.frontend.scopes import assigned_names, own_nodes, read_names

Names = frozenset[str]
_NONE: Names = frozenset()


class Liveness(NamedTuple):
    """The names that may be read before they are next assigned."""

    at_head: dict[ast.stmt, Names]  # of each loop
    after: dict[ast.stmt, Names]  # each loop and each `if`


@lru_cache(maxsize=256)
def liveness(function: ast.FunctionDef) -> Liveness:
    heads: dict[ast.stmt, Names] = {}
    after: dict[ast.stmt, Names] = {}

    def live_before(body: list[ast.stmt], live: Names, at_break: Names, at_continue: Names) -> Names:
        for node in reversed(body):
            match node:
                case ast.If(test, then, otherwise):
                    after[node] = live
                    arms = [live_before(arm, live, at_break, at_continue) for arm in (then, otherwise)]
                    live = read_names([test]).union(*arms)
                case ast.For(header, _, inside, done) | ast.While(header, inside, done):
                    head, after[node] = heads.get(node, _NONE), live
                    heads[node] = _step(header, live_before(inside, head, live, head))
                    heads[node] |= live_before(done, live, at_break, at_continue)
                    live = heads[node] | (read_names([node.iter]) if isinstance(node, ast.For) else _NONE)
                case ast.Break():
                    live = at_break
                case ast.Continue():
                    live = at_continue
                case ast.Return() | ast.Raise():
                    live = read_names([node])
                case ast.AugAssign(target):
                    live |= read_names([node]).union(assigned_names([target]))
                case ast.AnnAssign(value=None):
                    pass
                case _:
                    live = _step(node, live)
        return live

    settled = None
    while settled != heads:
        settled = dict(heads)
        live_before(function.body, _NONE, _NONE, _NONE)
    return Liveness(heads, after)


def _step(node: ast.AST, live_after: Names) -> Names:
    """A `:=` may be skipped, so it ends no variable's life."""
    skippable = [each.target.id for each in own_nodes([node]) if isinstance(each, ast.NamedExpr)]
    return live_after.difference(set(assigned_names([node])).difference(skippable)) | read_names([node])
