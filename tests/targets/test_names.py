"""Target names, and the order of targets."""

import itertools
import pickle

import pytest

from msimd_build.errors import UserError
from msimd_build.targets import ARCHITECTURES, best_first, floor, parse_target, required_features


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (" X86_64_V3 ", "x86-64-v3"),
        ("x86-64-v4 + AVX512_VNNI", "x86-64-v4+avx512vnni"),
        ("sse41", "x86-64+sse4.1"),
        ("SSE4.1", "x86-64+sse4.1"),
        ("sse4_2", "x86-64-v2"),
        ("avx", "x86-64-v2+avx"),
        ("avx2", "x86-64-v3"),
        ("avx512", "x86-64-v4"),
        ("avx2+gfni+aes+gfni+fma", "x86-64-v3+aes+gfni"),
        ("x86-64-v2+avx2+bmi1+bmi2+f16c+fma+abm+movbe", "x86-64-v3"),
        ("x86-64-v3+avx512vbmi+avx512f", "x86-64-v3+avx512vbmi"),
        ("neon", "armv8-a"),
        ("ARMv8.2-A+DotProd", "armv8.2-a+dotprod"),
        ("armv8-a+dotprod", "armv8.2-a+dotprod"),
        ("armv8.2-a+sve+fp16", "armv8.2-a+sve"),
        ("armv9-a+sve+i8mm", "armv9-a+i8mm"),
    ],
)
def test_canonical_names(text, name):
    assert parse_target(text).name == name


def every_target():
    return {
        parse_target(f"{level}+{feature}")
        for table in ARCHITECTURES.values()
        for level, feature in itertools.product(table.levels, table.features)
    }


def test_a_target_survives_its_name_and_pickling():
    for target in every_target():
        assert parse_target(target.name) == target == pickle.loads(pickle.dumps(target))


@pytest.mark.parametrize("table", ARCHITECTURES.values(), ids=ARCHITECTURES)
def test_the_table_is_as_the_loader_needs_it(table):
    assert len(table.table) <= 64
    assert len({(feature.word, feature.bit) for feature in table.table}) == len(table.table)
    for index, feature in enumerate(table.table):
        assert set(feature.implies) <= {earlier.name for earlier in table.table[:index]}
    for lower, higher in itertools.pairwise(table.level_features.values()):
        assert lower < higher


def test_targets_are_not_a_ladder():
    sve, dotprod = parse_target("armv8.2-a+sve"), parse_target("armv8.2-a+dotprod")
    assert not sve.includes(dotprod)
    assert not dotprod.includes(sve)


def test_a_target_comes_before_all_that_it_includes():
    for better, worse in itertools.combinations(best_first(every_target()), 2):
        assert not worse.includes(better)


def test_width_outranks_a_count_of_features_in_any_order():
    names = ["x86-64-v4", "x86-64-v3+aes+gfni+sha", "x86-64-v2+avx", "x86-64-v2+aes+pclmul+sha"]
    for order in itertools.permutations(names):
        assert [target.name for target in best_first(map(parse_target, order * 2))] == names


@pytest.mark.parametrize(
    ("machine", "arch", "name"),
    [("AMD64", "x86_64", "x86-64"), ("arm64", "aarch64", "armv8-a"), ("riscv64", "riscv64", "generic")],
)
def test_floors(machine, arch, name):
    assert (floor(machine).arch, floor(machine).name) == (arch, name)


def test_required_features():
    assert required_features("x86-64-v3") == parse_target("avx2").features
    assert required_features("AVX2") == parse_target("x86-64+avx2").features
    assert required_features("avx512vnni") <= parse_target("x86-64-v4+avx512vnni").features
    for target in ("x86-64+aes", "armv8-a+aes"):
        assert required_features("aes") <= parse_target(target).features


@pytest.mark.parametrize(
    ("function", "text", "message"),
    [
        (parse_target, "x86-64-v33", "did you mean 'x86-64-v3'"),
        (parse_target, "x86-64-v4+avx512vni", "did you mean 'avx512vnni'"),
        (parse_target, "avx512vnni", "did you mean 'x86-64-v4+avx512vnni'"),
        (parse_target, "x86-64-v3+dotprod", "a feature of aarch64, not of x86_64"),
        (parse_target, "x86-64-v3+", "no feature after it"),
        (parse_target, "haswell", "the targets are x86-64, x86-64-v2"),
        (parse_target, "", "unknown target ''"),
        (required_features, "dotprd", "did you mean 'dotprod'"),
    ],
)
def test_mistakes(function, text, message):
    with pytest.raises(UserError) as raised:
        function(text)
    assert message in str(raised.value)
