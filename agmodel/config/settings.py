"""The settings of a run."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from agmodel.errors import InputError, first_problem, unknown

Condition = Literal["baseline", "guided", "gumbel", "oracle-trained", "two-part"]


class Settings(BaseModel):
    """All that decides a run. The same settings and data give the same weights."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    task: str = "custom"
    """The task that makes the data and judges outputs."""
    data_seed: int = Field(default=1, ge=0)
    """Which sample of a built-in task's data to generate."""
    bits: int = Field(default=3, ge=2, le=8)
    """Lookup: the length of the bit strings."""
    tables: int = Field(default=8, ge=4, le=32)
    """Lookup: the number of tables. The last two are only ever trained alone."""
    depth: int = Field(default=2, ge=2, le=6)
    """Lookup: the most tables in a training row."""
    train_rows: int | None = Field(default=None, ge=1)
    """Train on this many rows only, drawn by the data seed."""

    guidance: Literal["given", "diagonal", "align"] = "given"
    """Take the data's guidance, draw a diagonal, or learn alignments from the training pairs."""
    guidance_share: float = Field(default=1.0, ge=0, le=1)
    """The share of training rows that keep their guidance."""
    guidance_noise: float = Field(default=0.0, ge=0, le=1)
    """The chance that a guided training step points to a random position."""

    model: Literal["seq2seq", "two-part"] = "seq2seq"
    """The paper's model, or separate networks for where to look and what to write."""
    embedding: int = Field(default=32, ge=1, le=4096)
    """The width of the source embeddings."""
    hidden: int = Field(default=128, ge=1, le=4096)
    """The width of the recurrent states."""
    stop_token: bool = True
    """Learn when to stop. Without it, the model must be told how much to write."""
    init_range: float | None = Field(default=None, gt=0, le=10)
    """Draw all weights from plus or minus this, in place of torch's defaults."""

    cell: Literal["gru", "lstm"] = "gru"
    """Seq2seq: the recurrent cell."""
    alignment: Literal["dot", "mlp", "full-focus"] = "mlp"
    """Seq2seq: how source positions are scored."""
    placement: Literal["pre-rnn", "post-rnn"] = "pre-rnn"
    """Seq2seq: attend before or after the decoder's cell."""
    attention: Literal["soft", "gumbel", "oracle"] = "soft"
    """Seq2seq: attend by softmax, by a Gumbel sample, or as the guidance says."""
    gumbel_temperature: float = Field(default=1.0, gt=0)
    """Seq2seq: the temperature of Gumbel-softmax."""

    relative_moves: bool = True
    """Two-part: score positions by their offset from the current one."""
    content_gate: bool = True
    """Two-part: scale content scores by a gate that starts at zero."""
    embedding_values: bool = True
    """Two-part: the writer reads plain embeddings, not encoder states."""
    state_reset: bool = True
    """Two-part: the writer forgets its state whenever attention moves."""
    pointer_noise: float = Field(default=0.2, ge=0)
    """Two-part: the deviation of the noise on the pointer's embeddings and states in training."""
    token_dropout: float = Field(default=0.0, ge=0, lt=1)
    """Two-part: the chance that a source token is hidden from the pointer in training."""
    stutter_share: float = Field(default=0.25, ge=0, le=1)
    """Two-part: the share of batches in which the pointer reads some of its inputs twice."""
    embedding_penalty: float = Field(default=0.001, ge=0)
    """Two-part: the weight of the penalty on the size of embeddings."""

    seed: int = Field(default=1, ge=0, lt=2**32)
    """Seeds the weights, the order of the rows and all noise."""
    steps: int = Field(default=2000, ge=1)
    """The number of updates, unless epochs is set."""
    epochs: int | None = Field(default=None, ge=1)
    """The number of passes over the training rows."""
    batch_size: int = Field(default=32, ge=1)
    """Rows an update."""
    batch_by_length: bool = True
    """Put rows of like length together, so that little time goes into padding."""
    learning_rate: float = Field(default=0.001, gt=0)
    """Adam's learning rate."""
    cooldown: float = Field(default=0.0, ge=0, le=1)
    """The last share of training, over which the learning rate falls to zero."""
    weight_decay: float = Field(default=0.0, ge=0)
    """Decoupled weight decay, as in AdamW."""
    clip_norm: float = Field(default=5.0, gt=0)
    """The largest gradient norm."""
    teacher_forcing: float = Field(default=1.0, ge=0, le=1)
    """The share of batches in which the decoder is fed the target, not its own output."""
    task_weight: float = Field(default=1.0, ge=0)
    """The weight of the task loss."""
    guidance_weight: float = Field(default=1.0, ge=0)
    """The weight of the guidance loss; 0 makes a baseline."""
    threads: int = Field(default=1, ge=1, le=256)
    """CPU threads. Sums are ordered by thread, so the count is part of repeating a run."""

    evaluations: int = Field(default=10, ge=1, le=1000)
    """How often to score every split, record attention and save."""
    probe_up_to: int = Field(default=20, ge=0, le=1000)
    """At the end, record accuracy by length up to this length."""
    weights: Literal["float32", "float16", "none"] = "float32"
    """How the chosen checkpoint is kept."""

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.alignment == "full-focus" and self.placement == "post-rnn":
            raise ValueError("full focus gates the cell's input, so it needs pre-rnn placement")
        if self.model == "two-part" and (self.attention != "soft" or not self.guidance_weight):
            raise ValueError("the two-part model needs soft attention and a guidance weight")
        if 2**self.bits * self.tables**self.depth > 500_000:
            raise ValueError("these bits, tables and depth make over 500,000 lookup rows")
        return self

    @property
    def condition(self) -> Condition:
        if self.model == "two-part":
            return "two-part"
        if self.attention == "oracle":
            return "oracle-trained"
        if self.guidance_weight:
            return "guided"
        return "gumbel" if self.attention == "gumbel" else "baseline"

    @property
    def headline_measure(self) -> str:
        return "sequence_accuracy" if self.stop_token else "length_given_accuracy"

    def changed(self, **changes: Any) -> "Settings":
        """A validated copy. Asking for steps drops the epochs that would overrule them."""
        for name in changes:
            if name not in Settings.model_fields:
                raise unknown("setting", name, Settings.model_fields)
        if "steps" in changes:
            changes = {"epochs": None} | changes
        try:
            return Settings(**self.model_dump() | changes)
        except ValidationError as error:
            raise InputError(f"Bad setting: {first_problem(error)}.") from None
