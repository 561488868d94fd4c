"""What the compiler offers to the library alone, declared for type checkers."""

from collections.abc import Callable
from typing import Any, NoReturn, TypeAlias, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")


def has_fma() -> bool:
    """Whether the target has a fused multiply-add, as a compile-time constant.

    Outside the `_fast` forms, it may only choose between two ways to the same bits.
    """
    raise NotImplementedError


def pick(x: float, pair: tuple[Item, Item], /) -> Item:
    """The first of the pair if `x` is an f32, and the second if it is an f64, chosen at compile time.

    A float takes the type of `x`, and an integer the unsigned type of its size.
    """
    raise NotImplementedError


def polynomial(x: float, coefficients: tuple[float, ...], /) -> float:
    """`coefficients[0] + coefficients[1] * x + ...`, by Horner's rule; from degree 6 up, as two chains in `x * x`.

    A last coefficient that is a power of two saves an instruction, since its product is exact and can be fused.
    """
    raise NotImplementedError


def truncate(x: float, dtype: type[int], /) -> int:
    """Rounds towards zero, without saturating. Out of range, the result is unspecified but harmless."""
    raise NotImplementedError


def unlikely(condition: object, /) -> bool:
    """As the whole test of an `if`: the body is jumped over unless some lane needs it.

    In a generic function, the body's loops are also left plain, which saves build time.
    """
    raise NotImplementedError


def lane_by_lane(function: Function, /) -> Function:
    """Like `@helper`, but the body is scalar code, run once for each active lane. It keeps a rare path small."""
    raise NotImplementedError


# The rest is for the generic functions.

ArrayLike: TypeAlias = Any  # a tuple or a list that an author passes for it becomes an array; a number stays one


def tabulate(shape: Any, element: Callable[..., Any], /, *, in_lanes: bool = False) -> Any:
    """The array of `element(*indices)`, which may be fused into its readers. With no axes, it is a number.

    `in_lanes` compiles `element` as one lane's work, so that a `foreach` in it is a `range`.
    """
    raise NotImplementedError


def apply(function: Callable[..., Any], /, *operands: Any) -> Any:
    """Maps a function of numbers over arrays and numbers, which are broadcast together."""
    raise NotImplementedError


def reindexed(a: Any, shape: Any, indices: Callable[..., Any], /) -> Any:
    """The view whose element `[at]` is `a[indices(*at)]`. The indices must be linear in `at`."""
    raise NotImplementedError


def reshaped(a: Any, shape: Any, /) -> Any:
    """A view of the same size. `a` has one axis, or else is contiguous."""
    raise NotImplementedError


def callers_run(a: Any, /) -> int:
    """How many elements lie end to end in the caller's array, if `a` shows a dense copy of one that is not contiguous.

    It is negated if the kernel writes to that argument. For any other array, it is the largest integer.
    """
    raise NotImplementedError


def has_one_axis(a: Any, /) -> bool:
    """A constant, which is false of an `ArrayND`."""
    raise NotImplementedError


def is_contiguous(a: Any, /) -> bool:
    """NumPy's flag, for C's order."""
    raise NotImplementedError


def is_inside(index: int, length: int, /) -> bool:
    """`0 <= index < length`, in the form that the optimiser knows as a bounds check."""
    raise NotImplementedError


def has_dense_rows(a: Any, /) -> bool:
    """Whether its last stride is known to be 1, as a compile-time constant."""
    raise NotImplementedError


def as_array(value: Any, dtype: Any = None, /) -> Any:
    """An array that may be read-only, or a NumPy number. `dtype` is only for the items of a tuple."""
    raise NotImplementedError


def with_rank(a: Any, /) -> Any:
    """An `ArrayND` as an array with one axis, and anything else as it is. Asking for an `ArrayND`'s rank is refused."""
    raise NotImplementedError


def is_python_number(x: Any, /) -> bool:
    """Whether it takes the type of what it meets, as a compile-time constant."""
    raise NotImplementedError


def rounded(how: str, x: Any, /) -> Any:
    """A whole number in the float's own type. `how` is "floor", "ceil", "trunc" or "roundeven"."""
    raise NotImplementedError


def is_constant(value: Any, /) -> bool:
    """Whether a number is known at build time."""
    raise NotImplementedError


def in_lanes() -> bool:
    """Whether this code is inside a `foreach`, as a compile-time constant."""
    raise NotImplementedError


def unevaluated(function: Callable[[], Any], /) -> Any:
    """What the function would return, of which only the type may be asked."""
    raise NotImplementedError


def require(condition: Any, exception: str, message: str, /, *numbers: int) -> None:
    """Raises at run time unless the condition holds. Each `%d` takes one of the numbers, of which there may be two."""
    raise NotImplementedError


def refuse(cause: str, remedy: str = "", /) -> NoReturn:
    """A build error at the author's call."""
    raise NotImplementedError


def admit(items: Any, item: Any, /) -> None:
    """Widens a list's type to hold the item. It goes before a `lengthen`, which needs that type."""
    raise NotImplementedError


def stays_empty(items: Any, /) -> bool:
    """Whether the kernel never stores anything in a list, whose items then have no type."""
    raise NotImplementedError


def lengthen(items: Any, length: int, /) -> None:
    """Sets a list's length to one no shorter. New items must be stored before they are read."""
    raise NotImplementedError


def shorten(items: Any, length: int, /) -> None:
    raise NotImplementedError
