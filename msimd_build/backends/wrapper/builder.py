"""The inner backend as a maker of binaries."""

from collections.abc import Mapping
from pathlib import Path

from msimd_build.backends.wrapper.archive import UnpackedWheel
from msimd_build.backends.wrapper.inner import Inner
from msimd_build.build import Build, Toolchain, find_toolchains
from msimd_build.targets import Target

Variants = dict[str, dict[Target, Path]]  # for each module, its file for each target


class Builder:
    """Any backend, of which we know only its hooks. A subclass knows how one compiles, and so can make variants."""

    def __init__(self, inner: Inner, work: Path) -> None:
        self.inner, self.work = inner, work

    def build_wheel(self, metadata: str | None) -> Path:
        return self.inner.build("wheel", self.work / "inner", metadata)

    def toolchains(self) -> tuple[Toolchain, ...]:
        """For loaders and kernel modules. Asked once the wheel has been built."""
        return find_toolchains()

    def variants(self, build: Build, wheel: UnpackedWheel, modules: Mapping[str, Path]) -> Variants:
        """Of these modules of the wheel. Empty if it cannot make any."""
        return {}
