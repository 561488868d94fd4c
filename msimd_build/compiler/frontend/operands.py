"""What an expression can stand for while a kernel is being compiled."""

import ast
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from msimd_build.compiler.frontend.source import SourceFile
from msimd_build.compiler.tree.memory import Origin
from msimd_build.compiler.tree.types import Type
from msimd_build.compiler.tree.values import Value


class Operand:
    def describe(self) -> str:
        raise NotImplementedError


@dataclass(frozen=True)
class Literal(Operand):
    """A number with no type yet: it takes one from whatever it meets."""

    number: bool | int | float

    def __eq__(self, other: object) -> bool:
        # Python holds 1 equal to 1.0 and True, and 0.0 to -0.0.
        return isinstance(other, Literal) and repr(self.number) == repr(other.number)

    def describe(self) -> str:
        return f"the number {self.number}"


@dataclass(frozen=True)
class Scalar(Operand):
    value: Value
    fits: Type | None = None  # a narrower type that holds it by construction, as for the max of two bytes

    def describe(self) -> str:
        return f"a value of type {self.value.type}"


class Axis(NamedTuple):
    """A view's part of one axis of its array. An axis that has been indexed away has no length."""

    start: Value
    length: Value | None


@dataclass(frozen=True)
class View(Operand):
    origin: Origin
    element: Type
    pointer: Value
    extents: tuple[Value, ...]
    strides: tuple[Value, ...]
    axes: tuple[Axis, ...]
    true_shape: tuple[Value, ...] = ()  # of an ArrayND: its rank and the address of its extents

    @property
    def shape(self) -> tuple[Value, ...]:
        return tuple(axis.length for axis in self.axes if axis.length)

    def describe(self) -> str:
        return f"an {ArrayOf(self.element, None if self.true_shape else len(self.shape))}"


@dataclass(frozen=True)
class Group(Operand):
    items: tuple[Operand, ...]

    @cached_property
    def size(self) -> int:
        return sum(1 + item.size if isinstance(item, Group) else 1 for item in self.items)

    @cached_property
    def depth(self) -> int:
        return 1 + max((item.depth for item in self.items if isinstance(item, Group)), default=0)

    def describe(self) -> str:
        return f"a tuple of {len(self.items)}"


@dataclass(frozen=True)
class Text(Operand):
    text: str

    def describe(self) -> str:
        return "a string"


@dataclass(frozen=True)
class Nothing(Operand):
    def describe(self) -> str:
        return "None"


@dataclass(frozen=True)
class TypeName(Operand):
    type: Type

    def describe(self) -> str:
        return f"the type {self.type}"


@dataclass(frozen=True)
class TypeVariable(Operand):
    name: str
    choices: tuple[Type, ...]

    def __str__(self) -> str:
        return self.name

    def describe(self) -> str:
        return f"the type variable {self.name}"


ARRAY_RANKS = {"Array": 1, "Array2D": 2, "Array3D": 3, "ArrayND": None}


@dataclass(frozen=True)
class ArrayOf(Operand):
    element: Type | TypeVariable
    rank: int | None

    def __str__(self) -> str:
        return f"{next(name for name, rank in ARRAY_RANKS.items() if rank == self.rank)}[{self.element}]"

    def describe(self) -> str:
        return f"the type {self}"


@dataclass(frozen=True)
class Builtin(Operand):
    """Something that we provide. The names of `math` keep their prefix."""

    name: str

    def describe(self) -> str:
        return f"`{self.name}`"


@dataclass(frozen=True)
class Namespace(Operand):
    name: str

    def describe(self) -> str:
        return f"the module {self.name}"


@dataclass(frozen=True)
class Broken(Operand):
    """The result of code whose mistake has been reported. Using it says nothing more."""

    def describe(self) -> str:
        return "a mistake"


class Options(NamedTuple):
    fastmath: bool = False
    boundscheck: bool = True
    width: int | None = None


class Extern(NamedTuple):
    file: str
    symbol: str
    writes: tuple[str, ...]


class Formal(NamedTuple):
    node: ast.arg
    annotation: Operand | None
    default: Operand | None

    @property
    def name(self) -> str:
        return self.node.arg


@dataclass(eq=False)
class Module:
    name: str
    source: SourceFile
    names: dict[str, Operand] = field(default_factory=dict)
    exported: tuple[str, ...] | None = None


@dataclass(eq=False)
class Definition(Operand):
    """A decorated function."""

    module: Module
    node: ast.FunctionDef
    formals: tuple[Formal, ...]
    returns: Operand | None
    local_names: frozenset[str]
    type_parameters: dict[str, Operand]
    options: Options | None = None  # a helper has none: it inherits its caller's
    extern: Extern | None = None
    serial: bool = False
    requires: frozenset[str] | None = None  # the features for which it overrides another kernel
    overrides: list["Definition"] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.node.name

    def describe(self) -> str:
        return f"the function {self.name}()"
