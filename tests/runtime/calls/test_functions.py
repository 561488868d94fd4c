"""A kernel is a Python function like any other, in a module like any other."""

import inspect
import math
import pickle
import pydoc
import subprocess
import sys
import threading

import pytest


def test_arguments_bind_as_in_python(callee):
    assert callee.affine(3) == 5
    assert callee.affine(3, 10) == 29
    assert callee.affine(3, negate=True, shift=4, scale=0.5) == -5.5
    assert callee.größe(λ=2, länge=4) == 8
    assert callee.größe(4) == 2
    assert callee.nothing() is None
    assert callee.unbounded() == (-math.inf, math.inf)
    assert math.isnan(callee.missing())


@pytest.mark.parametrize(
    ("positional", "keywords", "complaint"),
    [
        ((), {}, "missing required argument 'x'"),
        ((1, 2, 3), {}, "takes at most 2 positional arguments (3 given)"),
        ((1, 2), {"scale": 3}, "got multiple values for argument 'scale'"),
        ((), {"x": 1}, "got a keyword for the positional-only argument 'x'"),
        ((1,), {"scal": 1}, "got an unexpected keyword argument 'scal'"),
        ((1,), {"scale\0": 1}, "got an unexpected keyword argument 'scale\\x00'"),
        ((1,), {"\ud800": 1}, "got an unexpected keyword argument '\\ud800'"),
    ],
)
def test_a_call_that_does_not_bind(callee, positional, keywords, complaint):
    with pytest.raises(TypeError) as caught:
        callee.affine(*positional, **keywords)
    assert str(caught.value) == f"affine() {complaint}"


@pytest.mark.parametrize(
    ("name", "signature"),
    [
        ("affine", "(x, /, scale=2.0, *, shift=-1, negate=False)"),
        ("größe", "(länge, *, λ=0.5)"),
        ("unbounded", "(low=-inf, high=inf)"),
        ("missing", "(value=nan)"),
        ("nothing", "()"),
    ],
)
def test_signature_name_and_pickle(callee, monkeypatch, name, signature):
    function = getattr(callee, name)
    assert str(inspect.signature(function)) == signature
    assert (function.__module__, function.__name__, function.__qualname__) == (callee.__name__, name, name)
    monkeypatch.setitem(sys.modules, callee.__name__, callee)
    assert pickle.loads(pickle.dumps(function)) is function


def test_docstrings(callee):
    assert callee.__doc__.endswith('"Quotes", a backslash \\, a trigraph ??/, */, %s and é stay text.')
    assert inspect.getdoc(callee.affine) == 'Scales and shifts.\n\nA second paragraph, in "quotes": é.'
    assert callee.größe.__doc__ == "Non-ASCII throughout."
    assert callee.nothing.__doc__ is None
    page = pydoc.render_doc(callee, renderer=pydoc.plaintext)
    assert "affine(x, /, scale=2.0, *, shift=-1, negate=False)\n        Scales and shifts." in page


def test_constants_and_exports(callee):
    constants = [callee.COUNT, callee.LOWEST, callee.MASK, callee.TENTH, callee.ENDLESS, callee.ENABLED]
    assert repr(constants) == repr([3, -(2**63), 2**64 - 1, 0.1, -math.inf, True])
    assert callee.__all__ == ["COUNT", "affine", "größe"]


def test_a_long_call_releases_the_gil(callee):
    """With the switch interval so long, this thread runs again only if the other gives the GIL up."""
    results = []
    interval = sys.getswitchinterval()
    sys.setswitchinterval(60)
    try:
        thread = threading.Thread(target=lambda: results.append(callee.churn(1, 10**8)))
        thread.start()
        finished_first = bool(results)
        thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert results
    assert not finished_first


def test_numpy_is_imported_only_to_return_an_array(callee):
    script = """if True:
        import importlib.util, sys, unicodedata  # Python needs the last to read a name such as größe
        before = set(sys.modules)
        spec = importlib.util.spec_from_file_location("callee", sys.argv[1])
        callee = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(callee)
        callee.last(b"abc")
        print(set(sys.modules) - before, type(callee.boxed(1)))
    """
    printed = subprocess.check_output([sys.executable, "-c", script, callee.__file__], text=True)
    assert printed == "set() <class 'numpy.ndarray'>\n"
