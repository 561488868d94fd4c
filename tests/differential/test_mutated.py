"""Spoilt source compiles, or gets an error that points at it. `python -m differential --mutants` runs more."""

from differential.mutation import fault, mutant


def test_no_mutant_crashes_the_compiler():
    faults = [f"seed {seed}: {found}" for seed in range(500) if (found := fault(mutant(seed)))]
    assert not faults, "\n".join(faults)
