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
    """An encoder-decoder Transformer. Guidance acts on its cross-attention."""

    settings: TransformerSettings
    self_attends = True

    def __init__(self, settings: TransformerSettings, sources: int, targets: int) -> None:
        super().__init__(settings)
        hidden = settings.hidden
        self.layers = settings.layers
        self.heads = settings.heads
        self.source = Embedder(settings, sources)
        self.target = Embedder(settings, targets)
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
        states = self.source(source.tokens, first=0).transpose(0, 1)
        padding = source.tokens == PAD
        maps = []
        for layer in cast(list[nn.TransformerEncoderLayer], self.encoder):
            if watched:
                maps.append(_encoder_self_attention(layer, states, padding))
            states = layer(states, src_key_padding_mask=padding)
        states = self.encoder_norm(states.transpose(0, 1))
        projected = [project(states).contiguous() for project in self.projections]
        return Memory(projected, padding[:, None, None], maps)

    def encode_watched(self, source: Source) -> Memory:
        return self.encode(source, watched=True)

    def start(self, memory: Memory) -> State:
        empty_caches = [keys_and_values[..., :0, :] for keys_and_values in memory.projected]
        return State(torch.stack(empty_caches, dim=1))

    def steps(
        self, memory: Memory, state: State, previous: Tensor, given: Tensor | None
    ) -> tuple[Step, State]:
        """Take all steps from the first, or one step after those in the cache."""
        states = self.target(previous, first=state.cache.size(-2))
        caches, log_attentions, attentions, maps = [], [], [], []
        for index, layer in enumerate(cast(list[DecoderLayer], self.decoder)):
            if memory.watched:
                maps.append(layer.self_attention(states))
            layer_given = None if given is None else given[:, :, index].transpose(1, 2)
            states, cache, log_attention, attention = layer(
                states, state.cache[:, index], memory.projected[index], memory.padding, layer_given
            )
            caches.append(cache)
            log_attentions.append(log_attention)
            attentions.append(attention)
        self_attention = {}
        if memory.watched:
            self_attention["source"] = torch.stack(memory.watched, dim=1)
            self_attention["output"] = torch.stack(maps, dim=1)
        step = Step(
            self.output(states), _by_step(log_attentions), _by_step(attentions), self_attention
        )
        return step, State(torch.stack(caches, dim=1))


class Embedder(nn.Module):
    """Embeds tokens and adds sinusoidal positions, which unlike a table never run out."""

    def __init__(self, settings: TransformerSettings, tokens: int) -> None:
        super().__init__()
        width, hidden = settings.embedding, settings.hidden
        self.embedding = embedding(tokens, width)
        self.widen = nn.Identity() if width == hidden else nn.Linear(width, hidden, bias=False)
        self.dropout = Dropout(settings.dropout)

    def forward(self, tokens: Tensor, first: int) -> Tensor:
        """Return vectors for tokens [batch, position] whose positions count from `first`."""
        vectors = self.widen(self.embedding(tokens))
        positions = torch.arange(first, first + tokens.size(1), device=tokens.device)
        index = torch.arange(vectors.size(-1), device=tokens.device)
        angles = positions[:, None] / 10_000 ** (index // 2 * 2 / len(index))
        sinusoids = torch.where(index % 2 == 0, angles.sin(), angles.cos())
        embedded: Tensor = self.dropout(vectors + sinusoids)
        return embedded


class Projection(nn.Linear):
    """Projects states to `parts` of queries, keys and values, each split into heads.

    It takes [batch, position, hidden], and returns [batch, part, head, position, head width].
    """

    def __init__(self, settings: TransformerSettings, parts: int) -> None:
        super().__init__(settings.hidden, parts * settings.hidden)
        self.shape = parts, settings.heads, settings.hidden // settings.heads

    def forward(self, states: Tensor) -> Tensor:
        return super().forward(states).unflatten(-1, self.shape).movedim(1, 3)


class DecoderLayer(nn.Module):
    """Causal self-attention, cross-attention to the source, and a feed-forward network."""

    def __init__(self, settings: TransformerSettings) -> None:
        super().__init__()
        hidden = settings.hidden
        wide = settings.widening * hidden
        self.own = nn.Sequential(nn.LayerNorm(hidden), Projection(settings, 3))  # self-attention
        self.query = nn.Sequential(nn.LayerNorm(hidden), Projection(settings, 1))
        self.from_steps = nn.Linear(hidden, hidden)  # the output projection of self-attention
        self.from_source = nn.Linear(hidden, hidden)  # and that of cross-attention
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(hidden), nn.Linear(hidden, wide), nn.ReLU(), nn.Linear(wide, hidden)
        )
        self.dropout = Dropout(settings.dropout)

    def forward(
        self, states: Tensor, cache: Tensor, source: Tensor, padding: Tensor, given: Tensor | None
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Return the new states, the longer cache, and the cross-attention.

        As in a Step, that is the layer's own log attention and the attention that it used. Both are
        [batch, head, step, source], as is `given`. `states` is [batch, step, hidden]. `cache` and
        `source` hold the keys and values of earlier steps and of the source, as
        [batch, 2, head, position, head width].
        """
        projected = self.own(states)
        queries = projected[:, 0]
        cache = torch.cat([cache, projected[:, 1:]], dim=-2)
        context = scaled_dot_product_attention(
            queries, cache[:, 0], cache[:, 1], is_causal=states.size(1) > 1
        )
        states = states + self.dropout(self.from_steps(_join_heads(context)))

        queries = self.query(states)[:, 0]
        keys, values = source.unbind(1)
        log_attention = log_weights(_scaled_scores(queries, keys), padding)
        attention = override(log_attention.exp(), given)
        states = states + self.dropout(self.from_source(_join_heads(attention @ values)))

        states = states + self.dropout(self.feed_forward(states))
        return states, cache, log_attention, attention

    def self_attention(self, states: Tensor) -> Tensor:
        """Return the weights [batch, head, step, step], which `forward` never has to hold."""
        queries, keys, _ = self.own(states).unbind(1)
        scores = _scaled_scores(queries, keys)
        is_future = torch.ones_like(scores[0, 0], dtype=torch.bool).triu(1)
        return log_weights(scores, is_future).exp()


def _encoder_self_attention(
    layer: nn.TransformerEncoderLayer, states: Tensor, padding: Tensor
) -> Tensor:
    """Return the weights [batch, head, source, source] that the layer gives to these states.

    `states` is [source, batch, hidden], with the batch second, and `padding` is [batch, source].
    """
    normed = layer.norm1(states)
    weights: Tensor
    _, weights = layer.self_attn(normed, normed, normed, padding, average_attn_weights=False)
    return weights


def _scaled_scores(queries: Tensor, keys: Tensor) -> Tensor:
    scores: Tensor = queries @ keys.mT / keys.size(-1) ** 0.5
    return scores


def _join_heads(heads: Tensor) -> Tensor:
    """Turn [batch, head, step, head width] into [batch, step, hidden]."""
    return heads.transpose(1, 2).flatten(2)


def _by_step(layers: list[Tensor]) -> Tensor:
    """Stack each layer's [batch, head, step, source] into [batch, step, layer, head, source]."""
    return torch.stack(layers, dim=1).movedim(3, 1)
