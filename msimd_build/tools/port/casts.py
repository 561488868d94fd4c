"""Compares our type for each operation with Numba's, and finds the casts that make them agree.

A replay sees only the values that were recorded. This is what keeps the answers for all the others.
"""

import ast
import struct
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from msimd_build.tools.port.drafts import Cast, Draft
from msimd_build.tools.port.recording import Operation, Recording, Span, Type, Typing
from msimd_build.tools.port.signatures import BOOL, is_inexact, is_integer
from msimd_build.tools.port.sources import dotted, lines_of, span_of

Item = TypeVar("Item")

_NUMPY_KINDS = {"i": "int", "u": "uint", "f": "float", "c": "complex"}
_MAY_OVERFLOW = (ast.Add, ast.Sub, ast.Mult, ast.Pow, ast.LShift, ast.USub, ast.Invert)
_SMOOTH = ("abs", "float", "max", "min")  # builtins that turn a small error into no more than a small error
_ROUNDING = ("around", "ceil", "floor", "rint", "round", "sign", "trunc")


class Ours(NamedTuple):
    type: Type
    is_weak: bool = False  # one of Python's numbers, which takes the type of what it meets
    literal: float | None = None


class Activation(NamedTuple):
    """Our types for one function's expressions, for one set of arguments. A variable's target has what it holds."""

    kernel: Draft
    parameters: tuple[Type, ...] | None
    types: dict[Span, Ours]


class Mismatch(NamedTuple):
    node: ast.expr | ast.stmt
    ours: Type
    numbas: Type
    activation: Activation
    operands: list[tuple[ast.expr, Ours, Type | None]]  # with Numba's type for each

    @property
    def is_root(self) -> bool:
        return all(numbas in (None, ours.type) for _, ours, numbas in self.operands)

    def __str__(self) -> str:
        code = ast.unparse(self.node).partition("\n")[0][:50]
        return f"`{code}` would be {self.ours.name} where Numba has {self.numbas.name}, and no cast suits every type"


class Operations:
    """Numba's, in one function."""

    def __init__(self, draft: Draft, recording: Recording) -> None:
        self._draft, self._module = draft, draft.key.module
        self._everyones = [each for typings in recording.typings.values() for each in typings]

    @property
    def typings(self) -> list[Typing]:
        """A function that Numba inlines has its operations among its callers'."""
        return self._draft.typings or self._everyones

    def at(self, node: ast.expr | ast.stmt, typings: Sequence[Typing] | None = None) -> list[Operation]:
        span = span_of(node)
        place = self._module, (0, 0, *span[2:]) if isinstance(node, ast.Call) else span
        return sorted({each for typing in typings or self.typings for each in typing.operations.get(place, ())})

    def result(self, node: ast.expr | ast.stmt) -> Type | None:
        """If it is the same for every signature."""
        return _only(each.result for each in self.at(node))


def mend_types(draft: Draft, activations: Sequence[Activation], numbas: Operations) -> list[Mismatch]:
    """Adds a cast at each place where a difference starts. Returns the differences that no cast mends."""
    dropped = [_outline(each.parameters) for each in draft.dropped if draft.casts]
    if unsuited := [each for each in activations if _outline(each.parameters) in dropped]:
        assert draft.node
        return [
            Mismatch(draft.node, Type("other", "cast"), Type("other", "other types"), each, []) for each in unsuited
        ]
    found = [each for activation in activations for each in _mismatches(draft, activation, numbas)]
    hopeless = []
    for tier in ([each for each in found if each.is_root], _innermost(found)):
        mended = set()
        for each in tier:
            span = span_of(each.node)
            if span not in mended and _try_next(draft, span, _remedies(each, numbas)):
                mended.add(span)
            elif span not in mended:
                # The last bits of a float are not worth leaving a function on Numba for.
                is_slight = each.ours.kind == "scalar" and is_inexact(each.ours) and is_inexact(each.numbas)
                hopeless += [] if is_slight else [each]
                if draft.casts.pop(span, None):
                    draft.version += 1
        if mended:
            return []
        if hopeless:
            break
    return hopeless


