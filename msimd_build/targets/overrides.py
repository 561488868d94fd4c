"""What MSIMD_TARGET and MSIMD_DISABLE leave of a CPU. It mirrors runtime/loader/overrides.c."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from msimd_build.targets.features import ARCHITECTURES, Architecture, architecture
from msimd_build.targets.names import feature_spellings, level_spellings, spelling_key
from msimd_build.targets.target import Target, floor


def levels_by_key(table: Architecture) -> dict[str, frozenset[str]]:
    """The features of each name that may start a ceiling, by its `spelling_key`."""
    return {spelling_key(name): level for name, level in {**level_spellings(table), "baseline": frozenset()}.items()}


def features_by_key(table: Architecture) -> dict[str, str]:
    """LLVM's name for each feature that the variables may name, by its `spelling_key`."""
    family = {"avx512": "avx512f"} if "avx512f" in table.features else {}  # As in MSIMD_DISABLE=avx512.
    return {spelling_key(spelling): name for spelling, name in feature_spellings(table).items()} | family


@dataclass(frozen=True)
class Situation:
    """A CPU, and what the environment leaves of it."""

    cpu: Target
    not_disabled: frozenset[str]
    under_ceiling: frozenset[str]


def situation(cpu: Target, environment: Mapping[str, str]) -> Situation:
    """Names that the loader would ignore are ignored."""
    table = architecture(cpu.arch)
    features, levels = features_by_key(table), levels_by_key(table)
    disabled = {features.get(spelling_key(name)) for name in _disabled(environment)}
    under_ceiling = cpu.features
    for ceiling in _ceilings(environment):
        level, *extras = map(spelling_key, ceiling)
        if level in levels:
            under_ceiling &= table.closure([*levels[level], *(features[each] for each in extras if each in features)])
    return Situation(cpu, cpu.features - disabled, under_ceiling)


def ignored_names(environment: Mapping[str, str]) -> list[str]:
    """The loader's warning for each name that no architecture knows."""
    features = {key for table in ARCHITECTURES.values() for key in features_by_key(table)}
    levels = {key for table in ARCHITECTURES.values() for key in levels_by_key(table)}
    named = [("MSIMD_DISABLE", "feature", name, features) for name in _disabled(environment)]
    for level, *extras in _ceilings(environment):
        named += [("MSIMD_TARGET", "target", level, levels), *(("MSIMD_TARGET", "target", x, features) for x in extras)]
    return [
        f"{variable}: {name!r} is not a known {kind}, and is ignored"
        for variable, kind, name, known in named
        if spelling_key(name) not in {"", *known}
    ]


def best_allowed(cpu: Target, environment: Mapping[str, str]) -> Target:
    """The most that code compiled for this very CPU may use. It includes every variant that a loader might choose."""
    now, table = situation(cpu, environment), architecture(cpu.arch)
    allowed = now.not_disabled & now.under_ceiling
    return floor(cpu.arch).with_features(name for name in allowed if table.closure([name]) <= allowed)


def _disabled(environment: Mapping[str, str]) -> list[str]:
    return re.split("[,; ]", environment.get("MSIMD_DISABLE", ""))


def _ceilings(environment: Mapping[str, str]) -> list[list[str]]:
    return [ceiling.split("+") for ceiling in environment.get("MSIMD_TARGET", "").split(",")]
