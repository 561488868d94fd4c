"""Kernels that LLVM 22 gets wrong without `compiler/llvm/workarounds`. `arguments.py` explains the parameters."""

import re
from itertools import product

import pytest
from differential.comparison import TARGETS, Build, Program, compare
from differential.emulation import ARM_TARGETS, emulated_arm
from support.kernels import PRELUDE, kernel_source
from support.rigs import rig

from msimd_build.compiler.llvm.driver import assembly, compile_ir, compile_module
from msimd_build.compiler.llvm.workarounds.ternary_logic import SUSPECT
from msimd_build.errors import UserError
from msimd_build.targets import parse_target

# Each is built with `foreach` and with `range` for LOOP.
KERNELS = """
def load_stays_above_its_store(x_c: Array[i32], x_a: Array[i32], x_out: Array[i32]):
    if len(x_a) != len(x_c) or len(x_out) != len(x_c):  # LLVM vectorises only a loop that needs no checks
        return
    for i in LOOP(len(x_c)):
        old = i32(-1)
        if x_c[i] > 0:
            old = x_a[i]
            x_a[i] = 0
        x_out[i] = old

def load_in_a_tail_stays_too(n: i64, x: Array[f32]):
    total = f32(0)
    for i in LOOP(n):
        value = x[i]
        x[i] = 0
        total += value
    return total

def counters_of_two_widths(n: i64, x: Array[u8], table: Array[u8]):
    for i in LOOP(n):
        x[u32(i)] ^= table[i & 3]

def counters_of_two_widths_with_no_store(n: i64, x: Array[u8], table: Array[u8]):
    total = u32(0)
    for i in LOOP(n):
        total += x[u32(i)] ^ table[i % 8]
    return total

def chosen_logic(n: i64, x_b: Array[u64], x_c: Array[u64], x_d: Array[u64], x_out: Array[u64]):
    for i in LOOP(n):
        b, c, mask = x_b[i], x_c[i], u64(0x1234567)
        x_out[i] = (mask & b) | (~mask & c) if x_d[i] > 5 else b

def logic_chosen_against_zero(n: i64, x_b: Array[u32], x_c: Array[u32], x_d: Array[u32], x_out: Array[u32]):
    for i in LOOP(n):
        b, c = x_b[i], x_c[i]
        x_out[i] = b ^ ((b ^ c) & u32(0x67) if x_d[i] > 5 else u32(0))

def carried_counters_of_two_widths(n: i64, x: Array[i32]):
    j, k = 0, 0
    for i in range(min(n, len(x))):
        x[i] = k + j
        k = (k & 15) + 1
        j = (j & 65535) + 1

def narrow_counter_ends_the_loop(n: i64):
    total, j, k = 0, u32(0), 0
    while j < n:
        total += k ^ 5
        k = (k & 15) + 1
        j += 1
    return total

def widened_zero_keeps_its_sign(n: i64, x: Array[f32], x_out: Array[f64]):
    for i in LOOP(n):
        a = x[i]
        x_out[i] = f64(0) if a < 0 else f64(a)

def narrowed_zero_keeps_its_sign(n: i64, x: Array[f64], x_out: Array[f32]):
    for i in LOOP(n):
        a = x[i]
        x_out[i] = 0 if a > 0 else a

def scaled_pairs(n: i64, x: Array[f64], by2: Array[f64]):
    if len(x) < n or len(by2) // 2 < n:
        return
    for i in LOOP(n):
        factor = x[i]
        by2[2 * i] *= factor
        by2[2 * i + 1] *= factor

def threshold(n: i64, x: Array[f64]):
    for i in LOOP(n):
        if x[i] > 3:
            x[i] = 0

def one_narrowed_lane(table: Array[i64], table_out: Array[i32]):
    for i in LOOP(1):
        table_out[i] = table[i]

def one_narrowed_lane_of_several(table: Array[i16], table_out: Array[u8]):
    for i in LOOP(8):
        if i == 2:
            table_out[i] = table[i]

def wide_sum_of_bytes(n: i64, x: Array[u8]):
    total = 0
    for i in LOOP(n):
        total += popcount(x[i])
    return total
""".strip().split("\n\n")
KERNELS += [
    f"def high_{small}_{wide}_{shift}(n: i64, x_a: Array[{small}], x_b: Array[{small}], x_out: Array[{result}]):\n"
    "    for i in LOOP(n):\n"
    f"        x_out[i] = {result}(({wide}(x_a[i]) * {wide}(x_b[i])) >> {shift})"
    for small, wide, (shift, result) in product(("i16", "i8"), ("i64", "u64"), ((16, "i32"), (17, "i16"), (33, "i16")))
]
PROGRAMS = [
    Program("@kernel\n" + re.sub(r"(?=\()", f"_{loop}", text, count=1).replace("LOOP", loop) + "\n", rounds=4)
    for text in KERNELS
    for loop in ("foreach", "range")
    if "LOOP" in text or loop == "range"
]
HIGH_SIGN_MASK = """
define i8 @signs() {
  %lanes = call <4 x i32> asm "", "={xmm21}"()
  %negative = icmp slt <4 x i32> %lanes, zeroinitializer
  %mask = shufflevector <4 x i1> %negative, <4 x i1> zeroinitializer,
                        <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7>
  %byte = bitcast <8 x i1> %mask to i8
  ret i8 %byte
}
"""


@pytest.mark.rig
@pytest.mark.parametrize("build", [*map(Build, TARGETS), Build(TARGETS[-1], 1), Build(TARGETS[-1], 2)], ids=str)
def test_they_agree_with_the_reference(build):
    failures = compare(PROGRAMS, [build])
    assert not failures, [each.program.name for each in failures]


@pytest.mark.rig
def test_they_agree_on_arm():
    builds = [Build(ARM_TARGETS[0]), Build(ARM_TARGETS[0], 1), Build("armv8.2-a+sve+dotprod"), Build("armv9-a")]
    failures = compare(PROGRAMS, builds, emulated_arm(rig("aarch64")))
    assert not failures, [each.program.name for each in failures]


@pytest.mark.parametrize("triple", ["x86_64-unknown-linux-gnu", "x86_64-apple-macosx11", "x86_64-pc-windows-msvc"])
def test_masked_logic_is_mended_on_any_machine(triple):
    source = kernel_source(f"{PRELUDE}\n" + "".join(each.source for each in PROGRAMS if "logic" in each.name))
    target = parse_target("x86-64-v4")
    assert SUSPECT.search(assembly(source, target, triple))
    assert compile_module(source, target, triple)  # which refuses any that is left


def test_a_register_that_cannot_be_encoded_is_refused(tmp_path):
    (path := tmp_path / "signs.ll").write_text(HIGH_SIGN_MASK)
    with pytest.raises(UserError, match="would miscompile signs for x86-64-v4"):
        compile_ir(path, parse_target("x86-64-v4"), "x86_64-unknown-linux-gnu")
    path.write_text(HIGH_SIGN_MASK.replace("xmm21", "xmm5"))
    assert compile_ir(path, parse_target("x86-64-v4"), "x86_64-unknown-linux-gnu").startswith(b"\x7fELF")
