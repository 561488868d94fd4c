"""Measures the maths library's error at length, and prints the table of docs/maths.md. Fails if a bound is broken."""

import argparse
import itertools
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support import accuracy
from support.kernels import variant
from support.levels import RUNNABLE

Arguments = tuple[NDArray[Any], ...]

BATCH = 500_000
FURTHEST = """
@kernel
def furthest(results: Array[f32], wanted: Array[f64], fastmath: bool) -> i64:
    worst, where = 0.0, 0
    for i in foreach(len(results)):
        result, exact = results[i], wanted[i]
        binade = max(bitcast(bitcast(exact, u64) & 0x7FF << 52, f64), 2.0**-126)
        error = abs(result - exact) / binade
        is_flushed = result == 0 and abs(exact) < 2.0**-125
        is_right = result == f32(exact) or (math.isnan(exact) and (fastmath or math.isnan(result)))
        error = 0 if is_right or (fastmath and is_flushed) else math.inf if math.isnan(error) else error
        if error > worst:
            worst = error
            where = i
    return where
"""


def sampled(name: str, dtype: type, millions: int) -> Iterator[Arguments]:
    for seed in range(millions * 1_000_000 // BATCH):
        yield accuracy.arguments(name, dtype, BATCH, seed)


def suspects_among_all_f32(name: str, default: Any, fast: list[Any]) -> Iterator[Arguments]:
    """In each block of consecutive f32s, where each module is furthest from the f64 function."""
    furthest, block, found = variant(FURTHEST).furthest, np.arange(2**16, dtype=np.uint32), []
    for start in range(0, 2**32, len(block)):
        x = (block + start).view(np.float32)
        wanted = accuracy.run(default, name, (x.astype(np.float64),))
        for module in (default, *fast):
            found.append(x[furthest(accuracy.run(module, name, (x,)), wanted, module is not default)])
    yield (np.array(found),)


def worst_errors(name: str, batches: Iterator[Arguments], default: Any, fast: list[Any]) -> list[float]:
    """In default mode, and under fastmath."""
    worst = [0.0, 0.0]
    for batch in batches:
        for module in (default, *fast):
            fastmath = module is not default
            error, where = accuracy.worst_error(name, accuracy.run(module, name, batch), batch, fastmath)
            if error > accuracy.bound(name, fastmath):
                sys.exit(f"{name}{where} is out by {error} ULP in {module.__file__}")
            worst[fastmath] = max(worst[fastmath], error)
    return worst


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="FUNCTION", default=accuracy.FUNCTIONS)
    parser.add_argument("--millions", type=int, default=5, help="arguments for each function and type (default: 5)")
    parser.add_argument("--every-f32", action="store_true", help="try all 2**32, for functions of one argument")
    options = parser.parse_args()
    if unknown := set(options.names) - set(accuracy.FUNCTIONS):
        parser.error(f"no function is called {min(unknown)}; choose from {', '.join(accuracy.FUNCTIONS)}")

    calls = accuracy.calls(options.names)
    default = variant(accuracy.kernel_text(calls))
    fast = [variant(accuracy.kernel_text(calls, "fastmath=True"), target) for target in (RUNNABLE[0], RUNNABLE[-1])]
    print("| function | bound | `f32` | `f64` | `f32`, fastmath | `f64`, fastmath |\n|---|--:|--:|--:|--:|--:|")
    for name in options.names:
        singles, doubles = (sampled(name, dtype, options.millions) for dtype in accuracy.DTYPES)
        if options.every_f32 and name in accuracy.UNARY:
            singles = itertools.chain(singles, suspects_among_all_f32(name, default, fast))
        by_type = [worst_errors(name, batches, default, fast) for batches in (singles, doubles)]
        cells = [f"{error:.2f}" for by_mode in zip(*by_type, strict=True) for error in by_mode]
        print(f"| `{name}` | {accuracy.bound(name)} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        main()
