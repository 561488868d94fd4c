"""Spells a kernel's parameter list in Python."""

from collections.abc import Sequence

from msimd_build.compiler.interface import Constant, Kernel


def parameter_list(kernel: Kernel, spellings: Sequence[str]) -> str:
    """Joins the parameters' spellings, with `/` and `*` where the kernel has them."""
    groups: dict[str, list[str]] = {"positional-only": [], "either": [], "keyword-only": []}
    for parameter, spelling in zip(kernel.parameters, spellings, strict=True):
        groups[parameter.kind].append(spelling)
    leading, either, trailing = groups.values()
    return ", ".join([*([*leading, "/"] if leading else []), *either, *(["*", *trailing] if trailing else [])])


def python_literal(value: Constant) -> str:
    """An expression that needs no name but `complex`."""
    match value:
        case tuple():
            return f"({''.join(f'{python_literal(item)}, ' for item in value)})"
        case complex():
            return f"complex({python_literal(value.real)}, {python_literal(value.imag)})"
        case float():
            return repr(value).replace("inf", "1e999").replace("nan", "1e999-1e999")
    return ascii(value)
