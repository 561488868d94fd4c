"""What a loader says of itself: a line of JSON in its binary, which tools read without running it."""

import json
import re
from dataclasses import dataclass
from typing import Any

from msimd_build.errors import error
from msimd_build.targets import Target, architecture

VERSION = 1
_MARK = "\x7fmsimd manifest\x7f"
_EMBEDDED = re.compile(re.escape(_MARK.encode()) + rb"([^\0]*)")


@dataclass(frozen=True)
class Variant:
    target: Target  # Its features are the ones that the loader checks.
    file: str  # Beside the loader.


@dataclass(frozen=True)
class Origin:
    """What decides a kernel module's results. `msimd native` must build from the same."""

    sources: str  # a digest
    builder: str  # the version of msimd-build, and since 0.2 a digest of its source
    fp_contract: bool

    def __str__(self) -> str:
        return f"{self.sources} {self.builder} {self.fp_contract}"


@dataclass(frozen=True)
class Manifest:
    module: str
    arch: str
    variants: tuple[Variant, ...]  # Best first.
    select: str | None = None
    native: bool = False
    origin: Origin | None = None  # of a kernel module with `native`
    members: tuple[str, ...] = ()  # with `origin`, the modules that share this extension

    @property
    def baseline(self) -> Target:
        return self.variants[-1].target

    def embedded(self) -> str:
        """The text to put in the loader, as a C string."""
        variants = [
            {"target": each.target.name, "file": each.file, "features": sorted(each.target.features)}
            for each in self.variants
        ]
        fields = {"version": VERSION, **vars(self), "variants": variants, "origin": self.origin and vars(self.origin)}
        if not self.members:
            del fields["members"]
        return _MARK + json.dumps(fields, separators=(",", ":"))


def read_manifests(binary: bytes) -> list[Manifest]:
    """A loader's manifests, one for each architecture in the file. Any other binary has none."""
    try:
        return list(dict.fromkeys(_decode(json.loads(found[1])) for found in _EMBEDDED.finditer(binary)))
    except (ValueError, LookupError, TypeError, RecursionError):
        raise error("the loader's manifest is damaged", "build the wheel again") from None


def _decode(fields: Any) -> Manifest:
    if fields["version"] != VERSION:
        raise error(
            f"the loader's manifest has version {fields['version']!r}, and this msimd-build reads version {VERSION}",
            "use the version of msimd-build that built the wheel",
        )
    arch = _text(fields["arch"])
    variants = tuple(Variant(_target(arch, each["features"]), _text(each["file"])) for each in fields["variants"])
    if not variants:
        raise ValueError("there is no baseline")
    select = fields["select"] and _text(fields["select"])
    origin, members = _origin(fields.get("origin")), tuple(map(_text, fields.get("members", ())))
    return Manifest(_text(fields["module"]), arch, variants, select, bool(fields["native"]), origin, members)


def _origin(fields: Any) -> Origin | None:
    return Origin(_text(fields["sources"]), _text(fields["builder"]), bool(fields["fp_contract"])) if fields else None


def _target(arch: str, names: Any) -> Target:
    table = architecture(arch)
    features = frozenset(map(_text, names))
    if unknown := sorted(features - table.features.keys()):
        raise error(
            f"the loader checks for {', '.join(unknown)}, which this msimd-build does not know",
            "use the version of msimd-build that built the wheel",
        )
    if not any(level <= features for level in table.level_features.values()):
        raise ValueError("the target is below the floor")
    return Target(table.name, features)


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError("a string was expected")
    return value
