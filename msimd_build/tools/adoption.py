"""Works out which lines an existing project needs in order to use msimd-build. `write_changes` adds them."""

import codecs
import contextlib
import copy
import json
import os
import re
import shutil
import signal
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msimd_build.backends.wrapper.sources import likely_kernels
from msimd_build.build.delivery import replacing
from msimd_build.build.toolchain import OLDEST_PYTHON
from msimd_build.errors import UserError, error
from msimd_build.project import Settings, read_settings
from msimd_build.project.build_system import (
    MATURIN,
    MESON,
    SCIKIT_BUILD,
    SETUPTOOLS,
    WRAPPED,
    WRAPPER,
    distribution_of,
    finds_us_itself,
)
from msimd_build.project.toml_editing import TomlText
from msimd_build.project.toml_file import TomlFile

_US, _POETRY = "msimd-build", "poetry-core"
_SYSTEM, _TABLE = ("build-system",), ("tool", "msimd")
_FIND_PACKAGE = "find_package(msimd CONFIG REQUIRED)"


@dataclass(frozen=True)
class Change:
    path: Path
    old: bytes
    new: bytes


def plan_adoption(project: Path, new_kernels: Sequence[str] = ()) -> tuple[list[Change], list[str]]:
    """The changes, and what is left for the maintainer to do. `new_kernels` are modules that are about to have some."""
    pyproject = project / "pyproject.toml"
    if not any((project / name).is_file() for name in ("pyproject.toml", "setup.py", "setup.cfg")):
        raise error(f"there is no pyproject.toml or setup.py in {project.absolute()}", "name your project's folder")
    content = TomlFile(pyproject).content if pyproject.is_file() else {}
    settings = read_settings(pyproject) or Settings()
    backend = _backend(content, settings, pyproject)
    has_kernels = bool(new_kernels or likely_kernels(project, settings))
    # Multiplying extensions often does not pay, so that is turned on only where there is nothing else to build.
    multiplies = not has_kernels and not settings.location and _has_extensions(project, backend, content)

    requirement = f"{_US}[kernels]" if backend == SCIKIT_BUILD and has_kernels else _US
    changes = [_pyproject_change(pyproject, content, backend, requirement, multiplies, new_kernels)]
    advice = []
    if backend == SCIKIT_BUILD:
        folder = project / content.get("tool", {}).get("scikit-build", {}).get("cmake", {}).get("source-dir", "")
        lists = folder / "CMakeLists.txt"
        if has_kernels:
            changes.append(_cmake_change(lists))
        elif b"msimd" not in lists.read_bytes():
            advice.append(
                f"in {lists}, put {_FIND_PACKAGE} and msimd_multiversion(<target> DESTINATION <package>) in place of "
                "a module's install(TARGETS) line"
            )
    elif not (has_kernels or multiplies or settings.extensions):
        advice.append("write a module that imports from msimd_build.lang: until then there is nothing to build")
    changes = [change for change in changes if change.new != change.old]
    if changes and (older := _older_python(content)):
        oldest = "{}.{}".format(*OLDEST_PYTHON)
        advice.append(f"the project allows Python {older}, but {_US} and its wheels need {oldest}: raise that bound")
    if changes:
        advice.append(f"{_US} is not on PyPI, so build with --find-links, or PIP_FIND_LINKS, set to its wheel's folder")
    return changes, advice


def write_changes(changes: list[Change]) -> None:
    """Writes every file before it replaces any, and then lets no interrupt stop it. A symbolic link stays one."""
    with contextlib.ExitStack() as restoring, contextlib.ExitStack() as stack:
        for change in changes:
            path = change.path.resolve()
            if path.exists() and not os.access(path, os.W_OK):
                raise error(f"{change.path} is read-only", "make it writable")
            if (path.read_bytes() if path.exists() else b"") != change.old:
                raise error(f"{change.path} has been edited meanwhile, so nothing was changed", "run this again")
            temporary = stack.enter_context(replacing(path))
            temporary.write_bytes(change.new)
            if path.exists():
                shutil.copymode(path, temporary)
        for number in (signal.SIGINT, signal.SIGTERM):
            restoring.callback(signal.signal, number, signal.signal(number, signal.SIG_IGN))


def _older_python(content: dict[str, Any]) -> str | None:
    """The project's lower bound, if it is below ours."""
    poetry = content.get("tool", {}).get("poetry", {}).get("dependencies", {})
    stated = content.get("project", {}).get("requires-python") or poetry.get("python")
    bound = re.search(r"[>^~]=?\s*(\d+)\.(\d+)", str(stated))
    return f"{bound[1]}.{bound[2]}" if bound and (int(bound[1]), int(bound[2])) < OLDEST_PYTHON else None


