"""A pretrained model's own settings, and its entry in the registry."""

from pydantic import Field

from agmodel.config.heads import HeadsSettings
from agmodel.config.settings import MODELS, ModelKind


class PretrainedSettings(HeadsSettings):
    unused = ("embedding", "hidden", "init_range", "made_up_rows")

    pretrained: str = ""
    """The encoder-decoder to fine-tune: a folder, or NAME or NAME@REVISION on Hugging Face."""
    source_language: str = ""
    """For a multilingual model, its code for the language that it reads, such as en or eng_Latn."""
    target_language: str = ""
    """For a multilingual model, its code for the language that it writes."""
    lora_rank: int = Field(default=16, ge=1, le=256)
    """The rank of the LoRA adapter that is trained beside each linear layer."""

    @property
    def languages(self) -> dict[str, str]:
        return self.model_dump(include={"source_language", "target_language"})


MODELS["pretrained"] = ModelKind(
    label="Pretrained",
    idea="A published encoder-decoder, of which only a small adapter is trained.",
    settings=PretrainedSettings,
    network="agmodel.pretrained.model:Pretrained",
    pretrained=True,
    sampled_rows=40,
)
