"""Which variants the settings call for on one architecture."""

from dataclasses import dataclass

from msimd_build.project.settings import Settings
from msimd_build.targets import Target, best_first, floor


@dataclass(frozen=True)
class Variants:
    targets: tuple[Target, ...]  # best first, so the baseline is last
    notes: tuple[str, ...]


def variants_for(settings: Settings, arch: str) -> Variants:
    lowest = floor(arch)
    baseline = next((each for each in settings.baseline if each.arch == lowest.arch), lowest)
    wanted = [target for target in best_first(settings.targets) if target.arch == baseline.arch]
    notes = [
        f"the target {target} is dropped, since the baseline, {baseline}, is always built and includes it"
        for target in wanted
        if baseline.includes(target)
    ]
    raised = [target.with_features(baseline.features) for target in wanted]
    return Variants(tuple(best_first([*raised, baseline])), tuple(notes))
