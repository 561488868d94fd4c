"""Fills `Settings` from pyproject.toml and the environment, and reports every mistake at its place."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from msimd_build.errors import Location, Problem, UserError, error, nearest
from msimd_build.project.settings import Pattern, Settings
from msimd_build.project.toml_file import TomlFile
from msimd_build.targets import WIDTHS, Target, host_target, parse_target

_MISSPELT_TABLE = re.compile(r"msimd([-_]?build)?", re.IGNORECASE)
MAX_ITEMS = 256


def read_settings(pyproject: Path) -> Settings | None:
    """None if the project has no `[tool.msimd]` table."""
    if not pyproject.is_file():
        return None
    file = TomlFile(pyproject)
    tools = file.content.get("tool", {})
    table = tools.get("msimd") if isinstance(tools, dict) else None
    if table is None:
        for path in _misspelt_tables(file.content):
            cause = f"msimd-build does not read [{'.'.join(path)}]"
            raise error(cause, "call the table [tool.msimd]", file.locate(path[-1]))
        return None
    location = file.locate("msimd")
    if not isinstance(table, dict):
        raise error("tool.msimd must be a table", "start it with the line [tool.msimd]", location)
    fields: dict[str, Any] = {}
    problems: list[Problem] = []
    for key, value in table.items():
        try:
            fields[key.replace("-", "_")] = _Entry(file, key, value).read()
        except UserError as mistake:
            problems += mistake.problems
    if problems:
        raise UserError(*problems)
    return with_environment(Settings(location=location, **fields))


def _misspelt_tables(content: dict[str, Any]) -> Iterator[tuple[str, ...]]:
    """A name that is only near ours may be another tool's, so it counts only if the table's keys are ours too."""
    parents = {(name,): table for name, table in content.items() if nearest(name.lower(), ["tool"])}
    for path, parent in ({(): content} | parents).items():
        for name, table in parent.items() if isinstance(parent, dict) else ():
            has_our_keys = isinstance(table, dict) and table.keys() <= _READERS.keys()
            if _MISSPELT_TABLE.fullmatch(name) or (has_our_keys and nearest(name.lower(), ["msimd"])):
                yield (*path, name)


def with_environment(settings: Settings) -> Settings:
    """Applies the MSIMD_BUILD_ variables. An empty one counts as unset."""
    if names := _variable("TARGETS"):
        try:
            settings = replace(settings, targets=tuple(requested_targets(names)))
        except UserError as mistake:
            problem = mistake.problems[0]
            raise error(f"MSIMD_BUILD_TARGETS: {problem.cause}", problem.remedy) from None
    if width := _variable("WIDTH"):
        if width not in map(str, WIDTHS):
            raise error(f"MSIMD_BUILD_WIDTH is {width!r}", f"use a power of two up to {WIDTHS[-1]}")
        settings = replace(settings, width=int(width))
    if objects := _variable("OBJECTS"):
        settings = replace(settings, objects=Path(objects).absolute())
    return settings


def _variable(name: str) -> str:
    return os.environ.get(f"MSIMD_BUILD_{name}", "").strip()


def requested_targets(names: str, baseline: Sequence[Target] = ()) -> list[Target]:
    """Of a list with commas, in a variable or an option. It may also say `native` and `baseline`."""
    targets: list[Target] = []
    for name in filter(None, map(str.strip, names.split(","))):
        if name.lower() == "baseline":
            targets += baseline
            continue
        try:
            targets.append(host_target() if name.lower() == "native" else parse_target(name))
        except UserError as mistake:
            if close := nearest(name.lower(), ["baseline", "native"]):
                raise error(mistake.problems[0].cause, f"did you mean {close!r}?") from None
            raise
    return targets


class _Entry:
    """One key of the table, with a method for each kind of value."""

    def __init__(self, file: TomlFile, key: str, value: object) -> None:
        self._file, self._key, self._value = file, key, value

    def read(self) -> object:
        if self._key not in _READERS:
            close = nearest(self._key.lower(), _READERS)
            remedy = f"did you mean {close!r}?" if close else f"the keys are {', '.join(_READERS)}"
            raise error(f"[tool.msimd] has no key {self._key!r}", remedy, self._place())
        return _READERS[self._key](self)

    def flag(self) -> bool:
        if not isinstance(self._value, bool):
            raise self._wrong_type("true or false", "true")
        return self._value

    def targets(self) -> tuple[Target, ...]:
        return tuple(map(self._target, self._strings("x86-64-v3")))

    def baseline(self) -> tuple[Target, ...]:
        by_architecture: dict[str, Target] = {}
        for name in [self._value] if isinstance(self._value, str) else self._strings("x86-64-v2"):
            target = self._target(name)
            if (first := by_architecture.setdefault(target.arch, target)) != target:
                cause = f"{first.name} and {target.name} are both baselines for {target.arch}"
                raise error(cause, "keep one for each architecture", self._place(name))
        return tuple(by_architecture.values())

    def patterns(self) -> tuple[Pattern, ...]:
        return tuple(Pattern(text.strip(), self._place(text)) for text in self._strings("pkg.module"))

    def function(self) -> str:
        module, _, function = str(self._value).partition(":")
        if not all(part.isidentifier() for part in [*module.split("."), function]):
            raise self._wrong_type("a module and a function in it", '"pkg._cpu:choose"')
        return str(self._value)

    def backend(self) -> str:
        if not isinstance(self._value, str) or not re.fullmatch(r"[\w-]+(\.[\w-]+)*(:[\w.]+)?", self._value):
            raise self._wrong_type("the name of a build backend", '"hatchling.build"')
        return self._value

    def _strings(self, example: str) -> list[str]:
        if not isinstance(self._value, list) or not all(isinstance(item, str) for item in self._value):
            raise self._wrong_type(
                "a list of strings", f'["{self._value if isinstance(self._value, str) else example}"]'
            )
        if len(self._value) > MAX_ITEMS:
            raise error(f"{self._key} has more than {MAX_ITEMS} items", "shorten the list", self._place())
        return self._value

    def _target(self, name: str) -> Target:
        try:
            return parse_target(name)
        except UserError as mistake:
            raise UserError(*(replace(problem, location=self._place(name)) for problem in mistake.problems)) from None

    def _wrong_type(self, wanted: str, example: str) -> UserError:
        return error(f"{self._key} must be {wanted}", f"write it like this: {self._key} = {example}", self._place())

    def _place(self, value: str | None = None) -> Location:
        return self._file.locate("msimd", self._key, value)


_READERS: dict[str, Callable[[_Entry], object]] = {
    "targets": _Entry.targets,
    "baseline": _Entry.baseline,
    "kernels": _Entry.patterns,
    "extensions": _Entry.patterns,
    "fp-contract": _Entry.flag,
    "select": _Entry.function,
    "native": _Entry.flag,
    "backend": _Entry.backend,
}
