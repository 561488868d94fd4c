"""What a `for` can loop over, as an index that counts up by one."""

import ast
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce

from msimd_build.compiler.analyses.ranges import decide, exact_range, may_be, range_of
from msimd_build.compiler.frontend import arrays
from msimd_build.compiler.frontend.expressions import arguments, condition, evaluate
from msimd_build.compiler.frontend.frame import Frame
from msimd_build.compiler.frontend.operands import Builtin, Group, Operand, Scalar, View
from msimd_build.compiler.frontend.promotion import truth
from msimd_build.compiler.frontend.source import spelling
from msimd_build.compiler.frontend.vocabulary import SPREADS
from msimd_build.compiler.tree import ops
from msimd_build.compiler.tree.folding import const
from msimd_build.compiler.tree.types import I64, U64
from msimd_build.compiler.tree.values import Value
from msimd_build.errors import error


@dataclass(frozen=True)
class Iteration:
    """The index's bounds, and the loop variable's value at each."""

    start: Value
    stop: Value
    item: Callable[[Value], Operand]
    kind: str = "range"

    @property
    def count(self) -> Value:
        return _count(self.start, self.stop, ops.ONE)

    def nth(self, position: Value) -> Operand:
        return self.item(ops.add(position, self.start))


def iteration(frame: Frame, node: ast.expr) -> Iteration:
    with frame.at(node):
        if isinstance(node, ast.Call):
            with frame.unit.collect():
                callee = evaluate(frame, node.func)
            if isinstance(callee, Builtin) and callee.name in ("range", *SPREADS):
                return replace(_counted(frame, callee.name, node), kind=callee.name)
            if isinstance(callee, Builtin) and callee.name in _ADAPTERS:
                return _ADAPTERS[callee.name](frame, node)
        source = evaluate(frame, node)
        view = arrays.table(source, spelling(node)) if isinstance(source, Group) else source
        if not isinstance(view, View):
            raise error(f"{source.describe()} cannot be looped over", "loop over `range(n)`, `foreach(n)` or an array")
        return Iteration(ops.ZERO, view.shape[0], lambda index: arrays.read(frame, arrays.row(view, index)))


def _counted(frame: Frame, name: str, call: ast.Call) -> Iteration:
    bounds, keywords = arguments(frame, call)
    if keywords or not 1 <= len(bounds) <= (1 if name == "workgroup" else 3):
        takes = "a count" if name == "workgroup" else "a stop, or a start, a stop and perhaps a step"
        raise error(f"{name}() takes {takes}")
    if isinstance(bounds[0], View):
        raise error(f"{name}() counts, but gets {bounds[0].describe()}", f"write `for i in {name}(len(x))`")
    values = [arrays.clamped_integer(bound, f"a bound of {name}()") for bound in bounds]
    return _range(frame, *(values if len(values) > 1 else [ops.ZERO, *values]))


def _range(frame: Frame, start: Value, stop: Value, step: Value = ops.ONE) -> Iteration:
    if step is ops.ONE:
        return Iteration(start, stop, Scalar)
    if may_be(step, 0):
        frame.check(ops.ne(step, 0), "ValueError", "a loop's step must not be zero")
    forwards = ops.gt(step, 0) if (sign := decide(ops.gt(step, 0))) is None else const(ops.TRUE.type, sign)
    count = _count(ops.select(forwards, start, stop), ops.select(forwards, stop, start), ops.apply("abs", step))
    return Iteration(ops.ZERO, count, lambda index: Scalar(ops.add(ops.mul(index, step), start)))


def _count(low: Value, high: Value, step: Value) -> Value:
    """How many of low, low + step and so on are below high. A count past the largest i64 saturates."""
    distance = ops.sub(high, low)
    exact = exact_range(distance)
    if step is ops.ONE and (low is ops.ZERO or (exact and I64.holds(*exact) and range_of(low)[0] >= 0)):
        return distance if range_of(distance)[0] >= 0 else ops.maximum(distance, 0)
    steps = ops.quot(ops.convert(ops.sub(distance, 1), U64), ops.maximum(ops.convert(step, U64), 1))
    return ops.select(ops.lt(low, high), ops.add(ops.convert(ops.minimum(steps, I64.highest - 1), I64), 1), 0)


def _in_order(frame: Frame, node: ast.expr) -> Iteration:
    inner = iteration(frame, node)
    if inner.kind != "range":
        raise error(f"{inner.kind}() must come straight after `in`", "compute what else you need from its index")
    return inner


def _reversed(frame: Frame, call: ast.Call) -> Iteration:
    if len(call.args) != 1 or call.keywords:
        raise error("reversed() takes one array or range")
    inner = _in_order(frame, call.args[0])
    return Iteration(ops.ZERO, inner.count, lambda index: inner.nth(ops.sub(ops.sub(inner.count, 1), index)))


def _enumerate(frame: Frame, call: ast.Call) -> Iteration:
    starts = [*call.args[1:], *(keyword.value for keyword in call.keywords)]
    if not call.args or len(starts) > 1 or any(keyword.arg != "start" for keyword in call.keywords):
        raise error("enumerate() takes an array or range, and perhaps a start")
    inner = _in_order(frame, call.args[0])
    first = arrays.integer(evaluate(frame, starts[0]), "the start") if starts else ops.ZERO
    return Iteration(ops.ZERO, inner.count, lambda index: Group((Scalar(ops.add(index, first)), inner.nth(index))))


def _zip(frame: Frame, call: ast.Call) -> Iteration:
    if not call.args or any(keyword.arg != "strict" for keyword in call.keywords):
        raise error("zip() takes arrays or ranges, and perhaps `strict`")
    parts = [_in_order(frame, node) for node in call.args]
    for keyword in call.keywords:
        is_even = ops.all_of(ops.eq(part.count, parts[0].count) for part in parts[1:])
        is_lax = ops.not_(truth(condition(frame, keyword.value)))
        frame.check(ops.or_(is_lax, is_even), "ValueError", "the arguments of zip() differ in length")
    shortest = reduce(ops.minimum, [part.count for part in parts])
    return Iteration(ops.ZERO, shortest, lambda index: Group(tuple([part.nth(index) for part in parts])))


_ADAPTERS = {"reversed": _reversed, "enumerate": _enumerate, "zip": _zip}
