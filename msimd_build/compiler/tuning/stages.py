"""Applies a change to each loop that the vectoriser wrote."""

from collections.abc import Callable
from dataclasses import replace

from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.walk import with_bodies


def in_vector_stages(function: s.Function, change: Callable[[s.Body, s.VectorStage], s.Body]) -> s.Function:
    def visit(body: s.Body) -> s.Body:
        return [
            replace(each, body=change(each.body, each.stage))
            if isinstance(each, s.Loop) and each.stage
            else with_bodies(each, visit)
            for each in body
        ]

    return replace(function, body=visit(function.body))
