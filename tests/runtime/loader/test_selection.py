"""The choice of a variant as a pure function, on made-up machines, under ASan and UBSan."""

import random
import subprocess
from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest
from support.sanitizers import compile_sanitized

from msimd_build.glue.loader_table import architecture_table, mask
from msimd_build.targets import ARCHITECTURES, architecture, best_first, floor, parse_target
from msimd_build.targets.features import Word
from msimd_build.targets.names import feature_spellings, level_spellings

X86 = ["x86-64-v4+avx512vnni", "x86-64-v4", "x86-64-v3", "x86-64-v2+avx", "x86-64-v2", "x86-64"]
ARM = ["armv9-a", "armv8.2-a+sve", "armv8.2-a+dotprod+i8mm", "armv8.2-a+dotprod", "armv8-a"]
EVERYTHING = dict.fromkeys(Word, 2**32 - 1)


@dataclass
class Machine:
    words: dict = field(default_factory=EVERYTHING.copy)
    xcr0: int = 0xE7
    darwin: int = 0
    darwin_avx512: bool = False
    ceiling: str = ""
    disable: str = ""

    def without(self, word, bit):
        return replace(self, words={**self.words, word: self.words[word] & ~(1 << bit)})


def machine_of(target):
    words = dict.fromkeys(Word, 0)
    for feature in map(architecture(target.arch).features.get, target.features):
        words[feature.word] |= 1 << feature.bit
    return Machine(words)


@pytest.fixture(scope="module")
def choose_each(tmp_path_factory):
    """Takes (machine, variants) pairs, and gives for each the name chosen, or None, and the names complained of."""
    programs = {}
    for arch, table in ARCHITECTURES.items():
        folder = tmp_path_factory.mktemp(arch)
        (folder / "table.h").write_text("\n".join(architecture_table(table)))
        source = folder / "driver.c"
        source.write_bytes(Path(__file__).with_name("selection_driver.c").read_bytes())
        programs[arch] = compile_sanitized(source, "address,undefined", folder)

    def line(machine, variants):
        numbers = [*(machine.words.get(word, 0) for word in Word), machine.xcr0, machine.darwin, +machine.darwin_avx512]
        needs = [mask(architecture(each.arch), each.features) for each in variants]
        return "\t".join([*map(str, numbers), machine.ceiling, machine.disable, *needs]) + "\n"

    def run(cases):
        text = "".join(line(*case) for case in cases)
        answers = subprocess.check_output(programs[cases[0][1][0].arch], input=text.encode(), timeout=60).decode()
        results = []
        for (_, variants), answer in zip(cases, answers.splitlines(), strict=True):
            *complaints, index = answer.split("\t")
            results.append(([*(each.name for each in variants), None][int(index)], complaints))
        return results

    return run


@pytest.fixture
def choose(choose_each):
    return lambda machine, names: choose_each([(machine, [parse_target(name) for name in names])])[0]


@pytest.mark.parametrize("table", ARCHITECTURES.values(), ids=ARCHITECTURES)
def test_clearing_any_required_bit_gives_the_best_safe_choice(choose_each, table):
    levels = [parse_target(level) for level in table.levels]
    cases, expected = [], []
    for target in best_first(level.with_features([name]) for level in levels for name in table.features):
        variants = best_first([target, *filter(target.includes, levels)])
        cases.append((machine_of(target), variants))
        expected.append(target.name)
        for name in target.features - floor(table.name).features:
            feature = table.features[name]
            machines = [Machine().without(feature.word, feature.bit)]
            if name in ("avx", "avx512f"):
                bits = (1, 2) if name == "avx" else (5, 6, 7)
                machines += [Machine(xcr0=0xE7 & ~(1 << bit)) for bit in bits]
            cases += [(machine, variants) for machine in machines]
            expected += [next(each.name for each in variants if name not in each.features)] * len(machines)
    assert [name for name, _ in choose_each(cases)] == expected


