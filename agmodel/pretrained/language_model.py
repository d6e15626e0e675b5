"""A decoder-only model such as GPT-2. The prompt is its source.

All of the prompt but its last token is read once, as an encoder would. That token and those written
after it are the steps, whose attention is recorded and steered. Prompts are padded on the left, so
a row's keys are its positions, moved right by its padding.
"""

from collections.abc import Callable
from functools import cache
from math import isqrt
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad
from transformers import DynamicCache

from agmodel.data.batches import Source
from agmodel.data.vocabulary import MARKER, PAD
from agmodel.errors import InputError
from agmodel.links import Heads
from agmodel.models.base import Step, shifted
from agmodel.models.layers import in_bfloat16
from agmodel.pretrained.attention import LOG_OF_ZERO, Tap
from agmodel.pretrained.model import MOST_STEPS, PretrainedModel, Rules, as_cache, as_tensor
from agmodel.pretrained.revision import plain_errors

CAUSAL = "causal"  # a kind of self-attention: from each step to the prompt and the output
DEFAULT_STEPS = 20  # as the library writes, unless the model's authors set a length
MOST_WEIGHTS = 2**24  # in the maps of all heads; a trace takes about 40 bytes for each


class Memory(NamedTuple):
    prompt: Tensor  # [batch, source], in the library's numbers
    padding: Tensor  # [batch]: how many places come before each prompt
    cached: Tensor  # [batch, layer, key and value, head, source - 1, width]
    rules: Callable[[int], Rules]  # of a row
    watched: bool


class State(NamedTuple):
    read: Tensor  # [batch, key]
    cached: Tensor


