"""Turns each compilation and link that setuptools asks for into one per target.

The project's own `build_extension` thus runs once, and so do Cython and whatever else generates sources.
"""

import contextlib
import inspect
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from distutils.ccompiler import CCompiler
from pathlib import Path
from typing import Any, TypeVar

from setuptools import Extension
from setuptools.errors import CCompilerError, CompileError

from msimd_build.backends.setuptools.late_flags import LateFlags
from msimd_build.backends.setuptools.pending_loader import PendingLoader
from msimd_build.backends.setuptools.reporting import note
from msimd_build.backends.setuptools.toolchains import Compiler
from msimd_build.build import Build
from msimd_build.build.commands import relocated
from msimd_build.build.execution import job_count
from msimd_build.build.flags import isa_flags, verify, without_float_mode, without_isa
from msimd_build.build.multiversion import (
    flag_notes,
    variant_flags,
    variant_link_flags,
    with_own_isa,
)
from msimd_build.build.toolchain import Command, arch_flags, with_arch
from msimd_build.errors import UserError
from msimd_build.targets import Target

Result = TypeVar("Result")
Arguments = dict[str, Any]
Hook = Callable[[Callable[..., Any], Arguments], Any]

_COMPILERS = ("compiler_so", "compiler_so_cxx", "compile_options")
_LINKERS = ("linker_so", "linker_so_cxx", "compiler_cxx")
_GUARD_IT = (
    "\n  help: if the code needs {}, put that part behind #if, or raise `baseline` under [tool.msimd]; if it checks "
    "the CPU first, give its functions __attribute__((target(...)))"
)