def _backend(content: dict[str, Any], settings: Settings, pyproject: Path) -> str:
    """The one that does the building, whether or not it is wrapped yet."""
    system = content.get("build-system", {})
    if not system and "name" in content.get("tool", {}).get("poetry", {}):
        return WRAPPED[_POETRY]  # `poetry build` needs no [build-system], and setuptools cannot read this metadata.
    requires = system.get("requires", []) if isinstance(system, dict) else None
    if not isinstance(requires, list) or not all(isinstance(each, str) for each in requires):
        raise _at_build_system(pyproject, "[build-system] needs `requires`, a list of strings", "mend it first")
    if "backend-path" in system:
        remedy = f"a frontend would look for {WRAPPER} there too, so install that backend as a package"
        raise _at_build_system(pyproject, "a backend in `backend-path` cannot be wrapped", remedy)
    backend = str(system.get("build-backend", SETUPTOOLS))
    if backend != WRAPPER:
        return backend
    if settings.backend is None:
        remedy = "put back the project's own `build-backend`, and run this again"
        raise _at_build_system(pyproject, f"nothing says which backend {WRAPPER} wraps", remedy)
    return settings.backend


def _at_build_system(pyproject: Path, cause: str, remedy: str) -> UserError:
    return error(cause, remedy, TomlFile(pyproject).locate("build-system"))


def _has_extensions(project: Path, backend: str, content: dict[str, Any]) -> bool:
    tools = content.get("tool", {})
    if backend == MATURIN:
        return str(tools.get("maturin", {}).get("bindings", "pyo3")).startswith("pyo3")
    if backend == MESON:
        return any(b"extension_module" in path.read_bytes() for path in project.rglob("meson.build"))
    script = project / "setup.py"
    is_in_script = script.is_file() and b"ext_modules" in script.read_bytes()
    return backend.startswith(SETUPTOOLS) and (is_in_script or "ext-modules" in tools.get("setuptools", {}))


def _pyproject_change(
    path: Path, content: dict[str, Any], backend: str, requirement: str, multiplies: bool, new_kernels: Sequence[str]
) -> Change:
    """Makes each change to the text and to its parsed content, which must then agree."""
    old = path.read_bytes() if path.is_file() else b""
    text, wanted = TomlText(old.decode("utf-8-sig")), copy.deepcopy(content)
    system = wanted.setdefault("build-system", {})

    def add(table: tuple[str, ...], parsed: dict[str, Any], values: dict[str, Any]) -> None:
        text.add_to_table(table, [f"{key} = {json.dumps(value)}" for key, value in values.items()])
        parsed.update(values)

    if "requires" not in system:
        add(_SYSTEM, system, {"requires": [_POETRY if backend == WRAPPED[_POETRY] else "setuptools>=77", requirement]})
    elif _US not in map(distribution_of, system["requires"]):
        text.append_string((*_SYSTEM, "requires"), requirement)
        system["requires"].append(requirement)

    table = wanted.setdefault("tool", {}).setdefault("msimd", {})
    new: dict[str, Any] = {}
    if not finds_us_itself(backend):
        if "build-backend" not in system:
            add(_SYSTEM, system, {"build-backend": WRAPPER})
        text.replace_string((*_SYSTEM, "build-backend"), WRAPPER)
        system["build-backend"] = WRAPPER
        new |= {} if "backend" in table else {"backend": backend}
    new |= {"extensions": ["*"]} if multiplies else {}
    if new or "msimd" not in content.get("tool", {}):
        add(_TABLE, table, new)

    # setuptools would ship the modules of a package that is not listed as data, and they would not be built.
    listed = wanted["tool"].get("setuptools", {}).get("packages")
    for package in sorted({name.rpartition(".")[0] for name in new_kernels}) if isinstance(listed, list) else ():
        if package not in listed and package.partition(".")[0] in listed:
            text.append_string(("tool", "setuptools", "packages"), package)
            listed.append(package)

    if _parsed(text.text) != wanted:
        lines = ["[build-system]", *_assignments(system), "[tool.msimd]", *_assignments(table)]
        remedy = "\n    ".join(["make it say this:", *lines])
        raise error(f"{path} has inline tables, dotted keys or an empty list where the lines belong", remedy)
    return Change(path, old, (codecs.BOM_UTF8 if old.startswith(codecs.BOM_UTF8) else b"") + text.text.encode())


def _assignments(values: dict[str, Any]) -> list[str]:
    return [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in values.items()]


def _parsed(text: str) -> dict[str, Any] | None:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return None


def _cmake_change(path: Path) -> Change:
    old = path.read_bytes()
    calls = {rb"find_package\s*\(\s*msimd": _FIND_PACKAGE, rb"msimd_add_kernels\s*\(": "msimd_add_kernels()"}
    lines = [line.encode() for call, line in calls.items() if not re.search(rb"(?im)^[^#\n]*" + call, old)]
    newline = b"\r\n" if b"\r\n" in old else b"\n"
    opening = b"" if old.endswith(b"\n") else newline
    return Change(path, old, old + opening + newline.join([b"", *lines, b""]) if lines else old)
