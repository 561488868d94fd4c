"""Puts compiled functions in the place of a module's kernels, as Python runs their `def`s.

A wheel carries this file's text (see glue/stand_in.py), so it imports only what Python has loaded already.
"""

import sys
from collections.abc import Callable, Sequence
from types import FunctionType, ModuleType
from typing import Any, TypeAlias

# A module's name as it was built; its kernels; each override's base and name; and each global that is compiled in,
# with its module, and its value if that is a plain number.
Notes: TypeAlias = tuple[str, Sequence[str], Sequence[Sequence[str]], Sequence[tuple[str, str, float | None]]]
Compiled: TypeAlias = tuple[ModuleType, Notes]

_RUN = "__msimd_run__"
_COMPILED_IN = "__msimd_compiled_in__"


def bind(function: FunctionType, load: Callable[[], Compiled | None]) -> object | None:
    """What a kernel's decorator returns. `load` is called once for each time that the module runs."""
    namespace = function.__globals__
    run = namespace.get(_RUN)
    if run is None or run.spec is not namespace.get("__spec__"):
        if (compiled := load()) is None:
            return None
        run = namespace[_RUN] = _Run(namespace, *compiled)
    found: object = run.bind(function)
    return found


class _Run:
    def __init__(self, namespace: dict[str, Any], compiled: ModuleType, notes: Notes) -> None:
        self.spec, self._namespace, self._compiled = namespace.get("__spec__"), namespace, vars(compiled)
        self._built_as, self._kernels, self._overrides, self._compiled_in = notes
        self._to_come = [*self._kernels, *(name for _, name in self._overrides)]
        namespace.update({name: value for name, value in self._compiled.items() if name.startswith("__msimd")})

    def bind(self, function: FunctionType) -> object:
        name = function.__name__
        if name in self._to_come:
            self._to_come.remove(name)
        elif name not in self._kernels:
            raise ImportError(f"{name}() was not among the kernels of {self._built_as} when that was compiled")
        if not self._to_come:
            self._finish()
        if name not in self._kernels:
            return function  # It overrides another, so Python does not call it.
        count = sum(base == name for base, _ in self._overrides)
        return _AwaitingOverrides(self._namespace, name, self._compiled[name], count) if count else self._compiled[name]

    def _finish(self) -> None:
        del self._namespace[_RUN]
        for name, value in self._compiled.items():
            if type(value) in (bool, int, float):  # A pure module's constants are as its extension would have them.
                self._namespace[name] = value
        own = self._built_as
        prefix = self._namespace["__name__"].removesuffix(own)  # The package may have been vendored.
        for home, name, number in self._compiled_in:
            module = sys.modules.get(self._namespace["__name__"] if home == own else prefix + home)
            if module is not None and (home != own or vars(module) is self._namespace):
                _protect(module, name, number)


class _AwaitingOverrides:
    """Stands for a kernel until its last `@name.when(...)`, since a compiled function has no such method."""

    def __init__(self, namespace: dict[str, Any], name: str, compiled: Callable[..., object], count: int) -> None:
        self._namespace, self.__name__, self._compiled, self._count = namespace, name, compiled, count

    def __call__(self, *args: object, **kwargs: object) -> object:
        return self._compiled(*args, **kwargs)

    def when(self, *features: str) -> Callable[[object], object]:
        self._count -= 1
        if not self._count:
            self._namespace[self.__name__] = self._compiled
        return lambda function: function


class CompiledModule(ModuleType):
    """Refuses to rebind a name that has been compiled into kernels, which would go on with the old value."""

    def __setattr__(self, name: str, value: object) -> None:
        namespace = vars(self)
        spec, names = namespace.get(_COMPILED_IN, (None, ()))  # A reloader may have emptied the module.
        if name in names and spec is self.__spec__ and not (name in namespace and namespace[name] is value):
            raise AttributeError(
                f"{self.__name__}.{name} is compiled into kernels, so assigning to it would not change them: "
                "make it a parameter, or edit the file"
            )
        super().__setattr__(name, value)

    def __reduce__(self) -> tuple[object, ...]:
        """cloudpickle does this for a module, but not for a subclass."""
        import importlib

        return importlib.import_module, (self.__name__,)


def _protect(module: ModuleType, name: str, number: float | None) -> None:
    namespace = vars(module)
    value: Any = namespace.get(name, number)
    if number is not None and not _is_close(value, number):
        raise ImportError(
            f"{module.__name__}.{name} has been set to {value!r}, but kernels were compiled with {number!r}: "
            "make it a parameter, or edit the file"
        )
    if hasattr(value, "setflags"):  # a NumPy array
        value.setflags(write=False)
    if type(module) in (ModuleType, CompiledModule):
        spec, names = namespace.get(_COMPILED_IN, (None, ()))
        namespace[_COMPILED_IN] = module.__spec__, {name, *(names if spec is module.__spec__ else ())}
        module.__class__ = CompiledModule


def _is_close(value: Any, number: float) -> bool:
    """The C library of the machine that built the module may have rounded a function of `math` another way."""
    if isinstance(number, float) and isinstance(value, float):
        return abs(value - number) <= 1e-12 * abs(number)
    return (value == number) is not False
