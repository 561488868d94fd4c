"""Puts finished files in their places, so that nobody ever sees half of one."""

import contextlib
import glob
import shutil
import uuid
from collections.abc import Collection, Iterator
from pathlib import Path

from msimd_build.build.plan import Plan
from msimd_build.errors import error
from msimd_build.glue.variant_names import is_variant_of


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A name to write to, which replaces `path` if all goes well. A process that has the old file open keeps it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def deliver(plan: Plan) -> None:
    """Copies every product before it replaces any. They appear in the plan's order, a loader after its variants."""
    try:
        with contextlib.ExitStack() as stack:
            for destination, built in reversed(list(plan.products.items())):
                shutil.copy(built, stack.enter_context(replacing(destination)))
    except OSError as problem:
        raise error(f"cannot write the built files: {problem}") from None
    for loader in (*plan.loaders, *plan.obsolete):
        remove_other_variants(loader, plan.products)
    for loader in plan.obsolete:
        loader.unlink(missing_ok=True)


def variants_beside(loader: Path) -> list[Path]:
    candidates = loader.parent.glob(f"{glob.escape(loader.name.partition('.')[0])}.*")
    return sorted(path for path in candidates if is_variant_of(loader.name, path.name))


def remove_other_variants(loader: Path, wanted: Collection[Path]) -> None:
    """Those of an earlier build, with other targets, would end up in the wheel."""
    for path in variants_beside(loader):
        if path not in wanted:
            path.unlink()
