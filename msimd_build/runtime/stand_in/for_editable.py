"""How the stand-in of an editable install, which serves only where msimd-build is absent, finds a module's kernels."""

from typing import TYPE_CHECKING, Any

from msimd_build.runtime.binding import Compiled
from msimd_build.runtime.in_place import built_in_place

if TYPE_CHECKING:

    def bundle_name(name: str, path: str) -> str:
        """The stand-in has project/source_tree.py's."""


def _load(namespace: dict[str, Any]) -> Compiled:
    compiled, reason = None, "it is run as a script"
    if spec := namespace.get("__spec__"):
        name = spec.name if spec.submodule_search_locations is None else f"{spec.name}.__init__"
        compiled, reason, _ = built_in_place(spec, bundle_name(name, spec.origin))
    if compiled is None:
        raise ImportError(
            f"the kernels of {namespace['__name__']} are out of date, since {reason}: build its project again "
            "(`pip install -e .`, or `uv sync --reinstall-package` and the project's name) and restart Python, or "
            "install msimd-build[kernels] here to have edits compiled at import",
            name=namespace["__name__"],
        )
    return compiled
