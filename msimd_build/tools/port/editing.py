"""Puts a module together from its own statements, its ported functions, and the imports that those need."""

import ast
import dataclasses
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import libcst as cst
from libcst.metadata import MetadataWrapper, PositionProvider

from msimd_build.tools.port.bodies import BodyEdits, body_edits
from msimd_build.tools.port.drafts import Draft
from msimd_build.tools.port.naming import Naming
from msimd_build.tools.port.recording import Span
from msimd_build.tools.port.rewriting import Rewriter, comments_in
from msimd_build.tools.port.sources import Source, Sources, bound_by

_BLOCKS = (cst.BaseCompoundStatement, cst.IndentedBlock, cst.Else, cst.ExceptHandler, cst.Finally)


class Edition(NamedTuple):
    """A module's new text, and where its functions' parts came from."""

    text: str
    expressions: dict[Span, tuple[Draft, Span]]
    lines: dict[int, tuple[Draft, int]]


class Editor:
    def __init__(self, source: Source, sources: Sources) -> None:
        self._source, self._sources = source, sources

    @cached_property
    def _module(self) -> cst.Module:
        return cst.parse_module(self._source.text)

    @cached_property
    def _spans(self) -> dict[cst.CSTNode, Span]:
        return _spans(self._module)

    @property
    def is_faithful(self) -> bool:
        """Whether libcst reads the file, and would write it back as it is."""
        try:
            return self._module.code == self._source.text
        except (cst.ParserSyntaxError, RecursionError):
            return False

    def edition(self, drafts: Sequence[Draft], unused: Collection[str] = ()) -> Edition:
        """`drafts` are those that are ported, or that kernels call. `unused` are globals to remove."""
        if not drafts and not unused:
            return Edition(self._source.text, {}, {})
        statements: dict[cst.CSTNode, Any] = {each: each for each in self._module.body}
        naming = Naming(self._source, self._sources, [each.node for each in drafts if each.node]) if drafts else None
        rewriters, edited, seen = {}, set(), set()
        for draft in drafts:
            assert draft.node and naming is not None
            if draft.reason and draft.node in seen:
                continue
            edits = BodyEdits() if draft.reason else body_edits(draft, self._sources)
            rewriter, old = Rewriter(draft, edits, naming, self._spans), self._definition(draft.node)
            function = rewriter.function(old, self._module.config_for_parsing)
            if draft.is_copy and not draft.reason:
                place = self._at(draft.statement or draft.node)
                statements[place] = _in_place_of(place, function, draft)
            elif (place := self._at(draft.node)) is old:
                statements[place] = function
                seen.add(draft.node)
            else:  # It stays on Numba, within some other statement.
                statements[place] = _replaced(statements[place], old, function)
                seen.add(draft.node)
            rewriters[function.body] = draft, rewriter
            edited.add(place)
        ported = {each.name for each in drafts if not each.reason}
        for statement in self._source.tree.body:
            place = self._at(statement)
            if place not in edited and not set(unused).isdisjoint(bound_by(statement)):
                statements[place] = self._without(statement, unused, drafts)
            elif _documented_by(statement) in ported:
                statements[place] = None  # The `def` now has that docstring.
        for draft in drafts:
            if draft.node and not draft.reason and _is_replaced_by_its_copy(draft, drafts):
                statements[self._at(draft.node)] = None
        body = self._laid_out(statements, edited, naming)
        return _traced(self._module.with_changes(body=list(body.values())), rewriters)

    def _at(self, statement: ast.stmt) -> cst.CSTNode:
        return next(each for each in self._module.body if self._spans[each][2] >= statement.lineno)

    def _definition(self, node: ast.FunctionDef) -> cst.FunctionDef:
        return next(a for a, span in self._spans.items() if isinstance(a, cst.FunctionDef) and span[0] == node.lineno)

    def _without(self, statement: ast.stmt, unused: Collection[str], drafts: Sequence[Draft]) -> cst.CSTNode | None:
        """None if nothing is left. What has a comment that would be lost stays."""
        place: Any = self._at(statement)
        if isinstance(place, cst.SimpleStatementLine) and len(place.body) > 1:
            return place
        if isinstance(statement, ast.Import | ast.ImportFrom):
            pairs = list(zip(statement.names, place.body[0].names, strict=True))
            kept = [alias for node, alias in pairs if next(bound_by(node)) not in unused]
            if not kept:
                return None
            kept[-1] = kept[-1].with_changes(comma=pairs[-1][1].comma)
            new: cst.CSTNode = place.with_changes(body=[place.body[0].with_changes(names=kept)])
            return new if len(comments_in(new)) == len(comments_in(place)) else place
        copied = {each for draft in drafts if draft.node for each in comments_in(self._definition(draft.node))}
        return None if set(comments_in(place.with_changes(leading_lines=[]))) <= copied else place

    def _laid_out(
        self, statements: dict[cst.CSTNode, Any], functions: set[cst.CSTNode], naming: Naming | None
    ) -> dict[object, Any]:
        """By the statement that each replaces. The lines above one that is removed pass to the next."""
        body: dict[object, Any] = {}
        waiting: Sequence[cst.EmptyLine] = ()
        imports, variables = naming.declarations() if naming is not None else ([], [])
        anchor = _last_import(list(statements), functions)
        for old, new in [(None, None), *statements.items()]:
            if new is not None:
                own = new.leading_lines
                has_comment = any(each.comment for each in waiting)
                above = [*waiting, *own] if has_comment else own if own or not body else waiting
                body[old], waiting = new.with_changes(leading_lines=above), ()
            elif old is not None:
                waiting = [*(each for each in waiting if each.comment), *old.leading_lines]  # type: ignore[attr-defined]
            for line in [*imports, *variables] if old is anchor else ():
                above = [*waiting, *([cst.EmptyLine()] if line in variables[:1] else ())]
                body[line], waiting = self._statement(line).with_changes(leading_lines=above), ()
        return body

    def _statement(self, line: str) -> cst.CSTNode:
        return cst.parse_statement(line.replace("\n", self._module.default_newline), self._module.config_for_parsing)


