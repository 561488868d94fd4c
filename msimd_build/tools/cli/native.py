"""Rebuild an installed package's kernel modules for this very CPU, from the source in its wheel.

The results go into the user's cache, and the loader prefers them from then on, wherever the source and the CPU's
features match. The package must have been built with `native = true`. Nothing of it is imported or changed.

example:
  msimd native lookalike
"""

import argparse
from pathlib import Path

from msimd_build.audit.files import open_package
from msimd_build.errors import error
from msimd_build.glue.manifest import Manifest
from msimd_build.on_demand.native import build_native
from msimd_build.targets import host_target
from msimd_build.tools.cli.installed import locate, runnable_modules
from msimd_build.tools.cli.output import add_json_option, print_json, print_table, printable, progress

JSON_VERSION = 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("package", metavar="PACKAGE", help="an installed package or module, by the name to import")
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> int:
    target, files = host_target(), {}
    with progress() as show:
        for loader, manifest in _kernel_modules(arguments.package).items():
            show(f"building {manifest.module} for {target}")
            is_shipped = any(variant.target == target for variant in manifest.variants)
            files[manifest.module] = None if is_shipped else str(build_native(manifest, loader))
    if arguments.json:
        modules = [{"module": name, "file": file} for name, file in files.items()]
        print_json("native", JSON_VERSION, {"target": target.name, "modules": modules})
        return 0
    rows = [[printable(name), file or "the wheel has this variant already"] for name, file in files.items()]
    print(f"For {target}:")
    print_table([], rows, indent=2)
    return 0


def _kernel_modules(name: str) -> dict[Path, Manifest]:
    found: dict[Path, Manifest] = {}
    for path in locate(name):
        if path.suffix.lower() == ".whl":
            raise error(f"{path} is not installed", "install it, and give the name that it is imported by")
        with open_package(path) as package:
            for module in runnable_modules(package, host_target().arch):
                found[(path if path.is_dir() else path.parent) / module.loader] = module.manifest
    if not found:
        raise error(f"{name} has no module that msimd-build built per target")
    if not any(manifest.native for manifest in found.values()):
        raise error(
            f"{name} was built without `native = true`, so its loaders would not look for the result",
            "ask its author to add that to [tool.msimd], or install it from source with MSIMD_BUILD_TARGETS=native",
        )
    if not (kernels := {loader: manifest for loader, manifest in found.items() if manifest.origin}):
        raise error(
            f"{name} has only C or C++ extensions, whose source is not in its wheel",
            "install it from source with MSIMD_BUILD_TARGETS=native",
        )
    return kernels
