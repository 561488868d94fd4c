"""Takes a `Build` from the configuring run to the building ones, as JSON."""

from pathlib import Path
from typing import Any

from msimd_build.backends.cmake.recipe import Recipe
from msimd_build.build import Build, find_toolchains
from msimd_build.build.identity import builder
from msimd_build.build.toolchain import arch_flags
from msimd_build.project import Settings
from msimd_build.targets import parse_target


def stored(build: Build) -> dict[str, Any]:
    """A change in "code" calls for compiling again, and one in "loader" only for linking."""
    settings, toolchain = build.settings, build.toolchains[0]
    more_archs = [word for other in build.toolchains[1:] for word in arch_flags(other)]
    return {
        "code": {
            "versions": [builder(), toolchain.version],
            "cc": [*toolchain.cc, *more_archs],
            "cxx": toolchain.cxx,
            "targets": [target.name for target in settings.targets if target.features],
            "baseline": [target.name for target in settings.baseline],
            "fp_contract": settings.fp_contract,
        },
        "loader": {"select": settings.select, "native": settings.native},
        "stable_abi": build.stable_abi,
        "link_flags": toolchain.link_flags,
        "python_includes": [str(folder) for folder in toolchain.python_includes],
        "width": settings.width,
        "objects": settings.objects and str(settings.objects),
    }


def restored(recipe: Recipe) -> Build:
    saved, code = recipe.build, recipe.build["code"]
    settings = Settings(
        targets=tuple(map(parse_target, code["targets"])),
        baseline=tuple(map(parse_target, code["baseline"])),
        fp_contract=code["fp_contract"],
        width=saved["width"],
        objects=saved["objects"] and Path(saved["objects"]),
        **saved["loader"],
    )
    includes = [Path(folder) for folder in saved["python_includes"]]
    toolchains = find_toolchains(code["cc"], code["cxx"], saved["link_flags"], includes)
    return Build(settings, toolchains, Path(recipe.work, "steps"), Path(recipe.work, "runtime"), saved["stable_abi"])
