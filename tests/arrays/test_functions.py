"""Every function of NumPy's that kernels have gives NumPy's answer, on edge values and in awkward shapes."""

import ast
import re
from pathlib import Path

import pytest
from arrays.edges import INPUTS
from arrays.oracle import Program, faults
from support.levels import RUNNABLE

CASES = (Path(__file__).parent / "cases.txt").read_text(encoding="utf-8")
TOPICS = dict(re.findall(r"^\[(\w+)\]\n((?:.+\n)+)", CASES, re.MULTILINE))


def program(name, line):
    """Statements are parted by `; `, or by `|` with no space before it if some are indented."""
    marks, text = re.fullmatch(r"([+~]+ )?(.*)", line).groups("")
    *lines, last = re.split(r"; |(?<! )\|", text)
    lines.append(f"return {last}" if isinstance(ast.parse(last).body[0], ast.Expr) else last)
    used = {node.id for node in ast.walk(ast.parse("\n".join(lines))) if isinstance(node, ast.Name)}
    inputs = [{key: value for key, value in each.items() if key in used} for each in INPUTS]
    return Program(name, lines, inputs, slack=200 * ("~" in marks), scale=10)


def programs(topic, are_slow):
    lines = TOPICS[topic].splitlines()
    return [program(f"{topic}_{k}", line) for k, line in enumerate(lines) if line.startswith("+") == are_slow]


@pytest.mark.parametrize("topic", TOPICS)
def test_the_common_functions(topic):
    found = faults(programs(topic, are_slow=False), RUNNABLE[-1:])
    assert not found, "\n\n".join(found.values())


@pytest.mark.rig
@pytest.mark.parametrize("topic", TOPICS)
def test_the_rest_on_the_baseline(topic):
    found = faults(programs(topic, are_slow=True), RUNNABLE[:1])
    assert not found, "\n\n".join(found.values())
