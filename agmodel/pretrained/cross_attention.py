"""The attention function of pretrained models: it records and replaces attention to the source."""

from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout as drop
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import eager_mask

from agmodel.models.attention import override

NAME = "agmodel"


@dataclass
class Tap:
    """What one pass through the decoder is given and records. The network itself keeps nothing."""

    layers: list[nn.Module] | None  # those that attend to the source; None records all attention
    given: Tensor | None = None  # [batch, step, layer, head, source]
    seen: list[tuple[nn.Module, Tensor, Tensor]] = field(default_factory=list)

    def recorded(self) -> tuple[Tensor, Tensor]:
        """Its own log attention and the one it used, each [batch, step, layer, head, source]."""
        _, own, used = zip(*self.seen, strict=True)
        return torch.stack(own).permute(1, 3, 0, 2, 4), torch.stack(used).permute(1, 3, 0, 2, 4)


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
    if tap and (tap.layers is None or module in tap.layers):
        if tap.layers and tap.given is not None:
            weights = override(weights, tap.given[:, :, tap.layers.index(module)].transpose(1, 2))
        # Padding stays finite, so that a mean over heads does too.
        tap.seen.append((module, scores.log_softmax(-1).clamp(min=-1e9), weights))
    context = drop(weights, dropout, module.training) @ value
    return context.transpose(1, 2).contiguous(), weights


AttentionInterface.register(NAME, attend)
AttentionMaskInterface.register(NAME, eager_mask)
