"""Prints what the CMake example chose, and its results. It needs only the standard library."""

import json
from array import array

from fingerprint import _core, signs

packed = bytearray(40)
signs.pack_signs(array("f", [1, -1, -1, 1] * 80), packed)
targets = [_core.__msimd_target__, signs.__msimd_target__]
print(json.dumps({"targets": targets, "bytes": sorted(set(packed)), "distance": _core.distance(packed, bytes(40))}))
