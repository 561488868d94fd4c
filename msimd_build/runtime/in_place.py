"""Finds the kernels that an editable install has built for a module that stays Python. It carries this file's text."""

import os
from importlib import import_module
from importlib.machinery import ModuleSpec
from typing import Any

from msimd_build.runtime.binding import Compiled
from msimd_build.runtime.bundled import contents, from_bundle
from msimd_build.runtime.cache import debug, first_changed


def built_in_place(spec: ModuleSpec, bundle_name: str) -> tuple[Compiled | None, str, Any]:
    """Its kernels if they are up to date, or else why not; and the flags that its externs were built with."""
    try:
        bundle = import_module(bundle_name)
    except ModuleNotFoundError as problem:
        if problem.name != bundle_name:
            raise
        return None, "it has not been built", ()
    _, _, watched, extern_flags = contents(bundle).get(spec.name, (None, None, {}, ()))
    if not watched:
        return None, "it has not been built", ()
    if changed := first_changed(os.path.dirname(os.path.realpath(spec.origin or "")), watched):
        debug(spec.name, f"{changed} has changed since it was built")
        return None, f"{changed} has changed", extern_flags
    return from_bundle(bundle, spec.name, spec.name), "", extern_flags
