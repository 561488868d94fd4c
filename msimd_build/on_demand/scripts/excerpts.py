"""Takes the snapshot of a kernel, and of all the functions and values that it names."""

import ast
import inspect
import operator
import re
from collections.abc import Iterator
from pathlib import Path
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any, SupportsIndex

from msimd_build.errors import Location, UserError, error
from msimd_build.lang._decorators import DEFINITION, IS_INTERPRETING, Kernel
from msimd_build.on_demand.request import Request
from msimd_build.on_demand.scripts.definitions import Definition
from msimd_build.on_demand.scripts.parsing import Parsed, parameters, parse
from msimd_build.on_demand.scripts.scopes import UNBOUND, Readings, Scope
from msimd_build.on_demand.scripts.spelling import LANGUAGE, Speller, as_import
from msimd_build.project.snapshot import Constant, Function, Global, Import, Raisable, Reference, Unusable

_NO_TYPE = "write one of the language's, such as `f32`, `int` or `Array[f32]`"
_REMEDIES: dict[type | tuple[type, ...], str] = {
    BuiltinFunctionType: "a kernel can call Python functions, math, and kernels that are not in a compiled module",
    ModuleType: "a kernel can use a module's constants and functions, but not the module itself",
    (int, float): "its class has arithmetic of its own: convert it with `int` or `float`, outside the kernel",
    object: "pass it as an argument: a kernel can name only functions, numbers, tuples and small arrays",
}


