"""Predicts which variant a loader picks, and why, without running it. It mirrors runtime/loader/."""

from dataclasses import dataclass
from typing import Literal

from msimd_build.audit.files import Package
from msimd_build.audit.modules import Module
from msimd_build.targets import Target, in_table_order
from msimd_build.targets.overrides import Situation

Outcome = Literal["chosen", "usable", "unsupported", "disabled", "above-ceiling", "missing"]


@dataclass(frozen=True)
class Verdict:
    target: str
    file: str
    size: int | None  # None if the file is missing.
    outcome: Outcome
    features: tuple[str, ...] = ()  # Those that rule it out.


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
