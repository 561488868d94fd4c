"""Variants under meson-python. Meson builds once, and we then repeat each module's commands for every target.

So Cython and other generators run once, and no build step can run code for a CPU that the builder lacks.
"""

import itertools
import json
import os
import subprocess
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath
from typing import Any

from msimd_build.backends.wrapper import log
from msimd_build.backends.wrapper.archive import UnpackedWheel
from msimd_build.backends.wrapper.builder import Builder, Variants
from msimd_build.backends.wrapper.inner import Inner
from msimd_build.backends.wrapper.ninja import Edge, Graph, path_in
from msimd_build.backends.wrapper.rpaths import rpaths_of
from msimd_build.build import Build, Toolchain, find_toolchains
from msimd_build.build.commands import relocated
from msimd_build.build.execution import job_count
from msimd_build.build.flags import isa_flags, verify, without_float_mode, without_isa
from msimd_build.build.multiversion import flag_notes, variant_flags, variant_link_flags
from msimd_build.build.programs import failure
from msimd_build.errors import error
from msimd_build.targets import Target

_GUARD_IT = (
    "if the code needs {}, put that part behind #if, or raise `baseline` under [tool.msimd]; if it checks the CPU "
    "first, give its functions __attribute__((target(...))), or leave the module out of `extensions`"
)
_COLOUR = "-fdiagnostics-color=always"  # Ninja takes it off again where there is no terminal.
_OPTIONS_WITH_A_FILE = ("-o", "-MQ", "-MF", "-c")


def with_build_folder(inner: Inner, default: Path) -> tuple[Inner, Path]:
    """Left to itself, meson-python builds in a folder that it deletes."""
    stated = inner.config_settings or {}
    if folder := stated.get("build-dir") or stated.get("builddir"):
        return inner, Path(folder)
    return inner.configured({"build-dir": str(default)}), default


class MesonBuilder(Builder):
    def __init__(self, inner: Inner, work: Path) -> None:
        inner, folder = with_build_folder(inner, work / "meson")
        super().__init__(inner, work)
        self._folder = folder.resolve()

    def toolchains(self) -> tuple[Toolchain, ...]:
        """Meson's C compiler, with its flags, which may come from a cross file."""
        compiler = self._introspect("compilers")["host"].get("c")
        if compiler is None:
            return find_toolchains()
        options = {option["name"]: option["value"] for option in self._introspect("buildoptions")}
        return find_toolchains([*compiler["exelist"], *options["c_args"]], link_flags=options["c_link_args"])

    def variants(self, build: Build, wheel: UnpackedWheel, modules: Mapping[str, Path]) -> Variants:
        graph = Graph(self._folder)
        links = {name: self._link_of(graph, name, wheel.name_of(file)) for name, file in modules.items()}
        parts = {name: graph.parts_of(link) for name, link in links.items()}
        for name in links:
            log.note(*flag_notes(build, name, [word for part in parts[name] for word in part.words]))
        edges = list(dict.fromkeys(itertools.chain(*parts.values(), links.values())))
        packed = {links[name].output: file for name, file in modules.items()}
        replay = _Replay(build, self._folder, edges, packed)
        with ThreadPoolExecutor(job_count()) as pool:
            for kinds in (("c", "cpp"), ("archive",), ("link",)):
                jobs = [(edge, target) for edge in edges if edge.kind in kinds for target in reversed(build.targets)]
                list(pool.map(lambda job: replay.run(*job), jobs))
        return {
            name: {target: replay.counterpart(link.output, target) for target in build.targets}
            for name, link in links.items()
        }

    def _link_of(self, graph: Graph, module: str, file: str) -> Edge:
        for built, entry in self._introspect("install_plan").get("targets", {}).items():
            installed = PurePosixPath(*PurePosixPath(entry["destination"]).parts[1:])  # after {py_platlib}
            output = Path(built).resolve().relative_to(self._folder)
            if str(installed) == file and (link := graph.link_of(output.as_posix())):
                return link
        raise error(
            f"{module} cannot be built per target, since it is not an extension_module() that Meson links and installs",
            "leave it out of `extensions`",
            self.inner.settings.extensions[0].location,
        )

    def _introspect(self, topic: str) -> Any:
        return json.loads((self._folder / "meson-info" / f"intro-{topic}.json").read_bytes())


