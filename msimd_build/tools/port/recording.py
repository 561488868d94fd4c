"""What Numba did while a command ran. It is a folder with one pickled event in each file, so processes can share it."""

import os
import pickle
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from msimd_build.errors import error

FOLDER, PACKAGES = "MSIMD_RECORDING", "MSIMD_RECORDED_PACKAGES"  # variables that tell a process what to do

Span = tuple[
    int, int, int, int
]  # as `ast` has them. A call's starts with zeros, since bytecode moves a method's start.


class Type(NamedTuple):
    kind: Literal["scalar", "array", "tuple", "list", "optional", "none", "text", "other"]
    name: str = ""  # of a scalar or an element, as in the language; a named tuple's `module:Class`; or Numba's own
    rank: int = 0
    items: tuple["Type", ...] = ()


class Key(NamedTuple):
    """One use of a decorator. A `def` may be decorated twice, or in a function that is called twice."""

    module: str
    line: int  # the first of the `def`, or of its decorators
    site: int  # the line of the module's top level that was running, or 0


class Function(NamedTuple):
    key: Key
    name: str
    file: str
    digest: str  # of the file
    decorator: str  # "jit", "vectorize", "guvectorize" or "register_jitable"
    options: dict[str, Any]  # as given, with `Type`s in `locals`, and a gufunc's "layout"
    is_declared: bool  # it was given signatures, and takes no others
    is_direct: bool  # no function of the author's stood between the top level and the decorator
    is_registered: bool  # such a function has kept it somewhere
    names: tuple[str, ...]  # the module's globals that hold it
    closure: dict[str, str | None]  # each free variable's value, spelt for the module's top level if it can be
    callees: frozenset[Key]
    docstring: str | None  # which a decorator may have written


class Operation(NamedTuple):
    result: Type  # for a store, the array's
    operands: tuple[Type, ...]


class Typing(NamedTuple):
    """Numba's types for one signature of a `def`."""

    module: str  # or its file, if it is outside the packages
    line: int
    name: str
    parameters: tuple[Type, ...]
    result: Type
    operations: dict[tuple[str, Span], frozenset[Operation]]  # by module, since Numba inlines some functions
    variables: dict[str, frozenset[Type]]
    callees: frozenset[Key]
    was_seen: bool  # the command needed it, as opposed to our asking


class Call(NamedTuple):
    """A call from Python. `values` packs and unpacks the fields."""

    key: Key
    texts: dict[int | str, str]  # the arguments that are strings
    arguments: bytes | None = None  # None if they could not be kept
    changed: bytes | None = None  # the arguments afterwards, if they differ
    result: bytes | None = None
    raised: str | None = None


class Timing(NamedTuple):
    key: Key
    call: str  # its file's name
    seconds: float


Event = Function | Typing | Call | Timing


def write(folder: Path, event: Event) -> Path:
    """A call is large, so its outline goes first, and a reader can stop there."""
    path = folder / f"{time.time_ns()}-{os.urandom(4).hex()}.part"
    with path.open("wb") as file:
        if isinstance(event, Call):
            pickle.dump(event._replace(arguments=event.arguments and b"", changed=None, result=None), file)
        pickle.dump(event, file)
    return path.replace(path.with_suffix(f".{type(event).__name__.lower()}"))


def read_call(path: Path) -> Call:
    with path.open("rb") as file:
        pickle.load(file)
        call: Call = pickle.load(file)
    return call


class Recording:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.functions: dict[Key, Function] = {}
        self.typings: dict[tuple[str, int], list[Typing]] = defaultdict(list)  # by module and line
        self.calls: dict[Key, dict[Path, Call]] = defaultdict(dict)  # in outline
        self.timings: dict[Key, Timing] = {}
        for path in sorted(path for path in folder.glob("*-*.*") if path.suffix != ".part"):
            with path.open("rb") as file:
                self._add(path, pickle.load(file))
        self._merge_copies()

    def typings_of(self, key: Key) -> list[Typing]:
        return self.typings.get((key.module, key.line), [])

    def replayable(self, key: Key) -> list[Path]:
        return [path for path, call in self.calls.get(key, {}).items() if call.arguments is not None]

    def _add(self, path: Path, event: Event) -> None:
        match event:
            case Function(key) if key not in self.functions or event.names:
                self.functions[key] = event
            case Typing(module, line):
                if all(each.parameters != event.parameters for each in self.typings[module, line]):
                    self.typings[module, line].append(event)
            case Call(key):
                self.calls[key][path] = event
            case Timing(key):
                self.timings[key] = event

    def _merge_copies(self) -> None:
        """A function that is sent to another process is made again there, outside its module's top level."""
        for copy in [key for key in self.functions if not key.site]:
            originals = [key for key in self.functions if key.site and key[:2] == copy[:2]]
            if len(originals) == 1:
                self.calls[originals[0]] |= self.calls.pop(copy, {})
                del self.functions[copy]


def environment(folder: Path, packages: Iterable[str], paths: Iterable[Path] = ()) -> dict[str, str]:
    """For a process whose Numba is watched. Numba gets a cache of its own, since a cached function is not typed."""
    start_up = folder.absolute() / "start"
    start_up.mkdir(parents=True, exist_ok=True)
    (start_up / "sitecustomize.py").write_bytes((Path(__file__).parent / "recorder" / "start_up.py").read_bytes())
    path = [str(start_up), *map(str, paths), *filter(None, [os.environ.get("PYTHONPATH")])]
    return os.environ | {
        FOLDER: str(folder.absolute()),
        PACKAGES: ",".join(packages),
        "PYTHONPATH": os.pathsep.join(path),
        "PYTHONDONTWRITEBYTECODE": "1",
        "NUMBA_CACHE_DIR": str(folder.absolute() / "numba"),
        "NUMBA_DISABLE_JIT": "0",
    }


def record(
    command: Sequence[str], packages: Iterable[str], folder: Path, cwd: Path | None = None, **variables: str
) -> int:
    """Runs the command, with its output on stderr, and returns its status. `packages` are top-level names."""
    everything: Mapping[str, str] = environment(folder, packages) | variables
    try:
        return subprocess.run(command, cwd=cwd, env=everything, stdout=sys.__stderr__, check=False).returncode
    except OSError as problem:
        raise error(f"cannot run {command[0]}: {problem.strerror}", "give the command that runs your tests") from None
