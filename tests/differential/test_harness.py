"""The comparison notices what is wrong. Here it is the reference that is made to be wrong."""

import functools

import pytest
from differential.comparison import TARGETS, Build, Program, compare
from differential.shrinking import shrink

SOURCE = """@kernel
def kernel0(n: i64, x_a: Array[u8], x_b: Array[u8], x_low: Array[u8], x_sum: Array[u8]):
    for i in foreach(n):
        x_sum[i] = x_a[i] + x_b[i]
        if x_a[i] != 3:
            x_low[i] = min(x_a[i], x_b[i]) + 1
"""


class Misread(Program):
    @functools.cached_property
    def expectations(self):
        return Program(self.source.replace("min(", "max(").replace("[i + 1]", "[i]"), self.seed).expectations


def test_wrong_elements_results_and_errors_and_stray_reads_are_found():
    summing = "def {}(x: Array[u8]):\n    r = 0\n    for i in range(len(x)):\n        r += {}\n    return r\n"
    sources = {
        SOURCE: "of x_low are wrong",
        "@kernel\n" + summing.format("result", "min(x[i], 3)"): "it returned",
        "@kernel\n" + summing.format("error", "x[i + 1]"): "it raised ('IndexError'",
        "@kernel(boundscheck=False)\n" + summing.format("stray", "x[i + 1]"): "SIGSEGV",
    }
    findings = compare([Misread(source) for source in sources], [Build(TARGETS[0])])
    for finding, (source, words) in zip(findings, sources.items(), strict=True):
        assert finding.program.source == source
        assert words in finding.detail


@pytest.mark.rig
def test_shrinking_leaves_only_the_fault():
    (finding,) = compare([Misread(SOURCE)], [Build(TARGETS[0], 1)])
    head, loop, statement = shrink(finding).program.source.splitlines()[1:]
    assert "x_sum" not in head
    assert (loop.strip(), statement.count("min("), statement.count("+")) == ("for i in foreach(n):", 1, 0)