class _Replay:
    """Runs edges for any target. Each reads the counterparts of the others' outputs, and writes its own."""

    def __init__(self, build: Build, folder: Path, edges: Sequence[Edge], packed: Mapping[str, Path]) -> None:
        """`packed` has the wheel's copy of each link's output."""
        self._build, self._folder, self._packed = build, folder, packed
        self._toolchain = build.toolchains[0]  # meson-python builds for one architecture at a time.
        self._outputs = {edge.output for edge in edges if edge.kind != "link"}

    def counterpart(self, output: str, target: Target) -> Path:
        return self._build.folder("meson", target) / output

    def run(self, edge: Edge, target: Target) -> None:
        self.counterpart(edge.output, target).parent.mkdir(parents=True, exist_ok=True)
        for command in edge.commands:
            words = [self._redirected(word, edge, target) for word in command if word != _COLOUR]
            if edge.kind == "archive":
                self._run(words, f"{edge.output} cannot be made for {target}")
            elif edge.kind == "link":
                self._link(edge, target, words)
            else:
                self._compile(edge, target, words)

    def _redirected(self, word: str, edge: Edge, target: Target) -> str:
        path = path_in(word)
        if path in self._outputs or path in (edge.output, f"{edge.output}.d"):
            return word.removesuffix(path) + str(self.counterpart(path, target))
        return word

    def _compile(self, edge: Edge, target: Target, words: Sequence[str]) -> None:
        shared, own = _split(words)
        # A file's name reaches __FILE__ as a path from the build folder, which is in another place each time.
        source_folder = Path(os.path.relpath(Path.cwd().resolve(), self._folder))
        moved = [flag for folder in (Path.cwd(), source_folder, self._folder) for flag in relocated(folder)]
        command = [*without_isa(shared, self._toolchain), *moved, *variant_flags(self._build, target, debug=False)]
        verify(_for_probe(command), self._toolchain, target, edge.kind)
        replaced = " ".join(isa_flags(dict.fromkeys(shared), self._toolchain))
        remedy = _GUARD_IT.format(replaced) if replaced else ""
        self._run([*command, *own], f"{Path(edge.source).name} does not compile for {target}", remedy)

    def _link(self, edge: Edge, target: Target, words: Sequence[str]) -> None:
        words = without_float_mode(without_isa(words, self._toolchain))
        # The command has run paths for the build folder. meson-python has changed them in the wheel's copy.
        if (rpaths := rpaths_of(self._packed[edge.output])) is not None:
            words = [word for word in words if not word.startswith("-Wl,-rpath,")]
            words += [word for folder in rpaths for word in ("-Xlinker", "-rpath", "-Xlinker", folder)]
        ours = variant_link_flags(self._build, target, debug=False)
        self._run([*words, *ours], f"{Path(edge.output).name} does not link for {target}")

    def _run(self, command: Sequence[str], what: str, remedy: str = "") -> None:
        result = subprocess.run(command, cwd=self._folder, capture_output=True, text=True, errors="replace")
        if result.returncode:
            raise failure(what, result, remedy)


def _split(command: Sequence[str]) -> tuple[list[str], list[str]]:
    """The compiler with its flags, and the words about this one file."""
    shared: list[str] = []
    own: list[str] = []
    for before, word in itertools.pairwise(["", *command]):
        is_own = word == "-MD" or word in _OPTIONS_WITH_A_FILE or before in _OPTIONS_WITH_A_FILE
        (own if is_own else shared).append(word)
    return shared, own


def _for_probe(command: Sequence[str]) -> list[str]:
    """Less the headers, which are named from the build folder. Modules with the same flags then share one check."""
    pairs = itertools.pairwise(["", *command])
    return [word for before, word in pairs if not (word.startswith("-I") or "-include" in (before, word))]
