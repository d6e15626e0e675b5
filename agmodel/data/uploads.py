"""Uploaded files as a data folder, under names that are safe to write."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from agmodel.data.corpus import NOT_DATA
from agmodel.errors import InputError

File = tuple[str, bytes]  # the name that the user's machine gave, and the content


@dataclass(frozen=True)
class Upload:
    name: str
    files: dict[str, File]  # by the name to write

    @classmethod
    def of(cls, train: File, validation: File | None, tests: Sequence[File]) -> "Upload":
        files = {"train.tsv": train} | ({"validation.tsv": validation} if validation else {})
        for test in tests:
            stem = _safe_stem(test[0]).lower()  # some file systems do not tell cases apart
            while stem.startswith(NOT_DATA) or stem == "validation" or f"{stem}.tsv" in files:
                stem = f"test-{stem}"
            files[f"{stem}.tsv"] = test
        return cls(_safe_stem(train[0]), files)

    def named(self, name: str) -> "Upload":
        return Upload(_safe(name), self.files)

    @property
    def digest(self) -> str:
        digest = hashlib.sha256()
        for name, (_, content) in self.files.items():
            digest.update(name.encode() + content)
        return digest.hexdigest()[:16]

    def write(self, parent: Path) -> Path:
        for own, content in self.files.values():
            if content.startswith(b"PK\x03\x04"):
                raise InputError(
                    f"{own} is a zip file or a workbook. Unpack it, or save the sheet as CSV. "
                    "A run's zip file goes in under Your runs, with Import."
                )
        folder = parent / self.name
        folder.mkdir(parents=True)
        for name, (_, content) in self.files.items():
            (folder / name).write_bytes(content)
        return folder

    def in_own_names(self, message: str) -> str:
        """A message about one of the files, calling it what the user does."""
        for name, (own, _) in self.files.items():
            if message.startswith(name):
                return own + message.removeprefix(name)
        return message


def _safe_stem(name: str) -> str:
    return _safe(PureWindowsPath(name).stem)


def _safe(name: str) -> str:
    return re.sub(r"\W+", "-", name)[:40].strip("-") or "data"
