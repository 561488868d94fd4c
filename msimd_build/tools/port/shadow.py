"""A copy of the project's packages in which edits are tried, so that the project itself is not touched."""

import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from msimd_build.compiler.interface import KernelSource
from msimd_build.tools.port.drafts import Draft
from msimd_build.tools.port.editing import Edition, Editor
from msimd_build.tools.port.leftovers import unused_globals
from msimd_build.tools.port.sources import Source, Sources


class Shadow:
    def __init__(self, sources: Sources, drafts: Sequence[Draft], work: Path) -> None:
        self._sources, self._drafts, self._top, self._cache = sources, drafts, work / "shadow", work / "cache"
        self._editors = {source: Editor(source, sources) for source in sources.shipped.values()}
        self._made: dict[Source, tuple[object, Edition]] = {}
        self.editions: dict[Source, Edition] = {}
        # The packages as the command found them, which may have files that a build made.
        found = {
            each.key.module.partition(".")[0]: top_of(each.source.name, Path(each.function.file)) for each in drafts
        }
        self.original_path = list(dict.fromkeys(found.values()))
        for package, top in found.items():
            if (top / package).is_dir():
                ignored = shutil.ignore_patterns("__pycache__", "_msimd_kernels.*")
                shutil.copytree(top / package, self._top / package, ignore=ignored, ignore_dangling_symlinks=True)
        for source in sources.shipped.values():
            self._write(source, source.data)

    def can_edit(self, source: Source) -> bool:
        return self._editors[source].is_faithful

    def path(self, source: Source) -> Path:
        return self._top.joinpath(*source.name.split(".")).with_suffix(".py")

    def kernel_source(self, source: Source) -> KernelSource:
        return KernelSource(source.name, self.path(source))

    @property
    def by_path(self) -> dict[Path, Edition]:
        return {self.path(source): edition for source, edition in self.editions.items()}

    @property
    def texts(self) -> dict[Source, str]:
        """Those that differ from the project's."""
        return {source: each.text for source, each in self.editions.items() if each.text != source.text}

    def environment(self, is_edited: bool = True) -> dict[str, str]:
        path = [*([self._top] if is_edited else []), *self.original_path, *filter(None, [os.environ.get("PYTHONPATH")])]
        inherited = {name: value for name, value in os.environ.items() if name != "MSIMD_INTERPRET"}
        return inherited | {
            "PYTHONPATH": os.pathsep.join(map(str, path)),
            "PYTHONDONTWRITEBYTECODE": "1",
            "MSIMD_CACHE_DIR": str(self._cache),
            "NUMBA_CACHE_DIR": str(self._cache.with_name("numba")),
        }

    def update(self, tidies: bool = False) -> None:
        """Writes the drafts as they now are."""
        before = self.editions
        self._edit({})
        if tidies:
            self._edit(unused_globals(self._sources, self.texts, self._drafts))
        for source in {*before, *self.editions}:
            text = self.editions[source].text if source in self.editions else source.text
            self._write(source, text.encode(source.encoding))

    def _edit(self, unused: Mapping[Source, set[str]]) -> None:
        reached = {each for draft in self._drafts if not draft.reason for each in draft.reach()}
        self.editions = {}
        for source in dict.fromkeys([*(each.source for each in self._drafts), *unused]):
            own = (each for each in self._drafts if each.source is source and each in reached)
            drafts = [each for each in own if each.node]
            if (drafts or source in unused) and self.can_edit(source):
                state = [(each, each.version) for draft in drafts for each in draft.reach()], unused.get(source)
                if source not in self._made or self._made[source][0] != state:
                    self._made[source] = state, self._editors[source].edition(drafts, unused.get(source, ()))
                self.editions[source] = self._made[source][1]

    def _write(self, source: Source, data: bytes) -> None:
        path = self.path(source)
        if not path.is_file() or path.read_bytes() != data:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)  # It may be read-only.
            path.write_bytes(data)


def top_of(module: str, path: Path) -> Path:
    """The folder that Python imports it from."""
    return path.parents[module.count(".")]
