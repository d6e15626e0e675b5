"""A Hugging Face encoder-decoder: as it was published, or with a LoRA adapter to train."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import DynamicCache, EncoderDecoderCache

from agmodel.data.batches import Source
from agmodel.data.vocabulary import MARKER, PAD, RESERVED, UNKNOWN
from agmodel.errors import InputError
from agmodel.models.base import Model, Step, shifted
from agmodel.pretrained import cross_attention
from agmodel.pretrained.cross_attention import Tap
from agmodel.pretrained.loading import load_network
from agmodel.pretrained.pieces import pieces_of
from agmodel.pretrained.revision import PublishedModel, plain_errors
from agmodel.pretrained.settings import IMPORTED, PretrainedSettings
from agmodel.pretrained.tokenizer import SubwordTokenizer
from agmodel.steering import Heads

MOST_STEPS = 512
NEVER = -1e4  # a logit with no chance, but finite, so that label smoothing's loss is too
# Rules of generation that cannot be followed, and the value at which each is off.
UNMATCHED = {"guidance_scale": 1, "stop_strings": [], "token_healing": False}


class Memory(NamedTuple):
    states: Any  # the encoder's
    real: Tensor  # [batch, source]
    rules: Callable[[Tensor, Tensor], Tensor]  # from the outputs so far and logits to logits
    tap: Tap  # on the encoder


class State(NamedTuple):
    written: Tensor  # [batch, step], in the library's numbers
    own: Tensor  # [batch, layer, key and value, head, step, width]
    cross: Tensor  # the same over the source


class Pretrained(Model):
    """Its outputs are the library's, numbered from RESERVED on, with MARKER for its end token."""

    self_attends = True

    def __init__(
        self, settings: PretrainedSettings, published: PublishedModel, adapted: bool
    ) -> None:
        super().__init__(settings)
        self.network = load_network(published, cross_attention.NAME)
        self.published, self.adapted = published, adapted
        pieces = pieces_of(published)
        self.end, self.unknown, self.language = pieces.end, pieces.unknown, pieces.language
        generation = self.network.generation_config
        starts = pieces.start, generation.decoder_start_token_id, generation.bos_token_id
        self.first = next((number for number in starts if number is not None), 0)
        self.stops = torch.tensor(generation.eos_token_id).view(-1).tolist()
        self.positions = (
            getattr(self.network.config, "max_position_embeddings", 0) or self.positions
        )
        # The library's lengths count the decoder's start, unless they are given as new tokens.
        self.shortest = generation.min_new_tokens or generation.min_length or 0
        self.longest = generation.max_new_tokens or (generation.max_length or 1) - 1
        for rule, off in UNMATCHED.items():
            if not adapted and getattr(generation, rule, None) not in (None, off):
                raise InputError(
                    f"{published.name} generates with {rule}, which agmodel cannot follow. Take it "
                    "out of generation_config.json in a copy of the model."
                )
        self.attending, self.heads, self.cache_width = self._find_cross_attention()
        self.layers = len(self.attending)
        self._guided = settings.guided_among(self.layers, self.heads)
        if adapted:
            from peft import LoraConfig, inject_adapter_in_model

            self.network.get_decoder().layerdrop = 0  # a skipped layer has no attention to guide
            rank = settings.lora_rank
            lora = LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear")
            inject_adapter_in_model(lora, self.network)
        self.train()

    @classmethod
    def build(
        cls, settings: PretrainedSettings, sources: int, targets: int, tokenizer: SubwordTokenizer
    ) -> "Pretrained":
        return cls(settings, tokenizer.pretrained, adapted=settings.task != IMPORTED)

    @property
    def guided_heads(self) -> Heads:
        return self._guided

    @property
    def width(self) -> int:
        return int(self.network.get_encoder().config.hidden_size)

    def most_steps(self, usual: int) -> int:
        if self.adapted:
            return min(usual, self.positions)
        return min(self.longest or usual + self.shortest, self.positions, MOST_STEPS)

    def encode(self, source: Source, watched: bool = False) -> Memory:
        tokens, tap = source.tokens, Tap([], watched=watched)
        self._check_length(tokens.size(1), "input")
        real = (tokens != PAD) & ((tokens != MARKER) | (self.end is not None))
        numbers = self._numbers(tokens, marker=self.end or 0)
        with self._precision(tokens.device):
            states = self.network.get_encoder()(input_ids=numbers, attention_mask=real, tap=tap)
        return Memory(states, real, self._rules(numbers, states, real), tap)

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
        cache = EncoderDecoderCache(_as_cache(state.own), _as_cache(state.cross))
        step = self._decode(
            memory, numbers, None if given is None else given[:, None], cache
        ).first()
        logits = memory.rules(written, step.logits)
        if self.language is not None and written.size(1) == 1:
            logits = torch.full_like(logits, NEVER)
            logits[:, self.language] = 0
        cross = state.cross if state.cross.numel() else _as_tensor(cache.cross_attention_cache)
        state = State(written, _as_tensor(cache.self_attention_cache), cross)
        return step._replace(logits=self._with_markers(logits)), state

    def all_steps(self, memory: Memory, teacher: Tensor, given: Tensor | None) -> Step:
        """These are the network's own chances, without the rules of its generation."""
        self._check_length(teacher.size(1), "output")
        steps = self._decode(
            memory, self._numbers(shifted(teacher), marker=self.first), given, None
        )
        return steps._replace(logits=self._with_markers(steps.logits))

    def state_dict(self, *arguments: Any, **options: Any) -> Any:
        """Only the adapter: the rest is the published model's, of which a run holds no copy."""
        state = super().state_dict(*arguments, **options)
        for name in [n for n in state if n.startswith(options.get("prefix", ""))]:
            if "lora_" not in name:
                del state[name]
        return state

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> Any:
        if state_dict.keys() != self.state_dict().keys():
            raise RuntimeError("its weights are not this model's adapter")
        return super().load_state_dict(state_dict, strict=False, assign=assign)

    def _decode(self, memory: Memory, numbers: Tensor, given: Tensor | None, cache: Any) -> Step:
        tap = Tap(self.attending, given, memory.tap.watched)
        with self._precision(numbers.device):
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

    def _precision(self, device: torch.device) -> torch.autocast:
        """Updates are faster in bfloat16, where it is built in. Decoding stays in float32."""
        if device.type == "cuda":
            quick = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            quick = device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
        return torch.autocast(device.type, torch.bfloat16, enabled=self.training and quick)

    def _rules(self, numbers: Tensor, states: Any, real: Tensor) -> Any:
        """What the model's authors ask of generation, such as a forced first token or no repeats.

        They suit the task that it was published for, so an adapted model is free of them.
        """
        if self.adapted:
            return lambda written, logits: logits
        return self.network.generate(
            numbers.where(real, self.end or 0),  # some rules read the input, padding and all
            attention_mask=real.long(),
            encoder_outputs=states,
            do_sample=False,
            num_beams=1,
            num_return_sequences=1,
            max_length=None,
            max_new_tokens=self.longest or self.positions - 1,
            cache_implementation="dynamic",  # it goes unused, and another kind could be large
            custom_generate=lambda *_, logits_processor, **__: logits_processor,
        )

    def _numbers(self, tokens: Tensor, marker: int) -> Tensor:
        numbers = (tokens - RESERVED).clamp(min=0)
        return numbers.masked_fill(tokens == MARKER, marker).masked_fill(
            tokens == UNKNOWN, self.unknown
        )

    def _with_markers(self, logits: Tensor) -> Tensor:
        ours = torch.cat([logits.new_full((*logits.shape[:-1], RESERVED), NEVER), logits], dim=-1)
        ours[..., MARKER] = logits[..., self.stops].amax(-1)
        ours[..., [RESERVED + stop for stop in self.stops]] = NEVER
        return ours.float()

    def _check_length(self, length: int, side: str) -> None:
        if length > self.positions:
            raise InputError(
                f"An {side} of {length:,} subwords is more than the {self.positions:,} that "
                f"{self.published.title} has positions for."
            )

    @torch.no_grad()
    def _find_cross_attention(self) -> tuple[list[torch.nn.Module], int, int]:
        """Its layers, heads and cache width.

        It is found by its shape, with two outputs and three inputs, so no architecture is named.
        """
        tap, tokens = Tap([], watched=True), torch.zeros(1, 3, dtype=torch.long)
        cache = EncoderDecoderCache(DynamicCache(), DynamicCache())
        with plain_errors(self.published.name):
            self.network(input_ids=tokens, decoder_input_ids=tokens[:, :2], cache=cache, tap=tap)
        found = [(module, used) for module, used in tap.others.items() if used.shape[2:] == (2, 3)]
        if not found:
            raise InputError(f"The attention of {self.published.name} cannot be read or replaced.")
        cached = _as_tensor(cache.cross_attention_cache)[..., 0, :].numel()
        return [module for module, _ in found], found[0][1].size(1), cached


def _as_cache(keys_and_values: Tensor) -> DynamicCache:
    layers = keys_and_values.unbind(1)
    return DynamicCache([layer.unbind(1) for layer in layers] or None)


def _as_tensor(cache: Any) -> Tensor:
    parts = [part for layer in cache.layers for part in (layer.keys, layer.values)]
    return torch.stack(parts, dim=1).unflatten(1, (-1, 2))
