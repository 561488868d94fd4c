"""The functions that are written in the kernel language. The compiler reads these modules, and never imports them.

A call to `name` inlines the first that is defined of `name_f32_fast` (under fastmath), `name_f32` and `name`, and
likewise for f64. Only in a `_fast` form does the compiler contract `a * b + c`, and it never reassociates.
"""

_FUNCTIONS_IN = {
    "rounding": ("floor", "ceil", "trunc", "roundeven"),
    "fused": ("fma",),
    "division": ("floordiv", "mod"),
    "powers": ("integer_power", "pow"),
    "roots": ("cbrt", "hypot"),
    "exponentials": ("exp", "exp2", "expm1"),
    "logarithms": ("log", "log2", "log10", "log1p"),
    "trigonometry": ("sin", "cos", "tan"),
    "angles": ("asin", "acos", "atan", "atan2"),
    "hyperbolic": ("sinh", "cosh", "tanh"),
    "error_function": ("erf",),
}
MODULE_OF = {function: module for module, functions in _FUNCTIONS_IN.items() for function in functions}
