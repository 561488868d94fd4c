"""Works out what must change in a function's body, apart from casts. It reads `ast`, and `rewriting` does the rest."""

import ast
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field

from msimd_build.tools.port.drafts import Draft
from msimd_build.tools.port.obstacles import needless_decorators
from msimd_build.tools.port.recording import Span
from msimd_build.tools.port.sources import Sources, is_numbas, span_of

_SHORT_TYPES = {"b1": "bool_", "boolean": "bool_", "double": "float64", "intp": "int64", "uintp": "uint64"}
_NUMPY_TYPES = {
    **{name: name for name in ("bool_", "complex64", "complex128", "float32", "float64", "intc", "int_")},
    **{f"{sign}int{8 * size}": f"{sign}int{8 * size}" for sign in ("", "u") for size in (1, 2, 4, 8)},
    **{f"{sign or 'i'}{size}": f"{sign}int{8 * size}" for sign in ("", "u") for size in (1, 2, 4, 8)},
    "f4": "float32",
    "f8": "float64",
    "c8": "complex64",
    "c16": "complex128",
    **_SHORT_TYPES,
}


@dataclass
class BodyEdits:
    """In templates, `{name}` is one for `Naming`."""

    replacements: dict[Span, str] = field(default_factory=dict)
    unwrapped: set[Span] = field(default_factory=set)  # calls that give way to their argument
    nests: dict[int, list[str]] = field(default_factory=dict)  # by line: loops over an index space, and each range
    prologue: list[str] = field(default_factory=list)
    needless_decorators: int = 0


def body_edits(draft: Draft, sources: Sources) -> BodyEdits:
    assert draft.node
    edits = BodyEdits(needless_decorators=needless_decorators(draft, sources))
    nodes = [node for statement in draft.node.body for node in ast.walk(statement)]
    names = [node for node in nodes if isinstance(node, ast.Name)]
    copies = {name: _unused(name, names) for name in sorted(draft.copied if draft.is_kernel else ())}
    edits.prologue += [f"{copy} = {name}" for name, copy in copies.items()]
    for name, type in draft.function.options.get("locals", {}).items():
        if type.kind == "scalar" and any(each.id == name and isinstance(each.ctx, ast.Store) for each in names):
            edits.prologue.append(f"{name}: bool" if type.name == "bool" else f"{name}: {{{type.name}}}")
    closure = {name: _escaped(value or name) for name, value in draft.function.closure.items()}
    edits.replacements |= {span_of(each): new for each in names if (new := (closure | copies).get(each.id))}
    own = {each.id for each in names if isinstance(each.ctx, ast.Store)} | draft.function.closure.keys()
    own |= {each.arg for each in ast.walk(draft.node) if isinstance(each, ast.arg)}

    def numbas(node: ast.AST) -> str:
        origin = sources.origin(draft.source, node)
        return origin.rpartition(".")[2] if is_numbas(origin) and getattr(node, "id", None) not in own else ""

    for node in nodes:
        match node:
            case ast.For(_, ast.Call(function) as call) if numbas(function) in ("prange", "pndindex"):
                is_parallel = bool(draft.function.options.get("parallel")) and node.lineno not in draft.serial
                if numbas(function) == "prange":
                    edits.replacements[span_of(function)] = "{parallel}" if is_parallel else "range"
                elif is_parallel and (lengths := _lengths(node, call)):
                    edits.nests[node.lineno] = [
                        f"{'range' if at else '{parallel}'}({n})" for at, n in enumerate(lengths)
                    ]
            case ast.Call(function, [_]) if numbas(function) == "literal_unroll":
                edits.unwrapped.add(span_of(node))
            case ast.Call(function, arguments) if numbas(function) == "empty_list" or (
                numbas(function) == "List" and not arguments
            ):
                edits.replacements[span_of(node)] = "[]"
            case ast.Name() | ast.Attribute() if new := _plain_name(numbas(node)):
                edits.replacements.setdefault(span_of(node), new)
    return edits


def may_index_from_the_end(node: ast.FunctionDef) -> bool:
    """False only if every index is a literal, or a variable that loops count up from a literal."""
    nodes = [each for statement in node.body for each in ast.walk(statement)]
    counters = {each.target for each in nodes if isinstance(each, ast.For) and _counts_up(each.iter)}
    stored = [each for each in nodes if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)]
    safe = {each.id for each in stored if each in counters} - {each.id for each in stored if each not in counters}
    safe -= {each.arg for each in ast.walk(node) if isinstance(each, ast.arg)}

    def is_safe(index: ast.expr) -> bool:
        match index:
            case ast.Tuple(items):
                return all(map(is_safe, items))
            case ast.Name(name):
                return name in safe
        return isinstance(index, ast.Slice | ast.Constant) or isinstance(getattr(index, "operand", 0), ast.Constant)

    takes = any(isinstance(each, ast.Attribute) and each.attr in ("take", "pop", "insert") for each in nodes)
    return takes or not all(is_safe(each.slice) for each in nodes if isinstance(each, ast.Subscript))


def _counts_up(iterable: ast.expr) -> bool:
    match iterable:
        case ast.Call(ast.Name("range" | "prange") | ast.Attribute(_, "prange"), [_] | [ast.Constant(), _]):
            return True
    return False


def _plain_name(name: str) -> str | None:
    others = {"prange": "range", "pndindex": "{np}.ndindex", "List": "list"}
    return f"{{np}}.{_NUMPY_TYPES[name]}" if name in _NUMPY_TYPES else others.get(name)


def _lengths(loop: ast.For, call: ast.Call) -> list[str] | None:
    """Of each axis, if the loop means the same as a nest, which reads the inner ones again and again."""
    if not isinstance(loop.target, ast.Tuple) or loop.orelse or any(_breaks(each) for each in loop.body):
        return None
    stored = {each.id for each in ast.walk(loop) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}
    read = [each for argument in call.args for each in ast.walk(argument)]
    targets = {ast.unparse(each) for each in loop.target.elts}
    inner = (each for statement in loop.body for each in ast.walk(statement) if isinstance(each, ast.Name))
    if any(getattr(each, "id", None) in stored for each in read):
        return None
    if any(each.id in targets and isinstance(each.ctx, ast.Store) for each in inner):
        return None
    count = len(loop.target.elts)
    match call.args:
        case [ast.Tuple(lengths)] if len(lengths) == count:
            return [_escaped(ast.unparse(each)) for each in lengths]
        case [ast.Starred(shape)] | [shape]:
            return [f"{_escaped(ast.unparse(shape))}[{axis}]" for axis in range(count)]
    return [_escaped(ast.unparse(each)) for each in call.args] if len(call.args) == count else None


def _breaks(node: ast.AST) -> bool:
    inner: Iterator[ast.AST] = (
        iter(node.orelse) if isinstance(node, ast.For | ast.While) else ast.iter_child_nodes(node)
    )
    return isinstance(node, ast.Break) or any(map(_breaks, inner))


def _unused(name: str, names: list[ast.Name]) -> str:
    taken = {each.id for each in names}
    return next(new for count in itertools.count(1) if (new := name + "_" * count) not in taken)


def _escaped(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
