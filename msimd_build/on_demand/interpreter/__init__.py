"""Runs kernels as Python, for MSIMD_INTERPRET.

The frontend gives each expression its type, as for compiling. The author's functions are then rewritten, line for line,
so that each value is converted to that type. So the language's rules are stated in one place.
"""
