"""Reading one of a run's files, and the error for one that is damaged."""

from pathlib import Path

from pydantic import ValidationError

from agmodel.errors import InputError, first_problem, run_name

MAX_BYTES = 4 * 2**30  # a data file of 200 MB grows many times over as rows with links


def read(path: Path) -> bytes:
    """Return a file's content. One that is missing or far too large counts as damage."""
    try:
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            raise damaged(path, "it is missing, or far too large")
        return path.read_bytes()
    except OSError as error:
        raise damaged(path, error) from None


def damaged(path: Path, cause: object) -> InputError:
    """Return the error for a run's file that cannot be used."""
    reason = first_problem(cause) if isinstance(cause, ValidationError) else cause
    return InputError(f"The run {run_name(path.parent)} is damaged. {path.name}: {reason}")
