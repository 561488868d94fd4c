"""Leads the import of each kernel module to its loader. An editable install has a copy, which Python runs at start."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

MODULES: dict[str, tuple[str, str]] = {}  # each one's source, if any, and its loader's path from this file's folder


class KernelFinder:
    def find_spec(
        self, name: str, path: "Sequence[str] | None" = None, target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        """Only if the import would have found the source that was built, and not, say, that of another checkout."""
        if name not in MODULES:
            return None
        from importlib.util import spec_from_file_location

        source, loader = MODULES[name]
        later = (each for each in sys.meta_path[sys.meta_path.index(self) + 1 :] if hasattr(each, "find_spec"))
        found = next(filter(None, (each.find_spec(name, path, target) for each in later)), None)
        if (os.path.realpath(found.origin or "") if found else "") == source:
            return spec_from_file_location(name, os.path.join(os.path.dirname(__file__), loader))
        return found


def install() -> None:
    """Python may run a start-up file twice, and the backend's finder then goes to the front again."""
    sys.meta_path[:] = [KernelFinder(), *(each for each in sys.meta_path if not isinstance(each, KernelFinder))]
