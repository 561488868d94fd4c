"""Whether it pays to run several iterations of a loop together, and whether they may."""

from typing import NamedTuple

from msimd_build.compiler.analyses import cycles
from msimd_build.compiler.analyses.dependences import Dependence, dependences
from msimd_build.compiler.analyses.elements import handed_on
from msimd_build.compiler.analyses.independence import independence
from msimd_build.compiler.analyses.lanes import lane_safety
from msimd_build.compiler.analyses.layouts import step_along, tile_length, unit_strides
from msimd_build.compiler.analyses.nests import Around
from msimd_build.compiler.analyses.separation import separation
from msimd_build.compiler.analyses.touches import touches
from msimd_build.compiler.cost import general as cost
from msimd_build.compiler.cost.targets import costs_of
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.memory import is_private
from msimd_build.compiler.ir.plain import up_to_back_edge
from msimd_build.compiler.ir.reductions import RING_BYTES, is_rounded
from msimd_build.compiler.ir.values import Temp, Value, subvalues
from msimd_build.compiler.ir.walk import LOOPS, all_operands, contains, defined_in, escapes, find, nested, walk
from msimd_build.compiler.machine import Machine


class Jam(NamedTuple):
    factor: int  # a power of two
    reason: str
    is_scalar: bool = False
    is_spread: bool = False  # the iterations are not neighbours, but each is from a run of its own


def worth_jamming(loop: s.For, lanes: s.For | None, machine: Machine) -> Jam | None:
    """`lanes` is the loop in lanes around it, if there is one."""
    inner = [(each, around) for each, around in nested([loop]) if isinstance(each, s.For)]
    depth = max(len(around) for _, around in inner)
    deepest = [(hot, around) for hot, around in reversed(inner) if len(around) == depth]
    if not _fuses(loop, lanes) or sum(1 for hot, _ in deepest for _ in walk(hot.body)) > cost.MOST_TO_JAM:
        return None
    return next(filter(None, (_for_loop(loop, hot, around, lanes, machine) for hot, around in deepest)), None)


def _for_loop(loop: s.For, hot: s.For, around: Around, lanes: s.For | None, machine: Machine) -> Jam | None:
    """For the sake of one innermost loop."""
    lanes = lanes or next((each for each in (*around, hot) if isinstance(each, s.For) and each.is_in_lanes), None)
    if not lanes and not hot.results and hot.start.constant is not None and is_parallel(hot):
        lanes = hot
    if not lanes:
        return _for_chains(hot, machine)
    return _for_tiles(loop, hot, lanes) or (_for_reuse(loop, hot, lanes, machine) if hot is not loop else None)


def is_parallel(loop: s.For) -> bool:
    safety = lane_safety(loop, cost.TYPICAL_LANES)
    return not safety.culprit and not safety.colliding


def _fuses(loop: s.For, lanes: s.For | None) -> bool:
    """Whether every iteration runs the same inner loops, for as long."""
    inner = find(loop.body, s.For)
    changing = defined_in([lanes or loop]) - {each.index for each in inner}
    ends = [loop.start, loop.stop] * bool(lanes) + [end for each in inner for end in (each.start, each.stop)]
    own = {reduction for each in inner for reduction in each.reductions}
    if escapes([loop]) or contains(loop.body, s.Loop) or not all(changing.isdisjoint(end.temps) for end in ends):
        return False
    if inner and (loop.results or any(each.reduction not in own for each in find(loop.body, s.Reduce))):
        return False
    bodies = (up_to_back_edge(each)[0] for each in (loop, *inner))
    are_bare = all(isinstance(each, s.For) or not contains([each], s.For) for body in bodies for each in body)
    return are_bare and not any(escapes([each]) for each in inner)


def _for_tiles(loop: s.For, hot: s.For, lanes: s.For) -> Jam | None:
    dense = ops.Rewriter(unit_strides([lanes]))
    loads = (touch.access for touch in touches(hot.body) if not touch.stores and not is_private(touch.access.pointer))
    across = (each for each in loads if step_along(dense(each.address()), lanes.index) is None)
    if not (
        length := max(
            (tile_length(each, loop.index) for each in across if _is_linear(each.indices, hot, lanes)), default=0
        )
    ):
        return None
    # Where the tiles are stored as they come, each should use up the cache lines that it reads.
    factor = min(4 * length, cost.LARGEST_TILE) if contains(hot.body, s.Store) else max(length, 4)
    return Jam(factor, "so that it loads whole tiles and transposes them in registers")


