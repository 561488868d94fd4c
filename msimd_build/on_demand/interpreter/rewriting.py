"""Rewrites a function so that its operations go through `Operations`. Every statement keeps its file and line."""

import ast
import copy
from collections.abc import Iterator
from types import CellType, CodeType, FunctionType
from typing import Any, TypeVar

from msimd_build import lang
from msimd_build.compiler.frontend.liveness import liveness
from msimd_build.compiler.frontend.scopes import assigned_names, own_nodes
from msimd_build.on_demand.interpreter.groups import MEETINGS
from msimd_build.on_demand.interpreter.inference import before_update, span_of
from msimd_build.on_demand.interpreter.operations import Context, Place
from msimd_build.on_demand.scripts.parsing import Parsed

Tree = TypeVar("Tree", bound=ast.AST)

_OWN, _CONTEXT, _ITEM = "_msimd", "<the interpreter's context>", "_msimd_item"
_OPERATORS = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.LShift: "lshift",
    ast.RShift: "rshift",
    ast.MatMult: "matmul",
    ast.BitAnd: "and_",
    ast.BitOr: "or_",
    ast.BitXor: "xor",
    ast.USub: "neg",
    ast.UAdd: "pos",
    ast.Invert: "invert",
}
_SCOPES = (ast.FunctionDef, ast.Lambda, ast.ListComp, ast.GeneratorExp)


def rewritten(parsed: Parsed, context: Context) -> FunctionType:
    function, node = parsed.function, copy.deepcopy(parsed.node)
    declared = node.args
    parameters = [*declared.posonlyargs, *declared.args, *filter(None, [declared.vararg]), *declared.kwonlyargs]
    names = [ast.Name(each.arg, ast.Load()) for each in parameters]
    entering = ast.Call(ast.Attribute(ast.Constant(_CONTEXT), "enter", ast.Load()), list(names), [])
    prologue: list[ast.stmt] = [ast.Assign([ast.Name(_OWN, ast.Store())], entering)]
    for position, each in enumerate(parameters):
        if each.annotation and parsed.definition.decorator:
            prologue.append(
                ast.Assign([ast.Name(each.arg, ast.Store())], _call("parameter", position, names[position]))
            )
    body = _Rewriter(parsed, node, context).statements(node.body[ast.get_docstring(node) is not None :])
    start = body[0] if body else node
    node.body, node.decorator_list = [*(_at(each, start) for each in prologue), *body], []
    # Its free variables must be those of an enclosing function.
    free = ", ".join(function.__code__.co_freevars)
    outer: Any = ast.parse(f"def _({free}): pass")
    outer.body[0].body = [node]
    module = compile(ast.fix_missing_locations(outer), function.__code__.co_filename, "exec", dont_inherit=True)
    code = next(each for each in _inner(next(_inner(module))) if each.co_name == node.name)
    code = _with_context(code, context).replace(co_qualname=function.__qualname__)
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    # One that calls itself now finds its own name in the enclosing function.
    closure = tuple(
        cells[name] if name in cells else CellType(function.__globals__.get(name)) for name in code.co_freevars
    )
    new = FunctionType(code, function.__globals__, function.__name__, function.__defaults__, closure)
    new.__kwdefaults__ = function.__kwdefaults__
    return new


