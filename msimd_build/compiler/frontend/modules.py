"""Reads a kernel module's top level, and those of the modules that it imports."""

import ast
import functools
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from msimd_build.compiler import stdlib
from msimd_build.compiler.frontend import advice, calls, definitions, limits, vocabulary
from msimd_build.compiler.frontend.assignment import conformed
from msimd_build.compiler.frontend.expressions import annotation, evaluate
from msimd_build.compiler.frontend.frame import LIBRARY, Frame, Reported, Unit
from msimd_build.compiler.frontend.operands import Broken, Builtin, Group, Module, Namespace, Operand, Scalar
from msimd_build.compiler.frontend.source import SourceFile, assigned_names
from msimd_build.compiler.interface import KernelSource
from msimd_build.errors import Problem, UserError, error
from msimd_build.targets import floor

_MOVE_IT = "move it to an ordinary module; a kernel module holds imports, constants and decorated functions"


class Modules:
    """A kernel module and its siblings, each read once. Mistakes gather in `problems`."""

    def __init__(self, source: KernelSource) -> None:
        self.problems: list[Problem] = []
        self.loaded: dict[str, Module] = {}
        self._reading: list[str] = []
        *packages, _ = source.name.split(".")
        self._package = packages[0] if packages else None
        self._folder = source.path.absolute().parents[max(len(packages) - 1, 0)]
        self.main = self._read(source.name, source.path)

    def member(self, module: str, name: str) -> Operand:
        if module == "numpy" or module.startswith("numpy."):
            raise advice.numpy(name, vocabulary.EVERYTHING)
        inner = f"{module}.{name}"
        if inner in vocabulary.MODULES or self._path(inner) or self._is_package(inner):
            return Namespace(inner)
        names = self._names(module)
        if name not in names:
            raise error(f"kernels have no `{name}` in {module}", advice.instead_of(name, names) or _offer(names))
        return names[name]

    def library(self, name: str) -> Module:
        return _library(name)

    def _names(self, module: str) -> dict[str, Operand]:
        if module in vocabulary.MODULES:
            return vocabulary.MODULES[module]
        if module.startswith(f"{LIBRARY}."):
            return _library(module.rpartition(".")[2]).names
        if module in self._reading:
            raise error(f"{module} and {self._reading[-1]} import each other", "move what they share to a third module")
        if module not in self.loaded and (path := self._path(module)):
            self._read(module, path)
        return self.loaded[module].names if module in self.loaded else {}

    def _stem(self, module: str) -> Path | None:
        parts = module.split(".")
        if self._package is None:
            return self._folder.joinpath(*parts)
        return self._folder.joinpath(*parts[1:]) if parts[0] == self._package else None

    def _path(self, module: str) -> Path | None:
        stem = self._stem(module)
        path = stem and stem.with_name(f"{stem.name}.py")
        return path if path and module != self._package and path.is_file() else None

    def _is_package(self, module: str) -> bool:
        return module == "msimd_build" or bool((stem := self._stem(module)) and stem.is_dir())

    def _read(self, name: str, path: Path) -> Module:
        if len(self._reading) >= limits.IMPORT_DEPTH:
            raise error(f"imports nest more than {limits.IMPORT_DEPTH} deep")
        module = self.loaded[name] = Module(name, SourceFile(path))
        self._reading.append(name)
        for node in module.source.tree.body:
            # Constants cannot depend on the target, so any will do.
            frame = Frame(Unit(name, self, floor("x86_64"), calls.inline), module)
            first = len(self.problems)
            with self._carrying_on(frame, node):
                self._declare(frame, node)
            self.problems[first:] = [_noting_import(each, module.source, node) for each in self.problems[first:]]
        self._reading.pop()
        return module

    @contextmanager
    def _carrying_on(self, frame: Frame, node: ast.stmt | ast.alias) -> Iterator[None]:
        """Records a mistake, so that using the names that it spoils says nothing more."""
        try:
            with frame.at(node):
                yield
        except (UserError, Reported) as mistake:
            if len(self.problems) >= limits.MISTAKES:
                raise UserError(*self.problems) from None
            self.problems += mistake.problems if isinstance(mistake, UserError) else ()
            for broken in _bound_by(node):
                frame.module.names.setdefault(broken, Broken())

    def _declare(self, frame: Frame, node: ast.stmt) -> None:
        names = frame.module.names
        match node:
            case ast.Expr(ast.Constant(str())) | ast.Pass() | ast.ImportFrom("__future__"):
                pass
            case ast.Import(aliases):
                for alias in aliases:
                    head = alias.name.partition(".")[0]
                    names[alias.asname or head] = Namespace(alias.name if alias.asname else head)
                    with self._carrying_on(frame, alias):
                        self._require(alias.name)
            case ast.ImportFrom(module, aliases, level):
                package = frame.module.name.split(".")[:-level] if level else []
                module = ".".join([*package, module] if module else package)
                self._require(module)
                for alias in aliases:
                    with self._carrying_on(frame, alias):
                        names |= self._imported(module, alias)
            case ast.FunctionDef():
                names[node.name] = definitions.define(frame, node)
            case ast.Assign([ast.Name("__all__")], value) | ast.AnnAssign(ast.Name("__all__"), _, ast.expr() as value):
                frame.module.exported = definitions.strings(value, "__all__")
            case ast.Assign(targets, value):
                constant = evaluate(frame, value)
                for target in targets:
                    _bind_constant(names, target, constant)
            case ast.AnnAssign(ast.Name(name) as target, declared, ast.expr() as value):
                constant = evaluate(frame, value)
                if evaluate(frame, declared) not in (Builtin("Final"), Builtin("TypeAlias")):
                    constant = conformed(frame, constant, annotation(frame, declared), f"'{name}'")
                _bind_constant(names, target, constant)
            case ast.Try([ast.Import() | ast.ImportFrom(), *_]):
                for guarded in node.body:  # so that each use of a name is not reported too
                    self._declare(frame, guarded)
                raise error(
                    "a kernel module's imports cannot be inside `try`",
                    "import it plainly: the built module takes this file's place, and does not need msimd-build",
                )
            case _:
                raise error("this cannot be at the top of a kernel module", _MOVE_IT)

    def _require(self, module: str) -> None:
        if module.startswith(LIBRARY):
            if self._reading[0].startswith(LIBRARY):
                return
            raise error(f"{module} is private to msimd-build", "use the functions of `math` and msimd_build.lang")
        if module in vocabulary.MODULES or self._is_package(module):
            return
        if not self._path(module):
            raise advice.foreign(module)
        self._names(module)

    def _imported(self, module: str, alias: ast.alias) -> dict[str, Operand]:
        if alias.name != "*":
            found = self.member(module, alias.name)
            if isinstance(found, Namespace):
                self._require(found.name)
            return {alias.asname or alias.name: found}
        return {name: operand for name, operand in self._names(module).items() if not name.startswith("_")}


