"""Neither an author nor one of our own passes can put a barrier where only some work-items reach it."""

import textwrap
from dataclasses import replace
from itertools import pairwise

import pytest
from support.kernels import kernel_source

from msimd_build.compiler import pipeline
from msimd_build.compiler.description import describe
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.cloning import clone
from msimd_build.compiler.ir.verifier import Malformed
from msimd_build.compiler.ir.walk import contains, rewrite, with_bodies
from msimd_build.errors import UserError
from msimd_build.targets import parse_target

MODULE = """
@helper
def inner():
    barrier()

@helper
def outer():
    inner()

@helper
def unless(condition):
    if condition:
        return
    inner()

@kernel(width=8)
def sample(x: Array[i32], n: int) -> None:
    for t in workgroup(len(x)):
"""


def check(body, module=MODULE):
    describe(kernel_source(module + textwrap.indent(textwrap.dedent(body), " " * 8)), [parse_target("x86-64")])


def refusal(body, module=MODULE):
    with pytest.raises(UserError) as caught:
        check(body, module)
    (problem,) = caught.value.problems
    return problem


def lines(problem):
    return [location.text.strip() for location in (problem.location, *(location for location, _ in problem.notes))]


@pytest.mark.parametrize(
    ("body", "blamed"),
    [
        ("if t == 0:\n barrier()", "if t == 0:"),
        ("if x[t] > 0:\n x[t] = 0\nelse:\n barrier()", "if x[t] > 0:"),
        ("if t < 3:\n if n > 0:\n  barrier()", "if t < 3:"),
        ("for _ in range(t):\n barrier()", "for _ in range(t):"),
        ("for _ in range(t, n):\n barrier()", "for _ in range(t, n):"),
        ("k = t\nwhile k < n:\n barrier()\n k += 8", "while k < n:"),
        ("k = 0\nwhile k < n:\n barrier()\n k += x[t]", "while k < n:"),
        ("for k in range(n):\n barrier()\n if x[t] == k:\n  break", "if x[t] == k:"),
        ("for k in range(n):\n if x[t] == k:\n  continue\n barrier()", "if x[t] == k:"),
        ("if t >= n:\n continue\nbarrier()", "if t >= n:"),
        ("k = 0\nif t > 0:\n k = 1\nif k:\n barrier()", "if k:"),
        ("if lane_any(x[t] > 0):\n barrier()", "if lane_any(x[t] > 0):"),
    ],
)
def test_a_divergent_barrier_shows_its_condition(body, blamed):
    problem = refusal(body)
    assert problem.cause == "some work-items may not reach this barrier"
    assert lines(problem) == ["barrier()", blamed]


def test_a_divergent_barrier_shows_its_chain_of_calls():
    problem = refusal("if t == 0:\n outer()")
    assert lines(problem) == ["barrier()", "inner()", "outer()", "if t == 0:"]
    assert [note for _, note in problem.notes] == [
        "reached through this call to inner()",
        "reached through this call to outer()",
        "this differs between work-items",
    ]


def test_a_helper_may_not_return_early_for_some():
    assert lines(refusal("unless(t == 0)")) == ["barrier()", "inner()", "unless(t == 0)", "if condition:"]


@pytest.mark.parametrize(
    "body",
    [
        "unless(n == 0)",
        "if x[0] > 0:\n outer()",
        "for _ in range(t):\n x[t] += 1\nbarrier()",
        "assert x[t] > 0, 'positive'\nbarrier()",
        "if x[t] < 0:\n raise ValueError('negative')\nbarrier()",
        "barrier()\nif t >= n:\n continue\nx[t] = 0",
    ],
)
def test_work_items_may_part_where_they_meet_again(body):
    check(body)


@pytest.mark.parametrize("loop", ["foreach", "parallel", "range"])
def test_a_barrier_needs_a_work_group(loop):
    problem = refusal("outer()", MODULE.replace("workgroup", loop))
    assert problem.cause == "barrier() is only for work-items"
    assert lines(problem) == ["barrier()", "inner()", "outer()"]


@pytest.mark.parametrize("body", ["x[0] += 1", "x[t] = x[t + 1]"])
def test_a_missing_barrier_that_is_plain_to_see_is_refused(body):
    assert "put a barrier() between" in refusal(body).remedy


def test_a_collision_names_the_local_array():
    module = MODULE.replace("    for t", "    tile = local(4, i32)\n    for t")
    assert "an element of 'tile'" in refusal("tile[0] += 1", module).cause


def after_each_branch(change):
    """A pass that replaces an `if`, and the convergent statement that follows it, with `change` of the two."""

    def in_body(body):
        for position, (branch, following) in enumerate(pairwise(body)):
            if isinstance(branch, s.If) and contains([following], s.Barrier, s.LaneOperation):
                return [*body[:position], change(branch, following), *body[position + 2 :]]
        return body

    def faulty(function):
        return replace(function, body=rewrite(function.body, lambda each: [with_bodies(each, in_body)]))

    return faulty


def into_both_arms(branch, statement):
    return replace(branch, then=[*branch.then, statement], otherwise=[*branch.otherwise, *clone([statement])])


def into_one_arm(branch, statement):
    return replace(branch, then=[*branch.then, statement])


@pytest.mark.parametrize("operation", ["outer()", "lane_sum(t)"])
@pytest.mark.parametrize(
    ("change", "verdict"), [(into_both_arms, "duplicated"), (into_one_arm, "under varying control")]
)
@pytest.mark.parametrize("position", [6, -1])
def test_the_verifier_catches_a_faulty_pass(monkeypatch, operation, change, verdict, position):
    body = f"if t == 0:\n x[0] = 1\n{operation}"
    check(body)
    good = pipeline.first_half
    faulty = after_each_branch(change)
    monkeypatch.setattr(pipeline, "first_half", lambda each: [*good(each)[:position], faulty, *good(each)[position:]])
    with pytest.raises(
        Malformed, match=rf"after faulty, the convergent operation at .*sample\.py:\d+:\d+ is {verdict}"
    ):
        check(body)
