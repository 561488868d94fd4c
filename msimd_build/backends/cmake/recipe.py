"""What configuring leaves for the build of one module or library. The build reads no settings of its own."""

import hashlib
import json
import sys
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from msimd_build.errors import error

FORMAT = 3


@dataclass(frozen=True)
class Recipe:
    name: str  # a module's dotted name, or a library's
    work: str  # our folder in the build tree
    build: dict[str, Any]  # a `Build`: see builds.py
    variants: list[str] = field(default_factory=list)  # the targets that need files besides CMake's own
    details: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def read(cls, path: str) -> Self:
        content = json.loads(Path(path).read_bytes())
        if content.pop("format") != FORMAT:
            raise error(f"{path} is from another version of msimd-build", "configure with CMake again")
        return cls(**content)

    def write(self, path: Path) -> Path:
        """An unchanged file keeps its date, so that configuring again rebuilds nothing."""
        text = json.dumps({"format": FORMAT, **asdict(self)}, indent=1)
        if not path.exists() or path.read_text() != text:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        return path

    def counterpart(self, file: str | Path, variant: str) -> Path:
        """What a variant has in place of an object or archive that CMake believes it made."""
        path = Path(file).resolve()
        return Path(self.work, "variants", variant, digest(str(path.parent)), path.name)

    def forget(self, file: str) -> None:
        """Removes its counterparts, also those of an earlier configuration, which a link would take for current."""
        for folder in Path(self.work, "variants").glob("*"):
            self.counterpart(file, folder.name).unlink(missing_ok=True)

    def note(self, *notes: str) -> None:
        """Each is printed once for the build tree, though many files' commands may come to it."""
        folder = Path(self.work, "noted")
        for text in notes:
            folder.mkdir(exist_ok=True)
            try:
                (folder / digest(text)).touch(exist_ok=False)
            except FileExistsError:
                continue
            print(f"msimd: note: {text}", file=sys.stderr)

    def built(self, best_first: Iterable[str]) -> None:
        print(f"msimd: built {self.name} for {', '.join(reversed(list(best_first)))}")


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:16]
