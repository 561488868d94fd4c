"""Stands in front of the compiler, and makes one object for each target. CMake's own object is the baseline's."""

import json
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from msimd_build.backends.cmake.command_line import Runner, configuration, expanded, unmarked
from msimd_build.backends.cmake.recipe import Recipe, digest

# The words that differ from one file to the next, and the count of those that belong to each.
_PER_FILE = {
    re.compile(r"-M[TF]|-o|-x"): 2,
    re.compile(r"-M?MD|[-/]c|--|[-/](Fo|Fd|Fp|Yc|Yu|showIncludes).*|-fmodule-mapper=.*|-fdeps-.*"): 1,
}
_PRECOMPILED = re.compile(r"cmake_pch(_\w+)?\.h(xx)?")
_COLON = re.compile(rb":(?=\s)")
_END_OF_RULE = re.compile(rb"(?<![\\\r])\r?\n")


@dataclass(frozen=True)
class Flags:
    """A command's start, up to the words about its files."""

    target: str
    words: list[str]
    remedy: str  # if it fails


def compile_each(recipe_file: str, language: str, source: str, output: str, *command: str) -> None:
    runner, recipe = Runner(), Recipe.read(recipe_file)
    words = expanded(command)
    if language not in ("C", "CXX") or {"-E", "-format=p1689", "-scanDependencies"} & set(words):
        return runner.run(unmarked(command), f"{source} does not compile")
    shared, files = _split(unmarked(words), source)
    flags = _flags(recipe, shared, language, source, configuration(words))
    recipe.forget(output)
    variants = [] if _PRECOMPILED.match(Path(source).name) else recipe.variants
    try:
        for variant in ["", *reversed(variants)]:
            own = _for_variant(files, recipe.counterpart(output, variant)) if variant else files
            failure = f"{source} of {recipe.name} does not compile for {flags[variant].target}"
            runner.run([*flags[variant].words, *own], failure, flags[variant].remedy)
            if variant and "-MF" in files:  # A header may be included for one target only.
                _add_dependencies(*(Path(each[each.index("-MF") + 1]) for each in (files, own)))
    except BaseException:
        Path(output).unlink(missing_ok=True)
        raise


def _add_dependencies(depfile: Path, more: Path) -> None:
    """To the first rule, since CMake's Makefiles read no other."""
    _, needs = _COLON.split(more.read_bytes(), 1)
    target, old_needs = _COLON.split(depfile.read_bytes(), 1)
    depfile.write_bytes(target + b":" + _END_OF_RULE.split(needs, 1)[0] + old_needs)


def _split(command: Sequence[str], source: str) -> tuple[list[str], list[str]]:
    """The compiler with its flags, and the words about this file and its precompiled header."""
    shared: list[str] = []
    files: list[str] = []
    index = 0
    while index < len(command):
        word, following = command[index], command[index + 1 : index + 4]
        count = next((count for pattern, count in _PER_FILE.items() if pattern.fullmatch(word)), 0)
        if word == source:
            count = 1
        elif word == "-Xclang" and following[0] == "-emit-pch":
            count = 2
        elif word == "-Xclang" and following[0].startswith("-include") and _is_precompiled(following[2]):
            count = 4
        elif word == "-include" and _is_precompiled(following[0]):
            count = 2
        (files if count else shared).extend(command[index : index + (count or 1)])
        index += count or 1
    return shared, files


def _for_variant(files: Sequence[str], output: Path) -> list[str]:
    """A precompiled header is the baseline's, so a variant reads its text, from a copy with nothing beside it."""
    output.parent.mkdir(parents=True, exist_ok=True)
    words: list[str] = []
    for before, word in zip(["", *files], files, strict=False):
        if before in ("-o", "-MF"):
            words.append(f"{output}.d" if before == "-MF" else str(output))
        elif word[1:3] == "Fo":
            words.append(f"/Fo{output}")
        elif before == "-Xclang" and word.endswith(".pch"):
            del words[-3:]
        elif before in ("-include", "-Xclang") and _is_precompiled(word):
            words.append(str(shutil.copy2(word, f"{output}.h")))
        elif word[1:3] not in ("Fp", "Yu"):
            words.append(word)
    return words


def _is_precompiled(path: str) -> bool:
    return bool(_PRECOMPILED.match(Path(path).name))


def _flags(recipe: Recipe, shared: list[str], language: str, source: str, config: str) -> dict[str, Flags]:
    """For each variant, and under "" for CMake's own object. Files with the same flags share the work of checking."""
    texts = recipe.details["own_flags"]
    own = " ".join(texts.get(key, "") for key in ("", str(Path(source).resolve()))).strip()
    key = digest(recipe.name, recipe.build, recipe.variants, shared, language, config, own and [own, source])
    saved = Path(recipe.work, "flags", f"{key}.json")
    if not saved.exists():
        from msimd_build.backends.cmake.variant_flags import compile_flags
        from msimd_build.build.delivery import replacing

        with replacing(saved) as file:
            file.write_text(json.dumps(compile_flags(recipe, shared, language, config, Path(source).name, own)))
    return {variant: Flags(*fields) for variant, fields in json.loads(saved.read_bytes()).items()}
