"""The Python and ABI tags of the wheel."""

import sys
from typing import TYPE_CHECKING

from setuptools import Distribution

from msimd_build.integrations.setuptools.reporting import note
from msimd_build.pipeline.toolchain import FREE_THREADED, OLDEST_PYTHON

if TYPE_CHECKING:
    from setuptools.command.bdist_wheel import bdist_wheel as _Base
else:
    _Base = object

_OLDEST_MINOR = OLDEST_PYTHON[1]
_OURS = f"cp3{_OLDEST_MINOR}"


def choose_tag(distribution: Distribution, *, only_kernels: bool) -> None:
    has_stable_abi = sys.implementation.name == "cpython" and not FREE_THREADED
    if only_kernels and has_stable_abi:
        distribution.get_option_dict("bdist_wheel").setdefault("py_limited_api", ("msimd-build", _OURS))
    bases = (_NoOlderThanTheLoader, distribution.get_command_class("bdist_wheel"))
    distribution.cmdclass["bdist_wheel"] = type("bdist_wheel", bases, {})


class _NoOlderThanTheLoader(_Base):
    """A mixin, since an older tag may come from an option, the command line or the project's own `get_tag`."""

    _msimd_noted = False

    def get_tag(self) -> tuple[str, str, str]:
        python, abi, platform = super().get_tag()
        if abi != "abi3" or python not in [f"cp3{minor}" for minor in range(_OLDEST_MINOR)]:
            return python, abi, platform
        if not self._msimd_noted:
            note(
                f"the wheel is tagged {_OURS}-abi3, not {python}-abi3, since the loader needs Python 3.{_OLDEST_MINOR}"
            )
            self._msimd_noted = True
        return _OURS, abi, platform
