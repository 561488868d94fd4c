"""Stands in front of the linker, and leaves a module's variants and loader in the folder that will be installed.

CMake's own file is an ordinary module for the baseline, which a build step may copy, strip or import as before.
"""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from msimd_build.integrations.cmake.archiving import with_counterparts
from msimd_build.integrations.cmake.builds import restored
from msimd_build.integrations.cmake.command_line import Runner, configuration, expanded, is_debug, rewritten, unmarked
from msimd_build.integrations.cmake.recipe import Recipe
from msimd_build.integrations.cmake.staging import Staging
from msimd_build.integrations.cmake.variant_flags import own_target
from msimd_build.pipeline import Build, variant_path
from msimd_build.pipeline.flags import without_float_mode, without_isa
from msimd_build.pipeline.multiversion import plan_extension, variant_link_flags
from msimd_build.pipeline.toolchain import with_arch
from msimd_build.targets import Target

_SHARED_LIBRARY = re.compile(r"[^-].*\.(so(\.\d+)*|dylib)")


def link_each(recipe_file: str, output: str, *command: str) -> None:
    recipe = Recipe.read(recipe_file)
    link = _Link(recipe, restored(recipe), output, command)
    try:
        if recipe.details["staging"]:
            link.module(Path(recipe.details["staging"], link.config))
        else:
            link.run(own_target(link.build), Path(output))
    except BaseException:
        Path(output).unlink(missing_ok=True)
        raise


class _Link:
    def __init__(self, recipe: Recipe, build: Build, output: str, command: Sequence[str]) -> None:
        self.build, self.config = build, configuration(expanded(command))
        self._recipe, self._output, self._command = recipe, output, command
        self._runner = Runner()

    def module(self, folder: Path) -> None:
        name, output, own = self._recipe.name, Path(self._output), own_target(self.build)
        staging = Staging(self._recipe, folder, output.name)
        rpaths = self._build_rpaths()
        linked = {target: self._recipe.counterpart(output, target.name) for target in reversed(self.build.targets)}
        if own and not rpaths:
            linked[own] = output
        for target, path in linked.items():
            if path != output:
                self.run(target, path)
        self.run(own, output, rpaths)  # last, so that import libraries, maps and depfiles are about this one
        plan, notes = plan_extension(self.build, name, linked, staging.loader)
        staging.fill(self.build, plan)
        # install(TARGETS) passes over a file dated within a second of its own, so we would catch it only sometimes.
        os.utime(staging.loader, (output.stat().st_mtime - 2,) * 2)
        self._recipe.note(*notes)
        kept = [target for target in self.build.targets if variant_path(staging.loader, target) in plan.products]
        self._recipe.built(target.name for target in kept)

    def run(self, target: Target | None, path: Path, more: Sequence[str] = ()) -> None:
        def change(words: Sequence[str]) -> Sequence[str]:
            words = without_float_mode(without_isa(unmarked(words), self.build.toolchains[0]))
            if target is None:
                return words
            return with_counterparts(self._recipe, target.name, self._output, path, with_arch(words, None))

        path.parent.mkdir(parents=True, exist_ok=True)
        command = rewritten(self._command, change, self.build.folder(self._recipe.name, "words"))
        ours = variant_link_flags(self.build, target, debug=is_debug(self.config)) if target else ()
        self._runner.run([*command, *more, *ours], f"{self._recipe.name} does not link for {target or 'the baseline'}")

    def _build_rpaths(self) -> list[str]:
        """The command has the RPATH for installing. In the build tree, the module must find its libraries there."""
        if self.build.toolchains[0].system not in ("linux", "macos"):
            return []
        libraries = (Path(word).absolute() for word in expanded(self._command)[1:] if _SHARED_LIBRARY.fullmatch(word))
        folders = [str(path.parent) for path in libraries if path != Path(self._output).absolute()]
        folders += self._recipe.details["build_rpath"]
        return [word for folder in dict.fromkeys(folders) for word in ("-Xlinker", "-rpath", "-Xlinker", folder)]
