"""How a run names a pretrained model, and finding its files without the network."""

import hashlib
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from agmodel.errors import InputError

CONFIG = "config.json"
FILES = ["*.json", "*.model", "*.spm", "vocab.txt", "merges.txt", "model*.safetensors"]
NO_EXTRA = (
    "Pretrained models need the extra 'pretrained', which is not installed. In agmodel's folder, "
    'run: pip install ".[pretrained]"'
)


class Template(BaseModel):
    """The text around every prompt."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    before: str
    after: str
    trims: bool = False  # it takes the spaces off the prompt's ends


class PublishedModel(BaseModel):
    """One revision of a model, and how a run addresses it."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str  # on the Hub, or a folder's absolute path
    revision: str = Field(pattern=r"^[0-9a-f]{40}$")  # the Hub's commit, or a hash of the folder
    source_language: str = Field(default="", exclude_if=lambda code: not code)
    target_language: str = Field(default="", exclude_if=lambda code: not code)
    # What follows a prompt when a decoder-only model with no chat template is fine-tuned.
    prompt_end: str = Field(default="", exclude_if=lambda text: not text)
    uses_chat_template: bool = Field(default=True, exclude_if=lambda uses: uses)
    # The chat template as it was rendered for this run, since one may hold the day's date.
    chat: Template | None = Field(default=None, exclude_if=lambda chat: chat is None)

    @classmethod
    def of_folder(cls, folder: Path) -> "PublishedModel":
        """Return the model in this folder, with a hash of its files as the revision."""
        paths = sorted({path for pattern in FILES for path in folder.glob(pattern)})
        stamps = tuple((path, path.stat().st_mtime_ns) for path in paths if path.is_file())
        return cls(name=str(folder.resolve()), revision=_digest(stamps))

    @property
    def title(self) -> str:
        return Path(self.name).name

    def folder(self) -> Path:
        """Return where its files are. This never downloads, since a run may come from anyone."""
        check_extra()
        if Path(self.name).is_absolute():
            return self._own_folder()
        return self._cached_folder()

    def _own_folder(self) -> Path:
        path = Path(self.name)
        if not (path / CONFIG).is_file():
            raise InputError(f"This run needs the model in {path}, which is not there.")
        if PublishedModel.of_folder(path).revision != self.revision:
            raise InputError(f"The model in {path} has changed since this run was made.")
        return path

    def _cached_folder(self) -> Path:
        """Return the model's folder in the Hub's cache, or say how to download it."""
        from huggingface_hub import try_to_load_from_cache

        with plain_errors(self.name):
            config = try_to_load_from_cache(self.name, CONFIG, revision=self.revision)
        if isinstance(config, str) and any(Path(config).parent.glob("*.safetensors")):
            return Path(config).parent
        command = ["agmodel", "import", f"{self.name}@{self.revision}"]
        if self.target_language:
            command += ["--source-language", self.source_language]
            command += ["--target-language", self.target_language]
        raise InputError(
            f"This run needs {self.name}, which is not on this machine. Download it with: "
            + shlex.join(command)
        )


def has_extra() -> bool:
    """Return whether the libraries of the extra are installed."""
    try:
        return all(map(find_spec, ("transformers", "peft")))
    except ImportError:
        return False


def check_extra() -> None:
    if not has_extra():
        raise InputError(NO_EXTRA)


@contextmanager
def plain_errors(name: str) -> Iterator[None]:
    """Turn any error into an InputError. The libraries raise all types for unusable files."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise InputError(f"Cannot load {name}: {cause}") from error


@lru_cache(maxsize=16)
def _digest(stamps: tuple[tuple[Path, int], ...]) -> str:
    """Return a hash of the files. Their times of change only tell the cache when to hash anew."""
    whole = hashlib.sha256()
    for path, _ in stamps:
        with path.open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()[:40]
