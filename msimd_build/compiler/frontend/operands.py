"""What an expression can stand for while a kernel is being compiled."""

import ast
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, NamedTuple

from msimd_build.compiler.frontend.dtypes import DType, DTypes, of_literal
from msimd_build.compiler.frontend.source import SourceFile
from msimd_build.compiler.ir.types import I64, Type
from msimd_build.compiler.ir.values import Value
from msimd_build.errors import Problem, UserError

Change = Callable[[Value], Value]


class Operand:
    family: ClassVar[str | None] = None  # which attributes and methods it has; numbers share those of arrays, ""
    uses_its_frame: ClassVar[bool] = False  # so it is more than its values, and cannot be put in memory

    def describe(self) -> str:
        raise NotImplementedError

    def with_values(self, change: Change) -> "Operand":
        """The same but for its run-time values, which are changed in a fixed order."""
        return self


@dataclass(frozen=True)
class Literal(Operand):
    """A number with no type yet: it takes one from whatever it meets."""

    family = ""

    number: bool | int | float

    def __eq__(self, other: object) -> bool:
        # Python holds 1 equal to 1.0 and True, and 0.0 to -0.0.
        return isinstance(other, Literal) and repr(self.number) == repr(other.number)

    @property
    def type(self) -> Type:
        """On its own."""
        return of_literal(self.number).type

    @property
    def dtypes(self) -> DTypes:
        return frozenset([of_literal(self.number)])

    def describe(self) -> str:
        return f"the number {self.number}"


@dataclass(frozen=True)
class Scalar(Operand):
    family = ""

    value: Value
    dtypes: DTypes  # what it would be in CPython with NumPy
    is_cast: bool = False  # the author gave it its type
    is_rounded: bool = False  # an integer that is still held in the float that it was rounded from
    is_computed: bool = False  # it comes straight from arithmetic, and no variable has held it
    may_have_wrapped: bool = False  # and that was in u32, and could overflow
    is_extreme: bool = False  # it comes straight from `min` or `max`

    @property
    def type(self) -> Type:
        return I64 if self.is_rounded else self.value.type

    def describe(self) -> str:
        return f"a value of type {self.type}"

    def with_values(self, change: Change) -> "Scalar":
        return replace(self, value=change(self.value))


Number = Literal | Scalar


def strong(value: Value) -> Scalar:
    """A NumPy number."""
    return Scalar(value, frozenset([DType(value.type)]))


def weak(value: Value) -> Scalar:
    """A Python number."""
    return Scalar(value, frozenset([DType(value.type, is_weak=True)]))


class Axis(NamedTuple):
    """One of a view's own axes."""

    length: Value
    steps: tuple[Value, ...]  # how far one step along it goes along each axis of the array


@dataclass(frozen=True)
class View(Operand):
    """Part of an array. It keeps the array's own axes, so that analyses can reason about the index on each."""

    family = ""

    element: Type
    pointer: Value
    extents: tuple[Value, ...]
    strides: tuple[Value, ...]
    starts: tuple[Value, ...]  # the indices in the array of the view's first element
    axes: tuple[Axis, ...]
    true_shape: tuple[Value, ...] = ()  # of an ArrayND: its rank and the address of its extents
    is_weak: bool = False  # a tuple of Python's numbers

    @property
    def shape(self) -> tuple[Value, ...]:
        return tuple(axis.length for axis in self.axes)

    def describe(self) -> str:
        return f"an {ArrayOf(self.element, None if self.true_shape else len(self.shape))}"

    def with_values(self, change: Change) -> "View":
        return replace(
            self,
            pointer=change(self.pointer),
            extents=tuple(map(change, self.extents)),
            strides=tuple(map(change, self.strides)),
            starts=tuple(map(change, self.starts)),
            axes=tuple(Axis(change(length), tuple(map(change, steps))) for length, steps in self.axes),
            true_shape=tuple(map(change, self.true_shape)),
        )


@dataclass(frozen=True)
class Flat(Operand):
    """The `.flat` of an array with several axes."""

    array: View

    def describe(self) -> str:
        return f"the `.flat` of {self.array.describe()}"

    def with_values(self, change: Change) -> "Flat":
        return Flat(self.array.with_values(change))


