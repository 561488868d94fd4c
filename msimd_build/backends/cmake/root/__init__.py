"""The `cmake.root` entry point: scikit-build-core imports it in every project's folder, and hands CMake this one.

That import is our only sight of a project that has the table but never calls `find_package(msimd)`.
"""

import sys
from pathlib import Path

_PYPROJECT = Path("pyproject.toml")

if "scikit_build_core.build" in sys.modules and _PYPROJECT.is_file() and b"tool.msimd" in _PYPROJECT.read_bytes():
    from msimd_build.backends.cmake.scikit_build import refuse_unused_table

    refuse_unused_table(_PYPROJECT)
