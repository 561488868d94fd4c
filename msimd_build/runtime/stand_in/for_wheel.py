"""How the stand-in in a wheel finds a module's kernels."""

import os
import sys
from types import ModuleType
from typing import TYPE_CHECKING, Any

from msimd_build.runtime.binding import Compiled
from msimd_build.runtime.bundled import contents, from_bundle

if TYPE_CHECKING:  # glue/stand_in.py writes these.
    _BUILT_AS = "the name of this module"

    def _bundle() -> ModuleType: ...


def _load(namespace: dict[str, Any]) -> Compiled:
    bundle, spec = _bundle(), namespace.get("__spec__")
    if spec is None:  # A module that is in no package can be run as a script, and has the bundle to itself.
        return from_bundle(bundle, next(iter(contents(bundle))), namespace["__name__"])
    vendored_in = __name__.removesuffix(_BUILT_AS)
    return from_bundle(bundle, spec.name.removeprefix(vendored_in), namespace["__name__"])


def _give_way_to_interpreter() -> None:
    """The name is a string, so that no freezer packs msimd-build."""
    try:
        real = __import__("msimd_build.lang").lang
    except ImportError:
        print("msimd: MSIMD_INTERPRET is ignored, since msimd-build is not installed", file=sys.stderr)
    else:
        globals().update({name: getattr(real, name) for name in real.__all__})


def _start() -> None:
    if os.environ.get("MSIMD_INTERPRET", "") not in ("", "0"):
        _give_way_to_interpreter()
