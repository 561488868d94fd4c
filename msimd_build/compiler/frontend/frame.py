"""The state of one kernel's compilation, and of each function that it calls."""

import ast
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Protocol

from msimd_build.compiler.frontend import limits
from msimd_build.compiler.frontend.operands import (
    Definition,
    ListType,
    Module,
    Operand,
    Options,
    TypeName,
    TypeVariable,
)
from msimd_build.compiler.frontend.source import Node
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.builder import Builder
from msimd_build.compiler.ir.details import FloatMode
from msimd_build.compiler.ir.types import Type
from msimd_build.compiler.ir.values import Value
from msimd_build.errors import Location, Problem, UserError

LIBRARY = "msimd_build.compiler.stdlib"


def is_generic(module: Module) -> bool:
    return module.name.startswith((f"{LIBRARY}.numpy.", f"{LIBRARY}.python."))


class Reported(Exception):
    """Gives up on a statement because of a mistake that has been recorded already."""


class Unreachable(Exception):
    """Gives up on code that is sure to raise. Whoever catches this emits the fault."""

    def __init__(self, fault: s.Fault | None = None) -> None:
        self.fault = fault or s.Fault("SystemError", "this code should not have been reached")


class TooLarge(Exception):
    """Gives up on the whole kernel."""


class Abandoned(UserError):
    """Gives up on the whole module, whose other kernels might each take as long to refuse."""


Observer = Callable[["Frame", ast.expr, Operand], None]


class Modules(Protocol):
    observer: Observer | None

    def member(self, module: str, name: str) -> Operand: ...


class Specialisation(NamedTuple):
    """A function, compiled for some types of arguments."""

    function: s.Function
    result: Operand  # in terms of the function's results
    size: int  # in expressions, with all that it calls written out
    depth: int  # of the calls within it
    doubts: tuple[Problem, ...]


Path = tuple[object, ...]  # tells apart the copies of some code, and is the same each time that a kernel is compiled


class Unit(Builder):
    """What all the frames of one kernel share."""

    def __init__(self, name: str, modules: Modules, call: "Caller", has_fma: bool = False) -> None:
        super().__init__()
        self.name = name
        self.modules = modules
        self.call = call
        self.has_fma = has_fma  # only the library can ask, and it is compiled for both answers
        self.problems: list[Problem] = []
        self.doubts: list[Problem] = []  # mistakes, unless the code is compiled again with wider types
        self.size = 0
        self.specialisations: dict[object, Specialisation] = {}
        # These are learnt over several compilations of the kernel.
        self.list_types: dict[tuple[Path, Node | None], ListType] = {}
        self.recursive: set[Definition] = set()
        self.results: dict[object, Operand] = {}  # of the specialisations of those
        self.layouts: list[tuple[ListType, Operand | None]] = []  # the items that lists were made for, this time
        self.is_stale = False

    def grow(self, size: int = 1) -> None:
        self.size += size
        if self.size > limits.KERNEL_SIZE:
            raise TooLarge


class Nesting(NamedTuple):
    """The loops around a piece of code, in its own function and in its callers."""

    in_parallel: bool = False
    lanes: s.LoopKind | None = None  # the loop whose iterations run in SIMD lanes
    width: int | None = None  # as stated for that loop


@dataclass
class Edge:
    """A jump, and what the source program holds as it is taken."""

    jump: s.Jump
    operands: dict[str, Operand]


@dataclass
class LoopContext:
    name: str
    breaks: list[Edge] | None  # None where `break` is not allowed
    continues: list[Edge]


@dataclass(eq=False)
class Frame:
    unit: Unit
    module: Module
    definition: Definition | None = None
    options: Options = field(default_factory=Options)
    nesting: Nesting = field(default_factory=Nesting)
    lane_index: Value | None = None  # of the loop over lanes, if it has a stated width
    callers: tuple[Definition, ...] = ()
    calls: tuple[tuple[Location, str], ...] = ()  # that first led here, for the notes of mistakes
    depth: int = 0
    bindings: dict[TypeVariable, Type] = field(default_factory=dict)
    variables: dict[str, Operand] = field(default_factory=dict)
    declared: dict[str, TypeName] = field(default_factory=dict)
    carried: dict[tuple[Path, ast.stmt], dict[str, Operand]] = field(default_factory=dict)  # each loop's types so far
    loops: list[LoopContext] = field(default_factory=list)
    returns: list[Edge] = field(default_factory=list)
    node: Node | None = None
    parent: "Frame | None" = None  # the one in whose code this function is being expanded
    scope: "Frame | None" = None  # the one in whose code this function is written
    path: Path = ()

    @property
    def is_at_top(self) -> bool:
        """Whether it computes one of a module's constants."""
        return self.parent.is_at_top if self.parent else self.definition is None

    def owner(self, name: str) -> "Frame | None":
        """The frame whose variable the name is. None for a global."""
        if self.definition and name in self.definition.local_names:
            return self
        return self.scope and self.scope.owner(name)

    @contextmanager
    def copy_number(self, number: int) -> Iterator[None]:
        """For code that is written out once for each item of a tuple."""
        outer, self.path = self.path, (*self.path, number)
        try:
            yield
        finally:
            self.path = outer

    @property
    def in_library(self) -> bool:
        return self.module.name.startswith(LIBRARY)

    @cached_property
    def is_generic(self) -> bool:
        """Whether it is one of the library's functions that are expanded where they are called."""
        return self.parent is not None and is_generic(self.module)

    @property
    def author(self) -> "Frame":
        """The nearest frame of the author's own code."""
        return self.parent.author if self.parent and self.is_generic else self

    @property
    def mode(self) -> FloatMode:
        if not self.options.fastmath:
            return None
        # The library's rounding tricks would not survive reassociation.
        return "contract" if self.author.in_library else "fast"

    @property
    def location(self) -> Location:
        author = self.author
        assert author.node
        return author.module.source.location(author.node)

    @property
    def site(self) -> s.Site:
        return s.Site(self.location, in_library=self.author.in_library)

    @contextmanager
    def at(self, node: Node) -> Iterator[None]:
        """Points the mistakes found inside at `node`, unless they have a place already."""
        outer, self.node = self.node, node
        try:
            yield
        except UserError as mistake:
            if mistake.problems[0].location is None and not self.is_generic:
                mistake.problems = (self.placed(mistake.problems[0]),)
            raise
        finally:
            self.node = outer

    def placed(self, problem: Problem) -> Problem:
        if problem.location:
            return problem
        return replace(problem, location=self.location, notes=problem.notes + s.Site(self.location, self.calls).notes())

    def observe(self, node: ast.expr, operand: Operand) -> None:
        """Tells a tool what an expression gives, or what a variable holds once it has been assigned."""
        if observer := self.unit.modules.observer:
            observer(self, node, operand)

    def emit(self, statement: s.Statement) -> None:
        statement.site = self.site
        self.unit.emit(statement)

    def check(self, condition: Value, exception: str, message: str, *values: Value) -> None:
        """`message` is a template for `msimd_fail`, so the caller escapes any text of the user's in it."""
        self.require(condition, s.Fault(exception, message, values))

    def require(self, condition: Value, fault: s.Fault) -> None:
        if condition.constant is not True:
            self.emit(s.Check(condition, fault))


Caller = Callable[[Frame, Operand, list[Operand], dict[str, Operand]], Operand]
