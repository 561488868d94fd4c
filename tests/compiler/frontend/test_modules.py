"""What a kernel module may hold, and its file as people save it."""

import codecs
import sys

import numpy as np
import pytest
from support.kernels import kernel_source, load, variant, variant_files
from support.levels import RUNNABLE

from msimd_build.compiler import describe
from msimd_build.compiler.interface import KernelSource
from msimd_build.errors import UserError

MODULE = '''
    """The module's docstring."""
    from __future__ import annotations

    import math as m
    import typing
    from math import sqrt as root, tau
    from typing import Final, TypeAlias

    import msimd_build.lang
    import msimd_build.lang as ms
    from msimd_build import lang
    from msimd_build.lang import f32 as real, kernel as compiled

    import package.inner.shared
    from package.inner.shared import LIMIT as CAP
    from . import shared
    from ..top import triple

    T = typing.TypeVar("T", real, lang.f64)
    Row: TypeAlias = ms.Array[T]
    SIZE: Final = 2 * CAP + 1
    LOW, HIGH = -m.pi, root(tau)
    TENTH: Final[real] = 0.1
    """A constant's docstring."""
    TABLE = (1, 2, SIZE)

    @msimd_build.lang.helper
    def last(x):
        return x[-1]

    @compiled()
    def everything(x: Row, gain: "T" = TENTH) -> tuple[T, int]:
        out = lang.empty(1, x.dtype)
        out[0] = shared.clamp(triple(last(x))) * gain
        return out[0], package.inner.shared.LIMIT + TABLE[len(x)] + (x.dtype == real)
'''
SIBLINGS = {
    "shared.py": """
        from msimd_build.lang import helper
        LIMIT = 10
        @helper
        def clamp(x):
            return min(x, LIMIT)
    """,
    "../top.py": """
        from msimd_build.lang import *
        @kernel
        def triple(x: f64) -> f64:
            return 3 * x
    """,
}


def test_imports_in_any_spelling_constants_and_siblings():
    module = variant(MODULE, name="package.inner.sample", files=SIBLINGS)
    assert module.everything(np.float32([9, 1]), 2) == (6, 32)
    assert module.everything(np.float64([9])) == (10 * module.TENTH, 12)
    shown = {name: value for name, value in vars(module).items() if not name.startswith("_") and not callable(value)}
    high = (2 * np.pi) ** 0.5
    assert shown == {"tau": 2 * np.pi, "CAP": 10, "SIZE": 21, "LOW": -np.pi, "HIGH": high, "TENTH": np.float32(0.1)}
    assert [name for name, value in vars(module).items() if callable(value)] == ["everything"]
    assert module.__doc__ == "The module's docstring."


def test_the_most_specific_override_wins_where_the_target_has_its_features():
    text = """
        @kernel
        def level() -> i32:
            return 0

        @level.when("x86-64-v3")
        @kernel
        def newer() -> i32:
            return 3

        @level.when("sse4.2", "popcnt")
        @kernel
        def older() -> i32:
            return 2

        @level.when("neon")
        @kernel
        def arm() -> i32:
            return 8

        @kernel
        def caller():
            return level()
    """
    expected = {"x86-64": 0, "x86-64-v2": 2, "x86-64-v3": 3, "x86-64-v4": 3}
    for target, path in variant_files(kernel_source(text)).items():
        module = load("sample", path)
        assert module.level() == module.caller() == expected.get(target, 8)
        assert not hasattr(module, "newer")


def test_type_parameters_where_python_has_them():
    source = kernel_source("@kernel\ndef first[T: (f32, u8)](x: Array[T]) -> T:\n    return x[0]")
    if sys.version_info < (3, 12):
        with pytest.raises(UserError, match=r"sample\.py:3:10: error: "):
            describe(source, RUNNABLE)
    else:
        assert [each.result.name for each in describe(source, RUNNABLE).kernels[0].specialisations] == ["f32", "u8"]


CLEAN = '''from msimd_build.lang import *
@kernel
def größe(länge: Array[u8], i: int):
    """Zwei
Zeilen: é."""
    if i:
        return 1 + \\
            länge[i]
    return 0
'''
SAVED = {
    "bom": codecs.BOM_UTF8 + CLEAN.encode(),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "tabs": CLEAN.replace("    ", "\t").encode(),
    "form feed": CLEAN.replace("@", "\f@").encode(),
    "no last newline": CLEAN.rstrip().encode(),
    "decomposed accents": CLEAN.replace("ö", "o\N{COMBINING DIAERESIS}").encode(),
    "declared latin-1": f"# coding: latin-1\n{CLEAN}".encode("latin-1"),
}


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "dossier été 100%" / "größen.py"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)
        return KernelSource("größen", path)

    return save


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_file_as_people_save_it(saved, content):
    (kernel,) = describe(saved(content), RUNNABLE).kernels
    assert (kernel.name, kernel.doc, kernel.parameters[0].name) == ("größe", "Zwei\nZeilen: é.", "länge")
    with pytest.raises(UserError) as caught:
        describe(saved(content.replace(b"[i]", b"[j]")), RUNNABLE)
    line, caret = caught.value.problems[0].location.excerpt()
    assert line[caret.index("^") :] == "j]"


def test_names_and_paths_beyond_ascii_reach_a_run_time_error(saved):
    (path,) = variant_files(saved(codecs.BOM_UTF8 + SAVED["crlf"]), RUNNABLE[:1]).values()
    with pytest.raises(IndexError, match=r"^größe\(\): .* 'länge' of length 1 \(größen.py, line 8: länge\[i\]\)$"):
        load("größen", path).größe(b"a", 1)


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16", "utf-16-le"])
def test_another_encoding_is_named_as_the_cause(saved, encoding):
    with pytest.raises(UserError, match=r"größen.py:\d+:1: error: (.|\n)*UTF-8"):
        describe(saved(CLEAN.encode(encoding)), RUNNABLE)


def test_what_numba_has_compiled_is_a_helper_however_it_was_applied():
    source = """
        from numba import jit, njit
        from msimd_build.lang import kernel

        @njit(cache=True)
        def decorated(x):
            return x + 1

        def plain(x):
            return 2 * x

        fast = njit(plain)
        other = jit(nopython=True)(plain)

        @kernel
        def f(x: int) -> int:
            return other(fast(decorated(x)))
    """
    assert variant(source).f(1) == 8
