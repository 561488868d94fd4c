"""What `@ufunc` declares, and what calling one from a kernel does: the same as NumPy would."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import replace

from msimd_build.compiler.frontend import annotations, arrays, dtypes, elementwise, limits, slices, views
from msimd_build.compiler.frontend.frame import Frame, Reported
from msimd_build.compiler.frontend.operands import (
    ArrayOf,
    Broken,
    Definition,
    Nothing,
    Number,
    OneOf,
    Operand,
    Scalar,
    Tuple,
    TypeName,
    TypeVariable,
    Ufunc,
    View,
    strong,
    weak,
)
from msimd_build.compiler.frontend.promotion import cast, number, value_of
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir.folding import const, make
from msimd_build.compiler.ir.nests import indices_for, nest
from msimd_build.compiler.ir.types import F64, I64, Type
from msimd_build.compiler.ir.values import Temp, Value
from msimd_build.errors import error

MOST_OPERANDS = 32  # NumPy 1's limit

_AXIS = r"(?:[A-Za-z_]\w*|[1-9]\d{0,8})\??"
_CORE = rf"\((?:{_AXIS}(?:,{_AXIS})*)?\)"
_SIGNATURE = re.compile(rf"{_CORE}(?:,{_CORE})*->{_CORE}(?:,{_CORE})*", re.ASCII)


def declare(definition: Definition, signature: str | None, identity: Operand) -> Ufunc:
    formals, body = definition.formals, replace(definition)
    if not formals or definition.node.args.kwonlyargs or any(formal.default for formal in formals):
        raise error("a ufunc has at least one parameter, and none has a default or is keyword-only")
    if signature is None:
        ufunc = Ufunc(body, None, len(formals), ((),) * len(formals), identity)
    else:
        text = "".join(signature.split())
        if not _SIGNATURE.fullmatch(text):
            raise error(f"{signature!r} is not a ufunc's signature", 'write one such as "(m,n),(n)->(m)"')
        cores = [tuple(filter(None, each.replace("?", "").split(","))) for each in re.findall(r"\((.*?)\)", text)]
        ufunc = Ufunc(body, text, text.partition("->")[0].count("("), tuple(cores), identity)
        axes = set(re.findall(_AXIS, text))
        if mixed := sorted(axis for axis in axes if f"{axis}?" in axes):
            raise error(f"the axis {mixed[0]} has a `?` in some places and not in others")
        if not ufunc.inputs <= len(formals) <= len(cores) or any(cores[len(formals) :]):
            raise error(
                f"the parameters of {definition.name}() do not match the signature {text}",
                "give it one for each input, then one for each output up to the last that is an array; return the rest",
            )
    if len(ufunc.cores) >= MOST_OPERANDS + ufunc.is_general or max(map(len, ufunc.cores)) >= limits.RANK:
        raise error(f"a ufunc has at most {MOST_OPERANDS} operands, each with fewer than {limits.RANK} core axes")
    for position, (formal, core) in enumerate(zip(formals, ufunc.cores, strict=False)):
        ranks = {len(core)} if core else {0} if signature is None else {0, 1} if position < ufunc.inputs else {1}
        if not formal.annotation or not ranks.issuperset(_ranks(formal.annotation)):
            spelt = str(ArrayOf(TypeVariable("f64", ()), min(ranks))) if min(ranks) else "f64"
            remedy = f"write `{formal.name}: {spelt}` or the like"
            if signature is None:
                remedy += ', or give the ufunc a signature, as in `@ufunc("(n)->()")`'
            kind = f"an array with {min(ranks)} {'axis' if ranks == {1} else 'axes'}" if min(ranks) else "a scalar"
            location = definition.module.source.location(formal.node)
            raise error(f"parameter '{formal.name}' of this ufunc must be {kind}", remedy, location)
    return ufunc


def _ranks(annotation: Operand) -> set[int | None]:
    match annotation:
        case OneOf(choices):
            return {rank for choice in choices for rank in _ranks(choice)}
        case ArrayOf(_, rank):
            return {rank}
    return {0 if isinstance(annotation, TypeName | TypeVariable) else None}


def element_of(annotation: Operand) -> Type:
    element = annotation.element if isinstance(annotation, ArrayOf) else getattr(annotation, "type", None)
    assert isinstance(element, Type)
    return element


def scalar_outputs(definition: Definition, result: Operand) -> list[Scalar]:
    """What the function has returned, as the ufunc's last outputs."""
    assert definition.ufunc
    items = result.items if isinstance(result, Tuple) else () if result == Nothing() else (result,)
    left = len(definition.ufunc.cores) - len(definition.formals)
    if Broken() in items:
        raise Reported
    if not all(isinstance(item, Number) for item in items):
        remedy = "make an array output a last parameter, and name it in the signature"
        raise error(f"a ufunc returns numbers, but {definition.name}() returns {result.describe()}", remedy)
    if definition.ufunc.is_general and len(items) != left:
        raise error(f"{definition.name}() returns {len(items)} numbers, but its signature leaves {left} to be returned")
    if not definition.ufunc.is_general and not 0 < len(items) <= MOST_OPERANDS - len(definition.formals):
        raise error(f"{definition.name}() must return its outputs, and have at most {MOST_OPERANDS} operands in all")
    return [strong(value_of(item)) for item in items]


