"""Short integer formulas that widen, compute and narrow again, against the reference.

Code generators match these for single instructions, and sometimes wrongly. General programs have too few of each shape.
"""

import os
from random import Random

import pytest
from differential.comparison import TARGETS, Build, Program, compare
from differential.reference.arithmetic import BITS, INTEGERS, LIMITS

FIRST_SEED, FORMULAS = map(int, os.environ.get("MSIMD_TEST_FORMULAS", "0,100").split(","))
BATCH = 50


def formula(random, depth, wide, operands):
    def part():
        return formula(random, depth - random.choice((1, 1, 2)), wide, operands)

    def number():
        power = 1 << random.choice((0, 1, 7, 7, 8, 8, 14, 15, 15, 16, 16, 31, 32, random.randrange(64)))
        value = random.choice((1, 1, -1)) * power + random.choice((0, 0, -1, -1, 1))
        return f"({min(max(value, LIMITS[wide][0]), LIMITS[wide][1]) or 3})"

    def amount():
        return random.choice((1, 1, 7, 8, 15, 16, 16, 17, 31, 32, 33, random.randrange(64))) % BITS[wide]

    def clamped():
        low, high = LIMITS[random.choice([each for each in INTEGERS if BITS[each] < BITS[wide]])]
        return f"min(max({part()}, {max(low, LIMITS[wide][0])}), {high})"

    def chosen():
        a, b = part(), random.choice((part, number))()
        yes, no = random.sample((a, b, part(), f"{wide}({a} - {b})", f"{wide}({b} - {a})", f"{wide}(0)"), 2)
        return f"{wide}({yes} if {a} {random.choice(('<', '<=', '>', '>=', '==', '!='))} {b} else {no})"

    def mixed_bits():
        a, b, mask = part(), part(), f"{wide}({random.choice((number, number, part))()})"
        return f"{wide}(({a} & {mask}) | ({b} & ~{mask}) if {part()} > {number()} else {random.choice((a, b, mask))})"

    if depth <= 0:
        return f"{wide}({random.choice(operands)})"
    forms = {
        lambda: f"({part()} {random.choice('++--***&|^')} {part()})": 8,
        lambda: f"({part()} {random.choice(('+', '-', '*', '&', '|', '^', '//', '%'))} {number()})": 4,
        lambda: f"({part()} {random.choice(('>>', '>>', '>>', '<<'))} {amount()})": 5,
        lambda: f"({part()} {random.choice(('>>', '<<'))} ({part()} & {random.choice((7, 15, 31))}))": 0.5,
        lambda: f"{random.choice(('min', 'max'))}({part()}, {random.choice((part, number))()})": 2,
        lambda: f"{random.choice(('abs', 'abs', '-', '~'))}({part()})": 1.5,
        lambda: f"{wide}({random.choice(('popcount', 'clz', 'ctz'))}({random.choice(INTEGERS)}({part()})))": 0.5,
        lambda: f"{wide}({random.choice((*INTEGERS, *INTEGERS, 'f32', 'f64'))}({part()}))": 2,
        clamped: 1.5,
        chosen: 1.5,
        mixed_bits: 0.7,
    }
    text = random.choices(list(forms), list(forms.values()))[0]()
    return f"i32({text})" if wide == "i32" and random.random() < 0.7 else text  # or it goes on in 64 bits


def program(seed):
    random = Random(seed)
    a, wide = random.choice((*INTEGERS, "i8", "u8", "i16", "u16", "i16")), random.choice(("i32", "u32", "i64", "u64"))
    b, result = (a if random.random() < chance else random.choice(INTEGERS) for chance in (0.7, 0.3))
    role, places = ("by2", ("2 * i", "2 * i + 1")) if random.random() < 0.2 else ("x", ("i",))
    operands = [f"{role}_{name}[{place}]" for name in "ab" for place in places]
    if random.random() < 0.15:
        operands += [
            f"{role}_b[{index}]" for index in random.sample(("i & 3", "i % 16", "u8(i)", "u32(i)", "i >> 1"), 2)
        ]
    value = f"{result}({formula(random, random.choice((0, 1, 2, 2, 2, 3, 3, 4)), wide, operands)})"
    uses = (*["x_out[i] = {}"] * 5, "total += {1}({0})", "total += {1}({0})", "total = max(total, {1}({0}))")
    lines = [f"value = {value}"]
    if random.random() < 0.25:
        lines.append(f"{operands[0]} = 1")
    if random.random() < 0.25:
        lines = [f"value = {result}(3)", f"if {operands[-1]} > 0:", *(f"    {line}" for line in lines)]
    body = "".join(f"        {line}\n" for line in [*lines, random.choice(uses).format("value", wide)])
    return Program(
        f"@kernel\ndef formula{seed}(n: i64, {role}_a: Array[{a}], {role}_b: Array[{b}], x_out: Array[{result}]):\n"
        f"    total = {wide}(0)\n"
        f"    for i in {random.choice(('foreach', 'range'))}(n):\n{body}"
        "    return total\n",
        seed,
    )


@pytest.mark.parametrize("first", range(FIRST_SEED, FIRST_SEED + FORMULAS, BATCH))
def test_formulas_agree_with_the_reference(first):
    target = TARGETS[first // BATCH % len(TARGETS)]
    failures = compare(list(map(program, range(first, first + BATCH))), [Build(target)])
    assert not failures, "\n".join(map(str, failures))
