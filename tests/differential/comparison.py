"""Builds programs as a wheel's build does, calls them, and compares what they do with the reference."""

import ast
import functools
import io
import os
import pickle
import re
import shutil
import signal
import subprocess
import sys
import traceback
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
from differential.arguments import calls, kernel_of, outputs_of
from differential.caller import plain
from differential.reference.interpreter import Interpreter
from differential.reference.values import Raised
from support.kernels import PRELUDE, kernel_source, variant_files
from support.levels import HOST, RUNNABLE

from msimd_build.errors import UserError
from msimd_build.targets import parse_target

# These have instructions that no level has, for which the vectoriser has idioms.
_EXTRAS = {
    "x86_64": ["x86-64-v3+avxvnni", "x86-64-v4+avx512vnni+avx512vbmi+avx512vpopcntdq"],
    "aarch64": ["armv8.2-a+dotprod", "armv8.2-a+dotprod+i8mm"],
}
TARGETS = [level.name for level in RUNNABLE]
TARGETS += [name for name in _EXTRAS.get(HOST.arch, []) if parse_target(name).features <= HOST.features]

_PACKAGES = str(Path(np.__file__).parents[1])

# The generators do not foresee these reasons for which the language lets the compiler refuse a program.
_FAIR_REFUSALS = (
    r"that the iteration \d+ away",  # accesses that meet
    "lane operations need all the lanes",
    "may not hold this value",  # an unsigned minimum or maximum of wider values
)


class Build(NamedTuple):
    target: str
    width: int | None = None

    def __str__(self):
        return f"{self.target} at width {self.width}" if self.width else self.target


class System(NamedTuple):
    """What builds the variants and runs them."""

    python: tuple = (sys.executable,)
    toolchains: tuple | None = None
    has_numpy: bool = True


HERE = System()


class Expectation(NamedTuple):
    arguments: dict
    result: object
    errors: tuple | None  # as `Raised` has them
    arrays: dict


@dataclass(frozen=True)
class Program:
    """Source that ends with its one kernel, and the seed of its arguments."""

    source: str
    seed: int = 0
    rounds: int = 2  # of calls, at four lengths each

    @functools.cached_property
    def name(self):
        return kernel_of(self.source).name

    @property
    def states_width(self):
        return "@kernel(width=" in self.source

    @property
    def is_in_order(self):
        return not re.search(r"\b(foreach|parallel|workgroup)\(", self.source)

    @property
    def returns_arrays(self):
        return any(isinstance(part, list) for each in self.expectations for part in parts(each.result))

    @functools.cached_property
    def tree(self):
        return ast.parse(self.source)

    @functools.cached_property
    def reference(self):
        return Interpreter(self.tree)

    def calls(self):
        return calls(self.source, self.seed, self.rounds)

    @functools.cached_property
    def expectations(self):
        found = []
        for arguments in self.calls():
            arrays = {name: value.copy() for name, value in arguments.items() if isinstance(value, np.ndarray)}
            try:
                found.append(Expectation(arguments, plain(self.reference(arguments | arrays)), None, arrays))
            except Raised as raised:
                if "boundscheck=False" not in self.source:
                    found.append(Expectation(arguments, None, raised.errors, arrays if self.is_in_order else {}))
        return found

    @functools.cached_property
    def tally(self):
        raising = sum(each.errors is not None for each in self.expectations)
        return Counter({"programs": 1, "calls": len(self.expectations), "calls that raise": raising})

    def fault(self, outcomes, line_offset):
        """The kind and the details of what is wrong with the outcomes of the calls, if anything is."""
        outputs = outputs_of(self.source)
        for expected, outcome in zip(self.expectations, outcomes, strict=True):
            if detail := _difference(expected, outcome, outputs, line_offset):
                return "differs", detail
        return None


def parts(result):
    return result if isinstance(result, tuple) else (result,)


class Finding(NamedTuple):
    program: Program
    build: Build
    kind: str  # what a smaller program must share, to count as the same fault
    detail: str

    @property
    def is_fair_refusal(self):
        return self.kind == "refused" and any(re.search(reason, self.detail) for reason in _FAIR_REFUSALS)

    def __str__(self):
        return f"{self.program.name} on {self.build}: {self.kind}\n{self.detail}\n{self.program.source}"


def compare(programs, builds, system=HERE):
    """A Finding for each program and build that does not do what the reference does."""
    modules = defaultdict(dict)
    programs = [program for program in programs if system.has_numpy or not program.returns_arrays]
    for build in builds:
        for program in programs:
            modules[Build(build.target) if program.states_width else build][program] = None
    return [finding for build, members in modules.items() for finding in _compare(list(members), build, system)]


