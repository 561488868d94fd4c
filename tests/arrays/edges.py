"""Arguments for the cases in cases.txt, whose names say their types."""

import numpy as np

_VECTORS = {
    "xy": "f8",
    "st": "f4",
    "ij": "i8",
    "k": "i4",
    "hg": "i1",
    "uv": "u1",
    "w": "u8",
    "bc": "?",
    "oq": "c16",
    "m": "f2",
}
_MATRICES = {"AB": "f8", "S": "f4", "M": "i4", "U": "u1", "Z": "c8", "H": "f2"}


def _edges(dtype):
    if dtype.kind == "c":
        return [0, 1, -1, 1j, -1j, 0.5 + 2j, -2.5 - 0.5j, 3 - 4j, 1e-9j, 1e3, complex(np.nan, 1), complex(1, np.nan)]
    if dtype.kind == "f":
        tiny, large = np.finfo(dtype).smallest_subnormal, min(1e17, float(np.finfo(dtype).max))
        return [0.0, -0.0, 1, -1, 0.5, -2.5, 3.5, tiny, large, np.inf, -np.inf, np.nan]
    if dtype.kind == "b":
        return [False, True] * 6
    least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
    return [0, 1, 2, 3, 7, 8, 63, 64, most, *([-1, -3, least] if least else [most - 1, most // 2 + 1, 100])]


def _arguments(rows, columns, n, has_edges=False, is_strided=False):
    random, length = np.random.default_rng(rows * columns), rows * columns

    def values(dtype, is_second):
        if has_edges:  # every pair of them
            return (np.tile if is_second else np.repeat)(np.array(_edges(dtype), dtype), 12)
        if dtype.kind == "c":
            return (np.random.default_rng(length + is_second).integers(-9, 20, (length, 2)) @ [0.25, 0.5j]).astype(
                dtype
            )
        low, high = (0, 2) if dtype.kind == "b" else (0 if dtype.kind == "u" else -9, 20)
        return (random.integers(low, high, length) / (4 if dtype.kind == "f" else 1)).astype(dtype)

    arrays = {}
    for table, shape in ((_VECTORS, (length,)), (_MATRICES, (rows, columns))):
        for names, dtype in table.items():
            arrays |= {name: values(np.dtype(dtype), k).reshape(shape).copy() for k, name in enumerate(names)}
    square = random.standard_normal((rows, rows))
    arrays |= {
        "T": np.stack([arrays["A"], arrays["B"]]),
        "G": square,
        "Q": square @ square.T + np.eye(rows),  # positive definite
        "r": random.standard_normal(rows),
        "e": np.array([-1.0, 0.0, 0.5, 2.0, 3.25]),  # in order
        "z": random.integers(-length, max(length, 1), 5),  # indices for a vector
    }
    if is_strided:
        arrays = {name: np.repeat(array.T, 2, -1)[..., ::2].T for name, array in arrays.items()}
    return arrays | {"n": n, "p": n / 2 + 0.25}


INPUTS = [
    _arguments(3, 4, n=2),
    _arguments(12, 12, n=1, has_edges=True),
    _arguments(37, 70, n=3),
    _arguments(5, 19, n=-1, is_strided=True),
    _arguments(1, 1, n=0),
    _arguments(0, 4, n=1),
    _arguments(3, 0, n=300),
]
