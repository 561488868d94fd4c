"""`msimd_add_kernels()`: finds the kernel modules while configuring, and builds each in a command of its own."""

import glob
import re
from collections.abc import Mapping
from pathlib import Path

from msimd_build.compiler.interface import KernelSource
from msimd_build.errors import error
from msimd_build.integrations.cmake.builds import restored, stored
from msimd_build.integrations.cmake.project import read_project
from msimd_build.integrations.cmake.recipe import Recipe
from msimd_build.integrations.cmake.request import read_request, write_answer
from msimd_build.integrations.cmake.staging import CONTENTS, Staging
from msimd_build.pipeline import extension_suffix, plan_kernel_module
from msimd_build.project import kernel_modules, python_modules


def configure(request_file: str, answer_file: str) -> None:
    project = read_project(read_request(Path(request_file)).project)
    named = [Path(folder) for folder in project.variables["package"]]
    packages = {path.name: path for path in named} or project.packages
    if missing := [path for path in named if not path.exists()]:
        raise error(f"PACKAGES names {missing[0]}, which does not exist", "give paths from this CMakeLists.txt")
    modules = modules_in(packages)
    kernels = kernel_modules(modules, project.build.settings)
    if not kernels:
        raise error("msimd_add_kernels() finds no kernel module", _what_to_add(packages))

    work, recipes, outputs = project.build.work, [], []
    for name, path in kernels.items():
        outputs.append(work / "kernels" / name / CONTENTS)
        details = {
            "source": str(path),
            "staging": str(outputs[-1].parent),
            "stub": not path.with_suffix(".pyi").exists(),
            "state": project.variables.one("SKBUILD_STATE"),
        }
        recipe = Recipe(name, str(work), stored(project.build), details=details)
        recipes.append(recipe.write(work / "kernels" / f"{name}.json"))
    write_answer(
        Path(answer_file),
        recipes=recipes,
        sources=kernels.values(),
        outputs=outputs,
        destinations=map(project.destination_of, kernels),
        patterns=[Path(glob.escape(str(path)), name) for path in packages.values() for name in ("*.py", "*.pyi")],
        files_read=[*project.files_read, *modules.values()],  # An edit may turn any of them into a kernel module.
    )


def build(recipe_file: str) -> None:
    recipe = Recipe.read(recipe_file)
    source = KernelSource(recipe.name, Path(recipe.details["source"]))
    pipeline, folder = restored(recipe), Path(recipe.details["staging"])
    staging = Staging(recipe, folder, source.path.stem + extension_suffix(pipeline.toolchains[0]))
    is_editable = recipe.details["state"] == "editable"  # Then the source stays where it is, and has its own types.
    stub = recipe.details["stub"] and not is_editable
    plan = plan_kernel_module(pipeline, source, staging.loader, stub=stub, watch="absolute" if is_editable else None)
    needs = " ".join(map(_for_make, plan.sources))
    Path(f"{recipe_file}.d").write_text(f"{_for_make(folder / CONTENTS)}: {needs}\n", "utf-8", "surrogateescape")
    staging.fill(pipeline, plan)
    recipe.built(target.name for target in pipeline.targets)


def modules_in(packages: Mapping[str, Path]) -> dict[str, Path]:
    """A "package" may also be one file, a top-level module."""
    modules: dict[str, Path] = {}
    for name, path in packages.items():
        is_module = path.suffix == ".py" and path.is_file()
        modules |= {name.removesuffix(".py"): path} if is_module else python_modules(path, name)
    return modules


def _what_to_add(packages: Mapping[str, Path]) -> str:
    if not packages:
        return "name the packages' folders in wheel.packages under [tool.scikit-build], or after PACKAGES in the call"
    return f"add a module that imports from msimd_build.lang; there is none in {', '.join(map(str, packages.values()))}"


def _for_make(path: Path) -> str:
    return re.sub(r"[ #]", r"\\\g<0>", path.absolute().as_posix()).replace("$", "$$")
