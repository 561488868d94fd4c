"""No ill-typed value can be made, and the verifier finds a function that is ill formed."""

import pytest

from msimd_build.compiler.ir import ops
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.cloning import clone
from msimd_build.compiler.ir.folding import make
from msimd_build.compiler.ir.types import BOOL, F32, I8, I64
from msimd_build.compiler.ir.values import Temp
from msimd_build.compiler.ir.verifier import Malformed, verify

BYTE, REAL, N, FLAG = Temp(I8), Temp(F32), Temp(I64, "n"), Temp(BOOL)
INNER, INDEX = Temp(I64, "inner"), Temp(I64, "i")
END, CARRYING = s.Label(), s.Label((Temp(I64),))
LOOP = s.For(INDEX, ops.ZERO, N, [s.Block(END, [s.Let(INNER, INDEX), s.Jump(END)])])


@pytest.mark.parametrize(
    "parts",
    [
        ("addd", F32, (BYTE,)),
        ("add", F32, (REAL, BYTE)),
        ("add", F32, (REAL,)),
        ("shl", F32, (REAL, REAL)),
        ("lt", I8, (BYTE, Temp(I8))),
        ("select", F32, (BYTE, REAL, Temp(F32))),
        ("bitcast", F32, (BYTE,)),
        ("sqrt", F32, (REAL,), 3),
    ],
)
def test_an_operation_that_is_not_in_the_table(parts):
    with pytest.raises(TypeError, match=f"there is no {parts[0]}"):
        make(*parts)


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ([LOOP, LOOP], "defined twice"),
        ([s.If(FLAG, [s.Let(INNER, N)]), s.Pin(INNER)], "%inner is out of scope"),
        ([LOOP, s.Pin(ops.add(INDEX, 1))], "%i is out of scope"),
        ([LOOP, s.Jump(END)], "label is out of scope"),
        ([s.Block(CARRYING, [s.Jump(CARRYING, (REAL,))])], "Jump has the wrong types"),
        ([s.Block(CARRYING, [s.If(FLAG, [s.Jump(CARRYING, (N,))])])], "ends without the jump"),
        ([s.If(N, [])], "If has the wrong types"),
        ([s.Reduce(s.Reduction("add", (I64,)), (N,))], "outside its loop"),
    ],
)
def test_an_ill_formed_function(body, complaint):
    with pytest.raises(Malformed, match=complaint):
        verify(s.Function("f", (N, FLAG, REAL), body))


def test_a_clone_may_stand_beside_its_original():
    verify(s.Function("f", (N,), [LOOP, *clone([LOOP])]))
