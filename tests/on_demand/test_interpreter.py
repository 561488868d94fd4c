"""With MSIMD_INTERPRET, kernels run as Python and give the language's answers."""

import importlib.util
import json
import re
import textwrap

import numpy as np
import pytest
from differential.arguments import outputs_of
from differential.caller import plain
from differential.comparison import Program
from differential.generator.kernels import generate
from support.daily import evaluate
from support.projects import build_wheel, pyproject, python, succeeded, write_files

from msimd_build.lang import _decorators
from msimd_build.on_demand.scripts import excerpts

NO_COMPILER = {"MSIMD_INTERPRET": "1", "CC": "no-such-compiler"}
BRIGHTEN = """
from msimd_build.lang import Array, foreach, helper, kernel, u8

@helper
def mean(a, b):
    return (a + b) // 2

@kernel
def blend(a: Array[u8], b: Array[u8]) -> int:
    total = 0
    for i in foreach(len(a)):
        value = mean(a[i], b[i])
        if value == 0:
            total += 1000
        total += value
    return total
"""
SAMPLES = """
from typing import NamedTuple, TypeVar
import numpy as np

T = TypeVar("T", f32, f64)
TABLE = np.array([1, 2, 250], np.uint8)

class Pair(NamedTuple):
    low: int
    high: int

@kernel
def added(x: Array[T], out: Array[T], gain: T = 1.0):
    for i in range(1, len(x)):
        out[i] = gain * (x[i] + x[i - 1])

@kernel
def before(x: Array[f64], i: int) -> float:
    return x[i - 1] + x[-1]

@kernel(wraparound=True, casting="safe")
def wrapped(x: Array[f64], i: int) -> float:
    return x[i - 1]

@kernel
def edges(x: float, n: int):
    return x / 0, math.sqrt(-x), int(x / 0), n << 70, TABLE[2] + TABLE[2], u8(n * 300), round(x * 2.675, 2)

@kernel
def python(x: Array[u8], scale: float | None = None):
    doubled = [each * 2 for each in x]
    twice = lambda value: value + value
    return Pair(twice(x[0]), sum(x)), doubled, (x + x).sum() if scale is None else 0, np.argsort(x)

@kernel
def doubled(x: ArrayND[f32]):
    out = empty_like(x)
    for i in foreach(x.size):
        out[i] = 2 * x[i]
    return out

@kernel
def reversed_in_groups(x: Array[i64]):
    for start in range(0, len(x), 4):
        tile = local(4, i64)
        for item in workgroup(4):
            value = x[start + item]
            tile[item] = value
            barrier()
            x[start + item] = tile[3 - item] * 10 + value

@kernel(width=4)
def packed(x: Array[i32], out: Array2D[i32]):
    for i in foreach(len(x)):
        if x[i] > 0:
            out[i // 4, lane_scan(1) - 1] = x[i] + 100 * lane_sum(1)

@ufunc
def larger(a: T, b: T) -> T:
    return a if a > b else b

@ufunc("(n),()->(n)")
def shifted(x: Array[f64], by: f64, out: Array[f64]) -> None:
    out[:] = x + by

class Singular(ArithmeticError):
    pass

@kernel
def fails():
    raise Singular("no inverse")

@extern("body.c")
def foreign() -> int: ...
"""


@pytest.fixture
def interpreted(monkeypatch, tmp_path):
    for module in (_decorators, excerpts):
        monkeypatch.setattr(module, "IS_INTERPRETING", True)

    def load(source):
        path = tmp_path / f"sample{len(list(tmp_path.iterdir()))}.py"
        prelude = "import math; from typing import TypeVar; from msimd_build.lang import *\n"
        path.write_text(prelude + textwrap.dedent(source), encoding="utf-8")
        spec = importlib.util.spec_from_file_location(path.stem, path)
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        return module

    return load


def is_close(found, wanted):
    if isinstance(wanted, tuple | list):
        return len(found) == len(wanted) and all(map(is_close, found, wanted))
    if not isinstance(wanted, float):
        return type(found) is type(wanted) and found == wanted
    return type(found) is float and np.isclose(found, wanted, rtol=1e-3, atol=1e-3, equal_nan=True)


def differences(interpreted, seed):
    program = Program(generate(seed), seed, rounds=1)
    kernel = getattr(interpreted(program.source), program.name)
    for expected in program.expectations:
        copies = {id(value): value.copy() for value in expected.arguments.values() if isinstance(value, np.ndarray)}
        arguments = {name: copies.get(id(value), value) for name, value in expected.arguments.items()}
        try:
            result = plain(kernel(**arguments))
        except Exception as problem:
            if expected.errors is None or (
                expected.errors and type(problem).__name__ not in [a[0] for a in expected.errors]
            ):
                yield repr(problem)
            continue
        if expected.errors is not None or not is_close(result, expected.result):
            yield f"{result}, not {expected.errors or expected.result}"
        for name in outputs_of(program.source) & arguments.keys() if expected.errors is None else ():
            if not is_close(arguments[name].ravel().tolist(), expected.arrays[name].ravel().tolist()):
                yield f"{name} is {arguments[name].ravel()[:9]}, not {expected.arrays[name].ravel()[:9]}"


@pytest.mark.parametrize("seed", [*range(10), 55, 65])
def test_generated_kernels_agree_with_the_reference(interpreted, seed):
    assert list(differences(interpreted, seed)) == []


