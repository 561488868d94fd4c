"""A project that wraps the compiler's `_compile` may add ISA flags behind ours, or drop ours. Only commands show it."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

from msimd_build.build import Toolchain
from msimd_build.build.flags import isa_flags
from msimd_build.build.multiversion import with_own_isa
from msimd_build.build.toolchain import Command


class LateFlags:
    """For one call of `compile`, on every target."""

    def __init__(self, toolchain: Toolchain, sources: Sequence[str], overridden: Collection[str]) -> None:
        self.kept: dict[str, list[str]] = {source: [] for source in sources}
        self.dropped: set[str] = set()
        self._toolchain, self._overridden = toolchain, overridden
        self._ours: dict[str, Command] = {}

    def expect(self, folder: Path, ours: Command) -> None:
        """A command that writes into this folder should have these flags, and no other ISA flags."""
        self._ours[f"{folder}{os.sep}"] = ours

    def corrected(self, command: Sequence[str]) -> list[str]:
        words = [os.fspath(word) for word in command]
        folder = next((folder for folder in [*self._ours] if any(folder in word for word in words)), None)
        if folder is None:
            return words
        ours = self._ours[folder]
        late = [flag for flag in isa_flags(words, self._toolchain) if flag not in ours]
        own = [flag for flag in late if "native" not in flag and flag not in self._overridden]
        self.dropped.update(flag for flag in late if flag not in own)
        names = {word.removeprefix("/Tc").removeprefix("/Tp") for word in words}
        for source in self.kept:
            if names & {source, str(Path(source).absolute())}:
                self.kept[source] += own
        is_compiler = words[0] in (self._toolchain.cc[0], self._toolchain.cxx[0])  # and not, say, an assembler
        lost = ours if is_compiler and not set(ours) <= set(words) else ()
        return list(with_own_isa([*(word for word in words if word not in late), *lost], ours, own))

    def on_every_file(self) -> set[str]:
        return set.intersection(*map(set, self.kept.values())) if self.kept else set()
