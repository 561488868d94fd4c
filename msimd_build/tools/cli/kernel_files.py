"""What `build`, `asm` and `explain` share: the kernel module, targets and system that the arguments name."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from msimd_build.build.toolchain import System
from msimd_build.compiler.interface import KernelSource
from msimd_build.errors import error
from msimd_build.project import is_kernel_module, module_name, requested_targets
from msimd_build.targets import HOST_SYSTEM, Target, best_first


def add_file_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE[:KERNEL]", help="a kernel module, and one of its kernels if not all")


def add_target_option(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument(
        "-t",
        "--target",
        action="append",
        default=[],
        help=f"such as x86-64-v3, armv8.2-a+dotprod, native or baseline; repeat it, or use commas (default: {default})",
    )


def add_system_option(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--system",
        choices=get_args(System),
        default=HOST_SYSTEM,
        help="whose calling convention and object format to use (default: %(default)s)",
    )


def named_targets(arguments: argparse.Namespace, baseline: Sequence[Target] = ()) -> list[Target]:
    """A command that always includes the baseline need not say what it is."""
    return best_first(requested_targets(",".join(arguments.target), baseline))


def kernel_source(path: Path) -> KernelSource:
    try:
        is_kernels = is_kernel_module(path)
    except OSError as problem:
        raise error(f"cannot read {path}: {problem.strerror}", "name a kernel module's .py file") from None
    if not is_kernels:
        raise error(f"{path} is not a kernel module", "name a file that imports from msimd_build.lang")
    name = module_name(path)
    if not all(map(str.isidentifier, name.split("."))):
        raise error(f"Python cannot import a module named {name}", "rename it, with letters, digits and underscores")
    return KernelSource(name, path)


def source_and_kernel(text: str) -> tuple[KernelSource, str | None]:
    """Of FILE[:KERNEL]."""
    file, colon, kernel = text.rpartition(":")
    names_kernel = colon and kernel.isidentifier() and not Path(text).exists()
    return (kernel_source(Path(file)), kernel) if names_kernel else (kernel_source(Path(text)), None)