@dataclass(frozen=True)
class Tuple(Operand):
    family = "tuple"

    items: tuple[Operand, ...]
    named: "NamedTupleClass | None" = None

    @cached_property
    def has_variants(self) -> bool:
        return any(isinstance(item, Variant | Slice) or getattr(item, "has_variants", False) for item in self.items)

    @cached_property
    def size(self) -> int:
        return sum(1 + item.size if isinstance(item, Tuple) else 1 for item in self.items)

    @cached_property
    def depth(self) -> int:
        return 1 + max((item.depth for item in self.items if isinstance(item, Tuple)), default=0)

    def describe(self) -> str:
        return f"a {self.named.name}" if self.named else f"a tuple of {len(self.items)}"

    def with_values(self, change: Change) -> "Tuple":
        return Tuple(tuple([item.with_values(change) for item in self.items]), self.named)


@dataclass(eq=False)
class NamedTupleClass(Operand):
    name: str
    module: str
    fields: tuple["Formal", ...]  # an annotation is None unless it is one of our types, and counts only at the boundary
    variable: str | None = None  # the name under which Python finds it in that module

    @property
    def names(self) -> list[str]:
        return [field.name for field in self.fields]

    def is_class_of(self, operand: Operand) -> bool:
        """`Annotated` makes copies of a class, and so does each mention in a script."""
        other = operand.named if isinstance(operand, Tuple) else None
        return other is not None and (other.module, other.name, other.names) == (self.module, self.name, self.names)

    def describe(self) -> str:
        return f"the class {self.name}"


@dataclass(frozen=True)
class ExceptionClass(Operand):
    name: str  # as `msimd_fail` takes it

    def describe(self) -> str:
        return f"the class {self.name.rpartition(':')[2]}"


@dataclass(eq=False)
class ListType:
    """What some lists hold. Where two types must be the same, one is made to stand for the other."""

    item: Operand | None = None  # with a temp for each value, as `join` makes it; None until something is stored
    is_fixed: bool = False  # by an annotation
    is_awaited: bool = False  # some code cannot be compiled until it is known whether anything is stored
    stays_empty: bool = False  # nothing was, in all the code that did not wait
    same_as: "ListType | None" = None

    @property
    def root(self) -> "ListType":
        return self.same_as.root if self.same_as else self


@dataclass(frozen=True, eq=False)
class List(Operand):
    family = "list"

    header: Value
    type: ListType

    def __eq__(self, other: object) -> bool:
        return isinstance(other, List) and self.header is other.header and self.type.root is other.type.root

    def __hash__(self) -> int:
        return hash(self.header)

    def describe(self) -> str:
        item = self.type.root.item
        return f"a list of {item.type if isinstance(item, Scalar) else f'({item.describe()})'}" if item else "a list"

    def with_values(self, change: Change) -> "List":
        return List(change(self.header), self.type)


@dataclass(frozen=True)
class Range(Operand):
    start: Value
    stop: Value
    step: Value

    def describe(self) -> str:
        return "a range"

    def with_values(self, change: Change) -> "Range":
        return Range(change(self.start), change(self.stop), change(self.step))


@dataclass(frozen=True)
class Slice(Operand):
    start: Operand
    stop: Operand
    step: Operand

    def describe(self) -> str:
        return "a slice"

    def with_values(self, change: Change) -> "Slice":
        return Slice(self.start.with_values(change), self.stop.with_values(change), self.step.with_values(change))


@dataclass(frozen=True)
class Dots(Operand):
    def describe(self) -> str:
        return "`...`"


@dataclass(frozen=True)
class Text(Operand):
    family = "str"

    text: str

    def describe(self) -> str:
        return "a string"


@dataclass(frozen=True)
class Message(Operand):
    """A string with numbers in it that are known only at run time."""

    template: str
    values: tuple[Value, ...]

    def describe(self) -> str:
        return "a formatted string"

    def with_values(self, change: Change) -> "Message":
        return Message(self.template, tuple(map(change, self.values)))


@dataclass(frozen=True)
class Nothing(Operand):
    def describe(self) -> str:
        return "None"


