"""Arguments for a kernel, from its signature alone. What stands before the `_` of a parameter's name is its role."""

import ast
import itertools
from random import Random

import numpy as np
from differential import edges
from differential.reference.arithmetic import DTYPES, LIMITS, fitting

# One call takes its length from each row. The widest loops take 128 elements at a time.
_LENGTHS = ((0, 1, 2, 3, 5, 7, 8, 9), (15, 16, 17, 31, 32, 33, 47), (63, 64, 65, 100, 127), (128, 129, 150, 257, 300))
_KINDS = (edges.edge, edges.extreme, edges.small, edges.any_size, edges.positive, *[edges.ordinary, edges.mixed] * 2)


def _shape(role, n, m):
    shapes = {
        "x": (n,),
        "at": (n,),
        "halves": ((n + 1) // 2,),
        "padded": (n + 80,),
        "table": (256,),
        "tables": (2, 256),
        "tiles": (n // 12 + 1, 16),
        "flat": (n * m,),
        "rows": (n, m),
        "columns": (m, n),
        "cube": (2, m, n),
        **{f"by{count}": (n * count,) for count in (2, 3, 4, 5, 8)},
        **{f"points{count}": (n, count) for count in (2, 3, 4)},
    }
    return shapes[role]


def kernel_of(source):
    return ast.parse(source).body[-1]


def outputs_of(source):
    elements = (node for node in ast.walk(kernel_of(source)) if isinstance(node, ast.Subscript))
    return {node.value.id for node in elements if isinstance(node.ctx, ast.Store)}


def calls(source, seed, rounds):
    """Each is a dictionary of arguments. Some give the same array as an input and as an output."""
    parameters, outputs = kernel_of(source).args.args, outputs_of(source)
    for number, lengths in enumerate(_LENGTHS * rounds):
        random = Random(f"{seed} {number}")
        n, m = random.choice(lengths), random.choice((0, 1, 2, 3, 5, 9, 17, 35) if lengths[0] < 50 else (1, 2, 3))
        if n == 300 and source.count("for ") + source.count("while ") == 1:
            n = random.randrange(800, 1800)  # long enough for the loop to align itself
        is_faulty = random.random() < 0.12
        # Each has its own seed, so that shrinking may drop the others.
        arguments = {
            each.arg: _argument(Random(f"{seed} {number} {each.arg}"), each, n, m, is_faulty) for each in parameters
        }
        yield arguments | (_in_place(arguments, outputs) if random.random() < 0.3 else {})


def _in_place(arguments, outputs):
    kinds = {name: (value.dtype, value.shape) for name, value in arguments.items() if isinstance(value, np.ndarray)}
    for output, source in itertools.product(kinds, kinds):
        if output in outputs and source not in outputs and kinds[output] == kinds[source]:
            return {output: arguments[source]}
    return {}


def _argument(random, parameter, n, m, is_faulty):
    role = parameter.arg.partition("_")[0]
    if role in ("n", "m"):
        return n if role == "n" else m
    if role == "offset":
        return edges.edge(random, "i64") if is_faulty else random.choice((-3, -2, -1, 0, 0, 1, 2, 3, 7, 16, 64, 70))
    if role == "scalar":
        return fitting(parameter.annotation.id)(edges.mixed(random, parameter.annotation.id))
    type, shape = parameter.annotation.slice.id, list(_shape(role, n, m))
    if is_faulty and random.random() < 0.4:
        axis = random.randrange(len(shape))
        shape[axis] = max(0, random.choice((shape[axis] - 1, shape[axis] - 1, shape[axis] // 2, shape[axis] + 1)))
    count = int(np.prod(shape))
    if role == "at":
        top = min(random.choice((n, n, n, 3)), n, LIMITS[type][1])
        items, odd_one = [random.randrange(top or 1) for _ in range(count)], is_faulty
    else:
        kind = random.choice(_KINDS)
        stock = [kind(random, type) for _ in range(random.choice((1, 3, 60, 60, 60, 60)))]
        items, odd_one = random.choices(stock, k=count), random.random() < 0.3
    if odd_one and items:
        items[random.randrange(count)] = edges.mixed(random, type)
    return np.array(items, DTYPES[type]).reshape(shape)
