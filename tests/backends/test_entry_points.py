"""Installing msimd-build must not disturb the other programs of an environment."""

import re
import tomllib

from support.projects import ROOT


def test_pkg_resources_can_read_the_names_of_our_groups():
    """It raises at a name with a hyphen, whichever group it was asked for."""
    groups = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"]
    assert groups and [name for name in groups if not re.fullmatch(r"\w+(\.\w+)*", name)] == []