@pytest.mark.parametrize(
    ("machine", "expected"),
    [
        pytest.param(Machine(xcr0=7, darwin=2103, darwin_avx512=True), X86[0], id="macOS 12.2, not yet turned on"),
        pytest.param(Machine(xcr0=7, darwin=2400, darwin_avx512=True), X86[0], id="macOS 15"),
        pytest.param(Machine(xcr0=7, darwin=2102, darwin_avx512=True), "x86-64-v3", id="macOS 12.1"),
        pytest.param(Machine(darwin=2102, darwin_avx512=True), "x86-64-v3", id="macOS 12.1, already turned on"),
        pytest.param(Machine(xcr0=7, darwin=2400), "x86-64-v3", id="macOS says no"),
        pytest.param(Machine(xcr0=7), "x86-64-v3", id="a virtual machine without AVX-512's state"),
        pytest.param(Machine(xcr0=0).without(Word.CPUID_1_ECX, 27), "x86-64-v2", id="no OSXSAVE"),
        pytest.param(replace(machine_of(parse_target("x86-64-v2")), xcr0=0, darwin=2300), "x86-64-v2", id="Rosetta"),
        pytest.param(replace(machine_of(parse_target("avx2")), xcr0=7, darwin=2400), "x86-64-v3", id="Rosetta's AVX2"),
        pytest.param(Machine({}, 0), "x86-64", id="nothing reported"),
    ],
)
def test_x86_machines(choose, machine, expected):
    assert choose(machine, X86) == (expected, [])


@pytest.mark.parametrize(
    ("hwcap", "hwcap2", "expected"),
    [
        pytest.param(0x8FB, 0, "armv8-a", id="Cortex-A53"),
        pytest.param(0x119FFB, 0, "armv8.2-a+dotprod", id="Neoverse N1"),
        pytest.param(0x415FFB, 0, "armv8.2-a+sve", id="A64FX: SVE without dotprod"),
        pytest.param(0xECBFFFFB, 0x2002, "armv8.2-a+dotprod+i8mm", id="SVE2 without SVE"),
        pytest.param(0xECFFFFFB, 0x2002, "armv9-a", id="everything"),
    ],
)
def test_arm_machines(choose, hwcap, hwcap2, expected):
    assert choose(Machine({Word.HWCAP: hwcap, Word.HWCAP2: hwcap2}), ARM) == (expected, [])


def test_below_the_baseline_there_is_no_choice(choose):
    assert choose(Machine(xcr0=3), ["x86-64-v4", "x86-64-v3"]) == (None, [])


@pytest.mark.parametrize(
    ("ceiling", "disable", "expected", "complaints"),
    [
        (" X86_64_V2 ", "", "x86-64-v2", []),
        ("x86-64-v4 + AVX512_VNNI", "", X86[0], []),
        ("x86-64-v2+avx2", "", "x86-64-v2+avx", []),
        ("baseline", "", "x86-64", []),
        ("armv8-a+dotprod", "sve", X86[0], []),
        ("armv8-a,avx2", "", "x86-64-v3", []),
        ("x86-64-v5", "", X86[0], ["x86-64-v5"]),
        ("x86-64-v2+avz", "", "x86-64-v2", ["avz"]),
        ("", "avx512f,fma", "x86-64-v2+avx", []),
        ("", "AVX512", "x86-64-v3", []),
        ("", " ,avx512vnni; nope  sse4_2,", "x86-64", ["nope"]),
        ("", "sse2", "x86-64", []),
        ("avx2", "movbe", "x86-64-v2+avx", []),
    ],
)
def test_overrides(choose, ceiling, disable, expected, complaints):
    assert choose(Machine(ceiling=ceiling, disable=disable), X86) == (expected, complaints)


def test_overrides_neither_raise_the_choice_nor_go_below_the_baseline(choose):
    assert choose(Machine(xcr0=7, ceiling="x86-64-v4"), X86)[0] == "x86-64-v3"
    assert choose(Machine(ceiling="x86-64"), ["x86-64-v4", "x86-64-v3"])[0] == "x86-64-v3"
    assert choose(Machine(disable="avx"), ["x86-64-v4", "x86-64-v3"])[0] == "x86-64-v3"


@pytest.mark.parametrize("table", ARCHITECTURES.values(), ids=ARCHITECTURES)
def test_the_loader_reads_names_as_the_build_does(choose_each, table):
    names = [f"{level}+{feature}".upper() for level in level_spellings(table) for feature in feature_spellings(table)]
    cases = []
    for name in names:
        target = parse_target(name)
        above = [target.with_features([feature]) for feature in table.features]
        cases.append((Machine(ceiling=name), best_first([*above, floor(table.name)])))
    assert choose_each(cases) == [(parse_target(name).name, []) for name in names]


def test_any_text_is_safe_and_raises_nothing(choose_each):
    rng = random.Random(0)
    pieces = ["x86-64", "-v4", "avx", "512", "f", "+", ",", " ", "_", ";", "é", "%s", "x" * 300]
    texts = ["".join(rng.choices(pieces, k=rng.randrange(8))) for _ in range(2000)]
    variants = [parse_target(name) for name in X86]
    chosen = choose_each([(Machine(xcr0=3, ceiling=text, disable=text[::-1]), variants) for text in texts])
    assert {name for name, _ in chosen} == {"x86-64-v2", "x86-64"}
