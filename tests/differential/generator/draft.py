"""A kernel while it is being generated, and what is in scope at one point of it."""

import ast
import itertools
import random
from collections import defaultdict
from dataclasses import dataclass, field, replace

from differential.reference.arithmetic import FLOATS, INTEGERS, TYPES, IllTyped
from differential.reference.expressions import expression
from differential.reference.interpreter import empty_scope
from differential.reference.scalars import Scalar, named, of_cast
from differential.reference.values import Variable

# Most optimisations apply only to a loop whose types are all of a kind.
_PALETTES = (
    *[(type,) for type in (*INTEGERS, *FLOATS)],
    *[("u8",), ("u8", "i8"), ("u8", "i8"), ("u8", "i16"), ("u8", "u16", "bool"), ("i8", "i16"), ("i16", "u16")],
    *[("u8", "i32"), ("u8", "f32"), ("i32", "f32"), ("i32", "u32"), ("i64", "f64"), ("i64", "u64"), ("f32", "f64")],
    *[("u8", "u32"), ("u8", "u64"), ("u8", "i64"), ("i8", "i64"), ("i16", "i64"), ("u16", "u32"), ("i16", "f64")],
    *[("i64", "i32"), ("i64", "f32"), ("bool", "f32"), INTEGERS, TYPES, TYPES, TYPES],
)


@dataclass(frozen=True)
class Code:
    """An expression that can stand as an operand, and the type that it is computed in."""

    text: str
    type: str
    details: Scalar | None = None  # if it is not typed as an element is

    def __str__(self):
        return self.text

    @property
    def scalar(self):
        return self.details or named(self.type)

    def to(self, type):
        is_plain = self.scalar.numpy == {type} and not self.scalar.may_wrap
        return self if type == self.type and (is_plain or type in ("i64", "bool")) else cast(f"{type}({self})", type)


def cast(text, type):
    """A cast, or an annotated variable."""
    return Code(text, type, of_cast(type, named(type)))


def python_int(text):
    return Code(text, "i64", named("int"))


def computed(template, *operands):
    """Fills a template with Codes and literals. Operands that do not mix are cast to the type of the first."""
    try:
        return _computed(template, operands)
    except IllTyped:
        type = next(each.type for each in operands if isinstance(each, Code))
        type = "u8" if type == "bool" else type
        return _computed(
            template, [cast(f"{type}({each if isinstance(each, Code) else 1})", type) for each in operands]
        )


def _computed(template, operands):
    names = [f"operand{k}" if isinstance(each, Code) else each for k, each in enumerate(operands)]
    scope = empty_scope()
    scope.types = {name: each.scalar for name, each in zip(names, operands, strict=True) if isinstance(each, Code)}
    scope.variables = dict.fromkeys(scope.types, Variable(0))
    scalar = expression(ast.parse(template.format(*names), mode="eval").body, scope).type
    return Code(template.format(*operands), scalar.held, scalar)


class Draft:
    def __init__(self, seed, attempt=0):
        self.seed = seed
        self.random = random.Random(f"{seed} {attempt}")
        self.palette = self.random.choice(_PALETTES)
        self.parameters = {}  # name: annotation
        self.definitions = []  # the lines of tables and helpers
        self.before = []  # statements that start the kernel
        self.results = []
        self.width = None
        self.wraps = False  # whether a negative index counts from the end
        self._numbers = itertools.count()
        self._shared = defaultdict(list)
        # Each program leaves out many constructs and dwells on a few, so that those meet each other.
        self._tastes = defaultdict(lambda: self.random.choice((0.01, 0.01, 1, 1, 5)))

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, *options):
        return self.random.choice(options)

    def favour(self, weights):
        """One key of a dictionary of weights, by this program's taste."""
        return self.random.choices(list(weights), [weight * self._tastes[key] for key, weight in weights.items()])[0]

    def type(self, among=TYPES):
        return self.random.choice([type for type in self.palette if type in among] or among)

    def name(self, stem):
        return f"{stem}{next(self._numbers)}"

    def shared(self, key, make):
        """Usually something that was made earlier for the same key."""
        made = self._shared[key]
        if not made or self.chance(0.3 / len(made)):
            made.append(make())
            return made[-1]
        return self.random.choice(made)

    def parameter(self, role, annotation, use=None):
        """`arguments.py` makes a value that suits the role."""

        def declare():
            self.parameters[name := self.name(f"{role}_")] = annotation
            return name

        return self.shared((role, annotation, use), declare)

    def define_helper(self, parameters, lines):
        name = self.name(f"helper{self.seed}_")
        self.definitions += ["@helper", f"def {name}({', '.join(parameters)}):", *indented(lines)]
        return name

    def size(self, name):
        """`n` is the long extent of the arrays, and `m` the short one."""
        self.parameters.setdefault(name, self.pick("int", "int", "i64"))
        return name


@dataclass(frozen=True)
class Scope:
    draft: Draft
    values: tuple[Code, ...] = ()
    variables: tuple[Code, ...] = ()  # those of `values` that may be assigned
    arrays: tuple[Code, ...] = ()  # of any length; the type is the elements'
    indices: dict[str, str] = field(default_factory=dict)  # for "n" and "m", a variable that counts below it
    owners: frozenset[str] = frozenset()  # indices whose iterations must keep to their own elements
    reductions: list | None = None  # those of the loop, if it may have any
    exits: tuple[str, ...] = ()  # "break" and "continue", where allowed
    returns: tuple[str, ...] | None = None  # in a helper, its results' types
    in_index: bool = False
    is_closed: bool = False  # expressions should use what is in `values`, and load little else
    has_lanes: bool = False
    in_step: bool = False  # work-items or lanes meet, so updates have no order

    @property
    def in_helper(self):
        return self.returns is not None

    def seeing(self, *values, assignable=False):
        return replace(self, values=self.values + values, variables=self.variables + values * assignable)

    def counting(self, size, index):
        return replace(self.seeing(python_int(index)), indices=self.indices | {size: index})


def indented(lines):
    return [f"    {line}" for line in lines]