@dataclass(frozen=True)
class Unset(Operand):
    """What a variable holds before it is assigned."""

    def describe(self) -> str:
        return "unset"


@dataclass(frozen=True)
class Never(Operand):
    """The result of a function that does not return."""

    def describe(self) -> str:
        return "no result"


@dataclass(frozen=True)
class Variant(Operand):
    """One of several operands. Each but the last has a test, and at most one of the tests holds."""

    tests: tuple[Value, ...]
    choices: tuple[Operand, ...]

    def describe(self) -> str:
        return " or ".join(each.describe() for each in self.choices)

    def with_values(self, change: Change) -> "Variant":
        return Variant(tuple(map(change, self.tests)), tuple([each.with_values(change) for each in self.choices]))


def parts(operand: Operand) -> Iterator[Operand]:
    """The operand, and all those within it."""
    pending = [operand]
    for each in pending:
        yield each
        pending += each.items if isinstance(each, Tuple) else each.choices if isinstance(each, Variant) else ()


@dataclass(frozen=True)
class TypeName(Operand):
    family = "dtype"

    type: Type
    is_weak: bool = field(default=False, compare=False)  # Python's `int`, `float` or `bool`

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


@dataclass(frozen=True)
class ListOf(Operand):
    item: Operand

    def describe(self) -> str:
        return f"the type list[{self.item.describe().removeprefix('the type ')}]"


@dataclass(frozen=True)
class OneOf(Operand):
    """A union, or a `Literal[…]`, whose choices are the constants. With a name, it is a type variable."""

    choices: tuple[Operand, ...]
    name: str = ""

    def describe(self) -> str:
        spelt = (repr(each.text) if isinstance(each, Text) else each.describe() for each in self.choices)
        return "the type " + " | ".join(each.removeprefix("the type ").removeprefix("the number ") for each in spelt)


ARRAY_RANKS = {"Array": 1, "Array2D": 2, "Array3D": 3, "Array4D": 4, "ArrayND": None}


@dataclass(frozen=True)
class ArrayOf(Operand):
    element: Type | TypeVariable
    rank: int | None

    def __str__(self) -> str:
        name = next((name for name, rank in ARRAY_RANKS.items() if rank == self.rank), f"Array{self.rank}D")
        return f"{name}[{self.element}]"

    def describe(self) -> str:
        return f"the type {self}"


@dataclass(frozen=True)
class Builtin(Operand):
    """Something that we provide. The names of `math` keep their prefix, and an array's methods start with a dot."""

    name: str
    receiver: Operand | None = None

    def describe(self) -> str:
        return f"`{self.name}`"

    def with_values(self, change: Change) -> "Builtin":
        return replace(self, receiver=self.receiver and self.receiver.with_values(change))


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


@dataclass(frozen=True)
class Conflict(Operand):
    """What a variable holds after paths on which its types cannot be joined. Only reading it is a mistake."""

    problem: Problem

    def describe(self) -> str:
        return "a mistake"


class Private(Conflict):
    """What a variable holds after the loop to whose iterations it was private."""


class Premature(UserError):
    """The use of a variable that is unset or None. In a loop, a later statement may yet give it a value."""


def misuse(operand: Operand, cause: str, remedy: str = "") -> UserError:
    return (Premature if isinstance(operand, Nothing) else UserError)(Problem(cause, remedy))


class Options(NamedTuple):
    fastmath: bool = False
    boundscheck: bool = True
    wraparound: bool = False
    width: int | None = None
    casting: str = "no"


class Ufunc(NamedTuple):
    body: "Definition"  # the function itself, as a plain kernel
    signature: str | None
    inputs: int
    cores: tuple[tuple[str, ...], ...]  # the names of each operand's core axes; with no signature, only of the inputs
    identity: Operand

    @property
    def is_general(self) -> bool:
        return self.signature is not None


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
    names: Mapping[str, Operand]
    kernels: dict[str, "Definition"] = field(default_factory=dict)  # those that Python can call, if it is being built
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
    ufunc: Ufunc | None = None
    serial: bool = False
    requires: frozenset[str] | None = None  # the features for which it overrides another kernel
    overrides: list["Definition"] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.node.name

    def describe(self) -> str:
        return f"the function {self.name}()"
