"""Spoils generated programs as slips of the hand and habits from Python do, and compiles what is left."""

import ast
import copy
import functools
import re
import traceback
from random import Random

from differential.generator.kernels import generate
from support.kernels import PRELUDE, kernel_source
from support.levels import RUNNABLE

from msimd_build import compiler
from msimd_build.compiler.lowering import lower_kernels, read
from msimd_build.errors import UserError

_EXPRESSIONS = """
None ¦ ... ¦ True ¦ 0 ¦ -1 ¦ 1.5 ¦ 1e999 ¦ 1j ¦ 2 ** 64 ¦ -2 ** 63 ¦ 10 ** 400 ¦ 1 / 0 ¦ 1 << -1 ¦ "text" ¦ b"x"
f"{A}" ¦ () ¦ (A,) ¦ (A, B) ¦ ((1, 2), (3,)) ¦ (1, 2.5)[A] ¦ [A] ¦ {A} ¦ {A: B} ¦ [A for _ in B] ¦ (A for _ in B)
(w := A) ¦ (*A,) ¦ A[B] ¦ A[B, B] ¦ A[:] ¦ A[B:] ¦ A[::2] ¦ A[:, 0] ¦ A[...] ¦ A[None] ¦ A[()] ¦ A[-1] ¦ A.shape
A.shape[B] ¦ A.size ¦ A.dtype ¦ A.dtype(B) ¦ A.T ¦ A.sum() ¦ A() ¦ A(B) ¦ A(*B) ¦ A(**B) ¦ A(x=B) ¦ A @ B ¦ A ** B
A // B ¦ A << B ¦ A in B ¦ A is B ¦ A and B ¦ A or B ¦ not A ¦ -A ¦ ~A ¦ A < B ¦ A if B else None ¦ A if n else B
(yield) ¦ await A ¦ math ¦ math.pi ¦ math.exp(A) ¦ math.log(A, B) ¦ math.log(0) ¦ math.floor(A) ¦ math.gamma(A)
len(A) ¦ abs(A) ¦ min(A) ¦ max(A, B) ¦ max() ¦ round(A, B) ¦ int(A) ¦ bool(A) ¦ u8 ¦ u64(A) ¦ f32() ¦ f32(A, B)
range(A) ¦ range(A, B, 0) ¦ foreach(A) ¦ parallel(A) ¦ workgroup(A) ¦ barrier() ¦ lane_id() ¦ lane_sum(A) ¦ clz(A)
shuffle(A, B) ¦ bitcast(A, B) ¦ bitcast(A, f32) ¦ fma(A, B, 1) ¦ zeros(A, B) ¦ zeros((A, B), f32) ¦ empty_like(A)
local(A, u8) ¦ Array ¦ Array[A] ¦ Array2D[f32] ¦ ArrayND[u8] ¦ tuple[A, B] ¦ kernel ¦ helper ¦ print(A) ¦ unknown
lambda: A ¦ A ^ B ¦ A % B
"""
_STATEMENTS = """
pass ¦ break ¦ continue ¦ return ¦ return A ¦ return A, B ¦ A ¦ N = A ¦ N += A ¦ N /= A ¦ N = N = A ¦ N, N = A ¦ N: f32
N, *w = A, B ¦ N: A = B ¦ N[A] = B ¦ N[:] = A ¦ N.size = A ¦ N = min(N, A) ¦ del N ¦ global N ¦ nonlocal N ¦ import os
from . import N ¦ from math import * ¦ assert A ¦ assert A, B ¦ raise ¦ raise A ¦ raise ValueError(A) ¦ barrier()
raise ValueError from A ¦ if A: S ¦ if False: S ¦ if A: return B ¦ if A < N: N = A ¦ while A: S ¦ while True: S
while A: S↵else: S ¦ for N in A: S ¦ for N, w in A: S ¦ for N[0] in range(3): S ¦ for w in foreach(A): S
for N in foreach(n): S ¦ for w in parallel(A): S ¦ for w in workgroup(A): S ¦ for w in range(A): S↵else: S
with A: S ¦ try: S↵finally: S ¦ def N(): S ¦ async def w(): S ¦ class N: S ¦ match A:↵ case 1: S
"""
_CHARACTERS = "()[]:,.=@*-#'\"\\ \t\n\r\f\0\ufeffé€0_"


def _choices(table):
    return [each.replace("↵", "\n") for each in re.split(r" ¦ |\n", table.strip())]


def _filled(template, tree, random):
    """A and B stand for expressions of the program, N for one of its names and S for a simple statement."""
    nodes = list(ast.walk(tree))
    names = [node for node in nodes if isinstance(node, ast.Name)]
    operands = names + [node for node in nodes if isinstance(node, ast.BinOp | ast.Call | ast.Subscript)]
    simple = [node for node in nodes if isinstance(node, ast.Assign | ast.AugAssign | ast.Return)] or [ast.Pass()]
    pools = {"A": operands, "B": operands, "N": names, "S": simple}
    return re.sub(r"\b[ABNS]\b", lambda blank: ast.unparse(random.choice(pools[blank[0]])), template)


def _slots(tree, kind):
    """Each (container, key) that holds a node of the kind. A table's many numbers would crowd out the rest."""
    for node in ast.walk(tree):
        for name, value in ast.iter_fields(node):
            places = enumerate(value[:8]) if isinstance(value, list) else [(name, value)]
            holder = value if isinstance(value, list) else vars(node)
            yield from ((holder, key) for key, child in places if isinstance(child, kind))


def _change_expression(tree, random):
    holder, key = random.choice(list(_slots(tree, ast.expr)))
    template = random.choice(["A"] * 20 + _choices(_EXPRESSIONS))
    holder[key] = ast.Name(f"({_filled(template, tree, random)})")


def _add_statement(tree, random):
    block, position = random.choice(list(_slots(tree, ast.stmt)))
    block[position:position] = ast.parse(_filled(random.choice(_choices(_STATEMENTS)), tree, random)).body


def _move_statement(tree, random):
    (block, position), (other, place) = random.choices(list(_slots(tree, ast.stmt)), k=2)
    statement = copy.deepcopy(block[position])
    block[position] = random.choice((ast.Pass(), block[position]))
    other.insert(place, statement)


def _change_characters(text, random):
    at = random.randrange(len(text))
    rest = random.choice(("", text[at:], text[at + 1 :], text[at + 1 :], text[at + 9 :]))
    return text[:at] + random.choice(["", *_CHARACTERS]) + rest


def mutant(seed):
    random = Random(seed)
    text = generate(seed // 10)
    if random.random() < 0.1:
        return _change_characters(text, random)
    for _ in range(random.choice((1, 1, 1, 2))):
        try:
            tree = ast.parse(text)
            random.choice((_change_expression, _change_expression, _add_statement, _move_statement))(tree, random)
        except (SyntaxError, IndexError):  # the last change left nothing to change
            break
        text = ast.unparse(tree)
    return text


@functools.cache
def _scratch_module():
    return kernel_source("")


def _lower(text, target):
    """Takes the source through every pass that comes before LLVM."""
    source = _scratch_module()
    source.path.write_bytes(f"{PRELUDE}\n{text}".encode())
    compiler.describe(source, [target])
    list(lower_kernels(read(source), target, None))


def fault(text):
    """What is wrong with the compiler's answer to this source, if anything is."""
    try:
        _lower(text, RUNNABLE[-1])
    except UserError as mistake:
        return None if all(problem.location for problem in mistake.problems) else f"no place for {mistake}\n{text}"
    except Exception:
        return traceback.format_exc()[-1000:] + text
    return None
