"""The pool as a Python program meets it. Each script has a process, and so a pool, of its own."""

import os
import shutil
import subprocess
import sys
import textwrap
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import pytest
from support.kernels import kernel_source, variant_files
from support.levels import RUNNABLE

SAMPLE = Path(__file__).parent / "samples" / "threaded.py"
PRELUDE = """
import array, os, signal, sys, threading, time
import threaded

def thread_count():
    return len(os.listdir("/proc/self/task"))

def long_call(module=threaded):
    out = array.array("Q", bytes(8 * 500))
    module.fill(out, 5000)
    return out
"""

counts_threads = pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds two modules, `threaded` and `second`, each with its own copy of the runtime."""
    folder = tmp_path_factory.mktemp("modules")
    for name in ("threaded", "second"):
        (file,) = variant_files(kernel_source(SAMPLE, name), RUNNABLE[-1:]).values()
        shutil.copy(file, folder / f"{name}{EXTENSION_SUFFIXES[-1]}")
    return folder


@pytest.fixture
def run(folder):
    def run(script, threads="3"):
        done = subprocess.run(
            [sys.executable, "-S", "-W", "ignore::DeprecationWarning", "-c", PRELUDE + textwrap.dedent(script)],
            env={**os.environ, "PYTHONPATH": str(folder), "MSIMD_NUM_THREADS": threads, "OMP_NUM_THREADS": ""},
            capture_output=True,
            text=True,
            timeout=60,
        )
        assert done.returncode == 0, done.stderr
        return (done.stdout + done.stderr).strip()

    return run


def test_the_number_of_threads_changes_no_bit(run):
    script = "print(threaded.harmonic(3_000_001).hex(), threaded.nested(30, 1000), sum(long_call()))"
    assert len({run(script, threads) for threads in ("1", "2", "7")}) == 1


@counts_threads
def test_threads_start_at_the_first_long_loop(run):
    assert run("print(thread_count()); long_call(); print(thread_count())").split() == ["1", "3"]
    assert run("long_call(); print(thread_count())", threads="1") == "1"


@counts_threads
def test_modules_share_one_pool(run):
    assert run("import second; print(long_call(second) == long_call(), thread_count())") == "True 3"


@counts_threads
def test_threads_keep_to_the_affinity_mask(run):
    script = "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); long_call(); print(thread_count())"
    assert run(script, threads="") == "1"


def test_a_bad_thread_count_is_a_warning(run):
    assert "RuntimeWarning: MSIMD_NUM_THREADS='many' is ignored" in run("long_call()", threads="many")


def test_the_same_error_is_raised_every_time(run):
    script = """
        indices = array.array("q", [0] * 700 + list(range(7000, 7300)))
        messages = set()
        for _ in range(30):
            try:
                threaded.look_up(array.array("Q", [1]), indices, array.array("Q", bytes(8000)))
            except IndexError as error:
                messages.add(str(error))
        print(len(messages), "7000" in messages.pop())
    """
    assert run(script) == "1 True"


def test_calls_from_many_python_threads(run):
    script = """
        expected, results = long_call(), []
        threads = [threading.Thread(target=lambda: results.extend(long_call() for _ in range(5))) for _ in range(6)]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
        print(results.count(expected))
    """
    assert run(script) == "30"


@counts_threads
def test_a_child_forked_while_loops_run_has_a_working_pool(run):
    script = """
        expected = long_call()
        threading.Thread(target=threaded.checksum, args=(10**9, 10**4), daemon=True).start()
        for _ in range(5):
            if (child := os.fork()) == 0:
                os.environ["MSIMD_NUM_THREADS"] = "2"
                os._exit(thread_count() if long_call() == expected else 99)
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    """
    assert run(script).split() == ["2"] * 5


def test_the_interpreter_exits_while_a_daemon_thread_is_in_a_loop(run):
    script = """
        threading.Thread(target=threaded.checksum, args=(10**9, 10**4), daemon=True).start()
        class SlowToFinalise:
            def __del__(self, sleep=time.sleep):
                sleep(0.25)
        keep = SlowToFinalise()
        time.sleep(0.05)
        print("leaving")
    """
    assert run(script) == "leaving"


@posix
@pytest.mark.parametrize("threads", ["1", "3"])
@pytest.mark.parametrize(
    "endless",
    [
        "threaded.fill(array.array('Q', bytes(8 * 10**6)), 10**6)",
        "threaded.checksum(10**12, 100)",
    ],
)
def test_ctrl_c_interrupts_a_long_loop(run, endless, threads):
    script = f"""
        expected = long_call()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            {endless}
        except KeyboardInterrupt:
            print(long_call() == expected)
    """
    assert run(script, threads) == "True"


@posix
def test_a_signal_handler_may_call_kernels_and_return(run):
    script = """
        expected, seen = long_call(), []
        def handle(*_):
            seen.append(long_call() == expected)
            if len(seen) == 2:
                raise SystemExit(print(seen))
            signal.setitimer(signal.ITIMER_REAL, 0.05)
        signal.signal(signal.SIGALRM, handle)
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        threaded.fill(array.array("Q", bytes(8 * 10**6)), 10**6)
    """
    assert run(script) == "[True, True]"
