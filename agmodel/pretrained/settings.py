"""A pretrained model's own settings, and its entry in the registry."""

import re
from pathlib import Path
from typing import Any, cast

from pydantic import Field

from agmodel.config.heads import HeadsSettings
from agmodel.config.settings import MODELS, ModelKind, Settings

IMPORTED = "imported"  # the task of a model that is used as it was published


class PretrainedSettings(HeadsSettings):
    """The settings of a published model, and of the adapter that fine-tunes it."""

    unused = ("embedding", "hidden", "init_range", "made_up_rows")

    pretrained: str = ""
    """The model to fine-tune: a folder, or NAME or NAME@REVISION on Hugging Face."""
    source_language: str = ""
    """For a multilingual model, its code for the language that it reads, such as en or eng_Latn."""
    target_language: str = ""
    """For a multilingual model, its code for the language that it writes."""
    chat_template: bool = True
    """Put a language model's prompt in its chat template. Turn this off for a base model."""
    lora_rank: int = Field(default=16, ge=1, le=256)
    """The rank of the LoRA adapter that is trained beside each linear layer."""

    @property
    def languages(self) -> dict[str, str]:
        return self.model_dump(include={"source_language", "target_language"})


MODELS["pretrained"] = ModelKind(
    label="Pretrained",
    idea="A published model such as T5 or GPT-2, of which only a small adapter is trained.",
    settings=PretrainedSettings,
    network="agmodel.pretrained.auto_model:AutoModel",
    tokenizer="agmodel.pretrained.tokenizer:tokenizer_for",
    tokenizer_class="agmodel.pretrained.tokenizer:SubwordTokenizer",
    predictor="agmodel.pretrained.predictors:predictor_for",
    large=True,
    sampled_rows=40,
)


def import_settings(name: str, **changes: Any) -> PretrainedSettings:
    """Return the settings of a run that uses this model as it was published."""
    settings = Settings().changed(
        model="pretrained", pretrained=name, task=IMPORTED, guidance_weight=0, weights="none"
    )
    return cast(PretrainedSettings, settings.changed(**changes))


def folder_name(name: str) -> str:
    """Return a name for the folder of the run that imports this model."""
    title = Path(name.partition("@")[0]).name
    safe_title = re.sub(r"[^\w.-]+", "-", title)[:60].strip(".-")
    return safe_title or "imported"
