"""Ports all that can be ported, in a copy of the project. Each step may change a draft, and is then repeated."""

import ast
import math
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from msimd_build.errors import Problem, UserError
from msimd_build.project.kernel_module import imports_language
from msimd_build.tools.port import casts, replay, roles, signatures, survey, values
from msimd_build.tools.port.drafts import Draft, Reason, find_drafts
from msimd_build.tools.port.obstacles import obstacles
from msimd_build.tools.port.outcomes import Outcome, outcomes
from msimd_build.tools.port.processes import Crash, run_jobs
from msimd_build.tools.port.recording import Recording, environment
from msimd_build.tools.port.shadow import Shadow, top_of
from msimd_build.tools.port.sources import Source, Sources, lines_of
from msimd_build.tools.port.trial import try_kernels
from msimd_build.tools.port.uses import Place, Uses, calls_a_variable, find_uses, overloaded

Show = Callable[[str], None]

_GAIN = 1.1  # the least ratio of two times that is not noise
_TOO_SHORT = 5e-6  # seconds, for a call to say anything of its loops


class Port(NamedTuple):
    texts: dict[Source, str]  # of the files that change
    outcomes: list[Outcome]


def port(
    sources: Sources, folder: Path, within: Path | None = None, show: Show = lambda _: None, as_written: bool = False
) -> Port:
    """`folder` has the recording. Only functions `within` a path are ported.

    `as_written` is for measuring the compiler: no body gets a cast, no other types are tried, nothing is timed, and a
    function counts though Numba still calls it, so that its package may no longer import.
    """
    recording = _surveyed(sources, Recording(folder), show, as_written)
    with tempfile.TemporaryDirectory(prefix="msimd-") as work:
        porting = _Porting(sources, recording, Path(work).resolve(), show, as_written)
        porting.start(within or sources.root)
        steps = [porting.find_types, porting.check_loops, porting.replay_calls]
        steps += [] if as_written else [porting.tune, porting.check_imports]
        while any(step() for step in steps):
            pass
        return Port(porting.shadow.texts, outcomes(porting.drafts, sources, recording, porting.seconds))


def _surveyed(sources: Sources, recording: Recording, show: Show, as_written: bool) -> Recording:
    drafts = [each for each in find_drafts(sources, recording) if not any(obstacles(each, sources))]
    questions = []
    for draft in drafts:
        seen = [each.parameters for each in draft.typings if each.was_seen]
        calls = [path for path in recording.replayable(draft.key) if not recording.calls[draft.key][path].raised]
        is_open = seen and not draft.function.is_declared and draft.function.decorator != "register_jitable"
        if (
            draft.node
            and draft.key not in recording.timings
            and not any(each.kind == "other" for a in seen for each in a)
        ):
            others = signatures.questions(draft.node, seen, draft.function.decorator, not as_written) if is_open else []
            others = [each for each in others if all(each != typing.parameters for typing in draft.typings)]
            largest = max(() if as_written else calls, key=lambda path: path.stat().st_size, default=None)
            questions += [survey.Question(draft.key, others, largest)] if others or largest else []
    show(f"asking Numba about {len(questions)} functions")
    path = dict.fromkeys(top_of(each.source.name, Path(each.function.file)) for each in drafts)
    variables = environment(recording.folder, sources.packages, path)
    timed = [each._replace(signatures=[]) for each in questions if each.call]
    list(run_jobs(survey.answer, timed, variables, sources.root))
    # To type a function, Numba compiles those that it calls, which need not be fast.
    typed = [each._replace(call=None) for each in questions if each.signatures]
    list(run_jobs(survey.answer, typed, variables | {"NUMBA_OPT": "0"}, sources.root))
    return Recording(recording.folder)


