"""Writes array programs from a seed.

Each statement is a template, whose holes are filled with what is in scope. It is kept if NumPy runs it on the first
input; on the others it may raise. A result whose last bits may differ from NumPy's is returned, and not used again.
"""

import math
import re
import warnings
from random import Random

import numpy as np
from arrays.oracle import Program, duplicate

DTYPES = ["float64"] * 4 + ["float32"] * 3 + ["int64", "int32"] * 2
DTYPES += ["int16", "int8", "uint8", "uint8", "uint16", "uint32", "uint64", "bool"]
# The lengths of each input are among one of these.
LENGTHS = [(3, 4, 5, 6), (0, 1, 1, 2), (1, 2, 7, 9, 17), (2, 3, 33, 70, 131)]

_EXACT = [
    "abs",
    "negative",
    "sign",
    "square",
    "floor",
    "ceil",
    "trunc",
    "rint",
    "sqrt",
    "isnan",
    "isfinite",
    "logical_not",
    "invert",
    "fabs",
]
_PAIRED = ["floor_divide", "remainder", "fmod", "logical_and", "logical_or", "logical_xor", "heaviside", "gcd"]
_ROUGH = ["exp", "log", "sin", "cos", "tanh", "arctan", "log1p", "cbrt"]

# {A} is an array, which may be sliced; {V} is a variable that holds one; {B} is an array or a number. A digit makes the
# same choice again. Zeros of both signs may tie in NumPy, so 0 is added to some results.
TEMPLATES = {
    "arithmetic": [
        "{new} = {A} {op} {B}",
        "{new} = {B} {op} {A}",
        "{new} = ({A} {op} {B}) {op} {B}",
        "{new} = {A} {compare} {B}",
        "{new} = ({A} {compare} {B}) {logic} ({A} {compare} {B})",
        "{new} = {sign}{A}",
        "{new} = {A} ** {power}",
        "{new} = np.{exact}({A})",
        "{new} = np.{paired}({A}, {B})",
        "{new} = np.{extreme}({A}, {B}) + 0",
        "{new} = np.where({A} {compare} {B}, {B}, {A})",
        "{new} = np.clip({A}, {small}, 7) + 0",
        "{new} = {A1}.astype(np.{dtype})",
        "{rough} = np.{maths}({A})",
    ],
    "views": [
        "{new} = {V}[{keys}]",
        "{new} = {A}.T",
        "{new} = np.swapaxes({A}, {axis}, {axis})",
        "{new} = np.flip({A}, {axis})",
        "{new} = np.expand_dims({A}, {axis})",
        "{new} = {A}.copy().reshape({shape})",
        "{new} = {A}.reshape({shape}).copy()",
        "{new} = {A}.flatten()",
        "{new} = {A}.copy()",
    ],
    "stores": [
        "{V}[{keys}] = {B1}",
        "{V2}[{keys}] = {V2}[{keys}]",
        "{V2}[{shift}] = {V2}[{shift}] {op} {V2}[{shift}]",
        "{V2}[{shift}] {op}= {V2}[{shift}]",
        "{V2}[..., {shift}] {op}= {V2}[..., {shift}]",
        "{V2}[...] = {V2}[::-1] + {V2}",
        "{V2} {op}= {V2}.T",
        "{V2} {op}= {V2}[0]",
        "{V} {op}= {B}",
        "{V}[{keys}] {op}= {B}",
        "np.{ufunc}({A}, {B}, out={V})",
        "{new} = {V2} {op} {B}\n{V2}[{keys}] = 1",
        "{V2}[{V2} {compare} {B}] = {small}",
        "{V2}[{V2} > 1] {op}= {small}",
        "{V}[{mask}] = {B1}",
        "{V}[{fancy}] = {B1}",
        "{V}[{fancy}] {op}= {B}",
        "{V}.sort({axis}, kind='stable')",
    ],
    "reductions": [
        "{sum} = {A1}.sum({reduce})",
        "{sum} = np.sum({A1} * {A2}, {reduce})",
        "{sum} = np.nansum({A1}, {reduce})",
        "{rough} = np.{moment}({A1}, {reduce})",
        "{new} = np.{best}({A}, {reduce}) + np.uint8(0)",
        "{new} = np.{which}({A}, axis={axis})",
        "{new} = {A}.{which}()",
        "{new} = np.{test}({A} {compare} {B}, {reduce})",
        "{new} = np.cumsum({A}, {axis})",
        "{new} = {V2} - {V2}.min(axis={axis}, keepdims=True) + 0",
        "{sum} = {A1} @ {A2}",
        "{sum} = np.dot({A1}, {A2})",
        "{new} = np.outer({A}, {A})",
    ],
    "selection": [
        "{new} = {V2}[{V2} {compare} {B}]",
        "{new} = {V}[{mask}]",
        "{new} = {V}[{fancy}]",
        "{new} = np.nonzero({A})[-1]",
        "{new} = np.take({A}, {index}, {axis})",
        "{new} = np.sort({A}, {axis}, kind='stable')",
        "{new} = np.argsort({A}, {axis}, kind='stable')",
        "{new} = np.unique({A}) + 0",
        "{new} = np.searchsorted(np.sort({A}, None), {A}, side='{side}')",
        "{new} = np.median({A}, {axis}) + np.float32(0)",
    ],
    "joining": [
        "{new} = np.concatenate(({A}, {A}), {axis})",
        "{new} = np.stack(({V2}, {V2}[::-1]), {axis})",
        "{new} = np.{stack}(({A}, {A}))",
        "{new} = np.append({A}, {B})",
        "{new} = np.diff({A}, axis={axis})",
        "{new} = np.roll({A}, {count}, {axis})",
        "{new} = np.repeat({A}, {count}, {axis})",
        "{new} = np.full_like({A}, {small})",
        "{new} = np.arange(len({V2})) * {V2}.T",
        "{new} = np.zeros({V}.shape, np.{dtype})",
    ],
    "control": [
        "for _ in range({trips}):\n    {V} {op}= {B}",
        "{new} = {V2}.copy()\nfor _ in range({trips}):\n    {new} = {new}[::-1] {safe} {V2}",
        "{new} = {V2} if n > 0 else {V2}[::-1]",
        "{new} = {V2} {safe} {V2}\nif n > 1:\n    {new} = {V2}\n{new}[{keys}] = 2",
        "for i in range(1, len({V2})):\n    {V2}[i:] {safe}= {V2}[i - 1]",
        "{new} = np.empty_like({V2})\nfor i in {loop}(len({V2})):\n"
        "    {new}[i : i + 1] = {V2}[i : i + 1] {safe} {V2}[:1]",
        "{new} = np.zeros(len({V2}), np.int64)\nfor i in {loop}(len({V2})):\n"
        "    {new}[i] = np.sum({V2}[i] {compare} {V2}[0])",
        "{new} = {V2}.copy()\nfor at in np.ndindex({V2}.shape):\n    {new}[at] = {V2}[::-1][at]",
    ],
}
WEIGHTS = {"arithmetic": 5, "views": 2, "stores": 4, "reductions": 3, "selection": 1.5, "joining": 1.5, "control": 1.5}
WORDS = {
    "op": ["+", "+", "-", "-", "*", "*", "/", "//", "%", "&", "|", "^", "<<", ">>"],
    "safe": ["+", "-", "*"],
    "compare": ["<", "<=", ">", ">=", "==", "!="],
    "logic": ["&", "|", "^"],
    "sign": ["-", "~"],
    "power": ["2", "2", "1", "0"],
    "exact": _EXACT,
    "paired": _PAIRED,
    "maths": _ROUGH,
    "extreme": ["maximum", "minimum", "fmax", "fmin"],
    "ufunc": ["add", "subtract", "multiply"],
    "small": ["0", "1", "2", "3"],
    "count": ["0", "1", "2", "3", "n"],
    "trips": ["1", "2", "n"],  # some on the first input, so that NumPy checks the body
    "dtype": DTYPES,
    "axis": ["0", "0", "1", "-1", "-1", "-2", "2"],
    "shift": ["1:", ":-1", "1:", ":-1", "2:", ":-2", "1:-1", "::-1", ":0:-1", "n:", ":n"],
    "shape": ["-1", "1, -1", "-1, 1", "2, -1", "-1, 3", "(-1, 1, 2)"],
    "reduce": [
        "axis=None",
        "axis=0",
        "axis=-1",
        "axis=1",
        "axis=(0, -1)",
        "axis=0, keepdims=True",
        "axis=-1, keepdims=True",
    ],
    "moment": ["mean", "var", "std", "nanmean"],
    "best": ["max", "min", "nanmax", "nanmin"],
    "which": ["argmax", "argmin"],
    "test": ["any", "all", "count_nonzero"],
    "side": ["left", "right"],
    "stack": ["hstack", "vstack", "column_stack"],
    "loop": ["parallel", "foreach", "range"],
}
_KEYS = [
    ":",
    ":",
    ":",
    "1:",
    ":-1",
    "1:-1",
    "::2",
    "1::3",
    "::-1",
    "-2::-2",
    "n:",
    ":n",
    "0",
    "-1",
    "None",
    "...",
    ":1",
]


