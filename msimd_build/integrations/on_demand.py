"""The entry points of editable installs' loaders, which call them by name when their source has changed."""

from msimd_build.errors import error
from msimd_build.on_demand.loading import importing, variant
from msimd_build.on_demand.request import Request
from msimd_build.project.kernel_module import is_pure, parsed
from msimd_build.project.redirection import read_source


def variant_for_loader_v2(module: str, source: str, extern_flags: tuple[tuple[str, ...], ...]) -> tuple[str, str]:
    """A target and its file."""
    with importing(module):
        if not is_pure(module, source) and parsed(read_source(source)) is not None:
            raise error(
                f"{source} now holds or imports ordinary code, which its old build hides",
                "build the project again (`pip install -e .`), and restart Python",
            )
        return variant(Request.of_file(module, source)._replace(extern_flags=extern_flags))[:2]


def variant_for_loader_v1(module: str, source: str) -> tuple[str, str]:
    """For the loaders that version 0.1 built."""
    return variant_for_loader_v2(module, source, ())