class _Porting:
    def __init__(self, sources: Sources, recording: Recording, work: Path, show: Show, as_written: bool) -> None:
        self._sources, self._recording, self._show, self._as_written = sources, recording, show, as_written
        self.drafts = find_drafts(sources, recording)
        self.shadow = Shadow(sources, self.drafts, work)
        self.seconds: dict[Draft, float | None] = {}
        self._operations = {each: casts.Operations(each, recording) for each in self.drafts}
        self._typed: dict[Draft, object] = {}  # the state in which each kernel passed
        self._checked: dict[Draft, object] = {}
        self._replayed: dict[Draft, object] = {}
        self._passed_on: dict[Draft, Place] = {}  # the functions that Python may hand to another, and where
        self._repeats: set[Path] = set()
        self._with_checks: dict[Draft, float] | None = None  # the times of the kernels that are tried without

    def start(self, within: Path) -> None:
        uses = find_uses(self._sources, self._recording)
        overloads = overloaded(self._sources)
        strangers = roles.other_callers(self.drafts, self._sources, self._recording)
        for draft in self.drafts:
            own = uses.get(f"{draft.key.module}.{draft.name}", Uses())
            if obstacle := next(obstacles(draft, self._sources), None):
                draft.stay(Reason(obstacle, draft.place))
            if not draft.source.path.is_relative_to(within):
                draft.stay(Reason(f"it is outside {within.name}", draft.place))
            if not draft.reason and not self.shadow.can_edit(draft.source):
                draft.stay(Reason("libcst cannot write its file back as it is", draft.place))
            if not draft.reason:
                roles.assign_role(draft, own, self._sources, self._recording, prefers_kernels=self._as_written)
            if self._as_written:
                continue
            if place := strangers.get(draft) or next(iter(own.by_numba), None):
                draft.stay(Reason("Numba code here calls it", place))
            if not draft.reason and (reason := roles.hidden_difference(draft, own, self._sources, overloads)):
                draft.stay(reason)
            if own.as_value:
                self._passed_on[draft] = own.as_value
        if not self._as_written:
            self._passed_on = roles.like_those_passed(self.drafts) | self._passed_on

    def find_types(self) -> bool:
        """Returns whether anything has changed, as the other steps do."""
        self._keep_callees()
        self.shadow.update()
        before = {each: _state(each) for each in self.drafts}
        problems: dict[Draft, Sequence[Problem]] = {}
        activations: dict[Draft, list[casts.Activation]] = defaultdict(list)
        for source, kernels in self._pending(self._typed).items():
            self._show(f"checking {source.module}")
            try:
                trial = try_kernels(self.shadow.kernel_source(source), kernels, self.shadow.by_path, is_thorough=False)
            except UserError as mistake:
                problems |= self._blamed(source, mistake.problems)
                continue
            problems |= trial.problems
            self._typed |= {each: before[each] for each in kernels if each not in problems}
            for draft, found in trial.activations.items():
                activations[draft] += found
        hopeless = {}
        for draft, found in () if self._as_written else activations.items():
            for mismatch in casts.mend_types(draft, found, self._operations[draft]):
                hopeless[mismatch.activation.kernel] = draft, mismatch
        self._mend(problems, before)
        for kernel, (draft, mismatch) in sorted(hopeless.items(), key=lambda each: len(each[0].reach())):
            self._typed.pop(kernel, None)
            if _state(kernel) == before[kernel]:
                _narrow(kernel, Reason(str(mismatch), Place(draft.source.path, mismatch.node.lineno)))
                if not draft.is_kernel:
                    draft.drop_unseen()
        return any(_state(each) != before[each] for each in self.drafts)

    def check_loops(self) -> bool:
        before = {each: _state(each) for each in self.drafts}
        problems: dict[Draft, Sequence[Problem]] = {}
        for source, kernels in self._pending(self._checked).items():
            self._show(f"checking the loops of {source.module}")
            trial = try_kernels(self.shadow.kernel_source(source), kernels, self.shadow.by_path, is_thorough=True)
            problems |= trial.problems
            self._checked |= {each: before[each] for each in kernels if each not in problems}
            for loop in trial.in_order:
                if origin := self._origin(loop):
                    origin[0].in_order[origin[1]] = loop.cause
        self._mend(problems, before)
        return bool(problems)

    def tune(self) -> bool:
        """Numba checks no indices. A kernel that has passed with checks loses them, if they make it the slower."""
        if self._with_checks is None:
            self._with_checks = {
                each: seconds for each, seconds in self.seconds.items() if seconds and self._is_slower(each)
            }
            wanted = list(self._with_checks)
        else:
            wanted = [each for each, old in self._with_checks.items() if _GAIN * (self.seconds[each] or old) < old]
            self._with_checks = dict.fromkeys(wanted, math.inf)
        unchecked = {
            each for kernel in wanted for each in kernel.reach() if not each.function.options.get("boundscheck")
        }
        changed = [each for each in self.drafts if each.is_kernel and each.is_unchecked != (each in unchecked)]
        for draft in changed:
            draft.is_unchecked, draft.version = not draft.is_unchecked, draft.version + 1
        # Its types and its loops are as they were.
        for passed in (self._typed, self._checked):
            passed |= {each: _state(each) for each in passed}
        return bool(changed)

    def _is_slower(self, kernel: Draft) -> bool:
        timing, ours = self._recording.timings.get(kernel.key), self.seconds[kernel] or 0
        return bool(timing and kernel.is_kernel and ours > _GAIN * max(timing.seconds, _TOO_SHORT))

    def replay_calls(self) -> bool:
        self.shadow.update(tidies=True)
        before = {each: _state(each) for each in self.drafts}
        differing, is_blocked = {}, False
        for source, kernels in self._pending(self._replayed).items():
            self._show(f"building {source.module}, and replaying its calls")
            verdicts = dict(zip(kernels, self._run(replay.replay, kernels), strict=True))
            blocked = [each for each in verdicts.values() if isinstance(each, replay.Verdict) and each.is_blocked]
            if blocked:
                self._mend(self._unbuildable(source, blocked[0].problems), before)
                is_blocked = True
                continue
            for kernel, verdict in verdicts.items():
                if isinstance(verdict, Crash):
                    differing[kernel] = f"it {verdict.text}"
                elif verdict.differences and not self._repeated(kernel, [call for call, _ in verdict.differences]):
                    differing[kernel] = verdict.differences[0][1]
                elif not verdict.differences:
                    self._replayed[kernel], self.seconds[kernel] = before[kernel], verdict.seconds
        # A replay may have imported a module that did not build, so it gets another try once that is mended.
        if not is_blocked:
            for kernel, how in differing.items():
                self._differs(kernel, how)
        return any(_state(each) != before[each] for each in self.drafts)

    def check_imports(self) -> bool:
        """Of each module that has changed, or that has kernels which may call one that has."""
        texts = self.shadow.texts
        modules = [each for each in self._sources.shipped.values() if each in texts or imports_language(each.data)]
        names = [each.module for each in modules if texts and not each.module.endswith(".__main__")]
        self._show("importing the ported modules")
        results = list(run_jobs(replay.import_module, names, self.shadow.environment(), self._sources.root))
        for name, result in zip(names, results, strict=True):
            if result is None or any(
                run_jobs(replay.import_module, [name], self.shadow.environment(False), self._sources.root)
            ):
                continue
            text, files = (f"it {result.text}", []) if isinstance(result, Crash) else result
            ported = [each for each in self.drafts if not each.reason]
            running = [[each for each in ported if str(self.shadow.path(each.source)) == file] for file in files]
            own = [each for each in ported if each.key.module == name]
            for draft in next(filter(None, [*running[::-1], own, ported])):
                draft.stay(Reason(f"{name} could not then be imported: {text}", draft.place))
            return True
        return False

    def _pending(self, passed: dict[Draft, object]) -> dict[Source, list[Draft]]:
        found = defaultdict(list)
        for draft in self.drafts:
            if draft.is_kernel and passed.get(draft) != _state(draft):
                found[draft.source].append(draft)
        return found

    def _keep_callees(self) -> None:
        """Numba can call only its own functions."""
        staying = [each for each in self.drafts if each.reason]
        for caller in staying:
            if caller.node and calls_a_variable(caller.statement or caller.node):
                for draft, place in self._passed_on.items():
                    if not draft.reason:
                        draft.stay(Reason(f"it may be passed to {caller.name}(), which stays on Numba", place))
                        staying.append(draft)
            for draft in caller.callees:
                if not draft.reason and not (self._as_written and draft.is_kernel):
                    assert caller.reason
                    is_unreached = caller.reason.is_never_called and not draft.typings
                    text = "it was never called" if is_unreached else f"{caller.name}() calls it, and stays on Numba"
                    draft.stay(Reason(text, draft.place, is_unreached))
                    staying.append(draft)

    def _run(
        self, function: Callable[[replay.Replay], replay.Verdict], kernels: Sequence[Draft]
    ) -> list[replay.Verdict | Crash]:
        jobs = []
        for kernel in kernels:
            timing = self._recording.timings.get(kernel.key)
            source, calls = self.shadow.kernel_source(kernel.source), self._recording.replayable(kernel.key)
            timed = self._recording.folder / timing.call if timing else None
            jobs.append(replay.Replay(source, kernel.name, calls, timed, 60 + 50 * (timing.seconds if timing else 0)))
        return list(run_jobs(function, jobs, self.shadow.environment(), self._sources.root))

    def _unbuildable(self, source: Source, problems: Sequence[Problem]) -> dict[Draft, Sequence[Problem]]:
        """A mistake in a kernel's own lines needs no search."""
        owners = [(self._origin(each), each) for each in problems]
        if all(origin and origin[0].is_kernel for origin, _ in owners):
            return self._blamed(source, problems)
        kernels = [each for each in self.drafts if each.source is source and each.is_kernel]
        found = {
            kernel: [Problem(f"the compiler {verdict.text}")] if isinstance(verdict, Crash) else verdict.problems
            for kernel, verdict in zip(kernels, self._run(replay.build_alone, kernels), strict=True)
        }
        return {kernel: own for kernel, own in found.items() if own} or self._blamed(source, problems)

    def _blamed(self, source: Source, problems: Sequence[Problem]) -> dict[Draft, Sequence[Problem]]:
        """The functions in whose lines they are, or else all of the module's."""
        found: dict[Draft, list[Problem]] = defaultdict(list)
        for problem in problems:
            if (origin := self._origin(problem)) and not origin[0].reason:
                found[origin[0]].append(problem)
        return dict(found) or {each: problems for each in self.drafts if each.source is source and not each.reason}

    def _origin(self, problem: Problem) -> tuple[Draft, int] | None:
        edition = problem.location and self.shadow.by_path.get(Path(problem.location.file))
        return edition.lines.get(problem.location.line) if edition and problem.location else None

    def _mend(self, problems: dict[Draft, Sequence[Problem]], before: dict[Draft, object]) -> None:
        """Callees go first, since a caller's mistake may be only theirs."""
        lines = {
            (origin, _blames_threads(each))
            for own in problems.values()
            for each in own
            if (origin := self._origin(each))
        }
        for (draft, line), blames_threads in sorted(lines, key=lambda each: each[0][1]):
            if blames_threads:
                _make_serial(draft, line)
            elif not self._as_written:
                casts.mend_line(draft, line, self._operations[draft])
        for kernel in sorted(problems, key=lambda each: len(each.reach())):
            if _state(kernel) == before[kernel]:
                problem = problems[kernel][0]
                origin = self._origin(problem)
                place = Place(origin[0].source.path, origin[1]) if origin else kernel.place
                _narrow(kernel, Reason(problem.cause, place))

    def _repeated(self, kernel: Draft, calls: list[Path]) -> bool:
        """Has Numba make the calls once more, since its answer may have hung on earlier ones, or on unset memory."""
        if not (new := [each for each in calls if each not in self._repeats]):
            return False
        self._repeats.update(new)
        variables = environment(self._recording.folder, self._sources.packages, self.shadow.original_path)
        variables |= values.MARKING_UNSET_MEMORY
        is_changed = True in list(run_jobs(survey.repeat, new, variables, self._sources.root))
        kernel.version += is_changed
        return is_changed

    def _differs(self, kernel: Draft, how: str) -> None:
        """Its callers would give the same other answer, if only for some call that was not recorded."""
        kernel.stay(Reason(f"in a recorded call, {how}", kernel.place))
        for draft in self.drafts:
            if draft is not kernel and kernel in draft.reach():
                draft.stay(Reason(f"it calls {kernel.name}(), whose answer would differ", draft.place))


def _state(draft: Draft) -> object:
    return tuple(each.version for each in draft.reach())


def _narrow(draft: Draft, reason: Reason) -> None:
    """To its next choice of types, if it has one."""
    if len(draft.choices) > 1 and not draft.reason:
        del draft.choices[0]
        draft.drop_unseen(draft.choices[0].signatures if draft.choices[0] else ())
    else:
        draft.stay(reason)


def _blames_threads(problem: Problem) -> bool:
    return "`parallel`" in problem.cause + problem.remedy


def _make_serial(draft: Draft, line: int) -> None:
    """The loops around the line, or else those of its callers, run in order."""
    for each in [draft, *(caller for caller in draft.callers if not caller.reason)]:
        assert each.node
        loops = [node for node in ast.walk(each.node) if isinstance(node, ast.For)]
        around = {loop.lineno for loop in loops if each is not draft or line in lines_of(loop)} - each.serial
        if around and each.function.options.get("parallel"):
            each.serial |= around
            each.version += 1
            return
