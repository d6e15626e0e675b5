"""Uploaded files as a data folder, under names that are safe to write."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from agmodel.data.file_names import split_names
from agmodel.data.splits import NOT_DATA, TEXT_SUFFIXES, VALIDATION_NAMES
from agmodel.errors import InputError
from agmodel.messages import Message

File = tuple[str, bytes]  # the name that the user's machine gave, and the content
ZIP_START = b"PK\x03\x04"


@dataclass(frozen=True)
class Upload:
    """The files of one data set, as a visitor gave them."""

    name: str
    files: dict[str, File]  # by split

    @classmethod
    def of(cls, train: File, validation: File | None, tests: Sequence[File]) -> "Upload":
        """Return the upload of these files, in which each test is named after its file.

        The files are later read from a folder, where a file's name decides its split. So a test
        gets the prefix "test-" if its name is taken, or would be read as validation or as no data.
        """
        files = {"train": train}
        if validation:
            files["validation"] = validation
        names = split_names([PureWindowsPath(name) for name, _ in tests])
        for name, test in zip(names, tests, strict=True):
            split = _safe(name).lower()  # some file systems do not tell cases apart
            while split.startswith(NOT_DATA) or split in VALIDATION_NAMES or split in files:
                split = f"test-{split}"
            files[split] = test
        return cls(_safe(PureWindowsPath(train[0]).stem), files)

    def named(self, name: str) -> "Upload":
        return Upload(_safe(name), self.files)

    @property
    def digest(self) -> str:
        digest = hashlib.sha256()
        for split, (_, content) in self.files.items():
            digest.update(self._file_name(split).encode() + content)
        return digest.hexdigest()[:16]

    def write(self, parent: Path) -> Path:
        """Write the files into a new folder, and return it."""
        for own_name, content in self.files.values():
            if content.startswith(ZIP_START):
                raise InputError(
                    f"{own_name} is a zip file or a workbook. Unpack it, or save the sheet as CSV. "
                    "A run's zip file goes in under Your runs, with Import."
                )
        folder = parent / self.name
        folder.mkdir(parents=True)
        for split, (_, content) in self.files.items():
            (folder / self._file_name(split)).write_bytes(content)
        return folder

    def in_own_names(self, message: str) -> Message:
        """Return a message about one of the files, calling it what the user does."""
        first, *rest = Message(message).parts
        for split, (own_name, _) in self.files.items():
            written = self._file_name(split)
            if isinstance(first, str) and first.startswith(written):
                return Message(own_name + first.removeprefix(written), *rest)
        return Message(message)

    def _file_name(self, split: str) -> str:
        """Return the name to write. It keeps a suffix that decides the format."""
        suffix = PureWindowsPath(self.files[split][0]).suffix.lower()
        return split + (suffix if suffix in TEXT_SUFFIXES else ".txt")


def _safe(name: str) -> str:
    return re.sub(r"\W+", "-", name)[:40].strip("-") or "data"
