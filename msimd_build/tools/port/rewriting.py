"""Rewrites one function's syntax tree, which keeps its comments and layout."""

import inspect
import re
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import libcst as cst

from msimd_build.tools.port.bodies import BodyEdits, may_index_from_the_end
from msimd_build.tools.port.drafts import Cast, Draft
from msimd_build.tools.port.naming import Naming
from msimd_build.tools.port.recording import Span
from msimd_build.tools.port.signatures import written

_WIDEST = 100
_ATOMS = (cst.Name, cst.Attribute, cst.Subscript, cst.Call)
_HOLE = "_msimd_hole"


class Rewriter(cst.CSTTransformer):
    def __init__(self, draft: Draft, edits: BodyEdits, naming: Naming, spans: Mapping[cst.CSTNode, Span]) -> None:
        self._draft, self._edits, self._naming, self._spans = draft, edits, naming, spans
        self.origins: dict[cst.CSTNode, Span] = {}  # where each expression of the result came from

    def function(self, node: cst.FunctionDef, config: cst.PartialParserConfig) -> cst.FunctionDef:
        """One that stays on Numba gets only its casts, for the kernels that call it."""
        node = node.with_changes(body=node.body.visit(self))
        if self._draft.reason:
            return node
        node = _with_docstring(node, self._draft.function.docstring, config)
        node = _without_decorators(node, self._edits.needless_decorators)
        node = _with_prologue(node, [self._naming.spell(line) for line in self._edits.prologue], config)
        return self._with_signature(node.with_changes(name=cst.Name(self._draft.name)))

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        span = self._spans[original_node]
        if isinstance(updated_node, cst.For) and span[0] in self._edits.nests:
            return self._nest(updated_node, self._edits.nests[span[0]])
        if isinstance(updated_node, cst.AnnAssign) and updated_node.value and not self._draft.reason:
            # Numba ignores a variable's annotation, which a kernel would obey.
            target = cst.AssignTarget(updated_node.target)
            return cst.Assign([target], updated_node.value, updated_node.semicolon)
        if not isinstance(updated_node, cst.BaseExpression):
            return updated_node
        node: Any = updated_node
        if span in self._edits.replacements:
            node = self._parsed(self._edits.replacements[span])
            node = node.with_changes(lpar=updated_node.lpar or node.lpar, rpar=updated_node.rpar or node.rpar)
        elif span in self._edits.unwrapped:
            node = node.args[0].value
        # The casts that mend this expression come first, and then those that its parent needs.
        for cast in (each for each in self._draft.casts.get(span, ()) if each.span == span):
            node = self._cast(node, cast)
        others = [each for owner, casts in self._draft.casts.items() for each in casts if each.span == span != owner]
        node = _bare(node) if others and not others[0].template.startswith("{0}") else node
        node = _atom(node) if others and others[0].template.startswith("{0}") else node
        self.origins[node] = span
        for cast in dict.fromkeys(others):
            node = self._cast(node, cast)
        return node

    def _parsed(self, template: str, *arguments: str) -> cst.BaseExpression:
        """A closure's value may be a negative number."""
        node = cst.parse_expression(self._naming.spell(template, *arguments))
        return _atom(node) if isinstance(node, cst.UnaryOperation) else node

    def _cast(self, node: cst.BaseExpression, cast: Cast) -> cst.BaseExpression:
        call = cst.ensure_type(self._parsed(cast.template, _HOLE), cst.Call)
        if cast.template.startswith("{0}"):
            return call.with_changes(func=call.func.with_changes(value=_atom(node)))
        return call.with_changes(args=[cst.Arg(_bare(node))])

    def _nest(self, loop: cst.For, ranges: list[str]) -> cst.For:
        assert isinstance(loop.target, cst.Tuple)
        body = loop.body
        for element, iterable in list(zip(loop.target.elements, ranges, strict=True))[::-1]:
            inner = cst.For(element.value, self._parsed(iterable), body)  # type: ignore[arg-type]
            body = cst.IndentedBlock([inner])
        return inner.with_changes(leading_lines=loop.leading_lines)

    def _with_signature(self, node: cst.FunctionDef) -> cst.FunctionDef:
        annotations, parameters = self._draft.choices[0], node.params
        groups = (parameters.posonly_params, parameters.params, parameters.kwonly_params)
        every = [each for group in groups for each in group]
        if annotations is None:
            # A helper obeys its annotations, and a plain function's are ignored.
            is_plain = not self._edits.prologue and (node.returns or any(each.annotation for each in every))
            if is_plain:
                return _decorated(node, None)
            spelt, result, decorator = [None] * len(every), None, "{helper}"
        else:
            variables = self._naming.variables(annotations.variables)
            spelt = [self._naming.spell(each, *variables) for each in annotations.parameters]  # type: ignore[misc]
            result = annotations.result and self._naming.spell(annotations.result, *variables)
            decorator = _decorator(self._draft)
        types = dict(zip(every, spelt, strict=True))
        posonly, either, keyword = ([_annotated(each, types[each]) for each in group] for group in groups)
        parameters = parameters.with_changes(posonly_params=posonly, params=either, kwonly_params=keyword)
        returns = cst.Annotation(cst.parse_expression(result)) if result else None
        return _decorated(_wrapped(node.with_changes(params=parameters, returns=returns)), self._parsed(decorator))


