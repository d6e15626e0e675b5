"""What all Hugging Face models share: as published, or with a LoRA adapter to train."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache

from agmodel.data.vocabulary import MARKER, RESERVED, UNKNOWN
from agmodel.errors import InputError
from agmodel.links import Heads
from agmodel.models.base import Model
from agmodel.pretrained import attention
from agmodel.pretrained.loading import load_network
from agmodel.pretrained.pieces import Pieces, pieces_of
from agmodel.pretrained.revision import PublishedModel
from agmodel.pretrained.settings import PretrainedSettings

MOST_STEPS = 512
NEVER = -1e4  # a logit of probability 0, but finite, so that label smoothing's loss is too
# Rules of generation that cannot be followed, and the value at which each is off.
UNSUPPORTED_RULES = {"guidance_scale": 1, "stop_strings": [], "token_healing": False}


Rules = Callable[[Tensor, Tensor], Tensor]  # from the tokens so far and logits to logits


class PretrainedModel(Model):
    """A network of the library, with its tokens numbered from RESERVED on and MARKER as its end."""

    self_attends = True

    def __init__(
        self, settings: PretrainedSettings, published: PublishedModel, adapted: bool
    ) -> None:
        super().__init__(settings)
        self.network = load_network(published, attention.NAME)
        self.published, self.adapted = published, adapted
        stops = self.network.generation_config.eos_token_id
        if stops is None:
            stops = self.pieces.stop
        self.stops = torch.tensor(stops).view(-1).tolist()
        if positions := getattr(self.network.config, "max_position_embeddings", 0):
            self.positions = positions
        if not adapted:
            self._check_generation_rules()
        self.attending, self.heads, self.cache_width = self.find_attention()
        self.layers = len(self.attending)
        self._guided = settings.guided_among(self.layers, self.heads)
        if adapted:
            self._add_adapter(settings.lora_rank)
        self.train()

    def _check_generation_rules(self) -> None:
        for rule, off in UNSUPPORTED_RULES.items():
            if getattr(self.network.generation_config, rule, None) not in (None, off):
                raise InputError(
                    f"{self.published.name} generates with {rule}, which agmodel cannot follow. "
                    "Take it out of generation_config.json in a copy of the model."
                )

    def _add_adapter(self, rank: int) -> None:
        """Put a LoRA adapter beside each linear layer."""
        from peft import LoraConfig, inject_adapter_in_model

        self.network.get_decoder().layerdrop = 0  # a skipped layer has no attention to guide
        # GPT-2 keeps its matrices transposed.
        transposed = any(type(part).__name__ == "Conv1D" for part in self.network.modules())
        lora = LoraConfig(
            r=rank, lora_alpha=2 * rank, target_modules="all-linear", fan_in_fan_out=transposed
        )
        inject_adapter_in_model(lora, self.network)

    @property
    def pieces(self) -> Pieces:
        return pieces_of(self.published)

    def find_attention(self) -> tuple[list[torch.nn.Module], int, int]:
        """Return the layers that can be steered, the heads in each, and their cache's width."""
        raise NotImplementedError

    @property
    def guided_heads(self) -> Heads:
        return self._guided

    @property
    def width(self) -> int:
        return int(self.network.get_input_embeddings().embedding_dim)

    def state_dict(self, *arguments: Any, **options: Any) -> Any:
        """Return only the adapter's weights, since a run holds no copy of the published ones."""
        state = super().state_dict(*arguments, **options)
        prefix = options.get("prefix", "")
        for name in list(state):
            if name.startswith(prefix) and "lora_" not in name:
                del state[name]
        return state

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> Any:
        if state_dict.keys() != self.state_dict().keys():
            raise RuntimeError("its weights are not this model's adapter")
        return super().load_state_dict(state_dict, strict=False, assign=assign)

    def _rules(self, numbers: Tensor, longest: int, **inputs: Any) -> Rules:
        """Return the authors' rules for generation, such as a forced first token or no repeats.

        They suit the task that it was published for, so an adapted model is free of them.
        """
        if self.adapted:
            return lambda written, logits: logits
        return self.network.generate(
            numbers,
            **inputs,
            do_sample=False,
            num_beams=1,
            num_return_sequences=1,
            max_length=None,
            max_new_tokens=longest,
            cache_implementation="dynamic",  # it goes unused, and another kind could be large
            # This makes `generate` hand over its rules, and write nothing.
            custom_generate=lambda *_, logits_processor, **__: logits_processor,
        )

    def _numbers(self, tokens: Tensor, marker: int) -> Tensor:
        """Return our tokens in the library's numbers, with `marker` for MARKER."""
        numbers = (tokens - RESERVED).clamp(min=0)
        numbers = numbers.masked_fill(tokens == MARKER, marker)
        return numbers.masked_fill(tokens == UNKNOWN, self.pieces.unknown)

    def _with_markers(self, logits: Tensor) -> Tensor:
        """Return the library's logits in our numbering, with its end tokens moved to MARKER."""
        reserved = logits.new_full((*logits.shape[:-1], RESERVED), NEVER)
        ours = torch.cat([reserved, logits], dim=-1)
        ours[..., MARKER] = logits[..., self.stops].amax(-1)
        ours[..., [RESERVED + stop for stop in self.stops]] = NEVER
        return ours.float()

    def _check_length(self, length: int, side: str) -> None:
        if length > self.positions:
            raise InputError(
                f"An {side} of {length:,} subwords is more than the {self.positions:,} that "
                f"{self.published.title} has positions for."
            )


def as_cache(keys_and_values: Tensor) -> DynamicCache:
    """Return the library's cache of a tensor that `as_tensor` made."""
    layers = keys_and_values.unbind(1)
    return DynamicCache([layer.unbind(1) for layer in layers] or None)


def as_tensor(cache: Any) -> Tensor:
    """Return a cache as [batch, layer, key and value, head, token, width], as a state needs."""
    parts = [part for layer in cache.layers for part in (layer.keys, layer.values)]
    return torch.stack(parts, dim=1).unflatten(1, (-1, 2))
