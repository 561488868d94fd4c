"""Looks up the names in a function as Python would at this moment, and notices when one of them is rebound."""

import ast
from collections import ChainMap
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from types import CellType, ModuleType
from typing import Any

from msimd_build.on_demand.scripts.definitions import evaluated
from msimd_build.on_demand.scripts.parsing import Parsed, syntax_tree

UNBOUND = object()


class Readings:
    """All that was read from live objects to compile a kernel."""

    def __init__(self) -> None:
        self._seen: dict[tuple[int, str], tuple[Callable[[], object], object]] = {}

    def item(self, namespace: dict[str, Any], name: str) -> Any:
        return self._read(namespace, name, partial(namespace.get, name, UNBOUND))

    def attribute(self, owner: object, name: str) -> Any:
        return self._read(owner, name, partial(getattr, owner, name, UNBOUND))

    def cell(self, cell: CellType) -> object:
        return self._read(cell, "", partial(_contents, cell))

    def elements(self, array: Any) -> None:
        """A store changes an array without rebinding any name."""
        state = _state(array)
        self._read(array, "[]", lambda: _state(array) == state)

    def still_hold(self) -> bool:
        for read, value in self._seen.values():  # noqa: SIM110 (every call of a kernel waits for this loop)
            if read() is not value:
                return False
        return True

    def _read(self, owner: object, name: str, read: Callable[[], object]) -> object:
        return self._seen.setdefault((id(owner), name), (read, read()))[1]


class Scope:
    def __init__(self, parsed: Parsed, readings: Readings) -> None:
        self.parsed, self.readings = parsed, readings
        function: Any = parsed.function  # mypy does not always know its `__builtins__`.
        self._globals = function.__globals__
        self._builtins: dict[str, Any] = function.__builtins__
        self._cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        self.local_names = {*function.__code__.co_varnames, *function.__code__.co_cellvars}

    def value(self, node: ast.expr) -> object:
        """Of a name, or of an attribute of a module. `UNBOUND` for a local variable or any other expression."""
        match node:
            case ast.Name(name) if name in self.local_names:
                return UNBOUND
            case ast.Name(name) if name in self._cells:
                return self.readings.cell(self._cells[name])
            case ast.Name(name):
                value = self.readings.item(self._globals, name)
                return self.readings.item(self._builtins, name) if value is UNBOUND else value
            case ast.Attribute(owner, name) if isinstance(module := self.value(owner), ModuleType):
                is_compilers = module.__name__.partition(".")[0] in ("heapq", "numba", "numpy")
                return UNBOUND if is_compilers else self.readings.attribute(module, name)
        return UNBOUND

    def annotation(self, annotation: object) -> object:
        """Evaluates one that is still a string, with the types that names had at the `def`."""
        cells = {name: value for name, cell in self._cells.items() if (value := _contents(cell)) is not UNBOUND}
        return evaluated(annotation, ChainMap(self.parsed.definition.types, cells, self._globals))

    def declared_type(self, name: str) -> object:
        """The annotation of a global constant, if the last statement to set it has one, and has run."""
        if name in self._cells or (annotation := self._last_annotation(name)) is None:
            return UNBOUND
        self.readings.item(self._globals, "_i")  # IPython's last input, which may have dropped the annotation
        recorded = self._globals.get("__annotations__")  # Python 3.14 records none.
        value = ast.unparse(annotation) if recorded is None else self.readings.item(recorded, name)
        return evaluated(value, self._globals)

    def _last_annotation(self, name: str) -> ast.expr | None:
        history = (syntax_tree(cell) for cell in reversed(self._globals.get("_ih", ())) if name in cell)
        for module in chain(history, [self.parsed.module]):
            for statement in reversed(module.body):
                match statement:
                    case ast.AnnAssign(ast.Name(bound), annotation) if bound == name:
                        return annotation
                    case ast.Assign(targets) if name in (getattr(each, "id", None) for each in _walk(targets)):
                        return None
        return None


def _state(array: Any) -> object:
    return array.shape, array.dtype, array.tobytes()


def _walk(nodes: list[ast.expr]) -> Iterator[ast.AST]:
    return chain.from_iterable(map(ast.walk, nodes))


def _contents(cell: CellType) -> object:
    try:
        return cell.cell_contents
    except ValueError:
        return UNBOUND