def _decorator(draft: Draft) -> str:
    given = draft.function.options
    options = [f'"{_layout(draft)}"'] if "layout" in given else []
    options += [f"identity={given['identity']}"] if isinstance(given.get("identity"), int | float) else []
    options += ['identity="reorderable"'] if given.get("identity") == "reorderable" else []
    options += ["fastmath=True"] if draft.has_fastmath else []
    options += ["boundscheck=False"] if draft.is_unchecked or given.get("boundscheck") is False else []
    if any(
        each.node and may_index_from_the_end(each.node) for each in draft.reach() if each is draft or not each.is_kernel
    ):
        options.append("wraparound=True")
    options += [] if draft.is_ufunc or draft.function.is_declared else ['casting="safe"']
    return ("{ufunc}" if draft.is_ufunc else "{kernel}") + (f"({', '.join(options)})" if options else "")


def _layout(draft: Draft) -> str:
    """Numba lets a gufunc have no outputs, and store into its last inputs. Callers may pass outputs in the same way."""
    assert draft.node
    layout = "".join(draft.function.options["layout"].split()).removesuffix("->")
    if "->" in layout:
        return layout
    operands = re.findall(r"\(.*?\)", layout)
    first = min(written(draft.node), default=len(operands) - 1)
    return f"{','.join(operands[:first])}->{','.join(operands[first:])}"


def _decorated(node: cst.FunctionDef, decorator: cst.BaseExpression | None) -> cst.FunctionDef:
    """Replaces the innermost decorator, and keeps the comments within it."""
    if not node.decorators:
        return node.with_changes(decorators=[cst.Decorator(decorator)] if decorator else [])
    *outer, old = node.decorators
    inside = [cst.EmptyLine(comment=each) for each in comments_in(old.decorator if decorator else old)]
    if decorator is None:
        return node.with_changes(decorators=outer, lines_after_decorators=[*inside, *node.lines_after_decorators])
    new = old.with_changes(decorator=decorator, leading_lines=[*old.leading_lines, *inside])
    return node.with_changes(decorators=[*outer, new])


def _without_decorators(node: cst.FunctionDef, count: int) -> cst.FunctionDef:
    """Takes off that many, from the innermost."""
    return _without_decorators(_decorated(node, None), count - 1) if count else node


def comments_in(node: cst.CSTNode) -> list[cst.Comment]:
    return [node] if isinstance(node, cst.Comment) else [each for child in node.children for each in comments_in(child)]


