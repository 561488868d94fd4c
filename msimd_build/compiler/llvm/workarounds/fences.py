"""Hides a vector's origin from the code generator. It costs no instruction, but no pattern matches across it."""

NAME = r"%[\w.$-]+"
_FLOAT_BITS = {"half": 16, "bfloat": 16, "float": 32, "double": 64}


def fenced(name: str, type: str, operand: str) -> str:
    """Lines that define `name` as the operand. Only floats can be fenced off, so it goes by way of them."""
    lanes, _, element = type.strip("<>").split()
    bits = int(lanes) * (_FLOAT_BITS.get(element) or int(element[1:]))
    words = -(-bits // 32)
    floats, exact, padded = f"<{words} x float>", f"i{bits}", f"i{32 * words}"

    def cast(instruction: str, before: str, after: str) -> str:
        return f"{instruction} {before} {{}} to {after}"

    fence = f"call {floats} @llvm.arithmetic.fence({floats} {{}})"
    if exact == padded:
        steps = [cast("bitcast", type, floats), fence, cast("bitcast", floats, type)]
    else:
        there = [cast("bitcast", type, exact), cast("zext", exact, padded), cast("bitcast", padded, floats)]
        back = [cast("bitcast", floats, padded), cast("trunc", padded, exact), cast("bitcast", exact, type)]
        steps = [*there, fence, *back]
    names = [operand, *(f"{name}.{number}" for number in range(1, len(steps))), name]
    return "".join(f"  {names[at + 1]} = {step.format(names[at])}\n" for at, step in enumerate(steps))