class LanguageModel(PretrainedModel):
    """A published decoder-only model, which treats its prompt as a source."""

    @property
    def guided_heads(self) -> Heads:
        """The guided heads. Without an adapter they are those of the last third of the layers.

        An edit in the last layer alone does little.
        """
        if self.adapted:
            return super().guided_heads
        layers = range(2 * self.layers // 3, self.layers)
        return [(layer, head) for layer in layers for head in range(self.heads)]

    def most_steps(self, default: int, read: int, asked: bool) -> int:
        room = self._room(read)
        if asked or self.adapted:
            return min(default, room)
        return min(self._published_steps(read), room, MOST_STEPS)

    def _published_steps(self, read: int) -> int:
        """Return how many tokens the library's `generate` writes after a prompt of this length."""
        generation = self.network.generation_config
        if generation.max_new_tokens:
            return generation.max_new_tokens
        if generation.max_length:
            return max(generation.max_length - read, 1)
        return DEFAULT_STEPS

    def check_room(self, read: int, written: int) -> None:
        """Raise an InputError if an output of this length does not fit after the prompt."""
        room = self._room(read)
        if written > room:
            raise InputError(
                f"After a prompt of {read:,} subwords, {self.published.title} has room for "
                f"{room:,} more here, and not for {written:,}."
            )

    def encode(self, source: Source, watched: bool = False) -> Memory:
        """Read each prompt but for its last token, and keep the keys and values."""
        tokens = source.tokens
        width = tokens.size(1)
        padding = ((tokens == PAD) | (tokens == MARKER)).sum(1)
        self._check_length(width - 1, "input")
        prompt = _shifted_right(self._numbers(tokens, marker=0), padding, width)
        # A beam and a ranking of heads repeat one prompt in many rows.
        rows, owners = torch.cat([padding[:, None], prompt], 1).unique(dim=0, return_inverse=True)
        distinct_padding, distinct_prompts = rows[:, 0], rows[:, 1:]
        cached = DynamicCache()
        base_model = self.network.base_model
        self._run(base_model, distinct_prompts[:, :-1], distinct_padding, cached, Tap([]))

        @cache
        def rules(row: int) -> Rules:
            own = prompt[row : row + 1, padding[row] :]
            longest = self.most_steps(1, own.size(1), asked=False)
            return self._rules(own, longest, attention_mask=torch.ones_like(own))

        return Memory(prompt, padding, as_tensor(cached)[owners], rules, watched)

    def encode_watched(self, source: Source) -> Memory:
        return self.encode(source, watched=True)

    def start(self, memory: Memory) -> State:
        return State(memory.prompt[:, :-1], memory.cached)

    def step(
        self, memory: Memory, state: State, previous: Tensor, given: Tensor | None
    ) -> tuple[Step, State]:
        is_first_step = state.read.size(1) < memory.prompt.size(1)
        if is_first_step:
            numbers = memory.prompt[:, -1:]
        else:
            numbers = self._numbers(previous[:, None], marker=0)
        if given is not None:
            given = given[:, None]
        cached = as_cache(state.cached)
        step = self._decode(memory, numbers, given, cached).first()
        read = torch.cat([state.read, numbers], dim=1)
        logits = step.logits
        for row, first in enumerate(memory.padding.tolist()):
            logits[row] = memory.rules(row)(read[row : row + 1, first:], logits[row : row + 1])
        return step._replace(logits=self._with_markers(logits)), State(read, as_tensor(cached))

    def all_steps(self, memory: Memory, teacher: Tensor, given: Tensor | None) -> Step:
        """Return the network's own logits, without the rules of its generation."""
        filled = (teacher != PAD).sum(1) + memory.prompt.size(1) - memory.padding
        self._check_length(int(filled.max()) - 1, "input with its output")
        written = self._numbers(shifted(teacher), marker=0)[:, 1:]
        numbers = torch.cat([memory.prompt[:, -1:], written], dim=1)
        steps = self._decode(memory, numbers, given, as_cache(memory.cached))
        kinds = dict(steps.self_attention)
        if memory.watched:
            kinds |= self._self_attention(memory, kinds[CAUSAL])
        return steps._replace(logits=self._with_markers(steps.logits), self_attention=kinds)

    def _self_attention(self, memory: Memory, causal: Tensor) -> dict[str, Tensor]:
        """Return the attention within the prompt and within the output, for a batch of one.

        `causal` [batch, layer, head, step, key] is each step's attention on the prompt and output.
        """
        prompt = memory.prompt[:, 1:]  # without its padding
        tap = Tap([], watched=True)
        self.network.base_model(input_ids=prompt, use_cache=False, tap=tap)
        on_prompt, on_output = causal.tensor_split([prompt.size(1)], dim=-1)
        on_start = on_prompt.sum(-1, keepdim=True)  # the whole prompt stands for <start>
        return tap.self_attention("source") | {"output": torch.cat([on_start, on_output], dim=-1)}

    @torch.no_grad()
    def find_attention(self) -> tuple[list[torch.nn.Module], int, int]:
        tap = Tap([], watched=True)
        cached = DynamicCache()
        with plain_errors(self.published.name):
            self.network(input_ids=torch.zeros(1, 2, dtype=torch.long), cache=cached, tap=tap)
            width = as_tensor(cached)[..., 0, :].numel()
        if len(tap.others) != len(cached.layers):
            raise InputError(f"The attention of {self.published.name} cannot be read or replaced.")
        layers = list(tap.others)
        heads = tap.others[layers[0]].size(1)
        return layers, heads, width

    def _decode(self, memory: Memory, numbers: Tensor, given: Tensor | None, cached: Any) -> Step:
        """Return the steps that read the library's token numbers `numbers` [batch, step].

        Their attention covers the prompt alone. The self-attention under CAUSAL covers the output
        too.
        """
        padding = memory.padding
        width = memory.prompt.size(1)
        keys = cached.get_seq_length() + numbers.size(1)
        if given is not None:
            given = _causal(_shifted_right(given, padding, keys))
        tap = Tap(self.attending, given)
        logits = self._run(self.network, numbers, padding, cached, tap).logits
        own, used = tap.recorded()
        log_attention = _shifted_right(own[..., :width], -padding, width, filling=LOG_OF_ZERO)
        attention = _shifted_right(used[..., :width], -padding, width)
        causal = _shifted_right(used, -padding, keys - 1).permute(0, 2, 3, 1, 4)
        return Step(logits, log_attention, attention, {CAUSAL: causal})

    def _run(self, network: Any, numbers: Tensor, padding: Tensor, cached: Any, tap: Tap) -> Any:
        """Pass the next tokens of left-padded rows through the network.

        `numbers` is [batch, step], and `padding` [batch] counts the places before each prompt.
        """
        keys = torch.arange(cached.get_seq_length() + numbers.size(1), device=numbers.device)
        places = keys - padding[:, None]
        with in_bfloat16(numbers.device, self.training):
            return network(
                input_ids=numbers,
                attention_mask=places >= 0,
                # A row that has ended goes on with the others, and may run out of positions.
                position_ids=places[:, -numbers.size(1) :].clamp(0, self.positions - 1),
                cache=cached,
                use_cache=True,
                tap=tap,
            )

    def _room(self, read: int) -> int:
        """Return the most steps for which the model has positions, and whose maps fit in memory."""
        self._check_length(read, "input")
        cells = MOST_WEIGHTS // (self.layers * self.heads)
        by_memory = (isqrt(read**2 + 4 * cells) - read) // 2  # steps × (read + steps) ≤ cells
        by_positions = self.positions - read + 1
        return max(min(by_memory, by_positions), 1)


def _causal(given: Tensor) -> Tensor:
    """Return given attention [batch, step, layer, head, key] with none on later keys."""
    steps = given.size(1)
    keys = given.size(-1)
    all_keys = torch.arange(keys, device=given.device)
    last_visible = all_keys[-steps:, None, None, None]
    given = given * (all_keys <= last_visible)
    total = given.clamp(min=0).sum(-1, keepdim=True)
    return given / total.where(total > 0, 1)


def _shifted_right(rows: Tensor, by: Tensor, width: int, filling: float = 0) -> Tensor:
    """Return each of the rows [batch, ..., place] moved right by its distance in `by` [batch].

    A negative distance moves left. The result has `width` places, and `filling` in the empty ones.
    """
    places = torch.arange(width, device=rows.device) - by[:, None]
    is_inside = (places >= 0) & (places < rows.size(-1))
    places = places.where(is_inside, rows.size(-1))  # where the filling is added
    places = places.view(len(rows), *[1] * (rows.dim() - 2), width)
    return pad(rows, (0, 1), value=filling).gather(-1, places.expand(*rows.shape[:-1], width))
