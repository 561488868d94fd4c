"""Long runs of the differential test. In tests/: `python -m differential --programs 5000 --seed 1000000`."""

import argparse
import itertools
import sys
from collections import Counter
from random import Random

from differential.comparison import HERE, TARGETS, Build, Program, compare
from differential.emulation import ARM_TARGETS, emulated_arm
from differential.generator.kernels import generate
from differential.mutation import fault, mutant
from differential.rule import generator as rule_generator
from differential.rule.verdicts import RuleProgram, shortfalls
from differential.shrinking import shrink
from support.rigs import RIGS

WIDTHS = (1, 2, 4, 8, 16, 32, 64)


def options():
    parser = argparse.ArgumentParser(prog="python -m differential", description=__doc__)
    parser.add_argument("--programs", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0, help="the first program's; the others' follow it")
    parser.add_argument("--target", action="append", help="by default, all that can run")
    parser.add_argument(
        "--width", type=int, action="append", help="0 is the compiler's choice; by default, 0 and one more"
    )
    parser.add_argument("--builds", type=int, help="give each program only this many of the targets and widths")
    parser.add_argument("--batch", type=int, default=20, help="programs in one module")
    parser.add_argument("--aarch64", action="store_true", help="cross-compile, and run under qemu")
    parser.add_argument("--shrink", action="store_true", help="cut each failing program down")
    parser.add_argument("--rule", action="store_true", help="compare with CPython and Numba too")
    parser.add_argument("--mutants", action="store_true", help="spoil the programs, and look only for crashes")
    return parser.parse_args()


def builds_for(seed, targets, chosen):
    random = Random(seed)
    builds = [
        Build(target, width or None) for target in targets for width in chosen.width or (0, random.choice(WIDTHS))
    ]
    # The compiler's own choice of width is what users run, so a sample leans to it.
    builds.sort(key=lambda build: random.random() * (2 if build.width else 1))
    return builds[: chosen.builds]


def try_mutants(chosen):
    failed = 0
    for seed in range(chosen.seed, chosen.seed + chosen.programs):
        if found := fault(mutant(seed)):
            failed += 1
            print(f"seed {seed}: {found}", flush=True)
    print(f"{failed} failed, {chosen.programs} mutants")
    return bool(failed)


def try_programs(chosen):
    system, targets = (emulated_arm(RIGS / "aarch64"), ARM_TARGETS) if chosen.aarch64 else (HERE, TARGETS)
    seeds, tally = iter(range(chosen.seed, chosen.seed + chosen.programs)), Counter(failed=0)
    kind, write = (RuleProgram, rule_generator.generate) if chosen.rule else (Program, generate)
    while batch := [kind(write(seed), seed) for seed in itertools.islice(seeds, chosen.batch)]:
        builds = builds_for(batch[0].seed, chosen.target or targets, chosen)
        findings = {finding.program: finding for finding in compare(batch, builds, system)}
        for finding in findings.values():
            tally["refused" if finding.is_fair_refusal else "failed"] += 1
            if not finding.is_fair_refusal:
                print(f"seed {finding.program.seed}: {shrink(finding, system) if chosen.shrink else finding}")
        for program in batch:
            tally.update(program.tally)
        print(f"up to seed {batch[-1].seed}: {tally['failed']} failed", flush=True)
    print(*(f"{count:10} {what}" for what, count in sorted(tally.items())), sep="\n")
    complaints = shortfalls(tally) if chosen.rule else []
    print(*complaints, sep="\n")
    return bool(tally["failed"] or complaints)


chosen = options()
sys.exit(try_mutants(chosen) if chosen.mutants else try_programs(chosen))
