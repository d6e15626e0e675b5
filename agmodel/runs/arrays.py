"""Arrays with a JSON index, as a compressed .npz file. Nothing in it is pickled."""

import io
import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from agmodel import writer
from agmodel.runs import disk

MAX_UNPACKED_BYTES = 2**30
FAULTS = ValueError, LookupError, TypeError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error


def write_arrays(path: Path, index: object, **arrays: Any) -> None:
    """Write the arrays, with an index of anything that JSON can hold."""
    text = json.dumps(index, separators=(",", ":")).encode()
    packed = io.BytesIO()
    np.savez_compressed(packed, index=np.frombuffer(text, np.uint8), **arrays)
    writer.write(path, packed.getvalue())


@contextmanager
def opened_arrays(path: Path) -> Iterator[tuple[Any, Any]]:
    """Yield the index and the arrays. Whatever does not fit while they are read is damage."""
    content = disk.read(path)
    try:
        with np.lib.npyio.NpzFile(io.BytesIO(content), allow_pickle=False) as arrays:
            members = zipfile.ZipFile(io.BytesIO(content)).infolist()
            if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
                raise ValueError("it is far too large")
            yield json.loads(arrays["index"].tobytes()), arrays
    except FAULTS as error:
        raise disk.damaged(path, error) from None
