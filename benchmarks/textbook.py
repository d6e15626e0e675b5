"""The paper's model as a careful student would write it, one step at a time.

It is the numerical reference for agmodel.models.seq2seq, and the baseline of the speed benchmark.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from agmodel.config.models import Seq2SeqSettings
from agmodel.data.batches import Batch
from agmodel.data.vocabulary import MARKER, PAD, RESERVED


class Textbook(nn.Module):
    def __init__(self, settings: Seq2SeqSettings, sources: int, targets: int) -> None:
        super().__init__()
        self.settings = settings
        hidden, lstm = settings.hidden, settings.cell == "lstm"
        pre_rnn, full_focus = settings.placement == "pre-rnn", settings.alignment == "full-focus"
        self.source_embedding = nn.Embedding(sources, settings.embedding)
        self.encoder = (nn.LSTM if lstm else nn.GRU)(settings.embedding, hidden, batch_first=True)
        self.target_embedding = nn.Embedding(targets, hidden)
        if settings.alignment != "dot":
            self.mlp = nn.Linear(2 * hidden, hidden)
            self.energy = nn.Linear(hidden, 1, bias=False)
        if full_focus:
            self.focus = nn.Linear(2 * hidden, hidden)
        inputs = 2 * hidden if pre_rnn and not full_focus else hidden
        self.cell = (nn.LSTMCell if lstm else nn.GRUCell)(inputs, hidden)
        self.output = nn.Linear(hidden if pre_rnn else 2 * hidden, targets)

    def forward(self, batch: Batch, teacher_forcing: bool) -> tuple[Tensor, Tensor]:
        """Logits and log-attention for every step."""
        settings, padding = self.settings, batch.source.tokens == PAD
        lstm = settings.cell == "lstm"
        embedded = self.source_embedding(batch.source.tokens)
        packed = pack_padded_sequence(embedded, (~padding).sum(1), True, enforce_sorted=False)
        states, last = self.encoder(packed)
        states, _ = pad_packed_sequence(states, batch_first=True)
        state: Any = (last[0][0], last[1][0]) if lstm else last[0]
        previous = torch.full((len(states),), MARKER)
        all_logits, all_log_attention = [], []
        for step in range(batch.target.size(1)):
            token = self.target_embedding(previous)
            if settings.placement == "post-rnn":
                state = self.cell(token, state)
            query: Tensor = state[0] if lstm else state
            log_attention = self.score(states, query).masked_fill(padding, -1e9).log_softmax(-1)
            attention = self.weights(log_attention, batch.guidance[:, step])
            context = torch.bmm(attention.unsqueeze(1), states).squeeze(1)
            if settings.placement == "post-rnn":
                logits = self.output(torch.cat([context, query], dim=-1))
            else:
                inputs = torch.cat([context, token], dim=-1)
                if settings.alignment == "full-focus":
                    inputs = context * self.focus(inputs).relu()
                state = self.cell(inputs, state)
                logits = self.output(state[0] if lstm else state)
            own = logits[:, RESERVED:].argmax(-1) + RESERVED
            previous = batch.target[:, step] if teacher_forcing else own
            all_logits.append(logits)
            all_log_attention.append(log_attention)
        return torch.stack(all_logits, dim=1), torch.stack(all_log_attention, dim=1)

    def score(self, states: Tensor, query: Tensor) -> Tensor:
        if self.settings.alignment == "dot":
            return torch.bmm(states, query.unsqueeze(-1)).squeeze(-1)
        pairs = torch.cat([states, query.unsqueeze(1).expand_as(states)], dim=-1)
        return self.energy(self.mlp(pairs).relu()).squeeze(-1)

    def weights(self, log_attention: Tensor, guidance: Tensor) -> Tensor:
        if self.settings.attention == "oracle":
            return guidance
        if self.settings.attention == "gumbel":
            temperature = self.settings.gumbel_temperature
            return functional.gumbel_softmax(log_attention, temperature, hard=True)
        return log_attention.exp()

    def loss(self, batch: Batch, teacher_forcing: bool) -> Tensor:
        logits, log_attention = self(batch, teacher_forcing)
        task = functional.cross_entropy(
            logits.flatten(0, 1), batch.target.flatten(), ignore_index=PAD
        )
        guidance = -(batch.guidance * log_attention).sum(-1)[batch.target != PAD].mean()
        return self.settings.task_weight * task + self.settings.guidance_weight * guidance


def textbook_update(model: Textbook, optimizer: torch.optim.Optimizer, batch: Batch) -> None:
    optimizer.zero_grad()
    model.loss(batch, bool(torch.rand(()) < model.settings.teacher_forcing)).backward()
    nn.utils.clip_grad_norm_(model.parameters(), model.settings.clip_norm)
    optimizer.step()
