"""What a target's vector unit can do, as far as the compiler's choices depend on it."""

from dataclasses import dataclass

from msimd_build.compiler.ir.types import Type
from msimd_build.targets import Target


@dataclass(frozen=True)
class Machine:
    target: Target

    def has(self, *features: str) -> bool:
        return self.target.features.issuperset(features)

    @property
    def is_x86(self) -> bool:
        return self.target.arch == "x86_64"

    @property
    def has_fma(self) -> bool:
        return self.has("fma") or self.has("neon")

    @property
    def has_rounding(self) -> bool:
        return self.has("sse4.1") or self.has("neon")

    @property
    def converts_halves(self) -> bool:
        return self.has("f16c") or self.has("neon")

    @property
    def has_mask_registers(self) -> bool:
        return self.has("avx512f", "avx512bw", "avx512dq", "avx512vl")

    @property
    def vector_bits(self) -> int:
        return 512 if self.has_mask_registers else 256 if self.has("avx") else 128

    @property
    def integer_bits(self) -> int:
        return self.vector_bits if self.has("avx2") else 128

    @property
    def registers(self) -> int:
        return 16 if self.is_x86 and not self.has_mask_registers else 32

    def masks_memory(self, element: Type) -> bool:
        """Whether a masked load or store of these is one instruction."""
        return self.has_mask_registers or (self.has("avx") and element.bits >= 32)
