"""The costs and thresholds that are the same on every target."""

from msimd_build.compiler.ir.values import Value

_SIZES = {
    "const": 0,
    "temp": 0,
    "element": 0,
    "convert": 0,
    "table": 0,
    "complex": 0,
    "real": 0,
    "imag": 0,
    "floordiv": 4,
    "mod": 4,
    "library": 60,
}


def size(value: Value) -> int:
    """Roughly how many instructions its own op takes."""
    return _SIZES.get(value.op, 1)


# Both arms of a branch are computed, and one is selected, if they come to no more than this size.
MOST_TO_SELECT = 56

# A loop of known length is written out if it has no more trips, and would then have no more in size and statements.
MOST_UNROLLED_TRIPS = 16
MOST_UNROLLED_SIZE = 400
MOST_UNROLLED_STATEMENTS = 1_000

# A function of the library is called, not written out, once a kernel uses it more often than this.
MOST_INLINED_USES = 8

# The time of several of LLVM's passes grows with the square of the accesses and branches in a loop. Past so many, a
# kernel goes without them.
MOST_TO_OPTIMISE = 300

# For small arrays, in each function. A thread of musl's has 128 kB in all.
STACK_BYTES = 32_768

# A work-group runs row by row only if its rows would fill most of a register.
SHORTEST_ROW = 8

# For guessing how long code takes.
NANOSECONDS_AN_OPERATION = 0.25
TYPICAL_LANES = 8
TYPICAL_TRIPS = 32

# A kernel asks for dense copies of strided arguments if it has more operations than this for each of their elements.
OPERATIONS_TO_COPY = 24

# A ufunc of no more than this size takes strided operands where they lie.
LIGHT_UFUNC = 6

# A call that may take longer than this releases the GIL.
TINY_NANOSECONDS = 2_000

# The iterations of a `parallel` that run before the first look for Ctrl-C.
FIRST_POLL_INTERVAL = 64
# Other loops look at once only if the call seems to take longer than this.
LARGE_NANOSECONDS = 10_000_000
# A trip of an innermost loop is one step. A loop with no more trips than the last of these does not count its own.
STEPS_AN_OUTER_TRIP = 16
MOST_STEPS_BETWEEN_POLLS = 32_768
MOST_UNPOLLED_TRIPS = 256

# A version of a loop must promise to take no more than this share of the time.
GAIN = 0.8
MANY_TRIPS = 1_024
RING_PENALTY = 1.5
# A version for short inner loops is worth its code only if they may be this long.
SHORTEST_LIMIT = 8

# A loop of more statements than these is left as it is, is not jammed, and gets no versions for particular lengths.
MOST_TO_TRANSFORM = 300
MOST_TO_JAM = 64
MOST_TO_SPECIALISE = 20

# The iterations that it takes for lanes to pay: on their own, beside a serial block, and around other loops.
FEWEST_LANES = 6
FEWEST_SPLIT_LANES = 16
FEWEST_OUTER_LANES = 6

# How many iterations of a search scalar code takes before the lanes try again.
SHORTEST_TURN = 16
LONGEST_TURN = 4_096

# A panel has a row of up to 512 bytes for each element, and should stay in the second level of cache.
LONGEST_PANEL = 2_048
MOST_PANELS = 4
FEWEST_REUSES = 3

JAM_FACTORS = (4, 2)
LARGEST_TILE = 16
PREFETCH_BYTES = 128
# A loop with more arithmetic than this does not wait for its loads.
OPERATIONS_A_LOAD = 5
