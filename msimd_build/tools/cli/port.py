"""Move a package from Numba to kernels.

It runs COMMAND under Numba, and records each compiled function's types and some of its calls. It then edits the source
in place, builds the kernels and replays the calls. A function that does not build, or whose answer differs, stays on
Numba, as does one that Numba code still calls. Run it in the environment that runs your tests, with the extra
msimd-build[port].

PATH is the project's folder, or a part of it to which the edits are confined.

examples:
  msimd port -- pytest
  msimd port --diff src/pkg/filters.py -- python -m pytest tests/test_filters.py
"""

import argparse
import difflib
import importlib.util
import os
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from msimd_build.build import find_toolchains
from msimd_build.errors import error
from msimd_build.tools.adoption import Change, plan_adoption, write_changes
from msimd_build.tools.cli.output import add_json_option, counted, print_json, print_table, printable
from msimd_build.tools.port import checkout, leftovers, recording
from msimd_build.tools.port.outcomes import Outcome
from msimd_build.tools.port.sources import Sources
from msimd_build.tools.port.uses import Place

JSON_VERSION = 1
_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "msimd port [--diff] [--json] [PATH] -- COMMAND ..."
    parser.add_argument("path", metavar="PATH", nargs="?", type=Path, default=Path(), help="by default, this folder")
    parser.add_argument("--diff", action="store_true", help="print the edits, and write nothing")
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> int:
    within = arguments.path.resolve()
    _check(arguments)
    from msimd_build.tools.port.porting import port

    sources = Sources(root := _root_of(within))
    if not sources.shipped:
        raise error(f"there is no package in {root}, or in its src folder", "give the package's own folder as PATH")
    if not arguments.diff:
        compiled = [each.path for each in sources.shipped.values() if b"numba" in each.data]
        checkout.refuse_uncommitted(root, [root / "pyproject.toml", *(a for a in compiled if a.is_relative_to(within))])
    _adoption(root, sources.packages)  # Its mistakes are better found before the long wait.
    with _terminating_as_an_interrupt(), tempfile.TemporaryDirectory(prefix="msimd-") as folder:
        _show(f"running {' '.join(arguments.command)} under Numba")
        if status := recording.record(arguments.command, sources.packages, Path(folder)):
            raise error(f"the command failed with status {status}, so nothing was changed", "give one that passes")
        if not any(Path(folder).glob("*.function")) and leftovers.numba_uses(sources, {}):
            raise error(
                f"the command made no Numba function of {', '.join(sources.packages)}",
                "give one that imports and calls them, with the Python in which msimd-build is installed",
            )
        texts, outcomes = port(sources, Path(folder), within, _show)
    changes = [Change(source.path, source.data, text.encode(source.encoding)) for source, text in texts.items()]
    adoption, advice = _adoption(root, [source.name for source in texts]) if texts else ([], [])
    changes = sorted(changes, key=lambda each: each.path) + adoption
    remaining = leftovers.numba_uses(sources, texts)
    if not arguments.diff:
        checkout.refuse_uncommitted(root, [each.path for each in changes])
        originals = checkout.keep_originals(root, changes)
        write_changes(changes)
        advice += [f"git does not have the old files, so they are in {originals}"] if originals else []
        moved = _line_mover(changes)
        outcomes = [each._replace(place=moved(each.place)) for each in outcomes]
    (_print_json if arguments.json else _print)(root, outcomes, changes, remaining, advice, arguments.diff)
    return 0


def _check(arguments: argparse.Namespace) -> None:
    if not arguments.command:
        raise error(
            "there is no command to record", "give one that calls the package's functions: msimd port -- pytest"
        )
    if not arguments.path.exists():
        raise error(f"there is no {arguments.path}", "name your project's folder")
    for name in ("libcst", "llvmlite"):
        if not importlib.util.find_spec(name):
            raise error(f"porting needs {name}, which is not installed", 'install "msimd-build[port]"')
    if not importlib.util.find_spec("numba"):
        raise error("Numba is not installed here", "install msimd-build[port] in the environment that runs your tests")
    find_toolchains()


def _root_of(path: Path) -> Path:
    """The project that holds the path, or else the folder that it is imported from."""
    folders = [each for each in (path, *path.parents) if each.is_dir()]
    top = next(each for each in folders if not (each / "__init__.py").is_file())
    nearby = [top, *([top.parent] if top.name in ("src", "python") else [])]
    return next((each for each in nearby if any((each / name).is_file() for name in _PROJECT_FILES)), top)


