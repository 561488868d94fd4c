"""The rules for an extension module that another binary of the package links against.

The system's dynamic linker opens such a module's file by name, and would find a loader with none of its symbols.
Linking to a variant instead would not do: if the loader chose another, the process would have two copies of the
module's state. So the module stays an ordinary one, built for the baseline, and those that link to it get variants.
"""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from msimd_build.build.plan import Merge, Plan
from msimd_build.build.planning import Build
from msimd_build.errors import error
from msimd_build.glue.variant_names import loader_of
from msimd_build.targets import Target, best_first, floor, on_system

_MAGIC_NUMBERS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"MZ")  # ELF, Mach-O, universal, PE


def file_linking_to(module: Path, files: Iterable[Path]) -> Path | None:
    """The first binary that names the module's file. Every format spells out the libraries that a file needs."""
    mention = re.compile(rb"(?<![\w.-])" + re.escape(module.name.encode()) + rb"\0")
    for path in files:
        if path.is_file() and module.name not in (path.name, loader_of(path.name)):  # A file may hold its own name.
            with path.open("rb") as file:
                if file.read(4).startswith(_MAGIC_NUMBERS) and mention.search(file.read()):
                    return path
    return None


def note_on_linked(build: Build, module: str, user: str, how_to_leave_out: str) -> str:
    """Raises if the module cannot do without a loader."""
    floors = [target for each in build.toolchains for target in on_system([floor(each.arch)], each.system)]
    if raised := [target for target in _baselines(build.targets) if target not in floors]:
        raise error(
            f"{user} links against {module}, which therefore cannot have a loader to check for an {raised[0]} CPU",
            f"{how_to_leave_out}, or remove `baseline`",
            build.settings.location,
        )
    return f"{module} is built for the baseline only, since {user} links against it"


def plan_ordinary(build: Build, module: str, linked: Mapping[Target, Path], path: Path) -> Plan:
    """Delivers the baseline in the loader's place."""
    slices = tuple(linked[target] for target in _baselines(linked))
    if len(slices) == 1:
        return Plan(products={path: slices[0]}, loaders=(path,))
    merge = Merge(build.folder(module, "ordinary") / path.name, slices)
    return Plan((merge,), {path: merge.output}, (path,))


def _baselines(targets: Iterable[Target]) -> list[Target]:
    return list({target.arch: target for target in best_first(targets)}.values())
