"""The entry point that a kernel module's loader calls by name, when MSIMD_INTERPRET is set."""

from importlib.machinery import SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import ModuleType


def run_source_v1(module: ModuleType, source: str) -> None:
    """`source` is from the loader's folder."""
    name, path = module.__name__, str((Path(module.__file__ or "").parent / source).resolve())
    if not Path(path).is_file():
        raise ImportError(f"{name} cannot be interpreted without its source, {path}: unset MSIMD_INTERPRET", name=name)
    loader = SourceFileLoader(name, path)
    vars(module).update(__file__=path, __loader__=loader, __spec__=spec_from_file_location(name, path, loader=loader))
    loader.exec_module(module)
