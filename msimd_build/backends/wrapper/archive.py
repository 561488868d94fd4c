"""A wheel, unpacked to be added to and packed again. The same files always give the same bytes."""

import base64
import csv
import hashlib
import io
import os
import re
import stat
import time
import zipfile
from collections.abc import Mapping
from pathlib import Path

from msimd_build.backends.wrapper.tags import Tag
from msimd_build.build.delivery import replacing
from msimd_build.errors import error

_FIRST_ZIP_DATE = 315532800  # 1980
_LIBRARY_DATA = re.compile(r"^[^/]+\.data/(purelib|platlib)/")
_UNIX = 3


class UnpackedWheel:
    def __init__(self, path: Path, root: Path) -> None:
        """All importable files go to the top, so that each loader lands beside its package's other files."""
        self.root = root
        self._prefix, *tag = path.stem.rsplit("-", 3)
        self.distribution, self.tag = re.sub(r"\W", "_", self._prefix.partition("-")[0]), Tag(*tag)
        with zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                if not member.is_dir():
                    member.filename = _LIBRARY_DATA.sub("", member.filename)
                    is_executable = member.external_attr >> 16 & stat.S_IXUSR
                    Path(archive.extract(member, root)).chmod(0o755 if is_executable else 0o644)
        (self._metadata,) = root.glob("*.dist-info")

    @property
    def files(self) -> list[Path]:
        return sorted(path for path in self.root.rglob("*") if path.is_file())

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def add_entry_points(self, lines: Mapping[str, str]) -> None:
        """A line for each group that the wheel does not have yet."""
        file = self._metadata / "entry_points.txt"
        text = file.read_text("utf-8") if file.exists() else ""
        groups = (f"[{group}]\n{line}\n" for group, line in lines.items() if f"[{group}]" not in text.split())
        file.write_bytes("\n".join([*([f"{text.rstrip()}\n"] if text.strip() else []), *groups]).encode())

    def pack(self, folder: Path, tag: Tag) -> str:
        """Returns the name of the new wheel."""
        self._retag(tag)
        record = self._metadata / "RECORD"
        files = sorted((path for path in self.files if path != record), key=self._position)
        rows = io.StringIO()
        table = csv.writer(rows, lineterminator="\n")
        name = f"{self._prefix}-{tag}.whl"
        with replacing(folder / name) as temporary, zipfile.ZipFile(temporary, "w") as archive:
            for path in files:
                content = path.read_bytes()
                archive.writestr(self._member(path, bool(path.stat().st_mode & stat.S_IXUSR)), content)
                digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
                table.writerow([self.name_of(path), f"sha256={digest}", len(content)])
            table.writerow([self.name_of(record), "", ""])
            archive.writestr(self._member(record, False), rows.getvalue())
        return name

    def _position(self, path: Path) -> tuple[bool, str]:
        """The wheel format recommends that the metadata come last."""
        return path.is_relative_to(self._metadata), self.name_of(path)

    def _member(self, path: Path, is_executable: bool) -> zipfile.ZipInfo:
        member = zipfile.ZipInfo(self.name_of(path), time.gmtime(timestamp())[:6])
        member.create_system, member.compress_type = _UNIX, zipfile.ZIP_DEFLATED
        member.external_attr = (stat.S_IFREG | (0o755 if is_executable else 0o644)) << 16
        return member

    def _retag(self, tag: Tag) -> None:
        file = self._metadata / "WHEEL"
        lines = file.read_text("utf-8").splitlines()
        kept = [line for line in lines if line and not line.lower().startswith(("tag:", "root-is-purelib:"))]
        stated = [*kept, "Root-Is-Purelib: false", *(f"Tag: {each}" for each in tag.expanded())]
        file.write_bytes("".join(f"{line}\n" for line in stated).encode())


def timestamp() -> int:
    """The date of every file that we pack."""
    stated = os.environ.get("SOURCE_DATE_EPOCH", "").strip() or "0"
    if not stated.isdecimal():
        raise error(f"SOURCE_DATE_EPOCH is {stated!r}", "give a whole number of seconds since 1970")
    return max(int(stated), _FIRST_ZIP_DATE)
