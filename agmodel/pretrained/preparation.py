"""The tokenizer of a run that fine-tunes a pretrained model."""

from agmodel.errors import InputError
from agmodel.pretrained.download import Progress, fetch_for
from agmodel.pretrained.pieces import pieces_of
from agmodel.pretrained.settings import PretrainedSettings
from agmodel.pretrained.tokenizer import SubwordTokenizer
from agmodel.tasks.base import Task


def tokenizer_for(settings: PretrainedSettings, task: Task, progress: Progress) -> SubwordTokenizer:
    if task.generated:
        raise InputError(
            f"A pretrained model trains on files. Write them with: agmodel data {settings.task} "
            "--out DIR, and train custom-pretrained with --data DIR."
        )
    published = fetch_for(settings, progress)
    if pieces_of(published).decoder_only:
        published = published.model_copy(update={"prompt_end": "\n"})
    return SubwordTokenizer(**task.tokenizer.model_dump(), pretrained=published)
