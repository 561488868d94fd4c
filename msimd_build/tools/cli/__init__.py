"""The `msimd` command.

Each subcommand is the module of its name in this package, imported only when it is asked for. Its docstring is its
`--help`, and it defines `add_arguments(parser)` and `run(arguments) -> int`, the exit status. Options may stand
between positional arguments, which rules out nested subparsers.
"""

import argparse
import importlib
import io
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass

from msimd_build.errors import UserError, nearest

INTERRUPTED = 130
BROKEN_PIPE = 141


@dataclass(frozen=True)
class Command:
    summary: str
    error_status: int = 1
    runs_a_command: bool = False  # which follows `--`


COMMANDS = {
    "init": Command("add msimd-build to an existing project"),
    "port": Command("move a package from Numba to kernels", runs_a_command=True),
    "build": Command("build kernel modules without making a wheel"),
    "asm": Command("show a kernel's assembly for any target, with its source lines"),
    "explain": Command("say how each loop was vectorised, and what holds it back"),
    "bench": Command("time a statement on each variant, and say which ones pay"),
    "check": Command("prove that a wheel runs on every CPU that it claims", error_status=2),
    "inspect": Command("show a module's variants, and which one a CPU gets"),
    "cpu": Command("show this machine's level and features"),
    "native": Command("rebuild an installed package's kernels for this very CPU"),
    "cache": Command("list or clear what has been compiled on this machine"),
    "cmake": Command("print the folder in which plain CMake finds msimd"),
}


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # A user's path need not fit the console's encoding.
    name, rest = _choose(sys.argv[1:] if argv is None else argv)
    try:
        status = _run(name, rest)
        sys.stdout.flush()
    except UserError as error:
        print(error, file=sys.stderr)
        return COMMANDS[name].error_status
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # Python flushes stdout once more at exit, which would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    return status


def _choose(argv: Sequence[str]) -> tuple[str, Sequence[str]]:
    """The subcommand and its arguments. Exits after `--help`, `--version` or a mistake."""
    if argv and argv[0] in COMMANDS:
        return argv[0], argv[1:]
    from importlib.metadata import version

    listing = "\n".join(f"  {name:<10}{command.summary}" for name, command in COMMANDS.items())
    parser = argparse.ArgumentParser(
        prog="msimd",
        usage="msimd COMMAND [ARGUMENT ...]",
        description=f"One wheel for every CPU.\n\ncommands:\n{listing}",
        epilog="`msimd COMMAND --help` describes a command.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"msimd-build {version('msimd-build')}")
    parser.add_argument("command", nargs="?", help=argparse.SUPPRESS)
    name = parser.parse_args(argv[:1]).command
    if name is None:
        parser.exit(2, parser.format_help())
    guess = nearest(name.lower(), COMMANDS)
    advice = f"did you mean `{guess}`?" if guess else f"choose from {', '.join(COMMANDS)}"
    parser.error(f"there is no command `{name}`; {advice}")


def _run(name: str, argv: Sequence[str]) -> int:
    module = importlib.import_module(f"{__name__}.{name}")
    parser = argparse.ArgumentParser(
        prog=f"msimd {name}",
        description=module.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    module.add_arguments(parser)
    given = argparse.Namespace()
    if COMMANDS[name].runs_a_command:
        end = argv.index("--") if "--" in argv else len(argv)
        argv, given.command = argv[:end], list(argv[end + 1 :])
    status: int = module.run(parser.parse_intermixed_args(argv, given))
    return status