class _Rewriter(ast.NodeTransformer):
    def __init__(self, parsed: Parsed, function: ast.FunctionDef, context: Context) -> None:
        self._globals, self._context = parsed.function.__globals__, context
        self._live = liveness(function).at_head
        self._is_repeated = False
        self._moment: list[ast.expr] | None = None  # of the loops around, if iterations can meet here

    def statements(self, body: list[ast.stmt]) -> list[ast.stmt]:
        return [new for each in body for new in _listed(self.visit(each))]

    def visit(self, node: ast.AST) -> Any:
        before = self._is_repeated, self._moment
        items = isinstance(node, ast.For) and self._context.typings.merged.last(span_of(node.iter))
        self._is_repeated |= isinstance(node, _SCOPES) or bool(items and items.items is not None)
        self._moment = None if isinstance(node, _SCOPES) else self._moment
        new = super().visit(node)
        self._is_repeated, self._moment = before
        return [_at(each, node) for each in new] if isinstance(new, list) else _at(new, node)

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self._typed(node, node) if isinstance(node.ctx, ast.Load) else node

    def visit_IfExp(self, node: ast.expr) -> ast.expr:
        return self._typed(node, self.generic_visit(node))

    visit_BoolOp = visit_Attribute = visit_IfExp

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        if isinstance(node.op, ast.Not):
            return self.generic_visit(node)
        return _call("unary", self._place(node), _OPERATORS[type(node.op)], self.visit(node.operand))

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        name = _OPERATORS[type(node.op)]
        return _call("binary", self._place(node), name, self.visit(node.left), self.visit(node.right))

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        if isinstance(node.ctx, ast.Del):
            return self.generic_visit(node)
        place, base, key = self._place(node), self.visit(node.value), self.visit(node.slice)
        if isinstance(node.ctx, ast.Store):
            return ast.Subscript(_call("item", place, base), key, ast.Store())
        return _call("load", place, base, _key(key))

    def visit_Call(self, node: ast.Call) -> ast.expr:
        place, name = self._place(node), self._ours(node.func)
        self.generic_visit(node)
        if name in MEETINGS and self._moment is not None:
            moment = _tuple(*self._moment, _order(node))
            return _call("value", place, ast.Yield(_tuple(moment, name, _tuple(*node.args))))
        node.func = _at(_call("callee", place, node.func), node.func)
        return self._typed(node, node)

    def visit_Assign(self, node: ast.Assign) -> list[ast.stmt]:
        names = [each for target in node.targets for each in _names_in(target)]
        self.generic_visit(node)
        if len(node.targets) == 1 and isinstance(node.targets[0], ast.Name):
            return [ast.Assign(node.targets, self._typed(node.targets[0], node.value))]
        return [node, *(ast.Assign([each], self._typed(each, ast.Name(each.id, ast.Load()))) for each in names)]

    def visit_AnnAssign(self, node: ast.AnnAssign) -> list[ast.stmt]:
        return self.visit_Assign(ast.Assign([node.target], node.value)) if node.value else [ast.Pass()]

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        name, target = _OPERATORS[type(node.op)], node.target
        if isinstance(target, ast.Subscript):
            item = _call("item", self._place(target), self.visit(target.value))
            key = _key(self.visit(target.slice))
            updater = ast.Call(ast.Attribute(item, "updater", ast.Load()), [ast.Constant(name), key], [])
            return ast.Expr(ast.Call(updater, [self.visit(node.value)], []))
        assert isinstance(target, ast.Name)
        old = self._typed(target, ast.Name(target.id, ast.Load()), is_old=True)
        return ast.Assign([target], self._typed(target, _call("updated", name, old, self.visit(node.value))))

    def visit_While(self, node: ast.While | ast.For) -> list[ast.stmt]:
        if self._moment is None:
            return [self.generic_visit(node)]  # type: ignore[list-item]
        trips = f"_msimd_trips_{len(self._moment) // 2}"
        self._moment = [*self._moment, ast.Constant(_order(node)), ast.Name(trips, ast.Load())]
        self.generic_visit(node)
        node.body.insert(0, _at(ast.AugAssign(ast.Name(trips, ast.Store()), ast.Add(), ast.Constant(1)), node.body[0]))
        return [ast.Assign([ast.Name(trips, ast.Store())], ast.Constant(0)), node]

    def visit_For(self, node: ast.For) -> list[ast.stmt]:
        kind = self._ours(node.iter.func) if isinstance(node.iter, ast.Call) else None
        calls = (each.func for each in own_nodes(node.body) if isinstance(each, ast.Call))
        if self._moment is not None or kind not in ("foreach", "workgroup"):
            return self.visit_While(node)
        if not any(self._ours(each) in MEETINGS for each in calls):
            return self.visit_While(node)
        shared = sorted(self._live.get(node, frozenset()).intersection(assigned_names(node.body)))
        indices, self._moment = self.visit(node.iter), []
        item: Any = ast.parse(f"def {_ITEM}(_msimd_index):\n for _ in [_msimd_index]: pass").body[0]
        item = _at(item, node, anew=True)
        item.body[0].target, item.body[0].body = node.target, self.statements(node.body)  # for `continue`
        item.body[:0] = [_at(ast.Nonlocal(shared), node)] if shared else []
        running = _call("side_by_side", ast.Name(_ITEM, ast.Load()), indices, kind == "workgroup")
        self._moment = None
        return [item, ast.Expr(running), *self.statements(node.orelse)]

    def visit_arg(self, node: ast.arg) -> ast.arg:
        node.annotation = None
        return node

    def _ours(self, function: ast.expr) -> str | None:
        """The language's name for what is called."""
        if isinstance(function, ast.Attribute):
            value = getattr(self._globals.get(getattr(function.value, "id", "")), function.attr, None)
        else:
            value = self._globals.get(getattr(function, "id", ""))
        return next((name for name in (*MEETINGS, "foreach", "workgroup") if value is getattr(lang, name)), None)

    def _typed(self, original: ast.expr, new: Any, is_old: bool = False) -> ast.expr:
        span = before_update(span_of(original)) if is_old else span_of(original)
        types = self._context.typings.merged.expressions.get(span, {}).values()
        if not any((each.name or each.items) and not each.is_literal for each in types):
            return new  # type: ignore[no-any-return]
        self._context.places.append(Place(span, self._is_repeated))
        return _call("value", len(self._context.places) - 1, new)

    def _place(self, node: ast.expr) -> int:
        place = Place(span_of(node), self._is_repeated)
        if isinstance(node, ast.Subscript):
            indices = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
            types = [self._context.typings.merged.last(span_of(each)) for each in indices]
            literals = tuple(each is None or each.is_literal for each in types)
            place = place._replace(text=ast.unparse(node.value), literals=literals)
        self._context.places.append(place)
        return len(self._context.places) - 1


