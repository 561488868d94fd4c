"""The rules for building an existing extension once per target. Its own build system runs the compiler."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from msimd_build.build.flags import isa_flags, target_flags
from msimd_build.build.plan import Plan
from msimd_build.build.planning import Build, made_universal, plan_loader, variant_path
from msimd_build.build.toolchain import Command, arch_flags
from msimd_build.errors import error
from msimd_build.glue.c_text import entry_symbols, export_symbol, init_symbol
from msimd_build.targets import Target, best_first

_CHOOSES_CPU = re.compile(r"(/clang:)?-m(arch|cpu)=|[-/]arch:")
_TURNS_OFF = re.compile(r"(/clang:)?-mno-")


def variant_flags(build: Build, target: Target, *, debug: bool) -> Command:
    """To go last when compiling, after the project's flags have been through `flags.without_isa`."""
    toolchain = build.toolchain_for(target)
    flags = target_flags(toolchain, target, fp_contract=build.settings.fp_contract)
    if toolchain.msvc_syntax:
        return (*flags, "/Brepro")
    return flags if debug else (*flags, "-g0")


def with_own_isa(flags: Sequence[str], ours: Sequence[str], own: Sequence[str]) -> Command:
    """For a file that the project runs only after a check of its own: `own` goes last, less what in `ours` undoes it.

    A -mno- outlasts a later -march, and in GCC a -march outlasts a later -mcpu. The rest of `ours` stays, or the file
    would get whatever the compiler's default is.
    """
    patterns = [_TURNS_OFF, *([_CHOOSES_CPU] if any(map(_CHOOSES_CPU.match, own)) else [])] if own else []
    contrary = {flag for flag in ours if any(pattern.match(flag) for pattern in patterns)}
    return (*(flag for flag in flags if flag not in contrary), *own)


def variant_link_flags(build: Build, target: Target, *, debug: bool) -> Command:
    """To go last when linking. With link-time optimisation, that is when the code is generated."""
    toolchain = build.toolchain_for(target)
    if toolchain.msvc_syntax:
        return ("/Brepro",)
    return (*arch_flags(toolchain), *variant_flags(build, target, debug=debug))


def flag_notes(build: Build, module: str, flags: Sequence[str]) -> list[str]:
    """What a maintainer should know about the flags that the project gives a whole extension."""
    notes = []
    if overridden := isa_flags(dict.fromkeys(flags), build.toolchains[0]):
        notes.append(f"{module}: each target's own flags replace {' '.join(overridden)}")
    if inexact := [flag for flag in dict.fromkeys(flags) if flag in ("-ffast-math", "-Ofast", "/fp:fast")]:
        notes.append(f"{module}: with {' '.join(inexact)}, floating-point results may differ between variants")
    return notes


def plan_extension(
    build: Build, module: str, linked: Mapping[Target, Path], loader: Path, editable_sources: Sequence[str] | None
) -> tuple[Plan, list[str]]:
    """Delivers the variants that differ, behind a loader, with a note on each that is left out.

    Some formats record a file's name, so link them all under one name, in different folders. Only an editable
    install has `editable_sources`: the absolute paths of those that are known, after an edit to which a reload fails.
    """
    entry_points = set.intersection(*(set(entry_symbols(module, path.read_bytes())) for path in linked.values()))
    if not entry_points:
        raise error(
            f"{module} does not define {init_symbol(module)}() or {export_symbol(module)}(), "
            "so the loader could not start it",
            "only modules that Python imports can be built per target: leave out a library that ctypes or cffi opens",
        )
    kept: list[Target] = []
    notes = []
    for target in reversed(best_first(linked)):
        fallback = next((lower for lower in best_first(kept) if target.includes(lower)), None)
        if fallback and linked[fallback].read_bytes() == linked[target].read_bytes():
            notes.append(f"{module}: {target} is left out, since its code is the same as for {fallback}")
        else:
            kept.append(target)
    variants = Plan(products={variant_path(loader, target): linked[target] for target in kept})
    loading = plan_loader(
        build, module, kept, loader, extension_sources=editable_sources, entry_points=sorted(entry_points)
    )
    return made_universal(build, module, variants) + loading, notes