def _last_import(statements: list[Any], functions: set[cst.CSTNode]) -> cst.CSTNode | None:
    """Or the docstring, before any of the functions."""
    found = None
    for index, each in enumerate(statements):
        if each in functions:
            break
        if isinstance(each, cst.SimpleStatementLine):
            is_docstring = index == 0 and isinstance(each.body[0], cst.Expr)
            found = each if is_docstring or isinstance(each.body[0], cst.Import | cst.ImportFrom) else found
    return found


def _in_place_of(assignment: Any, function: cst.FunctionDef, draft: Draft) -> cst.FunctionDef:
    comments = comments_in(assignment)
    if draft.node not in draft.source.tree.body:
        comments += [each.comment for each in function.leading_lines if each.comment]
    lines = [cst.EmptyLine(), cst.EmptyLine(), *(cst.EmptyLine(comment=each.deep_clone()) for each in comments)]
    return function.with_changes(leading_lines=lines)


def _documented_by(statement: ast.stmt) -> str | None:
    match statement:
        case ast.Assign([ast.Attribute(ast.Name(name), "__doc__")]):
            return name
        case ast.AugAssign(ast.Attribute(ast.Name(name), "__doc__")):
            return name
    return None


def _is_replaced_by_its_copy(draft: Draft, drafts: Sequence[Draft]) -> bool:
    """As by `f = njit(f)`."""
    body = draft.source.tree.body
    if not draft.is_copy or draft.node not in body or draft.name != draft.function.name:
        return False
    assert draft.node and draft.statement
    between = body[body.index(draft.node) + 1 : body.index(draft.statement)]
    return not any(getattr(node, "id", None) == draft.name for each in between for node in ast.walk(each))


def _replaced(tree: Any, old: cst.CSTNode, new: cst.CSTNode) -> Any:
    """Unlike `deep_replace`, it keeps the identity of all that is beside the path to `old`."""
    if tree is old:
        return new
    for part in dataclasses.fields(tree):
        held = getattr(tree, part.name)
        for index, child in enumerate(held if isinstance(held, list | tuple) else [held]):
            if isinstance(child, _BLOCKS) and (changed := _replaced(child, old, new)) is not child:
                whole = [*held[:index], changed, *held[index + 1 :]] if child is not held else changed
                return tree.with_changes(**{part.name: whole})
    return tree


def _traced(module: cst.Module, rewriters: Mapping[cst.BaseSuite, tuple[Draft, Rewriter]]) -> Edition:
    """`rewriters` are by the body that each has made."""
    spans, edition = _spans(module), Edition(module.code, {}, {})
    for function in [each for each in spans if isinstance(each, cst.FunctionDef) and each.body in rewriters]:
        draft, rewriter = rewriters[function.body]
        first = min(spans[each][0] for each in (function, *function.decorators))
        edition.lines.update(dict.fromkeys(range(first, spans[function][2] + 1), (draft, draft.place.line)))
        for node, origin in rewriter.origins.items():
            if node in spans:
                edition.expressions[spans[node]] = draft, origin
                edition.lines[spans[node][0]] = draft, origin[0]
    return edition


def _spans(module: cst.Module) -> dict[cst.CSTNode, Span]:
    """As `ast` has them, which counts bytes."""
    lines = [line.decode() for line in module.code.encode().splitlines()] + [""]
    return {
        node: (
            place.start.line,
            len(lines[place.start.line - 1][: place.start.column].encode()),
            place.end.line,
            len(lines[place.end.line - 1][: place.end.column].encode()),
        )
        for node, place in MetadataWrapper(module, unsafe_skip_copy=True).resolve(PositionProvider).items()
    }
