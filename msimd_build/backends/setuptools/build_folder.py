"""Our files in setuptools' build folder. That outlives a build, and a later wheel takes all that is in it."""

import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

_RECORD = "msimd-products-v1.txt"


class BuildFolder:
    def __init__(self, build_ext: Any) -> None:
        self.root = Path(build_ext.build_lib)
        self._record = Path(build_ext.build_temp, _RECORD)
        self._build_py = build_ext.get_finalized_command("build_py")

    @property
    def products(self) -> list[Path]:
        """Those of the latest build, which may have been another process's."""
        recorded = map(Path, self._record.read_text("utf-8").splitlines() if self._record.exists() else ())
        return [path for path in dict.fromkeys(recorded) if path.is_relative_to(self.root) and path.exists()]

    def record(self, products: Iterable[Path]) -> None:
        self._record.parent.mkdir(parents=True, exist_ok=True)
        with self._record.open("a", encoding="utf-8") as file:
            file.writelines(f"{path}\n" for path in products)

    def remove_products(self) -> None:
        for path in self.products:
            is_own_stub = path.suffix == ".pyi" and self.source_of(path).exists()  # build_py has put it over ours
            if path.suffix == ".py" and self.source_of(path).exists():  # Ours has taken the place of build_py's copy.
                shutil.copy2(self.source_of(path), path)
            elif not is_own_stub:
                path.unlink()
        self._record.unlink(missing_ok=True)

    def source_of(self, file: Path) -> Path:
        """The same place in the source tree."""
        return Path(self._build_py.get_package_dir(".".join(file.parent.relative_to(self.root).parts)), file.name)
