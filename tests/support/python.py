"""Runs the text of a kernel module as plain Python with NumPy."""

import ast
import functools
import math
from types import SimpleNamespace

import numpy as np


def _unchanged(function=None, **options):
    return function or _unchanged


NAMES = {
    **{f"{kind}{bits}": np.dtype(f"{kind}{bits // 8}").type for kind in "iu" for bits in (8, 16, 32, 64)},
    "f32": np.float32,
    "f64": np.float64,
    "empty": np.empty,
    "zeros": np.zeros,
    "math": math,
    **dict.fromkeys(["kernel", "helper"], _unchanged),
    **dict.fromkeys(["foreach", "parallel", "workgroup"], lambda *bounds, **options: range(*bounds)),
}


@functools.cache
def as_python(source):
    """`source` is a path or text."""
    tree = ast.parse(source if isinstance(source, str) else source.read_bytes())
    tree.body = [node for node in tree.body if not isinstance(node, ast.ImportFrom)]
    names = dict(NAMES)
    exec(compile("from __future__ import annotations\n" + ast.unparse(tree), "<kernels>", "exec"), names)
    return SimpleNamespace(**names)
