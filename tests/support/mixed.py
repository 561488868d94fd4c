"""A package whose kernels stand among ordinary code, and what it must give however it is installed."""

MIXED = {
    "src/sample/__init__.py": """
        from msimd_build import lang
        from .inner.signals import total

        @lang.kernel
        def one() -> int:
            return 1
    """,
    "src/sample/config.py": "import os\nGAIN = 2\nHOME = os.getcwd()\ndef scaled(x: 'any'):\n    return GAIN * x\n",
    "src/sample/shared.py": """
        from msimd_build.lang import helper, kernel
        @helper
        def larger(a, b):
            return a if a > b else b
        @kernel
        def three() -> int:
            return larger(2, 3)
    """,
    "src/sample/alone.py": "from msimd_build.lang import kernel\n@kernel\ndef total() -> int:\n    return 4\n",
    "src/sample/inner/__init__.py": "",
    "src/sample/inner/signals.py": '''\
"""Signals."""
import json, msimd_build.lang as ms
from msimd_build.lang import (  # some
    Array, extern, f32,
    foreach, kernel, parallel,
)
from .. import config
from ..shared import larger

OFFSET = 0.5
ALSO = {}

def shifted(x):
    return larger(config.scaled(x), 0) + OFFSET

@kernel
def total(x: Array[f32]) -> f32:
    """Adds up."""
    result = f32(0)
    for i in foreach(len(x)):
        result += shifted(x[i])
    return result

ALSO["total"] = total
EARLY = total(memoryview(bytes(8)).cast("f"))

class Signal:
    def fail(self):
        raise ValueError(json.dumps(list(ms.foreach(2))))

@extern("level.c")
def level() -> int: ...

@level.when("sse2")
@kernel
def newer() -> int:
    return 7

@kernel
def clear(x: Array[f32]):
    for i in parallel(len(x)):
        x[i] = 0

if __name__ == "__main__":
    print(EARLY)
''',
    "src/sample/inner/level.c": "#include <stdint.h>\nint64_t level(void) { return 7; }\n",
}

CHECKS = """
import array, pickle, sample, traceback
from sample import alone, config, shared
from sample.inner import signals

for kernel in (signals.total, signals.level, signals.clear, sample.one, shared.three, alone.total):
    assert type(kernel) is type(len) and pickle.loads(pickle.dumps(kernel)) is kernel, kernel
assert sample.total is signals.ALSO["total"] and signals.total.__doc__ == "Adds up."
assert signals.__doc__ == "Signals." and signals.__file__.endswith("signals.py")
assert (sample.one(), shared.three(), alone.total(), signals.level(), signals.EARLY) == (1, 3, 4, 7, 1)
assert (signals.shifted(1), shared.larger(1, 2)) == (2.5, 2) and signals.__msimd_get_num_threads__() >= 1
assert signals.__msimd_target__ in signals.__msimd_targets__ and sample.__msimd_target__
try:
    signals.Signal().fail()
except ValueError as problem:
    assert (str(problem), problem.__traceback__.tb_next.tb_lineno) == ("[0, 1]", 29)
for module, name in ((signals, "OFFSET"), (config, "GAIN")):
    try:
        setattr(module, name, 5)
    except AttributeError as problem:
        assert "is compiled into" in str(problem)
    else:
        raise AssertionError(name)
config.HOME = signals.total = None
"""
TOTAL = "sample.total(array.array('f', [1, 2, -3]))"  # 7.5
