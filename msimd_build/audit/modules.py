"""Finds the modules of a package that were built per target, from their loaders' manifests."""

from collections.abc import Iterable
from dataclasses import dataclass

from msimd_build.audit.files import Package, beside
from msimd_build.errors import UserError
from msimd_build.glue.manifest import Manifest, Variant, read_manifests

_LARGEST_LOADER = 16 * 10**6  # A loader is some tens of kB. The rest is room for debugging data and sanitisers.


@dataclass(frozen=True)
class Module:
    """A universal loader is one of these for each architecture."""

    loader: str
    manifest: Manifest

    def file_of(self, variant: Variant) -> str:
        return beside(self.loader, variant.file)


def find_modules(package: Package, binaries: Iterable[str]) -> list[Module]:
    modules = []
    for name in binaries:
        if package.members[name].size <= _LARGEST_LOADER:
            with package.reading(name) as file:
                content = file.read()
            try:
                modules += [Module(name, manifest) for manifest in read_manifests(content)]
            except UserError as problem:
                raise package.unreadable(name, "{0.cause}; {0.remedy}".format(problem.problems[0])) from None
    return modules