def call(frame: Frame, definition: Definition, positional: list[Operand], keywords: dict[str, Operand]) -> Operand:
    ufunc, name = definition.ufunc, definition.name
    assert ufunc
    if unknown := [key for key in keywords if key != "out"]:
        raise error(f"in a kernel, {name}() has no keyword `{unknown[0]}`", "pass its inputs in order, and `out`")
    inputs, outs = positional[: ufunc.inputs], positional[ufunc.inputs :]
    if len(inputs) < ufunc.inputs or (outs and keywords):
        raise error(f"{name}() takes {ufunc.inputs} inputs, and perhaps its outputs")
    if out := keywords.get("out"):
        outs = list(out.items) if isinstance(out, Tuple) else [out]
    if wrong := [each for each in outs if not isinstance(each, View | Nothing)]:
        raise error(f"an output of {name}() must be an array, but this is {wrong[0].describe()}")
    types = _loop_for(definition, [each if isinstance(each, View) else number(each) for each in inputs])
    results = (_general if ufunc.is_general else _elementwise)(frame, definition, types, inputs, outs)
    if len(outs) > len(results):
        raise error(f"{name}() has {len(results)} outputs, but is given {len(outs)}")
    for position, target in enumerate(outs):
        if isinstance(target, View) and target is not (result := results[position]):
            assert isinstance(result, View | Scalar)
            source = result.element if isinstance(result, View) else result.type
            if not dtypes.is_same_kind(source, target.element):
                raise error(f"{name}() gives {source}, which cannot go into {target.describe()}", "convert the result")
            slices.store(frame, target, result, "out")
            results[position] = target
    return results[0] if len(results) == 1 else Tuple(tuple(results))


def _loop_for(definition: Definition, inputs: Sequence[Number | View]) -> Sequence[Operand]:
    """The parameters' types in the narrowest loop to which the inputs can safely be cast."""
    given = [_dtype(each) for each in inputs]
    highest = max((dtypes.category(each.type) for each in given if not each.is_weak), default=-1)

    def takes(parameter: Operand, dtype: dtypes.DType) -> bool:
        if dtype.is_weak and dtypes.category(dtype.type) <= highest:
            return dtypes.category(dtype.type) <= dtypes.category(element_of(parameter))
        if dtype.is_weak and dtype.type.is_complex and highest == dtypes.category(F64):
            return element_of(parameter).is_complex
        return dtypes.common(dtype.type, element_of(parameter)) == element_of(parameter)

    loops = [each.types for each in annotations.copies(definition) if all(map(takes, each.types, given))]
    if not loops:
        kinds = ", ".join(str(each.type) for each in given)
        raise error(f"{definition.name}() has no loop to which ({kinds}) can safely be cast", "convert the arguments")
    return min(loops, key=lambda types: breadth([element_of(each) for each in types[: len(inputs)]]))


def breadth(inputs: Sequence[Type]) -> list[tuple[int, int, bool]]:
    """NumPy takes the first loop that will do, so they are sorted by this."""
    return [(dtypes.category(type), type.bits, not type.is_signed) for type in inputs]


def _dtype(operand: Number | View) -> dtypes.DType:
    if isinstance(operand, View):
        return dtypes.DType(operand.element)
    return next(iter(operand.dtypes)) if len(operand.dtypes) == 1 else dtypes.DType(operand.type)


def _passed(operand: Operand, parameter: Operand) -> Scalar:
    is_weak = isinstance(parameter, TypeName) and parameter.is_weak
    return (weak if is_weak else strong)(cast(number(operand), element_of(parameter)))


def _elementwise(
    frame: Frame, definition: Definition, types: Sequence[Operand], inputs: list[Operand], outs: list[Operand]
) -> list[Operand]:
    def outputs(*numbers: Operand) -> list[Scalar]:
        assert definition.ufunc
        arguments: list[Operand] = [*map(_passed, numbers, types)]
        return scalar_outputs(definition, frame.unit.call(frame, definition.ufunc.body, arguments, {}))

    if not any(isinstance(each, View) for each in inputs):
        return [*outputs(*inputs)]
    with frame.unit.collect():
        count = len(outputs(*[strong(Temp(element_of(each))) for each in types]))
    return [elementwise.apply(frame, lambda *each, at=at: outputs(*each)[at], inputs) for at in range(count)]


