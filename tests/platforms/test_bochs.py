"""AVX-512 code on any host: Bochs boots Linux on a Skylake-X, and Python runs the wheels there."""

import json
import shutil

import pytest
from support.rigs import EXAMPLE, PORTABLE, SCRIPTS, expected_digests, native_wheel, rig, run, unpacked

pytestmark = pytest.mark.rig

# Bochs 2.7 gives sizes for compacted XSAVE and for protection keys that Linux rejects, and AVX goes with them.
# Its Ice Lake has FSRM with fast strings turned off, which breaks Linux's memmove.
KERNEL_OPTIONS = (
    "console=ttyS0,115200 quiet mitigations=off nokaslr cryptomgr.notests "
    "clearcpuid=xsaves,xsavec,pku,ospke,fsrm lapic=notscdeadline"
)
SETTINGS = """\
cpu: model={model}, ips=200000000
megs: 512
display_library: term
boot: cdrom
log: bochs.log
ata0-master: type=cdrom, path=boot.iso, status=inserted
com1: enabled=1, mode=file, dev=serial.txt
speaker: enabled=0
sound: driver=dummy
"""
INIT = """\
#!/bin/busybox sh
for site in /wheels/*; do echo "RESULT $site $(MSIMD_NUM_THREADS=2 /usr/bin/python3.11 -S $site/results.py)"; done
/bin/busybox sleep 1
/bin/busybox poweroff -f
"""


def boot(folder, model, projects):
    """Runs each project's script, and returns its report."""
    root, disc = shutil.copytree(rig("bochs") / "root", folder / "root", symlinks=True), folder / "disc"
    for project in projects:
        site = shutil.copytree(unpacked(native_wheel(project)), root / "wheels" / project.name)
        shutil.copy(SCRIPTS[project], site)
    (root / "init").write_text(INIT)
    (root / "init").chmod(0o755)

    disc.mkdir()
    for name in ("vmlinuz", "isolinux.bin", "ldlinux.c32"):
        shutil.copy(rig("bochs") / name, disc)
    run("sh", "-c", "find . | cpio --quiet -o -H newc >../disc/initrd", cwd=root)
    (disc / "isolinux.cfg").write_text(f"default /vmlinuz initrd=/initrd {KERNEL_OPTIONS}\n")
    bootable = ["-b", "isolinux.bin", "-no-emul-boot", "-boot-load-size", "4", "-boot-info-table"]
    run("xorriso", "-as", "mkisofs", "-quiet", "-o", "boot.iso", *bootable, disc, cwd=folder)

    (folder / "settings").write_text(SETTINGS.format(model=model))
    (folder / "debugger").write_text("continue\n")
    # Bochs wants a terminal, and calls powering off a failure.
    run(
        "script",
        "-qc",
        "timeout --foreground 400 bochs -q -f settings -rc debugger",
        "/dev/null",
        cwd=folder,
        TERM="xterm",
    )
    console = (folder / "serial.txt").read_text(errors="replace")
    printed = dict(line.split(" ", 2)[1:] for line in console.splitlines() if line.startswith("RESULT"))
    assert len(printed) == len(projects) and all(printed.values()), console
    return [json.loads(printed[f"/wheels/{project.name}"]) for project in projects]


def test_v4_variants_give_the_same_bits_as_here(tmp_path):
    portable, example = boot(tmp_path, "corei7_skylake_x", [PORTABLE, EXAMPLE])
    assert (portable["target"], portable["plain"], portable["digests"]) == ("x86-64-v4", "avx512f", expected_digests())
    assert example == {"targets": ["x86-64-v4"] * 2, "digests": expected_digests(EXAMPLE)}


def test_the_vnni_variant_does_too(tmp_path):
    (example,) = boot(tmp_path, "corei7_icelake_u", [EXAMPLE])
    assert example == {"targets": ["x86-64-v4+avx512vnni"] * 2, "digests": expected_digests(EXAMPLE)}
