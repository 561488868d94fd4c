"""Chooses the types that a kernel is built for: those that were seen, and those that users are likely to pass."""

import ast
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msimd_build.compiler.frontend import dtypes
from msimd_build.compiler.ir.types import SCALARS
from msimd_build.tools.port.recording import Type, Typing

Signature = tuple[Type, ...]

NONE, TEXT, BOOL, INT, FLOAT = Type("none"), Type("text"), *(Type("scalar", name) for name in ("bool", "i64", "f64"))

_NARROWER, _WIDER = {"f64": "f32", "c128": "c64"}, {"f32": "f64", "c64": "c128"}
_MOST_QUESTIONS = 16


def parameters_of(node: ast.FunctionDef) -> list[ast.arg]:
    return [*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs]


def defaults_of(node: ast.FunctionDef) -> dict[int, object]:
    """Those that are literals, by position."""
    declared = node.args
    missing = len(declared.posonlyargs) + len(declared.args) - len(declared.defaults)
    found: dict[int, object] = {}
    for index, default in enumerate([*declared.defaults, *declared.kw_defaults], missing):
        literal = default.operand if isinstance(default, ast.UnaryOp) else default
        if isinstance(literal, ast.Constant):
            found[index] = literal.value
    return found


def questions(node: ast.FunctionDef, seen: Sequence[Signature], decorator: str, widens: bool) -> list[Signature]:
    """Other signatures for Numba to type, the likeliest first. It refuses those that make no sense."""
    is_ufunc = decorator in ("vectorize", "guvectorize")
    known = _unique([*seen, *_with_defaults(node, seen)])
    if not widens:
        return [each for each in known if each not in seen]
    known = _unique([*known, *_guesses(node, known, is_ufunc)])
    groups = [set(range(len(seen[0])))]
    # Safe casting widens inputs and never outputs, so the two need a copy for each pair of widths.
    if not is_ufunc and any(map(is_inexact, seen[0])) and (outputs := written(node)):
        groups += [outputs, groups[0] - outputs]
    widened = (
        tuple(
            _resized(type, sizes, decorator == "vectorize") if index in group else type
            for index, type in enumerate(signature)
        )
        for group in groups
        for signature in known
        for sizes in (_NARROWER, _WIDER)
    )
    return [each for each in _unique([*known, *widened]) if each not in seen][:_MOST_QUESTIONS]


def choices(node: ast.FunctionDef, typings: Sequence[Typing]) -> list[list[Signature]]:
    """Sets of signatures to try, from the most general to the least."""
    everything = _unique(each for typing in typings for each in without_optionals(typing.parameters))
    seen = [each for typing in typings if typing.was_seen for each in without_optionals(typing.parameters)]
    needed = [each for each in everything if each in {*seen, *_with_defaults(node, seen)}]
    shapes = {_any_width(each) for each in needed}
    floats = [each for each in everything if _any_width(each) in shapes]
    found: list[list[Signature]] = []
    for signatures in (everything, floats, needed):
        for each in (signatures, _without_integer_inputs(signatures, seen)):
            found += [each] if each and each not in found else []
    return found


def reachable_loops(typings: Sequence[Typing], inputs: int) -> list[Typing]:
    """NumPy takes a ufunc's first loop that fits, so one after a wider never runs. Ours would, as they are sorted."""

    def is_hidden(index: int, by: Typing) -> bool:
        pairs = zip(typings[index].parameters[:inputs], by.parameters, strict=False)
        types = [(SCALARS.get(own.name), SCALARS.get(other.name)) for own, other in pairs]
        return all(own and other and dtypes.common(own, other) == other for own, other in types)

    return [each for index, each in enumerate(typings) if not any(is_hidden(index, by) for by in typings[:index])]


def without_optionals(signature: Signature) -> Iterator[Signature]:
    """An array with no axes becomes a number too, since a kernel takes it for one."""
    plain = (each._replace(kind="scalar") if each.kind == "array" and not each.rank else each for each in signature)
    return itertools.product(*((each.items[0], NONE) if each.kind == "optional" else (each,) for each in plain))


def is_integer(type: Type) -> bool:
    return type.kind in ("scalar", "array") and type.name[0] in "iu"


def is_inexact(type: Type) -> bool:
    return type.kind in ("scalar", "array") and type.name[0] in "fc"


