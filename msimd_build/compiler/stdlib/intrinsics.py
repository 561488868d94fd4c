"""What the compiler offers to the library alone, declared for type checkers."""

from collections.abc import Callable
from typing import Any, TypeVar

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


def unlikely(condition: bool, /) -> bool:
    """As the whole test of an `if`: the body is jumped over unless some lane needs it."""
    raise NotImplementedError


def lane_by_lane(function: Function, /) -> Function:
    """Like `@helper`, but the body is scalar code, run once for each active lane. It keeps a rare path small."""
    raise NotImplementedError
