"""The folder in the build tree that holds a module's files, laid out as in the wheel, until they are installed."""

import os
import shutil
from pathlib import Path

from msimd_build.integrations.cmake.recipe import Recipe
from msimd_build.integrations.cmake.request import write_answer
from msimd_build.pipeline import Build, Plan, execute, plan_hook, variants_beside

CONTENTS = "contents.cmake"  # written last, for cmake/install.cmake


class Staging:
    def __init__(self, recipe: Recipe, folder: Path, filename: str) -> None:
        """Empties the folder, so that a build that fails leaves nothing to install."""
        shutil.rmtree(folder, ignore_errors=True)
        self._recipe, self._folder = recipe, folder
        parts = recipe.name.split(".")
        self._package = parts if filename.startswith("__init__.") else parts[:-1]
        self.loader = folder.joinpath(*self._package, filename)

    def fill(self, build: Build, plan: Plan) -> None:
        name = self._recipe.name
        if self._recipe.details["state"] == "wheel":
            plan += plan_hook(build, name, self._folder.joinpath(*self._package[:1]), plan.imports.get(name, ()))
        execute(plan)
        write_answer(
            self._folder / CONTENTS,
            files=plan.products,
            places=[Path(os.path.relpath(file.parent, self.loader.parent)) for file in plan.products],
            loader=[self.loader],
            variants=variants_beside(self.loader),
        )
