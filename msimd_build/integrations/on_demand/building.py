"""Builds one variant for this CPU through the pipeline, and stores it."""

import atexit
import contextlib
import importlib.util
import os
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from msimd_build import compiler
from msimd_build.compiler.interface import KernelSource, ModuleInterface
from msimd_build.errors import error
from msimd_build.glue import local_variants as local
from msimd_build.integrations.on_demand import lookup, store
from msimd_build.pipeline import Build, Toolchain, execute, extension_suffix, find_toolchains, plan_variants
from msimd_build.pipeline.externs import relative_name, source_files
from msimd_build.pipeline.toolchain import program_of
from msimd_build.project import Settings, nearest_pyproject, settings_of, with_environment
from msimd_build.targets import Target, host_target
from msimd_build.targets.overrides import best_allowed, ignored_names


def build(request: lookup.Request) -> tuple[str, str]:
    """The target's name, and its file."""
    target = best_allowed(host_target(), os.environ)
    ignored = ignored_names(os.environ)
    lookup.warn(ignored)
    local.debug(request.name, f"compiling for {target}")
    with tempfile.TemporaryDirectory(prefix="msimd-") as temporary:
        work, started = Path(temporary), time.time()
        source = _source(request, work / lookup.GENERATED)
        interface = compiler.describe(source, [target])
        inputs = [path for path in source_files(interface) if not path.is_relative_to(work)]
        settings = with_environment(Settings())
        if interface.externs and (pyproject := nearest_pyproject(inputs[0])):  # It may set `fp-contract`.
            settings = settings_of(pyproject)
            inputs.append(pyproject)
        file, programs = compile_variant(source, interface, target, replace(settings, objects=None), work)

        digests = {relative_name(path, Path(request.folder)): local.digest(str(path)) for path in inputs}
        record = {"module": request.name, "target": target.name, "inputs": digests, "programs": programs}
        record["warnings"] = ignored
        entry = _entry(request.key(), record)
        try:
            if any(started <= path.stat().st_mtime <= time.time() for path in inputs):
                raise OSError("the source changed while it was compiled")
            store.publish(entry, [file], record)
        except OSError as problem:
            local.debug(request.name, f"not kept in the cache: {problem}")
            return target.name, _kept_until_exit(file)
        return target.name, str(entry / file.name)


def compile_variant(
    source: KernelSource, interface: ModuleInterface, target: Target, settings: Settings, work: Path
) -> tuple[Path, dict[str, str | None]]:
    """A complete extension in `work`, and the stamps of the programs that made it."""
    require_llvmlite()
    toolchain = next((each for each in find_toolchains() if each.arch == target.arch), None)
    if toolchain is None:
        raise error(
            f"the C compiler does not build for this machine's {target.arch}", "unset CC, or name one that does"
        )
    programs = {name: lookup.program_stamp(name) for name in _programs(toolchain, interface)}
    name = work / f"variant{extension_suffix(toolchain)}"
    with _runtime_objects(work / "runtime", programs) as runtime:
        plan = plan_variants(Build(settings, (toolchain,), work / "build", runtime), source, interface, [target], name)
        execute(plan)
    (file,) = plan.products
    return file, programs


def require_llvmlite() -> None:
    if importlib.util.find_spec("llvmlite") is None:
        raise error("kernels are compiled with llvmlite, which is not installed", 'install "msimd-build[kernels]"')


def _source(request: lookup.Request, folder: Path) -> KernelSource:
    for name, text in request.generated:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    return KernelSource(request.name, folder / request.path)


def _programs(toolchain: Toolchain, interface: ModuleInterface) -> tuple[str, ...]:
    return (*program_of(toolchain.cc), *(program_of(toolchain.cxx) if interface.externs else ()))


def _entry(key: str, record: local.Record) -> Path:
    return Path(local.cache_folder(), f"{key}-{local.key_of_record(record)}")


@contextlib.contextmanager
def _runtime_objects(folder: Path, programs: Mapping[str, str | None]) -> Iterator[Path]:
    """The C runtime takes longer to compile than most kernels do, so its objects have entries too."""
    folder.mkdir()
    for entry, record in lookup.entries(lookup.runtime_key()):
        with contextlib.suppress(OSError):
            for name in record["files"]:
                shutil.copy(Path(entry, name), folder)
            os.utime(entry)
    reused = set(folder.iterdir())
    yield folder
    for path in set(folder.iterdir()) - reused:
        record = {"object": path.name, "programs": programs}
        with contextlib.suppress(OSError):
            store.publish(_entry(lookup.runtime_key(), record), [path], record)


def _kept_until_exit(file: Path) -> str:
    folder = Path(tempfile.mkdtemp(prefix="msimd-"))
    atexit.register(store.remove, folder)
    return str(shutil.copy(file, folder))
