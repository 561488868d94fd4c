"""Each file in golden/ is named for a pass. It holds a kernel, a line of dashes, and what the pass does to its IR.

MSIMD_TEST_UPDATE=1 rewrites the second half. A first line such as `# x86-64` names a target other than x86-64-v3.
"""

import difflib
import re
from itertools import pairwise
from pathlib import Path

import pytest
from support.golden import assert_golden, text_of
from support.kernels import kernel_source

from msimd_build.compiler.lowering import Snapshot, snapshots
from msimd_build.targets import parse_target

CASES = sorted((Path(__file__).parent / "golden").glob("*.txt"))


def steps_of(case):
    text = text_of(case)
    target = re.match(r"# (\S+)\n", text)
    (steps,) = snapshots(kernel_source(text), parse_target(target[1] if target else "x86-64-v3"), None, None).values()
    return steps


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_what_a_pass_does(case):
    pairs = pairwise([Snapshot("", 0, ""), *steps_of(case)])
    before, after = next((a.text, b.text) for a, b in pairs if b.step == case.stem and a.text != b.text)
    changes = list(difflib.unified_diff(before.splitlines(), after.splitlines(), lineterm=""))[2:]
    assert_golden(case, "".join("...\n" if line.startswith("@@") else line.rstrip() + "\n" for line in changes))


def test_every_pass_that_changes_the_ir_has_a_case():
    assert {each.step for each in steps_of(CASES[0]) if not each.step.startswith("check_")} == {c.stem for c in CASES}


def test_the_manual_shows_the_ir_as_it_is():
    page = (Path(__file__).parents[2] / "docs/architecture.md").read_text(encoding="utf-8")
    kernel = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    (steps,) = snapshots(kernel_source(kernel), parse_target("x86-64-v3"), None, None).values()
    excerpts = re.findall(r"^After `(\w+)`.*?```text\n(.*?)```", page, re.DOTALL | re.MULTILINE)
    assert len(excerpts) == 4
    for step, excerpt in excerpts:
        lines = iter(line.strip() for line in next(each.text for each in steps if each.step == step).splitlines())
        assert [line for line in excerpt.splitlines() if line.strip() != "..." and line.strip() not in lines] == []
