"""Stands in front of the archiver, and makes one static library for each target."""

import functools
from collections.abc import Sequence
from pathlib import Path

from msimd_build.backends.cmake.command_line import Runner, rewritten, with_paths
from msimd_build.backends.cmake.recipe import Recipe


def archive_each(recipe_file: str, output: str, *command: str) -> None:
    """One archive takes several commands: remove, create, append, index."""
    runner, recipe = Runner(), Recipe.read(recipe_file)
    if not Path(output).exists():  # Make removes it without us.
        recipe.forget(output)
    for variant in recipe.variants:
        archive = recipe.counterpart(output, variant)
        archive.parent.mkdir(parents=True, exist_ok=True)
        change = functools.partial(with_counterparts, recipe, variant, output, archive)
        runner.run(rewritten(command, change, Path(f"{archive}.words")), f"{output} cannot be made for {variant}")
    runner.run(command, f"{output} cannot be made")


def with_counterparts(recipe: Recipe, variant: str, output: str, new_output: Path, words: Sequence[str]) -> list[str]:
    """The words of a command that reads a variant's objects and archives, and writes to `new_output`."""
    old_output = Path(output).resolve()

    def replacement(path: str) -> Path | None:
        if Path(path).resolve() == old_output:
            return new_output
        counterpart = recipe.counterpart(path, variant)
        return counterpart if counterpart.is_file() else None

    return with_paths(words, replacement)
