"""Finds the kernel modules that a wheel holds only as source, which fail at import where msimd-build is absent."""

import re
from collections.abc import Iterable

from msimd_build.audit.files import Package
from msimd_build.project.kernel_module import has_kernels, is_test

_REQUIRES_US = re.compile(rb"(?im)^Requires-Dist:\s*msimd[-_.]build\b(?!.*\bextra\s*==)")


def unbuilt_kernel_modules(wheel: Package, loaders: Iterable[str]) -> tuple[list[str], bool]:
    """Their files, and whether that looks intended: the wheel has built others, or it requires msimd-build."""

    def read(name: str) -> bytes:
        with wheel.reading(name) as file:
            return file.read()

    sources = (
        name for name in sorted(wheel.members) if name.endswith(".py") and not is_test(name[:-3].replace("/", "."))
    )
    kernels = [name for name in sources if has_kernels(read(name))]
    built = set(map(_module_of, loaders))
    unbuilt = [name for name in kernels if _module_of(name) not in built]
    metadata = (name for name in wheel.members if name.endswith(".dist-info/METADATA"))
    return unbuilt, unbuilt != kernels or any(_REQUIRES_US.search(read(name)) for name in metadata)


def _module_of(file: str) -> tuple[str, str]:
    folder, _, name = file.rpartition("/")
    return folder, name.partition(".")[0]
