"""The same elements, laid out in memory in every way that NumPy allows."""

import numpy as np


def unaligned(x):
    moved = np.zeros(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape)
    moved[...] = x
    return moved


def record_field(x):
    records = np.zeros(x.shape, [("tag", "u1"), ("value", x.dtype)])
    records["value"] = x
    return records["value"]


LAYOUTS = {
    "plain": lambda x: x.copy(),
    "fortran": np.asfortranarray,
    "strided": lambda x: x.repeat(2, -1)[..., ::2],
    "strided rows": lambda x: x.repeat(3, 0)[::3],
    "cropped": lambda x: np.concatenate([x, x], -1)[..., : x.shape[-1]],
    "reversed": lambda x: x[..., ::-1].copy()[..., ::-1],
    "reversed rows": lambda x: x[::-1].copy()[::-1],
    "byte-swapped": lambda x: x.astype(x.dtype.newbyteorder()),
    "unaligned": unaligned,
    "record field": record_field,
}
