"""Loads such as `scales[i // 32]`, in which runs of lanes share an element."""

from msimd_build.compiler.analyses.polynomials import Polynomial
from msimd_build.compiler.analyses.uniformity import Uniformity
from msimd_build.compiler.ir import vectors
from msimd_build.compiler.ir.builder import Builder
from msimd_build.compiler.ir.memory import Access
from msimd_build.compiler.ir.types import Shape
from msimd_build.compiler.ir.values import Value


def stretch(access: Access, index: Value, uniformity: Uniformity) -> int | None:
    """How many iterations share each element, if that is a power of two."""
    position = Polynomial.of(access.position())
    match [atom for atom in position.atoms if not uniformity.is_uniform(atom)]:
        case [Value("shr", (shifted, Value("const") as bits)) as atom] if shifted is index:
            is_dense = position.split(atom)[0].constant == 1 and uniformity.is_uniform(access.pointer)
            return 1 << bits.constant if is_dense else None
    return None


def load(out: Builder, access: Access, shape: Shape, run: int) -> Value:
    """For a vector whose first iteration is a multiple of its width."""
    elements = out.load(access.element.shaped(Shape(max(shape.width // run, 1))), access.flat())
    parts = (range(start, start + shape.lanes) for start in range(0, shape.width, shape.lanes))
    return vectors.join([vectors.shuffle([elements], [lane // run for lane in part]) for part in parts])
