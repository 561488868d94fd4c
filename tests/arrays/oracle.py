"""Runs the same text as a kernel and as plain NumPy, and says how the outcomes differ."""

import copy
import re
import warnings
from dataclasses import dataclass

import numpy as np
from support.kernels import variants

from msimd_build.errors import UserError

HEADER = "import math\nimport numpy as np\nfrom msimd_build.lang import *\n"
_ARRAYS = {1: "Array", 2: "Array2D", 3: "Array3D", 4: "Array4D"}


@dataclass
class Program:
    name: str
    lines: list[str]
    inputs: list[dict]  # the arguments of each call, by name
    slack: float = 0  # how far a float may be from NumPy's, in epsilons of the result's type, or of `scale`
    scale: float = 0
    is_single: bool = False  # some step is in f32, so epsilons are its

    @property
    def text(self):
        parameters = ", ".join(f"{name}: {annotation(value)}" for name, value in self.inputs[0].items())
        return f"@kernel\ndef {self.name}({parameters}):\n" + "".join(f"    {line}\n" for line in self.lines)


def annotation(value):
    if not isinstance(value, np.ndarray | np.generic):
        return type(value).__name__
    element = "bool" if value.dtype == bool else f"{value.dtype.kind}{8 * value.itemsize}"
    return f"{_ARRAYS[value.ndim]}[{element}]" if value.ndim else element


def duplicate(value):
    """With the same strides, in memory of its own."""
    if not isinstance(value, np.ndarray) or value.base is None or not value.size:
        return copy.deepcopy(value)
    memory = value.base.copy(order="K")
    offset = value.__array_interface__["data"][0] - value.base.__array_interface__["data"][0]
    return np.ndarray(value.shape, value.dtype, memory.ravel(order="K"), offset, value.strides)


def outcome(function, arguments, stops_at_casts=False):
    """What it raises; or else its results, then its arguments as it leaves them."""
    arguments = {name: duplicate(value) for name, value in arguments.items()}
    try:
        with warnings.catch_warnings(action="ignore"):
            warnings.filterwarnings("error" if stops_at_casts else "ignore", "invalid value encountered in cast")
            result = function(**arguments)
    except Exception as exception:
        return exception
    return [*(result if isinstance(result, tuple) else [result]), *arguments.values()]


def in_numpy(program):
    names = {"np": np, "math": __import__("math"), "foreach": range, "parallel": range, "kernel": lambda f: f}
    exec(f"from __future__ import annotations\n{program.text}", names)
    return names[program.name]


def difference(ours, theirs, program):
    """In words. Nothing if there is none."""
    if isinstance(ours, Exception) or isinstance(theirs, Exception):
        # NumPy raises private subclasses too.
        return "" if isinstance(theirs, type(ours)) and isinstance(ours, Exception) else f"{ours!r}, not {theirs!r}"
    if len(ours) != len(theirs):
        return f"{len(ours)} values, not {len(theirs)}"
    for position, (got, wanted) in enumerate(zip(ours, theirs, strict=True)):
        if not _agree(got, wanted, program):
            return f"value {position} is\n{got!r}\nnot\n{wanted!r}"
    return ""


def _agree(got, wanted, program):
    if wanted is None or got is None:
        return got is wanted
    is_number, got, wanted = not isinstance(got, np.ndarray), np.asarray(got), np.asarray(wanted)
    # A kernel returns Python's numbers.
    kinds = [each.dtype.kind.replace("u", "i") if is_number else each.dtype for each in (got, wanted)]
    if got.shape != wanted.shape or kinds[0] != kinds[1]:
        return False
    if wanted.dtype.kind == "c":  # A number with one part NaN is as good as any other.
        got, wanted = (np.where(np.isnan(each), np.nan, each) for each in (got, wanted))
        return all(
            _agree(np.atleast_1d(part(got)), np.atleast_1d(part(wanted)).astype(part(got).dtype), program)
            for part in (np.real, np.imag)
        )
    if wanted.dtype.kind != "f":
        return got.tolist() == wanted.tolist()
    if not program.slack:
        same_sign = (np.signbit(got) == np.signbit(wanted)) | np.isnan(wanted)
        return np.array_equal(got, wanted, equal_nan=True) and same_sign.all()
    limits = np.finfo(np.float32 if program.is_single else wanted.dtype)
    tolerance = program.slack * float(limits.eps)
    with np.errstate(all="ignore"):
        return np.allclose(got, wanted, tolerance, tolerance * program.scale + float(limits.tiny), equal_nan=True)


def _same_bits(first, second):
    if isinstance(first, Exception) or isinstance(second, Exception):
        return repr(first) == repr(second)
    return not difference(first, second, Program("", [], []))


def faults(programs, targets):
    """For each program that does not build, or differs from NumPy or between targets: its name, and a report."""
    try:
        modules = variants(HEADER + "\n".join(program.text for program in programs), targets)
    except Exception as failure:
        if len(programs) == 1:
            report = str(failure) if isinstance(failure, UserError) else f"{type(failure).__name__}: {failure}"
            return {programs[0].name: f"{programs[0].text}{report}"}
        suspects = [each for each in programs if any(line in str(failure) for line in each.lines if len(line) > 12)]
        if not 0 < len(suspects) < len(programs):
            suspects = programs[: len(programs) // 2]
        return faults(suspects, targets) | faults(
            [each for each in programs if not any(each is s for s in suspects)], targets
        )
    return {program.name: report for program in programs if (report := _fault(program, modules))}


def _is_stricter(ours, results, arguments, program):
    """Where nothing is selected, NumPy does not check index arrays, or it checks the value first."""
    has_nothing = arguments.get("n", 1) <= 0 or 0 in map(np.size, [*arguments.values(), *results])
    has_index_array = re.search(r"\[0, -1, 0\]|\[\[1\], \[0\]\]|arange", program.text)
    return isinstance(ours, IndexError) and has_nothing and has_index_array


def _fault(program, modules):
    reference = in_numpy(program)
    for arguments in program.inputs:
        expected = outcome(reference, arguments, stops_at_casts=True)
        # NumPy's integer for a NaN or a huge float depends on the CPU, so only the targets can be compared.
        is_undefined = isinstance(expected, RuntimeWarning)
        results = [] if isinstance(expected, Exception) else expected
        found = {target: outcome(getattr(module, program.name), arguments) for target, module in modules.items()}
        for target, each in found.items():
            report = (
                ""
                if is_undefined or _is_stricter(each, results, arguments, program)
                else difference(each, expected, program)
            )
            if report or not _same_bits(each, next(iter(found.values()))):
                return f"{program.text}on {target}, with {arguments}: {report or 'its bits are not the first target`s'}"
    return ""
