"""Finds and reads the modules that a kernel reaches: from their files, or from a snapshot of live functions."""

import ast
import functools
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from msimd_build.compiler import stdlib
from msimd_build.compiler.frontend import advice, declarations, definitions, limits, vocabulary
from msimd_build.compiler.frontend.bindings import Binding
from msimd_build.compiler.frontend.closures import Closure
from msimd_build.compiler.frontend.frame import LIBRARY, Observer, Reported
from msimd_build.compiler.frontend.live import LiveSource, module_key
from msimd_build.compiler.frontend.names import Names
from msimd_build.compiler.frontend.operands import (
    ArrayOf,
    Broken,
    Builtin,
    Definition,
    ExceptionClass,
    ListOf,
    Module,
    NamedTupleClass,
    Namespace,
    OneOf,
    Operand,
    TypeName,
    TypeVariable,
)
from msimd_build.compiler.frontend.source import Node, SourceFile
from msimd_build.compiler.interface import KernelSource
from msimd_build.errors import Problem, UserError, error
from msimd_build.project.kernel_module import ENTRY_DECORATORS, LANGUAGE, is_pure
from msimd_build.project.source_tree import SourceTree, absolute_name


class Modules(threading.local):
    """A kernel module, and those that its kernels reach. The mistakes at its own top level gather in `problems`.

    Each thread has a copy of its own, since those of the library are shared and are read a little at a time.
    """

    def __init__(self, source: KernelSource) -> None:
        self.problems: list[Problem] = []
        self.observer: Observer | None = None
        self.definitions: list[Definition] = []  # all that have been reached
        self.evaluating: list[tuple[Names, Binding]] = []
        self.constants: dict[str, Operand] = {}  # of a pure module, whose extension must have them
        self.loaded: dict[str, Names] = {}  # by the name that imports it
        self._tree, self._is_library = SourceTree(source.name, source.path), source.name.startswith(LIBRARY)
        self._searching: set[tuple[str, str]] = set()
        for index in range(len(source.snapshot)):
            self.loaded[module_key(index)] = Names(self, source.name, LiveSource(source.snapshot, index))
        if not source.snapshot:
            self.loaded[source.name.removesuffix(".__init__")] = Names(self, source.name, SourceFile(source.path))
        self._main = next(iter(self.loaded.values()))
        self.is_pure = not (source.snapshot or self._is_library) and is_pure(source.name, source.path)
        if source.snapshot:
            overrides = [index for index, function in enumerate(source.snapshot) if function.overrides]
            for names in (self.loaded[module_key(index)] for index in [0, *overrides]):
                self._check(names, names.bindings.all[-1])
        elif not self._is_library:
            self._check_top_level()

    @property
    def main(self) -> Module:
        return self._main.module

    def member(self, module: str, name: str) -> Operand:
        if module.startswith(f"{LIBRARY}.") and _known(module) is None:
            return library_modules(module.removeprefix(f"{LIBRARY}.")).main.names[name]
        inner = f"{module}.{name}"
        if _known(inner) is not None or (self._is_module(inner) and not self._is_hidden(module, name)):
            return Namespace(inner)
        if (names := self._names(module)) is None:
            raise advice.foreign(module, name)
        if (found := names.get(name)) is not None:
            return found
        if module.partition(".")[0] == "numpy":
            raise advice.numpy(inner.removeprefix("numpy."), [*names, *vocabulary.EVERYTHING])
        raise error(f"kernels have no `{name}` in {module}", advice.instead_of(name, names) or _offer(names))

    def exports(self, module: str, name: str) -> bool | None:
        if (names := self._names(module)) is None:
            return None
        if isinstance(names, Names) and (listed := _listed_in_all(names)) is not None:
            return name in listed
        if name.startswith("_") or (module, name) in self._searching:  # Two modules may `import *` from each other.
            return False
        self._searching.add((module, name))
        try:
            return name in names
        finally:
            self._searching.remove((module, name))

    def compiled_in(self) -> Iterator[tuple[str, str, Operand]]:
        """The module, name and value of all the data that the bodies of functions have read so far."""
        types = TypeName | TypeVariable | ArrayOf | ListOf | OneOf | NamedTupleClass | ExceptionClass
        code = Broken | Builtin | Closure | Definition | Namespace | types
        for module, names in () if module_key(0) in self.loaded else self.loaded.items():
            yield from ((module, *read) for read in names.read_by_kernels.items() if not isinstance(read[1], code))

    def _names(self, module: str) -> Mapping[str, Operand] | None:
        """None for a library that we do not know."""
        if (known := _known(module)) is not None:
            return known
        if module not in self.loaded and (found := self._tree.find(module)):
            self.loaded[module] = Names(self, found[0], SourceFile(Path(found[1])))
        return self.loaded.get(module, {} if self._is_module(module) else None)

    def _is_module(self, module: str) -> bool:
        return module == "msimd_build" or (module_key(0) not in self.loaded and self._tree.has(module))

    def _is_hidden(self, package: str, module: str) -> bool:
        """As it is by `from .dot import dot` in the package's `__init__`, but not by `from . import dot`."""
        if self._is_library or not isinstance(own := self._names(package), Names):
            return False
        evaluating = [binding for names, binding in self.evaluating if names is own]
        return any(binding not in evaluating for binding in own.bindings.named.get(module, ()))

    def _check_top_level(self) -> None:
        """Reads the module's kernels. All of a pure one is read, since nothing else will run it."""
        names, frame = self._main, self._main.frame()
        for binding in names.bindings.all:
            match binding.statement:
                case ast.Assign([ast.Name("__all__")], value) | ast.AnnAssign(
                    ast.Name("__all__"), _, ast.expr() as value
                ):
                    with self._reporting(binding.statement):
                        self.main.exported = definitions.strings(value, "__all__") if self.is_pure else None
                case ast.ImportFrom(written, _, level) if binding.alias and binding.alias.name != "*":
                    module = absolute_name(self.main.name, written, level)
                    if module.startswith((LANGUAGE, LIBRARY)) or (self.is_pure and self._tree.has(module)):
                        self._check(names, binding)
                case ast.FunctionDef(decorator_list=decorators) if not self.is_pure:
                    kinds = {declarations.decorator_name(frame, each) for each in decorators}
                    if binding.is_certain and not kinds.isdisjoint(ENTRY_DECORATORS):
                        self._check(names, binding)
                case _ if self.is_pure and not binding.alias:
                    self._check(names, binding)
        for node in names.bindings.called:
            if self._may_be_ours(node) and (kind := declarations.decorator_name(frame, node)) in ENTRY_DECORATORS:
                with self._reporting(node):
                    raise error(
                        f"in a module that is built, `@{kind}` can stand only on a function at the top level",
                        "move the `def` there, under no `if`; pass what varies as an argument, or use a TypeVar",
                    )
        if self.is_pure:
            self._find_constants()

    def _may_be_ours(self, node: ast.expr) -> bool:
        """Spares reading other modules, to see what every call calls."""
        while isinstance(node, ast.Attribute):
            node = node.value
        named = self._main.bindings.named
        imports = (each.statement for each in named.get(getattr(node, "id", ""), named.get("*", ())) if each.alias)
        return any("msimd_build" in ast.unparse(each) for each in imports)

    def _check(self, names: Names, binding: Binding) -> None:
        values = None
        with self._reporting(binding.alias or binding.statement, names):
            values = names.evaluated(binding)
        if values is None:
            names.mark_reported(binding)
        elif names is self._main and isinstance(binding.statement, ast.FunctionDef):
            self._add_kernel(values.get(binding.statement.name))

    def _add_kernel(self, found: Operand | None) -> None:
        if not isinstance(found, Definition) or not found.options or found.requires is not None:
            return
        if found.name in self.main.kernels and not self.is_pure:
            with self._reporting(found.node):
                raise error(f"there are two kernels named {found.name}", "rename one of them")
        self.main.kernels[found.name] = found

    def _find_constants(self) -> None:
        names = dict.fromkeys(self._main)
        for star in self._main.bindings.named.get("*", ()):
            assert isinstance(star.statement, ast.ImportFrom)
            module = absolute_name(self.main.name, star.statement.module, star.statement.level)
            names |= dict.fromkeys(() if module == LANGUAGE else self._names(module) or ())
        for name in (name for name in names if name != "__all__"):
            with suppress(UserError, Reported):
                if binding := self._main.binding(name):
                    self.constants[name] = self._main.value(name, binding)

    @contextmanager
    def _reporting(self, node: Node, names: Names | None = None) -> Iterator[None]:
        try:
            with (names or self._main).frame().at(node):
                yield
        except UserError as mistake:
            if len(self.problems) >= limits.MISTAKES:
                raise UserError(*self.problems) from None
            self.problems += mistake.problems


@functools.cache
def library_modules(name: str) -> Modules:
    """`name` is from the top of the library, and may have dots."""
    path = Path(stdlib.__file__).parent.joinpath(*name.split(".")).with_suffix(".py")
    return Modules(KernelSource(f"{LIBRARY}.{name}", path))


def _known(module: str) -> Mapping[str, Operand] | None:
    """The libraries whose members the compiler provides itself."""
    if module == "builtins":
        return vocabulary.PYTHON
    return vocabulary.MODULES.get(module, declarations.NUMBA.get(module))


def _listed_in_all(names: Names) -> tuple[str, ...] | None:
    """None unless `__all__` is written out once."""
    match names.bindings.named.get("__all__"):
        case [Binding(statement=ast.Assign(value=value))] if "__all__" not in names.bindings.changed:
            with suppress(UserError):
                return definitions.strings(value, "__all__")
    return None


def _offer(names: Iterable[str]) -> str:
    public = sorted(name for name in names if not name.startswith("_"))
    return f"it has {', '.join(public)}" if 0 < len(public) <= 60 else ""
