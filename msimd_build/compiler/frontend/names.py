"""A module's globals, each evaluated when it is first asked for. So only what a kernel reaches is looked at."""

import ast
import builtins
from collections.abc import Iterator, Mapping
from typing import Any, Protocol

from msimd_build.compiler.frontend import calls, declarations, limits
from msimd_build.compiler.frontend.bindings import Binding, Bindings
from msimd_build.compiler.frontend.declarations import PASS_IT, RESERVED
from msimd_build.compiler.frontend.frame import LIBRARY, Frame, Modules, Reported, Unit
from msimd_build.compiler.frontend.operands import Broken, Definition, Module, Namespace, Number, Operand, Tuple, View
from msimd_build.compiler.frontend.source import Node, SourceFile
from msimd_build.errors import Problem, UserError, error
from msimd_build.project.source_tree import absolute_name

_OFTEN_REPLACED = ("abs", "all", "any", "divmod", "max", "min", "pow", "round", "sum")  # by a library's `import *`


class Importer(Modules, Protocol):
    """What the modules of one compilation share."""

    evaluating: list[tuple["Names", Binding]]  # innermost last; empty while a function's body is compiled
    definitions: list[Definition]

    def exports(self, module: str, name: str) -> bool | None:
        """Whether `import *` gives the name. None for a library that we do not read."""


