"""Sums bit counts with Harley and Seal's carry-save adders, where counting a vector's bits takes eight instructions."""

from msimd_build.compiler.ir import ops, vectors
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.builder import Builder
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.types import Type
from msimd_build.compiler.ir.values import Value
from msimd_build.compiler.machine import Machine
from msimd_build.compiler.tuning.narrowing import unconverted


def counted_words(machine: Machine, term: Value) -> Value | None:
    """The words whose bits a term of a sum counts, if the target is slow at that."""
    count = unconverted(term)
    is_native = not machine.is_x86 or machine.has("avx512vpopcntdq" if count.type.bits >= 32 else "avx512bitalg")
    return count.args[0] if count.op == "popcount" and not is_native else None


class Adders:
    """For each bit of a register, a count in binary: a register of ones, one of twos, and so on."""

    def __init__(self, setup: Builder, out: Builder, total: Type) -> None:
        self._setup, self._out, self._total = setup, out, total
        self._digits: dict[tuple[int, Type], s.Cell] = {}

    def add(self, words: Value) -> Value:
        """Takes in several registers, and returns the count that overflows the highest digit."""
        pending, place = vectors.parts(words), 0
        while len(pending) > 1:
            if (key := (place, pending[0].type)) not in self._digits:
                self._digits[key] = self._setup.cell(const(pending[0].type, 0))
            digit, carries = self._out.get(self._digits[key]), []
            for a, b in zip(pending[::2], pending[1::2], strict=True):
                differ = ops.xor(a, b)
                carries.append(ops.or_(ops.and_(a, b), ops.and_(differ, digit)))
                digit = ops.xor(differ, digit)
            self._out.set(self._digits[key], digit)
            pending, place = carries, place + 1
        return self._count(pending[0], place)

    def remainder(self) -> list[Value]:
        return [self._count(self._out.get(cell), place) for (place, _), cell in self._digits.items()]

    def _count(self, digit: Value, place: int) -> Value:
        return ops.shl(ops.convert(ops.apply("popcount", digit), self._total), place)
