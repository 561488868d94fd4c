"""The folder in the build tree that holds a module's files, laid out as in the wheel, until they are installed."""

import os
import shutil
from pathlib import Path

from msimd_build.backends.cmake.request import write_answer
from msimd_build.build import Plan, execute, variants_beside

CONTENTS = "contents.cmake"  # written last, for cmake/install.cmake


def emptied(folder: Path) -> Path:
    """So that a build that fails leaves nothing to install."""
    shutil.rmtree(folder, ignore_errors=True)
    return folder


def stage(plan: Plan, folder: Path) -> None:
    """Executes the plan of one module, and lists its files for installing."""
    execute(plan)
    (loader,) = plan.loaders
    write_answer(
        folder / CONTENTS,
        files=plan.products,
        places=[Path(os.path.relpath(file.parent, loader.parent)) for file in plan.products],
        loader=[loader],
        modules=[file for file in plan.products if file.suffix == ".py"],
        variants=variants_beside(loader),
    )
