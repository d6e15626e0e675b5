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


class PublishedModel(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str  # on the Hub, or a folder's absolute path
    revision: str = Field(pattern=r"^[0-9a-f]{40}$")  # the Hub's commit, or a hash of the folder
    source_language: str = Field(default="", exclude_if=lambda code: not code)
    target_language: str = Field(default="", exclude_if=lambda code: not code)
    # What follows a prompt when a decoder-only model with no chat template is fine-tuned.
    prompt_end: str = Field(default="", exclude_if=lambda text: not text)

    @classmethod
    def of_folder(cls, folder: Path) -> "PublishedModel":
        paths = sorted({path for pattern in FILES for path in folder.glob(pattern)})
        stamps = tuple((path, path.stat().st_mtime_ns) for path in paths if path.is_file())
        return cls(name=str(folder.resolve()), revision=_digest(stamps))

    @property
    def title(self) -> str:
        return Path(self.name).name

    def folder(self) -> Path:
        """Where its files are. This never downloads, since a run may come from anyone."""
        check_extra()
        if (path := Path(self.name)).is_absolute():
            if not (path / CONFIG).is_file():
                raise InputError(f"This run needs the model in {path}, which is not there.")
            if PublishedModel.of_folder(path).revision != self.revision:
                raise InputError(f"The model in {path} has changed since this run was made.")
            return path
        from huggingface_hub import try_to_load_from_cache

        with plain_errors(self.name):
            config = try_to_load_from_cache(self.name, CONFIG, revision=self.revision)
        if not isinstance(config, str) or not any(Path(config).parent.glob("*.safetensors")):
            command = ["agmodel", "import", f"{self.name}@{self.revision}"]
            if self.target_language:
                command += ["--source-language", self.source_language]
                command += ["--target-language", self.target_language]
            raise InputError(
                f"This run needs {self.name}, which is not on this machine. Download it with: "
                + shlex.join(command)
            )
        return Path(config).parent


def has_extra() -> bool:
    try:
        return all(map(find_spec, ("transformers", "peft")))
    except ImportError:
        return False


def check_extra() -> None:
    if not has_extra():
        raise InputError(NO_EXTRA)


@contextmanager
def plain_errors(name: str) -> Iterator[None]:
    """The libraries raise errors of every type for files that they cannot use."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise InputError(f"Cannot load {name}: {cause}") from error


@lru_cache(maxsize=16)
def _digest(stamps: tuple[tuple[Path, int], ...]) -> str:
    whole = hashlib.sha256()
    for path, _ in stamps:
        with path.open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()[:40]
