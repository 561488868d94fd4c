"""Turns a `while` that counts up to a limit into a `For`, and a variable that grows steadily into a formula."""

from dataclasses import replace
from itertools import compress

from msimd_build.compiler.analyses.polynomials import Polynomial
from msimd_build.compiler.analyses.ranges import range_of
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.memory import LENGTH_BOUNDS
from msimd_build.compiler.ir.types import I64
from msimd_build.compiler.ir.values import Temp, Value
from msimd_build.compiler.ir.walk import defined_in, find, jumps_to, rewrite, rewrite_values, terminates, walk
from msimd_build.compiler.loops.forms import new_index
from msimd_build.compiler.transforms.integers import trip_count


def count_loops(function: s.Function) -> s.Function:
    body = rewrite(function.body, lambda each: _counted(each) or _endless(each) if isinstance(each, s.Loop) else None)
    body = rewrite(body, lambda each: _with_formulas(each) if isinstance(each, s.For) else None)
    return replace(function, body=body)


def _steps(loop: s.For | s.Loop) -> dict[Temp, Value]:
    """What each variable grows by, if that is the same in every iteration."""
    local, jumps, found = defined_in([loop]), jumps_to(loop.label, loop.body), {}
    for position, variable in enumerate(loop.label.values):
        following = {jump.values[position] for jump in jumps}
        if variable.type == I64 and len(following) == 1:
            step = (Polynomial.of(following.pop()) - Polynomial.of(variable)).value()
            if local.isdisjoint(step.temps):
                found[variable] = step
    return found


def _without(loop: s.For | s.Loop, formulas: dict[Value, Value]) -> tuple[s.Label, tuple[Value, ...], s.Body]:
    """The label, initial values and body, once the formulas stand for those variables."""
    kept = [variable not in formulas for variable in loop.label.values]
    label = s.Label(tuple(compress(loop.label.values, kept)))

    def retarget(jump: s.Statement) -> s.Body | None:
        if isinstance(jump, s.Jump) and jump.label is loop.label:
            return [replace(jump, label=label, values=tuple(compress(jump.values, kept)))]
        return None

    return (
        label,
        tuple(compress(loop.initial, kept)),
        rewrite_values(rewrite(loop.body, retarget), ops.Rewriter(formulas)),
    )


def _counted(loop: s.Loop) -> s.Body | None:
    match [each for each in loop.body if not isinstance(each, s.Pin)]:
        case [
            s.If(Value("xor", (Value("lt" | "le" as op, (Temp() as counter, limit)), ops.TRUE)), done, []) as test,
            *_,
        ]:
            pass
        case _:
            return None
    if _steps(loop).get(counter) is not ops.ONE or not defined_in([loop]).isdisjoint(limit.temps):
        return None
    if not terminates(done) or jumps_to(loop.label, done) or (op == "le" and range_of(limit)[1] == I64.highest):
        return None
    start, stop = loop.initial[loop.label.values.index(counter)], ops.add(limit, int(op == "le"))
    low = range_of(start)[0]
    index = Temp(I64, counter.name, (low, max(range_of(stop)[1] - 1, low)))
    label, initial, body = _without(replace(loop, body=loop.body[loop.body.index(test) + 1 :]), {counter: index})
    results = tuple(variable.another() for variable in label.values)
    final: dict[Value, Value] = {counter: ops.maximum(start, stop), **dict(zip(label.values, results, strict=True))}
    counted = s.For(index, start, stop, body, label, initial, results, site=loop.site)
    return [counted, *rewrite_values(done, ops.Rewriter(final))]


def _endless(loop: s.Loop) -> s.Body | None:
    """A search that only steps along an array, which it would have left long before the last of these iterations."""
    steps, loads = _steps(loop), find(loop.body, s.Load)
    is_search = all(isinstance(each, s.Pin | s.Check | s.Load | s.If | s.Block | s.Jump) for each in walk(loop.body))
    moves = any(
        step.constant in (1, -1) and each in load.address.temps for each, step in steps.items() for load in loads
    )
    if not is_search or not moves or len(steps) < len(loop.label.values):
        return None
    stop = const(I64, LENGTH_BOUNDS[1])
    results = tuple(variable.another() for variable in loop.label.values)
    counted = s.For(
        new_index("step", stop), ops.ZERO, stop, loop.body, loop.label, loop.initial, results, site=loop.site
    )
    return [counted, s.Check(ops.FALSE, s.Fault("IndexError", "this loop ran past any array"), site=loop.site)]


def _with_formulas(loop: s.For) -> s.Body | None:
    if not loop.label.values or not (steps := _steps(loop)):
        return None
    initial = dict(zip(loop.label.values, loop.initial, strict=True))
    results = dict(zip(loop.label.values, loop.results, strict=True))

    def after(trips: Value) -> dict[Value, Value]:
        return {variable: ops.add(initial[variable], ops.mul(trips, step)) for variable, step in steps.items()}

    label, kept, body = _without(loop, after(ops.sub(loop.index, loop.start)))
    final = after(trip_count(loop.start, loop.stop))
    shorter = replace(loop, label=label, initial=kept, body=body, results=tuple(results[each] for each in label.values))
    return [shorter, *(s.Let(results[variable], final[variable], site=loop.site) for variable in steps)]