class Excerpt:
    def __init__(self, kernel: Kernel[Any]) -> None:
        self.readings = Readings()
        self.sources: list[Parsed] = []  # in the snapshot's order
        self._places: dict[object, int] = {}
        self._taken: list[Function] = []
        self._speller = Speller()
        self._add(kernel)
        for array in self._speller.arrays:
            self.readings.elements(array)
        self.named_tuples = self._speller.named_tuples
        name = re.sub(r"\W|^(?=\d)", "_", Path(self._taken[0].file).stem, flags=re.ASCII)
        self.request = Request(name, f"{name}.py", None, tuple(self._taken))

    def _add(self, value: Kernel[Any] | FunctionType, overrides: tuple[int, tuple[str, ...]] | None = None) -> int:
        """Returns its place."""
        if (value, overrides) in self._places:
            return self._places[value, overrides]
        scope = self._scope(value)
        header = self._header(scope, overrides)
        place = self._places[value, overrides] = len(self._taken)
        self.sources.append(scope.parsed)
        self._taken.append(header)
        names = {name: found for each in scope.parsed.node.body for name, found in self._globals(scope, each)}
        self._taken[place] = header._replace(globals=tuple(names.items()))
        for other, features in self.readings.attribute(value, "_overrides") if isinstance(value, Kernel) else ():
            self._add(other, (place, tuple(map(str, features))))
        return place

    def _scope(self, value: Kernel[Any] | FunctionType) -> Scope:
        function = value._function if isinstance(value, Kernel) else value
        definition, code = vars(value).get(DEFINITION), self.readings.attribute(function, "__code__")
        if not isinstance(definition, Definition):  # It has no decorator, or was pickled by value.
            definition = Definition(function, "helper" if definition else None, {})
        elif definition.code is not code:  # A tool such as IPython's autoreload has replaced it.
            definition = Definition(function, definition.decorator, definition.arguments)
        return Scope(parse(function, definition), self.readings)

    def _header(self, scope: Scope, overrides: tuple[int, tuple[str, ...]] | None) -> Function:
        """All but its globals. These parts have the values that they had at the `def`."""
        parsed, node = scope.parsed, scope.parsed.node
        function, at = parsed.function, parsed.location(node)
        defaults = dict(self._defaults(scope))
        is_ours = parsed.definition.decorator is not None
        return Function(
            node.name,
            # The name of an IPython cell's file differs in every session.
            "cell" if "_ih" in function.__globals__ else Path(function.__code__.co_filename).name,
            node.lineno,
            "\n".join(parsed.lines[node.lineno - 1 : node.end_lineno]),
            self._decorator(parsed.definition, at) if is_ours else None,
            overrides,
            tuple((name, self._expression(value, f"the default of {name!r}", at)) for name, value in defaults.items()),
            tuple(self._annotations(scope)) if is_ours else (),
            tuple(self._local_annotations(scope)) if is_ours else (),
            (),
        )

    def _decorator(self, definition: Definition, at: Location) -> str:
        spelt = {
            name: self._expression(_option(value), f"`{name}`", at) for name, value in definition.arguments.items()
        }
        arguments = [text if name.isdigit() else f"{name}={text}" for name, text in spelt.items()]
        return f"{LANGUAGE}.{definition.decorator}" + (f"({', '.join(arguments)})" if arguments else "")

    def _defaults(self, scope: Scope) -> Iterator[tuple[str, object]]:
        function = scope.parsed.function
        positional = function.__code__.co_varnames[: function.__code__.co_argcount]
        values = self.readings.attribute(function, "__defaults__") or ()
        yield from zip(reversed(positional), reversed(values), strict=False)
        yield from (self.readings.attribute(function, "__kwdefaults__") or {}).items()

    def _annotations(self, scope: Scope) -> Iterator[tuple[str, str]]:
        node = scope.parsed.node
        written = {each.arg: each.annotation for each in parameters(node)} | {"return": node.returns}
        annotations = scope.parsed.definition.annotations
        if annotations is None:
            annotations = {name: ast.unparse(each) for name, each in written.items() if each}
        for name, annotation in annotations.items():
            value, at = scope.annotation(annotation), scope.parsed.location(written.get(name) or node)
            if isinstance(value, str):
                remedy = "define or import its names before the def"
                raise error(f"the annotation `{value}` cannot be evaluated", remedy, at)
            if not (text := self._speller.spelling(value)):
                raise error(f"{inspect.formatannotation(value)} is not a type of kernels", _NO_TYPE, at)
            yield name, text

    def _local_annotations(self, scope: Scope) -> Iterator[tuple[tuple[int, int], str]]:
        """Leaves out those that are for the compiler to judge, as `x.dtype` is."""
        for node in (each.annotation for each in ast.walk(scope.parsed.node) if isinstance(each, ast.AnnAssign)):
            if not any(isinstance(each, ast.Name) and each.id in scope.local_names for each in ast.walk(node)):
                value = scope.annotation(ast.unparse(node))
                if not isinstance(value, str) and (text := self._speller.spelling(value)):
                    yield (node.lineno, node.col_offset), text

    def _globals(self, scope: Scope, node: ast.AST) -> Iterator[tuple[str, Global]]:
        if isinstance(node, ast.Name | ast.Attribute) and (value := scope.value(node)) is not UNBOUND:
            name = ast.unparse(node)
            if (found := self._global(scope, name, value)) != Import("builtins", name):
                yield name, found
        elif isinstance(node, ast.Name) and node.id in scope.parsed.function.__code__.co_freevars:
            yield node.id, Unusable(f"'{node.id}' is not defined", "give it a value before the call")
        else:
            for child in ast.iter_child_nodes(node):
                yield from self._globals(scope, child)

    def _global(self, scope: Scope, name: str, value: object) -> Global:
        if imported := as_import(value):
            return imported
        if IS_INTERPRETING and isinstance(value, type) and issubclass(value, Exception):
            return Raisable()
        if type(value).__module__.startswith("numba."):
            value = getattr(getattr(value, "_dispatcher", value), "py_func", value)
        try:
            if isinstance(value, Kernel | FunctionType):
                return Reference(self._add(value))
            spelling = self._expression(value, name, None)
        except UserError as mistake:
            return Unusable(mistake.problems[0].cause, mistake.problems[0].remedy)
        declared = UNBOUND if "." in name else scope.declared_type(name)
        # Annotations such as `str`, `tuple` or `Sequence[int]` are for other tools.
        is_foreign = isinstance(declared, str) or (isinstance(declared, type) and not issubclass(declared, int | float))
        return Constant(spelling, None if is_foreign else self._speller.spelling(declared))

    def _expression(self, value: object, what: str, at: Location | None) -> str:
        if text := self._speller.spelling(value):
            return text
        remedy = next(remedy for kinds, remedy in _REMEDIES.items() if isinstance(value, kinds))
        raise error(f"{what} is a {inspect.formatannotation(type(value))}", remedy, at)


def _option(value: object) -> object:
    """An option is a literal, with no type to keep."""
    return operator.index(value) if isinstance(value, SupportsIndex) and not isinstance(value, bool) else value
