"""`foreach`, `workgroup` and `parallel`: the order of float reductions, and which error is raised."""

from differential.reference.arithmetic import halving_sum, operation
from differential.reference.lane_operations import ITERATION
from differential.reference.values import Raised, Variable

SLOTS = {"f32": 64, "f64": 32}
CHUNKS = 256


class FloatReduction:
    """Inside the loop, the variable's name means a private one that starts from the identity."""

    def __init__(self, outer, depth, running):
        self.outer, self.private = outer, Variable(depth, outer.annotation)
        self.identity = 1.0 if running.operator == "*" else -0.0
        self.combine = operation(running.operator, running.held)
        self.slot_count = SLOTS[running.held]

    def restart(self, lanes):
        self.private.write(lanes, [self.identity] * len(lanes))

    def gather(self, parent, lanes, slot_count):
        slots = [self.identity] * slot_count
        for k, partial in enumerate(self.private.read(lanes)):
            slots[k % slot_count] = self.combine(slots[k % slot_count], partial)
        (earlier,) = self.outer.read([parent])
        self.outer.write([parent], [self.combine(earlier, halving_sum(slots, self.combine))])
        self.restart(lanes)


def run_parallel(parent, counts, counter, body, reductions):
    size = max(1, -(-len(counts) // CHUNKS))
    for first in range(0, len(counts), size):
        chunk = [(*parent, {})]
        for reduction in reductions:
            reduction.restart(chunk)
        for count in counts[first : first + size]:
            counter.write(chunk, [count])
            body(chunk)
        for reduction in reductions:
            reduction.gather(parent, chunk, 1)


def run_lanes(parent, counts, counter, body, reductions, scope):
    region = scope.region
    lanes = [(*parent, {ITERATION: k, counter: count}) for k, count in enumerate(counts)]

    def end_stretch(active):
        for reduction in reductions:
            reduction.gather(parent, lanes, reduction.slot_count)
        return active

    region.end_stretch = end_stretch
    for reduction in reductions:
        reduction.restart(lanes)
    in_step = max(1, len(lanes)) if region.has_barriers else scope.options["width"] if region.uses_lanes else 1
    errors = []
    for first in range(0, len(lanes), in_step):
        try:
            body(lanes[first : first + in_step])
        except Raised as raised:
            if in_step > 1:
                raise Raised from None
            if not _may_read_its_stores(region):
                raise
            errors += raised.errors
    if errors:
        raise Raised(*errors)
    end_stretch(lanes)


def _may_read_its_stores(region):
    """Such a loop cannot be run again to find its first error. Any two arrays of one type may be the same view."""
    return bool({array.element for array in region.stored} & {array.element for array in region.loaded})
