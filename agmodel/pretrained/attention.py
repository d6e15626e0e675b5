"""The attention function of pretrained models: it records attention, and replaces it."""

from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import eager_mask

from agmodel.models.attention import override

NAME = "agmodel"
BLOCKED = -1.0  # in given attention: a position not to look at
LOG_OF_ZERO = -1e9  # the log attention on padding; finite, so that a mean over heads is too


@dataclass
class Tap:
    """What one pass through the network is given and records. The network itself keeps nothing."""

    layers: list[nn.Module]  # those that attend to the source
    given: Tensor | None = None  # [batch, step, layer, head, source]
    watched: bool = False  # whether to record the other layers too
    own: list[Tensor] = field(default_factory=list)  # each layer's log attention, unsteered
    used: list[Tensor] = field(default_factory=list)  # each layer's attention, as it was steered
    others: dict[nn.Module, Tensor] = field(default_factory=dict)

    def recorded(self) -> tuple[Tensor, Tensor]:
        """Return `own` and `used`, each as [batch, step, layer, head, source]."""
        own = torch.stack(self.own).permute(1, 3, 0, 2, 4)
        used = torch.stack(self.used).permute(1, 3, 0, 2, 4)
        return own, used

    def self_attention(self, side: str) -> dict[str, Tensor]:
        """Return the other layers' attention; none if the network has its own way to attend."""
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
    """Compute attention as the library's eager function does, and let the `tap` steer it.

    `query` is [batch, head, step, width], and `key` and `value` are [batch, head, key, width].
    Return the context [batch, step, head, width] and the weights [batch, head, step, key].
    """
    group = query.size(1) // key.size(1)  # heads that share keys and values
    if group > 1:
        key = key.repeat_interleave(group, 1)
        value = value.repeat_interleave(group, 1)
    scores = (query @ key.mT).float() * (scaling or query.size(-1) ** -0.5)
    if softcap:
        scores = (scores / softcap).tanh() * softcap
    for bias in position_bias, attention_mask:
        if bias is not None:
            scores = scores + bias
    weights = scores.softmax(-1)
    if tap and module in tap.layers:
        if tap.given is not None:
            given = tap.given[:, :, tap.layers.index(module)].transpose(1, 2)
            unblocked = scores.masked_fill(given == BLOCKED, torch.finfo(scores.dtype).min)
            weights = override(unblocked.softmax(-1), given.clamp(min=0))
        tap.own.append(scores.log_softmax(-1).clamp(min=LOG_OF_ZERO))
        tap.used.append(weights)
    elif tap and tap.watched:
        tap.others[module] = weights
    context = nn.functional.dropout(weights, dropout, module.training) @ value
    return context.transpose(1, 2).contiguous(), weights


AttentionInterface.register(NAME, attend)
AttentionMaskInterface.register(NAME, eager_mask)