def _compare(programs, build, system):
    if not programs:
        return []
    text, offsets = f"{PRELUDE}\n", {}
    for program in programs:
        offsets[program] = text.count("\n")
        text += program.source
    source = kernel_source(text)
    jobs = {program: list(_laid_out(program)) for program in programs}
    try:
        (path,) = variant_files(source, [build.target], build.width, system.toolchains).values()
    except Exception as problem:
        return _explain(problem, offsets, build, system)
    finally:
        shutil.rmtree(source.path.parent)
    findings = []
    for program, outcomes in _run(jobs, source.name, path, system):
        if isinstance(outcomes, str):
            findings.append(Finding(program, build, "died", outcomes))
        elif fault := program.fault(outcomes, offsets[program]):
            findings.append(Finding(program, build, *fault))
    shutil.rmtree(path.parent)
    return findings


def _explain(problem, offsets, build, system):
    """Finds whose fault it is that a module did not build, and compares the rest."""
    programs, refused = list(offsets), {}
    for each in problem.problems if isinstance(problem, UserError) else ():
        if each.location and "LLVM stopped" not in each.cause:
            culprit = [program for program in programs if offsets[program] < each.location.line][-1]
            refused.setdefault(culprit, Finding(culprit, build, "refused", str(each)))
    if refused:
        return [*refused.values(), *_compare([each for each in programs if each not in refused], build, system)]
    if len(programs) == 1:
        return [Finding(programs[0], build, "did not compile", "".join(traceback.format_exception(problem))[-1500:])]
    half = len(programs) // 2
    return _compare(programs[:half], build, system) + _compare(programs[half:], build, system)


def _run(jobs, name, path, system):
    """Each program with the outcomes of its calls, or with how its process died."""
    pending = list(jobs)
    while pending:
        child = subprocess.run(
            [*system.python, "-I", "-S", Path(__file__).with_name("caller.py")],
            input=pickle.dumps((name, str(path), [(each.name, jobs[each]) for each in pending], _PACKAGES)),
            capture_output=True,
            env=os.environ | {"MSIMD_NUM_THREADS": "2"},
        )
        if child.returncode > 0:
            raise RuntimeError(child.stderr.decode())
        answers = io.BytesIO(child.stdout)
        while answers.tell() < len(child.stdout):
            yield pending.pop(0), pickle.load(answers)
        if child.returncode:
            yield pending.pop(0), signal.Signals(-child.returncode).name


def _laid_out(program):
    for number, expected in enumerate(program.expectations):
        scalars, layouts = {}, {}
        order = Random(f"{program.seed} {number} order").choice(["rows"] * 5 + ["columns", "columns", "any"])
        for name, value in expected.arguments.items():
            if not isinstance(value, np.ndarray):
                scalars[name] = value
            elif twin := next((other for other in layouts if expected.arguments[other] is value), None):
                layouts[name] = layouts[twin]
            else:
                random = Random(f"{program.seed} {number} {name} layout")
                strides, at_end = _strides(random, value.shape, order), random.random() < 0.7
                layouts[name] = value.tobytes(), value.dtype.char.encode(), value.itemsize, value.shape, strides, at_end
        yield scalars, layouts


def _strides(random, shape, order):
    """Loops have versions for arrays that all run along "rows", or all along "columns"."""
    strides, axes = {}, range(len(shape))
    stride = random.choice((1, 1, 2, 3, -1)) if order == "any" else 1
    for axis in axes if order == "columns" or (order == "any" and random.random() < 0.4) else reversed(axes):
        strides[axis] = stride
        stride = abs(stride) * max(shape[axis], 1) + random.choice((0, 0, 0, 1, 3))
    return [strides[axis] for axis in axes]


def _difference(expected, outcome, outputs, line_offset):
    result, error, arrays = outcome
    scalars = {name: value for name, value in expected.arguments.items() if not isinstance(value, np.ndarray)}
    if strayed := [name for name, data in arrays.items() if data is None]:
        return f"with {scalars}, it stored outside {strayed}"
    if error or expected.errors is not None:
        is_right = error and expected.errors is not None and _is_among(error, expected.errors, line_offset)
        wanted = expected.errors and expected.errors[:3]
        if not is_right:
            return f"with {scalars}, it raised {error}, not {wanted} {line_offset} lines down"
    if repr(result) != repr(expected.result):  # which tells -0.0 from 0.0, and no NaN from another
        return f"with {scalars}, it returned {result}, not {expected.result}"
    for name, wanted in expected.arrays.items():
        is_overwritten = any(expected.arguments.get(other) is expected.arguments[name] for other in outputs - {name})
        if arrays[name] != wanted.tobytes() and not is_overwritten:
            got = np.frombuffer(arrays[name], "u1" if wanted.dtype == bool else wanted.dtype).tolist()
            pairs = enumerate(zip(got, (wanted * 1).ravel().tolist(), strict=True))
            if wrong := [(at, a, b) for at, (a, b) in pairs if repr(a) != repr(b)]:
                return f"with {scalars}, {len(wrong)} of {name} are wrong; (position, got, wanted): {wrong[:4]}"
    return None


def _is_among(error, acceptable, line_offset):
    kind, message = error

    def matches(name, line, details):
        if name == "IndexError":
            return {str(int(each)) for each in (*details, line + line_offset)} <= set(re.findall(r"-?\d+", message))
        return all(text in message for text in details)

    return not acceptable or any(matches(*each) for each in acceptable if each[0] == kind)