class FanOut:
    """For one extension, or one project's static libraries."""

    def __init__(
        self,
        build: Build,
        name: str,
        compiler: Compiler,
        extension: Extension | None = None,
        output: Path | None = None,
        libraries: "FanOut | None" = None,
        editable_sources: Sequence[str] | None = None,
    ) -> None:
        self.pending: PendingLoader | None = None  # once the extension is linked
        self._build, self._name, self._compiler = build, name, compiler
        self._extension, self._output, self._editable_sources = extension, output, editable_sources
        # What each target has in place of a file that setuptools believes it made.
        self._counterparts: dict[tuple[Target, str], str] = dict(libraries._counterparts) if libraries else {}
        self._library_folders: dict[Target, list[str]] = dict(libraries._library_folders) if libraries else {}
        self._compilations = 0
        self._replaced: list[str] = []  # the ISA flags that the sources last compiled did not get
        self._noted: set[str] = set()

    @contextlib.contextmanager
    def intercepting(self) -> Iterator[None]:
        hooks: dict[str, Hook] = {
            "compile": self._compile,
            "create_static_lib": self._archive,
            "link_shared_object": self._link,
        }
        with _setting(self._compiler, {name: self._hooked(name, hook) for name, hook in hooks.items()}):
            yield

    def _hooked(self, name: str, hook: Hook) -> Callable[..., Any]:
        original = getattr(self._compiler, name)
        names = [*inspect.signature(getattr(CCompiler, name)).parameters][1:]
        return lambda *args, **kwargs: hook(original, dict(zip(names, args, strict=False)) | kwargs)

    def _compile(self, original: Callable[..., list[str]], arguments: Arguments) -> list[str]:
        sources = [os.fspath(source) for source in arguments["sources"]]
        given = [*(arguments.get("extra_preargs") or ()), *(arguments.get("extra_postargs") or ())]
        own = self._guarded_flags(sources, given)
        standing = [flag for name in _COMPILERS for flag in getattr(self._compiler, name, ())]
        others = [flag for flag in (*standing, *given) if flag not in own]
        self._note(flag_notes(self._build, self._name, others))
        self._replaced = isa_flags(dict.fromkeys(others), self._build.toolchains[0])

        late = LateFlags(self._build.toolchains[0], sources, overridden=())
        objects = self._compile_targets(original, arguments, own, late)
        if self._is_whole(sources) and (everywhere := late.on_every_file()):  # which no check of the CPU can guard
            late = LateFlags(self._build.toolchains[0], sources, overridden=everywhere)
            objects = self._compile_targets(original, arguments, own, late)
        self._note(flag_notes(self._build, self._name, sorted(late.dropped)))
        for source, flags in late.kept.items():
            if kept := " ".join(dict.fromkeys([*own, *flags])):
                self._note([f"{self._name}: {kept} stays on {source}, which must check the CPU first"])

        baseline = objects[self._build.targets[-1]]
        expected = self._compiler.object_filenames(sources, output_dir=arguments.get("output_dir") or "")
        for target, files in objects.items():
            for names in (baseline, expected):
                self._counterparts |= {(target, _key(name)): file for name, file in zip(names, files, strict=False)}
        return list(baseline)

    def _compile_targets(
        self, original: Callable[..., list[str]], arguments: Arguments, own: list[str], late: LateFlags
    ) -> dict[Target, list[str]]:
        sources = [os.fspath(source) for source in arguments["sources"]]
        self._compilations += 1
        # An object's path repeats its source's, so ../a.c would climb out of its target's folder.
        depth = max((Path(source).parts.count("..") for source in sources), default=0)

        def compile_for(target: Target) -> list[str]:
            folder = self._build.folder(self._name, target) / str(self._compilations)
            ours = variant_flags(self._build, target, debug=bool(arguments.get("debug")))
            late.expect(folder, with_own_isa(ours, ours, own))
            changes = {
                "output_dir": str(folder.joinpath(*["up"] * depth)),
                "extra_preargs": self._cleaned(arguments.get("extra_preargs") or []),
                "extra_postargs": list(with_own_isa(self._last_flags(target, sources, ours, arguments), ours, own)),
            }
            return original(**arguments | changes)

        # Compiler.call is the newer name of Compiler.spawn, which then only leads to it.
        name = "call" if hasattr(self._compiler, "call") else "spawn"
        run = getattr(self._compiler, name)
        watched: dict[str, object] = {name: lambda command, **options: run(late.corrected(command), **options)}
        with self._cleaned_commands(_COMPILERS, self._cleaned), _setting(self._compiler, watched):
            return self._for_each_target(compile_for, "compile")

    def _is_whole(self, sources: list[str]) -> bool:
        return self._extension is None or len(sources) >= len([*self._extension.sources])

    def _guarded_flags(self, sources: list[str], flags: list[str]) -> list[str]:
        """ISA flags on only some of an extension's files are the project's own dispatch."""
        if self._extension is None or self._is_whole(sources):
            return []
        own = [each for each in isa_flags(flags, self._build.toolchains[0]) if "native" not in each]
        return [each for each in own if each not in (self._extension.extra_compile_args or ())]

    def _last_flags(self, target: Target, sources: list[str], ours: Command, arguments: Arguments) -> list[str]:
        toolchain, debug = self._build.toolchain_for(target), bool(arguments.get("debug"))
        includes = [*(arguments.get("include_dirs") or ()), *self._compiler.include_dirs]
        flags = [*self._cleaned(arguments.get("extra_postargs") or []), *arch_flags(toolchain), *ours]
        if not toolchain.msvc_syntax:
            folders = [*(Path(folder) for folder in includes if Path(folder).is_absolute()), Path.cwd()]
            flags += [] if debug else [flag for folder in folders for flag in relocated(folder)]
        for language in {self._compiler.detect_language([source]) for source in sources} & {"c", "c++"}:
            command = getattr(self._compiler, "compiler_so_cxx" if language == "c++" else "compiler_so", toolchain.cc)
            stated = (*command, *(arguments.get("extra_preargs") or ()), *flags)
            if not (debug or toolchain.msvc_syntax or any(flag.startswith("-O") for flag in stated)):
                flags.append("-O3")  # CFLAGS has displaced Python's own, and unoptimised variants are of no use.
            probe = [*command, *(f"-I{folder}" for folder in includes), *flags]
            verify(probe, toolchain, target, "cpp" if language == "c++" else "c")
        return flags

    def _archive(self, original: Callable[..., None], arguments: Arguments) -> None:
        name = arguments["output_libname"]
        expected = self._compiler.library_filename(name, output_dir=arguments.get("output_dir") or "")
        for target in self._build.targets:
            folder = str(self._build.folder(self._name, target))
            original(**arguments | {"objects": self._for(target, arguments["objects"]), "output_dir": folder})
            self._counterparts[target, _key(expected)] = self._compiler.library_filename(name, output_dir=folder)
            self._library_folders[target] = [*dict.fromkeys([folder, *self._library_folders.get(target, ())])]

    def _link(self, original: Callable[..., None], arguments: Arguments) -> None:
        output = Path(arguments.get("output_dir") or "", arguments["output_filename"])
        if self._output is None or _key(output) != _key(self._output):
            return original(**arguments)

        def cleaned(flags: Sequence[str]) -> list[str]:
            return list(without_float_mode(self._cleaned(flags)))

        def link_for(target: Target) -> Path:
            path = self._build.folder(self._name, target) / output.name
            changes = {
                "objects": self._for(target, arguments["objects"]),
                "output_filename": str(path),
                "output_dir": None,
                "library_dirs": [*self._library_folders.get(target, ()), *(arguments.get("library_dirs") or ())],
                "extra_preargs": cleaned(arguments.get("extra_preargs") or []),
                "extra_postargs": [
                    *self._for(target, cleaned(arguments.get("extra_postargs") or [])),
                    *variant_link_flags(self._build, target, debug=bool(arguments.get("debug"))),
                ],
            }
            original(**arguments | changes)
            return path

        with self._cleaned_commands(_LINKERS, cleaned):
            linked = self._for_each_target(link_for, "link")
        self.pending = PendingLoader(self._build, self._name, linked, output, self._editable_sources)

    def _for(self, target: Target, files: Sequence[str]) -> list[str]:
        return [self._counterparts.get((target, _key(file)), file) for file in files]

    def _cleaned(self, flags: Sequence[str]) -> list[str]:
        return list(with_arch(without_isa(flags, self._build.toolchains[0]), None))

    def _cleaned_commands(
        self, names: Sequence[str], clean: Callable[[Sequence[str]], list[str]]
    ) -> contextlib.AbstractContextManager[None]:
        commands = {name: getattr(self._compiler, name, None) for name in names}
        return _setting(self._compiler, {name: clean(command) for name, command in commands.items() if command})

    def _for_each_target(self, action: Callable[[Target], Result], verb: str) -> dict[Target, Result]:
        """Failures keep setuptools' own types, which optional extensions and projects' probes catch."""

        def attempt(target: Target) -> Result:
            try:
                return action(target)
            except CCompilerError as problem:
                remedy = _GUARD_IT.format(" ".join(self._replaced)) if self._replaced and verb == "compile" else ""
                raise type(problem)(f"{self._name} does not {verb} for {target}: {problem}{remedy}") from None
            except UserError as mistake:
                raise CompileError(str(mistake).removeprefix("error: ")) from None

        targets = self._build.targets[::-1]
        with ThreadPoolExecutor(job_count()) as pool:
            return dict(zip(targets, pool.map(attempt, targets), strict=True))

    def _note(self, notes: Sequence[str]) -> None:
        note(*(text for text in notes if text not in self._noted))
        self._noted.update(notes)


def _key(path: str | Path) -> str:
    return os.path.normcase(Path(path).resolve())


@contextlib.contextmanager
def _setting(owner: object, values: dict[str, object]) -> Iterator[None]:
    saved = {name: value for name, value in vars(owner).items() if name in values}
    vars(owner).update(values)
    try:
        yield
    finally:
        for name in values:
            del vars(owner)[name]
        vars(owner).update(saved)