def mend_line(draft: Draft, line: int, numbas: Operations) -> None:
    """Writes out the conversions that Numba makes silently on a line that does not build."""
    assert draft.node
    for node in ast.walk(draft.node):
        if isinstance(node, ast.Assign | ast.AugAssign | ast.BinOp) and node.lineno <= line <= (node.end_lineno or 0):
            _try_next(draft, span_of(node), _conversions(node, numbas))
        elif isinstance(node, ast.Return) and node.value and line in lines_of(node) and draft.function.is_declared:
            _try_next(draft, span_of(node), _to_declared(node.value, [each.result for each in draft.typings]))


def _try_next(draft: Draft, span: Span, remedies: Iterable[tuple[Cast, ...]]) -> bool:
    for casts in remedies:
        if casts and (span, casts) not in draft.tried and all(_is_allowed(draft, each) for each in casts):
            draft.tried.add((span, casts))
            draft.casts[span] = casts
            draft.version += 1
            return True
    return False


def _is_allowed(draft: Draft, cast: Cast) -> bool:
    """A function that stays on Numba may be given any type, and only the cast of a literal suits them all."""
    assert draft.node
    literals = (span_of(each) for each in ast.walk(draft.node) if isinstance(each, ast.Constant))
    return not draft.reason or draft.function.is_declared or cast.span in literals


def _mismatches(draft: Draft, activation: Activation, numbas: Operations) -> Iterator[Mismatch]:
    assert draft.node
    exact = [each for each in draft.typings if _outline(each.parameters) == _outline(activation.parameters)]
    # A comparison's type does not show whether its cast has worked, but that one always does.
    nodes = (
        each for each in ast.walk(draft.node) if not (isinstance(each, ast.Compare) and span_of(each) in draft.casts)
    )
    # Both compilers convert what is added to a variable that `locals` declares.
    declared = draft.function.options.get("locals", ())
    nodes = (a for a in nodes if not (isinstance(a, ast.AugAssign) and ast.unparse(a.target) in declared))
    found = [each for node in nodes for each in _compare(node, activation, numbas, exact)]
    if not any(each.was_seen for each in exact or numbas.typings) or (draft.typings and not exact):
        # For types that nobody was seen to use, floats may keep NumPy's precision unless something hangs on it.
        arrays = [each.node for each in found if each.ours.kind == "array"]
        deciding = _deciding(draft, arrays)
        found = [each for each in found if each.node in deciding or not is_inexact(each.ours)]
    yield from found


def _outline(types: Sequence[Type] | None) -> object:
    """All that both compilers say of parameters in the same way."""
    if types is None:
        return None
    known = ("scalar", "array", "tuple", "optional", "none")
    return [(a.kind, a.rank, a.name * (a.kind != "tuple"), _outline(a.items)) if a.kind in known else () for a in types]


def _compare(node: ast.AST, activation: Activation, numbas: Operations, exact: list[Typing]) -> Iterator[Mismatch]:
    types = activation.types
    if isinstance(node, ast.Compare):
        compared = [(each, ours, None) for each in _operands(node) if (ours := types.get(span_of(each)))]
        narrow = [ours.type for _, ours, _ in compared if ours.type.name == "f32"]
        if narrow and any(_would_be_rounded(ours) for _, ours, _ in compared):
            yield Mismatch(node, Type("scalar", "f32"), Type("scalar", "f64"), activation, list(compared))
    elif isinstance(node, ast.Assign):
        for target, value in _pairs(node):
            held, given = types.get(span_of(target)), types.get(span_of(value))
            is_narrowed = held and given and given.literal is None and _is_narrower(held.type, given.type)
            if (
                held
                and given
                and is_narrowed
                and all(given.type in each.variables.get(target.id, ()) for each in exact)
            ):
                yield Mismatch(target, held.type, given.type, activation, [(value, given, None)])
    elif isinstance(node, ast.BinOp | ast.UnaryOp | ast.Call | ast.AugAssign):
        result = node.target if isinstance(node, ast.AugAssign) else node
        ours = types.get(span_of(result)) if not isinstance(result, ast.Subscript) else None
        if ours is None or ours.literal is not None or not (operations := numbas.at(node, exact)):
            return
        each_way = [(each, _paired(node, each, types)) for each in operations]
        alike = [each for each in each_way if all(_is_alike(a.type, b) for _, a, b in each[1])]
        candidates = alike or (each_way if exact else [])
        if candidates and all(_differs(node, ours.type, each.result, types) for each, _ in candidates):
            yield Mismatch(node, ours.type, candidates[0][0].result, activation, candidates[0][1])