def test_the_languages_answers(interpreted):
    module = interpreted(SAMPLES)
    assert np.array_equal(module.edges(1, 1), (np.inf, np.nan, 2**63 - 1, 0, 500, 44, 2.68), equal_nan=True)
    pair, doubled, total, order = module.python(np.uint8([200, 100, 100]))
    assert (pair.low, pair.high, doubled, total, order.tolist()) == (400, 400, [400, 200, 200], 544, [1, 2, 0])
    assert module.wrapped([1, 2], 0) == 2 and module.doubled(np.ones((3, 2), "f").T).tolist() == [[2] * 3] * 2
    x = np.arange(4.0, dtype="f")
    module.added(x, x, gain=2)
    assert x.tolist() == [0, 2, 6, 10]


def test_iterations_meet(interpreted):
    module, x, out = interpreted(SAMPLES), np.arange(8), np.zeros((2, 4), np.int32)
    module.reversed_in_groups(x)
    module.packed(np.int32([0, 5, 0, 6, 7]), out)
    assert x.tolist() == [30, 21, 12, 3, 74, 65, 56, 47] and out.tolist() == [[205, 206, 0, 0], [107, 0, 0, 0]]


def test_ufuncs(interpreted):
    module = interpreted(SAMPLES)
    found = module.larger(np.float32([[1], [4]]), 2)
    assert (found.dtype, found.tolist(), module.larger.reduce([1.0, 5.0, 2.0])) == (np.float32, [[2], [4]], 5)
    assert module.shifted(np.zeros((2, 2)), [1, 2]).tolist() == [[1, 1], [2, 2]]


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        ("before(np.ones(2), 0)", IndexError, "wraparound=True"),
        ("before(np.ones(2), 3)", IndexError, "2"),
        ("before(np.ones(2, 'f'), 1)", TypeError, "argument 'x' must be Array[f64], not a 1-D array of float32"),
        ("before(np.ones(2), 1.0)", TypeError, "argument 'i'"),
        ("before(np.ones(2), 2**63)", OverflowError, "argument 'i'"),
        ("wrapped(np.array([2**53 + 1]), 1)", ValueError, "which float64 would round"),
        ("before(np.ones(2))", TypeError, "'i'"),
        ("added(np.ones(2), np.broadcast_to(1.0, 2))", ValueError, "read-only"),
        ("fails()", ArithmeticError, "no inverse"),
        ("foreign()", NotImplementedError, "foreign() is an @extern"),
    ],
)
def test_the_languages_errors(interpreted, tmp_path, call, kind, message):
    (tmp_path / "body.c").touch()
    with pytest.raises(kind, match=re.escape(message)):
        eval(call, vars(interpreted(SAMPLES)))


def test_what_would_not_build_does_not_run(interpreted):
    module = interpreted("@kernel\ndef f(x: Array[f64]):\n    for i in foreach(1, len(x)):\n        x[i] = x[i - 1]")
    with pytest.raises(RuntimeError, match=r"sample0\.py:5:\d+: error"):
        module.f(np.ones(3))


def test_a_breakpoint_stops_in_the_authors_line(tmp_path):
    source = BRIGHTEN.replace(
        "        if value", "        print(locals().keys() > {'i'}); breakpoint()\n        if value"
    )
    script = "import io, sys, k; sys.stdin = io.StringIO('p int(value), i\\nc\\n'); print(k.blend(b'\\xff', b'\\xfd'))"
    script += "; assert 'llvmlite' not in sys.modules"
    output = succeeded(python("-c", script, cwd=write_files(tmp_path, {"k.py": source}), **NO_COMPILER))
    assert re.search(r"(?s)^True\n> \S*k\.py\(\d+\)blend\(\)\n.*\(254, 0\)\n.*254\n$", output)


def test_coverage_sees_the_authors_lines(tmp_path):
    pytest.importorskip("coverage")
    write_files(tmp_path, {"k.py": BRIGHTEN, "main.py": "import k\nk.blend(b'\\xff', b'\\xfd')"})
    succeeded(python("-m", "coverage", "run", "--branch", "--include=k.py", "main.py", cwd=tmp_path, **NO_COMPILER))
    report = json.loads(succeeded(python("-m", "coverage", "json", "-qo", "-", cwd=tmp_path)))["files"]["k.py"]
    lines = (tmp_path / "k.py").read_text().splitlines()
    assert [lines[number - 1].strip() for number in report["missing_lines"]] == ["total += 1000"]


def test_a_wheel_gives_way_to_its_source(tmp_path):
    files = {"src/pkg/__init__.py": "", "src/pkg/pure.py": BRIGHTEN, "src/pkg/mixed.py": f"{BRIGHTEN}LIST = []\n"}
    wheel = build_wheel(write_files(tmp_path, files | {"pyproject.toml": pyproject("targets = []")}))
    setup = "import pickle; from pkg import mixed, pure"
    setup += "; copy = lambda value: pickle.loads(pickle.dumps(value))"
    found = "[(copy(m.blend)(b'\\xff', b'\\xfd'), m.__msimd_target__ == 'interpreted') for m in (mixed, pure)]"
    assert evaluate(setup, found, cwd=wheel.site, **NO_COMPILER) == [[254, True]] * 2
    assert evaluate(setup, found, "-S", cwd=wheel.site, **NO_COMPILER) == [[254, False]] * 2
