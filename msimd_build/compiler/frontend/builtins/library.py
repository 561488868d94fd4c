"""Gives the library's generic functions their public names, and checks an author's arguments for them.

A parameter that is annotated `int` or `bool` must get one. For an `ArrayLike`, a tuple or a list becomes an array.
The functions' calls to each other are not checked.
"""

from dataclasses import replace

from msimd_build.compiler import stdlib
from msimd_build.compiler.frontend import elementwise, generic
from msimd_build.compiler.frontend.array_likes import array_or_number
from msimd_build.compiler.frontend.builtins.dtypes import common_type
from msimd_build.compiler.frontend.builtins.registry import builtin
from msimd_build.compiler.frontend.frame import Frame
from msimd_build.compiler.frontend.operands import Definition, Nothing, Operand, Scalar, Tuple, TypeName, View, strong
from msimd_build.compiler.frontend.promotion import cast, declared, number
from msimd_build.compiler.ir.types import BOOL, F32, I64, Type
from msimd_build.errors import error, nearest

_TYPES = {"int": TypeName(I64, is_weak=True), "bool": TypeName(BOOL, is_weak=True)}


def _call(path: str, name: str, frame: Frame, /, *positional: Operand, **keywords: Operand) -> Operand:
    function = generic.find(frame, path)
    if not isinstance(function, Definition):
        return frame.unit.call(frame, function, list(positional), keywords)
    annotations, declaration = generic.annotations(function), function.node.args
    in_order = [each.arg for each in (*declaration.posonlyargs, *declaration.args)]
    named = [each.arg for each in (*declaration.args, *declaration.kwonlyargs)]
    for keyword in keywords:
        if keyword not in named:
            close = nearest(keyword, named)
            remedy = f"did you mean `{close}`?" if close else f"it takes {', '.join(annotations)}"
            raise error(f"in a kernel, {name}() has no keyword `{keyword}`", remedy)

    def checked(parameter: str, operand: Operand) -> Operand:
        if annotations[parameter] == "ArrayLike" and operand != Nothing():
            return array_or_number(frame, operand)
        wanted = _TYPES.get(annotations[parameter])
        return declared(operand, wanted, f"'{parameter}' of {name}()") if wanted else operand

    given = [*map(checked, in_order, positional), *positional[len(in_order) :]]
    by_name = {key: checked(key, each) for key, each in keywords.items()}
    bound = dict(zip(in_order, given, strict=False)) | by_name
    data = {key: each for key, each in bound.items() if annotations[key] == "ArrayLike" and each != Nothing()}
    halves = {key: each for key, each in data.items() if common_type([each]).is_half}
    if halves and function.module.name.endswith(stdlib.WIDEN_HALVES):
        bound |= {key: _converted(frame, each, common_type([each]), F32) for key, each in halves.items()}
        given[: len(in_order)], by_name = (
            [bound[key] for key in in_order[: len(given)]],
            {key: bound[key] for key in by_name},
        )
        result, common = frame.unit.call(frame, function, given, by_name), common_type(list(data.values()))
        if common.is_half and all(bound.get(key, Nothing()) == Nothing() for key in ("dtype", "out")):
            result = _converted(frame, result, F32, common)
    else:
        result = frame.unit.call(frame, function, given, by_name)
    return replace(result, is_cast=False) if isinstance(result, Scalar) else result


def _converted(frame: Frame, operand: Operand, source: Type, target: Type) -> Operand:
    """Its numbers and arrays of the one type, in the other."""
    if isinstance(operand, Tuple):
        return replace(operand, items=tuple([_converted(frame, item, source, target) for item in operand.items]))
    if not isinstance(operand, View | Scalar) or common_type([operand]) != source:
        return operand
    return elementwise.apply(frame, lambda each: strong(cast(number(each), target)), [operand])


for _module, _name in stdlib.generic_functions():
    if _module != stdlib.UFUNCS:
        _home = stdlib.HOMES.get(_module) or stdlib.HOMES[_module.partition(".")[0]]
        builtin(_home, _name.rstrip("_"), f"{_module}.{_name}", _name.rstrip("_"), folds=False)(_call)
