"""Getting the model that someone asked for by name. Nothing else in agmodel downloads."""

import io
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from agmodel import paths
from agmodel.errors import InputError
from agmodel.messages import Setting
from agmodel.pretrained.loading import (
    check_languages,
    checked_config,
    no_safetensors,
    render_chat_template,
)
from agmodel.pretrained.revision import CONFIG, FILES, PublishedModel, check_extra
from agmodel.pretrained.settings import PretrainedSettings
from agmodel.progress import Progress

EXAMPLE = "google-t5/t5-small"
CONVERTER = "SFconvertbot"  # the Hub's own account, which offers safetensors in a pull request


def fetch_for(settings: PretrainedSettings, progress: Progress) -> PublishedModel:
    """Return the model that a run starts from, with its languages and its chat template."""
    choices = settings.languages | {"uses_chat_template": settings.chat_template}
    published = fetch(settings.pretrained, progress).model_copy(update=choices)
    check_languages(published)
    return published.model_copy(update={"chat": render_chat_template(published)})


def fetch(wanted: str, progress: Progress) -> PublishedModel:
    """Return the model in a folder, or download NAME or NAME@REVISION from the Hub.

    `progress` counts megabytes.
    """
    check_extra()
    wanted = wanted.strip()
    if not wanted:
        example = Setting("pretrained", EXAMPLE)
        raise InputError("Name the pretrained model or its folder, as in ", example, ".")
    path = paths.expanded(wanted)
    if path.is_file():
        raise InputError(f"{path} is a file. Give the model's folder, which holds its {CONFIG}.")
    if path.is_dir() or path.is_absolute() or wanted.startswith("."):
        if not (path / CONFIG).is_file():
            raise InputError(f"{path} is not a model's folder: it has no {CONFIG}.")
        checked_config(path, wanted)
        return PublishedModel.of_folder(path)
    name, _, revision = wanted.partition("@")
    # The weights come only if the configuration shows that the model can be used.
    checked_config(_download(name, revision, [CONFIG], lambda *_: None), name)
    folder = _download(name, revision, [*FILES, "chat_template.jinja"], progress)
    if not any(folder.glob("*.safetensors")):
        raise no_safetensors(name, "" if paths.read_only() else _safetensors_revision(name))
    return PublishedModel(name=name, revision=folder.name)


def _download(name: str, revision: str, files: list[str], progress: Progress) -> Path:
    """Return the Hub's cache folder for a revision, after fetching these of its files."""
    from huggingface_hub import snapshot_download

    try:
        folder = snapshot_download(
            name,
            revision=revision or None,
            allow_patterns=files,
            ignore_patterns=["*/*"],
            local_files_only=paths.read_only(),
            tqdm_class=_reporting_to(progress),
        )
    except Exception as error:  # the HTTP client's errors share no base with the Hub's
        raise InputError(_download_failure(name[:100], revision, error)) from error
    return Path(folder)


def _safetensors_revision(name: str) -> str:
    """Return the revision that has the model's weights as safetensors, if one can be found."""
    from huggingface_hub import HfApi

    with suppress(Exception):  # as for a download
        offers = HfApi().get_repo_discussions(
            name, author=CONVERTER, discussion_type="pull_request", discussion_status="open"
        )
        return max(offers, key=lambda offer: offer.num).git_reference
    return ""


def _download_failure(name: str, revision: str, error: Exception) -> str:
    """Return a message that names the cause of a failed download."""
    from huggingface_hub import errors, is_offline_mode

    answers = (getattr(each, "response", None) for each in (error, error.__cause__))
    status = next((answer.status_code for answer in answers if answer is not None), None)
    if isinstance(error, errors.RevisionNotFoundError):
        return f"{name} has no revision '{revision[:100]}'. Give a branch, a commit or refs/pr/N."
    if isinstance(error, errors.GatedRepoError):
        return f"{name} is gated. Accept its terms on its page on the Hub, and run: hf auth login"
    if (
        isinstance(error, errors.HFValidationError | errors.RepositoryNotFoundError)
        or status == 404
    ):
        return (
            f"'{name}' is neither a folder nor a model that the Hugging Face Hub offers. "
            f"Check the name, such as {EXAMPLE}. A private model needs: hf auth login"
        )
    if status == 401:
        return "The Hugging Face Hub does not accept your token. Renew it with: hf auth login"
    if status == 403:
        return (
            f"Access to {name} is forbidden (403), by the Hugging Face Hub or by a proxy on the "
            "way. Check what your token may read, or give a folder that holds the model."
        )
    if status:
        return f"The Hugging Face Hub answered {status} when asked for {name}. Try again later."
    if paths.read_only():
        return f"{name} is not on this machine, and a read-only server downloads nothing."
    if is_offline_mode():
        return f"{name} is not on this machine, and HF_HUB_OFFLINE forbids a download."
    if isinstance(error, OSError) and error.errno and not isinstance(error, ConnectionError):
        return f"Cannot save {name}: {error}."
    return (
        f"{name} is not on this machine, and the Hugging Face Hub cannot be reached. Check the "
        "network, or give a folder that holds the model."
    )


def _reporting_to(progress: Progress) -> Any:
    """Return a class of progress bars for the Hub's client, which report and draw nothing."""
    from tqdm import tqdm

    lock = threading.Lock()
    reported = 0

    class Bar(tqdm):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"file": io.StringIO(), "disable": False})

        def update(self, n: float | None = 1) -> None:
            nonlocal reported
            super().update(n)
            done = int(self.n) // 10**6
            with lock:  # several bars count the same bytes, from several threads
                if self.unit == "B" and done > reported:
                    reported = done
                    progress(done, max(int(self.total or 0) // 10**6, done))

    return Bar
