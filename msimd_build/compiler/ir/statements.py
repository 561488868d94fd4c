"""Statements: control flow and everything that can fail or touch memory.

Each temp is defined once, and is in scope for the rest of the list that defines it. Values leave a nested list only
through a jump, as in WebAssembly: a jump to a Block's label leaves it, and one to a loop's starts the next iteration.
"""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from msimd_build.compiler.ir.details import FloatMode
from msimd_build.compiler.ir.types import Type
from msimd_build.compiler.ir.values import Temp, Value
from msimd_build.errors import Location, Problem

Body = list["Statement"]

# A "region" is the part of a workgroup between two barriers. A "prefix" runs in lanes as many of its first iterations
# as it can, which may be none, and stops short of any in which a check would fail.
LoopKind = Literal["range", "foreach", "parallel", "workgroup", "region", "prefix"]
ReductionOp = Literal["add", "mul", "and", "or", "xor", "min", "max", "last min", "last max", "best", "previous"]


@dataclass(eq=False)
class Label:
    """`values` are the temps that a jump sets: a Block's results, or what a loop carries."""

    values: tuple[Temp, ...] = ()


class Site(NamedTuple):
    """A place in the source, and the inlined calls that led there, outermost first."""

    location: Location
    calls: tuple[tuple[Location, str], ...] = ()
    in_library: bool = False  # in a function of ours, which was called from here

    def notes(self) -> tuple[tuple[Location, str], ...]:
        return tuple(
            (location, f"reached through this call to {name}()")
            for location, name in dict.fromkeys(reversed(self.calls))
        )

    def problem(self, cause: str, remedy: str, *notes: tuple[Location, str]) -> Problem:
        return Problem(cause, remedy, self.location, (*self.notes(), *notes))


class Fault(NamedTuple):
    """An exception, in the form that `msimd_fail` takes."""

    exception: str
    message: str
    values: tuple[Value, ...] = ()
    is_verbatim: bool = False  # the message is the author's, and gets no kernel's name or source line
    if_negative: str = ""  # more to say if the first value is negative


# Never raised. Lanes stop short of an iteration that fails such a check, and other code takes it.
STOP = Fault("RuntimeError", "other code must take this iteration")


def escaped(text: str) -> str:
    """A user's text, for a fault's message."""
    return text.replace("%", "%%")


@dataclass(frozen=True, eq=False)
class Reduction:
    """A way for the iterations of a loop to combine values. `reductions` says what each op means."""

    op: ReductionOp
    types: tuple[Type, ...]  # of what it keeps
    mode: FloatMode = None
    better: str = ""  # for "best": the comparison by which a new key replaces the old

    @property
    def type(self) -> Type:
        return self.types[0]


@dataclass(eq=False)
class Statement:
    site: Site | None = field(default=None, kw_only=True)


@dataclass(eq=False)
class Pin(Statement):
    """Compute the value here, where the source did, if anything needs it. Otherwise it floats to its first use."""

    value: Value


@dataclass(eq=False)
class Let(Statement):
    result: Temp
    value: Value


@dataclass(eq=False)
class Load(Statement):
    """A vector result is contiguous at a scalar address and gathered from a vector of addresses."""

    result: Temp
    address: Value
    mask: Value | None = None


@dataclass(eq=False)
class Store(Statement):
    address: Value
    value: Value
    mask: Value | None = None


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
class For(Statement):
    """Any counted loop: its index runs from `start` to `stop` - 1, and its kind says what may run side by side.

    It takes the values that it carries from `initial` to `results`. A body that carries none may run off its end.
    `find_reductions` leaves a loop of any kind but "range" with no jump to its label. Then `initial` and `results`
    are what its reductions keep.
    """

    index: Temp
    start: Value
    stop: Value
    body: Body
    label: Label = field(default_factory=Label)
    initial: tuple[Value, ...] = ()
    results: tuple[Temp, ...] = ()
    kind: LoopKind = "range"
    reductions: tuple[Reduction, ...] = ()
    width: int | None = None  # as stated by the kernel
    is_independent: bool = False  # as promised by the author
    not_parallel: str = ""  # why it is a range, if the author wrote `parallel`
    final: bool = False  # it is as we want it: nothing may unroll, vectorise or copy it
    progress: "Cell | None" = None  # where a prefix leaves the number of iterations that it ran

    @property
    def is_in_lanes(self) -> bool:
        return self.kind not in ("range", "parallel")

    @property
    def count(self) -> Value:
        """A loop of any kind but "range" starts at 0."""
        assert self.start.constant == 0
        return self.stop


class VectorStage(NamedTuple):
    """What the passes after the vectoriser need to know of a loop that it wrote."""

    name: str  # by which to find it in the assembly
    lane_bits: int  # lanes of this size fill a register
    is_masked: bool


@dataclass(eq=False)
class Loop(Statement):
    """Runs until its body jumps out of it: a `while`, and what every `For` is lowered to."""

    label: Label
    initial: tuple[Value, ...]
    body: Body
    final: bool = False
    stage: VectorStage | None = None
    is_scaffolding: bool = False  # it only takes control round the stages or the lanes of another loop


