"""Gives each function of a snapshot a module of its own, whose globals are the values that the function saw."""

import ast
from pathlib import Path
from typing import TypeVar

from msimd_build.compiler.frontend.source import SourceFile
from msimd_build.errors import Problem
from msimd_build.project.snapshot import Constant, Global, Import, Raisable, Reference, Snapshot, Unusable

Tree = TypeVar("Tree", bound=ast.AST)

_OVERRIDDEN = "_msimd_overridden"


def module_key(function: int) -> str:
    """No real module has such a name."""
    return f"<{function}>"


class LiveSource(SourceFile):
    """Its path is the function's place in the snapshot, then its file's name."""

    def __init__(self, snapshot: Snapshot, index: int) -> None:
        self._snapshot, function = snapshot, snapshot[index]
        self.path = Path(str(index), function.file)
        self.lines = [""] * (function.line - 1) + function.text.split("\n")
        self.refusals = {name: Problem(*each) for name, each in function.globals if isinstance(each, Unusable)}
        node, self._statements = _parsed(function.text, function.line), list[ast.stmt]()
        self._check_nesting(node)
        names = _Renamer({name for name, _ in function.globals}, dict(function.local_annotations))
        node.body = [names.visit(statement) for statement in node.body]
        for name, value in [*function.globals, *names.annotations.items()]:
            self._declare(name, value, names.first_uses.get(name, node))
        _set_signature(node, dict(function.annotations), dict(function.defaults))
        place = node.decorator_list[-1] if node.decorator_list else node
        decorators = [function.decorator] if function.decorator else []
        if function.overrides:
            base, features = function.overrides
            self._declare(_OVERRIDDEN, Reference(base), node)
            decorators.insert(0, f"{_OVERRIDDEN}.when{features!r}")
        node.decorator_list = [_expression(each, place) for each in decorators]
        self.tree = ast.Module([*self._statements, node], [])

    def _declare(self, name: str, value: Global, at: ast.AST) -> None:
        statement: ast.stmt
        match value:
            case Constant(spelling, None):
                statement = ast.Assign([ast.Name(name, ast.Store())], _expression(spelling, at))
            case Constant(spelling, str(declared)):
                target = ast.Name(name, ast.Store())
                statement = ast.AnnAssign(target, _expression(declared, at), _expression(spelling, at), 1)
            case Import(module, None):
                statement = ast.Import([ast.alias(module, name)])
            case Import(module, str(member)):
                statement = ast.ImportFrom(module, [ast.alias(member, name)], 0)
            case Reference(function):
                statement = ast.ImportFrom(module_key(function), [ast.alias(self._snapshot[function].name, name)], 0)
            case Raisable():
                statement = ast.parse("class _(Exception): pass").body[0]
                vars(statement).update(name=name)
            case _:
                return
        self._statements.append(_placed(statement, at))


class _Renamer(ast.NodeTransformer):
    """Makes one name of each `module.attribute` that the snapshot has, and of each local variable's annotation."""

    def __init__(self, names: set[str], annotations: dict[tuple[int, int], str]) -> None:
        self._names, self._spellings = names, annotations
        self.annotations: dict[str, Global] = {}
        self.first_uses: dict[str, ast.AST] = {}

    def visit_Name(self, node: ast.Name) -> ast.expr:
        self.first_uses.setdefault(node.id, node)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if (dotted := ast.unparse(node)) not in self._names:
            return self.generic_visit(node)
        return self.visit_Name(_placed(ast.Name(dotted, ast.Load()), node))

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        if spelling := self._spellings.get((node.annotation.lineno, node.annotation.col_offset)):
            name = f"({ast.unparse(node.annotation)})"  # which may have another value in the body, by now
            self.annotations[name] = Constant(spelling)
            node.annotation = _placed(ast.Name(name, ast.Load()), node.annotation)
        return self.generic_visit(node)


def _parsed(text: str, line: int) -> ast.FunctionDef:
    """With the lines and columns that it has in its file."""
    is_indented = text[0] in " \t"
    (node,) = ast.parse(f"if True:\n{text}" if is_indented else text).body
    node = node.body[0] if isinstance(node, ast.If) else node
    assert isinstance(node, ast.FunctionDef)
    return ast.increment_lineno(node, line - 1 - is_indented)


def _set_signature(node: ast.FunctionDef, annotations: dict[str, str], defaults: dict[str, str]) -> None:
    declared = node.args
    for parameter in (each for each in ast.iter_child_nodes(declared) if isinstance(each, ast.arg)):
        spelling = annotations.get(parameter.arg)
        parameter.annotation = _expression(spelling, parameter.annotation or parameter) if spelling else None
    node.returns = _expression(annotations["return"], node.returns or node) if "return" in annotations else None
    positional, keyword_only = (
        [_expression(defaults[each.arg], each) if each.arg in defaults else None for each in parameters]
        for parameters in ([*declared.posonlyargs, *declared.args], declared.kwonlyargs)
    )
    declared.defaults, declared.kw_defaults = [each for each in positional if each], keyword_only
    if hasattr(node, "type_params"):
        node.type_params = []


def _expression(spelling: str, at: ast.AST) -> ast.expr:
    return _placed(ast.parse(spelling, mode="eval").body, at)


def _placed(tree: Tree, at: ast.AST) -> Tree:
    for node in ast.walk(tree):
        ast.copy_location(node, at)
    return tree
