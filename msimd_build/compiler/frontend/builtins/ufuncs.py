"""Applies the functions of `stdlib/numpy/ufuncs.py` to arrays and numbers, in the types that NumPy would choose."""

from collections.abc import Sequence
from functools import reduce

from msimd_build.compiler import stdlib
from msimd_build.compiler.frontend import complexes, dtypes, elementwise, generic, slices
from msimd_build.compiler.frontend.array_likes import array_or_number
from msimd_build.compiler.frontend.builtins.dtypes import common_type, possible_types
from msimd_build.compiler.frontend.builtins.registry import UFUNCS, builtin, scalar_type
from msimd_build.compiler.frontend.frame import Frame
from msimd_build.compiler.frontend.operands import (
    Definition,
    Literal,
    Nothing,
    Number,
    Operand,
    Scalar,
    Tuple,
    TypeName,
    View,
    strong,
)
from msimd_build.compiler.frontend.promotion import cast, number, value_of
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir.types import F32, I64, Type
from msimd_build.errors import error

_NONE = Nothing()


def _ufunc(
    path: str,
    name: str,
    frame: Frame,
    /,
    *arguments: Operand,
    out: Operand = _NONE,
    where: Operand = _NONE,
    dtype: Operand = _NONE,
    **others: Operand,
) -> Operand:
    for keyword in others:
        raise error(f"in a kernel, {name}() has no keyword `{keyword}`", "it takes out, where and dtype")
    function = generic.find(frame, path)
    assert isinstance(function, Definition)
    count = len(function.formals)
    if len(arguments) == count + 1 and out == _NONE:
        arguments, out = arguments[:-1], arguments[-1]
    if len(arguments) != count:
        raise error(f"{name}() takes {'one operand' if count == 1 else 'two operands'}, and perhaps `out`")
    operands = [array_or_number(frame, each) for each in arguments]
    common = common_type(operands if dtype == _NONE else [*operands, dtype])
    if common.is_complex and not name.startswith("logical"):
        function = _for_complex(frame, name, function)
        type: Type | None = common if dtype == _NONE else scalar_type(dtype)
    elif dtype == _NONE:
        type = _loop_type(name, function, operands)
    else:
        type = _stated_type(name, function, operands, dtype)
    # As in NumPy, 16-bit floats are computed in f32, and the result is rounded.
    is_widened = common.is_half and type == F32 and dtype == _NONE
    if is_widened and name in ("nextafter", "spacing"):
        raise error(f"{name}() is not available for {common}", "step its bits, with `bitcast(x, u16)`")
    if is_widened:
        operands = [strong(cast(each, common)) if isinstance(each, Number) else each for each in operands]
    operands = [_checked(frame, each, type) if type and isinstance(each, Number) else each for each in operands]

    def element(*items: Operand) -> Operand:
        typed = [strong(cast(number(item), type)) if type else item for item in items]
        value = value_of(frame.unit.call(frame, function, typed, {}))
        return strong(ops.convert(value, common) if is_widened and value.type == F32 else value)

    result = elementwise.apply(frame, element, operands)
    if out == _NONE and where != _NONE:
        raise error("without `out`, `where` would leave elements unset", "pass `out`, or use `np.where`")
    out = out.items[0] if isinstance(out, Tuple) and out.items else out
    if isinstance(out, View) and isinstance(result, View) and len(result.shape) > len(out.shape):
        raise error("the result has more axes than the array that it is to be stored into")
    return result if out == _NONE else copy_to(frame, out, result, where)


def _for_complex(frame: Frame, name: str, function: Definition) -> Definition:
    library = generic.find(frame, f"{complexes.LIBRARY}.add")
    assert isinstance(library, Definition)
    if not isinstance(found := library.module.names.get(function.name), Definition):
        raise error(f"in a kernel, {name}() does not take complex numbers", "apply it to the `.real` or the `abs`")
    return found


def _choices(function: Definition) -> Sequence[Type]:
    """None at all if the function takes its integers as they are."""
    listed = function.module.names.get(next(iter(generic.annotations(function).values())).upper())
    return [scalar_type(each) for each in listed.items] if isinstance(listed, Tuple) else ()


def _loop_type(name: str, function: Definition, operands: Sequence[View | Number]) -> Type | None:
    """The first of the function's types that can hold every operand."""
    common, choices = common_type(operands), _choices(function)
    if not choices:
        has_float = any((each.element if isinstance(each, View) else each.type).is_float for each in operands)
        return common if has_float else None
    given = [each.type for possible in possible_types(operands) for each in possible if not each.is_weak]
    needed = given if given and reduce(dtypes.common, given) == common else [common]
    for type in choices:
        if all(dtypes.common(each, type) == type for each in needed):
            return type
    raise error(
        f"{name}() is not defined for {' with '.join(dict.fromkeys(map(str, needed)))}",
        "convert them with `.astype(…)`",
    )


def _stated_type(name: str, function: Definition, operands: Sequence[View | Number], dtype: Operand) -> Type:
    type, common = scalar_type(dtype), common_type([*operands, dtype])
    is_possible = type in _choices(function) or (type.is_float and function.name == "divide")
    if not is_possible or not dtypes.is_same_kind(common, type):
        raise error(f"{name}() cannot compute this in {type}", "leave `dtype` out, and convert with `.astype(…)`")
    return type


def _checked(frame: Frame, operand: Number, type: Type) -> Number:
    """NumPy refuses a Python integer that the other operand's type cannot hold."""
    if isinstance(operand, Scalar) and dtypes.are_weak(operand.dtypes) and operand.type == I64 and type.is_integer:
        value = value_of(operand)
        fits = ops.and_(ops.ge(value, type.lowest), ops.le(value, min(type.highest, I64.highest)))
        frame.check(ops.TRUE if type == I64 else fits, "OverflowError", f"the integer %d does not fit in {type}", value)
    return strong(cast(operand, type))


@builtin("numpy", "copyto")
def _copyto(frame: Frame, dst: Operand, src: Operand, *, where: Operand = _NONE) -> Operand:
    source = array_or_number(frame, src)
    if isinstance(dst, View) and isinstance(source, Number) and dtypes.are_weak(source.dtypes):
        source = _checked(frame, source, common_type([dst, source]))
    copy_to(frame, dst, source, where)
    return _NONE


def copy_to(frame: Frame, out: Operand, result: Operand, where: Operand) -> View:
    if not isinstance(out, View):
        raise error(f"the result can be stored only into an array, but this is {out.describe()}")
    type = result.element if isinstance(result, View) else number(result).type
    if not dtypes.is_same_kind(type, out.element):
        raise error(
            f"the result is {type}, which NumPy does not store into an array of {out.element}",
            "make a new array, as in `a = a + b`, or convert the result with `a[:] = a + b`",
        )
    if where not in (_NONE, Literal(True)):
        converted = generic.call(frame, "numpy.creation.astype", result, TypeName(out.element))
        result = generic.call(frame, "numpy.selection.where", array_or_number(frame, where), converted, out)
    slices.store(frame, out, result, "out")
    return out


for _module, _name in stdlib.generic_functions():
    if _module == stdlib.UFUNCS:
        builtin("numpy", _name.rstrip("_"), f"{_module}.{_name}", _name.rstrip("_"))(_ufunc)
        UFUNCS.add(f"numpy.{_name.rstrip('_')}")
