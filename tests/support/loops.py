"""Looks at what the vectoriser made of a kernel, and compares its answers with those of the same loop over `range`."""

import functools
import re

import numpy as np
from support.kernels import kernel_source, variants
from support.levels import HOST, RUNNABLE

from msimd_build.compiler import llvm
from msimd_build.targets import parse_target

V1, V2, V3, V4 = "x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"
ICE_LAKE = "x86-64-v4+avx512vbmi+avx512vnni+avx512vpopcntdq"
TARGETS = RUNNABLE + [target for target in [parse_target(ICE_LAKE)] if HOST.includes(target)]

# On both sides of every width, and long enough for a loop to be aligned.
LENGTHS = (1, 2, 3, 7, 8, 15, 17, 31, 33, 64, 65, 100, 127, 129, 255, 257, 300, 513, 3200)


def _triple(target):
    return f"{target.arch}-unknown-linux-gnu"


@functools.cache
def wide_loop(source, kernel, target):
    """The lines of assembly in the kernel's wide stages."""
    target, lines, inside = parse_target(target), [], False
    for line in llvm.assembly(kernel_source(source), target, _triple(target), kernel).splitlines():
        if block := re.match(r"(?:\.LBB\w+:|(?:#|//) %bb\.\d+:)\s*(?:(?:#|//) %(\S+))?", line):
            inside = bool(re.fullmatch(r"wide\d+\.\d+", block[1])) if block[1] else inside
        elif inside and re.match(r"\t[a-z{]", line):
            lines.append(line.replace("{vex}", "").strip())
    assert lines, f"{kernel} has no wide loop"
    return lines


def mnemonics(source, kernel, target):
    return [line.split()[0] for line in wide_loop(source, kernel, target)]


@functools.cache
def _reports(source, target):
    return llvm.explain(kernel_source(source), target, _triple(target)).loops


def report(source, kernel, target):
    (found,) = (each for each in _reports(source, parse_target(target)) if each.kernel == kernel)
    return found


def patterns(source, kernel, target):
    return {access.pattern for access in report(source, kernel, target).accesses}


@functools.cache
def built(source):
    return variants(source, TARGETS)


@functools.cache
def _in_order(source):
    (module,) = variants(source.replace("foreach(", "range("), RUNNABLE[:1]).values()
    return module


def _outcome(function, arguments):
    """The result's bytes and the arrays'. Arguments that are one array stay one."""
    copies = {id(each): each.copy() for each in arguments if isinstance(each, np.ndarray)}
    result = function(*(copies.get(id(each), each) for each in arguments))
    return repr(result), [copy.tobytes() for copy in copies.values()]


def assert_as_range(source, kernel, make_arguments, lengths=LENGTHS):
    """`make_arguments` takes a seeded generator and a length."""
    for length in lengths:
        arguments = make_arguments(np.random.default_rng(length), length)
        expected = _outcome(getattr(_in_order(source), kernel), arguments)
        for name, module in built(source).items():
            assert _outcome(getattr(module, kernel), arguments) == expected, f"{name}, length {length}"


def numbers(random, dtype, shape):
    """Over the type's whole range, with its ends more often than chance would give them."""
    if np.issubdtype(dtype, np.floating):
        return random.normal(0, 100, shape).astype(dtype)
    limits = np.iinfo(dtype)
    drawn = random.integers(limits.min, limits.max, shape, dtype, endpoint=True)
    return np.where(random.random(shape) < 0.2, random.choice(np.array([limits.min, limits.max], dtype), shape), drawn)


def arrays(*dtypes):
    """For `assert_as_range`: one array of each type."""
    return lambda random, length: [numbers(random, dtype, length) for dtype in dtypes]
