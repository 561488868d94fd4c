"""Plans the kernel modules that stay Python files: the extension that they share, and what leads them to it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from msimd_build import compiler
from msimd_build.build.extern_flags import extern_flags
from msimd_build.build.headers import headers_of
from msimd_build.build.origins import build_dependencies, origin_of, shipped_externs, watched_files
from msimd_build.build.plan import Plan, Write
from msimd_build.build.planning import Build, Members, made_universal, plan_linked, plan_loader, run_time_imports
from msimd_build.compiler.interface import ExternBody, KernelSource, ModuleInterface
from msimd_build.errors import Location, Problem, UserError
from msimd_build.glue import stand_in
from msimd_build.glue.bundle import Watched, bundle_source
from msimd_build.project.redirection import read_source, redirected
from msimd_build.project.source_tree import stand_in_name
from msimd_build.targets import Target


def plan_bundle(build: Build, name: str, modules: Mapping[str, Path], loader: Path, *, is_watched: bool) -> Plan:
    """The extension. Where the source stays in use, it `is_watched`, and records what each module was built from."""
    members = described([KernelSource(*each) for each in modules.items()], build.targets)
    fp_contract, whole = build.settings.fp_contract, merged(name, members)
    headers = {each: headers_of(each, build.toolchains, fp_contract=fp_contract) for each in (*members.values(), whole)}
    watched = {
        each.name: (
            watched_files(each, headers[each], "relative"),
            extern_flags(build.toolchains[0]) if each.externs else (),
        )
        for each in members.values()
        if is_watched
    }
    plan = made_universal(build, name, plan_bundle_variants(build, whole, members, build.targets, loader, watched))
    origin = (
        origin_of(whole, headers[whole], fp_contract=fp_contract) if build.settings.native and not watched else None
    )
    for source, interface in members.items() if origin else ():
        place = source_place(source.name, name, loader)
        plan += Plan(products=shipped_externs(replace(interface, name=source.name), headers[interface], place))
    plan += Plan(sources=build_dependencies(whole, headers[whole]), imports={name: run_time_imports(whole, origin)})
    return plan + plan_loader(build, name, build.targets, loader, origin, members=tuple(modules) if origin else ())


def plan_bundle_variants(
    build: Build, whole: ModuleInterface, members: Members, targets: Sequence[Target], loader: Path, watched: Watched
) -> Plan:
    text = bundle_source(whole, list(members.values()), watched)
    return plan_linked(build, whole, text, members, targets, loader)


def plan_python_files(build: Build, name: str, modules: Mapping[str, Path], loader: Path) -> Plan:
    """For a wheel: the stand-in for the language, and each module with its imports pointed at that."""
    own = stand_in_name(name)
    place = source_place(own, name, loader)
    files: dict[Path, str | bytes] = {place: stand_in.for_wheel(name), place.with_suffix(".pyi"): stand_in.STUB}
    for module, path in modules.items():
        dots = "." * (module.count(".") - name.count(".") + 1) if "." in name else ""
        files[source_place(module, name, loader)] = redirected(read_source(path), dots + own.rpartition(".")[2])
    return _written(build.folder(name, "python"), files)


def fallback_files(bundle: str) -> dict[str, str]:
    """For the top of an editable wheel. They make a namespace package, so an installed msimd-build is preferred."""
    folder = "_msimd_fallback_" + bundle.replace(".", "_")
    return {f"{folder}/msimd_build/lang.py": stand_in.for_editable(), f"{folder}.pth": f"{folder}\n"}


def plan_fallback(build: Build, bundle: str, top: Path) -> Plan:
    files = {top / name: text for name, text in fallback_files(bundle).items()}
    return _written(build.folder(bundle, "python"), files)


def described(sources: Sequence[KernelSource], targets: Sequence[Target]) -> Members:
    """Raises the mistakes of all the modules together."""
    members, problems = {}, list[Problem]()
    for source in sources:
        try:
            members[source] = compiler.describe(source, targets)
        except UserError as mistake:
            problems += mistake.problems
    if problems:
        raise UserError(*dict.fromkeys(problems))
    return members


def merged(name: str, members: Members) -> ModuleInterface:
    """All that the extension holds, as if it were one module."""
    interfaces = list(members.values())
    externs: dict[Location, ExternBody] = {}
    for body in (body for each in interfaces for body in each.externs):
        place = replace(body.location, file=str(Path(body.location.file).resolve()))
        externs[place] = replace(body, targets=body.targets | externs.get(place, body).targets)
    _check_symbols(list(externs.values()))
    sources = {path.resolve(): path for each in interfaces for path in each.sources}
    return replace(
        interfaces[0],
        name=name,
        kernels=tuple(kernel for each in interfaces for kernel in each.kernels),
        externs=tuple(externs.values()),
        sources=tuple(sources.values()),
        parallel_loops=tuple(loop for each in interfaces for loop in each.parallel_loops),
    )


def _check_symbols(externs: list[ExternBody]) -> None:
    first: dict[tuple[str, Target], ExternBody] = {}
    for body, target in ((each, target) for each in externs for target in each.targets):
        if (other := first.setdefault((body.symbol, target), body)).path.resolve() != body.path.resolve():
            cause = f"{other.path.name} and {body.path.name} both define {body.symbol}(), and are linked together"
            notes = ((other.location, "the other is declared here"),)
            raise UserError(Problem(cause, 'rename one in its file, and give that as symbol="…"', body.location, notes))


def source_place(module: str, bundle: str, loader: Path) -> Path:
    """Where a module's file stands in a wheel."""
    *folders, stem = module.split(".")[bundle.count(".") :]
    return loader.parent.joinpath(*folders, f"{stem}.py")


def _written(work: Path, files: Mapping[Path, str | bytes]) -> Plan:
    steps = {place: Write(work / str(index) / place.name, text) for index, (place, text) in enumerate(files.items())}
    return Plan(tuple(steps.values()), {place: step.output for place, step in steps.items()})
