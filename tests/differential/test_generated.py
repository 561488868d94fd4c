"""Generated kernels do what the reference does. `python -m differential` runs the same test at length."""

import pytest
from differential.comparison import HERE, TARGETS, Build, Program, compare
from differential.emulation import ARM_TARGETS, emulated_arm
from differential.generator.kernels import generate
from support.rigs import rig


def assert_agree(seeds, builds, system=HERE):
    findings = compare([Program(generate(seed), seed) for seed in seeds], builds, system)
    failures = [str(finding) for finding in findings if not finding.is_fair_refusal]
    assert not failures, "\n".join(failures)
    assert len({finding.program for finding in findings}) < len(seeds) / 4


def test_every_variant_agrees_on_the_same_programs():
    assert_agree(range(10), [Build(target) for target in TARGETS])


@pytest.mark.parametrize("position", range(len(TARGETS)), ids=TARGETS)
def test_each_variant_on_programs_of_its_own(position):
    assert_agree(range(100 * position + 100, 100 * position + 110), [Build(TARGETS[position])])


@pytest.mark.parametrize(("position", "width"), list(enumerate([16, 1, 64, 4, 32, 2, 8])))
def test_forced_widths(position, width):
    assert_agree(range(1000 * width, 1000 * width + 6), [Build(TARGETS[position % len(TARGETS)], width)])


@pytest.mark.rig
@pytest.mark.parametrize("position", range(len(ARM_TARGETS)), ids=ARM_TARGETS)
def test_arm_under_qemu(position):
    seeds = range(100 * position + 5000, 100 * position + 5015)
    assert_agree(seeds, [Build(ARM_TARGETS[position])], emulated_arm(rig("aarch64")))


def test_a_seed_gives_one_program():
    assert generate(5) == generate(5) != generate(6)
