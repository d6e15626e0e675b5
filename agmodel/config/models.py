"""The built-in models: each one's own settings, and its entry in the registry."""

from typing import Literal, Self

from pydantic import Field, model_validator

from agmodel.config.heads import HeadsSettings
from agmodel.config.settings import MODELS, ModelKind, Settings, Supervision


class Seq2SeqSettings(Settings):
    """The settings of the paper's model."""

    cell: Literal["gru", "lstm"] = "gru"
    """The recurrent cell."""
    alignment: Literal["dot", "mlp", "full-focus"] = "mlp"
    """How source positions are scored."""
    placement: Literal["pre-rnn", "post-rnn"] = "pre-rnn"
    """Attend before or after the decoder's cell."""
    attention: Literal["soft", "gumbel", "oracle"] = "soft"
    """Attend by softmax, by a Gumbel sample, or as the guidance says."""
    gumbel_temperature: float = Field(default=1.0, gt=0)
    """The temperature of Gumbel-softmax."""
    forced_share: float = Field(default=0.0, ge=0, le=1)
    """Our addition: the share of training rows that attend as the guidance says."""
    state_swap: float = Field(default=0.0, ge=0, le=1)
    """Our addition: the probability, at each training step, that a forced row gets another row's
    state. With no forced share, this holds for every row."""

    @model_validator(mode="after")
    def _attention_fits(self) -> Self:
        if self.alignment == "full-focus" and self.placement == "post-rnn":
            raise ValueError("full focus gates the cell's input, so it needs pre-rnn placement")
        return self

    @property
    def supervision(self) -> Supervision:
        if self.attention == "oracle" or (self.attention == "gumbel" and not self.guidance_weight):
            return self.attention
        return "guided" if self.forced_share else super().supervision

    @property
    def share_following_guidance(self) -> float:
        return super().share_following_guidance or self.forced_share

    @property
    def condition(self) -> str:
        return f"{super().condition}-swap" if self.state_swap else super().condition

    @property
    def label(self) -> str:
        return super().label.replace("-swap", " + state swap (our addition)")


MODELS["seq2seq"] = ModelKind(
    label="The paper's model",
    idea="One recurrent network reads, and another attends and writes.",
    settings=Seq2SeqSettings,
    network="agmodel.models.seq2seq:Seq2Seq",
)


class TwoPartSettings(Settings):
    """The settings of the two-part model. Each switch takes one of its ideas away."""

    pointer: Literal["walker", "stack"] = "walker"
    """A recurrent network that moves step by step, or nested loops, which count exactly."""
    relative_moves: bool = True
    """Score positions by their offset from the current one."""
    content_gate: bool = True
    """Scale content scores by a gate that starts at zero."""
    embedding_values: bool = True
    """The writer reads plain embeddings, not encoder states."""
    state_reset: bool = True
    """The writer forgets its state whenever attention moves."""
    pointer_noise: float = Field(default=0.2, ge=0)
    """The deviation of the noise on the pointer's embeddings and states in training."""
    token_dropout: float = Field(default=0.0, ge=0, lt=1)
    """The probability that a source token is hidden from the pointer in training."""
    stutter_share: float = Field(default=0.25, ge=0, le=1)
    """The share of batches in which the pointer reads some of its inputs twice."""
    embedding_penalty: float = Field(default=0.001, ge=0)
    """The weight of the penalty on the size of embeddings."""

    @model_validator(mode="after")
    def _pointer_fits(self) -> Self:
        if self.pointer == "stack" and not (self.embedding_values and self.teacher_forcing == 1):
            raise ValueError("the stack pointer needs embedding values and full teacher forcing")
        return self


MODELS["two-part"] = ModelKind(
    label="Two-part",
    idea="One network looks, another writes.",
    settings=TwoPartSettings,
    network="agmodel.models.two_part:TwoPart",
    needs_guidance=True,
    limit="its writer sees one source token and no context, so it cannot learn outputs that "
    "depend on several. Try custom-transducer, whose writer sees context.",
)


class DropoutSettings(Settings):
    dropout: float = Field(default=0.25, ge=0, lt=1)
    """The share of embeddings and states that is zeroed in training."""


class BiLstmSettings(DropoutSettings):
    @model_validator(mode="after")
    def _both_directions_fit(self) -> Self:
        if self.hidden < 2:
            raise ValueError("a bidirectional encoder needs a hidden size of 2 or more")
        return self


MODELS["bilstm"] = ModelKind(
    label="BiLSTM",
    idea="It reads both ways, attends softly, and can copy.",
    settings=BiLstmSettings,
    network="agmodel.models.bilstm:BiLstm",
    copies=True,
)

MODELS["transducer"] = ModelKind(
    label="Transducer",
    idea="A pointer picks one token, and a writer copies it or writes another.",
    settings=BiLstmSettings,
    network="agmodel.models.transducer:Transducer",
    needs_guidance=True,
    copies=True,
)


class CoverageSettings(DropoutSettings):
    coverage: bool = True
    """Count the pointer's visits to each word. Without it, the model is a control."""
    output_memory: Literal["short", "full"] = "short"
    """Remember the last two outputs or, as a control, all of them."""


MODELS["coverage"] = ModelKind(
    label="Coverage",
    idea="A pointer keeps count of what it has read, and stops only when nothing is left.",
    settings=CoverageSettings,
    network="agmodel.models.coverage:CoverageModel",
    needs_guidance=True,
    copies=True,
)


class TransformerSettings(HeadsSettings, DropoutSettings):
    layers: int = Field(default=2, ge=1, le=24)
    """The number of layers in the encoder, and in the decoder."""
    heads: int = Field(default=4, ge=1, le=32)
    """The number of attention heads in each layer. It must divide the hidden size."""
    widening: int = Field(default=2, ge=1, le=8)
    """The width of the feed-forward blocks, as a multiple of the hidden size."""

    @model_validator(mode="after")
    def _heads_fit(self) -> Self:
        if self.hidden % self.heads:
            raise ValueError(f"{self.heads} heads do not divide a hidden size of {self.hidden}")
        self.guided_among(self.layers, self.heads)
        return self


MODELS["transformer"] = ModelKind(
    label="Transformer",
    idea="Layers of attention with several heads each, of which some can be guided.",
    settings=TransformerSettings,
    network="agmodel.models.transformer:Transformer",
)