def _call(method: str, *arguments: ast.expr | int | str) -> ast.Call:
    return ast.Call(ast.Attribute(ast.Name(_OWN, ast.Load()), method, ast.Load()), _tuple(*arguments).elts, [])


def _tuple(*items: ast.expr | int | str) -> ast.Tuple:
    return ast.Tuple([each if isinstance(each, ast.expr) else ast.Constant(each) for each in items], ast.Load())


def _key(key: ast.expr) -> ast.expr:
    return ast.Subscript(ast.Attribute(ast.Name(_OWN, ast.Load()), "key", ast.Load()), key, ast.Load())


def _order(node: ast.expr | ast.stmt) -> int:
    """A call runs after its arguments, so it counts from its end."""
    return (node.end_lineno or 0) * 100_000 + (node.end_col_offset or 0)


def _names_in(target: ast.expr) -> Iterator[ast.Name]:
    if isinstance(target, ast.Name):
        yield target
    for each in target.elts if isinstance(target, ast.Tuple | ast.List) else ():
        yield from _names_in(each)


def _listed(new: ast.stmt | list[ast.stmt]) -> list[ast.stmt]:
    return new if isinstance(new, list) else [new]


def _at(tree: Tree, place: ast.AST, anew: bool = False) -> Tree:
    for node in ast.walk(tree) if anew else [tree]:
        if anew or not hasattr(node, "lineno"):
            ast.copy_location(node, place)
    return tree


def _inner(code: CodeType) -> Iterator[CodeType]:
    return (each for each in code.co_consts if isinstance(each, CodeType))


def _with_context(code: CodeType, context: Context) -> CodeType:
    """As a constant, it needs no name among the author's globals."""
    return code.replace(co_consts=tuple(context if each == _CONTEXT else each for each in code.co_consts))
