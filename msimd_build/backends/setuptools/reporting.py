"""What the plugin writes to the build's log, and how it fails."""

import contextlib
import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

from msimd_build.errors import UserError
from msimd_build.targets import Target, best_first

_log = logging.getLogger("msimd")


def note(*notes: str) -> None:
    for text in notes:
        _log.warning("msimd: note: %s", text)


def built(module: str, targets: Iterable[Target]) -> None:
    _log.info("msimd: built %s for %s", module, ", ".join(target.name for target in reversed(best_first(targets))))


def left_out(files: Iterable[Path]) -> None:
    for path in sorted(files):
        _log.info("msimd: leaving out %s, which is from an earlier build", path)


@contextlib.contextmanager
def without_traceback() -> Iterator[None]:
    try:
        yield
    except UserError as mistake:
        raise SystemExit(str(mistake)) from None