def _operands(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.BinOp(left, _, right) | ast.AugAssign(left, _, right):
            return [left, right]
        case ast.UnaryOp(_, operand):
            return [operand]
        case ast.Compare(left, _, others):
            return [left, *others]
        case ast.Call(_, arguments, keywords):
            return [*arguments, *(each.value for each in keywords)]
    return []


def _paired(node: ast.AST, operation: Operation, types: dict[Span, Ours]) -> list[tuple[ast.expr, Ours, Type | None]]:
    """The operands that are numbers or arrays."""
    operands = _operands(node)
    theirs = operation.operands if len(operation.operands) == len(operands) else [None] * len(operands)
    pairs = list(zip(operands, theirs, strict=True))[isinstance(node, ast.AugAssign) :]
    return [(each, ours, numbas) for each, numbas in pairs if (ours := types.get(span_of(each)))]


def _pairs(node: ast.Assign) -> Iterator[tuple[ast.Name, ast.expr]]:
    for target in node.targets:
        are_tuples = isinstance(target, ast.Tuple) and isinstance(node.value, ast.Tuple)
        pairs = zip(target.elts, node.value.elts, strict=False) if are_tuples else [(target, node.value)]  # type: ignore[attr-defined]
        yield from ((name, value) for name, value in pairs if isinstance(name, ast.Name))


def _is_alike(ours: Type, numbas: Type | None) -> bool:
    return numbas in (None, ours) or bool(numbas and is_integer(ours) and is_integer(numbas) and not ours.rank)


def _bits(type: Type) -> int:
    return 1 if type.name == "bool" else int(type.name[1:])


def _is_narrower(one: Type, other: Type) -> bool:
    return one.kind == other.kind == "scalar" and _bits(one) < _bits(other)


def _would_be_rounded(ours: Ours) -> bool:
    if not (ours.is_weak and ours.type.name == "f64"):
        return False
    if ours.literal is None or 1e38 < abs(ours.literal) < float("inf"):
        return True
    return bool(struct.unpack("f", struct.pack("f", ours.literal))[0] != ours.literal)


def _differs(node: ast.AST, ours: Type, numbas: Type, types: dict[Span, Ours]) -> bool:
    """Whether the two types could give two values."""
    if ours.kind != numbas.kind or ours.name == numbas.name:
        return False
    if ours.kind == "array" or is_inexact(ours) or is_inexact(numbas) or ours.name == "u64":
        return True
    operator = getattr(node, "op", None)
    operands = [found for each in _operands(node) if (found := types.get(span_of(each)))]
    if ours.name == "i64" and numbas.name == "u64":  # Both are exact unless the top bit is set.
        is_far = isinstance(operator, ast.LShift) and not 0 <= (operands[-1].literal or -1) < 32
        is_large = isinstance(operator, ast.Mult | ast.Pow) and _most_bits(node, types) > 63
        return is_far or is_large or isinstance(operator, ast.Sub | ast.USub | ast.Invert)
    if _bits(ours) < _bits(numbas):
        return isinstance(operator, _MAY_OVERFLOW) or any(each.type.kind == "array" for each in operands)
    return True


def _most_bits(node: ast.AST, types: dict[Span, Ours]) -> int:
    """Of an integer that is not negative, as far as its own text shows."""
    match node:
        case ast.Constant(int(number)):
            return number.bit_length()
        case ast.BinOp(left, ast.Mult(), right) | ast.AugAssign(left, ast.Mult(), right):
            return _most_bits(left, types) + _most_bits(right, types)
        case ast.BinOp(left, ast.Add(), right):
            return max(_most_bits(left, types), _most_bits(right, types)) + 1
        case ast.BinOp(left, ast.Pow(), ast.Constant(int(power))):
            return _most_bits(left, types) * power
    ours = types.get(span_of(node)) if isinstance(node, ast.expr) else None
    return _bits(ours.type) if ours and ours.type.kind == "scalar" else 64


def _innermost(found: list[Mismatch]) -> list[Mismatch]:
    nodes = {each.node for each in found}
    return [each for each in found if sum(inner in nodes for inner in ast.walk(each.node)) == 1]


def _deciding(draft: Draft, others: Sequence[ast.AST]) -> set[ast.AST]:
    """All that goes into a comparison, an integer, another function or one of `others`."""
    assert draft.node
    nodes = list(ast.walk(draft.node))
    sinks = [*others, *(each for each in nodes if _decides(each) or (isinstance(each, ast.Return) and draft.callers))]
    assignments = {each for each in nodes if isinstance(each, ast.Assign | ast.AugAssign | ast.AnnAssign)}
    found: set[ast.AST] = set()
    while sinks:
        found |= {inner for each in sinks for inner in ast.walk(each)}
        names = {each.id for each in found if isinstance(each, ast.Name)}
        sinks = [each for each in assignments - found if not names.isdisjoint(_assigned(each))]
    return found


def _decides(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        *owner, name = dotted(node.func) or ("",)
        return name in _ROUNDING or "int" in name or not (owner or name in _SMOOTH)
    return isinstance(node, ast.Compare) or isinstance(getattr(node, "op", None), ast.FloorDiv | ast.Mod)


def _assigned(statement: ast.Assign | ast.AugAssign | ast.AnnAssign) -> Iterator[str]:
    waiting: list[ast.expr] = list(statement.targets) if isinstance(statement, ast.Assign) else [statement.target]
    for target in waiting:
        match target:
            case ast.Name(name):
                yield name
            case ast.Tuple(items):
                waiting += items
            case ast.Subscript(array):
                waiting.append(array)


def _remedies(mismatch: Mismatch, numbas: Operations) -> Iterator[tuple[Cast, ...]]:
    """The least intrusive first. Each is what Numba does anyway, whichever signature it has."""
    node, wanted, operands = mismatch.node, mismatch.numbas, mismatch.operands
    weak = [(each, ours) for each, ours, _ in operands if ours.is_weak and ours.type.name != "bool"]
    if isinstance(node, ast.Name | ast.Compare):
        chosen = operands if isinstance(node, ast.Name) else [each for each in operands if _would_be_rounded(each[1])]
        yield tuple(_cast(each, ours.type, ours.type.name) for each, ours, _ in chosen)
        return
    if _bits(mismatch.ours) <= _bits(wanted) and wanted.name in ("i64", "f64", "c128"):
        yield from ((_cast(each, ours.type, ours.type.name),) for each, ours in weak[::-1] if not _is_shift(node))
    if wanted.kind == "array" and is_inexact(wanted):  # Numba lets an integer leave an array's floats as they are.
        scalars = (each for each, ours, _ in operands if is_integer(ours.type) and not (ours.is_weak or ours.type.rank))
        yield tuple(Cast(span_of(each), "int({0})") for each in scalars)
    yield tuple(
        _cast(each, ours.type, theirs.name)
        for each, ours, theirs in operands
        if theirs and theirs != ours.type and theirs == _only(_operand_types(node, each, numbas))
    )
    result = _only(each.result.name for each in numbas.at(node))
    if result and (not isinstance(node, ast.Call) or _bits(mismatch.ours) < _bits(wanted)):
        converted = operands[:1] if isinstance(node, ast.Call) or _is_shift(node) else operands
        narrow = [(each, ours) for each, ours, _ in converted if ours.type.name != result and ours.literal is None]
        casts = tuple(
            _cast(each, ours.type, result) for each, ours in sorted(narrow, key=lambda each: each[1].type.rank)
        )
        if not isinstance(node, ast.Call) or not _is_authors(node):
            yield from (casts[:1], casts)
        if isinstance(node, ast.AugAssign):
            yield tuple(_cast(each, ours.type, result) for each, ours, _ in operands)
    if isinstance(node, ast.expr) and not (is_integer(wanted) and _bits(mismatch.ours) < _bits(wanted)):
        if result:
            yield (_cast(node, mismatch.ours, result),)
        for each, ours, _ in operands if wanted.kind == "array" else ():
            pairs = zip(_operand_types(node, each, numbas), numbas.at(node), strict=True)
            if isinstance(each, ast.Name) and ours.type.rank and all(a and a.name == b.result.name for a, b in pairs):
                yield (Cast(span_of(node), f"{{0}}.astype({each.id}.dtype)"),)


def _conversions(node: ast.Assign | ast.AugAssign | ast.BinOp, numbas: Operations) -> Iterator[tuple[Cast, ...]]:
    if isinstance(node, ast.Assign):
        stores = numbas.at(node.targets[0]) if len(node.targets) == 1 else []
        if not stores or any(each.operands[0].kind != "scalar" for each in stores):
            return
        if all(is_integer(each.result) for each in stores) and any(is_inexact(each.operands[0]) for each in stores):
            yield (Cast(span_of(node.value), "int({0})"),)
        if all(each.result.name == "bool" for each in stores) and any(a.operands[0].name != "bool" for a in stores):
            yield (Cast(span_of(node.value), "bool({0})"),)
    elif (result := numbas.result(node)) and result.kind == "scalar":
        operands = _operands(node)
        types = [set(_operand_types(node, each, numbas)) for each in operands]
        if any(type and type.name in ("u32", "u64") for each in types for type in each):
            pairs = list(zip(operands, types, strict=True))[isinstance(node, ast.AugAssign) :]
            pairs = [each for each in pairs if not isinstance(each[0], ast.Constant)]
            yield tuple(_cast(each, result, result.name) for each, found in pairs if found != {result})
            yield tuple(_cast(each, result, result.name) for each, _ in pairs)


def _to_declared(value: ast.expr, results: Sequence[Type]) -> Iterator[tuple[Cast, ...]]:
    if all(each.kind == "scalar" and is_integer(each) for each in results):
        yield (Cast(span_of(value), "int({0})"),)
    elif all(each == BOOL for each in results):
        yield (Cast(span_of(value), "bool({0})"),)


def _operand_types(node: ast.expr | ast.stmt, operand: ast.expr, numbas: Operations) -> list[Type | None]:
    operands = _operands(node)
    index = operands.index(operand)
    return [each.operands[index] if len(each.operands) == len(operands) else None for each in numbas.at(node)]


def _is_shift(node: ast.AST) -> bool:
    """Its type is that of its left operand."""
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.LShift | ast.RShift)


def _is_authors(call: ast.Call) -> bool:
    """Such a function may do anything with an argument, so none can be converted."""
    return isinstance(call.func, ast.Name) and call.func.id not in _SMOOTH


def _cast(node: ast.expr, type: Type, name: str) -> Cast:
    dtype = "{np}.bool_" if name == "bool" else f"{{np}}.{_NUMPY_KINDS[name[0]]}{name[1:]}"
    return Cast(span_of(node), f"{{0}}.astype({dtype})" if type.kind == "array" else f"{dtype}({{0}})")


def _only(items: Iterable[Item]) -> Item | None:
    found = set(items)
    return found.pop() if len(found) == 1 else None
