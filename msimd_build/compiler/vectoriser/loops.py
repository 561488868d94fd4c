"""The pass that vectorises: for each loop in lanes, it chooses a width and stages, and has their code written."""

from dataclasses import replace

from msimd_build.compiler.analyses.cycles import has_work_for_lanes
from msimd_build.compiler.analyses.lanes import LaneSafety, lane_safety
from msimd_build.compiler.analyses.layouts import all_hold, unit_strides
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.types import Shape
from msimd_build.compiler.ir.walk import LOOPS, contains, nested, rewrite, rewrite_values
from msimd_build.compiler.machine import Machine
from msimd_build.compiler.report import LoopReport
from msimd_build.compiler.vectoriser import reporting, updates, widths
from msimd_build.compiler.vectoriser.functions import VectorFunctions
from msimd_build.compiler.vectoriser.skeleton import Skeleton
from msimd_build.compiler.vectoriser.speculation.interior import interior
from msimd_build.compiler.vectoriser.speculation.packing import assume_packed_rows
from msimd_build.compiler.vectoriser.stage_choice import Stages, choose_stages, with_strided_stage
from msimd_build.errors import UserError, error


def vectorise(
    function: s.Function, machine: Machine, forced_width: int | None, reports: dict[str, LoopReport]
) -> s.Function:
    """Adds a report for each loop, under the name of its wide stage."""
    loops = ((each, around) for each, around in nested(function.body) if isinstance(each, s.For))
    # The loop that a search goes round in does not count.
    inner = {
        loop.index
        for loop, around in loops
        if any(isinstance(each, s.For if loop.kind == "prefix" else LOOPS) for each in around)
    }
    functions = VectorFunctions(machine)

    def vectorised(loop: s.Statement) -> s.Body | None:
        if not isinstance(loop, s.For) or not loop.is_in_lanes:
            return None
        name, is_outermost = f"wide{len(reports)}", loop.index not in inner
        code, reports[name] = _vectorise(loop, machine, forced_width, name, is_outermost, functions)
        return code

    return replace(function, body=rewrite(function.body, vectorised))


def _vectorise(
    source: s.For, machine: Machine, forced_width: int | None, name: str, is_outermost: bool, functions: VectorFunctions
) -> tuple[s.Body, LoopReport]:
    strides = {} if contains(source.body, s.LaneOperation) else unit_strides([source])
    loop = replace(source, body=rewrite_values(source.body, ops.Rewriter(strides)))
    inside = interior(loop)
    profile = widths.profile(machine, assume_packed_rows(inside.loop)[0])
    shape, safety, reasons = _widest(loop, machine, profile, forced_width)
    body = (
        None
        if safety.culprit or (safety.colliding and loop.progress)
        else updates.serialise(loop.body, safety.colliding)
    )
    if body is None:
        stages, reasons = Stages([], None), [_why_scalar(loop, safety)]
    elif safety.colliding and not (loop.width or forced_width or has_work_for_lanes(replace(loop, body=body))):
        stages, reasons = Stages([], None), ["its updates may collide, and it has no other work for lanes"]
    else:
        in_lanes = replace(loop, body=body) if safety.colliding else loop
        inside = interior(in_lanes) if safety.colliding else inside
        condition = ops.and_(safety.condition, all_hold(strides.items()))
        stages = choose_stages(machine, in_lanes, inside, profile, shape, condition, is_outermost)
        if is_outermost and profile.is_light and profile.masks_well and not safety.colliding:
            stages = with_strided_stage(stages, source, Shape(shape.lanes), safety.condition)
    skeleton = Skeleton(machine, source, profile, name, functions)
    code = skeleton.write(stages)
    reason = "; ".join(reasons) or f"the widest that pays for {profile.operations} operations"
    return code, reporting.report(loop, stages.wide[0] if stages.wide else None, skeleton.patterns, reason)


def _widest(
    loop: s.For, machine: Machine, profile: widths.Profile, forced_width: int | None
) -> tuple[Shape, LaneSafety, list[str]]:
    """With the reasons why it is no wider."""
    assert loop.site
    if loop.width and forced_width and loop.width != forced_width:
        raise error(
            f"this kernel requires width={loop.width}, but MSIMD_BUILD_WIDTH is {forced_width}",
            "unset the variable, or make them agree",
            loop.site.location,
        )
    *wider, narrowest = widths.shapes(machine, loop, profile, loop.width or forced_width)
    reasons = ["the kernel requires it"] if loop.width else ["MSIMD_BUILD_WIDTH forces it"] if forced_width else []
    for shape in wider:
        if widths.would_spill(machine, profile, shape):
            reasons.append(f"{shape.width} lanes would spill")
        elif (safety := lane_safety(loop, shape.width)).culprit:
            reasons.append(f"{shape.width} lanes would break the order of accesses")
        else:
            return shape, safety, reasons
    return narrowest, lane_safety(loop, narrowest.width), reasons


def _why_scalar(loop: s.For, safety: LaneSafety) -> str:
    culprit = safety.culprit or safety.colliding[0].store
    if contains(loop.body, s.LaneOperation):
        cause = f"other iterations may use the same element of '{culprit.access.origin.name}'"
        raise UserError(
            culprit.site.problem(cause, "lane operations need all the lanes at once: store into another array")
        )
    return culprit.hazard()
