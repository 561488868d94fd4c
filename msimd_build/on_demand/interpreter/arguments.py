"""Checks and converts what passes between Python and an interpreted kernel, as the C runtime would."""

import math
import operator
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from msimd_build.compiler import interface as api
from msimd_build.on_demand.interpreter.numbers import converted, dtype_of, key_of

_A_CAST = 100  # costs more than any choice among scalars


class _Refused(TypeError):
    pass


def chosen(kernel: api.Kernel, given: Sequence[Any]) -> tuple[api.Specialisation, list[Any]]:
    """The copy that suits the arguments best, and those in its types."""
    options: list[tuple[int, int, api.Specialisation, list[Any]]] = []
    refusals: list[tuple[int, Exception]] = []
    for copy in kernel.specialisations:
        reader, arguments, own = _Reader(kernel.casts, copy.outputs), [], []
        for position, (value, type) in enumerate(zip(given, copy.parameters, strict=True)):
            try:
                arguments.append(reader.read(value, type))
            except (TypeError, ValueError, OverflowError) as problem:
                own.append((position, problem))
        # A number that does not fit is worth telling of only if all else suits the copy.
        refusals += sorted(own, key=lambda each: not isinstance(each[1], _Refused))[:1]
        options += [] if own else [(reader.cost, len(options), copy, arguments)]
    if options:
        return min(options)[2:]
    position, last = max(refusals, key=lambda each: (not isinstance(each[1], _Refused), each[0]))
    what = f"{kernel.name}() argument '{kernel.parameters[position].name}'"
    if not isinstance(last, _Refused):
        raise last.__class__(f"{what}: {last}")
    wanted = " or ".join(dict.fromkeys(str(each.parameters[position]) for each in kernel.specialisations))
    raise TypeError(f"{what} must be {wanted}, not {last}")


class _Reader:
    def __init__(self, casts: bool, outputs: frozenset[int]) -> None:
        self.cost, self._casts, self._outputs, self._leaf = 0, casts, outputs, -1

    def read(self, value: Any, type: api.PythonType) -> Any:
        if isinstance(value, np.ma.MaskedArray):
            raise _Refused("a masked array")
        match type:
            case api.ScalarType(name):
                self._leaf += 1
                return self._scalar(value, dtype_of(name))
            case api.ArrayType(element, rank):
                self._leaf += 1
                return self._array(value, dtype_of(element.name), rank)
            case api.TupleType(types) if isinstance(value, tuple) and len(value) == len(types):
                items = list(map(self.read, value, types))
                return value._make(items) if hasattr(value, "_make") else tuple(items)
            case api.ListType(item) if isinstance(value, list):
                leaf, items = self._leaf, [self.read(each, item) for each in value]
                self._leaf = leaf + len(list(api.leaves(type)))
                return items
            case api.ConstantType(constant) if not isinstance(value, np.ndarray) and value == constant:
                return constant
        raise _Refused(value.__class__.__name__)

    def _scalar(self, value: Any, dtype: np.dtype[Any]) -> Any:
        own = (
            np.result_type(value if isinstance(value, np.generic) else type(value))
            if key_of(value) != key_of("")
            else None
        )
        self.cost += 0 if own == dtype else 1 if own is not None and own.kind == dtype.kind else 2
        if dtype.kind in "biu":
            number = int(value) if isinstance(value, np.bool_) else operator.index(value)
            if int(converted(number, dtype)) != number:
                raise OverflowError(f"{number} does not fit in {dtype}")
            return dtype.type(number)
        if isinstance(value, str | bytes) or (dtype.kind != "c" and isinstance(value, complex | np.complexfloating)):
            raise _Refused(type(value).__name__)
        exact = complex(value) if dtype.kind == "c" else float(value)
        if math.isfinite(abs(exact)) and not np.isfinite(dtype.type(exact)):
            raise OverflowError(f"{exact} does not fit in {dtype}")
        return dtype.type(exact)

    def _array(self, value: Any, dtype: np.dtype[Any], rank: int | None) -> Any:
        may_cast = self._casts and self._leaf not in self._outputs
        if isinstance(value, np.ndarray) or (may_cast and isinstance(value, list | tuple)):
            array = np.asarray(value)
        elif hasattr(value, "__dlpack__"):
            array = np.from_dlpack(value)
        else:
            try:
                array = np.asarray(memoryview(value))
            except TypeError:
                raise _Refused(type(value).__name__) from None
        is_exact = array.dtype.newbyteorder("=") == dtype
        if rank not in (None, array.ndim) or not (is_exact or (may_cast and np.can_cast(array.dtype, dtype))):
            raise _Refused(f"a {array.ndim}-D array of {array.dtype}")
        self.cost += 0 if is_exact else _A_CAST
        if is_exact:
            return array
        cast = array.astype(dtype)
        if array.dtype.kind in "iu" and (rounded := array[array.astype(object) != cast.astype(object)]).size:
            raise ValueError(f"it holds {rounded[0]}, which {dtype} would round")
        return cast


