"""A run as a zip file, and back."""

import io
import re
import shutil
import tempfile
import zipfile
import zlib
from pathlib import Path

from agmodel import paths, writer
from agmodel.errors import InputError
from agmodel.runs import folder as files
from agmodel.runs.manage import NAME, check_writable, new_folder
from agmodel.runs.run import Run

MAX_UNPACKED_BYTES = 4 * 2**30
SPLIT = re.compile(rf"{files.DATA}/[^/\\:]+\.jsonl")


def as_zip(folder: Path) -> bytes:
    """Return a run's own files as a zip file, without any link that leads out of its folder."""
    home = files.home(folder)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in files.own_files(home):
            if path.resolve().is_relative_to(folder.resolve()):
                archive.write(path, folder.name / path.relative_to(home))
    return buffer.getvalue()


def from_zip(content: bytes) -> Path:
    """Add the run to the user's, under a free name, once it has proved whole."""
    check_writable()
    paths.user_runs().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=paths.user_runs()) as scratch:
        try:
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                unpacked = _unpack(archive, Path(scratch))
        except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
            raise InputError(f"This zip file cannot be read: {error}.") from None
        Run.open(unpacked).verify()
        folder = new_folder(unpacked.name)
        # run.json moves last, since it is what makes a folder a run.
        for path in sorted(unpacked.iterdir(), key=lambda path: path.name == files.RECORD):
            writer.replace(path, folder / path.name)
    return folder


def _unpack(archive: zipfile.ZipFile, parent: Path) -> Path:
    """Unpack a run's own files alone, so that no name in the archive decides where one goes."""
    records = [name for name in archive.namelist() if name.split("/")[-1] == files.RECORD]
    if len(records) != 1:
        raise InputError(f"A zip file must hold one run, and this holds {len(records)}.")
    if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise InputError(f"Unpacked, this is over the limit of {MAX_UNPACKED_BYTES // 2**30} GB.")
    prefix = records[0].removesuffix(files.RECORD)
    name = Path(prefix).name
    folder = parent / (name if NAME.fullmatch(name) else "imported")
    for entry in archive.namelist():
        inner = entry.removeprefix(prefix)
        if inner in files.FILES or SPLIT.fullmatch(inner):
            (folder / inner).parent.mkdir(parents=True, exist_ok=True)
            with archive.open(entry) as packed, (folder / inner).open("wb") as file:
                shutil.copyfileobj(packed, file)
    return folder
