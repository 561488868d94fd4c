"""Finds what the port has left with no use, and what still needs Numba."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from msimd_build.project.kernel_module import is_test
from msimd_build.tools.port.drafts import Draft
from msimd_build.tools.port.sources import Source, Sources, bound_by, dotted, is_numbas, parsed
from msimd_build.tools.port.uses import Place, exported_names, looked_up


def unused_globals(sources: Sources, texts: Mapping[Source, str], drafts: Sequence[Draft]) -> dict[Source, set[str]]:
    """Imports, and private or Numba's own definitions, that only the old text used."""
    old = {source: _references(sources, source, source.tree) for source in sources}
    new = old | {source: _references(sources, source, parsed(text)) for source, text in texts.items()}
    used_before = {name for each in old.values() for _, names in each for name in names}
    definitions = {each.node for each in drafts}
    found: dict[Source, set[str]] = defaultdict(set)
    while True:
        used = {
            name
            for source, each in new.items()
            for owner, names in each
            if owner not in found.get(source, ())
            for name in names
        }
        more = [
            (source, name)
            for source in sources.shipped.values()
            for statement in source.tree.body
            for name in bound_by(statement)
            if f"{source.module}.{name}" not in used and name not in found.get(source, ())
            if f"{source.module}.{name}" in used_before or (source in texts and _is_from_numba(sources, source, name))
            if _can_go(sources, source, statement, name, definitions)
        ]
        if not more:
            return found
        for source, name in more:
            found[source].add(name)


def numba_uses(sources: Sources, texts: Mapping[Source, str]) -> list[Place]:
    """The lines of the shipped modules that import it."""
    return sorted(
        Place(source.path, node.lineno)
        for source in sources.shipped.values()
        if not is_test(source.module)
        for node in ast.walk(parsed(texts[source]) if source in texts else source.tree)
        if isinstance(node, ast.Import | ast.ImportFrom)
        if any(is_numbas(source.imported(node, alias)[0]) for alias in node.names)
    )


def _references(sources: Sources, source: Source, tree: ast.Module) -> list[tuple[str | None, set[str]]]:
    """The globals that each statement uses, with the name that it defines, if that is all it does."""
    found: list[tuple[str | None, set[str]]] = []
    for statement in tree.body:
        if isinstance(statement, ast.ImportFrom):
            for alias in statement.names:
                found.append((next(bound_by(alias)), set(sources.chain_from(source.imported(statement, alias)))))
        else:
            name = _defined_by(statement)
            found.append((name, set(_loads(sources, source, statement)) - {f"{source.module}.{name}"}))
    found.append((None, {origin for _, origin in looked_up(sources, source, tree)}))
    return [*found, (None, {f"{source.module}.{name}" for _, name in exported_names(tree)})]


def _loads(sources: Sources, source: Source, statement: ast.stmt) -> Iterator[str]:
    for node in ast.walk(statement):
        if isinstance(node, ast.ImportFrom):
            yield from (name for alias in node.names for name in sources.chain_from(source.imported(node, alias)))
        elif isinstance(getattr(node, "ctx", None), ast.Load | ast.Del) and dotted(node):
            yield from sources.chain(source, dotted(node))


def _defined_by(statement: ast.stmt) -> str | None:
    match statement:
        case ast.FunctionDef(name, decorator_list=[]) | ast.Assign([ast.Name(name)]):
            return name
    return None


def _is_from_numba(sources: Sources, source: Source, name: str) -> bool:
    return is_numbas(sources.chain(source, (name,))[-1])


def _can_go(
    sources: Sources, source: Source, statement: ast.stmt, name: str, definitions: set[ast.FunctionDef | None]
) -> bool:
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return name != "*" and (not source.name.endswith(".__init__") or _is_from_numba(sources, source, name))
    if _defined_by(statement) != name or sum(name in bound_by(each) for each in source.tree.body) > 1:
        return False
    is_for_numba = any(map(is_numbas, _loads(sources, source, statement)))
    holds_a_function = not definitions.isdisjoint(ast.walk(statement))
    return name.startswith("_") or (is_for_numba and not holds_a_function)
