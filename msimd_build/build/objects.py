"""The objects that need LLVM, and the folder in which they travel to a machine that has none.

It holds MODULE/TRIPLE/manifest.json, and beside that a folder of objects for each target.
"""

import json
from collections.abc import Sequence
from pathlib import Path

from msimd_build import compiler
from msimd_build.build.externs import bodies_by_file, contents_digest, is_ir
from msimd_build.build.identity import builder
from msimd_build.build.plan import Generate, Plan, Write
from msimd_build.compiler.interface import KernelSource, ModuleInterface
from msimd_build.errors import UserError, error
from msimd_build.targets import KERNEL_ARCHITECTURES, Target

FORMAT = 1
_MANIFEST = "manifest.json"


def generate_steps(
    source: KernelSource, interface: ModuleInterface, target: Target, triple: str, width: int | None, folder: Path
) -> list[Generate]:
    """The kernels first, then the externs in LLVM's language."""
    if target.arch not in KERNEL_ARCHITECTURES:
        raise error(
            f"{source.name} is a kernel module, and kernels cannot be compiled for {target.arch}",
            f"build for one of {', '.join(KERNEL_ARCHITECTURES)}; only C and C++ extensions build everywhere",
        )
    files = {path: bodies for path, bodies in bodies_by_file(interface, target).items() if is_ir(path)}
    return [
        Generate(folder / "kernels.o", source, target, triple, width),
        *(
            Generate(folder / f"ir{index}.o", path, target, triple, defines=bodies)
            for index, (path, bodies) in enumerate(files.items())
        ),
    ]


def plan_objects(
    source: KernelSource, targets: Sequence[Target], triple: str, width: int | None, work: Path, folder: Path
) -> Plan:
    """Fills an objects folder for one module and platform. It needs no C compiler."""
    interface = compiler.describe(source, targets)
    here = work / interface.name / triple
    steps: list[Generate | Write] = [
        step
        for target in targets
        for step in generate_steps(source, interface, target, triple, width, here / target.name)
    ]
    manifest = {"format": FORMAT, **_identity(interface, width), "targets": [target.name for target in targets]}
    steps.append(Write(here / _MANIFEST, json.dumps(manifest, indent=2) + "\n"))
    products = {folder / step.output.relative_to(work): step.output for step in steps}
    return Plan(tuple(steps), products)


def prebuilt(folder: Path, interface: ModuleInterface, steps: Sequence[Generate]) -> list[Path]:
    """The folder's stand-ins for the outputs of one target's `generate_steps`."""
    kernels = steps[0]
    here = folder / interface.name / kernels.triple

    def refusal(reason: str) -> UserError:
        return error(
            f"MSIMD_BUILD_OBJECTS names {folder}, but its objects for {interface.name} on {kernels.triple} {reason}",
            "make them with `msimd build --objects`, from this source and with this version of msimd-build",
        )

    try:
        manifest = json.loads((here / _MANIFEST).read_bytes())
        if manifest["format"] != FORMAT:
            raise refusal(f"are in format {manifest['format']}, not {FORMAT}")
        for key, ours in _identity(interface, kernels.width).items():
            if manifest[key] != ours:
                raise refusal(f"were made with another {key}")
        if kernels.target.name not in manifest["targets"]:
            raise refusal(f"are for {', '.join(manifest['targets'])}, and not for {kernels.target}")
    except OSError:
        raise refusal("are missing") from None
    except (ValueError, KeyError, TypeError):
        raise refusal("have a damaged manifest") from None
    paths = [here / kernels.target.name / step.output.name for step in steps]
    if not all(path.is_file() for path in paths):
        raise refusal("are incomplete")
    return paths


def _identity(interface: ModuleInterface, width: int | None) -> dict[str, object]:
    files = (*interface.sources, *(body.path for body in interface.externs if is_ir(body.path)))
    return {"version": builder(), "source": contents_digest(files), "width": width}
