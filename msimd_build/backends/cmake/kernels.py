"""`msimd_add_kernels()`: finds the kernel modules while configuring, and builds each in a command of its own."""

import glob
import re
from collections.abc import Mapping
from pathlib import Path

from msimd_build.backends.cmake.builds import restored, stored
from msimd_build.backends.cmake.project import read_project
from msimd_build.backends.cmake.recipe import Recipe
from msimd_build.backends.cmake.request import read_request, write_answer
from msimd_build.backends.cmake.staging import CONTENTS, emptied, stage
from msimd_build.build import Project, Purpose
from msimd_build.build.project import has_own_stub
from msimd_build.errors import error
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
    units = Project(project.build.settings, kernels).units
    for name, members in units.items():
        outputs.append(work / "kernels" / name / CONTENTS)
        details = {
            "members": {member: str(path) for member, path in members.items()},
            "staging": str(outputs[-1].parent),
            "has_own_stub": any(map(has_own_stub, members.values())),  # so that gaining or losing one builds it again
            "purpose": project.purpose,
        }
        recipe = Recipe(name, str(work), stored(project.build), details=details)
        recipes.append(recipe.write(work / "kernels" / f"{name}.json"))
    write_answer(
        Path(answer_file),
        recipes=recipes,
        sources=kernels.values(),
        outputs=outputs,
        destinations=map(project.destination_of, units),
        patterns=[Path(glob.escape(str(path)), name) for path in packages.values() for name in ("*.py", "*.pyi")],
        files_read=[*project.files_read, *modules.values()],  # An edit may turn any of them into a kernel module.
    )


def build(recipe_file: str) -> None:
    recipe = Recipe.read(recipe_file)
    folder = emptied(Path(recipe.details["staging"]))
    build, purpose = restored(recipe), Purpose(recipe.details["purpose"])
    members = {name: Path(path) for name, path in recipe.details["members"].items()}
    plan = Project(build.settings, members).plan_unit(build, purpose, folder, recipe.name, members)
    needs = " ".join(map(_for_make, plan.sources))
    Path(f"{recipe_file}.d").write_text(f"{_for_make(folder / CONTENTS)}: {needs}\n", "utf-8", "surrogateescape")
    stage(plan, folder)
    recipe.built(target.name for target in build.targets)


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
