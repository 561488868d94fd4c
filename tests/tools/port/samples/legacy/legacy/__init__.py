"""A package that is written for Numba, in all the ways that people do."""

from . import parallel  # noqa: F401
from .whole import *  # noqa: F403
