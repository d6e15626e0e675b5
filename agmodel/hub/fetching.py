"""Getting the model that someone asked for by name. Nothing else in agmodel downloads."""

import io
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from agmodel import places
from agmodel.config.pretrained import PretrainedSettings
from agmodel.errors import InputError
from agmodel.hub.loading import check_languages, checked_config
from agmodel.hub.origin import CONFIG, FILES, Origin, check_extra

EXAMPLE = "google-t5/t5-small"
Progress = Callable[[int, int], None]  # megabytes done, and the total


def fetch_for(settings: PretrainedSettings, progress: Progress) -> Origin:
    """The model that a run starts from."""
    origin = fetch(settings.pretrained, progress).model_copy(update=settings.languages)
    check_languages(origin)
    return origin


def fetch(wanted: str, progress: Progress) -> Origin:
    """A folder, a name on the Hub, or NAME@REVISION. Weights come only if the model can be used."""
    check_extra()
    if not (wanted := wanted.strip()):
        raise InputError(f"Name the pretrained model or its folder, as in --pretrained {EXAMPLE}.")
    path = Path(wanted).expanduser()
    if path.is_file():
        raise InputError(f"{path} is a file. Give the model's folder, which holds its {CONFIG}.")
    if path.is_dir() or path.is_absolute() or wanted.startswith("."):
        if not (path / CONFIG).is_file():
            raise InputError(f"{path} is not a model's folder: it has no {CONFIG}.")
        checked_config(path, wanted)
        return Origin.of_folder(path)
    name, _, revision = wanted.partition("@")
    checked_config(_download(name, revision, [CONFIG], lambda *_: None), name)
    folder = _download(name, revision, FILES, progress)
    if not any(folder.glob("*.safetensors")):
        raise InputError(f"{name} has no safetensors weights, and no other kind is loaded.")
    return Origin(name=name, revision=folder.name)


def _download(name: str, revision: str, files: list[str], progress: Progress) -> Path:
    from huggingface_hub import snapshot_download

    try:
        folder = snapshot_download(
            name,
            revision=revision or None,
            allow_patterns=files,
            ignore_patterns=["*/*"],
            local_files_only=places.read_only(),
            tqdm_class=_reporting_to(progress),
        )
    except Exception as error:  # the HTTP client's errors share no base with the Hub's
        raise InputError(_why_not(f"{name}@{revision}".rstrip("@"), error)) from error
    return Path(folder)


def _why_not(name: str, error: Exception) -> str:
    from huggingface_hub.errors import HFValidationError

    response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
    if isinstance(error, HFValidationError) or getattr(response, "status_code", 0) in range(
        401, 405
    ):
        return (
            f"'{name[:100]}' is neither a folder nor a model that the Hugging Face Hub offers. "
            f"Check the name, such as {EXAMPLE}. A private model needs: hf auth login"
        )
    if places.read_only():
        return f"{name} is not on this machine, and a read-only server downloads nothing."
    if (isinstance(error, OSError) and error.filename) or getattr(error, "errno", None):
        return f"Cannot save {name}: {error}."
    return (
        f"{name} is not on this machine, and the Hugging Face Hub cannot be reached. Check the "
        "network, or give a folder that holds the model."
    )


def _reporting_to(progress: Progress) -> Any:
    """A progress bar's class, as the Hub's client takes it."""
    from tqdm import tqdm

    in_turn, reported = threading.Lock(), [0]

    class Bar(tqdm):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"file": io.StringIO(), "disable": False})

        def update(self, n: float | None = 1) -> None:
            super().update(n)
            done = int(self.n) // 10**6
            with in_turn:  # several bars count the same bytes, from several threads
                if self.unit == "B" and done > reported[0]:
                    reported[0] = done
                    progress(done, max(int(self.total or 0) // 10**6, done))

    return Bar
