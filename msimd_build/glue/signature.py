"""Spells a kernel's parameter list in Python."""

from collections.abc import Sequence

from msimd_build.compiler.interface import Kernel


def parameter_list(kernel: Kernel, spellings: Sequence[str]) -> str:
    """Joins the parameters' spellings, with `/` and `*` where the kernel has them."""
    groups: dict[str, list[str]] = {"positional-only": [], "either": [], "keyword-only": []}
    for parameter, spelling in zip(kernel.parameters, spellings, strict=True):
        groups[parameter.kind].append(spelling)
    leading, either, trailing = groups.values()
    return ", ".join([*([*leading, "/"] if leading else []), *either, *(["*", *trailing] if trailing else [])])
