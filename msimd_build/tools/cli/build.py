"""Build a project's kernel modules, or one of them, without making a wheel. This CPU need not have the targets.

Each module's loader, variants and stub go under build/msimd, in their packages' folders. Another architecture needs
a cross compiler in CC, except with --objects. C and C++ extensions are left to the project's build backend.

examples:
  msimd build
  msimd build --in-place
  msimd build src/lookalike/search.py --target x86-64-v4+avx512vnni -o /tmp/vnni
  msimd build --objects --target armv8-a --system macos
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from msimd_build.backends.cmake import scikit_build
from msimd_build.build import (
    Build,
    Plan,
    Project,
    Purpose,
    execute,
    find_toolchains,
    plan_objects,
    triple_for,
)
from msimd_build.build.leftovers import ignore_files
from msimd_build.build.planning import targets_for
from msimd_build.compiler.interface import KernelSource
from msimd_build.errors import error
from msimd_build.project import (
    Settings,
    checkout_modules,
    kernel_modules,
    module_name,
    nearest_pyproject,
    python_modules,
    settings_near,
)
from msimd_build.targets import HOST_SYSTEM, KERNEL_ARCHITECTURES, Target, architecture, host_arch
from msimd_build.tools.cli import kernel_files
from msimd_build.tools.cli.output import add_json_option, print_json, print_table, progress, size_text

JSON_VERSION = 1
_Planner = Callable[[str, Mapping[str, Path]], Plan]  # takes one of a project's units


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", type=Path, default=Path(), help="a project, package or module (default: .)")
    kernel_files.add_target_option(parser, "the project's; its baseline is always built")
    place = parser.add_mutually_exclusive_group()
    place.add_argument("-o", "--output", metavar="FOLDER", type=Path, help="in place of build/msimd")
    place.add_argument("--in-place", action="store_true", help="build beside the source, as an editable install does")
    place.add_argument(
        "--objects",
        metavar="FOLDER",
        nargs="?",
        type=Path,
        const=Path("build", "msimd-objects"),
        help="make only the objects that need LLVM, for MSIMD_BUILD_OBJECTS elsewhere (default: %(const)s)",
    )
    objects = parser.add_argument_group("with --objects")
    objects.add_argument("--arch", help="x86_64, aarch64 or ppc64le (default: that of --target, or this machine's)")
    kernel_files.add_system_option(objects)
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> int:
    named = kernel_files.named_targets(arguments)
    settings = settings_near(arguments.path)
    if arguments.target:
        settings = replace(settings, targets=tuple(named))
    if arguments.objects and arguments.objects.is_file():
        raise error(
            f"--objects takes a folder to write to, but {arguments.objects} is a file",
            "name the module to build before --objects",
        )
    sources = _sources(arguments.path, settings)
    with tempfile.TemporaryDirectory(prefix="msimd-") as work, progress() as show:
        planner = (_for_objects if arguments.objects else _for_modules)(arguments, settings, named, Path(work))
        plans = {}
        for name, members in Project(settings, {each.name: each.path for each in sources}).units.items():
            show(f"checking {', '.join(members)}")
            plans[name] = planner(name, members)
        show(f"building {', '.join(plans)}")
        execute(sum(plans.values(), Plan()))
    _hide_from_scikit_build(arguments, sum(plans.values(), Plan()))
    files = [(name, str(path), path.stat().st_size) for name, plan in plans.items() for path in plan.products]
    if arguments.json:
        listed = [{"module": name, "file": path, "size": size} for name, path, size in files]
        print_json("build", JSON_VERSION, {"files": listed})
    else:
        print_table(["module", "file", "size"], [[name, path, size_text(size)] for name, path, size in files], "<<>")
    return 0


def _hide_from_scikit_build(arguments: argparse.Namespace, plan: Plan) -> None:
    """Nothing of ours runs while it packs an sdist, so .gitignore files must keep these binaries out."""
    pyproject = nearest_pyproject(arguments.path)
    if pyproject and scikit_build.is_backend_of(pyproject) and not arguments.output and not arguments.objects:
        ignore_files(plan.products)


def _sources(path: Path, settings: Settings) -> list[KernelSource]:
    if not path.is_dir():
        return [kernel_files.kernel_source(path)]
    package = module_name(path / "__init__.py").rpartition(".")[0] if (path / "__init__.py").is_file() else None
    kernels = kernel_modules(python_modules(path, package) if package else checkout_modules(path), settings)
    if not kernels:
        raise error(
            f"there is no kernel module in {path.absolute()}",
            "name a project's folder, or a file that imports from msimd_build.lang; `pip wheel .` builds C extensions",
        )
    return [KernelSource(name, file) for name, file in kernels.items()]


def _for_objects(arguments: argparse.Namespace, settings: Settings, named: list[Target], work: Path) -> _Planner:
    archs = [architecture(arguments.arch).name] if arguments.arch else [each.arch for each in named] or [host_arch()]
    if arguments.arch and archs[0] not in KERNEL_ARCHITECTURES:
        raise error(f"unknown architecture {arguments.arch!r}", f"choose from {', '.join(KERNEL_ARCHITECTURES)}")

    def plan(source: KernelSource, arch: str) -> Plan:
        targets, triple = targets_for(settings, arch, arguments.system), triple_for(arch, arguments.system)
        return plan_objects(source, targets, triple, settings.width, work, arguments.objects)

    return lambda _, members: sum(
        (plan(KernelSource(*each), arch) for each in members.items() for arch in dict.fromkeys(archs)), Plan()
    )


def _for_modules(arguments: argparse.Namespace, settings: Settings, named: list[Target], work: Path) -> _Planner:
    if arguments.system != HOST_SYSTEM:
        raise error("--system goes only with --objects", "to link for another system, name its cross compiler in CC")
    build = Build(settings, find_toolchains(), work)
    archs = [toolchain.arch for toolchain in build.toolchains]
    wanted = [architecture(arguments.arch).name] if arguments.arch else [target.arch for target in named]
    if foreign := [arch for arch in wanted if arch not in archs]:
        raise error(
            f"{build.toolchains[0]} builds for {' and '.join(archs)}, not for {foreign[0]}",
            "name a cross compiler in CC, or use --objects or `msimd asm`, which need none",
        )
    for note in build.notes if not named else ():
        print(f"note: {note}", file=sys.stderr)
    pyproject = nearest_pyproject(arguments.path)
    output = arguments.output or Path(os.path.relpath(pyproject.parent) if pyproject else "", "build", "msimd")
    purpose = Purpose.IN_PLACE if arguments.in_place else Purpose.FOLDER
    return lambda name, members: Project(settings, members).plan_unit(build, purpose, output, name, members)