class _Unfit(Exception):
    """Another statement is tried."""


def generate(seed, statements=3):
    return _Writer(Random(seed)).program(f"p{seed}", statements)


class _Writer:
    def __init__(self, random):
        self.random, self.numbers = random, np.random.default_rng(random.getrandbits(32))
        self.inputs = self._inputs()
        self.states = [{name: duplicate(value) for name, value in each.items()} for each in self.inputs]
        self.lines, self.results, self.rough = [], [], set()
        self.scale, self.chosen = 0.0, {}

    def _inputs(self):
        random, axes = self.random, "jkl"[: self.random.choice([1, 2, 2, 3])]
        common, layouts = random.choice(DTYPES), {}
        for name in "abc"[: random.choice([1, 2, 2, 3])]:
            own = axes[-random.randint(1, len(axes)) :] if layouts else axes
            own = [random.choice(["1", random.choice(axes)]) if random.random() < 0.2 else axis for axis in own]
            layouts[name] = own, common if random.random() < 0.6 else random.choice(DTYPES)
        inputs = []
        for number, lengths in enumerate([*LENGTHS, LENGTHS[1]]):
            sizes = {axis: random.choice(lengths) for axis in axes} | {"1": 1}
            while math.prod(sizes.values()) > 5000:
                sizes[random.choice(axes)] = 3
            arrays = {}
            for name, (own, dtype) in layouts.items():
                shape = [1 if number and random.random() < 0.05 else sizes[axis] for axis in own]
                arrays[name] = self._array(shape, np.dtype(dtype), is_plain=not number)
            inputs.append(
                arrays
                | {"n": random.choice([1, 2] if not number else [-1, 0, 1, 2, 3]), "x": random.choice([0.5, -1.5, 2.0])}
            )
        return inputs

    def _array(self, shape, dtype, is_plain):
        values = self.numbers.integers(0 if dtype.kind in "ub" else -6, 2 if dtype.kind == "b" else 9, shape)
        array = np.array(values / 4 if dtype.kind == "f" else values).astype(dtype)
        if not is_plain and dtype.kind != "b" and self.random.random() < 0.3:
            edges = [np.nan, np.inf, -np.inf, -0.0] if dtype.kind == "f" else [np.iinfo(dtype).min, np.iinfo(dtype).max]
            array[self.numbers.random(shape) < 0.1] = self.random.choice(edges)
        layout = "C" if is_plain else self.random.choice("CCCFRS")
        if layout == "S":
            return np.repeat(array, 2, -1)[..., ::2]
        return np.asfortranarray(array) if layout == "F" else array[::-1] if layout == "R" else array

    def program(self, name, statements):
        for _ in range(statements):
            (topic,) = self.random.choices(list(WEIGHTS), list(WEIGHTS.values()))
            for template in (each for each in self.random.choices(TEMPLATES[topic], k=10) for _ in range(20)):
                try:
                    self._add(template)
                    break
                except _Unfit:
                    continue
        used = "\n".join(self.lines)
        # What is not returned can be fused away.
        kept = [
            each for each in self.results if len(re.findall(rf"\b{each}\b", used)) == 1 or self.random.random() < 0.3
        ]
        lines = [*self.lines, f"return ({''.join(f'{each}, ' for each in kept or self.results[-1:])}n,)"]
        is_single = any(np.asarray(value).dtype == np.float32 for value in self.states[0].values())
        return Program(name, lines, self.inputs, 64 if self.rough else 0, self.scale, is_single)

    def _add(self, template):
        new = f"v{len(self.results)}"
        self.chosen = {"new": new, "sum": new, "rough": new}
        text = re.sub(r"\{(\w+)\}", lambda hole: self._fill(hole[1]), template)
        operands = [
            [self._value(self.chosen[hole], state) for hole in ("A1", "A2", "B1") if hole in self.chosen]
            for state in self.states
            if state
        ]
        numbers = [np.asarray(each, float) for values in operands for each in values if each is not None]
        states = [state and self._run(text, state) for state in self.states]
        if not states[0] or not all(map(_is_supported, (state.get(new) for state in states if state))):
            raise _Unfit
        # NumPy refuses an integer that an element cannot hold, where Numba and kernels wrap.
        if self.chosen.get("B1") == "n":
            raise _Unfit
        # No kernel mixes a u64 number with a signed one, or reads a view that has no axes.
        views = [self._value(each, self.states[0]) for each in re.findall(r"\w+\[[^][]*\]", text)]
        if any(isinstance(each, np.ndarray) and not each.ndim for each in views):
            raise _Unfit
        if any(isinstance(each, np.uint64) for each in views) and re.search(r"= n$", text):
            raise _Unfit
        # A kernel, like Numba, stores only a number into an element.
        if "] = " in template and "\n" not in text:
            target, source = (self._value(side, self.states[0]) for side in text.split(" = "))
            if (np.ndim(source) or isinstance(target, np.ndarray)) and not np.ndim(target):
                raise _Unfit
        if (store := re.match(r"(\w+\[.*?\.\.\..*?\]) \S+= ", text)) and not np.ndim(
            self._value(store[1], self.states[0])
        ):
            raise _Unfit
        # NumPy leaves it open what a float becomes in an integer type that cannot hold it.
        converts = "astype" in template or "{B1}" in template
        is_float = any(np.asarray(each).dtype.kind == "f" for values in operands for each in values if each is not None)
        if converts and is_float and not all(((each >= 0) & (each < 100)).all() for each in numbers):
            target = states[0][new if "astype" in template else text.partition("[")[0]]
            if target.dtype.kind in "iu":
                raise _Unfit
        if "{rough}" in template or ("{sum}" in template and np.asarray(states[0][new]).dtype.kind == "f"):
            finite = [each[np.isfinite(each)] for each in numbers]
            if any((np.abs(each) > 1e4).any() for each in finite):
                raise _Unfit
            if "{sum}" in template and all((each * 4 % 1 == 0).all() and (np.abs(each) < 9).all() for each in finite):
                text += " + 0"  # these sums are exact in any order
                states = [state and self._run(text, state) for state in self.states]
            else:
                self.rough.add(new)
                self.scale = max([self.scale, *(np.sum(1 + each * each) for each in finite)])
        self.states = states
        self.lines += text.split("\n")
        self.results += [new] * (new in states[0])

    def _run(self, text, state):
        """The variables afterwards, or None if it raises. Views keep sharing memory, since all is run again."""
        arguments = self.inputs[next(k for k, each in enumerate(self.states) if each is state)]
        names = {name: duplicate(value) for name, value in arguments.items()}
        try:
            with warnings.catch_warnings(action="ignore"):
                exec("\n".join([*self.lines, text]), {"np": np, "parallel": range, "foreach": range}, names)
        except Exception:
            return None
        return names

    def _value(self, text, state):
        try:
            return eval(text, {"np": np}, state)
        except Exception:
            return None

    def _fill(self, hole):
        if hole in self.chosen:
            return self.chosen[hole]
        random = self.random
        if hole in WORDS:
            return random.choice(WORDS[hole])
        if hole[-1].isdigit():
            return self.chosen.setdefault(hole, self._fill(hole[:-1]))
        usable = {name: value for name, value in self.states[0].items() if name not in self.rough}
        arrays = [name for name, value in usable.items() if isinstance(value, np.ndarray)]
        match hole:
            case "V":
                return random.choice(arrays + arrays[-1:] * 2)
            case "A":
                if random.random() < 0.7:
                    return self._fill("V")
                text = f"{self._fill('V')}[{self._fill('keys')}]"
                if not np.ndim(self._value(text, self.states[0])):
                    raise _Unfit
                return text
            case "B":
                numbers = [name for name, value in usable.items() if isinstance(value, np.generic)]
                return (
                    self._fill("A")
                    if random.random() < 0.6
                    else random.choice(["2", "3", "1", "0.5", "n", "x", "True", *numbers * 3])
                )
            case "keys":
                return ", ".join(random.choice(_KEYS) for _ in range(random.choice([1, 1, 2, 2, 3])))
            case "mask":
                return random.choice(["", "", ":, ", "..., "]) + f"{self._fill('A')} > 0"
            case "index":
                return random.choice(
                    ["[0, -1, 0]", "[[1], [0]]", "np.arange(n)", f"np.arange(len({self._fill('V')}))[::-1]"]
                )
            case "fancy":
                keys = [
                    self._fill("index"),
                    *(random.choice([":", "1:", "0", "None", self._fill("index")]) for _ in range(random.randrange(3))),
                ]
                return ", ".join(random.sample(keys, len(keys)))
        raise KeyError(hole)


def _is_supported(value):
    """NumPy gives half floats for bytes, and arrays with no axes for some subscripts."""
    if value is None:
        return True
    has_axes = value.ndim > 0 if isinstance(value, np.ndarray) else True
    return has_axes and np.asarray(value).dtype != np.float16 and np.ndim(value) <= 4 and np.size(value) < 200_000
