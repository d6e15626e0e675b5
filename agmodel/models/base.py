"""What every model is to training and decoding: `encode`, `start`, `step`, and a loop over them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from agmodel.config import Settings
from agmodel.data.batches import Batch, Source
from agmodel.data.vocabulary import MARKER, PAD, RESERVED
from agmodel.errors import InputError
from agmodel.links import Heads


class Step(NamedTuple):
    """What a decoder gives at one step. With a step axis after the batch, it holds all steps."""

    logits: Tensor  # [batch, vocabulary]; for a model that copies, [batch, vocabulary + source]
    log_attention: Tensor  # [batch, layer, head, source]: where the model itself would look
    attention: Tensor  # [batch, layer, head, source]: where it did look
    self_attention: Mapping[str, Tensor] = {}  # by side: [batch, layer, head, token, token]

    @classmethod
    def of_one_head(cls, logits: Tensor, log_attention: Tensor, attention: Tensor) -> "Step":
        """Return the step of a model whose attention [..., source] has no layer or head axis."""
        return cls(logits, log_attention[..., None, None, :], attention[..., None, None, :])

    def first(self) -> "Step":
        """Return the first of all steps, without the step axis."""
        return Step(self.logits[:, 0], self.log_attention[:, 0], self.attention[:, 0])


class Decoding(NamedTuple):
    """A batch, decoded."""

    logits: Tensor  # [batch, step, vocabulary]
    log_attention: Tensor  # [batch, step, layer, head, source]
    attention: Tensor  # [batch, step, layer, head, source]
    tokens: Tensor  # [batch, step]: what was written, as if told not to stop
    stops: Tensor  # [batch, step]: whether the model would have stopped in its place
    self_attention: Mapping[str, Tensor] = {}


class Model(nn.Module):
    """The base of all models. A model holds nothing of a decoding, so threads can share it."""

    layers, heads = 1, 1  # of attention to the source
    cache_width = 0  # the numbers that its state keeps for each position and each step
    positions = 10**6  # the most that an input or an output can have
    self_attends = False

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings

    # What a model must define.

    def encode(self, source: Source) -> Any:
        """Return the memory: whatever every step needs and none changes."""
        raise NotImplementedError

    def start(self, memory: Any) -> Any:
        """Return the first state: a NamedTuple of tensors, each with the batch first."""
        raise NotImplementedError

    def step(
        self, memory: Any, state: Any, previous: Tensor, given: Tensor | None
    ) -> tuple[Step, Any]:
        """Return the step after the tokens `previous` [batch], and the next state.

        Rows of `given` [batch, layer, head, source] replace the model's attention, unless all zero.
        """
        raise NotImplementedError

    # What it may define.

    @classmethod
    def build(cls, settings: Any, sources: int, targets: int, tokenizer: Any) -> "Model":
        """Return a new model, from its settings and the sizes of the two vocabularies."""
        return cls(settings, sources, targets)  # type: ignore[call-arg]

    def all_steps(self, memory: Any, teacher: Tensor, given: Tensor | None) -> Step | None:
        """Return all steps along `teacher` [batch, step] at once, or None if the model cannot."""
        return None

    def encode_given(self, source: Source, given: Tensor | None) -> Any:
        """Return the memory for a decoding, in training or not, whose steps will get `given`."""
        return self.encode(source)

    def encode_watched(self, source: Source) -> Any:
        """Return a memory with which `all_steps` keeps self-attention, "source" and "output"."""
        return self.encode(source)

    @property
    def guided_heads(self) -> Heads:
        """The heads that the guidance loss, the oracle and edits act on."""
        return [(self.layers - 1, head) for head in range(self.heads)]

    @property
    def width(self) -> int:
        """The width of its states, for sizing batches."""
        return self.settings.hidden

    def most_steps(self, default: int, read: int, asked: bool) -> int:
        """Return the step at which to cut off the output for an input of `read` tokens.

        `default` is the limit that other models keep to, and `asked` says whether the user set it.
        """
        return default

    def penalty(self) -> Tensor | float:
        """Return a term of the training loss that depends on the weights alone."""
        return 0.0

    def links_loss(self, memory: Any, batch: Batch) -> Tensor | float:
        """Return a term of the training loss for what else the model learns from the links."""
        return 0.0

    # What follows from that.

    def forward(
        self,
        source: Source,
        steps: int,
        teacher: Tensor | None = None,
        given: Tensor | None = None,
        at_least: int | None = None,
    ) -> Decoding:
        """Decode greedily, or feed `teacher` [batch, step].

        `given` [batch, step, layer, head, source] replaces the model's attention where it is not
        all zero.

        A row that would stop goes on with its best token, so one pass serves both when the model
        must stop by itself and when it is told the length. After `at_least` steps, decoding ends
        once every row has stopped.
        """
        memory = self.encode_given(source, given)
        return self.decode(memory, source, steps, teacher, given, at_least)

    def decode(
        self,
        memory: Any,
        source: Source,
        steps: int,
        teacher: Tensor | None,
        given: Tensor | None,
        at_least: int | None = None,
    ) -> Decoding:
        """Do as `forward` does, from a source that is already encoded."""
        if teacher is not None:
            at_once = self.all_steps(memory, teacher, given)
            if at_once is not None:
                logits, log_attention, attention, self_attention = at_once
                stops = teacher == MARKER
                return Decoding(logits, log_attention, attention, teacher, stops, self_attention)
        state = self.start(memory)
        previous = torch.full_like(source.tokens[:, 0], MARKER)
        stopped = torch.zeros_like(previous, dtype=torch.bool)
        taken = []
        for index in range(steps):
            rows = None if given is None else given[:, index]
            step, state = self.step(memory, state, previous, rows)
            if step.attention.shape[1:-1] != (self.layers, self.heads):
                raise InputError(
                    f"{type(self).__name__} gives attention of shape {[*step.attention.shape]}, "
                    "not batch × layer × head × source. For one head, return Step.of_one_head."
                )
            if teacher is None:
                previous, stops = best_token(step.logits.detach())
            else:
                previous = teacher[:, index]
                stops = previous == MARKER
            taken.append((step.logits, step.log_attention, step.attention, previous, stops))
            stopped = stopped | stops
            if at_least and len(taken) >= at_least and stopped.all():
                break
        stacked: list[Any] = [torch.stack(parts, dim=1) for parts in zip(*taken, strict=True)]
        return Decoding(*stacked)

    def token_log_probabilities(self, source: Source, logits: Tensor) -> Tensor:
        """Normalise logits [batch, ..., vocabulary] over the outputs that each row can write."""
        outputs = logits.size(-1)
        copy_slots = source.copies.size(1) if self.settings.kind.copies else 0
        can_write = torch.zeros(len(logits), outputs, dtype=torch.bool, device=logits.device)
        can_write[:, RESERVED : outputs - copy_slots] = True
        can_write.scatter_(1, source.copies, True)
        can_write[:, PAD] = False
        can_write[:, MARKER] = self.settings.stop_token
        masked = logits.movedim(0, -2).where(can_write, -torch.inf)
        return masked.movedim(-2, 0).log_softmax(-1)

    def log_probability(self, source: Source, logits: Tensor, target: Tensor) -> Tensor:
        """Return the log probability [batch] of each row of `target` [batch, step].

        `logits` [batch, step, vocabulary] come from feeding that target. Padding is not counted.
        """
        by_step = self.token_log_probabilities(source, logits).gather(-1, target[..., None])[..., 0]
        return by_step.where(target != PAD, 0).cpu().double().sum(-1)

    def to_heads(self, rows: Tensor, heads: Heads | None = None) -> Tensor:
        """Return rows [..., source] as given attention [..., layer, head, source].

        The rows go to `heads`, by default the guided ones. Other heads get zeros, and so stay free.
        """
        given = rows.new_zeros(*rows.shape[:-1], self.layers, self.heads, rows.size(-1))
        for layer, head in heads or self.guided_heads:
            given[..., layer, head, :] = rows
        return given

    def over_heads(self, attention: Tensor, heads: Heads | None = None) -> Tensor:
        """Return the mean attention [..., source] of some heads, by default the guided ones.

        `attention` is [..., layer, head, source].
        """
        rows = [attention[..., layer, head, :] for layer, head in heads or self.guided_heads]
        return torch.stack(rows).mean(0)


class ParallelModel(Model):
    """A model in which one method takes one step or all, so that the two cannot drift apart."""

    def steps(
        self, memory: Any, state: Any, previous: Tensor, given: Tensor | None
    ) -> tuple[Step, Any]:
        """Do as `step` does, with a step axis after the batch."""
        raise NotImplementedError

    def step(
        self, memory: Any, state: Any, previous: Tensor, given: Tensor | None
    ) -> tuple[Step, Any]:
        given = None if given is None else given[:, None]
        steps, state = self.steps(memory, state, previous[:, None], given)
        return steps.first(), state

    def all_steps(self, memory: Any, teacher: Tensor, given: Tensor | None) -> Step:
        return self.steps(memory, self.start(memory), shifted(teacher), given)[0]


def only_head(given: Tensor | None) -> Tensor | None:
    """Return given attention without its layer and head axes, for a model with one head."""
    return None if given is None else given[..., 0, 0, :]


def links_every_step(given: Tensor, teacher: Tensor) -> bool:
    """Return whether `given` [batch, step, source] has a position for each step but padding."""
    is_linked = given.any(-1)
    return bool(is_linked[teacher != PAD].all())


def shifted(teacher: Tensor) -> Tensor:
    """Return the token before each step."""
    return pad(teacher[:, :-1], (1, 0), value=MARKER)


def best_token(logits: Tensor) -> tuple[Tensor, Tensor]:
    """Return the likeliest token, and whether stopping is likelier still."""
    best, token = logits[..., RESERVED:].max(-1)
    return token + RESERVED, logits[..., MARKER] > best
