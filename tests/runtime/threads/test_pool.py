"""Runs pool_checks.c under ThreadSanitizer, and again under AddressSanitizer."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support.sanitizers import compile_sanitized

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the checks use Linux's sanitizers and affinity")

SOURCE = Path(__file__).with_name("pool_checks.c")
SANITIZERS = ("thread", "address")
NO_QUOTA = 1024


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    return {each: compile_sanitized(SOURCE, f"{each},undefined", tmp_path_factory.mktemp(each)) for each in SANITIZERS}


@pytest.fixture
def run(programs):
    def run(*arguments, sanitizer="address", **env):
        return subprocess.check_output([*programs[sanitizer], *arguments], env=env, text=True, timeout=60)

    return run


@pytest.mark.parametrize("check", re.findall(r"^    CHECK\((\w+)\)", SOURCE.read_text(), re.MULTILINE))
@pytest.mark.parametrize("sanitizer", SANITIZERS)
def test_pool(run, check, sanitizer):
    assert run(check, sanitizer=sanitizer, MSIMD_NUM_THREADS="4") == "ok\n"


@pytest.mark.parametrize(
    ("ours", "openmp", "expected"),
    [
        ("5", "7", 5),
        (" 5 ", "", 5),
        ("", "7,2", 7),
        ("0", "7", 7),
        ("-1", "7", 7),
        ("5x", "7", 7),
        ("9" * 30, "", 1024),
    ],
)
def test_variables_set_the_thread_count(run, ours, openmp, expected):
    assert int(run("threads", MSIMD_NUM_THREADS=ours, OMP_NUM_THREADS=openmp)) == expected


def test_affinity_sets_the_default(run):
    allowed = os.sched_getaffinity(0)
    assert int(run("threads")) == min(len(allowed), int(run("quota", "/proc/self/cgroup", "/sys/fs/cgroup")))
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert int(run("threads")) == 1
    finally:
        os.sched_setaffinity(0, allowed)


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/\n", {"cpu.max": "150000 100000\n"}, 2),
        ("0::/\n", {"cpu.max": "1000 100000\n"}, 1),
        ("0::/\n", {"cpu.max": "max 100000\n"}, NO_QUOTA),
        ("0::/a/b\n", {"a/cpu.max": "300000 100000\n", "a/b/cpu.max": "800000 100000\n"}, 3),
        ("0::/a\n", {"b/cpu.max": "100000 100000\n"}, NO_QUOTA),
        ("4:cpu,cpuacct:/host/path\n", {"cpu/cpu.cfs_quota_us": "400000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 4),
        ("4:cpu:/\n", {"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, NO_QUOTA),
        ("3:cpuset:/a\n", {"cpu/a/cpu.cfs_quota_us": "1\n", "cpu/a/cpu.cfs_period_us": "1\n"}, NO_QUOTA),
        ("nonsense\n0::/\n", {"cpu.max": "100000 0\n"}, NO_QUOTA),
    ],
)
def test_a_container_s_quota(run, tmp_path, membership, files, expected):
    for name, text in {"membership": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert int(run("quota", tmp_path / "membership", tmp_path)) == expected
