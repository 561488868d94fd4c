"""A stated width is honoured, a forced one changes no result, and the compiler says why it chose its own."""

import re

import numpy as np
import pytest
from support.kernels import kernel_source, variants
from support.levels import LEVELS

from msimd_build.compiler.llvm.driver import explain
from msimd_build.errors import UserError
from msimd_build.targets import parse_target

WIDTHS = (1, 2, 4, 8, 16, 32, 64)
TRIPLES = {
    "x86-64": "x86_64-unknown-linux-gnu",
    "x86-64-v3": "x86_64-unknown-linux-gnu",
    "x86-64-v4": "x86_64-unknown-linux-gnu",
    "armv8-a": "aarch64-unknown-linux-gnu",
}
SET_UP = """
@helper
def wait():
    barrier()

@kernel({options})
def {name}(out: Array[f32], leader: int) -> f32:
    shared = local(1, f32)
    total = f32(0)
    for t in workgroup(len(out)):
        out[t] = t
        if t == leader:
            shared[0] = f32(t) + 0.5
        wait()
        if t == leader:
            out[t] = -shared[0]
        else:
            out[t] = shared[0] + out[t]
        total += 1 / out[t]
    return total
"""
SCALE = """
@kernel({options})
def scale(x: Array[f32]) -> None:
    for i in foreach(len(x)):
        x[i] *= 2
"""


def reports(text, target="x86-64-v3", width=None):
    return explain(kernel_source(text), parse_target(target), TRIPLES[target], width).loops


def test_one_work_item_sets_up_and_all_use_it_at_every_target_and_width():
    text = "".join(SET_UP.format(name=f"at_{width}", options=f"width={width}") for width in (None, *WIDTHS))
    modules = [*variants(text).values(), *variants(SET_UP.format(name="at_forced", options=""), width=2).values()]
    kernels = [kernel for module in modules for name, kernel in vars(module).items() if name.startswith("at_")]
    for size in (1, 5, 64, 65, 200):
        for leader in {0, size // 2, size - 1}:
            wanted = np.where(np.arange(size) == leader, -leader - 0.5, leader + 0.5 + np.arange(size))
            totals = set()
            for kernel in kernels:
                totals.add(kernel(out := np.zeros(size, np.float32), leader))
                np.testing.assert_array_equal(out, wanted)
            assert len(totals) == 1


@pytest.mark.parametrize("target", TRIPLES)
@pytest.mark.parametrize("width", [1, 8, 64])
def test_a_stated_or_forced_width_is_the_one_used(target, width):
    (stated,) = reports(SCALE.format(options=f"width={width}"), target)
    (forced,) = reports(SCALE.format(options=""), target, width)
    assert (stated.width, stated.reason) == (width, "the kernel requires it")
    assert (forced.width, forced.reason) == (width, "MSIMD_BUILD_WIDTH forces it")


def test_each_region_between_barriers_is_vectorised():
    found = reports(SET_UP.format(name="set_up", options=""))
    assert [(report.kind, report.width >= 8) for report in found] == [("workgroup", True)] * 2


def crowded(options):
    """Carries seven values round an inner loop: too many for 16 registers if each takes four."""
    names = [f"v{k}" for k in range(7)]
    return f"""
        @kernel({options})
        def crowded(x: Array[f32], steps: int) -> None:
            for i in foreach(len(x)):
                {", ".join(names)} = {", ".join(f"x[i] + {k}" for k in range(7))}
                for _ in range(steps):
                    {", ".join(names)} = {", ".join(f"{names[k - 1]} * {names[k - 2]}" for k in range(7))}
                x[i] = {" + ".join(names)}
    """


def test_a_width_that_would_spill_gives_way_to_a_narrower_one():
    (report,) = reports(crowded(""))
    rejected = [int(lanes) for lanes in re.findall(r"(\d+) lanes would spill", report.reason)]
    assert rejected == sorted(rejected, reverse=True)
    assert report.width == rejected[-1] // 2


def test_a_stated_width_is_kept_though_it_spills():
    (report,) = reports(crowded("width=64"))
    assert report.width == 64
    assert report.spills > 0


@pytest.mark.parametrize("width", ["0", "3", "128", "-8", "8.0", "True"])
def test_an_impossible_width_is_refused(width):
    with pytest.raises(
        UserError, match=rf"(?s)py:2:15: error: a width of {width} is impossible.*power of two up to 64"
    ):
        variants(SCALE.format(options=f"width={width}"), LEVELS[:1])


def test_a_forced_width_must_agree_with_a_stated_one():
    assert reports(SCALE.format(options="width=8"), width=8)[0].width == 8
    with pytest.raises(UserError, match=r"py:4:5: error: this kernel requires width=8, but MSIMD_BUILD_WIDTH is 16"):
        variants(SCALE.format(options="width=8"), LEVELS[:1], width=16)


@pytest.mark.parametrize("forced", [None, 8])
@pytest.mark.parametrize(
    "call",
    [
        "lane_id()",
        "lane_count()",
        "shuffle(i, 0)",
        "broadcast(i, 0)",
        "lane_sum(i)",
        "lane_scan(i)",
        "lane_any(i > 0)",
        "lane_all(i > 0)",
    ],
)
def test_a_lane_operation_needs_a_stated_width(call, forced):
    name = call.partition("(")[0]
    with pytest.raises(UserError, match=rf"(?s){name}\(\) depends on the vector width, but kernel scale\(\).*width=8"):
        variants(SCALE.format(options="").replace("*= 2", f"*= {call}"), LEVELS[:1], width=forced)
