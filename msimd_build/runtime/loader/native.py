"""The script in the loader of a module with `native = true`: it looks for the variant that `msimd native` built."""

import os

from msimd_build.runtime.cache import cache_folder, debug, native_entry, open_to_others, read_entry, use


def native_variant(module: str, origin: str, features: int) -> tuple[str, str, bool] | None:
    try:
        return _from_cache(module, origin, features)
    except ImportError as missing:  # A frozen application may hold only part of the standard library.
        debug(module, f"no native variant can be looked for without {missing.name}")
        return None


def _from_cache(module: str, origin: str, features: int) -> tuple[str, str, bool] | None:
    entry = native_entry(module, origin, features) if os.path.isdir(cache_folder()) else None
    if not entry or not (record := read_entry(entry)):
        debug(module, "`msimd native` has built nothing for this source and CPU")
    elif unsafe := open_to_others(entry):
        debug(module, f"not the native variant: others can write to {unsafe}")
    else:
        return *use(entry, record), False
    return None
