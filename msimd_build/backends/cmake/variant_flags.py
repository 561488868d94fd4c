"""Applies the rules on flags to a command of CMake's."""

import itertools
import re
from collections.abc import Sequence
from pathlib import Path

from msimd_build.backends.cmake.builds import restored
from msimd_build.backends.cmake.command_line import is_debug
from msimd_build.backends.cmake.recipe import Recipe
from msimd_build.build import Build
from msimd_build.build.commands import relocated
from msimd_build.build.flags import isa_flags, verify, without_isa
from msimd_build.build.multiversion import flag_notes, variant_flags, with_own_isa
from msimd_build.build.toolchain import arch_flags, with_arch
from msimd_build.targets import Target

_GUARD_IT = (
    "if the code checks the CPU before it uses {}, set that on the file with set_source_files_properties(), or name "
    "its library after GUARDED; if it always needs it, raise `baseline` under [tool.msimd]"
)


def own_target(build: Build) -> Target | None:
    """That of the files which CMake knows of. With several architectures they hold all, and belong to no target."""
    return build.targets[-1] if len(build.toolchains) == 1 else None


def compile_flags(
    recipe: Recipe, command: Sequence[str], language: str, config: str, file: str, own_text: str
) -> dict[str, tuple[str, list[str], str]]:
    """The fields of `compiling.Flags`, for each variant. `own_text` has the flags that are set on this file alone."""
    build = restored(recipe)
    any_toolchain = build.toolchains[0]
    stated = set(re.split(r"""[\s<>"',]+|(?<=>):|SHELL:""", own_text))
    own = [flag for flag in isa_flags(dict.fromkeys(command), any_toolchain) if flag in stated and "native" not in flag]
    others = [word for word in command if word not in own]
    debug = is_debug(config)
    recipe.note(*flag_notes(build, recipe.name, others), *_size_notes(recipe, command))
    if own:
        recipe.note(f"{recipe.name}: {' '.join(own)} stays on {file}, which must check the CPU first")
    overridden = isa_flags(dict.fromkeys(others), any_toolchain)
    remedy = _GUARD_IT.format(" ".join(overridden)) if overridden else ""

    cleaned = list(without_isa(command, any_toolchain))
    if not debug and not any_toolchain.msvc_syntax:
        cleaned += [flag for folder in _folders(recipe, command) for flag in relocated(folder)]
        if not any(word.startswith("-O") for word in command):
            cleaned.append("-O3")  # With no build type CMake gives none, and unoptimised variants are of no use.

    def flags_for(target: Target | None) -> tuple[str, list[str], str]:
        if target is None:
            return "the baseline", [*cleaned, *own], remedy
        toolchain = build.toolchain_for(target)
        words = [*with_arch(cleaned, None), *arch_flags(toolchain)]
        ours = variant_flags(build, target, debug=debug)
        verify([*words, *ours], toolchain, target, "cpp" if language == "CXX" else "c")
        return target.name, [*words, *with_own_isa(ours, ours, own)], remedy

    by_name = {target.name: target for target in build.targets}
    return {name: flags_for(by_name.get(name) or own_target(build)) for name in ["", *recipe.variants]}


def _size_notes(recipe: Recipe, command: Sequence[str]) -> list[str]:
    level = next((word for word in reversed(command) if re.fullmatch(r"[-/]O(\d|[sz]|fast)", word)), "")
    if not recipe.variants or level[2:] not in ("s", "z"):
        return []
    return [
        f"{recipe.name} is compiled with {level}, which can halve the speed of numeric loops; nanobind_add_module() "
        "adds it unless it is given NOMINSIZE"
    ]


def _folders(recipe: Recipe, command: Sequence[str]) -> list[Path]:
    """All from which a file's name may reach `__FILE__`. Of two that match, the later counts."""
    pairs = itertools.pairwise(command)
    includes = [word.removeprefix("-I") for before, word in pairs if before == "-isystem" or word.startswith("-I")]
    return [path for path in map(Path, [*includes, *recipe.details["folders"]]) if path.is_absolute()]
