"""The one table of builtins. A handler takes the frame and then the call's operands, and its signature is checked."""

import builtins
import inspect
import math
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple, TypeVar

from msimd_build.compiler.frontend import layouts
from msimd_build.compiler.frontend.arithmetic import fold
from msimd_build.compiler.frontend.dtypes import SPELLINGS
from msimd_build.compiler.frontend.frame import Frame
from msimd_build.compiler.frontend.operands import Builtin, Literal, Operand, Scalar, Text, TypeName, strong
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.types import Type
from msimd_build.errors import error

# Where an author finds the name: "python", "lang", "intrinsics", a module such as "numpy.linalg", or "attribute" or
# "method" after the family of operands that have it, as in "list method". Those get their owner as the first operand.
Home = str
Handler = TypeVar("Handler", bound=Callable[..., Operand])


class Entry(NamedTuple):
    home: Home
    handler: Callable[..., Operand]
    folds: bool


REGISTRY: dict[str, Entry] = {}
UFUNCS: set[str] = set()


def full_name(home: Home, name: str) -> str:
    if home in ("python", "lang", "intrinsics"):
        return name
    return f"{home.removesuffix('attribute').removesuffix('method').strip()}.{name}"


def builtin(home: Home, name: str, *settings: object, folds: bool = True) -> Callable[[Handler], Handler]:
    """Registers a handler, with `settings` as its first arguments. If it `folds`, Python computes it for literals."""

    def register(handler: Handler) -> Handler:
        entry = Entry(home, partial(handler, *settings), folds and home in ("python", "math"))
        REGISTRY[full_name(home, name)] = entry
        return handler

    return register


def call(frame: Frame, function: Builtin, arguments: list[Operand], keywords: dict[str, Operand]) -> Operand:
    name, entry = function.name, REGISTRY[function.name]
    arguments = [function.receiver, *arguments] if function.receiver else arguments
    try:
        _signature(name).bind(frame, *arguments, **keywords)
    except TypeError as problem:
        raise error(f"wrong arguments for {name}(): {problem}") from None
    if entry.home == "math" and frame.is_generic and (known := _of_constants(name, arguments)):
        return known
    literals = [argument for argument in arguments if isinstance(argument, Literal)]
    if entry.folds and len(literals) == len(arguments) and not keywords:
        return fold(getattr(math if entry.home == "math" else builtins, name.removeprefix("math.")), *literals)
    result = entry.handler(frame, *arguments, **keywords)
    is_numpy = name.startswith(("numpy.", ".", "ufunc."))
    return layouts.noted(frame, name, [*arguments, *keywords.values()], result) if is_numpy else result


def _of_constants(name: str, arguments: list[Operand]) -> Operand | None:
    """A function of `math` on NumPy's floats, so that `np.sqrt(2.0)` can be one of a module's constants."""
    values = [each.value for each in arguments if isinstance(each, Scalar) and each.type.is_float]
    if len(values) < len(arguments) or any(value.op != "const" for value in values):
        return None
    try:
        found = getattr(math, name.removeprefix("math."))(*(value.constant for value in values))
    except (ArithmeticError, ValueError):  # where NumPy gives an infinity or NaN
        return None
    return strong(const(values[0].type, found)) if isinstance(found, float) else None


@cache
def _signature(name: str) -> inspect.Signature:
    return inspect.signature(REGISTRY[name].handler)


def _family(owner: Operand) -> str | None:
    return "ufunc" if isinstance(owner, Builtin) and owner.name in UFUNCS else owner.family


def has_member(owner: Operand, name: str) -> bool:
    return f"{_family(owner)}.{name}" in REGISTRY


def members(owner: Operand) -> list[str]:
    return [name.partition(".")[2] for name in REGISTRY if name.startswith(f"{_family(owner)}.")]


def member(frame: Frame, owner: Operand, name: str) -> Operand:
    entry = REGISTRY[key := f"{_family(owner)}.{name}"]
    return entry.handler(frame, owner) if entry.home.endswith("attribute") else Builtin(key, owner)


def scalar_type(operand: Operand) -> Type:
    if isinstance(operand, Text) and operand.text in SPELLINGS:
        return SPELLINGS[operand.text]
    if not isinstance(operand, TypeName):
        given = repr(operand.text) if isinstance(operand, Text) else operand.describe()
        raise error(f"this needs a scalar type, such as f32, but gets {given}")
    return operand.type
