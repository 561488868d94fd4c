"""Gets released packages from the package index."""

import subprocess
import sys
import tarfile
from pathlib import Path

PYTEST = ["-m", "pytest", "-q", "-p", "no:cacheprovider", "-o", "addopts=", "--tb=line"]
# Those that call its compiled functions, and need no network.
TSLEARN_TESTS = [f"tests/test_{name}.py" for name in ("metrics", "barycenters", "piecewise", "forecasting")]
TSLEARN_TESTS += ["tests/test_clustering.py::test_kshape", "-k", "not scaled and not Auto and not verbosity"]


def pip(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "pip", "-q", *arguments], check=True)


def fetched(work: Path, distribution: str, version: str) -> Path:
    """Its sdist, unpacked."""
    root = work / "sdists" / f"{distribution}-{version}"
    if not root.is_dir():
        pip("download", "--no-deps", "--no-binary", distribution, "--dest", root.parent, f"{distribution}=={version}")
        with tarfile.open(root.with_name(f"{root.name}.tar.gz")) as archive:
            archive.extractall(root.parent, filter="data")
    return root
