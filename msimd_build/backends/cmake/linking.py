"""Stands in front of the linker, and leaves a module's variants and loader in the folder that will be installed.

CMake's own file is an ordinary module for the baseline, which a build step may copy, strip or import as before.
"""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from msimd_build.backends.cmake.archiving import with_counterparts
from msimd_build.backends.cmake.builds import restored
from msimd_build.backends.cmake.command_line import Runner, configuration, expanded, is_debug, rewritten, unmarked
from msimd_build.backends.cmake.recipe import Recipe
from msimd_build.backends.cmake.staging import emptied, stage
from msimd_build.backends.cmake.variant_flags import own_target
from msimd_build.build import Build, Plan, Project, Purpose, variant_path
from msimd_build.build.flags import without_float_mode, without_isa
from msimd_build.build.leftovers import ignore_files
from msimd_build.build.multiversion import plan_extension, variant_link_flags
from msimd_build.build.toolchain import with_arch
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
        name, output = self._recipe.name, Path(self._output)
        qualified = f"{name}.__init__" if output.name.startswith("__init__.") else name
        loader = emptied(folder).joinpath(*qualified.split(".")).with_name(output.name)
        plan = (
            self._with_loader(loader, qualified, folder)
            if self._recipe.details["has_loader"]
            else self._ordinary(loader)
        )
        stage(plan, folder)
        source_tree, build_tree = self._recipe.details["folders"]
        if self._recipe.details["purpose"] == Purpose.EDITABLE and source_tree == build_tree:
            ignore_files([output])
        # install(TARGETS) passes over a file dated within a second of its own, so we would catch it only sometimes.
        os.utime(loader, (output.stat().st_mtime - 2,) * 2)
        if kept := [target for target in self.build.targets if variant_path(loader, target) in plan.products]:
            self._recipe.built(target.name for target in kept)

    def _with_loader(self, loader: Path, qualified: str, folder: Path) -> Plan:
        name, output, own = self._recipe.name, Path(self._output), own_target(self.build)
        rpaths = self._build_rpaths()
        linked = {target: self._recipe.counterpart(output, target.name) for target in reversed(self.build.targets)}
        if own and not rpaths:
            linked[own] = output
        for target, path in linked.items():
            if path != output:
                self.run(target, path)
        self.run(own, output, rpaths)  # last, so that import libraries, maps and depfiles are about this one
        is_editable = self._recipe.details["purpose"] == Purpose.EDITABLE
        plan, notes = plan_extension(self.build, name, linked, loader, () if is_editable else None)
        self._recipe.note(*notes)
        project, purpose = Project(self.build.settings, {}, [qualified]), Purpose(self._recipe.details["purpose"])
        return plan + project.plan_hook(self.build, purpose, folder, name)

    def _ordinary(self, place: Path) -> Plan:
        """For a module that another links against. The copy to install lacks the build tree's RPATH."""
        own, copy = own_target(self.build), self.build.folder(self._recipe.name, "ordinary") / place.name
        self._recipe.forget(self._output)
        self.run(own, copy)
        self.run(own, Path(self._output), self._build_rpaths())
        return Plan(products={place: copy}, loaders=(place,))

    def run(self, target: Target | None, path: Path, more: Sequence[str] = ()) -> None:
        def change(words: Sequence[str]) -> Sequence[str]:
            words = without_float_mode(without_isa(unmarked(words), self.build.toolchains[0]))
            if target is None:  # all the architectures at once
                return with_counterparts(self._recipe, "", self._output, path, words)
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