def _adoption(root: Path, modules: list[str]) -> tuple[list[Change], list[str]]:
    if any((root / name).is_file() for name in _PROJECT_FILES):
        return plan_adoption(root, modules)
    return [], [
        "there is no pyproject.toml, so kernels are compiled at import: to ship them, write one and run `msimd init`"
    ]


@contextmanager
def _terminating_as_an_interrupt() -> Iterator[None]:
    """So that the command is stopped, and temporary files are removed."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _show(activity: str) -> None:
    print(f"msimd port: {printable(activity)}", file=sys.stderr, flush=True)


def _line_mover(changes: Sequence[Change]) -> Callable[[Place], Place]:
    edits = {
        each.path: difflib.SequenceMatcher(None, each.old.splitlines(), each.new.splitlines(), False).get_opcodes()
        for each in changes
    }

    def moved(place: Place) -> Place:
        for _, start, end, new_start, new_end in edits.get(place.path, ()):
            if start < place.line <= end:
                return place._replace(line=max(min(new_start + place.line - start, new_end), 1))
        return place

    return moved


def _diff(root: Path, changes: Sequence[Change]) -> bytes:
    """As `git apply` takes it."""
    lines: list[bytes] = []
    for change in changes:
        name = os.fsencode(change.path.relative_to(root).as_posix())
        old, new = (text.splitlines(keepends=True) for text in (change.old, change.new))
        lines += difflib.diff_bytes(difflib.unified_diff, old, new, b"a/" + name if old else b"/dev/null", b"b/" + name)
    return b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)


def _where(root: Path, place: Place) -> str:
    return f"{place.path.relative_to(root).as_posix() if place.path.is_relative_to(root) else place.path}:{place.line}"


def _print(
    root: Path,
    outcomes: list[Outcome],
    changes: list[Change],
    remaining: list[Place],
    advice: list[str],
    shows_diff: bool,
) -> None:
    if shows_diff:
        sys.stdout.buffer.write(_diff(root, changes) + b"\n")
    ported, stayed, uncalled = (
        [each for each in outcomes if each.status == a] for a in ("ported", "stayed", "never called")
    )
    tables = [
        (
            ["Ported", "As", "Replayed", "Time", "Numba's", "Speed", ""],
            [_ported_row(each) for each in ported],
            "<<>>>>",
        ),
        (["Never called", "Line"], [[each.name, _where(root, each.place)] for each in uncalled], ""),
        (
            ["Stays on Numba", "Line", "Reason"],
            [[a.name, _where(root, a.place), printable(a.detail)] for a in stayed],
            "",
        ),
    ]
    for header, rows, alignment in tables:
        if rows:
            print_table(header, rows, alignment)
            print()
    verb = "would port" if shows_diff else "ported"
    print(f"This {verb} {len(ported)} of {counted(len(outcomes), 'function')}, in {counted(len(changes), 'file')}.")
    if remaining:
        print(f"Numba is still imported at {', '.join(_where(root, each) for each in remaining)}.")
    else:
        print("Numba can leave the dependencies: the package no longer imports it.")
    for text in advice:
        print(f"next: {text}")


def _ported_row(outcome: Outcome) -> list[str]:
    ours, numbas = outcome.seconds, outcome.numba_seconds
    times = [_duration(ours), _duration(numbas), f"{numbas / ours:.2f}x"] if ours and numbas else ["", "", ""]
    return [f"{outcome.module}.{outcome.name}", outcome.role or "", str(outcome.calls or ""), *times, outcome.detail]


def _duration(seconds: float) -> str:
    unit, scale = next(each for each in (("s", 1), ("ms", 1e-3), ("us", 1e-6), ("ns", 0)) if seconds >= each[1])
    return f"{seconds / (scale or 1e-9):.3g} {unit}"


def _print_json(
    root: Path,
    outcomes: list[Outcome],
    changes: list[Change],
    remaining: list[Place],
    advice: list[str],
    shows_diff: bool,
) -> None:
    def described(outcome: Outcome) -> dict[str, Any]:
        fields = outcome._asdict()
        file, _, line = _where(root, fields.pop("place")).rpartition(":")
        return fields | {"file": file, "line": int(line)}

    fields = {
        "functions": [described(each) for each in outcomes],
        "files": [each.path.relative_to(root).as_posix() for each in changes],
        "diff": _diff(root, changes).decode("utf-8", "replace") if shows_diff else None,
        "needs_numba": bool(remaining),
        "numba_imports": [_where(root, each) for each in remaining],
        "advice": advice,
    }
    print_json("port", JSON_VERSION, fields)
