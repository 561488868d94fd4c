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
from support.projects import python, succeeded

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


@counts_threads
def test_a_limit_holds_for_every_module_and_only_in_its_thread(run):
    script = """
        import second
        threaded.__msimd_set_num_threads__(1)
        seen = [sum(long_call(second)), second.__msimd_get_num_threads__(), thread_count()]
        other = threading.Thread(target=lambda: print(second.__msimd_get_num_threads__()))
        other.start(), other.join()
        while thread_count() > 1:
            time.sleep(0.001)
        for count in (2, 10**30):
            second.__msimd_set_num_threads__(count)
            assert sum(long_call()) == seen[0]
            seen += [threaded.__msimd_get_num_threads__(), thread_count()]
        print(seen[1:])
        for wrong in (0, 1.5):
            try:
                second.__msimd_set_num_threads__(wrong)
            except (TypeError, ValueError) as error:
                print(type(error).__name__)
    """
    assert run(script).splitlines() == ["3", "[1, 1, 2, 2, 3, 3]", "ValueError", "TypeError"]


@counts_threads
@pytest.mark.parametrize("imports", ["threadpoolctl, threaded", "threaded, second, threadpoolctl"])
def test_threadpoolctl_limits_the_pool_whichever_is_imported_first(folder, imports):
    pytest.importorskip("threadpoolctl")
    script = f"""if True:
        import {imports}
        {textwrap.indent(PRELUDE, " " * 8)}
        with threadpoolctl.threadpool_limits(1):
            long_call()
            print(thread_count())
        long_call()
        print(thread_count(), [(each["user_api"], each["num_threads"]) for each in threadpoolctl.threadpool_info()])
    """
    assert succeeded(python("-c", script, PYTHONPATH=folder, MSIMD_NUM_THREADS=3)) == "1\n3 [('msimd', 3)]\n"


@pytest.mark.rig
def test_joblib_limits_its_workers(folder):
    pytest.importorskip("joblib")
    script = """if True:
        import joblib, threaded
        with joblib.parallel_config("loky", n_jobs=2, inner_max_num_threads=5):
            print(joblib.Parallel()([joblib.delayed(lambda: threaded.__msimd_get_num_threads__())()]))
    """
    assert succeeded(python("-c", script, PYTHONPATH=folder)) == "[5]\n"


@pytest.mark.rig
def test_a_script_can_limit_kernels_that_are_not_yet_compiled():
    pytest.importorskip("threadpoolctl")
    script = """if True:
        import os, threadpoolctl
        from msimd_build.threads import get_num_threads, set_num_threads
        set_num_threads(2)
        from threaded import checksum
        checksum(500, 5000)
        print(get_num_threads(), len(os.listdir("/proc/self/task")))
        threadpoolctl.threadpool_limits(1, user_api="msimd")
        print(get_num_threads())
    """
    assert succeeded(python("-c", script, PYTHONPATH=SAMPLE.parent, MSIMD_NUM_THREADS=3)) == "2 2\n1\n"