def _general(
    frame: Frame, definition: Definition, types: Sequence[Operand], inputs: list[Operand], outs: list[Operand]
) -> list[Operand]:
    ufunc = definition.ufunc
    assert ufunc and ufunc.signature
    outs = [*outs, *[Nothing()] * (len(ufunc.cores) - ufunc.inputs - len(outs))]
    lengths, outer = _core_lengths(frame, definition, [*inputs, *outs])
    shape = elementwise.broadcast(frame, outer)
    is_written = any(isinstance(each, View) for each in outs)
    operands = [_converted(frame, each, type, is_written) for each, type in zip(inputs, types, strict=False)]

    def output(position: int, element: Type) -> View:
        core, out = ufunc.cores[position], outs[position - ufunc.inputs]
        if unknown := [axis for axis in core if axis not in lengths]:
            raise error(f"no input of {definition.name}() gives the length of {unknown[0]}", "pass `out`")
        wanted = (*shape, *(lengths[axis] for axis in core))
        if isinstance(out, View) and out.element == element and len(out.shape) == len(wanted):
            for have, want in zip(out.shape, wanted, strict=True):
                frame.check(ops.eq(have, want), "ValueError", "an output has the length %d, and needs %d", have, want)
            return out
        made = arrays.allocate(frame, wanted or (ops.ONE,), element, zeroed=False)
        return made if wanted else views.row(made, ops.ZERO)

    def arguments(indices: tuple[Value, ...]) -> list[Operand]:
        return [_core(frame, *each, indices) for each in zip(operands, types, ufunc.cores, strict=False)]

    operands += [output(position, element_of(types[position])) for position in range(ufunc.inputs, len(types))]
    with frame.unit.collect():
        trial = scalar_outputs(definition, frame.unit.call(frame, ufunc.body, arguments((ops.ZERO,) * len(shape)), {}))
    returned = [output(position, each.type) for position, each in enumerate(trial, len(types))]

    indices = indices_for(shape)
    with frame.unit.collect() as step:
        results = scalar_outputs(definition, frame.unit.call(frame, ufunc.body, arguments(indices), {}))
        for target, result in zip(returned, results, strict=True):
            arrays.write(frame, views.at(target, indices), result)
    frame.unit.emit(*nest(shape, indices, step, frame.site, lanes=False))
    made = itertools.chain(operands[ufunc.inputs :], returned)
    return [arrays.read(frame, each) for each in made if isinstance(each, View)]


def _core_lengths(
    frame: Frame, definition: Definition, operands: Sequence[Operand]
) -> tuple[dict[str, Value], list[tuple[Value, ...]]]:
    """The length of each core axis, checked to agree, and the shapes that are left to broadcast."""
    assert definition.ufunc
    cores, outer = definition.ufunc.cores, []
    lengths = {axis: const(I64, int(axis)) for core in cores for axis in core if axis.isdigit()}
    for operand, core in zip(operands, cores, strict=False):
        if operand == Nothing():
            continue
        shape = operand.shape if isinstance(operand, View) else ()
        if len(shape) < len(core) or (isinstance(operand, View) and operand.true_shape):
            cause = f"{definition.name}() needs the axes ({','.join(core)}), but gets {operand.describe()}"
            raise error(cause, "in a kernel, pass an array of known rank that has every core axis")
        outer.append(shape[: len(shape) - len(core)])
        for axis, length in zip(core, shape[len(outer[-1]) :], strict=True):
            known = lengths.setdefault(axis, length)
            message = f"the axis {axis} of {definition.name}() has the lengths %d and %d"
            frame.check(ops.eq(known, length), "ValueError", message, known, length)
    return lengths, outer


def _converted(frame: Frame, operand: Operand, parameter: Operand, may_change: bool) -> Operand:
    """An input in its loop's type. One that an output may overlap is read as it was before the call."""
    if isinstance(operand, View) and operand.element == element_of(parameter) and not may_change:
        return operand
    if not isinstance(operand, View) and isinstance(parameter, ArrayOf):
        boxed = elementwise.tabulate(frame, (ops.ONE,), lambda _: _passed(operand, parameter))
        assert isinstance(boxed, View)
        return views.row(boxed, ops.ZERO)
    return elementwise.apply(frame, lambda each: _passed(each, parameter), [operand])


def _core(
    frame: Frame, operand: Operand, parameter: Operand, core: Sequence[str], indices: tuple[Value, ...]
) -> Operand:
    """What the function gets of an operand, at one place in the loop."""
    if not isinstance(operand, View):
        return operand
    outer = operand.shape[: len(operand.shape) - len(core)]
    part = views.at(
        operand, [make("stretch", I64, each) for each in zip(indices[len(indices) - len(outer) :], outer, strict=True)]
    )
    if not isinstance(parameter, ArrayOf):
        return _passed(arrays.read(frame, part), parameter)
    return part if core else views.with_axes(part, [views.new_axis(part)])
