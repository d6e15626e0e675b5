"""A Transformer (Vaswani et al. 2017) whose heads on the source can be read, guided and replaced.

The encoder is torch's. Torch's decoder has no cache and takes no attention from outside, so its
layer is written out here. Both normalise before each block, which trains without a warm-up.
"""

from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from agmodel.config.models import TransformerSettings
from agmodel.data.batches import Source
from agmodel.data.vocabulary import PAD
from agmodel.links import Heads
from agmodel.models.attention import log_weights, override
from agmodel.models.base import ParallelModel, Step
from agmodel.models.layers import Dropout, embedding


class Memory(NamedTuple):
    projected: list[Tensor]  # each layer's keys and values, [batch, 2, head, source, head width]
    padding: Tensor  # [batch, 1, 1, source]
    watched: list[Tensor]  # if asked for, each layer's self-attention [batch, head, source, source]


class State(NamedTuple):
    cache: Tensor  # the keys and values of the steps so far: [batch, layer, 2, head, step, width]


class Transformer(ParallelModel):
    settings: TransformerSettings
    self_attends = True

    def __init__(self, settings: TransformerSettings, sources: int, targets: int) -> None:
        super().__init__(settings)
        self.layers, self.heads, hidden = settings.layers, settings.heads, settings.hidden
        self.source, self.target = Embedder(settings, sources), Embedder(settings, targets)
        # With the batch second, torch's encoder decodes without holding source x source weights.
        self.encoder = nn.ModuleList(
            nn.TransformerEncoderLayer(
                hidden, self.heads, settings.widening * hidden, settings.dropout, norm_first=True
            )
            for _ in range(self.layers)
        )
        self.encoder_norm = nn.LayerNorm(hidden)
        self.decoder = nn.ModuleList(DecoderLayer(settings) for _ in range(self.layers))
        self.projections = nn.ModuleList(Projection(settings, 2) for _ in range(self.layers))
        self.output = nn.Sequential(nn.LayerNorm(hidden), nn.Linear(hidden, targets))

    @property
    def guided_heads(self) -> Heads:
        return self.settings.guided_among(self.layers, self.heads)

    def encode(self, source: Source, watched: bool = False) -> Memory:
        states, padding = self.source(source.tokens, first=0).transpose(0, 1), source.tokens == PAD
        maps = []
        for layer in cast(list[nn.TransformerEncoderLayer], self.encoder):
            if watched:
                read = layer.norm1(states)
                maps.append(
                    layer.self_attn(read, read, read, padding, average_attn_weights=False)[1]
                )
            states = layer(states, src_key_padding_mask=padding)
        states = self.encoder_norm(states.transpose(0, 1))
        projected = [project(states).contiguous() for project in self.projections]
        return Memory(projected, padding[:, None, None], maps)

    def encode_watched(self, source: Source) -> Memory:
        return self.encode(source, watched=True)

    def start(self, memory: Memory) -> State:
        return State(torch.stack([layer[..., :0, :] for layer in memory.projected], dim=1))

    def steps(
        self, memory: Memory, state: State, previous: Tensor, given: Tensor | None
    ) -> tuple[Step, State]:
        """All steps from the first, or one step after those in the cache."""
        states, results = self.target(previous, first=state.cache.size(-2)), []
        maps = []
        for n, layer in enumerate(cast(list[DecoderLayer], self.decoder)):
            if memory.watched:
                maps.append(layer.self_attention(states))
            rows = None if given is None else given[:, :, n].transpose(1, 2)
            states, *result = layer(
                states, state.cache[:, n], memory.projected[n], memory.padding, rows
            )
            results.append(result)
        cache, own, used = (torch.stack(parts, dim=1) for parts in zip(*results, strict=True))
        sides = {"source": memory.watched, "output": maps}
        watched = {side: torch.stack(layers, dim=1) for side, layers in sides.items() if layers}
        step = Step(self.output(states), own.movedim(3, 1), used.movedim(3, 1), watched)
        return step, State(cache)


class Embedder(nn.Module):
    """Tokens with their positions, as sinusoids, which unlike a table never run out."""

    def __init__(self, settings: TransformerSettings, tokens: int) -> None:
        super().__init__()
        width, hidden = settings.embedding, settings.hidden
        self.embedding = embedding(tokens, width)
        self.widen = nn.Identity() if width == hidden else nn.Linear(width, hidden, bias=False)
        self.dropout = Dropout(settings.dropout)

    def forward(self, tokens: Tensor, first: int) -> Tensor:
        vectors = self.widen(self.embedding(tokens))
        positions = torch.arange(first, first + tokens.size(1), device=tokens.device)
        index = torch.arange(vectors.size(-1), device=tokens.device)
        angles = positions[:, None] / 10_000 ** (index // 2 * 2 / len(index))
        placed: Tensor = self.dropout(vectors + angles.sin().where(index % 2 == 0, angles.cos()))
        return placed


class Projection(nn.Linear):
    """From [batch, position, hidden] to [batch, part, head, position, head width]."""

    def __init__(self, settings: TransformerSettings, parts: int) -> None:
        super().__init__(settings.hidden, parts * settings.hidden)
        self.shape = parts, settings.heads, settings.hidden // settings.heads

    def forward(self, states: Tensor) -> Tensor:
        return super().forward(states).unflatten(-1, self.shape).movedim(1, 3)


class DecoderLayer(nn.Module):
    def __init__(self, settings: TransformerSettings) -> None:
        super().__init__()
        hidden, wide = settings.hidden, settings.widening * settings.hidden
        self.own = nn.Sequential(nn.LayerNorm(hidden), Projection(settings, 3))
        self.query = nn.Sequential(nn.LayerNorm(hidden), Projection(settings, 1))
        self.from_steps, self.from_source = nn.Linear(hidden, hidden), nn.Linear(hidden, hidden)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(hidden), nn.Linear(hidden, wide), nn.ReLU(), nn.Linear(wide, hidden)
        )
        self.dropout = Dropout(settings.dropout)

    def forward(
        self, states: Tensor, cache: Tensor, source: Tensor, padding: Tensor, given: Tensor | None
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The states, the longer cache, and a Step's attention as [batch, head, step, source]."""
        own = self.own(states)
        queries, cache = own[:, 0], torch.cat([cache, own[:, 1:]], dim=-2)
        read = scaled_dot_product_attention(
            queries, cache[:, 0], cache[:, 1], is_causal=states.size(1) > 1
        )
        states = states + self.dropout(self.from_steps(_joined(read)))

        queries, (keys, values) = self.query(states)[:, 0], source.unbind(1)
        log_attention = log_weights(queries @ keys.mT / keys.size(-1) ** 0.5, padding)
        attention = override(log_attention.exp(), given)
        states = states + self.dropout(self.from_source(_joined(attention @ values)))

        return states + self.dropout(self.feed_forward(states)), cache, log_attention, attention

    def self_attention(self, states: Tensor) -> Tensor:
        """The weights [batch, head, step, step], which `forward` never has to hold."""
        queries, keys, _ = self.own(states).unbind(1)
        scores = queries @ keys.mT / keys.size(-1) ** 0.5
        return log_weights(scores, torch.ones_like(scores[0, 0], dtype=torch.bool).triu(1)).exp()


def _joined(heads: Tensor) -> Tensor:
    """From [batch, head, step, head width] to [batch, step, hidden]."""
    return heads.transpose(1, 2).flatten(2)
