"""Plans kernel modules and loaders. Nothing here writes a file."""

import functools
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from msimd_build import compiler
from msimd_build.compiler.interface import KernelSource, ModuleInterface
from msimd_build.glue import local_variants
from msimd_build.glue.loader_table import loader_source
from msimd_build.glue.manifest import Origin
from msimd_build.glue.pyinstaller_hook import hook_source
from msimd_build.glue.stub import stub_source
from msimd_build.glue.variant_names import variant_filename
from msimd_build.glue.wrapper import RUNTIME, runtime_sources, wrapper_source
from msimd_build.pipeline import objects
from msimd_build.pipeline.commands import extern_compiler, runtime_compiler
from msimd_build.pipeline.externs import bodies_by_file, is_cxx, is_ir, source_files
from msimd_build.pipeline.origins import Watch, origin_of, shipped_externs, watched_files
from msimd_build.pipeline.plan import Compile, Generate, Link, Merge, Plan, Step, Write
from msimd_build.pipeline.toolchain import Toolchain
from msimd_build.project import Settings, variants_for
from msimd_build.targets import Target, floor


@dataclass(frozen=True)
class Build:
    """What all the modules of one build share."""

    settings: Settings
    toolchains: tuple[Toolchain, ...]
    work: Path  # for intermediate files
    runtime_cache: Path | None = None  # keeps the C runtime's objects for other builds; it may be shared at any time
    stable_abi: bool = False  # the wheel is tagged abi3, whatever the names of its files say

    @property
    def targets(self) -> list[Target]:
        """Best first, for each architecture."""
        return [target for each in self.toolchains for target in variants_for(self.settings, each.arch).targets]

    @property
    def notes(self) -> list[str]:
        return [note for each in self.toolchains for note in variants_for(self.settings, each.arch).notes]

    def toolchain_for(self, target: Target) -> Toolchain:
        return {toolchain.arch: toolchain for toolchain in self.toolchains}[target.arch]

    def folder(self, module: str, part: Target | str = "") -> Path:
        """Sources of one name never meet, since each module and target has a folder."""
        return self.work.absolute() / module / str(part)


def variant_path(loader: Path, target: Target) -> Path:
    return loader.with_name(variant_filename(loader.name, target))


def plan_kernel_module(
    build: Build, source: KernelSource, loader: Path, *, stub: bool = True, watch: Watch | None = None
) -> Plan:
    """All that a wheel holds of a kernel module, but for its source. `loader` is the file that Python will import."""
    interface = compiler.describe(source, build.targets)
    plan = plan_variants(build, source, interface, build.targets, loader)
    if stub:
        written = Write(build.folder(source.name) / "stub.pyi", stub_source(interface))
        plan += Plan((written,), {loader.with_name(f"{source.path.stem}.pyi"): written.output})
    origin = origin_of(interface, fp_contract=build.settings.fp_contract) if build.settings.native else None
    shipped = shipped_externs(interface, loader) if origin and not watch else {}
    imports = (*(["numpy"] if interface.returns_arrays else []), *(local_variants.IMPORTS if origin else []))
    plan += Plan(products=shipped, imports={source.name: imports})
    watched = watched_files(interface, watch) if watch else None
    return plan + plan_loader(build, source.name, build.targets, loader, origin, watched)


def plan_variants(
    build: Build, source: KernelSource, interface: ModuleInterface, targets: Sequence[Target], loader: Path
) -> Plan:
    """A complete extension for each target, named as if it stood beside `loader`."""
    wrapper = Write(build.folder(source.name) / "wrapper.c", wrapper_source(interface))
    plan = Plan((wrapper,), sources=source_files(interface))
    for target in targets:
        toolchain, folder = build.toolchain_for(target), build.folder(source.name, target)
        # The glue is the same for every target of an architecture, so these steps merge.
        compiled = [_runtime_object(build, toolchain, path) for path in runtime_sources(interface)]
        compiled.append(_floor_object(build, toolchain, source.name, wrapper.output))
        compiled += _c_externs(build, interface, target, folder)
        generated = objects.generate_steps(source, interface, target, toolchain.triple, build.settings.width, folder)
        if build.settings.objects:
            code = objects.prebuilt(build.settings.objects, interface, generated)
            generated = []
        else:
            code = [step.output for step in generated]
        inputs = (*(step.output for step in compiled), *code)
        cxx = any(is_cxx(step.source) for step in compiled)
        link = Link(variant_path(folder / loader.name, target), inputs, target, toolchain, cxx)
        parts: list[Compile | Generate] = [*compiled, *generated]
        trial = _trial_link(link, [step for step in parts if step.defines])
        plan += Plan((*parts, *trial, link), {variant_path(loader, target): link.output})
    return plan


