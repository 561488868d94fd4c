"""`msimd_multiversion()`, while configuring: decides how each module and each library that it reaches is built."""

import shutil
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from msimd_build.backends.cmake.builds import stored
from msimd_build.backends.cmake.exclusions import exclude_leftovers
from msimd_build.backends.cmake.kernels import modules_in
from msimd_build.backends.cmake.project import CMakeProject, read_project
from msimd_build.backends.cmake.recipe import Recipe, digest
from msimd_build.backends.cmake.request import Request, Section, read_request, write_answer
from msimd_build.backends.cmake.variant_flags import own_target
from msimd_build.build import Build, Purpose, extension_suffix, variant_path
from msimd_build.build.leftovers import ignore_folder
from msimd_build.build.linked_modules import note_on_linked
from msimd_build.errors import UserError, error
from msimd_build.project import Pattern, kernel_modules, matching, module_name


def configure(request_file: str, answer_file: str) -> None:
    request = read_request(Path(request_file))
    project = read_project(request.project)
    build, targets = project.build, request.targets
    modules = {name: _module_name(project, name, each) for name, each in targets.items() if each["_msimd_destination"]}
    _check_all_is_built(project, modules.values())
    _exclude_leftovers(project, modules.values())
    ignore_folder(build.work)
    shutil.rmtree(build.work / "noted", ignore_errors=True)
    linked_to = {name for name in modules if targets[name]["_msimd_linked_by"]}
    for text in [
        *_notes(project, request),
        *(_note_on_linked(build, name, targets[name]) for name in sorted(linked_to)),
    ]:
        print(f"msimd: note: {text}", file=sys.stderr)

    compiled = [name for name, target in targets.items() if _is_compiled_here(target)]
    named = [Pattern(library) for target in targets.values() for library in target["guarded"]]
    guarded = matching(named, set(compiled) - set(modules), "library that the module links")
    per_target = _reachable(request, modules.keys() - linked_to, lambda name: not _is_built_once(name, targets[name]))
    variants = [target.name for target in build.targets if target != own_target(build)]
    recipes, marks = [], []
    for name in compiled:
        details = {
            "own_flags": _own_flags(targets[name], whole=name in guarded),
            "folders": [request.project.one("CMAKE_SOURCE_DIR"), request.project.one("CMAKE_BINARY_DIR")],
            "staging": str(build.work / "modules" / name) if name in modules else None,
            "has_loader": name not in linked_to,
            "purpose": project.purpose,
            "build_rpath": [folder for folder in targets[name]["BUILD_RPATH"] if "$<" not in folder],
        }
        own_variants = variants if name in per_target else []
        recipe = Recipe(modules.get(name, name), str(build.work), stored(build), own_variants, details)
        recipes.append(recipe.write(build.work / "targets" / f"{name}.json"))
        marks.append("MSIMD_BUILD_" + digest(recipe.build["code"], own_variants, details["own_flags"]))
    write_answer(Path(answer_file), targets=compiled, recipes=recipes, marks=marks, files_read=project.files_read)


def _module_name(project: CMakeProject, name: str, target: Section) -> str:
    stem = target.one("LIBRARY_OUTPUT_NAME") or target.one("OUTPUT_NAME") or name
    parts = [*project.package_at(target.one("_msimd_destination")), stem]
    return ".".join(parts).removesuffix(".__init__")


def _check_all_is_built(project: CMakeProject, modules: Iterable[str]) -> None:
    """What the table asks for, or the packages hold, must not be left out in silence."""
    settings = project.build.settings
    try:
        matching(settings.extensions, list(modules), "module that msimd_multiversion() is given")
    except UserError as mistake:
        problem = mistake.problems[0]
        remedy = f"`extensions` is for setuptools, so remove it and call msimd_multiversion(); {problem.remedy}"
        raise error(problem.cause, remedy, problem.location) from None
    if not project.variables["kernel_source"] and (kernels := kernel_modules(modules_in(project.packages), settings)):
        raise error(
            f"nothing builds the kernel module {next(iter(kernels))}",
            "call msimd_add_kernels() in CMakeLists.txt, or set kernels = [] under [tool.msimd]",
            settings.location,
        )


def _exclude_leftovers(project: CMakeProject, modules: Iterable[str]) -> None:
    if project.purpose is Purpose.WHEEL and project.pyproject:
        build, sources = project.build, [Path(source) for source in project.variables["kernel_source"]]
        loaders = [source.with_suffix(extension_suffix(build.toolchains[0])) for source in sources]
        variants = [variant_path(loader, target) for loader in loaders for target in build.targets]
        exclude_leftovers(project.pyproject, [*map(module_name, sources), *modules], [*loaders, *variants])


def _notes(project: CMakeProject, request: Request) -> list[str]:
    notes = project.build.notes
    if project.build.settings.location is None:
        where = project.pyproject or "any pyproject.toml above CMakeLists.txt (MSIMD_PYPROJECT names another)"
        notes.append(f"there is no [tool.msimd] in {where}, so the defaults apply")
    for name, target in request.targets.items():
        if _is_compiled_here(target) and target.one("TYPE") == "SHARED_LIBRARY" and not target["_msimd_destination"]:
            notes.append(f"{name} is a shared library, so it is built for the baseline only; make it STATIC to gain")
    return notes


def _note_on_linked(build: Build, name: str, target: Section) -> str:
    advice = f"install {name} with install(TARGETS) in place of msimd_multiversion()"
    return note_on_linked(build, name, target.one("_msimd_linked_by"), advice)


def _is_compiled_here(target: Section) -> bool:
    return target.one("IMPORTED") != "TRUE" and target.one("TYPE") not in ("INTERFACE_LIBRARY", "EXECUTABLE", "UTILITY")


def _is_built_once(name: str, target: Section) -> bool:
    """All variants load the same shared library. nanobind's own library has no loops to gain, and is slow to build."""
    return target.one("TYPE") == "SHARED_LIBRARY" or name.startswith("nanobind-static")


def _reachable(request: Request, start: Iterable[str], through: Callable[[str], bool]) -> set[str]:
    found = set(start)
    waiting = list(found)
    while waiting:
        new = {name for name in request.targets[waiting.pop()]["uses"] if through(name)} - found
        found |= new
        waiting += new
    return found


def _own_flags(target: Section, *, whole: bool) -> dict[str, str]:
    """The text of the flags that each file has to itself, and under "" of those that a GUARDED library has."""
    flags = {"": " ".join(target["COMPILE_OPTIONS"] + target["COMPILE_FLAGS"])} if whole else {}
    for file, text in zip(target["flagged_file"], target["file_flags"], strict=True):
        path = str(Path(file).resolve())
        flags[path] = f"{flags.get(path, '')} {text}"
    return flags
