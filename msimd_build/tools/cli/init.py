"""Add msimd-build to an existing project, whichever build backend it has.

It edits pyproject.toml, and for kernels under scikit-build-core also CMakeLists.txt, and prints what it has changed.
Comments, layout and line endings stay as they are. Running it again changes nothing.

examples:
  msimd init
  msimd init path/to/project --dry-run
"""

import argparse
import difflib
from pathlib import Path

from msimd_build.errors import error
from msimd_build.tools.adoption import plan_adoption, write_changes
from msimd_build.tools.cli.output import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("project", metavar="FOLDER", nargs="?", type=Path, default=Path(), help="by default, this one")
    parser.add_argument("--dry-run", action="store_true", help="print the changes, and write nothing")


def run(arguments: argparse.Namespace) -> int:
    try:
        changes, advice = plan_adoption(arguments.project)
        if not arguments.dry_run:
            write_changes(changes)
    except OSError as problem:
        raise error(f"cannot set up {arguments.project}: {problem}") from None
    for change in changes:
        old, new = (content.decode("utf-8-sig", "replace").splitlines() for content in (change.old, change.new))
        for line in difflib.unified_diff(old, new, str(change.path), str(change.path), n=1, lineterm=""):
            print(printable(line.expandtabs(4)))
    if not changes:
        print("The project is set up already.")
    for text in advice:
        print(f"next: {text}")
    return 0
