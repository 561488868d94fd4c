"""Whole-array programs, against NumPy, Numba and Pythran on the same text."""

import ast
import importlib.util
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import chdir
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np

from benchmarks import array_cases, ours, peers
from benchmarks.bench import Bench
from benchmarks.contenders import load
from benchmarks.report import MEAN, Section, duration, ratio, table
from benchmarks.timing import best_times
from benchmarks.workspace import BUILD, KERNELS, BenchmarkError, run, write_if_changed

SOURCE = (KERNELS / "arrays.py").read_text(encoding="utf-8")
RIVALS = ("NumPy", "Numba", "Pythran")
PASSES = 3  # through all the cases, so that a slow spell spoils none

Function = Callable[..., Any]


def measure(bench: Bench) -> Iterator[Section]:
    bench.install("arrays", {"default": SOURCE})
    module, numbas = ours.chosen_variant("arrays", "default"), peers.numba_modules("arrays", SOURCE, bench.avx2_only)
    cases, contenders = array_cases.arguments(), {}
    for name, arguments in cases.items():
        plain: dict[str, Any] = {}
        exec(_undecorated(name), plain)
        functions = {"ours": getattr(module, name), "NumPy": plain[name]}
        functions |= {who: getattr(each, name) for who, each in numbas.items()}
        contenders[name] = _checked(name, functions | _pythran(name, arguments, bench.avx2_only), arguments)
    times: dict[str, dict[str, float]] = {name: {} for name in cases}
    for _ in range(PASSES):
        for name, calls in contenders.items():
            for who, seconds in best_times(calls, bench.rounds // PASSES + 1).items():
                family = who.partition(" ")[0]
                times[name][family] = min(seconds, times[name].get(family, seconds))
    yield Section("arrays", _table(times))


def _undecorated(name: str) -> str:
    (function,) = (node for node in ast.parse(SOURCE).body if isinstance(node, ast.FunctionDef) and node.name == name)
    function.decorator_list = []
    for parameter in function.args.args:
        parameter.annotation = None
    text = ast.unparse(function)
    return "import heapq\n" * ("heapq" in text) + f"import numpy as np\n\n{text}\n"


def _pythran(name: str, arguments: tuple[Any, ...], avx2_only: bool) -> dict[str, Function]:
    """Nothing if Pythran is missing, refuses the program or crashes in it. The outcome is kept, since it is slow."""
    if not importlib.util.find_spec("pythran"):
        return {}
    arch = "x86-64-v3" if avx2_only else "native"
    source = BUILD / "pythran" / arch / f"pythran_{name}.py"
    built, refused = source.with_suffix(".so"), source.with_suffix(".refused")
    types = (f"{x.dtype}{'[]' * x.ndim}" if hasattr(x, "dtype") else type(x).__name__ for x in arguments)
    write_if_changed(source, f"# pythran export {name}({', '.join(types)})\n{_undecorated(name)}")
    if not any(each.exists() and each.stat().st_mtime > source.stat().st_mtime for each in (built, refused)):
        built.unlink(missing_ok=True)
        options = ("-O3", f"-march={arch}", "-DUSE_XSIMD", "--config", "compiler.blas=scipy-openblas")
        try:
            with chdir(source.parent):  # its setuptools would read our pyproject.toml
                run(sys.executable, "-m", "pythran.run", *options, source, "-o", built)
                trial = f"from {source.stem} import *; {name}(*arguments()[{name!r}])"
                run(sys.executable, "-c", f"{Path(array_cases.__file__).read_text('utf-8')}\n{trial}")
        except BenchmarkError as failure:
            built.unlink(missing_ok=True)
            refused.write_text(str(failure), encoding="utf-8")
    return {"Pythran": getattr(load(source.stem, built), name)} if built.exists() else {}


def _checked(name: str, functions: Mapping[str, Function], arguments: tuple[Any, ...]) -> dict[str, Callable[[], Any]]:
    """The calls that give NumPy's answer. Ours must, and a rival that does not is left out."""
    calls = {who: partial(function, *arguments) for who, function in functions.items()}
    expected = np.asarray(calls["NumPy"]())
    tolerance = (1e-5 if expected.dtype == np.float32 else 1e-9) * np.abs(expected).max()

    def agrees(answer: Any) -> bool:
        return np.shape(answer) == expected.shape and np.allclose(answer, expected, 0, tolerance)

    if not agrees(calls["ours"]()):
        raise BenchmarkError(f"{name}: NumPy disagrees with ours")
    return {who: call for who, call in calls.items() if agrees(call())}


def _table(times: Mapping[str, Mapping[str, float]]) -> str:
    rows, columns = [], {who: list[float]() for who in (*RIVALS, "the best")}
    for name, seconds in times.items():
        speeds = {who: seconds[who] / seconds["ours"] for who in RIVALS if who in seconds}
        speeds["the best"] = min(speeds.values())
        for who, speed in speeds.items():
            columns[who].append(speed)
        rows.append(
            [name, duration(seconds["ours"]), *(ratio(speeds[who]) if who in speeds else "" for who in columns)]
        )
    for label, summary in ((MEAN, geometric_mean), ("least", min)):
        rows.append([label, "", *(ratio(summary(column)) if column else "" for column in columns.values())])
    return table(["program", "our time", *(f"against {who}" for who in columns)], rows)
