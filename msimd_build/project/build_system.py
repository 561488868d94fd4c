"""The build backends that we know by name, and how each takes msimd-build."""

import re

WRAPPER = "msimd_build.backend"
SETUPTOOLS = "setuptools.build_meta"
SCIKIT_BUILD = "scikit_build_core.build"
MESON = "mesonpy"
MATURIN = "maturin"

# The backends that the wrapper is tested with, by the name of their distribution.
WRAPPED = {
    "hatchling": "hatchling.build",
    "flit-core": "flit_core.buildapi",
    "poetry-core": "poetry.core.masonry.api",
    "pdm-backend": "pdm.backend",
    "uv-build": "uv_build",
    "meson-python": MESON,
    "maturin": MATURIN,
}


def finds_us_itself(backend: str) -> bool:
    """These load our plugin through an entry point, and must not be wrapped as well."""
    return backend.partition(":")[0] in (SETUPTOOLS, SCIKIT_BUILD)


def distribution_of(requirement: str) -> str:
    """Its name, in the normal form."""
    name = re.split(r"[^\w.-]", requirement.strip())[0]
    return re.sub(r"[-_.]+", "-", name).lower()
