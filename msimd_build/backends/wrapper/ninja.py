"""The commands of a finished Meson build, as Ninja lists them."""

import itertools
import json
import os
import shlex
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from msimd_build.build.programs import failure
from msimd_build.build.toolchain import Command

Kind = Literal["c", "cpp", "header", "archive", "link"]

# Meson's names for its rules. Those for programs that only the build runs end in _FOR_BUILD, and so are not here.
_RULES: dict[Kind, tuple[str, ...]] = {
    "c": ("c_COMPILER",),
    "cpp": ("cpp_COMPILER",),
    "header": ("c_PCH", "cpp_PCH"),
    "archive": ("STATIC_LINKER",),
    "link": ("c_LINKER", "cpp_LINKER", "fortran_LINKER", "objc_LINKER", "objcpp_LINKER"),
}


@dataclass(frozen=True)
class Edge:
    """How one file is made. Paths are from the build folder."""

    kind: Kind
    output: str
    source: str  # its first input
    commands: tuple[Command, ...]

    @property
    def words(self) -> Iterator[str]:
        return itertools.chain(*self.commands)


class Graph:
    def __init__(self, folder: Path) -> None:
        edges = [edge for kind in _RULES for edge in _read(folder, kind)]
        headers = {edge.output: edge.source for edge in edges if edge.kind == "header"}
        self._edges = {edge.output: _with_header_text(edge, headers) for edge in edges if edge.kind != "header"}

    def link_of(self, output: str) -> Edge | None:
        edge = self._edges.get(output)
        return edge if edge and edge.kind == "link" else None

    def parts_of(self, edge: Edge) -> list[Edge]:
        """The C and C++ objects and the static libraries that go into it, each after its own parts."""
        named = (self._edges.get(path_in(word)) for word in edge.words)
        parts = dict.fromkeys(part for part in named if part and part != edge and part.kind != "link")
        return list(dict.fromkeys(each for part in parts for each in (*self.parts_of(part), part)))


def path_in(word: str) -> str:
    """The linker may be given a file as in `-Wl,-force_load,FILE`."""
    return word.rpartition(",")[2] if word.startswith("-Wl,") else word


def _with_header_text(edge: Edge, precompiled: Mapping[str, str]) -> Edge:
    """A precompiled header suits only the flags that it was made with, so this includes its source instead."""
    if edge.kind not in ("c", "cpp"):
        return edge
    folder, (command,) = edge.output.rpartition("/")[0], edge.commands
    words = [word for word in command if word != "-fpch-preprocess"]
    for index, (option, file) in enumerate(itertools.pairwise(words)):
        # GCC is given the header's name, and finds the .gch file beside the object.
        output = {"-include-pch": file, "-include": f"{folder}/{file}.gch"}.get(option, "")
        if output in precompiled:
            words[index : index + 2] = "-include", precompiled[output]
    return replace(edge, commands=(tuple(words),))


def _read(folder: Path, kind: Kind) -> Iterator[Edge]:
    ninja = os.environ.get("NINJA") or shutil.which("ninja") or "ninja-build"
    rules = [name for rule in _RULES[kind] for name in (rule, f"{rule}_RSP")]  # -x puts response files' words in place.
    result = subprocess.run([ninja, "-t", "compdb", "-x", *rules], cwd=folder, capture_output=True, text=True)
    if result.returncode:
        raise failure("Ninja does not list the build's commands", result, "name Ninja 1.9 or later in NINJA")
    for entry in json.loads(result.stdout):
        groups = itertools.groupby(shlex.split(entry["command"]), key=lambda word: word == "&&")
        commands = tuple(tuple(words) for is_separator, words in groups if not is_separator)
        yield Edge(kind, entry["output"], entry["file"], commands)
