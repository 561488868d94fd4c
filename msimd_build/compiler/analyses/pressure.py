"""An estimate of register pressure: how many bits each lane of a loop must hold at a time."""

from msimd_build.compiler.analyses.uniformity import Uniformity
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.values import Value
from msimd_build.compiler.ir.walk import bodies, inner_temps, operands, results


def mean_live_bits(body: s.Body, uniformity: Uniformity, widest: int) -> float:
    """Over its vectors, in source order. Integers count as no wider than `widest`, since most are narrowed."""
    born: dict[Value, int] = {}
    last_use: dict[Value, int] = {}

    def use(value: Value) -> None:
        if uniformity.stride(value) is None and not value.type.is_bool:
            if value not in born:
                for arg in value.args:
                    use(arg)
                born[value] = len(born)
            last_use[value] = len(born)
        elif value.type.is_bool and value not in seen:
            seen.add(value)
            for arg in value.args:
                use(arg)

    def visit(statements: s.Body) -> None:
        for statement in statements:
            for value in (*operands(statement), *inner_temps(statement)):
                use(value)
            start = len(born)
            for inside in bodies(statement):
                visit(inside)
            if isinstance(statement, s.Loop):  # the next iteration needs what this one did
                last_use.update({value: len(born) for value, at in last_use.items() if born[value] < start < at})
            for value in results(statement):
                use(value)

    seen: set[Value] = set()
    visit(body)
    held = sum(min(value.type.bits, widest) * (last_use[value] - start) for value, start in born.items())
    return held / max(len(born), 1)
