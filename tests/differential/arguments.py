"""Arguments for a kernel, from its signature alone. What stands before the `_` of a parameter's name is its role."""

import ast
import itertools
from random import Random

import numpy as np
from differential import edges
from differential.reference.arithmetic import DTYPES, LIMITS, fitting
from differential.reference.interpreter import type_variables
from differential.reference.scalars import WEAK

# One call takes its length from each row. The widest loops take 128 elements at a time.
_LENGTHS = ((0, 1, 2, 3, 5, 7, 8, 9), (15, 16, 17, 31, 32, 33, 47), (63, 64, 65, 100, 127), (128, 129, 150, 257, 300))
_KINDS = (edges.edge, edges.extreme, edges.small, edges.any_size, edges.positive, *[edges.ordinary, edges.mixed] * 2)


def _shape(random, role, n, m):
    rows = random.choice([count for count in (1, 2, 3, 4, 5) if n % count == 0])
    shapes = {
        "x": (n,),
        "at": (n,),
        "any": random.choice(((n,), (rows, n // rows), (n // rows, rows), (rows, 1, 1, n // rows))),
        "halves": ((n + 1) // 2,),
        "padded": (n + 80,),
        "table": (256,),
        "tables": (2, 256),
        "tiles": (n // 12 + 1, 16),
        "flat": (n * m,),
        "rows": (n, m),
        "columns": (m, n),
        "nk": (n, 11),
        "kn": (11, n),
        "mk": (m, 11),
        "km": (11, m),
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
    module, outputs = ast.parse(source), outputs_of(source)
    for number, lengths in enumerate(_LENGTHS * rounds):
        random = Random(f"{seed} {number}")
        n, m = random.choice(lengths), random.choice((0, 1, 2, 3, 5, 9, 17, 35) if lengths[0] < 50 else (1, 2, 3))
        if n == 300 and source.count("for ") + source.count("while ") == 1:
            n = random.randrange(800, 1800)  # long enough for the loop to align itself
        is_faulty = random.random() < 0.12
        arguments = arguments_for(module, f"{seed} {number}", n, m, is_faulty)
        yield arguments | (_in_place(arguments, outputs) if random.random() < 0.3 else {})


def arguments_for(module, seed, n, m=0, is_faulty=False, kinds=_KINDS):
    """Each has its own seed, so that shrinking may drop the others."""
    types = WEAK | {name: Random(seed).choice(among) for name, among in type_variables(module).items()}
    arguments = {}
    for parameter in module.body[-1].args.args:
        type = getattr(parameter.annotation, "slice", parameter.annotation).id
        random, role = Random(f"{seed} {parameter.arg}"), parameter.arg.partition("_")[0]
        arguments[parameter.arg] = _argument(random, role, types.get(type, type), n, m, is_faulty, kinds)
    return arguments


def _in_place(arguments, outputs):
    kinds = {name: (value.dtype, value.shape) for name, value in arguments.items() if isinstance(value, np.ndarray)}
    for output, source in itertools.product(kinds, kinds):
        if output in outputs and source not in outputs and kinds[output] == kinds[source]:
            return {output: arguments[source]}
    return {}


def _argument(random, role, type, n, m, is_faulty, kinds):
    if role in ("n", "m"):
        return n if role == "n" else m
    if role == "offset":
        usual = [each for each in (-3, -2, -1, 0, 0, 1, 2, 3, 7, 16, 64, 70) if each >= LIMITS[type][0]]
        return edges.edge(random, type) if is_faulty else random.choice(usual)
    if role == "scalar":
        return fitting(type)(random.choice(kinds)(random, type))
    shape = list(_shape(random, role, n, m))
    if is_faulty and random.random() < 0.4:
        axis = random.randrange(len(shape))
        shape[axis] = max(0, random.choice((shape[axis] - 1, shape[axis] - 1, shape[axis] // 2, shape[axis] + 1)))
    count = int(np.prod(shape))
    if role == "at":
        top = min(random.choice((n, n, n, 3)), n, LIMITS[type][1])
        items, odd_one = [random.randrange(top or 1) for _ in range(count)], is_faulty
    else:
        kind = random.choice(kinds)
        stock = [kind(random, type) for _ in range(random.choice((1, 3, 60, 60, 60, 60)))]
        items, odd_one = random.choices(stock, k=count), edges.mixed in kinds and random.random() < 0.3
    if odd_one and items:
        items[random.randrange(count)] = edges.mixed(random, type)
    return np.array(items, DTYPES[type]).reshape(shape)
