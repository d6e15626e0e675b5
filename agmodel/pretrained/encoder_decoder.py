"""An encoder-decoder such as T5, of which the attention from output to input is steered."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import DynamicCache, EncoderDecoderCache

from agmodel.data.batches import Source
from agmodel.data.vocabulary import MARKER, PAD
from agmodel.errors import InputError
from agmodel.models.base import Step, shifted
from agmodel.models.layers import in_bfloat16
from agmodel.pretrained.attention import Tap
from agmodel.pretrained.model import MOST_STEPS, NEVER, PretrainedModel, Rules, as_cache, as_tensor
from agmodel.pretrained.revision import PublishedModel, plain_errors
from agmodel.pretrained.settings import PretrainedSettings


class Memory(NamedTuple):
    states: Any  # the encoder's
    real: Tensor  # [batch, source]: where the input is not padding
    rules: Rules
    tap: Tap  # on the encoder


class State(NamedTuple):
    written: Tensor  # [batch, step], in the library's numbers
    own: Tensor  # [batch, layer, key and value, head, step, width]
    cross: Tensor  # the same over the source


class EncoderDecoder(PretrainedModel):
    """A published encoder-decoder, which takes its steps through the library's cache."""

    def __init__(
        self, settings: PretrainedSettings, published: PublishedModel, adapted: bool
    ) -> None:
        super().__init__(settings, published, adapted)
        self.end, self.language = self.pieces.end, self.pieces.language
        generation = self.network.generation_config
        starts = self.pieces.start, generation.decoder_start_token_id, generation.bos_token_id
        self.first = next((number for number in starts if number is not None), 0)
        # The library's lengths count the decoder's start, unless they are given as new tokens.
        self.shortest = generation.min_new_tokens or generation.min_length or 0
        self.longest = generation.max_new_tokens or (generation.max_length or 1) - 1

    def most_steps(self, default: int, read: int, asked: bool) -> int:
        if asked or self.adapted:
            return min(default, self.positions)
        published = self.longest or default + self.shortest
        return min(published, self.positions, MOST_STEPS)

    def encode(self, source: Source, watched: bool = False) -> Memory:
        tokens = source.tokens
        tap = Tap([], watched=watched)
        self._check_length(tokens.size(1), "input")
        real = tokens != PAD
        if self.end is None:  # the tokenizer adds no end marker
            real &= tokens != MARKER
        numbers = self._numbers(tokens, marker=self.end or 0)
        with in_bfloat16(tokens.device, self.training):
            states = self.network.get_encoder()(input_ids=numbers, attention_mask=real, tap=tap)
        padded = numbers.where(real, self.end or 0)  # some rules read the input, padding and all
        longest = self.longest or self.positions - 1
        rules = self._rules(padded, longest, attention_mask=real.long(), encoder_outputs=states)
        return Memory(states, real, rules, tap)

    def encode_watched(self, source: Source) -> Memory:
        return self.encode(source, watched=True)

    def start(self, memory: Memory) -> State:
        nothing = memory.real[:, :0]
        return State(nothing.long(), nothing, nothing)

    def step(
        self, memory: Memory, state: State, previous: Tensor, given: Tensor | None
    ) -> tuple[Step, State]:
        numbers = self._numbers(previous[:, None], marker=self.first)
        written = torch.cat([state.written, numbers], dim=1)
        self._check_length(written.size(1), "output")
        cache = EncoderDecoderCache(as_cache(state.own), as_cache(state.cross))
        if given is not None:
            given = given[:, None]
        step = self._decode(memory, numbers, given, cache).first()
        logits = memory.rules(written, step.logits)
        if self.language is not None and written.size(1) == 1:  # its code must come first
            logits = torch.full_like(logits, NEVER)
            logits[:, self.language] = 0
        cross = state.cross if state.cross.numel() else as_tensor(cache.cross_attention_cache)
        state = State(written, as_tensor(cache.self_attention_cache), cross)
        return step._replace(logits=self._with_markers(logits)), state

    def all_steps(self, memory: Memory, teacher: Tensor, given: Tensor | None) -> Step:
        """Return the network's own logits, without the rules of its generation."""
        self._check_length(teacher.size(1), "output")
        numbers = self._numbers(shifted(teacher), marker=self.first)
        steps = self._decode(memory, numbers, given, cache=None)
        return steps._replace(logits=self._with_markers(steps.logits))

    def _decode(self, memory: Memory, numbers: Tensor, given: Tensor | None, cache: Any) -> Step:
        """Take the steps that read `numbers`, and record their attention."""
        tap = Tap(self.attending, given, memory.tap.watched)
        with in_bfloat16(numbers.device, self.training):
            outputs = self.network(
                encoder_outputs=memory.states,
                attention_mask=memory.real,
                decoder_input_ids=numbers,
                cache=cache,
                use_cache=cache is not None,
                tap=tap,
            )
        watched = memory.tap.self_attention("source") | tap.self_attention("output")
        return Step(outputs.logits, *tap.recorded(), watched)

    @torch.no_grad()
    def find_attention(self) -> tuple[list[torch.nn.Module], int, int]:
        """Find the cross-attention by its shape on a tiny input, so as to name no architecture."""
        tap = Tap([], watched=True)
        tokens = torch.zeros(1, 3, dtype=torch.long)
        cache = EncoderDecoderCache(DynamicCache(), DynamicCache())
        with plain_errors(self.published.name):
            self.network(input_ids=tokens, decoder_input_ids=tokens[:, :2], cache=cache, tap=tap)
        layers = [module for module, used in tap.others.items() if used.shape[2:] == (2, 3)]
        if not layers:
            raise InputError(f"The attention of {self.published.name} cannot be read or replaced.")
        heads = tap.others[layers[0]].size(1)
        cache_width = as_tensor(cache.cross_attention_cache)[..., 0, :].numel()
        return layers, heads, cache_width