def _with_defaults(node: ast.FunctionDef, seen: Sequence[Signature]) -> Iterator[Signature]:
    """Where no call left an argument out."""
    kinds = {type(None): NONE, str: TEXT, bool: BOOL, int: INT, float: FLOAT}
    defaults = {index: kinds[type(value)] for index, value in defaults_of(node).items() if type(value) in kinds}
    for index, default in defaults.items():
        column = [each[index] for each in seen if index < len(each)]
        holds_it = (
            each.kind == "scalar" and (is_inexact(each) or (is_integer(each) and default != FLOAT)) for each in column
        )
        if column and default not in column and not (default.kind == "scalar" and any(holds_it)):
            yield from (_with(each, index, default) for each in seen)


def _guesses(node: ast.FunctionDef, known: Sequence[Signature], is_ufunc: bool) -> Iterator[Signature]:
    """Python's numbers for NumPy's, floats where all were integers, and values for what was always None."""
    first = known[0]
    arrays = [each for each in first if each.kind == "array"][:1]
    if not is_ufunc:
        yield tuple(_as_pythons(each) if each.kind == "scalar" else each for each in first)
    if not any(is_inexact(type) for each in known for type in each):
        data = next(filter(is_integer, [*arrays, *first[: not arrays]]), None)
        yield tuple(each._replace(name="f64") if data and each[:2] == data[:2] else each for each in first)
    for index, parameter in enumerate(parameters_of(node)[: len(first)]):
        column = {each[index] for each in known}
        if column == {NONE}:
            yield from (_with(first, index, each) for each in (INT, FLOAT, Type("array", "f64", 1), *arrays))
        elif (
            not is_ufunc and column == {INT} and any(map(is_inexact, first)) and _is_only_a_factor(node, parameter.arg)
        ):
            yield _with(first, index, FLOAT)


def _as_pythons(number: Type) -> Type:
    return INT if number.name in ("i8", "i16", "i32") else FLOAT if number.name == "f32" else number


def _is_only_a_factor(node: ast.FunctionDef, name: str) -> bool:
    """Whether it never counts or indexes anything, as far as one line shows."""
    counting = [each.slice for each in ast.walk(node) if isinstance(each, ast.Subscript)]
    counting += [each.iter for each in ast.walk(node) if isinstance(each, ast.For)]
    is_tested = (
        isinstance(each, ast.Compare) and isinstance(each.ops[0], ast.Eq | ast.NotEq) and _mentions(each, name)
        for each in ast.walk(node)
    )
    return _mentions(node, name) and not any(is_tested) and not any(_mentions(each, name) for each in counting)


def _mentions(node: ast.AST, name: str) -> bool:
    return any(isinstance(each, ast.Name) and each.id == name for each in ast.walk(node))


def written(node: ast.FunctionDef) -> set[int]:
    targets = (each for each in ast.walk(node) if isinstance(each, ast.Subscript) and isinstance(each.ctx, ast.Store))
    names = {each.value.id for each in targets if isinstance(each.value, ast.Name)}
    return {index for index, parameter in enumerate(parameters_of(node)) if parameter.arg in names}


def _resized(type: Type, sizes: Mapping[str, str], scalars_too: bool) -> Type:
    """A Python float is an `f64` whatever the arrays beside it are."""
    if type.kind == "array" or (type.kind == "scalar" and (scalars_too or sizes is _WIDER)):
        return type._replace(name=sizes.get(type.name, type.name))
    if type.kind == "tuple" and not type.name:
        return type._replace(items=tuple(_resized(item, sizes, scalars_too) for item in type.items))
    return type


def _any_width(signature: Signature) -> Signature:
    return tuple(_resized(type, _WIDER, scalars_too=True) for type in signature)


def _without_integer_inputs(signatures: Sequence[Signature], seen: Sequence[Signature]) -> list[Signature]:
    """Casting serves an integer where a float was seen too, unless some other parameter is of a kind of its own."""
    floats = {(index, type.rank) for each in seen for index, type in enumerate(each) if is_inexact(type)}
    kept = [
        each
        for each in signatures
        if not any(is_integer(type) and (index, type.rank) in floats for index, type in enumerate(each))
    ]
    served = {(index, type.kind, type.rank) for each in kept for index, type in enumerate(each)}
    return [
        each
        for each in signatures
        if each in kept or not served.issuperset((index, type.kind, type.rank) for index, type in enumerate(each))
    ]


def _with(signature: Signature, index: int, type: Type) -> Signature:
    return (*signature[:index], type, *signature[index + 1 :])


def _unique(signatures: Iterable[Signature]) -> list[Signature]:
    return list(dict.fromkeys(signatures))
