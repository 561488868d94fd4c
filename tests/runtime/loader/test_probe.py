"""The probes for macOS and for Windows on Arm, run here with made-up answers from the system."""

import shutil
import subprocess
from pathlib import Path

from support.levels import HOST
from support.projects import write_files, x86_only
from support.sanitizers import compile_sanitized

from msimd_build.glue.loader_table import architecture_table
from msimd_build.targets import Target, architecture

pytestmark = x86_only

ON_ARM = "#undef __x86_64__\n#define __aarch64__ 1\n"
M1 = [
    *("hw.optional.neon=1", "hw.optional.armv8_crc32=1", "hw.optional.armv8_1_atomics=1"),
    *(f"hw.optional.arm.FEAT_{name}=1" for name in ("RDM", "LRCPC", "PMULL", "SHA256", "FCMA", "FHM", "DotProd")),
    *("hw.optional.arm.FEAT_FP16=1", "hw.optional.arm.FEAT_BF16=0", "hw.optional.arm.FEAT_I8MM=0"),
]


def prober(folder, arch, macros):
    table = "\n".join(architecture_table(architecture(arch)))
    write_files(folder, {"table.h": table, "pretend.h": f"#undef __linux__\n{macros}\n"})
    headers = write_files(folder / "include", {"sys/sysctl.h": "", "windows.h": ""})
    source = shutil.copy(Path(__file__).with_name("probe_driver.c"), folder)
    program = compile_sanitized(source, "address,undefined", folder, f"-I{headers}")
    return lambda *answers: Target(arch, frozenset(subprocess.check_output([*program, *answers], text=True).split()))


def test_macos_on_arm(tmp_path):
    probe = prober(tmp_path, "aarch64", ON_ARM + "#define __APPLE__ 1")
    assert probe(*M1).name == "armv8.2-a+aes+complxnum+dotprod+fp16fml+rcpc+sha2"
    assert "i8mm" in probe(*M1[:-1], "hw.optional.arm.FEAT_I8MM=1").features
    assert probe() == probe(*M1)  # macOS 11 has few of these names.


def test_windows_on_arm(tmp_path):
    probe = prober(tmp_path, "aarch64", ON_ARM + "#define _WIN32 1")
    assert probe("31=", "34=").name == "armv8-a+crc+lse"
    assert probe("31=", "34=", "43=", "66=").name == "armv8.2-a+dotprod+i8mm"
    assert probe("31=", "34=", "43=", "45=", "46=", "47=", "67=").name == "armv9-a"


def test_macos_on_x86(tmp_path):
    probe = prober(tmp_path, "x86_64", "#define __APPLE__ 1")
    narrow = {name for name in HOST.features if not name.startswith("avx512")}
    assert probe("kern.osrelease=21.3.0", "hw.optional.avx512f=1") == HOST
    assert probe("kern.osrelease=21.2.0", "hw.optional.avx512f=1").features == narrow
    assert probe("kern.osrelease=24.0.0", "hw.optional.avx512f=0").features == narrow
    assert probe("hw.optional.avx512f=1").features == narrow
