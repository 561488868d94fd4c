"""Long runs of the array programs against NumPy. In tests/: `python -m arrays --programs 5000 --seed 1000000`."""

import argparse
import sys

from arrays.generator import generate
from arrays.oracle import faults
from support.levels import RUNNABLE


def main():
    parser = argparse.ArgumentParser(prog="python -m arrays", description=__doc__)
    parser.add_argument("--programs", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0, help="the first program's; the others' follow it")
    parser.add_argument("--statements", type=int, default=3, help="in each program")
    parser.add_argument("--batch", type=int, default=25, help="programs in one module")
    parser.add_argument("--every-target", action="store_true", help="by default, the modules take the targets by turns")
    chosen, failed = parser.parse_args(), 0
    seeds = range(chosen.seed, chosen.seed + chosen.programs)
    for turn, start in enumerate(range(0, len(seeds), chosen.batch)):
        batch = seeds[start : start + chosen.batch]
        targets = RUNNABLE if chosen.every_target else [RUNNABLE[-1 - turn % len(RUNNABLE)]]
        for report in faults([generate(seed, chosen.statements) for seed in batch], targets).values():
            failed += 1
            print(f"{report}\n", flush=True)
        print(f"{failed} failed, {start + len(batch)} programs", flush=True)
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
