"""The settings that all runs have, and the registries by which models and tasks add their own."""

import warnings
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, SerializeAsAny, ValidationError, model_validator
from pydantic.fields import FieldInfo

from agmodel.config.reading import ReadOptions
from agmodel.errors import InputError, first_problem, unknown

PAPERS_MODEL = "seq2seq"
MOST_STEPS = 10**9

Supervision = Literal["none", "guided", "gumbel", "oracle"]
SUPERVISIONS: dict[Supervision, str] = {
    "none": "baseline",
    "guided": "guided",
    "gumbel": "gumbel",
    "oracle": "oracle-trained",
}


@dataclass(frozen=True)
class ModelKind:
    """What can be known of a model without loading torch."""

    label: str
    idea: str  # one sentence for a page
    settings: "type[Settings]"
    network: str  # "module:Class", imported when a model is built
    needs_guidance: bool = False  # training follows the guidance, so it has no baseline
    copies: bool = False  # it can write a source token, even one that training never saw
    limit: str = ""  # why it may not fit even its training rows, and what to try then
    tokenizer: str = ""  # "module:function", for a model whose tokens are not its files'
    tokenizer_class: str = "agmodel.data.tokenizer:Tokenizer"  # of what that function returns
    predictor: str = "agmodel.inference.predictor:Predictor"  # or a function that returns one
    large: bool = False  # it has many weights that no setting sizes, and no run holds
    sampled_rows: int = 200  # decoded for a curve or a repair; fewer if decoding is slow

    @property
    def applying(self) -> set[str]:
        """The names of the settings that apply to this model."""
        return self.settings.model_fields.keys() - self.settings.unused


MODELS: dict[str, ModelKind] = {}
TASK_SETTINGS: "dict[str, type[Settings]]" = {}  # of the tasks that add some


class Settings(ReadOptions):
    """All that decides a run. The same settings and data give the same weights."""

    unused: ClassVar[tuple[str, ...]] = ()  # the common settings that a model has no use for

    task: str = "custom"
    """The task that makes the data and judges outputs."""
    data_seed: int = Field(default=1, ge=0)
    """Which sample of a built-in task's data to generate. It also seeds learned links."""
    train_rows: int | None = Field(default=None, ge=1)
    """Train on this many rows only, drawn by the data seed."""

    guidance: Literal["given", "auto", "learn", "diagonal"] = "given"
    """The data's links (given), learned ones (learn), the first if there are any and else the
    second (auto), or a diagonal."""
    guidance_share: float = Field(default=1.0, ge=0, le=1)
    """The share of training rows that keep their guidance."""
    guidance_noise: float = Field(default=0.0, ge=0, le=1)
    """The probability that a guided training step points to a random position."""

    model: str = PAPERS_MODEL
    """The architecture. It decides which further settings apply."""
    embedding: int = Field(default=32, ge=1, le=4096)
    """The width of the source embeddings."""
    hidden: int = Field(default=128, ge=1, le=4096)
    """The width of the recurrent states."""
    stop_token: bool = True
    """Learn when to stop. Without it, the model must be told how much to write."""
    init_range: float | None = Field(default=None, gt=0, le=10)
    """Draw all weights from plus or minus this, in place of torch's defaults."""

    seed: int = Field(default=1, ge=0, lt=2**32)
    """Seeds the weights, the order of the rows and all noise."""
    steps: int = Field(default=2000, ge=1, le=MOST_STEPS)
    """The number of updates, unless epochs is set."""
    epochs: int | None = Field(default=None, ge=1, le=MOST_STEPS)
    """The number of passes over the training rows."""
    auto_steps: bool = False
    """Fit the updates to the data, and stop when validation stalls. Steps or epochs overrule it."""
    auto_epochs: int = Field(default=2000, ge=1, le=MOST_STEPS)
    """With auto steps, the most passes are this number over the root of the training rows."""
    fewest_epochs: int = Field(default=0, ge=0, le=1000)
    """With auto steps, the fewest passes over the training rows, or over 10,000 of them."""
    batch_size: int = Field(default=32, ge=1)
    """The number of rows in each update."""
    batch_by_length: bool = True
    """Put rows of like length together, so that little time goes into padding."""
    learning_rate: float = Field(default=0.001, gt=0)
    """Adam's learning rate."""
    beta2: float = Field(default=0.999, ge=0, lt=1)
    """How much of its average of squared gradients Adam keeps at each update."""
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
    label_smoothing: float = Field(default=0.0, ge=0, lt=1)
    """The share of each target, and of its guidance, that is spread over all other choices."""
    made_up_rows: int | Literal["auto"] = 0
    """Train as if on this many more rows, made by swapping letters that the guidance copies. auto
    is 1,500, or none if a letter's neighbours decide how it is written."""
    distinct_rows: bool = False
    """Train on each row once an epoch, however often the data repeats it."""
    word_dropout: float = Field(default=0.0, ge=0, le=0.5)
    """The probability that a source word becomes unknown in training. A copied word does so
    twice as often, and more often still if it is rare."""
    average_weights: bool = False
    """Score and keep a running average of the weights."""
    threads: int = Field(default=1, ge=1, le=256)
    """CPU threads. Sums are ordered by thread, so the count is part of repeating a run."""

    evaluations: int = Field(default=10, ge=1, le=1000)
    """How often to score every split, record attention and save."""
    choose_after: float = Field(default=0.0, ge=0, le=1)
    """The share of training that must be done before validation may choose a checkpoint."""
    validation_rows: int = Field(default=200, ge=1)
    """The most validation rows on which the checkpoint is chosen."""
    probe_up_to: int = Field(default=20, ge=0, le=1000)
    """At the end, record accuracy by length up to this length."""
    weights: Literal["float32", "float16", "none"] = "float32"
    """How the chosen checkpoint is kept."""
    keep_data: bool = True
    """Keep the rows in the run folder. Without them a run can be shared where its data cannot."""
    keep_examples: bool = False
    """Without the rows, still keep the few on which attention is recorded. For public data."""

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.kind.needs_guidance and not self.guidance_weight:
            raise ValueError(f"the {self.model} model needs a guidance weight")
        if self.made_up_rows != "auto" and not 0 <= self.made_up_rows <= 10**9:
            raise ValueError("made_up_rows must be auto, or from 0 to a billion")
        return self

    @property
    def kind(self) -> ModelKind:
        """The model's entry in the registry."""
        return model_kind(self.model)

    @property
    def supervision(self) -> Supervision:
        """How training treats the model's attention."""
        return "guided" if self.guidance_weight else "none"

    @property
    def follows_guidance(self) -> bool:
        """Whether training gives the model its attention."""
        return self.kind.needs_guidance or self.supervision == "oracle"

    @property
    def share_following_guidance(self) -> float:
        """The share of training rows whose attention is given to the model."""
        return float(self.follows_guidance)

    @property
    def condition(self) -> str:
        """Model and supervision in one name, such as guided, two-part or bilstm-guided."""
        if self.model == PAPERS_MODEL:
            return SUPERVISIONS[self.supervision]
        if self.kind.needs_guidance or self.supervision == "none":
            return self.model
        return f"{self.model}-{SUPERVISIONS[self.supervision]}"

    @property
    def label(self) -> str:
        """The condition as pages show it."""
        if self.model == PAPERS_MODEL:
            return self.condition.capitalize()
        ending = self.condition.removeprefix(self.model)  # such as -guided
        return self.kind.label + ending.replace("-", ", ", 1)

    def watched_rows(self, split: str) -> int:
        """Return the most rows of a split that are scored for its learning curve."""
        return self.validation_rows if split == "validation" else self.kind.sampled_rows

    def changed(self, **changes: Any) -> "Settings":
        """Return a validated copy with these changes.

        Giving steps clears epochs, unless that is given too. Giving either turns auto_steps off.
        """
        _check_names(changes, changes.get("model", self.model), changes.get("task", self.task))
        if "steps" in changes:
            changes = {"epochs": None} | changes
        if changes.get("steps") or changes.get("epochs"):
            changes = changes | {"auto_steps": False}
        try:
            return applicable(self.model_dump() | changes)
        except ValidationError as error:
            raise InputError(f"Bad setting: {first_problem(error)}.") from None

    def differences(self, other: "Settings") -> dict[str, Any]:
        """Return this object's values of the settings in which the two differ.

        A setting that only one of them has is left out.
        """
        theirs = dict(other)
        return {name: value for name, value in self if name in theirs and theirs[name] != value}


