"""Reads the names of targets and features as people write them."""

from collections.abc import Iterable

from msimd_build.errors import UserError, error, nearest
from msimd_build.targets.features import ARCHITECTURES, Architecture
from msimd_build.targets.target import Target


def spelling_key(name: str) -> str:
    """What is left of a name when letter case and punctuation do not count. The loader compares names likewise."""
    return "".join(character for character in name.lower() if character not in "-_. \t\r\n")


def feature_spellings(table: Architecture) -> dict[str, str]:
    """Every name of a feature, with the one that LLVM uses."""
    return {**{name: name for name in table.features}, **table.synonyms}


def level_spellings(table: Architecture) -> dict[str, frozenset[str]]:
    """Every name that can start a target, with its features."""
    levels = dict(table.level_features)
    for alias, meaning in table.aliases.items():
        level, *extras = meaning.split("+")
        levels[alias] = table.closure([*levels[level], *extras])
    return levels


def parse_target(text: str) -> Target:
    """The target that `LEVEL[+feature...]` names."""
    level, *extras = (part.strip() for part in text.split("+"))
    for table in ARCHITECTURES.values():
        levels = level_spellings(table)
        if known := _find(level, levels):
            return Target(table.name, levels[known]).with_features(_feature(name, table, text) for name in extras)
    raise _unknown_level(level)


def required_features(name: str) -> frozenset[str]:
    """What a target must have to match a feature's name or a target's. A name that is both means the feature."""
    matches = [
        table.closure([spellings[known]])
        for table in ARCHITECTURES.values()
        if (known := _find(name, spellings := feature_spellings(table)))
    ]
    if matches:
        return frozenset.intersection(*matches)  # Both architectures have an "aes".
    levels = [level for table in ARCHITECTURES.values() for level in level_spellings(table)]
    if "+" in name or _find(name, levels):
        return parse_target(name).features
    features = [feature for table in ARCHITECTURES.values() for feature in table.features]
    raise error(f"unknown feature or target {name!r}", _suggestion(name, [*features, *levels], "names"))


def _find(name: str, valid: Iterable[str]) -> str | None:
    key = spelling_key(name)
    return next((each for each in valid if spelling_key(each) == key), None)


def _feature(name: str, table: Architecture, text: str) -> str:
    spellings = feature_spellings(table)
    if known := _find(name, spellings):
        return spellings[known]
    if not name:
        raise error(f"the target {text!r} has a '+' with no feature after it", "remove it, or name a feature")
    for other in ARCHITECTURES.values():
        if _find(name, feature_spellings(other)):
            raise error(
                f"{name!r} in the target {text!r} is a feature of {other.name}, not of {table.name}",
                f"did you mean {_lowest_with(name, other)!r}?",
            )
    raise error(f"unknown feature {name!r} in the target {text!r}", _suggestion(name, table.features, "features"))


def _unknown_level(name: str) -> UserError:
    for table in ARCHITECTURES.values():
        if _find(name, feature_spellings(table)):
            return error(f"{name!r} is a feature, not a target", f"did you mean {_lowest_with(name, table)!r}?")
    levels = [level for table in ARCHITECTURES.values() for level in level_spellings(table)]
    return error(f"unknown target {name!r}", _suggestion(name, levels, "targets"))


def _lowest_with(name: str, table: Architecture) -> str:
    """A likely target for a feature: the first level that has all that the feature builds on."""
    feature = _feature(name, table, name)
    needs = table.closure(table.features[feature].implies)
    levels = table.level_features
    level = next((each for each in levels.values() if needs <= each), [*levels.values()][-1])
    return Target(table.name, level).with_features([feature]).name


def _suggestion(name: str, valid: Iterable[str], kind: str) -> str:
    names = list(dict.fromkeys(valid))
    if close := nearest(name.lower().replace("_", "-"), names):
        return f"did you mean {close!r}?"
    return f"the {kind} are {', '.join(names)}"
