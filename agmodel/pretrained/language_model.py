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
from agmodel.pretrained.attention import Tap
from agmodel.pretrained.model import MOST_STEPS, Pretrained, Rules, as_cache, as_tensor
from agmodel.pretrained.revision import plain_errors

CAUSAL = "causal"  # a kind of self-attention: from each step to the prompt and the output
USUAL_STEPS = 20  # as the library writes, unless the model's authors set a length
MOST_WEIGHTS = 2**24  # in the maps of all heads; a trace takes about 40 bytes for each


class Memory(NamedTuple):
    prompt: Tensor  # [batch, source], in the library's numbers
    padding: Tensor  # [batch]
    cached: Tensor  # [batch, layer, key and value, head, source - 1, width]
    rules: Callable[[int], Rules]  # of a row
    watched: bool


class State(NamedTuple):
    read: Tensor  # [batch, key]
    cached: Tensor


class LanguageModel(Pretrained):
    @property
    def guided_heads(self) -> Heads:
        """With no guidance, the last third of the layers. An edit in the last alone does little."""
        if self.adapted:
            return super().guided_heads
        layers = range(2 * self.layers // 3, self.layers)
        return [(layer, head) for layer in layers for head in range(self.heads)]

    def most_steps(self, usual: int, read: int, asked: bool) -> int:
        generation, room = self.network.generation_config, self._room(read)
        if asked or self.adapted:
            return min(usual, room)
        longest = generation.max_length and max(generation.max_length - read, 1)
        return min(generation.max_new_tokens or longest or USUAL_STEPS, room, MOST_STEPS)

    def check_room(self, read: int, written: int) -> None:
        if written > (room := self._room(read)):
            raise InputError(
                f"After a prompt of {read:,} subwords, {self.published.title} has room for "
                f"{room:,} more here, and not for {written:,}."
            )

    def encode(self, source: Source, watched: bool = False) -> Memory:
        tokens, width = source.tokens, source.tokens.size(1)
        padding = ((tokens == PAD) | (tokens == MARKER)).sum(1)
        self._check_length(width - 1, "input")
        prompt = _moved(self._numbers(tokens, marker=0), padding, width)
        # A beam and a ranking of heads repeat one prompt in many rows.
        rows, owners = torch.cat([padding[:, None], prompt], 1).unique(dim=0, return_inverse=True)
        cached = DynamicCache()
        self._run(self.network.base_model, rows[:, 1:-1], rows[:, 0], cached, Tap([]))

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
        numbers, cached = self._numbers(previous[:, None], marker=0), as_cache(state.cached)
        if state.read.size(1) < memory.prompt.size(1):
            numbers = memory.prompt[:, -1:]
        step = self._decode(memory, numbers, None if given is None else given[:, None], cached)
        read, logits = torch.cat([state.read, numbers], dim=1), step.logits[:, 0]
        for row, first in enumerate(memory.padding.tolist()):
            logits[row] = memory.rules(row)(read[row : row + 1, first:], logits[row : row + 1])
        step = step.first()._replace(logits=self._with_markers(logits))
        return step, State(read, as_tensor(cached))

    def all_steps(self, memory: Memory, teacher: Tensor, given: Tensor | None) -> Step:
        """These are the network's own chances, without the rules of its generation."""
        filled = (teacher != PAD).sum(1) + memory.prompt.size(1) - memory.padding
        self._check_length(int(filled.max()) - 1, "input with its output")
        written = self._numbers(shifted(teacher), marker=0)[:, 1:]
        numbers = torch.cat([memory.prompt[:, -1:], written], dim=1)
        steps = self._decode(memory, numbers, given, as_cache(memory.cached))
        kinds = dict(steps.self_attention)
        if memory.watched:  # then there is one row
            tap, prompt = Tap([], watched=True), memory.prompt[:, 1:]
            self.network.base_model(input_ids=prompt, use_cache=False, tap=tap)
            before, own = kinds[CAUSAL].tensor_split([prompt.size(1)], dim=-1)
            output = torch.cat([before.sum(-1, keepdim=True), own], dim=-1)  # the prompt is <start>
            kinds |= tap.self_attention("source") | {"output": output}
        return steps._replace(logits=self._with_markers(steps.logits), self_attention=kinds)

    @torch.no_grad()
    def find_attention(self) -> tuple[list[torch.nn.Module], int, int]:
        tap, cached = Tap([], watched=True), DynamicCache()
        with plain_errors(self.published.name):
            self.network(input_ids=torch.zeros(1, 2, dtype=torch.long), cache=cached, tap=tap)
            width = as_tensor(cached)[..., 0, :].numel()
        if len(tap.others) != len(cached.layers):
            raise InputError(f"The attention of {self.published.name} cannot be read or replaced.")
        return list(tap.others), next(iter(tap.others.values())).size(1), width

    def _decode(self, memory: Memory, numbers: Tensor, given: Tensor | None, cached: Any) -> Step:
        """Its attention is that on the prompt. The CAUSAL has that on the output too."""
        padding, width, steps = memory.padding, memory.prompt.size(1), numbers.size(1)
        keys = cached.get_seq_length() + steps
        if given is not None:
            last = torch.arange(keys - steps, keys, device=given.device)[:, None, None, None]
            given = _moved(given, padding, keys) * (torch.arange(keys, device=last.device) <= last)
            total = given.clamp(min=0).sum(-1, keepdim=True)
            given = given / total.where(total > 0, 1)
        tap = Tap(self.attending, given)
        logits = self._run(self.network, numbers, padding, cached, tap).logits
        own, used = tap.recorded()
        log_attention = _moved(own[..., :width], -padding, width, filling=-1e9)
        staircase = _moved(used, -padding, keys - 1).permute(0, 2, 3, 1, 4)
        attention = _moved(used[..., :width], -padding, width)
        return Step(logits, log_attention, attention, {CAUSAL: staircase})

    def _run(self, network: Any, numbers: Tensor, padding: Tensor, cached: Any, tap: Tap) -> Any:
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
        """The most steps for which the model has positions, and whose maps fit in memory."""
        self._check_length(read, "input")
        cells = MOST_WEIGHTS // (self.layers * self.heads)
        return max(min(self.positions - read + 1, (isqrt(read**2 + 4 * cells) - read) // 2), 1)


def _moved(rows: Tensor, by: Tensor, width: int, filling: float = 0) -> Tensor:
    """Each row [batch, ..., place] moved right by its own distance."""
    places = torch.arange(width, device=rows.device) - by[:, None]
    places = places.where((places >= 0) & (places < rows.size(-1)), rows.size(-1))
    places = places.view(len(rows), *[1] * (rows.dim() - 2), width)
    return pad(rows, (0, 1), value=filling).gather(-1, places.expand(*rows.shape[:-1], width))
