"""Projects for each backend that `msimd_build.backend` wraps."""

import base64
import csv
import hashlib
import os
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest
from support.projects import call_backend, pyproject, python, succeeded, unpacked, write_files
from support.tools import require

from msimd_build.project.build_system import WRAPPED, WRAPPER

# As in an activated environment, since meson-python and uv_build look for their programs on PATH.
TOOLS = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
TWO_TARGETS = 'targets = ["x86-64-v3"]'

# The extern and its header lie outside the package, where most backends' sdists would not have them.
KERNEL_FILES = {
    "src/sample/__init__.py": '"""A sample."""\n',
    "src/sample/fast.py": """
        from msimd_build.lang import extern, kernel
        @kernel
        def twice(x: int) -> int:
            return 2 * x
        @extern("../../native/level.c")
        def level() -> int: ...
        """,
    "native/level.c": '#include <stdint.h>\n#include "level.h"\nint64_t level(void) { return LEVEL; }\n',
    "native/level.h": "#ifdef __AVX2__\n#define LEVEL 3\n#else\n#define LEVEL 1\n#endif\n",
}
RUN_KERNELS = ("from sample import fast", "[fast.twice(21), fast.level(), fast.__msimd_target__]")

MESON_START = "project('sample', 'c')\npy = import('python').find_installation(pure: false)\n"
_MESON_KERNELS = "py.install_sources('src/sample/__init__.py', 'src/sample/fast.py', subdir: 'sample')\n"

CARGO_FILES = {
    "Cargo.toml": """
        [package]
        name = "sample"
        version = "1.0.0"
        edition = "2021"
        [lib]
        name = "_core"
        path = "rust/lib.rs"
        crate-type = ["cdylib"]
        [dependencies]
        pyo3 = { version = "0.17", default-features = false, features = ["macros", "extension-module"] }
        [profile.release]
        opt-level = 0
        """,
    # It runs on the builder's CPU, and tells the module of both its own features and the module's.
    "build.rs": """
        fn main() {
            let features = std::env::var("CARGO_CFG_TARGET_FEATURE").unwrap();
            println!("cargo:rustc-env=TOLD={}", features.contains("avx2"));
            println!("cargo:rustc-env=SCRIPT={}", cfg!(target_feature = "avx2"));
        }
        """,
    "rust/lib.rs": """
        use pyo3::prelude::*;
        #[pymodule]
        fn _core(_py: Python, module: &PyModule) -> PyResult<()> {
            module.add("avx2", cfg!(target_feature = "avx2"))?;
            module.add("script_was_told_of_avx2", env!("TOLD") == "true")?;
            module.add("script_had_avx2", env!("SCRIPT") == "true")
        }
        """,
}
_CRATES = Path("/usr/share/cargo/registry")
_MATURIN_TABLE = '[tool.maturin]\npython-source = "src"\nmodule-name = "sample._core"\n'


def cargo_variables(folder):
    """Cargo gets its crates from Debian's librust-pyo3-dev, and never from a registry."""
    require("cargo")
    if not any(_CRATES.glob("pyo3-0.17*")):
        pytest.skip("Debian 12's librust-pyo3-dev is not installed")
    config = f'[source]\ncrates-io.replace-with = "debian"\ndebian.directory = "{_CRATES}"\n[net]\noffline = true\n'
    return {"CARGO_HOME": write_files(folder / "cargo-home", {"config.toml": config})}


def wrapped_pyproject(distribution, table=TWO_TARGETS, more=""):
    text = pyproject(f'backend = "{WRAPPED[distribution]}"\n{table}', more, requires=distribution, backend=WRAPPER)
    return text.replace('version = "1"\n', 'version = "1"\ndescription = "A sample"\n')


def kernel_project(folder, distribution, table=TWO_TARGETS, more=""):
    files = dict(KERNEL_FILES)
    if distribution == "meson-python":
        files["meson.build"] = MESON_START.replace("pure: false", "") + _MESON_KERNELS
    if distribution == "maturin":
        files, more = files | CARGO_FILES, more + _MATURIN_TABLE
    return write_files(folder / "project", files | {"pyproject.toml": wrapped_pyproject(distribution, table, more)})


def editable_install(project, **variables):
    """The folder into which its editable wheel is unpacked."""
    folder = Path(tempfile.mkdtemp(prefix="editable-", dir=project.parent))
    succeeded(call_backend(project, "build_editable", folder, **TOOLS, **variables))
    wheel = unpacked(*folder.glob("*.whl"))
    assert_record_is_right(wheel.path)
    return wheel.site


def run_installed(site, code, *, with_msimd=False):
    start = f"import site; site.addsitedir({str(site)!r})\n"
    return python(*([] if with_msimd else ["-S"]), "-P", "-c", start + code, **TOOLS)


def metadata_file(wheel, name):
    with zipfile.ZipFile(wheel) as archive:
        (found,) = (each for each in archive.namelist() if each.endswith(f".dist-info/{name}"))
        return archive.read(found).decode()


def assert_record_is_right(wheel):
    def row(name, content):
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
        return [name, "", ""] if name.endswith("/RECORD") else [name, f"sha256={digest}", str(len(content))]

    with zipfile.ZipFile(wheel) as archive:
        expected = [row(name, archive.read(name)) for name in archive.namelist()]
    assert list(csv.reader(metadata_file(wheel, "RECORD").splitlines())) == expected
    stated = metadata_file(wheel, "WHEEL").splitlines()
    assert [line for line in stated if line.startswith("Tag:")] == [f"Tag: {'-'.join(wheel.stem.split('-')[-3:])}"]
    assert "Root-Is-Purelib: false" in stated
