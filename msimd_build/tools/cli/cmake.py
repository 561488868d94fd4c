"""Print the folder of msimdConfig.cmake, for: cmake -Dmsimd_DIR="$(msimd cmake)"

scikit-build-core finds it by itself.
"""

import argparse
from pathlib import Path

from msimd_build.backends.cmake import root


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none."""


def run(arguments: argparse.Namespace) -> int:
    print(Path(root.__file__).parent.as_posix())
    return 0
