"""Soft attention as one would train it today: bidirectional, with dropout and copying."""

from typing import NamedTuple

from torch import Tensor, nn

from agmodel.config.models import BiLstmSettings
from agmodel.data.batches import Source
from agmodel.models.attention import log_weights, override
from agmodel.models.base import ParallelModel, Step, only_head
from agmodel.models.copying import CopyingWriter, History
from agmodel.models.encoder import BiLstmEncoder, Encoded


class Memory(NamedTuple):
    encoded: Encoded
    keys: Tensor  # [batch, hidden, source]


class State(NamedTuple):
    history: Tensor  # the decoder LSTM's state


class BiLstm(ParallelModel):
    """A bidirectional encoder, and an LSTM decoder with scaled dot-product attention."""

    def __init__(self, settings: BiLstmSettings, sources: int, targets: int) -> None:
        super().__init__(settings)
        self.encoder = BiLstmEncoder(settings, sources)
        self.history = History(settings, targets)
        self.key = nn.Linear(settings.hidden, settings.hidden)
        self.writer = CopyingWriter(settings, targets)

    def encode(self, source: Source) -> Memory:
        encoded = self.encoder(source)
        keys = self.key(encoded.states).mT
        return Memory(encoded, keys * 2 / self.settings.hidden**0.5)

    def start(self, memory: Memory) -> State:
        return State(self.history.start(memory.encoded))

    def steps(
        self, memory: Memory, state: State, previous: Tensor, given: Tensor | None
    ) -> tuple[Step, State]:
        """Return the steps after the tokens `previous` [batch, step], and the next state."""
        encoded = memory.encoded
        # The decoder keeps its place by reading where its last token stands in the source (Gu et
        # al. 2016). That needs no earlier attention, so training takes all steps at once.
        places = encoded.places_of(previous)
        place_weights = places / places.sum(-1, keepdim=True).clamp(min=1)
        copied_from = place_weights @ encoded.states
        history, last = self.history(encoded, state.history, previous, copied_from)
        log_attention = log_weights(history @ memory.keys, encoded.padding)
        attention = override(log_attention.exp(), only_head(given))
        logits = self.writer(encoded, history, attention)
        return Step.of_one_head(logits, log_attention, attention), State(last)