@dataclass(eq=False)
class Barrier(Statement):
    pass


@dataclass(eq=False)
class LaneOperation(Statement):
    result: Temp
    name: str
    operands: tuple[Value, ...]


@dataclass(eq=False)
class Allocate(Statement):
    """Makes an array. The function's earlier arrays are freed, unless a pointer of `live` points into them."""

    result: Temp
    bytes: Value
    zeroed: bool
    live: tuple[Value, ...] = ()  # filled in by `find_lifetimes`
    holds_pointers: bool = False  # as a list does; they keep other arrays alive


@dataclass(eq=False)
class Map(Statement):
    """Makes an array in C's order. Its body gives the element at `indices` to the label, in its last statement."""

    result: Temp
    shape: tuple[Value, ...]
    indices: tuple[Temp, ...]
    label: Label
    body: Body

    @property
    def element(self) -> Type:
        return self.label.values[0].type


@dataclass(eq=False)
class Call(Statement):
    results: tuple[Temp, ...]
    callee: "Function"
    arguments: tuple[Value, ...]


class ExternArray(NamedTuple):
    """An array among an extern's arguments: its first element's address, then its lengths."""

    position: int
    rank: int
    is_written: bool


@dataclass(eq=False)
class CallExtern(Statement):
    """A call to a C function."""

    results: tuple[Temp, ...]
    symbol: str
    arguments: tuple[Value, ...]
    arrays: tuple[ExternArray, ...]
    declared: Location


@dataclass(eq=False)
class Print(Statement):
    """The message is a template, like a fault's."""

    message: str
    values: tuple[Value, ...]
    flushes: bool


@dataclass(eq=False)
class AskLayout(Statement):
    """Gives `msimd_callers_run` of a pointer, which `runtime/kernel_abi.h` describes."""

    result: Temp
    pointer: Value


@dataclass(eq=False)
class MayAlias(Statement):
    """`alias` is a view of `source` or a copy of it, as its layout decides. NumPy's may be laid out otherwise."""

    source: Value
    alias: Value
    is_possible: Value  # that we make a view wherever NumPy does


@dataclass(eq=False)
class MadeLike(Statement):
    """NumPy would give this new array the order of the `models`, which is C's if theirs is."""

    array: Value
    models: tuple[Value, ...]
    is_transposed: bool  # some model is a view with its axes in another order


# The frontend makes none of the following.


@dataclass(eq=False)
class Reduce(Statement):
    reduction: Reduction
    values: tuple[Value, ...]


@dataclass(eq=False)
class Peek(Statement):
    """The best key so far in this lane or thread."""

    result: Temp
    reduction: Reduction


@dataclass(eq=False)
class Scan(Statement):
    """Gives what the reduction has made of the earlier iterations, and takes in the value."""

    result: Temp
    reduction: Reduction
    value: Value


@dataclass(eq=False)
class Cell:
    """A mutable variable, which LLVM turns back into SSA. In lanes, but outside a serial block, each has its own."""

    type: Type


@dataclass(eq=False)
class Get(Statement):
    result: Temp
    cell: Cell


@dataclass(eq=False)
class Set(Statement):
    cell: Cell
    value: Value


@dataclass(eq=False)
class Reserve(Statement):
    """Memory on the stack."""

    result: Temp
    bytes: int
    zeroed: bool = False


@dataclass(eq=False)
class Prefetch(Statement):
    """Starts to bring a line into the cache. Any address is safe."""

    address: Value


@dataclass(eq=False)
class Detach(Statement):
    """Releases the GIL."""


@dataclass(eq=False)
class RequestCopies(Statement):
    """Returns before any effect, for the runtime to call again with a last stride of 1 in every array."""


@dataclass(eq=False)
class PollInterrupt(Statement):
    """Heeds Ctrl-C, and gives how many steps to make before polling again, or 0 to stop."""

    result: Temp
    last: Value


@dataclass(eq=False)
class Fork(Statement):
    """Runs `task` on the thread pool. Its parameters are a range of units, then the captured values.

    An `inspector` has the same parameters. If it fails, the units may depend on each other, and run in order.
    """

    task: "Function"
    inspector: "Function | None"
    captured: tuple[Value, ...]
    count: Value
    work: Value


@dataclass(eq=False)
class Function:
    name: str
    parameters: tuple[Temp, ...]
    body: Body
    results: tuple[Value, ...] = ()
    site: Site | None = None
    serial: bool = False  # in a vector loop, it runs one lane at a time
    may_recurse: bool = False  # every cycle of calls goes through such a function
    overrides: tuple[tuple[frozenset[str], "Function"], ...] = ()  # for targets with those features
    unaliased: frozenset[Temp] = frozenset()  # pointers to memory that no other parameter reaches
    as_given: frozenset[int] = frozenset()  # positions of the pointers whose arrays must come in C's order
    # For each of the last parameters, which is the last stride of an array: the position of its pointer, and its rank.
    last_strides: tuple[tuple[int, int], ...] = ()
    polled: frozenset[tuple[Site | None, bool]] = (
        frozenset()
    )  # loops that look for Ctrl-C, and whether they hold others
