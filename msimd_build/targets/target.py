"""A target is a set of features, closed under implication. Its name and its rank follow from the set."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from msimd_build.targets.features import architecture

WIDTHS = (1, 2, 4, 8, 16, 32, 64)  # the numbers of lanes that a loop can have, on every target


@dataclass(frozen=True, repr=False)
class Target:
    arch: str
    features: frozenset[str]

    @cached_property
    def level(self) -> str:
        """The highest level that the target includes."""
        levels = architecture(self.arch).level_features
        return [level for level, features in levels.items() if features <= self.features][-1]

    @cached_property
    def name(self) -> str:
        """The level, then the fewest features that imply the rest."""
        table = architecture(self.arch)
        extras = self.features - table.level_features[self.level]
        implied = table.closure(name for extra in extras for name in table.features[extra].implies)
        return "+".join([self.level, *sorted(extras - implied)])

    def includes(self, other: "Target") -> bool:
        """Whether a CPU that can run this target can run the other."""
        return self.arch == other.arch and self.features >= other.features

    def with_features(self, names: Iterable[str]) -> "Target":
        return Target(self.arch, architecture(self.arch).closure([*self.features, *names]))

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"<Target {self.name}>"


def floor(arch: str) -> Target:
    """What every CPU of the architecture can run."""
    table = architecture(arch)
    return Target(table.name, next(iter(table.level_features.values())))


def on_system(targets: Iterable[Target], system: str) -> list[Target]:
    """Best first, with all that every machine of that system has. Targets that become the same are merged."""
    is_mac = system == "macos"
    return best_first(each.with_features(architecture(each.arch).on_every_mac if is_mac else ()) for each in targets)


def best_first(targets: Iterable[Target]) -> list[Target]:
    """The distinct targets in the order that the loader tries them. Each comes before all that it includes."""
    return sorted(set(targets), key=_rank, reverse=True)


def _rank(target: Target) -> tuple[str, int, list[bool]]:
    table = architecture(target.arch)
    level = list(table.levels).index(target.level)
    return target.arch, level, [feature.name in target.features for feature in reversed(table.table)]
