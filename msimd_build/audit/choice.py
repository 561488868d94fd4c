"""Predicts which variant a loader picks, and why, without running it. It mirrors runtime/loader/."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from msimd_build.audit.files import Package
from msimd_build.audit.modules import Module
from msimd_build.targets import ARCHITECTURES, Architecture, Target, architecture, floor
from msimd_build.targets.names import feature_spellings, level_spellings, spelling_key

Outcome = Literal["chosen", "usable", "unsupported", "disabled", "above-ceiling", "missing"]


@dataclass(frozen=True)
class Verdict:
    target: str
    file: str
    size: int | None  # None if the file is missing.
    outcome: Outcome
    features: tuple[str, ...] = ()  # Those that rule it out.


@dataclass(frozen=True)
class Situation:
    """A CPU, and what the environment leaves of it."""

    cpu: Target
    not_disabled: frozenset[str]
    under_ceiling: frozenset[str]


def situation(cpu: Target, environment: Mapping[str, str]) -> Situation:
    """Names that the loader would ignore are ignored."""
    table = architecture(cpu.arch)
    features, levels = _features_by_key(table), _levels_by_key(table)
    disabled = {features.get(spelling_key(name)) for name in _disabled(environment)}
    under_ceiling = cpu.features
    for ceiling in _ceilings(environment):
        level, *extras = map(spelling_key, ceiling)
        if level in levels:
            under_ceiling &= table.closure([*levels[level], *(features[each] for each in extras if each in features)])
    return Situation(cpu, cpu.features - disabled, under_ceiling)


def ignored_names(environment: Mapping[str, str]) -> list[str]:
    """The loader's warning for each name that no architecture knows."""
    features = {key for table in ARCHITECTURES.values() for key in _features_by_key(table)}
    levels = {key for table in ARCHITECTURES.values() for key in _levels_by_key(table)}
    named = [("MSIMD_DISABLE", "feature", name, features) for name in _disabled(environment)]
    for level, *extras in _ceilings(environment):
        named += [("MSIMD_TARGET", "target", level, levels), *(("MSIMD_TARGET", "target", x, features) for x in extras)]
    return [
        f"{variable}: {name!r} is not a known {kind}, and is ignored"
        for variable, kind, name, known in named
        if spelling_key(name) not in {"", *known}
    ]


def _disabled(environment: Mapping[str, str]) -> list[str]:
    return re.split("[,; ]", environment.get("MSIMD_DISABLE", ""))


def _ceilings(environment: Mapping[str, str]) -> list[list[str]]:
    return [ceiling.split("+") for ceiling in environment.get("MSIMD_TARGET", "").split(",")]


def _features_by_key(table: Architecture) -> dict[str, str]:
    return {spelling_key(spelling): name for spelling, name in feature_spellings(table).items()} | {"avx512": "avx512f"}


def _levels_by_key(table: Architecture) -> dict[str, frozenset[str]]:
    return {spelling_key(name): level for name, level in {**level_spellings(table), "baseline": frozenset()}.items()}


def best_allowed(cpu: Target, environment: Mapping[str, str]) -> Target:
    """The most that code compiled for this very CPU may use. It includes every variant that a loader might choose."""
    now, table = situation(cpu, environment), architecture(cpu.arch)
    allowed = now.not_disabled & now.under_ceiling
    return floor(cpu.arch).with_features(name for name in allowed if table.closure([name]) <= allowed)


def verdicts(package: Package, module: Module, now: Situation) -> list[Verdict]:
    """One for each variant, best first."""
    found: list[Verdict] = []
    for variant in module.manifest.variants:
        file = module.file_of(variant)
        member = package.members.get(file)
        outcome, features = _obstacle(variant.target, now, is_baseline=variant.target == module.manifest.baseline)
        if outcome is None:
            is_taken = any(each.outcome == "chosen" for each in found)
            outcome = "missing" if member is None else "usable" if is_taken else "chosen"
        found.append(Verdict(variant.target.name, file, member.size if member else None, outcome, features))
    return found


def _obstacle(target: Target, now: Situation, *, is_baseline: bool) -> tuple[Outcome | None, tuple[str, ...]]:
    limits: dict[Outcome, frozenset[str]] = {
        "unsupported": now.cpu.features if now.cpu.arch == target.arch else frozenset()
    }
    if not is_baseline:
        limits |= {"disabled": now.not_disabled, "above-ceiling": now.under_ceiling}
    for outcome, present in limits.items():
        if lacking := in_table_order(target.arch, target.features - present):
            return outcome, lacking
    return None, ()


def in_table_order(arch: str, features: frozenset[str]) -> tuple[str, ...]:
    return tuple(name for name in architecture(arch).features if name in features)
