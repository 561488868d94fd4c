"""Asks Numba what the command did not show: its types for other signatures, and how long it takes for one call."""

import importlib
from pathlib import Path
from typing import Any, NamedTuple

from msimd_build.tools.port import processes, recording, values
from msimd_build.tools.port.recording import Key, Timing
from msimd_build.tools.port.signatures import Signature

_MOST_SECONDS = 600


class Question(NamedTuple):
    key: Key
    signatures: list[Signature]
    call: Path | None


def answer(question: Question) -> None:
    """This runs under the recorder, which writes the answers down."""
    watched = _watched(question.key)
    from msimd_build.tools.port.recorder import functions, watching

    if question.call:
        processes.limit_time(_MOST_SECONDS)
        seconds = values.seconds(watched.compiled, recording.read_call(question.call))
        functions.emit(Timing(question.key, question.call.name, seconds))
    for signature in question.signatures:
        watching.type_only(watched, signature)


def repeat(call: Path) -> bool:
    """Makes the call again, puts what Numba now gives in the place of the recorded answer, and says if they differ.

    Only a process that can import the package can read them.
    """
    recorded = recording.read_call(call)
    assert recorded.arguments
    function, arguments = _watched(recorded.key).compiled, values.unpacked(recorded.arguments)
    processes.limit_time(_MOST_SECONDS)
    result = values.packed(function(*arguments[0], **arguments[1]))
    again = recorded._replace(changed=values.packed(arguments), result=result, raised=None)
    recording.write(call.parent, again).replace(call)
    return values.has_other_answer(recorded, again)


def _watched(key: Key) -> Any:
    importlib.import_module("numba")  # which starts the recorder
    from msimd_build.tools.port.recorder import functions, watching

    watching.start_asking()
    importlib.import_module(key.module)
    return next(each for each in functions.watched.values() if each.event.key == key)
