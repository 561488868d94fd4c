"""Builds one variant for this CPU as for a wheel, and stores it."""

import atexit
import contextlib
import importlib.util
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from msimd_build import compiler
from msimd_build.build import Build, Plan, Toolchain, execute, extension_suffix, find_toolchains, plan_variants
from msimd_build.build.extern_flags import with_extern_flags
from msimd_build.build.externs import relative_name
from msimd_build.build.headers import headers_of
from msimd_build.build.origins import cache_inputs
from msimd_build.build.toolchain import program_of
from msimd_build.compiler.interface import KernelSource, ModuleInterface
from msimd_build.errors import error
from msimd_build.glue.compiled_names import binding_notes
from msimd_build.on_demand import lookup, store
from msimd_build.on_demand.request import Request, runtime_key
from msimd_build.project import Settings, nearest_pyproject, settings_of, with_environment
from msimd_build.runtime import cache
from msimd_build.targets import Target, host_target
from msimd_build.targets.overrides import best_allowed, ignored_names

_ATTEMPTS = 3


class _EditedMeanwhile(Exception):
    """Each step reads the source again, so the result may be a mixture of two versions."""


def build(request: Request) -> lookup.Variant:
    target = best_allowed(host_target(), os.environ)
    ignored = ignored_names(os.environ)
    lookup.warn(ignored)
    for _ in range(_ATTEMPTS):
        cache.debug(request.name, f"compiling for {target}")
        with tempfile.TemporaryDirectory(prefix="msimd-") as work, contextlib.suppress(_EditedMeanwhile):
            file, record = _compiled(request, target, Path(work))
            return lookup.Variant(target.name, _stored(request, file, record | {"warnings": ignored}), record["notes"])
    raise error("the source keeps changing while it is compiled", "try again when nothing is writing to it")


def _compiled(request: Request, target: Target, work: Path) -> tuple[Path, cache.Record]:
    """The variant, and a record of all that it depends on."""
    started = time.time()
    source = KernelSource(request.name, Path(request.path), request.snapshot)
    interface = compiler.describe(source, [target])
    inputs = list(interface.sources)
    settings = with_environment(Settings())
    if interface.externs:  # The project may set `fp-contract`.
        pyprojects = _pyprojects_above(inputs[0] if inputs else interface.externs[0].path)
        settings = settings_of(pyprojects[-1] if pyprojects[-1].is_file() else None)
        inputs += pyprojects
    toolchains = [with_extern_flags(each, request.extern_flags) for each in find_toolchains()]
    headers = headers_of(interface, toolchains, fp_contract=settings.fp_contract)
    of_externs, place = cache_inputs(interface, headers, request.folder)

    def planner(build: Build, loader: Path) -> Plan:
        return plan_variants(build, source, interface, [target], loader)

    file, programs = compile_variant(planner, interface, target, replace(settings, objects=None), toolchains, work)

    digests = {relative_name(path, Path(request.folder)): cache.digest(str(path)) for path in inputs} | of_externs
    if any(_was_saved_since(started, path) for path in (*inputs, *headers.own)):
        raise _EditedMeanwhile
    record = {"module": request.name, "target": target.name, "inputs": digests, "programs": programs, "place": place}
    return file, record | {"notes": binding_notes(interface)}


def _pyprojects_above(path: Path) -> list[Path]:
    """Up to the one that is read. The others do not exist, but would be read if they appeared."""
    places = [folder / "pyproject.toml" for folder in path.absolute().parents]
    nearest = nearest_pyproject(path)
    return places[: places.index(nearest) + 1] if nearest else places


def _was_saved_since(moment: float, path: Path) -> bool:
    """A file that is moved into place keeps its modification time, but not its change time."""
    try:
        status = path.stat()
    except OSError:
        return False
    return any(moment <= each <= time.time() for each in (status.st_mtime, status.st_ctime))


def _stored(request: Request, file: Path, record: cache.Record) -> str:
    entry = _entry(request.key(), record)
    try:
        store.publish(entry, [file], record)
    except OSError as problem:
        cache.debug(request.name, f"not kept in the cache: {problem}")
        if isinstance(problem, store.NotPrivateError):
            lookup.warn([f"kernels are compiled at every run, since {problem}: name a private one in MSIMD_CACHE_DIR"])
        return _kept_until_exit(file)
    return str(entry / file.name)


def compile_variant(
    planner: Callable[[Build, Path], Plan],
    interface: ModuleInterface,
    target: Target,
    settings: Settings,
    toolchains: Sequence[Toolchain],
    work: Path,
) -> tuple[Path, dict[str, str | None]]:
    """A complete extension in `work`, and the stamps of the programs that made it."""
    require_llvmlite()
    toolchain = next((each for each in toolchains if each.arch == target.arch), None)
    if toolchain is None:
        raise error(
            f"the C compiler does not build for this machine's {target.arch}", "unset CC, or name one that does"
        )
    programs = {name: lookup.program_stamp(name) for name in _programs(toolchain, interface)}
    name = work / f"variant{extension_suffix(toolchain)}"
    with _runtime_objects(work / "runtime", programs) as runtime:
        plan = planner(Build(settings, (toolchain,), work / "build", runtime), name)
        execute(plan)
    (file,) = plan.products
    return file, programs


def require_llvmlite() -> None:
    if importlib.util.find_spec("llvmlite") is None:
        raise error("kernels are compiled with llvmlite, which is not installed", 'install "msimd-build[kernels]"')


def _programs(toolchain: Toolchain, interface: ModuleInterface) -> tuple[str, ...]:
    return (*program_of(toolchain.cc), *(program_of(toolchain.cxx) if interface.externs else ()))


def _entry(key: str, record: cache.Record) -> Path:
    return Path(cache.cache_folder(), f"{key}-{cache.key_of_record(record)}")


@contextlib.contextmanager
def _runtime_objects(folder: Path, programs: Mapping[str, str | None]) -> Iterator[Path]:
    """The C runtime takes longer to compile than most kernels do, so its objects have entries too."""
    folder.mkdir()
    for entry, record in lookup.entries(runtime_key()):
        with contextlib.suppress(OSError):
            for name in record["files"]:
                shutil.copy(Path(entry, name), folder)
            os.utime(entry)
    reused = set(folder.iterdir())
    yield folder
    for path in set(folder.iterdir()) - reused:
        record = {"object": path.name, "programs": programs}
        with contextlib.suppress(OSError):
            store.publish(_entry(runtime_key(), record), [path], record)


def _kept_until_exit(file: Path) -> str:
    folder = Path(tempfile.mkdtemp(prefix="msimd-"))
    atexit.register(store.remove, folder)
    return str(shutil.copy(file, folder))
