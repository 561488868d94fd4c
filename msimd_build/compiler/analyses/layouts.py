"""Which arguments a kernel can use where they lie, whatever their strides, and the guess that their rows are dense."""

from collections import defaultdict
from collections.abc import Iterable

from msimd_build.compiler.analyses.polynomials import Polynomial
from msimd_build.compiler.analyses.touches import touches
from msimd_build.compiler.analyses.work import operations
from msimd_build.compiler.cost import general as cost
from msimd_build.compiler.cost.targets import TILE_BYTES
from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.folding import const
from msimd_build.compiler.ir.memory import Access
from msimd_build.compiler.ir.values import Temp, Value, subvalues
from msimd_build.compiler.ir.walk import contains, defined_in, find, operands, walk


def strided_arguments(function: s.Function) -> dict[Temp, Access | None]:
    """The pointers that serve only to load and store elements, each with an example if there is one."""
    layouts: dict[Value, set[tuple[Value, ...]]] = defaultdict(set)
    examples: dict[Value, Access] = {}
    others = list(function.results)
    for statement in walk(function.body):
        used = [] if isinstance(statement, s.Pin) else operands(statement)
        if isinstance(statement, s.Load | s.Store):
            access = Access.of(statement.address)
            layouts[access.pointer].add((*access.extents, *access.strides))
            examples[access.pointer] = access
            used = [*used[1:], *statement.address.args[access.pointer.op == "temp" :]]
        others += used
    escaped, parameters = set(subvalues(others)), {*function.parameters, ops.ONE}
    # Scalar code takes the strided arrays, and it cannot stand in for lane operations.
    pointers = [] if contains(function.body, s.LaneOperation) else [each for each in function.parameters if each.origin]
    return {
        pointer: examples.get(pointer)
        for pointer in pointers
        if pointer not in escaped and len(layouts[pointer]) <= 1 and all(map(parameters.issuperset, layouts[pointer]))
    }


def unit_strides(body: s.Body) -> dict[Value, Value]:
    """A 1 for each last stride that is unknown and does not change in the body, and likewise for the factor that is 0
    where an axis of length 1 is broadcast."""
    local, accesses = defined_in(body), [touch.access for touch in touches(body)]
    guessed = [
        access.strides[-1] for access in accesses if access.strides[-1].op == "temp" and ops.ONE not in access.strides
    ]
    for value in subvalues((index for access in accesses for index in access.indices), lambda each: not each.temps):
        match value:
            case Value("mul", (index, Value("convert", (Value("ne", (_, ops.ONE)),)) as factor)):
                guessed += [factor] * (not local.isdisjoint(index.temps))
    return {value: ops.ONE for value in guessed if local.isdisjoint(value.temps)}


def all_hold(guesses: Iterable[tuple[Value, Value]]) -> Value:
    """Whether each value is what it was guessed to be."""
    return ops.all_of(ops.eq(value, guess) for value, guess in guesses)


def step_along(address: Value, index: Value) -> int | None:
    """How many elements it moves by in an iteration, if that is a constant."""
    slope, rest = Polynomial.of(Access.of(address).position()).split(index)
    return None if any(index in atom.temps for atom in rest.atoms) else slope.constant


def tile_length(access: Access, index: Value) -> int:
    """If it moves along a row by one element an iteration, how many elements make the side of a tile. Otherwise 0."""
    slope, rest = Polynomial.of(access.indices[-1]).split(index)
    others = (*rest.atoms, *access.indices[:-1])
    is_along_row = slope.constant == 1 and not any(index in each.temps for each in others)
    return TILE_BYTES // access.element.bytes if is_along_row and len(access.indices) > 1 else 0


def packed_rows(loop: s.For, length: int) -> dict[Value, Value]:
    """The guess that the rows which the loop goes through are so many elements apart."""
    local, accesses = defined_in([loop]), (touch.access for touch in touches(loop.body))
    strides = (each.strides[-2] for each in accesses if len(each.indices) > 1 and loop.index in each.indices[-2].temps)
    return {stride: const(stride.type, length) for stride in strides if stride.op == "temp" and stride not in local}


def column_strides(loop: s.For) -> dict[Value, Value]:
    """The guess that the matrices whose rows it goes through are in Fortran order, if they would not be copied then."""
    local, inner = defined_in([loop]), find(loop.body, s.For)
    matrices = {
        access.strides
        for access in (touch.access for touch in touches(loop.body))
        if [loop.index in index.temps for index in access.indices] == [True, False]
        if all(stride.op == "temp" and stride not in local for stride in access.strides)
    }
    work = operations(inner[0].body).constant if len(inner) == 1 else None
    if not matrices or work is None or work > cost.OPERATIONS_TO_COPY * len(matrices):
        return {}
    guesses = unit_strides([loop])
    firsts = {last: first for first, last in matrices}
    return {firsts.get(stride, stride): guess for stride, guess in guesses.items()}
