"""Takes one module's kernels from the extension that a package's modules share. A wheel carries this file's text."""

import marshal
import sys
from types import ModuleType
from typing import Any

from msimd_build.runtime.binding import Compiled


def contents(bundle: ModuleType) -> dict[str, Any]:
    """For each module: its index, its notes, and in an editable install its files' states and its externs' flags."""
    if not hasattr(bundle, "contents"):
        vars(bundle)["contents"] = marshal.loads(bundle.marshalled_contents)
    found: dict[str, Any] = bundle.contents
    return found


def from_bundle(bundle: ModuleType, built_as: str, name: str) -> Compiled:
    """`name` is the one that the module runs under, by which its functions are pickled."""
    index, notes, *_ = contents(bundle)[built_as]
    namespace: Any = type(sys.implementation)  # SimpleNamespace, with no import
    module = bundle.create(index, namespace(name=name))
    vars(module).update(__msimd_target__=bundle.__msimd_target__, __msimd_targets__=bundle.__msimd_targets__)
    return module, notes