def model_kind(name: object) -> ModelKind:
    """Return a model's entry in the registry."""
    if not isinstance(name, str) or name not in MODELS:
        raise unknown("model", str(name), MODELS)
    return MODELS[name]


def own_settings(task: object) -> list[str]:
    """Return the names of the settings that a task adds to the common ones."""
    fields = TASK_SETTINGS.get(str(task), Settings).model_fields
    return [name for name in fields if name not in Settings.model_fields]


def all_settings() -> dict[str, FieldInfo]:
    """Return the settings of every task and model, by name."""
    classes = [*TASK_SETTINGS.values(), *(kind.settings for kind in MODELS.values())]
    fields = {}
    for settings_class in classes:
        fields.update(settings_class.model_fields)
    return fields


def applicable(values: dict[str, Any]) -> Settings:
    """Return the settings of the model and task that the values name, without those of others."""
    kind = model_kind(values.get("model", PAPERS_MODEL))
    task = values.get("task")
    of_others = all_settings().keys() - kind.applying - set(own_settings(task))
    own = {name: value for name, value in values.items() if name not in of_others}
    return _made(kind.settings, TASK_SETTINGS.get(str(task), Settings), own)


def _check_names(changes: dict[str, Any], model: object, task: object) -> None:
    """Refuse a setting that does not exist, and warn of one that this model and task lack."""
    for name, value in changes.items():
        if name in model_kind(model).applying or name in own_settings(task):
            continue
        if name not in all_settings():
            raise unknown("setting", name, all_settings())
        if value is not None:
            run = f"the {model} model on the task {task}"
            warnings.warn(
                f"The setting {name} does not apply to {run}, and is ignored.", stacklevel=3
            )


def _made(of_model: type[Settings], of_task: type[Settings], values: dict[str, Any]) -> Settings:
    """Return the values as the settings of a model and a task. Unpickling calls this too."""
    return _joined(of_model, of_task)(**values)


@cache
def _joined(of_model: type[Settings], of_task: type[Settings]) -> type[Settings]:
    """Return a class that has the settings of both."""
    if of_task is Settings:
        return of_model
    if of_model is Settings:
        return of_task

    class Joined(of_model, of_task):  # type: ignore[valid-type, misc]
        def __reduce__(self) -> tuple[object, ...]:
            """Pickle the two classes, since no module holds this one for a worker to import."""
            return _made, (of_model, of_task, self.model_dump())

    return Joined


StoredSettings = Annotated[
    SerializeAsAny[Settings],
    BeforeValidator(lambda value: applicable(value) if isinstance(value, dict) else value),
]
"""For a field of a record: written with, and read back as, the settings of its own model."""
