"""The attention function of pretrained models: it records attention, and replaces it."""

from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout as drop
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import eager_mask

from agmodel.models.attention import override
from agmodel.models.base import BLOCKED

NAME = "agmodel"


@dataclass
class Tap:
    """What one pass through the network is given and records. The network itself keeps nothing."""

    layers: list[nn.Module]  # those that attend to the source
    given: Tensor | None = None  # [batch, step, layer, head, source]
    watched: bool = False  # whether to record the other layers too
    seen: list[tuple[Tensor, Tensor]] = field(default_factory=list)
    others: dict[nn.Module, Tensor] = field(default_factory=dict)

    def recorded(self) -> tuple[Tensor, Tensor]:
        """Its own log attention and the one it used, each [batch, step, layer, head, source]."""
        own, used = zip(*self.seen, strict=True)
        return torch.stack(own).permute(1, 3, 0, 2, 4), torch.stack(used).permute(1, 3, 0, 2, 4)

    def self_attention(self, side: str) -> dict[str, Tensor]:
        """Nothing for a network that attends in a way of its own, such as by blocks."""
        return {side: torch.stack([*self.others.values()], dim=1)} if self.others else {}


def attend(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    scaling: float | None = None,
    dropout: float = 0.0,
    position_bias: Tensor | None = None,
    softcap: float | None = None,
    tap: Tap | None = None,
    **_: Any,
) -> tuple[Tensor, Tensor]:
    if (group := query.size(1) // key.size(1)) > 1:  # heads that share keys and values
        key, value = key.repeat_interleave(group, 1), value.repeat_interleave(group, 1)
    scores = (query @ key.mT).float() * (scaling or query.size(-1) ** -0.5)
    if softcap:
        scores = (scores / softcap).tanh() * softcap
    for bias in position_bias, attention_mask:
        scores = scores if bias is None else scores + bias
    weights = scores.softmax(-1)
    if tap and module in tap.layers:
        if tap.given is not None:
            given = tap.given[:, :, tap.layers.index(module)].transpose(1, 2)
            unblocked = scores.masked_fill(given == BLOCKED, torch.finfo(scores.dtype).min)
            weights = override(unblocked.softmax(-1), given.clamp(min=0))
        # Padding stays finite, so that a mean over heads does too.
        tap.seen.append((scores.log_softmax(-1).clamp(min=-1e9), weights))
    elif tap and tap.watched:
        tap.others[module] = weights
    context = drop(weights, dropout, module.training) @ value
    return context.transpose(1, 2).contiguous(), weights


AttentionInterface.register(NAME, attend)
AttentionMaskInterface.register(NAME, eager_mask)
