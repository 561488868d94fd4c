"""Rebuilds an installed kernel module for this very CPU, into the entry where its loader will look."""

import tempfile
from pathlib import Path

from msimd_build.build import Build, Plan, find_toolchains, plan_variants
from msimd_build.build.bundling import described, merged, plan_bundle_variants, source_place
from msimd_build.build.headers import headers_of
from msimd_build.build.identity import builder
from msimd_build.build.origins import origin_of
from msimd_build.compiler.interface import KernelSource
from msimd_build.errors import error
from msimd_build.glue.loader_table import mask
from msimd_build.glue.manifest import Manifest
from msimd_build.on_demand import store
from msimd_build.on_demand.building import compile_variant
from msimd_build.project import Settings
from msimd_build.runtime import cache
from msimd_build.targets import architecture, host_target


def build_native(manifest: Manifest, loader: Path) -> Path:
    """Returns the variant's file."""
    name, origin, target = manifest.module, manifest.origin, host_target()
    assert origin
    if origin.builder != builder():
        raise error(
            f"{name} was built by msimd-build {origin.builder}, and the results of this one, {builder()}, could differ",
            "install msimd-build from the commit that built it, or the package from source with "
            "MSIMD_BUILD_TARGETS=native",
        )
    if not target.includes(manifest.baseline):
        raise error(f"{name} needs an {manifest.baseline} CPU, and this is {target}", "build the package from source")
    sources = [KernelSource(each, source_place(each, name, loader)) for each in manifest.members or [name]]
    if missing := [each.path for each in sources if not each.path.is_file()]:
        raise error(f"{name} was installed without its source, {missing[0]}", "install the whole wheel again")
    as_built = merged(name, described(sources, [variant.target for variant in manifest.variants]))
    headers = headers_of(as_built, find_toolchains(), fp_contract=origin.fp_contract)
    if origin_of(as_built, headers, fp_contract=origin.fp_contract) != origin:
        raise error(
            f"the source beside {loader} is not what it was built from",
            "install the package again; an @extern needs the headers and -D flags that the wheel was built with",
        )
    members = described(sources, [target])
    interface = merged(name, members)

    def planner(build: Build, place: Path) -> Plan:
        if manifest.members:
            return plan_bundle_variants(build, interface, members, [target], place, {})
        return plan_variants(build, sources[0], interface, [target], place)

    features = int(mask(architecture(target.arch), target.features), 16)
    entry = Path(cache.native_entry(name, str(origin), features))
    with tempfile.TemporaryDirectory(prefix="msimd-") as work:
        file, _ = compile_variant(
            planner, interface, target, Settings(fp_contract=origin.fp_contract), find_toolchains(), Path(work)
        )
        store.remove(entry)
        try:
            store.publish(entry, [file], {"module": name, "target": target.name})
        except OSError as problem:
            raise error(
                f"cannot write to the cache: {problem}", "name a folder of your own in MSIMD_CACHE_DIR"
            ) from None
    if unsafe := cache.open_to_others(str(entry)):
        raise error(
            f"the loader will not use the result, since {unsafe} is another user's, or others can write to it",
            "run `chmod go-w` on it, or name a folder of your own in MSIMD_CACHE_DIR",
        )
    return entry / file.name
