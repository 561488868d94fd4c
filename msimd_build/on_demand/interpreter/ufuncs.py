"""Stands for the `numpy.ufunc` of an interpreted kernel."""

from collections.abc import Callable
from typing import Any

import numpy as np

from msimd_build.compiler import interface as api
from msimd_build.on_demand.interpreter.numbers import converted, dtype_of


class Ufunc:
    """It can be called, and has `reduce`, `accumulate` and `outer`."""

    def __init__(self, kernel: api.Kernel, body: Callable[..., Any], takes_arrays: list[bool]) -> None:
        assert kernel.ufunc
        self._kernel, self._body, self._takes_arrays = kernel, body, takes_arrays
        self.__name__, self.signature, self.identity = kernel.name, kernel.ufunc.signature, kernel.ufunc.identity
        self._loops = [
            [dtype_of(each.element.name) for each in loop.parameters if isinstance(each, api.ArrayType)]
            for loop in kernel.specialisations
        ]
        self.nin, self.nargs = kernel.ufunc.inputs, len(self._loops[0])
        self.nout = self.nargs - self.nin
        self._cores = kernel.ufunc.cores if self.signature else ((),) * self.nargs

    def __call__(self, *operands: Any, out: Any = None, where: Any = True) -> Any:
        if not self.nin <= len(operands) <= self.nargs:
            raise TypeError(f"{self.__name__}() takes from {self.nin} to {self.nargs} positional arguments")
        dtypes = self._loop(operands[: self.nin])
        arrays = [np.array(each, dtype) for each, dtype in zip(operands[: self.nin], dtypes, strict=False)]
        given = [*operands[self.nin :], *(() if out is None else out if isinstance(out, tuple) else [out])]
        outer, lengths = self._shapes([*arrays, *given])
        for position in range(self.nin, self.nargs):
            shape = (*outer, *(int(lengths.get(axis, axis)) for axis in self._cores[position]))
            old = next(iter(given[position - self.nin :]), None)
            arrays.append(np.zeros(shape, dtypes[position]) if old is None else np.array(old, dtypes[position]))
        for position, core in enumerate(self._cores[: self.nin]):
            arrays[position] = np.broadcast_to(arrays[position], (*outer, *(int(lengths.get(a, a)) for a in core)))
        with np.errstate(all="ignore"):
            for index in np.ndindex(outer):
                if np.broadcast_to(where, outer)[index]:
                    self._run(arrays, index)
        for target, result in zip(given, arrays[self.nin :], strict=False):
            np.copyto(target, result)
        results = [*given, *(each[()] for each in arrays[self.nin + len(given) :])]
        return results[0] if self.nout == 1 else tuple(results)

    def reduce(self, array: Any, axis: Any = 0, **options: Any) -> Any:
        return self._folded("reduce", array, axis=axis, **options)

    def accumulate(self, array: Any, axis: int = 0) -> Any:
        return self._folded("accumulate", array, axis=axis)

    def outer(self, a: Any, b: Any) -> Any:
        return self(np.reshape(a, np.shape(a) + (1,) * np.ndim(b)), b)

    def _folded(self, method: str, array: Any, **options: Any) -> Any:
        array = np.asarray(array)
        dtype = self._loop((array, array))[-1]
        identity: Any = (
            {} if self.identity is None else {"identity": None if self.identity == "reorderable" else self.identity}
        )
        pairwise = np.frompyfunc(lambda a, b: self(dtype.type(a), dtype.type(b)), 2, 1, **identity)
        return np.asarray(getattr(pairwise, method)(array.astype(object), **options), dtype)[()]

    def _loop(self, inputs: tuple[Any, ...]) -> list[np.dtype[Any]]:
        """Python's numbers take the type of the arrays beside them."""
        arrays = [np.asarray(each) for each in inputs if type(each) not in (int, float, complex)]
        own = [
            np.result_type(each, *arrays) if type(each) in (int, float, complex) else np.asarray(each).dtype
            for each in inputs
        ]
        for dtypes in self._loops:
            weak = (type(a) is int and b.kind in "iu" and bool(arrays) for a, b in zip(inputs, dtypes, strict=False))
            if all(is_weak or np.can_cast(a, b) for is_weak, a, b in zip(weak, own, dtypes, strict=False)):
                return dtypes
        raise TypeError(f"ufunc '{self.__name__}' not supported for the input types {', '.join(map(str, own))}")

    def _shapes(self, arrays: list[Any]) -> tuple[tuple[int, ...], dict[str, int]]:
        outer, lengths = [], dict[str, int]()
        for array, core in zip(arrays, self._cores, strict=False):
            if array.ndim < len(core):
                raise ValueError(f"{self.__name__}: an operand does not have enough dimensions for {self.signature}")
            outer.append(array.shape[: array.ndim - len(core)])
            for axis, length in zip(core, array.shape[array.ndim - len(core) :], strict=True):
                if lengths.setdefault(axis, int(axis) if axis.isdigit() else length) != length:
                    raise ValueError(
                        f"{self.__name__}: the operands differ in the length of their core dimension {axis}"
                    )
        return np.broadcast_shapes(*outer), lengths

    def _run(self, arrays: list[Any], index: tuple[int, ...]) -> None:
        """A scalar operand may be taken as an array of one element."""
        arguments = [
            array[(*index, None)] if takes_array and not core else array[index]
            for array, core, takes_array in zip(arrays, self._cores, self._takes_arrays, strict=False)
        ]
        returned = self._body(*arguments)
        outputs = arrays[len(arguments) :]
        for output, value in zip(outputs, returned if len(outputs) > 1 else [returned], strict=False):
            output[index] = converted(value, output.dtype)
