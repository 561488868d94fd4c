"""Statements: control flow and everything that can fail or touch memory.

A temp is in scope for the rest of the list that defines it. Values leave a nested list only through a jump, as in
WebAssembly: a jump to a Block's label leaves it, and a jump to a loop's label starts the next iteration.
"""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from msimd_build.compiler.tree.memory import Origin
from msimd_build.compiler.tree.types import Type
from msimd_build.compiler.tree.values import FloatMode, Value
from msimd_build.errors import Location

Body = list["Statement"]


@dataclass(eq=False)
class Label:
    """`values` are the temps that a jump sets: a Block's results, or what a loop carries."""

    values: tuple[Value, ...] = ()


class Site(NamedTuple):
    """A place in the source, and the helper calls that led there, outermost first."""

    location: Location
    calls: tuple[tuple[Location, str], ...] = ()
    in_library: bool = False  # in a function of ours, which was called from here

    def notes(self) -> tuple[tuple[Location, str], ...]:
        return tuple((location, f"reached through this call to {name}()") for location, name in reversed(self.calls))


class Fault(NamedTuple):
    """An exception, in the form that `msimd_fail` takes."""

    exception: str
    message: str
    values: tuple[Value, ...] = ()


@dataclass(eq=False)
class Reduction:
    """Outer variables that a Spread's iterations combine into. `results` are defined after the loop.

    "best" keeps a key, the iteration that gave it (or -1), then any number of values that go with it.
    """

    op: Literal["add", "mul", "and", "or", "xor", "min", "max", "best"]
    results: tuple[Value, ...]
    mode: FloatMode = None
    better: str = ""  # for "best": the comparison by which a new key replaces the old


@dataclass(eq=False)
class Statement:
    site: Site | None = field(default=None, kw_only=True)


@dataclass(eq=False)
class Pin(Statement):
    """Compute the value here, where the source did, if anything needs it. Otherwise it floats to its first use."""

    value: Value


@dataclass(eq=False)
class Let(Statement):
    """Hides a value behind a temp, which keeps values shallow enough to recurse over."""

    result: Value
    value: Value


@dataclass(eq=False)
class Load(Statement):
    """A vector result is contiguous at a scalar address and gathered from a vector of addresses."""

    result: Value
    address: Value
    mask: Value | None = None


@dataclass(eq=False)
class Store(Statement):
    address: Value
    value: Value
    mask: Value | None = None
    is_update: bool = False  # written `a[i] += …`


@dataclass(eq=False)
class Check(Statement):
    """Raises unless the condition holds. With a constant false condition, nothing follows it."""

    condition: Value
    fault: Fault


@dataclass(eq=False)
class If(Statement):
    condition: Value
    then: Body
    otherwise: Body = field(default_factory=list)
    unlikely: bool = False


@dataclass(eq=False)
class Block(Statement):
    label: Label
    body: Body
    serial: bool = False  # in a vector loop, it runs one lane at a time, in order


@dataclass(eq=False)
class Jump(Statement):
    label: Label
    values: tuple[Value, ...] = ()


@dataclass(eq=False)
class Loop(Statement):
    label: Label
    initial: tuple[Value, ...]
    body: Body
    final: bool = False  # it is as we want it: nothing may unroll, vectorise or copy it
    name: str = ""  # by which to find it in the assembly


@dataclass(eq=False)
class For(Statement):
    """A loop whose index counts from `start` to `stop` - 1. Then `done` runs, which sees the carried values."""

    label: Label
    initial: tuple[Value, ...]
    index: Value
    start: Value
    stop: Value
    body: Body
    done: Body
    final: bool = False


@dataclass(eq=False)
class Spread(Statement):
    """Iterations 0 to `count` - 1, spread over lanes or threads. "region" is a workgroup between two barriers."""

    kind: Literal["foreach", "parallel", "workgroup", "region"]
    index: Value
    count: Value
    reductions: tuple[Reduction, ...]
    initial: tuple[Value, ...]  # for each result of each reduction
    body: Body
    width: int | None = None  # as stated by the kernel


@dataclass(eq=False)
class Reduce(Statement):
    reduction: Reduction
    values: tuple[Value, ...]


@dataclass(eq=False)
class Peek(Statement):
    """The best key so far in this lane or thread."""

    result: Value
    reduction: Reduction


@dataclass(eq=False)
class Barrier(Statement):
    pass


@dataclass(eq=False)
class LaneOperation(Statement):
    result: Value
    name: str
    operands: tuple[Value, ...]


@dataclass(eq=False)
class Allocate(Statement):
    result: Value
    origin: Origin
    bytes: Value
    zeroed: bool


@dataclass(eq=False)
class Call(Statement):
    """A call to a C function. It may read the arrays of `reads` and write those of `writes`."""

    result: Value | None
    symbol: str
    arguments: tuple[Value, ...]
    reads: tuple[Origin, ...] = ()
    writes: tuple[Origin, ...] = ()


# The frontend makes none of the following.


@dataclass(eq=False)
class Cell:
    """A mutable variable, which LLVM turns back into SSA."""

    type: Type


@dataclass(eq=False)
class Get(Statement):
    result: Value
    cell: Cell


@dataclass(eq=False)
class Set(Statement):
    cell: Cell
    value: Value


@dataclass(eq=False)
class Reserve(Statement):
    """Memory on the stack."""

    result: Value
    bytes: int
    zeroed: bool = False


@dataclass(eq=False)
class Detach(Statement):
    """Releases the GIL."""


@dataclass(eq=False)
class Pace(Statement):
    """In a task: heeds Ctrl-C, and gives how many iterations to run before asking again, or 0 to stop."""

    result: Value
    last: Value


@dataclass(eq=False)
class Fork(Statement):
    """Runs `task` on the thread pool. Its parameters are a range of units, then the captured values."""

    task: "Function"
    captured: tuple[Value, ...]
    count: Value
    work: Value


@dataclass(eq=False)
class Function:
    symbol: str
    parameters: tuple[Value, ...]
    body: Body
    results: tuple[Value, ...] = ()
    unaliased: frozenset[Value] = frozenset()  # pointers to memory that no other parameter reaches
