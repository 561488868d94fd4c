"""Plans kernel modules and loaders. Nothing here writes a file."""

import functools
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from msimd_build import compiler
from msimd_build.build import objects
from msimd_build.build.commands import extern_compiler, runtime_compiler
from msimd_build.build.extern_flags import ExternFlags, extern_flags
from msimd_build.build.externs import bodies_by_file, is_cxx, is_ir
from msimd_build.build.headers import headers_of
from msimd_build.build.origins import Watch, build_dependencies, origin_of, shipped_externs, watched_files
from msimd_build.build.plan import Compile, Generate, Link, Merge, Plan, Step, Write
from msimd_build.build.toolchain import Toolchain
from msimd_build.compiler.interface import KernelSource, ModuleInterface
from msimd_build.glue.loader_script import NATIVE_IMPORTS
from msimd_build.glue.loader_table import loader_source
from msimd_build.glue.manifest import Origin
from msimd_build.glue.stub import stub_source
from msimd_build.glue.variant_names import named_variant, variant_filename
from msimd_build.glue.wrapper import RUNTIME, runtime_sources, wrapper_source
from msimd_build.project import Settings, variants_for
from msimd_build.targets import Target, floor, on_system

Members = Mapping[KernelSource, ModuleInterface]  # the modules whose kernels one extension holds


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
        return [target for each in self.toolchains for target in targets_for(self.settings, each.arch, each.system)]

    @property
    def notes(self) -> list[str]:
        return [note for each in self.toolchains for note in variants_for(self.settings, each.arch).notes]

    def toolchain_for(self, target: Target) -> Toolchain:
        return {toolchain.arch: toolchain for toolchain in self.toolchains}[target.arch]

    def folder(self, module: str, part: Target | str = "") -> Path:
        """Sources of one name never meet, since each module and target has a folder."""
        return self.work.absolute() / module / str(part)


def targets_for(settings: Settings, arch: str, system: str) -> list[Target]:
    """Best first."""
    return on_system(variants_for(settings, arch).targets, system)


def variant_path(loader: Path, target: Target) -> Path:
    return loader.with_name(variant_filename(loader.name, target))


def plan_kernel_module(
    build: Build, source: KernelSource, loader: Path, *, stub: bool = True, watch: Watch | None = None
) -> Plan:
    """All that a wheel holds of a kernel module, but for its source. `loader` is the file that Python will import."""
    interface = compiler.describe(source, build.targets)
    plan = made_universal(build, source.name, plan_variants(build, source, interface, build.targets, loader))
    if stub:
        written = Write(build.folder(source.name) / "stub.pyi", stub_source(interface))
        plan += Plan((written,), {loader.with_name(f"{source.path.stem}.pyi"): written.output})
    headers = headers_of(interface, build.toolchains, fp_contract=build.settings.fp_contract)
    origin = origin_of(interface, headers, fp_contract=build.settings.fp_contract) if build.settings.native else None
    shipped = shipped_externs(interface, headers, loader) if origin and not watch else {}
    imports = run_time_imports(interface, origin)
    plan += Plan(products=shipped, sources=build_dependencies(interface, headers), imports={source.name: imports})
    watched = watched_files(interface, headers, watch) if watch else None
    flags = extern_flags(build.toolchains[0]) if watch and interface.externs else ()
    text = next(iter(watched)) if watched else source.path.name
    return plan + plan_loader(build, source.name, build.targets, loader, origin, watched, flags, source=text)


def run_time_imports(interface: ModuleInterface, origin: Origin | None) -> tuple[str, ...]:
    return (*(["numpy"] if interface.needs_numpy else []), *(NATIVE_IMPORTS if origin else []))


def plan_variants(
    build: Build, source: KernelSource, interface: ModuleInterface, targets: Sequence[Target], loader: Path
) -> Plan:
    """A complete extension for each target, named as if it stood beside `loader`."""
    return plan_linked(build, interface, wrapper_source(interface), {source: interface}, targets, loader)


def plan_linked(
    build: Build, interface: ModuleInterface, glue: str, members: Members, targets: Sequence[Target], loader: Path
) -> Plan:
    """The same, given the extension's C. `interface` covers all the members."""
    wrapper = Write(build.folder(interface.name) / "wrapper.c", glue)
    plan = Plan((wrapper,), notes=tuple(filter(None, (loop.note for loop in interface.parallel_loops))))
    for target in targets:
        toolchain, folder = build.toolchain_for(target), build.folder(interface.name, target)
        # The glue is the same for every target of an architecture, so these steps merge.
        compiled = [_runtime_object(build, toolchain, path) for path in runtime_sources(interface)]
        compiled.append(_floor_object(build, toolchain, interface.name, wrapper.output))
        compiled += _c_externs(build, interface, target, folder)
        generated, code = _kernel_objects(build, members, target)
        inputs = (*(step.output for step in compiled), *code)
        cxx = any(is_cxx(step.source) for step in compiled)
        link = Link(variant_path(folder / loader.name, target), inputs, target, toolchain, cxx)
        parts: list[Compile | Generate] = [*compiled, *generated]
        trial = _trial_link(link, [step for step in parts if step.defines])
        plan += Plan((*parts, *trial, link), {variant_path(loader, target): link.output})
    return plan


def _kernel_objects(build: Build, members: Members, target: Target) -> tuple[list[Generate], list[Path]]:
    """The steps that need LLVM, and the objects to link. A file of externs counts once, however many modules use it."""
    found: dict[KernelSource | Path, tuple[Generate, Path]] = {}
    triple, prebuilt = build.toolchain_for(target).triple, build.settings.objects
    for source, interface in members.items():
        folder = build.folder(interface.name, target)
        steps = objects.generate_steps(source, interface, target, triple, build.settings.width, folder)
        paths = objects.prebuilt(prebuilt, interface, steps) if prebuilt else [step.output for step in steps]
        found |= {step.source: (step, path) for step, path in zip(steps, paths, strict=True)}
    return [step for step, _ in found.values() if not prebuilt], [path for _, path in found.values()]


def plan_loader(
    build: Build,
    module: str,
    targets: Sequence[Target],
    loader: Path,
    origin: Origin | None = None,
    watched: Mapping[str, str | None] | None = None,
    flags: ExternFlags = (),
    extension_sources: Sequence[str] | None = None,
    entry_points: Sequence[str] = (),
    members: tuple[str, ...] = (),
    source: str | None = None,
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
        extern_flags=flags,
        extension_sources=extension_sources,
        entry_points=entry_points,
        members=members,
        source=source,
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


def made_universal(build: Build, module: str, variants: Plan) -> Plan:
    """In a universal build, gives each variant an empty part for the other architecture.

    Tools judge each file alone: one with only arm64, which starts at macOS 11, would raise the whole wheel's tag.
    """
    if len(build.toolchains) == 1:
        return variants
    source = Write(build.folder(module) / "empty.c", "typedef int nothing;\n")
    compiled = [_floor_object(build, toolchain, module, source.output) for toolchain in build.toolchains]
    empty = [Link(each.output.with_suffix(".so"), (each.output,), each.target, each.toolchain) for each in compiled]
    merges = {}
    for place, file in variants.products.items():
        named = named_variant(place.name)
        others = (each.output for each in empty if named and each.target.arch != named[1].arch)
        merges[place] = Merge(build.folder(module, "universal") / place.name, (file, *others))
    products = {place: merge.output for place, merge in merges.items()}
    return variants + Plan((source, *compiled, *empty, *merges.values()), products)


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
