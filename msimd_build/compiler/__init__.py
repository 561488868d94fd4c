"""The kernel compiler: frontend -> analyses and transforms -> vectoriser -> llvm. `passes` has the order."""

from msimd_build.compiler.description import describe

__all__ = ["describe"]
