"""A kernel of a script or a cell, and all that it reaches, as they were at one moment.

It is plain data, so that it can be a key in the cache and go to another process. A value is spelt as an expression in
the names of `LIBRARIES`.
"""

from typing import NamedTuple

LIBRARIES = {
    name: f"_msimd_{name.rpartition('.')[2]}"
    for name in ("msimd_build.lang", "builtins", "math", "typing", "numpy", "collections")
}


class Constant(NamedTuple):
    spelling: str
    annotation: str | None = None


class Import(NamedTuple):
    """A library that the compiler knows, or one of its members."""

    module: str
    member: str | None = None


class Reference(NamedTuple):
    function: int  # its place in the snapshot


class Raisable(NamedTuple):
    """A class of exception. Only the interpreter can raise it, since compiled code could not import it."""


class Unusable(NamedTuple):
    """Why no kernel can use a value. That is a mistake only if one does."""

    cause: str
    remedy: str


Global = Constant | Import | Reference | Raisable | Unusable


class Function(NamedTuple):
    name: str
    file: str  # its name alone, so that a copy of the script has the same key
    line: int  # on which `text` starts
    text: str  # its `def`, in which the body counts as written, and all else as the fields below say
    decorator: str | None
    overrides: tuple[int, tuple[str, ...]] | None  # another function, and the features for which it replaces that
    defaults: tuple[tuple[str, str], ...]  # by parameter
    annotations: tuple[tuple[str, str], ...]  # by parameter, and "return"
    local_annotations: tuple[tuple[tuple[int, int], str], ...]  # by line and offset
    globals: tuple[tuple[str, Global], ...]  # by name, which has dots for a module's attribute


Snapshot = tuple[Function, ...]  # the kernel first