class Names(Mapping[str, Operand]):
    """Asking for a name that no kernel can use raises the reason, with no place, for the use to give it one."""

    def __init__(self, importer: Importer, name: str, source: SourceFile) -> None:
        self.module = Module(name, source, self)
        self.bindings = Bindings(source.tree)
        self.read_by_kernels: dict[str, Operand] = {}
        self._importer = importer
        self._values: dict[Binding, dict[str, Operand] | UserError] = {}

    def __getitem__(self, name: str) -> Operand:
        found: Operand | None = self.get(name)
        if found is None:
            raise KeyError(name)
        return found

    def __contains__(self, name: object) -> bool:
        return name in RESERVED or (isinstance(name, str) and self.binding(name) is not None)

    def __iter__(self) -> Iterator[str]:
        return (name for name in self.bindings.named if name.isidentifier())

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def get(self, name: str, default: Any = None) -> Any:
        if name in self.read_by_kernels and not self._importer.evaluating:
            return self.read_by_kernels[name]
        if (binding := self.binding(name)) is None:
            return RESERVED.get(name, default)
        found = self.value(name, binding)
        if not self._importer.evaluating:
            self.read_by_kernels[name] = found
        return found

    def binding(self, name: str) -> Binding | None:
        """The one in force for the statement that is being evaluated, or else for the bodies of functions."""
        if refusal := self.module.source.refusals.get(name):
            raise UserError(refusal)
        found = self._candidates(name)
        if name in self.bindings.declared_global:
            raise self._refusal(f"'{name}' is rebound", self.bindings.declared_global[name], "a function sets it")
        if found and not self.bindings.is_declarative:
            self._check_is_bound_once(name, found)
        names, reader = self._importer.evaluating[-1] if self._importer.evaluating else (None, None)
        if names is not self or reader is None:
            return found[-1] if found else None
        earlier = [each for each in found if each.order < reader.order]
        if isinstance(reader.statement, ast.FunctionDef) and not hasattr(builtins, name):
            earlier = earlier or found  # An annotation may name what is defined later.
        return earlier[-1] if earlier else None

    def value(self, name: str, binding: Binding) -> Operand:
        statement = binding.statement
        if binding.alias and binding.alias.name == "*":
            return self._importer.member(self._imported_from(statement), name)
        try:
            found = self.evaluated(binding).get(name) or Broken()
        except UserError as mistake:
            if binding.alias or isinstance(statement, ast.FunctionDef):
                raise
            inner = mistake.problems[0]
            if isinstance(statement, ast.ClassDef) and inner.location:
                notes = ((inner.location, f"{name} is defined here"),)
                raise UserError(Problem(inner.cause, inner.remedy, None, notes)) from None
            causes = (((inner.location, inner.cause),) if inner.location else ()) + inner.notes[-1:]
            raise UserError(Problem(f"'{name}' is not a constant expression", PASS_IT, None, causes)) from None
        if isinstance(statement, ast.FunctionDef) and isinstance(found, Definition):
            if decorator := declarations.foreign_decorator(found, statement):
                raise declarations.wrapped(name, decorator)
        elif self.bindings.updated and not binding.alias and isinstance(found, Number | Tuple | View):
            raise self._refusal(f"'{name}' may be rebound", self.bindings.updated, "this may set it")
        elif name in self.bindings.changed and not binding.alias and _is_mutable(found, statement):
            raise self._refusal(f"'{name}' may change", self.bindings.changed[name], "this may write to it")
        return found

    def evaluated(self, binding: Binding) -> dict[str, Operand]:
        """All that the binding's statement gives names to."""
        if binding not in self._values:
            self._evaluate(binding)
        found = self._values[binding]
        if isinstance(found, UserError):
            raise type(found)(*found.problems)
        return found

    def mark_reported(self, binding: Binding) -> None:
        """Using its names then says nothing more."""
        self._values[binding] = {}

    def frame(self) -> Frame:
        return Frame(Unit(self.module.name, self._importer, calls.call), self.module)

    def _evaluate(self, binding: Binding) -> None:
        evaluating = self._importer.evaluating
        if any(names is self and each is binding for names, each in evaluating):
            raise error("this name is defined in terms of itself", "move what the modules share to a third")
        if sum(each.alias is not None for _, each in evaluating) >= limits.IMPORT_DEPTH:
            raise error(f"imports nest more than {limits.IMPORT_DEPTH} deep")
        if len(evaluating) >= limits.NESTING:
            raise error(f"constants are made from one another more than {limits.NESTING} deep")
        evaluating.append((self, binding))
        try:
            values = self._values[binding] = self._declared(binding)
        except Reported:
            return self.mark_reported(binding)
        except UserError as mistake:
            self._values[binding] = mistake
            return None
        finally:
            evaluating.pop()
        if isinstance(binding.statement, ast.FunctionDef):
            self._importer.definitions += [each for each in values.values() if isinstance(each, Definition)]
            self._add_overrides(binding.statement.name, binding)

    def _declared(self, binding: Binding) -> dict[str, Operand]:
        statement, alias = binding.statement, binding.alias
        if alias is None:
            frame = self.frame()
            with frame.at(statement):
                return declarations.declare(frame, statement)
        source = alias.name if isinstance(statement, ast.Import) else self._imported_from(statement)
        if source.startswith(LIBRARY) and not self.module.name.startswith(LIBRARY):
            raise error(f"{source} is private to msimd-build", "use the functions of `math` and msimd_build.lang")
        if isinstance(statement, ast.Import):
            head = alias.name.partition(".")[0]
            return {alias.asname or head: Namespace(alias.name if alias.asname else head)}
        return {alias.asname or alias.name: self._importer.member(source, alias.name)}

    def _add_overrides(self, name: str, base: Binding) -> None:
        """Their mistakes are reported when their own module is built."""
        for binding in self.bindings.overrides.get(name, ()):
            if binding.order > base.order and binding not in self._values:
                self._evaluate(binding)

    def _imported_from(self, statement: ast.stmt) -> str:
        assert isinstance(statement, ast.ImportFrom)
        return absolute_name(self.module.name, statement.module, statement.level)

    def _candidates(self, name: str) -> list[Binding]:
        """In order. An `import *` is read only if nothing after it is sure to replace what it gives."""
        found: list[Binding] = []
        named, stars = self.bindings.named.get(name, []), self.bindings.named.get("*", [])
        for binding in sorted([*named, *stars], key=lambda each: -each.order):
            if binding not in stars:
                found.append(binding)
            elif self.bindings.is_declarative or not any(each.is_certain for each in found):
                exported = self._importer.exports(self._imported_from(binding.statement), name)
                is_own = any(each.order < binding.order and not each.alias for each in named)
                if exported is None and not found and (is_own or name in _OFTEN_REPLACED):
                    notes = ((self.module.source.location(binding.statement), "this may rebind it"),)
                    raise UserError(Problem(f"'{name}' may be rebound", "import the names that you use", None, notes))
                found += [binding] if exported else []
        return found[::-1]

    def _check_is_bound_once(self, name: str, found: list[Binding]) -> None:
        last = found[-1]
        if len(found) == 1 and (last.is_certain or not hasattr(builtins, name)):
            return
        if all(each.alias for each in found) and (last.is_certain or len({*map(_origin, found)}) < 2 <= len(found)):
            return
        note = "it is set again here" if len(found) > 1 else "this may not run"
        raise self._refusal(f"'{name}' is rebound", last.statement, note)

    def _refusal(self, cause: str, node: Node, note: str) -> UserError:
        notes = ((self.module.source.location(node), note),)
        return UserError(Problem(f"{cause}, so it cannot be compiled into a kernel", PASS_IT, None, notes))


def _origin(binding: Binding) -> object:
    """The same for two imports of one thing."""
    assert binding.alias
    if isinstance(binding.statement, ast.ImportFrom):
        return binding.statement.module, binding.statement.level, binding.alias.name
    return binding.alias.name if binding.alias.asname else binding.alias.name.partition(".")[0]


def _is_mutable(operand: Operand, statement: ast.stmt) -> bool:
    items = operand.items if isinstance(operand, Tuple) else (operand,)
    has_list = any(isinstance(node, ast.List | ast.ListComp) for node in ast.walk(statement))
    return (has_list and isinstance(operand, Tuple)) or any(isinstance(item, View) for item in items)
