"""What a variant's file is called, and the way back from that name."""

from msimd_build.errors import UserError
from msimd_build.targets import Target, parse_target

_MOST_PARTS = 8  # between dots; more than any target's name has


def variant_filename(loader_filename: str, target: Target) -> str:
    """The extra dot keeps `pkgutil` and `import` from taking a variant for a module."""
    stem, _, suffix = loader_filename.partition(".")
    return f"{stem}.{target.name}.{suffix}"


def named_variant(filename: str) -> tuple[str, Target] | None:
    """If the file is named as a variant is, its loader's name and its target. Both may have dots in them."""
    stem, *parts = filename.split(".")
    for end in reversed(range(1, min(len(parts), _MOST_PARTS))):
        if target := _target_spelt(".".join(parts[:end])):
            return ".".join([stem, *parts[end:]]), target
    return None


def loader_of(filename: str) -> str | None:
    """If the file is named as a variant is, for any architecture, its loader's name."""
    if named := named_variant(filename):
        return named[0]
    # The one target of an architecture that has no table is not among those that can be parsed.
    stem, generic, suffix = filename.partition(".generic.")
    return f"{stem}.{suffix}" if generic and "." not in stem else None


def is_variant_of(loader_filename: str, filename: str) -> bool:
    return loader_of(filename) == loader_filename


def _target_spelt(spelling: str) -> Target | None:
    try:
        target = parse_target(spelling)
    except UserError:
        return None
    return target if target.name == spelling else None
