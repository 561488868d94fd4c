"""Builds a loader with a C compiler alone, around variants of tests/runtime/loader/samples/probe_module.c."""

import subprocess
import sysconfig
from pathlib import Path

from msimd_build.glue.c_text import init_symbol
from msimd_build.glue.loader_table import loader_source
from msimd_build.glue.variant_names import variant_filename
from msimd_build.glue.wrapper import RUNTIME

SAMPLE = Path(__file__).parent.parent / "runtime" / "loader" / "samples" / "probe_module.c"
INCLUDE = sysconfig.get_path("include")


def compile_library(source, output, *flags, include=INCLUDE):
    lookup = ["-undefined", "dynamic_lookup"] if sysconfig.get_platform().startswith("macosx") else []
    command = ["cc", "-shared", "-fPIC", f"-I{include}", f"-I{RUNTIME}", source, "-o", output, *lookup, *flags]
    subprocess.run(command, check=True)


def build_loader(path, module, targets, *flags, include=INCLUDE, **options):
    source = path.with_name("loader_table.c")
    source.write_text(loader_source(module, path.name, targets, **options))
    compile_library(source, path, "-Wall", "-Wextra", "-Werror", *flags, include=include)
    source.unlink()


def build_variants(path, module, targets, include=INCLUDE):
    """They hold only floor code, so any machine can open any of them."""
    for target in targets:
        macros = [f'-DVARIANT="{target}"', f"-DINIT={init_symbol(module)}"]
        compile_library(SAMPLE, path.with_name(variant_filename(path.name, target)), *macros, include=include)
