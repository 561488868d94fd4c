"""What things take, in cycles, on a core of the last ten years that has other work to overlap them with."""

from msimd_build.compiler.ir.values import Value

OPERATION = 0.35
LOAD = 0.5
STORE = 1.0
BRANCH = 3.0  # on data, with its share of wrong predictions
ITERATION = 0.7
LOOP = 3.0  # to enter and leave one
VECTOR_LOOP = 6.0  # likewise, through its stages
REDUCTION = 5.0  # to fold its lanes
TURN = 0.5  # for each register of a ring that is turned
OVERLAPPED_TRIPS = 12  # so many of a short loop run beside those of the next, and hide its latency

# For each lane.
GATHER = 1.2
SCATTER = 2.0
TILE = 0.3  # a load whose lanes come from a tile that is transposed in registers
SPILL = 0.5  # to hand a value over to scalar code

SHUFFLES = 2.0  # for a register of interleaved elements
TILED_TRIPS = 16  # a shorter loop is mostly what is left over from its tiles
BUSY_LANES = 0.5  # their share, in a loop whose length differs between them

_FREE = ("const", "temp", "table", "bitcast")
_SCALAR = {"div": 4.0, "sqrt": 5.0, "library": 25.0, "quot": 4.0, "rem": 5.0}
_LATENCIES = {"div": 14.0, "sqrt": 18.0, "library": 50.0, "quot": 12.0, "rem": 15.0}


def _is_free(value: Value) -> bool:
    return value.op in _FREE or (value.op == "convert" and not value.type.is_float and not value.args[0].type.is_float)


def scalar(value: Value) -> float:
    saturates = value.op == "convert" and value.type.is_integer
    return 0 if _is_free(value) else 6 * OPERATION if saturates else _SCALAR.get(value.op, OPERATION)


def vector(value: Value, lanes: int) -> float:
    """For each lane. The divider is hardly wider than one of them."""
    if value.op in ("div", "sqrt", "quot", "rem") and value.args[-1].op != "const":
        return scalar(value) * value.type.bits / 128
    return 1.5 * scalar(value) / lanes


def latency(value: Value) -> float:
    is_slow = value.type.is_float or value.op == "mul"
    return 0 if _is_free(value) else _LATENCIES.get(value.op, 4.0 if is_slow else 1.0)
