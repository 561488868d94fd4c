"""Compiles kernels for this CPU when Python meets their source, and keeps them in the user's cache.

`modules` serves whole kernel modules, and `excerpts` the kernels among other code, in scripts and cells. Both ask
`lookup`, which imports little, and only if it finds nothing is `building` imported, with the compiler.
"""

from msimd_build.integrations.on_demand.lookup import Request, importing, variant


def variant_for_loader_v1(module: str, source: str) -> tuple[str, str]:
    """A target and its file. Loaders call this by name when their source has changed, whichever version built them."""
    with importing(module):
        return variant(Request.of_file(module, source))
