"""A `range` loop's body in a form for lanes, and the code that has them run as many iterations as they can.

Such a loop is of the kind "prefix". It never raises: where a check fails, it stops, and scalar code goes on from there.
"""

from dataclasses import dataclass, field, replace

from msimd_build.compiler.analyses.folds import Fold, folds
from msimd_build.compiler.analyses.lanes import lane_safety
from msimd_build.compiler.analyses.taint import dependents
from msimd_build.compiler.analyses.touches import touches
from msimd_build.compiler.cost import general as cost
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.builder import Builder
from msimd_build.compiler.ir.cloning import Cloner, clone
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.plain import up_to_back_edge
from msimd_build.compiler.ir.reductions import identity
from msimd_build.compiler.ir.types import I64, POINTER
from msimd_build.compiler.ir.values import Temp, Value
from msimd_build.compiler.ir.walk import escapes, find, rewrite, rewrite_values, terminates
from msimd_build.compiler.loops import searches
from msimd_build.compiler.loops.forms import is_innermost, is_movable, new_index, progress_of
from msimd_build.compiler.loops.splitting import split
from msimd_build.compiler.transforms.integers import trip_count
from msimd_build.compiler.transforms.rehearsal import Rehearsal, rehearse
from msimd_build.compiler.transforms.simplify import simplified


@dataclass
class Prefix:
    """`loop` still has the source's index, and reads the source's variables where it takes them to be constant."""

    loop: s.For
    reduced: tuple[Temp, ...] = ()  # the variables of its reductions
    cells: dict[Temp, s.Cell] = field(default_factory=dict)  # those that a serial block keeps
    is_search: bool = False  # it is expected to stop

    def brief(self) -> "Prefix":
        """With a single stage of a single register, for a version that is one of many."""
        return replace(self, loop=replace(self.loop, final=True))

    def manner(self) -> str:
        if self.cells or any(each.serial for each in find(self.loop.body, s.Block)):
            return "runs in lanes, apart from what must go in order"
        if self.is_search:
            return "runs in lanes through the iterations that neither leave it nor take a rare branch"
        return "runs in lanes, with a scan" if find(self.loop.body, s.Scan) else "runs in lanes"


def whole_prefix(loop: s.For) -> Prefix | str:
    """For a loop from 0: all of its body in lanes, or why that cannot be."""
    quiet, shifts = _with_shifts(_tidied(searches.without_exits(loop)))
    found = folds(quiet)
    quiet = _tidied(searches.without_rare_branches(quiet, [each for each in quiet.label.values if each not in found]))
    is_search, found = bool(escapes([loop]) or _stops(quiet)), folds(quiet)
    state = [each for each in quiet.label.values if each not in found]
    if not is_movable(quiet.body):
        return "it makes an array, calls out or has lanes of its own"
    if not searches.seldom_change(quiet, state):
        name = next(each for each in state if not searches.seldom_change(quiet, [each]) or each is state[-1]).name
        return f"each iteration needs '{name}' from the one before"
    quiet = searches.frozen(quiet, state)
    if (body := _with_folds(quiet, found)) is None:
        return "it uses a running total in a way that lanes cannot"
    found |= shifts
    prefix = _as_prefix(loop, body, found)
    if terminates(prefix.body):
        return "every iteration leaves it or changes its state"
    safety = lane_safety(prefix, cost.TYPICAL_LANES)
    if culprit := safety.culprit or next((each.store for each in safety.colliding), None):
        return culprit.hazard()
    return Prefix(prefix, tuple(found), is_search=is_search or bool(_stops(quiet)))


def split_prefix(loop: s.For) -> Prefix:
    """For an innermost loop from 0: what does not depend on other iterations in lanes, and the rest in order."""
    cells = {variable: s.Cell(variable.type) for variable in loop.label.values}
    source = replace(loop, body=_checked(loop.body) if escapes([loop]) or find(loop.body, s.Check) else loop.body)
    return Prefix(replace(_bare(loop), body=split(source, cells)), cells=cells)


def _tidied(loop: s.For) -> s.For:
    return replace(loop, body=simplified(loop.body)) if _stops(loop) and is_movable(loop.body) else loop


def _stops(loop: s.For) -> list[s.Check]:
    """Those at which it is expected to stop, which a bounds check is not."""
    return [check for check in find(loop.body, s.Check) if check.fault == s.STOP and check.condition.op != "inside"]


def _checked(body: s.Body) -> s.Body:
    return simplified(searches.with_loads_checked(body))


def _bare(loop: s.For) -> s.For:
    return replace(loop, kind="prefix", final=False, label=s.Label(), initial=(), results=())


def _as_prefix(loop: s.For, body: s.Body, found: dict[Temp, Fold]) -> s.For:
    return replace(
        _bare(loop),
        body=_checked(body) if find(body, s.Check) else simplified(body),
        reductions=tuple(fold.reduction for fold in found.values()),
        initial=tuple(found),
        results=tuple(variable.another() for variable in found),
    )


def _with_folds(loop: s.For, found: dict[Temp, Fold]) -> s.Body | None:
    """The body with no back edge. Started from the identity, an iteration gives the term that it would have added."""
    body, following = up_to_back_edge(loop)
    terms = dict(zip(loop.label.values, following, strict=True))
    start: dict[Value, Value] = {each: identity(fold.reduction.op, each.type) for each, fold in found.items()}
    scanned = [variable for variable, fold in found.items() if fold.is_read]
    updates = [
        s.Reduce(fold.reduction, (terms[each],), site=loop.site) for each, fold in found.items() if not fold.is_read
    ]
    if not scanned:
        return rewrite_values([*body, *updates], ops.Rewriter(start))
    running = dependents(body, scanned)
    if any(each.type.is_float for each in scanned) or _decides_addresses(body, running):
        return None
    if not (rehearsal := _rehearsed(body, running, [terms[each] for each in scanned], start)):
        return None
    before = {variable: variable.another() for variable in scanned}
    pairs = zip(scanned, rehearsal.values, strict=True)
    scans = [s.Scan(before[each], found[each].reduction, term, site=loop.site) for each, term in pairs]
    return [*rehearsal.body, *scans, *rewrite_values([*body, *updates], ops.Rewriter(start | before))]