@functools.cache
def _library(name: str) -> Module:
    modules = Modules(KernelSource(f"{LIBRARY}.{name}", Path(stdlib.__file__).with_name(f"{name}.py")))
    assert not modules.problems, UserError(*modules.problems)
    return modules.main


def _bind_constant(names: dict[str, Operand], target: ast.expr, constant: Operand) -> None:
    match target, constant:
        case _, Scalar(value) if value.op != "const":
            raise error("this is not a constant expression", "compute it from plain literals, then convert the result")
        case ast.Name(name), _:
            names[name] = constant
        case ast.Tuple(targets), Group(items) if len(targets) == len(items):
            for part, item in zip(targets, items, strict=True):
                _bind_constant(names, part, item)
        case _:
            raise error("this cannot be assigned at the top of a kernel module", _MOVE_IT)


def _offer(names: Iterable[str]) -> str:
    public = sorted(name for name in names if not name.startswith("_"))
    return f"it has {', '.join(public)}" if 0 < len(public) <= 60 else ""


def _noting_import(problem: Problem, importer: SourceFile, node: ast.stmt) -> Problem:
    if not problem.location or problem.location.file == str(importer.path):
        return problem
    return replace(
        problem, notes=(*problem.notes, (importer.location(node), "read as a kernel module, for this import"))
    )


def _bound_by(node: ast.stmt | ast.alias) -> list[str]:
    if isinstance(node, ast.alias | ast.ImportFrom):
        return [alias.asname or alias.name for alias in ast.walk(node) if isinstance(alias, ast.alias)]
    return [node.name] if isinstance(node, ast.FunctionDef | ast.ClassDef) else assigned_names([node])