class Memory:
    """Gives the kernel arrays that are native, flat where it wants them so, and apart from its outputs."""

    def __init__(self, name: str, copy: api.Specialisation, arguments: list[Any]) -> None:
        leaves = list(_leaves(arguments, copy.parameters))
        outputs = [
            value for at, (value, _) in enumerate(leaves) if at in copy.outputs and isinstance(value, np.ndarray)
        ]
        if not all(each.flags.writeable for each in outputs):
            raise ValueError(f"{name}() stores into an array that is read-only")
        if any(np.shares_memory(a, b) for index, a in enumerate(outputs) for b in outputs[:index]):
            raise ValueError(f"the outputs of {name}() overlap each other; pass separate arrays")
        self.shapes = [value.shape for value, type in leaves if isinstance(type, api.ArrayType) and type.rank is None]
        self._copies: list[tuple[Any, Any]] = []
        given = []
        for at, (value, type) in enumerate(leaves):
            if isinstance(type, api.ArrayType):
                own = value.astype(value.dtype.newbyteorder("="), copy=False)
                own = own.reshape(-1) if type.rank is None else own
                if at not in copy.outputs and any(np.shares_memory(own, each) for each in outputs):
                    own = own.copy()
                self._copies += [(value, own)] if at in copy.outputs and not np.may_share_memory(value, own) else []
                value = own
            given.append(value)
        self.arguments = _rebuilt(arguments, copy.parameters, iter(given))

    def write_back(self) -> None:
        for original, own in self._copies:
            original[...] = own.reshape(original.shape)

    def result(self, value: Any, type: api.PythonType | None) -> Any:
        """An `ArrayND` takes its shape from the argument of its size."""
        if isinstance(value, tuple | list):
            known = type.items if isinstance(type, api.TupleType) else [getattr(type, "item", None)] * len(value)
            items = list(map(self.result, value, known))
            return value._make(items) if hasattr(value, "_make") else value.__class__(items)
        if isinstance(type, api.ArrayType) and type.rank is None:
            return value.reshape(next((each for each in self.shapes if math.prod(each) == value.size), -1))
        value = converted(value, dtype_of(type.name)) if isinstance(type, api.ScalarType) else value
        return value.item() if isinstance(value, np.generic) else value


def _leaves(values: Sequence[Any], types: Sequence[api.PythonType]) -> Iterator[tuple[Any, api.PythonType]]:
    for value, type in zip(values, types, strict=True):
        if isinstance(type, api.TupleType):
            yield from _leaves(value, type.items)
        else:
            yield from ((value, type) for _ in api.leaves(type))


def _rebuilt(values: Sequence[Any], types: Sequence[api.PythonType], leaves: Iterator[Any]) -> list[Any]:
    rebuilt = []
    for value, type in zip(values, types, strict=True):
        if isinstance(type, api.TupleType):
            items = _rebuilt(value, type.items, leaves)
            rebuilt.append(value._make(items) if hasattr(value, "_make") else tuple(items))
        else:
            rebuilt.append([value, *(next(leaves) for _ in api.leaves(type))][-1])
    return rebuilt
