"""The state of one kernel's compilation, and of each function inlined into it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import NamedTuple, Protocol

from msimd_build.compiler.frontend import limits
from msimd_build.compiler.frontend.operands import Definition, Module, Operand, Options, TypeVariable
from msimd_build.compiler.frontend.source import Node
from msimd_build.compiler.tree import statements as s
from msimd_build.compiler.tree.builder import Builder
from msimd_build.compiler.tree.memory import Origin
from msimd_build.compiler.tree.types import Type
from msimd_build.compiler.tree.values import FloatMode, Value
from msimd_build.errors import Location, Problem, UserError
from msimd_build.targets import Target

LIBRARY = "msimd_build.compiler.stdlib"


class Reported(Exception):
    """Gives up on a statement because of a mistake that has been recorded already."""


class TooLarge(Exception):
    """Gives up on the whole kernel."""


class Abandoned(UserError):
    """Gives up on the whole module, whose other kernels might each take as long to refuse."""


class Modules(Protocol):
    def member(self, module: str, name: str) -> Operand: ...

    def library(self, name: str) -> Module: ...


class Unit(Builder):
    """What all the frames of one kernel share."""

    def __init__(self, name: str, modules: Modules, target: Target, inline: "Inliner") -> None:
        super().__init__()
        self.name = name
        self.modules = modules
        self.target = target
        self.inline = inline
        self.problems: list[Problem] = []
        self.size = 0
        self.spreads: list[s.Spread] = []
        self.externs: list[Definition] = []
        self.contiguous: list[Origin] = []
        self.carried: list[Origin] = []

    @property
    def lanes(self) -> s.Spread | None:
        """The enclosing loop whose iterations run in SIMD lanes."""
        return next((spread for spread in self.spreads if spread.kind != "parallel"), None)

    def grow(self) -> None:
        self.size += 1
        if self.size > limits.KERNEL_SIZE:
            raise TooLarge


class Declared(NamedTuple):
    type: Type
    stated: bool


@dataclass
class Edge:
    """A jump, and what the source program holds as it is taken."""

    jump: s.Jump
    operands: dict[str, Operand]
    location: Location


@dataclass
class LoopContext:
    name: str
    breaks: list[Edge] | None  # None where `break` is not allowed
    continues: list[Edge]


@dataclass
class Frame:
    unit: Unit
    module: Module
    definition: Definition | None = None
    options: Options = field(default_factory=Options)
    caller: "Frame | None" = None
    calls: tuple[tuple[Location, str], ...] = ()
    bindings: dict[TypeVariable, Type] = field(default_factory=dict)
    variables: dict[str, Operand] = field(default_factory=dict)
    declared: dict[str, Declared] = field(default_factory=dict)
    private: dict[str, str] = field(default_factory=dict)  # names that died with a loop, and which kind it was
    loops: list[LoopContext] = field(default_factory=list)
    returns: list[Edge] = field(default_factory=list)
    node: Node | None = None

    @property
    def in_library(self) -> bool:
        return self.module.name.startswith(LIBRARY)

    @property
    def mode(self) -> FloatMode:
        if not self.options.fastmath:
            return None
        # The library's rounding tricks would not survive reassociation.
        return "contract" if self.in_library else "fast"

    @property
    def location(self) -> Location:
        assert self.node
        return self.module.source.location(self.node)

    @property
    def site(self) -> s.Site:
        if self.in_library and self.caller:
            return self.caller.site._replace(in_library=True)
        return s.Site(self.location, self.calls)

    @contextmanager
    def at(self, node: Node) -> Iterator[None]:
        """Points the mistakes found inside at `node`, unless they have a place already."""
        outer, self.node = self.node, node
        try:
            yield
        except UserError as mistake:
            problem = mistake.problems[0]
            if problem.location is None:
                notes = problem.notes + s.Site(self.location, self.calls).notes()
                mistake.problems = (replace(problem, location=self.location, notes=notes),)
            raise
        finally:
            self.node = outer

    def emit(self, statement: s.Statement) -> None:
        statement.site = self.site
        self.unit.emit(statement)

    def check(self, condition: Value, exception: str, message: str, *values: Value) -> None:
        """`message` is a template for `msimd_fail`, so the caller escapes any text of the user's in it."""
        where = self.site.location
        place = f"{PurePath(where.file).name}, line {where.line}: {where.text.strip()[:120]}"
        text = f"{escape(self.unit.name)}(): {message} ({escape(place)})"
        self.require(condition, s.Fault(exception, text, values))

    def require(self, condition: Value, fault: s.Fault) -> None:
        if condition.constant is not True:
            self.emit(s.Check(condition, fault))


Inliner = Callable[[Frame, Definition, list[Operand], dict[str, Operand]], Operand]


def escape(text: str) -> str:
    return text.replace("%", "%%")
