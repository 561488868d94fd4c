"""Rebuilds an installed kernel module for this very CPU, into the entry where its loader will look."""

import tempfile
from importlib.metadata import version
from pathlib import Path

from msimd_build import compiler
from msimd_build.compiler.interface import KernelSource
from msimd_build.errors import error
from msimd_build.glue import local_variants as local
from msimd_build.glue.loader_table import mask
from msimd_build.glue.manifest import Manifest
from msimd_build.integrations.on_demand import store
from msimd_build.integrations.on_demand.building import compile_variant
from msimd_build.pipeline.origins import origin_of
from msimd_build.project import Settings
from msimd_build.targets import architecture, host_target


def source_beside(loader: Path) -> Path:
    return loader.with_name(f"{loader.name.partition('.')[0]}.py")


def build_native(manifest: Manifest, loader: Path) -> Path:
    """Returns the variant's file."""
    name, origin, target = manifest.module, manifest.origin, host_target()
    assert origin
    if origin.builder != version("msimd-build"):
        raise error(
            f"{name} was built by msimd-build {origin.builder}, and this one's results could differ in the last bit",
            f'install "msimd-build[kernels]=={origin.builder}"',
        )
    if not target.includes(manifest.baseline):
        raise error(f"{name} needs an {manifest.baseline} CPU, and this is {target}", "build the package from source")
    source = KernelSource(name, source_beside(loader))
    if not source.path.is_file():
        raise error(f"{name} was installed without its source, {source.path}", "install the whole wheel again")
    interface = compiler.describe(source, [target])
    if origin_of(interface, fp_contract=origin.fp_contract) != origin:
        raise error(
            f"the source beside {loader} is not what it was built from",
            "install the package again; its @extern files and their headers must all be inside it",
        )
    features = int(mask(architecture(target.arch), target.features), 16)
    entry = Path(local.native_entry(name, str(origin), features))
    with tempfile.TemporaryDirectory(prefix="msimd-") as work:
        file, _ = compile_variant(source, interface, target, Settings(fp_contract=origin.fp_contract), Path(work))
        store.remove(entry)
        try:
            store.publish(entry, [file], {"module": name, "target": target.name})
        except OSError as problem:
            raise error(
                f"cannot write to the cache: {problem}", "name a folder of your own in MSIMD_CACHE_DIR"
            ) from None
    if unsafe := local.open_to_others(str(entry)):
        raise error(
            f"the loader will not use the result, since {unsafe} is another user's, or others can write to it",
            "run `chmod go-w` on it, or name a folder of your own in MSIMD_CACHE_DIR",
        )
    return entry / file.name
