"""What the wrapper writes to the build's log."""

import sys
from collections.abc import Iterable

from msimd_build.targets import Target, best_first


def say(text: str) -> None:
    print(f"msimd: {text}", file=sys.stderr, flush=True)


def note(*notes: str) -> None:
    for text in notes:
        say(f"note: {text}")


def built(module: str, targets: Iterable[Target]) -> None:
    say(f"built {module} for {', '.join(map(str, reversed(best_first(targets))))}")


def left_out(name: str) -> None:
    say(f"leaving out {name}, which is from an earlier build")
