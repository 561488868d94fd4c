"""Finds what, in the way that a function is made, a `def` with our decorator could not stand for."""

import ast
import hashlib
import keyword
from collections.abc import Iterator

from msimd_build.compiler.frontend.bindings import callee
from msimd_build.tools.port.drafts import Draft
from msimd_build.tools.port.sources import Source, Sources, bound_by, dotted, lines_of

_ADDING = ("add", "append", "extend", "insert", "setdefault", "update")


def obstacles(draft: Draft, sources: Sources) -> Iterator[str]:
    function, node = draft.function, draft.node
    if function.digest != hashlib.sha256(draft.source.data).hexdigest():
        yield f"the command ran {function.file}, which differs from this file: install the project as editable"
    if node is None:
        yield "it is a lambda: make it a `def`"
        return
    if draft.statement is None:
        yield "it is not made by one statement at the top of its module: a kernel cannot be in a class, call or `if`"
        return
    if function.options.get("forceobj") or function.options.get("target", "cpu") not in ("cpu", "parallel"):
        yield "it is not compiled for the CPU in nopython mode"
    yield from _in_decorators(draft, node, sources)
    yield from _in_closure(draft, node, draft.statement)
    if function.is_declared and (name := next(_chosen_at_import(draft.source, node, draft.statement), None)):
        yield f"its signature depends on `{name}`, which is chosen at import"


def _in_decorators(draft: Draft, node: ast.FunctionDef, sources: Sources) -> Iterator[str]:
    """Numba's and those beneath it are removed. Of their work, only a docstring is kept."""
    function, inner = draft.function, draft.inner_decorators
    own = [sources.definition(draft.source, callee(each)) for each in node.decorator_list[-1 - len(inner) :]]
    is_bound = draft.name in function.names and len(node.decorator_list) <= 1 + len(inner)
    is_plain = is_bound or (function.is_direct and not draft.is_copy)
    if function.is_registered or not is_plain or any(each and _leaves_a_trace(each) for each in own[:1]):
        yield "its decorator does more than compile it: apply Numba's by itself, beneath the rest"
    for decorator, definition in zip(inner, own[1:], strict=True):
        if not definition or _leaves_a_trace(definition):
            yield f"`@{ast.unparse(callee(decorator))}` is beneath Numba's decorator, and may do more than document"


def needless_decorators(draft: Draft, sources: Sources) -> int:
    """How many go with Numba's. Those above it go if all they do is set a docstring, which a kernel's would refuse."""
    assert draft.node
    decorators, inner = draft.node.decorator_list, len(draft.inner_decorators)
    outer = [sources.definition(draft.source, callee(each)) for each in decorators[: -1 - inner]]
    documents = all(each and "__doc__" in ast.unparse(each) and not _leaves_a_trace(each) for each in outer)
    return inner + len(outer) * (documents and draft.name in draft.function.names)


def _leaves_a_trace(decorator: ast.FunctionDef) -> bool:
    """Whether it sets an attribute other than `__doc__`, or adds to anything that is not its own."""
    nodes = list(ast.walk(decorator))
    own = {(_bound(each),) for each in nodes}
    for node in nodes:
        match node:
            case ast.Global() | ast.Attribute(attr="__all__"):
                return True
            case ast.Attribute(_, name, ast.Store()) if name != "__doc__":
                return True
            case ast.Subscript(owner, _, ast.Store()) if dotted(owner) not in own:
                return True
            case ast.Expr(ast.Call(ast.Attribute(owner, method))) if method in _ADDING and dotted(owner) not in own:
                return True
    return False


def _in_closure(draft: Draft, node: ast.FunctionDef, statement: ast.stmt) -> Iterator[str]:
    """Its values are written into the body, so each must be what it would be in any other run."""
    taken = set(map(_bound, ast.walk(node)))
    maker = next(each for each in draft.source.tree.body if node.lineno in lines_of(each))
    spelt = {ast.unparse(each) for part in (statement, maker) for each in ast.walk(part)}
    has_choice = any(isinstance(each, ast.IfExp | ast.BoolOp) for each in ast.walk(statement))
    for name, spelling in draft.function.closure.items():
        if spelling is None or spelling in taken:
            yield f"it uses `{name}` from the function that makes it, and the module has no name for that value"
        elif has_choice or not (spelling in spelt or (spelling.isidentifier() and not keyword.iskeyword(spelling))):
            yield f"it uses `{name}` from the function that makes it, and that may not be {spelling} in every run"


def _chosen_at_import(source: Source, node: ast.FunctionDef, statement: ast.stmt) -> Iterator[str]:
    """The globals that a signature is made from, and that a condition sets."""
    calls = [each for each in (*node.decorator_list, getattr(statement, "value", None)) if isinstance(each, ast.Call)]
    parts: list[ast.AST] = [each for call in calls for each in call.args]
    for part in parts:
        for name in (each.id for each in ast.walk(part) if isinstance(each, ast.Name)):
            for line in (each for each in source.tree.body if name in bound_by(each)):
                if isinstance(line, ast.Assign | ast.AnnAssign | ast.If) and line not in parts:
                    if any(isinstance(each, ast.If | ast.IfExp) for each in ast.walk(line)):
                        yield name
                    parts.append(line)


def _bound(node: ast.AST) -> str | None:
    match node:
        case ast.arg(name) | ast.Name(name, ast.Store()):
            return name
    return None
