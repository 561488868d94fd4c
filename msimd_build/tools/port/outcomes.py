"""What became of each function, as data for the command to print."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from msimd_build.compiler.frontend.bindings import callee
from msimd_build.project.kernel_module import is_test
from msimd_build.tools.port.drafts import Draft
from msimd_build.tools.port.recording import Recording
from msimd_build.tools.port.sources import Sources, first_line, is_numbas
from msimd_build.tools.port.uses import Place


class Outcome(NamedTuple):
    module: str
    name: str
    status: Literal["ported", "stayed", "never called"]
    place: Place  # of the function, or of what kept it on Numba; in the text as it was
    role: Literal["kernel", "ufunc", "helper"] | None = None
    detail: str = ""  # the reason, or what to know of its port
    calls: int = 0  # that were replayed
    seconds: float | None = None
    numba_seconds: float | None = None


def outcomes(
    drafts: Sequence[Draft], sources: Sources, recording: Recording, seconds: Mapping[Draft, float | None]
) -> list[Outcome]:
    found = [_outcome(each, recording, seconds.get(each)) for each in drafts]
    return sorted([*found, *_unrecorded(sources, recording)], key=lambda each: each.module)


def _outcome(draft: Draft, recording: Recording, seconds: float | None) -> Outcome:
    module, reason = draft.key.module, draft.reason
    if reason:
        if reason.is_never_called:
            return Outcome(module, draft.name, "never called", reason.place)
        return Outcome(module, draft.name, "stayed", reason.place, detail=reason.text)
    timing, calls = recording.timings.get(draft.key), len(recording.replayable(draft.key))
    notes = ["a `prange` could not be `parallel`, and runs in order"] if draft.serial else []
    notes += [f"a `parallel` runs in order, since {reason}" for reason in dict.fromkeys(draft.in_order.values())]
    notes += ["no bounds checks, as under Numba"] if draft.is_unchecked else []
    notes += ["casts keep Numba's types"] if draft.casts else []
    if draft.function.options.get("target") == "parallel":
        notes.append('not replayed, since calls cannot be recorded with target="parallel"')
    elif not calls and not _is_reached(draft, recording):
        notes.append("never called, so not replayed")
    role: Literal["kernel", "ufunc", "helper"] = (
        "ufunc" if draft.is_ufunc else "kernel" if draft.is_kernel else "helper"
    )
    return Outcome(
        module, draft.name, "ported", draft.place, role, "; ".join(notes), calls, seconds, timing and timing.seconds
    )


def _is_reached(draft: Draft, recording: Recording) -> bool:
    found = [draft]
    for each in found:
        found += [caller for caller in each.callers if caller not in found]
    return any(recording.calls.get(each.key) for each in found)


def _unrecorded(sources: Sources, recording: Recording) -> Iterator[Outcome]:
    """Those in modules that were never imported, and those with decorators that have no counterpart here."""
    recorded = {key[:2] for key in recording.functions}
    for source in (each for each in sources.shipped.values() if not is_test(each.module)):
        for node in ast.walk(source.tree):
            if isinstance(node, ast.FunctionDef | ast.ClassDef) and (source.module, first_line(node)) not in recorded:
                origins = (sources.origin(source, callee(each)) for each in node.decorator_list)
                name = next(filter(is_numbas, origins), "").rpartition(".")[2]
                place = Place(source.path, node.lineno)
                if name in ("jit", "njit", "vectorize", "guvectorize"):
                    yield Outcome(source.module, node.name, "never called", place)
                elif name:
                    yield Outcome(source.module, node.name, "stayed", place, detail=f"kernels have no `@{name}`")
