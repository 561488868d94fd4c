"""Numba's types as plain data, and back."""

import pkgutil
from typing import Any

from numba import typeof
from numba.core import types

from msimd_build.tools.port.recording import Type

_SCALARS = {
    types.boolean: "bool",
    **{getattr(types, f"{sign}int{bits}"): f"{sign or 'i'}{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)},
    **{getattr(types, f"float{bits}"): f"f{bits}" for bits in (32, 64)},
    **{getattr(types, f"complex{bits}"): f"c{bits}" for bits in (64, 128)},
}
_BY_NAME = {name: type for type, name in _SCALARS.items()}


def plain(type: Any) -> Type:
    type = types.unliteral(typeof(type.value) if isinstance(type, types.Omitted) else type)
    if type in _SCALARS:
        return Type("scalar", _SCALARS[type])
    if isinstance(type, types.Array) and type.dtype in _SCALARS:
        return Type("array", _SCALARS[type.dtype], type.ndim)
    if isinstance(type, types.BaseTuple):
        named = getattr(type, "instance_class", None)
        name = f"{named.__module__}:{named.__qualname__}" if named else ""
        return Type("tuple", name, items=tuple(map(plain, type.types)))
    if isinstance(type, types.List):
        return Type("list", items=(plain(type.dtype),))
    if isinstance(type, types.Optional):
        return Type("optional", items=(plain(type.type),))
    if isinstance(type, types.Dispatcher | types.FunctionType | types.Function):
        return Type("other", "function")
    return Type("none") if type == types.none else Type("text") if type == types.string else Type("other", str(type))


def numbas(type: Type) -> Any:
    items = [numbas(item) for item in type.items]
    match type.kind:
        case "scalar":
            return _BY_NAME[type.name]
        case "array":
            return types.Array(_BY_NAME[type.name], type.rank, "C")
        case "tuple":
            return types.BaseTuple.from_types(items, pkgutil.resolve_name(type.name) if type.name else None)
        case "list":
            return types.List(items[0], reflected=True)
        case "optional":
            return types.Optional(items[0])
    return types.string if type.kind == "text" else types.none


def named(spelling: Any) -> Type:
    """A value of `locals`, which may be a string."""
    return plain(getattr(types, spelling, types.pyobject) if isinstance(spelling, str) else spelling)