def plan_loader(
    build: Build,
    module: str,
    targets: Sequence[Target],
    loader: Path,
    origin: Origin | None = None,
    watched: Mapping[str, str] | None = None,
) -> Plan:
    select, native = build.settings.select, build.settings.native
    text = loader_source(
        module,
        loader.name,
        targets,
        select=select,
        native=native,
        stable_abi=build.stable_abi,
        origin=origin,
        watched=watched,
    )
    table = Write(build.folder(module) / "loader_table.c", text)
    steps: list[Step] = [table]
    for toolchain in build.toolchains:
        compiled = _floor_object(build, toolchain, module, table.output)
        steps += [
            compiled,
            Link(compiled.output.with_name(loader.name), (compiled.output,), compiled.target, toolchain),
        ]
    if len(build.toolchains) > 1:
        slices = tuple(step.output for step in steps if isinstance(step, Link))
        steps.append(Merge(build.folder(module) / loader.name, slices))
    return Plan(tuple(steps), {loader: steps[-1].output}, (loader,))


def plan_hook(build: Build, module: str, folder: Path, imports: Sequence[str] = ()) -> Plan:
    """Tells PyInstaller of a loader. `folder` is that of the wheel's `hook_package`."""
    select_module = [build.settings.select.partition(":")[0]] if build.settings.select else []
    hook = Write(build.folder(module) / "hook.py", hook_source(module, [*imports, *select_module]))
    return Plan((hook,), {folder / f"hook-{module}.py": hook.output})


def _trial_link(link: Link, externs: Sequence[Compile | Generate]) -> list[Link]:
    """Off Windows an extension may leave symbols undefined, so one that an extern lacks would only show at import."""
    toolchain = link.toolchain
    sanitized = any(flag.startswith("-fsanitize") for flag in toolchain.cc)  # The interpreter brings their library.
    if not externs or sanitized or toolchain.system not in ("linux", "macos"):
        return []
    inputs, bodies = tuple(step.output for step in externs), tuple(body for step in externs for body in step.defines)
    return [replace(link, output=link.output.with_name("externs.so"), inputs=inputs, externs=bodies)]


def _floor_object(build: Build, toolchain: Toolchain, module: str, source: Path) -> Compile:
    target = floor(toolchain.arch)
    output = build.folder(module, f"floor-{toolchain.arch}") / f"{source.stem}.o"
    return Compile(output, source, target, toolchain, runtime_compiler(toolchain, target))


def _runtime_object(build: Build, toolchain: Toolchain, source: Path) -> Compile:
    target = floor(toolchain.arch)
    command = runtime_compiler(toolchain, target)
    key = hashlib.sha256(repr((command, toolchain.version, _runtime_digest())).encode()).hexdigest()[:24]
    output = (build.runtime_cache or build.work).absolute() / f"{source.stem}-{key}.o"
    return Compile(output, source, target, toolchain, command, reusable=True)


@functools.cache
def _runtime_digest() -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(RUNTIME.rglob("*.[ch]")))).hexdigest()


def _c_externs(build: Build, interface: ModuleInterface, target: Target, folder: Path) -> list[Compile]:
    toolchain = build.toolchain_for(target)
    files = {path: bodies for path, bodies in bodies_by_file(interface, target).items() if not is_ir(path)}
    return [
        Compile(
            folder / f"extern{index}.o",
            path,
            target,
            toolchain,
            extern_compiler(toolchain, target, path, fp_contract=build.settings.fp_contract),
            bodies,
        )
        for index, (path, bodies) in enumerate(files.items())
    ]