def _with_shifts(loop: s.For) -> tuple[s.For, dict[Temp, Fold]]:
    """A variable that only holds something of the last iteration, as after `previous = x[i]`, is the lane before."""
    body, following = up_to_back_edge(loop)
    carried = dependents(body, loop.label.values)
    pairs = list(zip(loop.label.values, following, strict=True))
    terms = {each: term for each, term in pairs if carried.isdisjoint(term.temps) and each.type != POINTER}
    is_possible = terms and is_innermost(loop) and is_movable(body) and not terminates(body)
    if not is_possible or not (rehearsal := _rehearsed(body, carried, list(terms.values()), {})):
        return loop, {}
    found = {each: Fold(s.Reduction("previous", (each.type,)), is_read=True) for each in terms}
    before: dict[Value, Value] = {}
    scans: s.Body = []
    for variable, term in zip(terms, rehearsal.values, strict=True):
        before[variable] = result = variable.another()
        scans.append(s.Scan(result, found[variable].reduction, term, site=loop.site))
    label = s.Label(tuple(each for each, _ in pairs if each not in terms))
    rest = [*body, s.Jump(label, tuple(term for each, term in pairs if each not in terms))]
    body = [*rehearsal.body, *scans, *rewrite_values(rest, ops.Rewriter(before))]
    return replace(loop, label=label, initial=label.values, results=label.values, body=body), found


def _rehearsed(body: s.Body, late: set[Temp], terms: list[Value], start: dict[Value, Value]) -> Rehearsal | None:
    """Code for the terms that leaves out the checks on what is not known yet."""

    def without_reads(statement: s.Statement) -> s.Body | None:
        return [] if isinstance(statement, s.Check) and not late.isdisjoint(statement.condition.temps) else None

    return rehearse(rewrite(body, without_reads), terms, start)


def _decides_addresses(body: s.Body, running: set[Temp]) -> bool:
    """Then it is a filter, which is faster split than scattered."""
    return any(not running.isdisjoint(touch.access.address().temps) for touch in touches(body))


def run_prefix(
    out: Builder, prefix: Prefix, first: Value, variables: dict[Temp, Value], condition: Value = ops.TRUE
) -> tuple[Value, tuple[Value, ...]]:
    """Runs iterations from `first`, on a condition. Gives the first that it left, and the variables' values then."""
    source, progress = prefix.loop, out.cell(ops.ZERO)
    count = trip_count(first, source.stop)
    cells = {**{variable: s.Cell(variable.type) for variable in prefix.reduced}, **prefix.cells}
    out.set_all(list(cells.values()), [variables[each] for each in cells])
    index = new_index(source.index.name, count)
    cloner = Cloner(dict([(source.index, ops.add(index, first)), *variables.items()]))
    with out.when(condition):
        body, results = cloner.body(source.body), cloner.define_all(source.results)
        initial = tuple(map(cloner.values, source.initial))
        out.emit(
            replace(source, index=index, stop=count, body=body, initial=initial, results=results, progress=progress)
        )
        out.set_all([cells[each] for each in prefix.reduced], results)
    following = ops.add(first, progress_of(out, progress, source))
    return following, tuple(out.get(cells[each]) if each in cells else value for each, value in variables.items())


def with_prefix(out: Builder, loop: s.For, prefix: Prefix, condition: Value = ops.TRUE) -> s.For:
    """Emits the prefix, and gives what is left of the loop."""
    variables = dict(zip(loop.label.values, loop.initial, strict=True))
    start, initial = run_prefix(out, prefix, loop.start, variables, condition)
    return replace(loop, start=start, initial=initial)


def by_turns(out: Builder, loop: s.For, prefix: Prefix) -> None:
    """Scalar code goes first, as a search often ends at once. Its turns grow longer while the lanes keep stopping."""
    first, turn = Temp(I64, loop.index.name, (0, I64.highest)), Temp(I64, "turn", (0, cost.LONGEST_TURN))
    again, end = s.Label((first, turn, *(each.another() for each in loop.label.values))), s.Label(loop.results)
    with out.collect() as body:
        last = ops.add(first, ops.minimum(turn, ops.sub(loop.stop, first)))
        (scalar,) = clone([replace(loop, start=first, stop=last, initial=again.values[2:])])
        assert isinstance(scalar, s.For)
        out.emit(scalar)
        with out.when(ops.ge(last, loop.stop)):
            out.jump(end, *scalar.results)
        out.emit(s.Let(reached := Temp(I64, "reached", loop.index.bounds), last))
        following, values = run_prefix(out, prefix, reached, dict(zip(loop.label.values, scalar.results, strict=True)))
        went_far = ops.ge(ops.sub(following, reached), 2 * cost.SHORTEST_TURN)
        longer = ops.minimum(ops.mul(turn, 2), cost.LONGEST_TURN)
        out.jump(again, following, ops.select(went_far, const(I64, cost.SHORTEST_TURN), longer), *values)
    initial = (ops.ZERO, const(I64, cost.SHORTEST_TURN), *loop.initial)
    out.emit(s.Block(end, [s.Loop(again, initial, body, final=True, is_scaffolding=True, site=loop.site)]))
