"""Lets a script's ufunc be pickled. Dask and pandas get hold of the real one, which NumPy would pickle by its name."""

import copyreg
from collections.abc import Callable
from typing import Any

_recipes: dict[object, tuple[Callable[..., object], tuple[object, ...]]] = {}


def pickle_ufunc_as(ufunc: object, make: Callable[..., object], *arguments: object) -> None:
    """Every other ufunc is pickled as before."""
    if not _recipes:
        usual: Any = copyreg.dispatch_table.get(type(ufunc), lambda each: each.__reduce__())
        copyreg.pickle(type(ufunc), lambda each: _recipes.get(each) or usual(each))
    _recipes[ufunc] = make, arguments