def _is_linear(indices: tuple[Value, ...], hot: s.For, lanes: s.For) -> bool:
    loaded = {each.result for each in find(lanes.body, s.Load)} | set(hot.label.values)
    return lanes.index not in indices[-1].temps and all(loaded.isdisjoint(index.temps) for index in indices)


def _for_reuse(loop: s.For, hot: s.For, lanes: s.For, machine: Machine) -> Jam | None:
    loads = [each.address for each in find(hot.body, s.Load)]
    vectors = [each for each in loads if lanes.index in each.temps or is_private(each)]
    own = defined_in([loop]) - {each.index for each in find(loop.body, s.For)}
    if not any(hot.index in each.temps and own.isdisjoint(each.temps) for each in vectors):
        return None
    arithmetic = subvalues(all_operands(hot.body), lambda value: value.op in ("element", "inside"))
    if sum(map(cost.size, arithmetic)) > cost.OPERATIONS_A_LOAD * len(vectors):
        return None
    rings = sum(RING_BYTES * 8 // machine.vector_bits if is_rounded(each) else 2 for each in hot.reductions)
    splats = len(loads) - len(vectors) if hot is lanes else 0
    needs = max(rings + 2 * len(hot.label.values) + splats, 1)
    # To jam a loop that goes over the same elements again saves stores too, so such a loop gets its share first.
    stored = {temp for each in find(hot.body, s.Store) for temp in each.address.temps}
    between = [each for each in find(loop.body, s.For) if hot in find(each.body, s.For)]
    if stored and any(each.index not in stored for each in between):
        needs *= cost.JAM_FACTORS[0]
    factor = next((each for each in cost.JAM_FACTORS if each * needs <= costs_of(machine).jam_registers), 0)
    # Rows that each go on where the last one ended are what the processor fetches ahead best.
    streams = hot is lanes and any(loop.index in each.temps for each in vectors)
    is_spread = streams and not contains(hot.body, s.Store) and independence(loop).condition is ops.TRUE
    return Jam(factor, "which share what they load", is_spread=is_spread) if factor else None


def _for_chains(hot: s.For, machine: Machine) -> Jam | None:
    through_memory: dict[Temp, Value] = {load.result: value for load, value in handed_on(hot).items()}
    latency = max([cycles.latency(hot), *(cycles.chain(*each) for each in through_memory.items())])
    if latency > cycles.work(hot, machine):
        return Jam(cost.JAM_FACTORS[0], "so that each works while the others wait for their last step", is_scalar=True)
    return (
        Jam(cost.JAM_FACTORS[-1], "which hand elements on in registers", is_scalar=True)
        if latency and through_memory
        else None
    )


def jam_safety(loop: s.For, how: Jam) -> Value:
    """The condition on which no access would come to run before one of an earlier iteration that it depends on."""
    if not contains(loop.body, *LOOPS):
        return ops.TRUE
    found = dependences(loop)
    conditions = [separation(found.nest, each, how.factor) for each in found.carried if not _keeps_order(each, how)]
    if found.unexamined:
        return ops.FALSE
    return ops.and_(ops.all_of(conditions), found.nest.is_exact()) if conditions else ops.TRUE


def _keeps_order(dependence: Dependence, how: Jam) -> bool:
    (own, *inner), first, second = dependence.distances, dependence.first, dependence.second
    if own is not None and abs(own) >= how.factor:
        return True
    if any(each != 0 for each in inner):
        # Such a distance would come to be carried by the inner loop, which could then not run in lanes.
        leading = next(each for each in inner if each != 0)
        return how.is_scalar and own is not None and leading is not None and own * leading > 0
    is_one_run = (
        bool(first.loops)
        and first.loops == second.loops
        and not any(contains(each.body, *LOOPS) for each in first.loops[-1:] if isinstance(each, s.For))
    )
    return is_one_run or (own is not None and own > 0)
