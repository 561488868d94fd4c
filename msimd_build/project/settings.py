"""The `[tool.msimd]` table and the build-time variables, as data."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from msimd_build.errors import Location, Problem, UserError, nearest
from msimd_build.targets import Target, parse_target


@dataclass(frozen=True)
class Pattern:
    """A module's dotted name, or a glob."""

    text: str
    location: Location | None = None


@dataclass(frozen=True)
class Settings:
    backend: str | None = None
    """The build backend that `msimd_build.backend` wraps."""

    targets: tuple[Target, ...] = tuple(map(parse_target, ["x86-64-v3", "x86-64-v4", "armv8.2-a+dotprod+fullfp16"]))
    """Variants besides the baseline, of any architecture. MSIMD_BUILD_TARGETS replaces them."""

    baseline: tuple[Target, ...] = ()
    """The oldest CPU supported, for each architecture where that is not the floor."""

    kernels: tuple[Pattern, ...] | None = None
    """Narrows the discovery of kernel modules."""

    extensions: tuple[Pattern, ...] = ()
    """The existing extension modules to build per target."""

    fp_contract: bool = False
    """Lets the C compiler fuse multiply-adds."""

    select: str | None = None
    """`module:function`, which picks among the usable targets at import."""

    native: bool = False
    """Lets the loader use a variant that `msimd native` built."""

    width: int | None = None
    """MSIMD_BUILD_WIDTH: a forced number of lanes."""

    objects: Path | None = None
    """MSIMD_BUILD_OBJECTS: a folder of kernel objects to link in place of generating code."""

    location: Location | None = None
    """Where the table starts."""


def matching(patterns: Iterable[Pattern], names: Collection[str], kind: str) -> list[str]:
    """The names that any pattern matches, sorted. A pattern that matches none is an error."""
    found: set[str] = set()
    problems = []
    for pattern in patterns:
        matches = [name for name in names if fnmatchcase(name, pattern.text)]
        found.update(matches)
        if not matches:
            cause = f"{pattern.text!r} matches no {kind}"
            problems.append(Problem(cause, _alternatives(pattern.text, names, kind), pattern.location))
    if problems:
        raise UserError(*problems)
    return sorted(found)


def _alternatives(wanted: str, names: Collection[str], kind: str) -> str:
    if not names:
        return f"the project has no {kind}"
    unqualified = (name for name in sorted(names) if name.endswith(f".{wanted}"))
    close = next(unqualified, None) or nearest(wanted, names)
    listed = f"the project has {', '.join(sorted(names))}"
    return f"did you mean {close!r}? T{listed[1:]}" if close else listed
