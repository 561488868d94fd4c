"""A signal's handler stops a long kernel that has no `parallel`."""

import signal
import threading
import time

import numpy as np
import pytest
from support.kernels import variant

pytestmark = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs timers that send signals")

SOURCE = """
@kernel
def spins(x: Array[f64], n: int):
    while x[0] >= 0:
        x[1] += 1

@kernel
def counts(x: Array[f64], n: int) -> float:
    total = 0.0
    for i in range(n):
        total += math.sin(i)
    return total

@kernel
def counts_in_lanes(x: Array[f64], n: int) -> float:
    total = 0.0
    for i in foreach(n):
        total += 1 / (i + 1)
    return total

@kernel
def goes_round(x: Array[f64], n: int):
    for i in range(n):
        x[i % len(x)] += 1

@kernel
def sweeps(x: Array[f64], n: int):
    for _ in range(n):
        for i in range(1, len(x)):
            x[i] = 0.5 * (x[i] + x[i - 1])

@kernel
def pairs(x: Array[f64], n: int):
    for i in foreach(len(x) // 2):
        nearest = math.inf
        for j in range(len(x) // 2, len(x)):
            nearest = min(nearest, abs(x[i] - x[j]))
        x[i] = nearest

@kernel
def spins_in_lanes(x: Array[f64], n: int):
    for i in foreach(len(x)):
        value = x[i]
        while value < 2:
            value *= 0.5
        x[i] = value

@kernel
def branches(x: Array[f64], n: int) -> int:
    return 1 if n % 100 == 90 else branches(x, n + 1) + branches(x, n + 1)

@kernel
def nests_in_lanes(x: Array[f64], n: int):
    for i in range(100, 200):
        value = x[i]
        for _ in range(n):
            for k in range(n % 7):
                value = value * 0.5 + x[k]
        x[i] = value

@kernel
def spins_on_threads(x: Array[f64], n: int):
    for i in parallel(4):
        while x[i] >= 0:
            x[i] += 1
"""
NAMES = [line[4:].partition("(")[0] for line in SOURCE.splitlines() if line.startswith("def ")]


class Alarm(Exception):
    pass


@pytest.fixture(scope="module")
def module():
    return variant(SOURCE)


@pytest.fixture
def alarm():
    def start(handler):
        signal.signal(signal.SIGALRM, lambda *_: handler())
        signal.setitimer(signal.ITIMER_REAL, 0.02)

    if threading.current_thread() is not threading.main_thread():
        pytest.skip("only the main thread handles signals")
    before = signal.getsignal(signal.SIGALRM)
    yield start
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGALRM, before)


def ring():
    raise Alarm


@pytest.mark.parametrize("name", NAMES)
def test_the_handlers_exception_is_raised(module, alarm, name):
    x = np.ones(2_000_000)
    start = time.process_time()
    with pytest.raises(Alarm):
        alarm(ring)
        getattr(module, name)(x, 10**15)
    assert time.process_time() - start < 2


def test_a_handler_that_returns_lets_it_go_on(module, alarm):
    x = np.zeros(2)
    alarm(lambda: x.fill(-1))
    expected = module.counts_in_lanes(x, 10**8)
    assert module.counts_in_lanes(x, 10**8) == expected == pytest.approx(18.9978964)
    assert x[0] == -1