def _annotated(parameter: cst.Param, type: str | None) -> cst.Param:
    annotation = cst.Annotation(cst.parse_expression(type)) if type else None
    is_new = parameter.default and not parameter.annotation and annotation
    return parameter.with_changes(annotation=annotation, equal=cst.AssignEqual() if is_new else parameter.equal)


def _wrapped(node: cst.FunctionDef) -> cst.FunctionDef:
    """Gives each parameter a line, if they shared one that has grown too long."""
    empty = cst.Module([])
    header = empty.code_for_node(node.with_changes(body=cst.IndentedBlock([]), decorators=[], leading_lines=[]))
    lines, parameters = header.strip().splitlines(), node.params
    is_simple = not (
        parameters.posonly_params or parameters.kwonly_params or isinstance(parameters.star_arg, cst.Param)
    )
    if max(map(len, lines)) <= _WIDEST or "#" in header or not is_simple or not parameters.params:
        return node

    def newline(indent: str) -> cst.ParenthesizedWhitespace:
        return cst.ParenthesizedWhitespace(indent=True, last_line=cst.SimpleWhitespace(indent))

    indent = (isinstance(node.body, cst.IndentedBlock) and node.body.indent) or "    "
    after = [indent] * (len(parameters.params) - 1) + [""]
    spread = [
        each.with_changes(
            comma=cst.Comma(whitespace_after=newline(space)), whitespace_after_param=cst.SimpleWhitespace("")
        )
        for each, space in zip(parameters.params, after, strict=True)
    ]
    return node.with_changes(whitespace_before_params=newline(indent), params=parameters.with_changes(params=spread))


def _indented_body(node: cst.FunctionDef) -> cst.IndentedBlock:
    if isinstance(block := node.body, cst.SimpleStatementSuite):
        return cst.IndentedBlock([cst.SimpleStatementLine(block.body, trailing_whitespace=block.trailing_whitespace)])
    return cst.ensure_type(block, cst.IndentedBlock)


def _with_docstring(node: cst.FunctionDef, text: str | None, config: cst.PartialParserConfig) -> cst.FunctionDef:
    """One that a decorator gave it is written out, since the decorator goes."""
    old, new = node.get_docstring(), inspect.cleandoc(text or "")
    if not new or new.split() == (old or "").split():
        return node
    block = _indented_body(node)
    escaped = new.replace("\\", "\\\\").replace('"', '\\"')
    indent = block.indent or str(config.default_indent)
    ending = "\n" if "\n" in new else ""
    lines = textwrap.indent(f'"""{escaped}{ending}"""', indent).lstrip().split("\n")
    docstring = cst.Expr(cst.SimpleString(str(config.default_newline).join(lines)))
    first, *rest = block.body
    if old is None:
        body = [cst.SimpleStatementLine([docstring]), first, *rest]
    else:
        body = [first.with_changes(body=[docstring, *cst.ensure_type(first, cst.SimpleStatementLine).body[1:]]), *rest]
    return node.with_changes(body=block.with_changes(body=body))


def _with_prologue(node: cst.FunctionDef, lines: Sequence[str], config: cst.PartialParserConfig) -> cst.FunctionDef:
    if not lines:
        return node
    block, start = _indented_body(node), node.get_docstring() is not None
    statements = [cst.parse_statement(line, config) for line in lines]
    return node.with_changes(body=block.with_changes(body=[*block.body[:start], *statements, *block.body[start:]]))


def _atom(node: cst.BaseExpression) -> cst.BaseExpression:
    is_atom = node.lpar or isinstance(node, _ATOMS)
    return node if is_atom else node.with_changes(lpar=[cst.LeftParen()], rpar=[cst.RightParen()])


def _bare(node: cst.BaseExpression) -> cst.BaseExpression:
    """Without the parentheses that a call's own make needless."""
    spaces = [*(each.whitespace_after for each in node.lpar), *(each.whitespace_before for each in node.rpar)]
    is_needless = spaces and all(isinstance(each, cst.SimpleWhitespace) for each in spaces)
    return node.with_changes(lpar=(), rpar=()) if is_needless else node
