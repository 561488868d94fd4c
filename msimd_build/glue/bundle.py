"""Writes the C of the extension that a package's modules share: each one's tables, and `runtime/bundle.c`."""

import marshal
from collections.abc import Mapping, Sequence
from dataclasses import replace

from msimd_build.compiler.interface import ModuleInterface
from msimd_build.glue.compiled_names import binding_notes
from msimd_build.glue.wrapper import extension_source, module_table

# For each module of an editable install: the states of its files, and the flags that its externs were built with.
Watched = Mapping[str, tuple[dict[str, str | None], tuple[tuple[str, ...], ...]]]

_MARSHAL_VERSION = 2  # Later ones give bytes that depend on how the objects happen to be shared.


def bundle_source(whole: ModuleInterface, members: Sequence[ModuleInterface], watched: Watched) -> str:
    """`runtime/bundled.py` reads the contents."""
    contents = {
        each.name: (index, binding_notes(each), *watched.get(each.name, ({}, ()))) for index, each in enumerate(members)
    }
    marshalled = ",".join(map(str, marshal.dumps(contents, _MARSHAL_VERSION)))
    names = [f"msimd_member_{index}" for index in range(len(members))]
    # The rest is the business of the Python module, which stays.
    bare = [replace(each, doc=None, exported=None, compiled_in=()) for each in members]
    tables = [
        *map(module_table, bare, names),
        f"static msimd_module *const msimd_members[] = {{{', '.join(f'&{name}' for name in names)}}};",
        f"static const unsigned char msimd_contents[] = {{{marshalled}}};",
        '#include "bundle.c"',
    ]
    return extension_source(whole, tables, "msimd_bundle")
