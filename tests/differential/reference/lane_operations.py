"""Operations that look across lanes, and `barrier`."""

from differential.reference.arithmetic import IllTyped, doubling_scan, fitting, halving_sum, operation
from differential.reference.scalars import as_value, binary, named
from differential.reference.values import Term, constant, converted, settled

NAMES = ("barrier", "lane_id", "lane_count", "shuffle", "broadcast", "lane_sum", "lane_scan", "lane_any", "lane_all")
ITERATION = "iteration"  # the key under which a lane keeps its count from 0


def lane_operation(name, terms, scope):
    region, width = scope.region, scope.options.get("width")
    if region is None or (width is None and name != "barrier"):
        raise IllTyped(f"{name} here")
    if name == "barrier":
        region.has_barriers = True
        return Term(None, lambda lanes: region.end_stretch(lanes))
    region.uses_lanes = True
    if name == "lane_count":
        return constant(width, named("int"))
    if name == "lane_id":
        return Term(named("int"), lambda lanes: [lane[-1][ITERATION] % width for lane in lanes])

    value = settled(terms[0])
    sources = settled(terms[1]) if terms[1:] else constant(None, None)
    if name in ("shuffle", "broadcast"):
        type, inactive = value.type, fitting(value.type.held)(0)
    elif name in ("lane_any", "lane_all"):
        type, inactive = named("truth"), name == "lane_all"
    else:
        type = as_value(binary("+", value.type, value.type))
        inactive = -0.0 if type.is_float else 0
    value, add = converted(value, type), operation("+", type.held)
    answer = {
        "shuffle": lambda vector, lane, source: vector[source],
        "broadcast": lambda vector, lane, source: vector[source],
        "lane_sum": lambda vector, lane, source: halving_sum(vector, add),
        "lane_scan": lambda vector, lane, source: doubling_scan(vector[: lane + 1], add)[lane],
        "lane_any": lambda vector, lane, source: any(vector),
        "lane_all": lambda vector, lane, source: all(vector),
    }[name]

    def run(lanes):
        seats = [divmod(lane[-1][ITERATION], width) for lane in lanes]
        vectors = {vector: [inactive] * width for vector, _ in seats}
        for (vector, lane), number in zip(seats, value.run(lanes), strict=True):
            vectors[vector][lane] = number
        return [
            answer(vectors[vector], lane, source)
            for (vector, lane), source in zip(seats, sources.run(lanes), strict=True)
        ]

    return Term(type, run)
