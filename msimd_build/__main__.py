"""`python -m msimd_build` is the `msimd` command."""

import sys

from msimd_build.tools.cli import main

if __name__ == "__main__":
    sys.exit(main())
