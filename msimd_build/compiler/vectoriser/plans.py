"""How one loop is to be vectorised: its present strategy, and those left to try if that one spills."""

from dataclasses import replace
from typing import NamedTuple

from msimd_build.compiler.analyses.dependences import Dependences, dependences
from msimd_build.compiler.machine import Machine
from msimd_build.compiler.report import LoopReport
from msimd_build.compiler.tree import statements as s
from msimd_build.compiler.tree.types import Shape
from msimd_build.compiler.tree.walk import contains
from msimd_build.compiler.vectoriser import findings, strategies, updates
from msimd_build.compiler.vectoriser.arrangement import Arrangement, arrange
from msimd_build.compiler.vectoriser.bets.interior import interior
from msimd_build.compiler.vectoriser.bets.packing import assume_packed_rows
from msimd_build.compiler.vectoriser.schedule import Schedule
from msimd_build.errors import Problem, UserError, error


class Measurement(NamedTuple):
    instructions: int
    spills: int

    def fits(self, has_inner_loops: bool) -> bool:
        """Some spills cost less than the latency that more registers hide. An inner loop may wait for them."""
        return self.spills * (12 if has_inner_loops else 6) <= self.instructions


class LoopPlan:
    def __init__(
        self, machine: Machine, loop: s.Spread, name: str, forced_width: int | None, is_outermost: bool
    ) -> None:
        assert loop.site
        self.machine, self.loop, self.name, self.site = machine, loop, name, loop.site
        self._is_outermost = is_outermost
        if loop.width and forced_width and loop.width != forced_width:
            raise error(
                f"this kernel requires width={loop.width}, but MSIMD_BUILD_WIDTH is {forced_width}",
                "unset the variable, or make them agree",
                loop.site.location,
            )
        self._profile = strategies.profile(machine, assume_packed_rows(interior(loop).loop)[0])
        self._shapes = strategies.shapes(machine, loop, self._profile, loop.width or forced_width)
        self._reasons: list[str] = []
        if loop.width or forced_width:
            self._reasons.append("the kernel requires it" if loop.width else "MSIMD_BUILD_WIDTH forces it")
        self._measured: Measurement | None = None
        self._code: s.Body | None = None

    @property
    def has_alternatives(self) -> bool:
        return len(self._shapes) > 1

    def reconsider(self, measured: Measurement | None) -> bool:
        """Moves on to the next strategy if the present one does not fit."""
        self._measured = measured
        if not measured or measured.fits(self._profile.has_inner_loops) or not self.has_alternatives:
            return False
        self._reject(f"spilt {measured.spills} times in {measured.instructions} instructions")
        return True

    def _reject(self, why: str) -> None:
        self._reasons.append(f"{self._shapes.pop(0).width} lanes {why}")
        self._code = self._measured = None

    def code(self) -> s.Body:
        if self._code is None:
            while (found := dependences(self.loop, self._shapes[0].width)).obstacle and self.has_alternatives:
                self._reject("would break the order of accesses")
            wide, narrow = self._stages(self._shapes[0], found)
            self._wide = wide[0] if wide else None
            self._schedule = Schedule(self.machine, self.loop, self._profile, self.name)
            self._code = self._schedule.write(wide, narrow)
        return self._code

    def _stages(self, shape: Shape, found: Dependences) -> Arrangement:
        body = None if found.obstacle else updates.serialise(self.loop.body, found.colliding)
        if body is None:
            culprit = found.obstacle.statement if found.obstacle else found.colliding[0][1]
            assert isinstance(culprit, s.Load | s.Store) and culprit.site
            cause = f"other iterations may use the same element of '{culprit.address.detail.origin.name}'"
            if contains(self.loop.body, s.LaneOperation):
                remedy = "lane operations need all the lanes at once: store into another array"
                raise UserError(Problem(cause, remedy, culprit.site.location, culprit.site.notes()))
            self._reasons = [f"at line {culprit.site.location.line}, {cause}"]
            return Arrangement([], None)
        loop = replace(self.loop, body=body)
        return arrange(self.machine, loop, self._profile, shape, found.condition, self._is_outermost)

    def report(self, kernel: str) -> LoopReport:
        wide, shape = self._wide, self._wide.shape if self._wide else Shape(1)
        reasons = self._reasons or [f"the widest that pays for {self._profile.operations} operations"]
        return LoopReport(
            kernel,
            self.site.location,
            "foreach" if self.loop.kind == "foreach" else "workgroup",
            shape.width,
            shape.parts,
            "; ".join(reasons),
            self._measured.spills if wide and self._measured else None,
            findings.accesses(wide.body if wide else self.loop.body, self._schedule.patterns),
            wide.hoisted_checks if wide else 0,
            findings.checks(wide.body if wide else self.loop.body),
            findings.hints(self.loop, self._schedule.patterns),
        )
