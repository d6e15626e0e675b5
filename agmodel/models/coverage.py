"""A hard pointer that keeps count of what it has read, so that it leaves nothing out.

The pointer cannot count clauses, so it cannot learn to stop where the training rows stop: it sees
a few words around its own, and only the last two outputs. Each word predicts how often it is
visited (fertility, Brown et al. 1993), and the pointer counts its visits so far (coverage, Tu et
al. 2016). Within a clause it moves nearby. Between clauses it jumps to the highest-ranked word that
still needs a visit, and to the end marker when none does.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import (
    binary_cross_entropy_with_logits,
    cross_entropy,
    logsigmoid,
    pad,
    softplus,
)

from agmodel.config.models import CoverageSettings
from agmodel.data.batches import Batch, Source
from agmodel.data.vocabulary import MARKER, PAD, UNKNOWN
from agmodel.models.attention import next_linked_steps, one_hot, override, pointed
from agmodel.models.base import Model, Step, links_every_step, only_head, shifted
from agmodel.models.copying import with_copying
from agmodel.models.encoder import WindowEncoder
from agmodel.models.indexing import at, latest
from agmodel.models.layers import Dropout, Lstm, embedding, small_embedding
from agmodel.models.pointer import START

LONGEST_MOVE = 3  # that counts as nearby, and so goes on with a clause
CLAUSE_SHARE = 0.3  # an output starts a clause if the pointer comes to it from afar so often
MOST_VISITS = 2  # that are counted at a position
LONGEST_STAY = 4  # the most steps that are counted at a position without a move
MEMORY_WIDTH = 64
COUNT_WIDTH = 16
SUMMARY_WIDTH = 64
NEVER = -1e4  # a score whose probability is 0
ALWAYS = 30.0  # a logit whose probability is 1
TABLE_SCALE = 10.0  # a table has one weight for each output, so that must learn faster
CONTEXT_WEIGHT = 0.15  # how far the context may change the rank of a word that is not copied


class Memory(NamedTuple):
    """What the model predicts of each source word, before it writes anything."""

    values: Tensor  # [batch, source, width]
    summary: Tensor  # [batch, 1, width]: of the whole source, for the writer alone
    copies: Tensor  # [batch, source]
    is_word: Tensor  # [batch, source]: neither padding nor the end marker
    is_end: Tensor  # [batch, source]
    fertility: Tensor  # [batch, source, visits]: the logit of one more visit after so many
    first_output: Tensor  # [batch, source, output]: logits of the first output linked to a word
    rank: Tensor  # [batch, source]: the higher, the sooner a word's clause is written
    order: Tensor  # [batch, source]: the positions by falling rank, and then the end marker
    starts_clause: Tensor  # [batch, source]: such a word is reached only by a jump


class State(NamedTuple):
    """Where the pointer is after each of some steps. Decoding holds one step."""

    position: Tensor  # [batch, step]
    stay: Tensor  # [batch, step]: the steps since it moved there
    visits: Tensor  # [batch, step, source]: how often it has moved to each position
    history: Tensor  # [batch, ...]: what the output memory keeps


class ShortMemory(nn.Module):
    """Embeds the last two outputs. A run of copied words counts as one, the copy."""

    def __init__(self, copy: int) -> None:
        super().__init__()
        self.copy = copy
        self.embedding = small_embedding(copy + 1, MEMORY_WIDTH // 2)

    def start(self, memory: Memory) -> Tensor:
        return memory.copies.new_full((len(memory.copies), 2), MARKER)

    def forward(self, history: Tensor, last: Tensor) -> tuple[Tensor, Tensor]:
        """Return a vector for each of the outputs `last` [batch, step], and the next history."""
        before = _earlier(last, history[:, :1])
        goes_on_copying = (last == self.copy) & (before == self.copy)
        second_last = latest(before, ~goes_on_copying, history[:, 1:])
        pairs = torch.stack([last, second_last], dim=-1)
        return self.embedding(pairs).flatten(2), pairs[:, -1]


class FullMemory(nn.Module):
    """An LSTM over all outputs so far. It is the control for the short memory."""

    def __init__(self, copy: int) -> None:
        super().__init__()
        self.embedding = small_embedding(copy + 1, MEMORY_WIDTH // 2)
        self.lstm = Lstm(MEMORY_WIDTH // 2, MEMORY_WIDTH)

    def start(self, memory: Memory) -> Tensor:
        return memory.values.new_zeros(len(memory.values), 2, MEMORY_WIDTH)

    def forward(self, history: Tensor, last: Tensor) -> tuple[Tensor, Tensor]:
        """Return a vector for each of the outputs `last` [batch, step], and the next history."""
        output_and_cell = history.transpose(0, 1).contiguous().chunk(2)
        vectors, output_and_cell = self.lstm(self.embedding(last), output_and_cell)
        return vectors, torch.cat(output_and_cell).transpose(0, 1)


class CoverageModel(Model):
    """Points at one word at each step, by a move or a jump, and then writes or copies."""

    settings: CoverageSettings

    def __init__(self, settings: CoverageSettings, sources: int, targets: int) -> None:
        super().__init__(settings)
        hidden = settings.hidden
        width = hidden + settings.embedding
        features = width + MEMORY_WIDTH + 2 * COUNT_WIDTH
        self.copy = targets  # the number of the output that stands for any copied word
        self.encoder = WindowEncoder(settings, sources)
        self.summary = nn.Linear(width, SUMMARY_WIDTH)
        self.dropout = Dropout(settings.dropout)
        self.fertility = nn.Linear(width, MOST_VISITS + 1)
        self.first_output = nn.Linear(width, targets + 1)
        self.output_rank = nn.Parameter(torch.zeros(targets + 1))
        self.output_from_afar = nn.Parameter(torch.zeros(targets + 1))
        self.context_rank = nn.Linear(width, 1)
        self.rank_slope = nn.Parameter(torch.zeros(()))
        memory_type = ShortMemory if settings.output_memory == "short" else FullMemory
        self.output_memory = memory_type(self.copy)
        self.visits = embedding(MOST_VISITS + 1, COUNT_WIDTH)
        self.stay = embedding(LONGEST_STAY + 1, COUNT_WIDTH)
        self.pointer = nn.Sequential(
            nn.Linear(features, hidden),
            nn.ReLU(),
            nn.Linear(
                hidden, 2 * LONGEST_MOVE + 2
            ),  # a score for each nearby move, and one for a jump
        )
        self.writer = nn.Sequential(
            nn.Linear(features + SUMMARY_WIDTH + 2, hidden),
            nn.ReLU(),
            Dropout(settings.dropout),
            nn.Linear(hidden, targets + 1),
        )

    # Reading.

    def encode(self, source: Source) -> Memory:
        values = self.encoder(source.tokens)
        is_padding = (source.tokens == PAD).unsqueeze(-1)
        summary = self.summary(values).masked_fill(is_padding, NEVER).amax(1, keepdim=True)
        first_output = self.first_output(values)
        probabilities = first_output.detach().softmax(-1)
        clause_probability = probabilities @ self._clause_starters().float()
        is_word = source.tokens > MARKER
        rank = self._rank(values, probabilities)
        word_ranks = rank.detach().where(is_word, -torch.inf)
        return Memory(
            values=values,
            summary=self.dropout(summary),
            copies=source.copies,
            is_word=is_word,
            is_end=source.tokens == MARKER,
            fertility=self.fertility(values),
            first_output=first_output,
            rank=rank,
            order=word_ranks.argsort(dim=-1, descending=True, stable=True),
            starts_clause=clause_probability > 0.5,
        )

    def _clause_starters(self) -> Tensor:
        """Return, for each output, whether it starts a clause."""
        return (TABLE_SCALE * self.output_from_afar).sigmoid() > CLAUSE_SHARE

    def _rank(self, values: Tensor, output_probabilities: Tensor) -> Tensor:
        """Return each word's rank [batch, source]: the higher, the sooner its clause is written.

        `values` is [batch, source, width], and `output_probabilities` [batch, source, output]
        predicts each word's first output. The rank comes mostly from that output, since queries
        sort their clauses by kind. A copy says nothing about its clause, so there the context
        decides.
        """
        by_output = TABLE_SCALE * output_probabilities @ self.output_rank
        context_weight = CONTEXT_WEIGHT + output_probabilities[..., self.copy]
        by_context = context_weight * self.context_rank(values).squeeze(-1)
        by_position = self.rank_slope * _indices(values, 1)
        return by_output + by_context + by_position

    # Decoding.

    def start(self, memory: Memory) -> State:
        position = torch.full_like(memory.copies[:, :1], START)
        visits = torch.zeros_like(memory.copies).unsqueeze(1)
        return State(position, torch.zeros_like(position), visits, self.output_memory.start(memory))

    def step(
        self, memory: Memory, state: State, previous: Tensor, given: Tensor | None
    ) -> tuple[Step, State]:
        given = only_head(given)
        last = self._as_output(memory, state.position, previous[:, None])
        remembered, history = self.output_memory(state.history, last)
        log_attention = self._point(memory, state, remembered)[:, 0]
        own = log_attention.detach()
        chosen, read = pointed(own, given, self.training)
        state = self._follow(state, chosen[:, None])._replace(history=history)
        logits = self._write(memory, state, remembered, read[:, None])[:, 0]
        return Step.of_one_head(logits, log_attention, override(own.exp(), given)), state

    def all_steps(self, memory: Memory, teacher: Tensor, given: Tensor | None) -> Step | None:
        """Return all steps at once, if training knows every position ahead."""
        given = only_head(given)
        if not self.training or given is None or not links_every_step(given, teacher):
            return None
        chosen = given.argmax(-1)
        start = self.start(memory)
        after = self._follow(start, chosen)
        before = start._replace(
            position=_earlier(after.position, start.position),
            stay=_earlier(after.stay, start.stay),
            visits=_earlier(after.visits, start.visits),
        )
        last = self._as_output(memory, before.position, shifted(teacher))
        remembered, _ = self.output_memory(start.history, last)
        log_attention = self._point(memory, before, remembered)
        logits = self._write(memory, after, remembered, one_hot(chosen, given))
        return Step.of_one_head(logits, log_attention, given)

    def _follow(self, state: State, positions: Tensor) -> State:
        """Return the state after each step of a pointer that goes to `positions` [batch, step]."""
        moves = positions != _earlier(positions, state.position)
        steps = _indices(positions, 1).expand_as(positions)
        last_move = latest(steps, moves, initial=-1 - state.stay)
        stay = (steps - last_move).clamp(max=LONGEST_STAY)
        arrivals = _arrivals(positions, moves, state.visits.size(-1)) & self.settings.coverage
        visits = (state.visits + arrivals.cumsum(1)).clamp(max=MOST_VISITS)
        return State(positions, stay, visits, state.history)

    def _point(self, memory: Memory, state: State, remembered: Tensor) -> Tensor:
        """Return log attention [batch, step, source]: a nearby move, or a jump to a new clause.

        `remembered` [batch, step, width] is the output memory's vector at each step.
        """
        has_begun = (state.position != START).unsqueeze(-1)
        position = state.position.clamp(min=0)
        here = at(memory.values, position) * has_begun
        scores = self.pointer(torch.cat([here, remembered, self._count_embeddings(state)], dim=-1))
        move_scores, jump_score = scores[..., :-1], scores[..., -1:]
        need = _need(memory, state.visits)

        offset = _indices(need, 2) - state.position.unsqueeze(-1)
        nearby = move_scores.gather(-1, offset.clamp(-LONGEST_MOVE, LONGEST_MOVE) + LONGEST_MOVE)
        nearby = nearby + logsigmoid(need) * (offset != 0)
        has_ended = memory.is_end.gather(1, position).unsqueeze(-1) & has_begun
        goes_on = memory.is_word & ~memory.starts_clause
        is_nearby = (offset.abs() <= LONGEST_MOVE) & goes_on.unsqueeze(1)
        is_nearby = (is_nearby | (offset == 0)) & ~has_ended
        nearby = nearby.where(is_nearby, NEVER)

        jump = jump_score + _first_in_need(memory, need)
        return torch.logaddexp(nearby, jump).log_softmax(-1)

    def _write(self, memory: Memory, state: State, remembered: Tensor, read: Tensor) -> Tensor:
        """Return logits [batch, step, vocabulary + source] for what each step writes.

        `read` [batch, step, source] is the attention, and `remembered` [batch, step, width] is the
        output memory's vector.
        """
        elsewhere = memory.is_word.unsqueeze(1) * (1 - read)
        need = _need(memory, state.visits).detach().sigmoid()
        words_left = (need * elsewhere).sum(-1, keepdim=True)
        # Some syntax, such as a bracket, depends on whether any words are left, or several.
        any_left = words_left.clamp(max=1)
        several_left = words_left.clamp(max=3) / 3
        summary = memory.summary.expand(-1, read.size(1), -1)
        features = [read @ memory.values, summary, remembered, self._count_embeddings(state)]
        scores = self.writer(torch.cat([*features, any_left, several_left], dim=-1))
        return with_copying(scores, read, memory.copies)

    def _count_embeddings(self, state: State) -> Tensor:
        """Return embeddings of the visits to the pointer's position, and of its stay there."""
        position = state.position.clamp(min=0).unsqueeze(-1)
        visits_here = state.visits.gather(-1, position).squeeze(-1)
        return torch.cat([self.visits(visits_here), self.stay(state.stay)], dim=-1)

    def _as_output(self, memory: Memory, positions: Tensor, tokens: Tensor) -> Tensor:
        """Return the tokens [batch, step], with one number, `self.copy`, for all that are copies.

        A token is a copy if it equals the word at its place in `positions` [batch, step].
        """
        is_copy = tokens == memory.copies.gather(1, positions.clamp(min=0))
        known = tokens.masked_fill(tokens >= self.copy, UNKNOWN)
        return known.masked_fill(is_copy, self.copy)

    # Learning from the links.

    def links_loss(self, memory: Memory, batch: Batch) -> Tensor:
        """Return the losses that teach each word its fertility, its first output and its turn."""
        linked_step = next_linked_steps(batch.guidance)
        is_guided = batch.guidance.any(-1).gather(1, linked_step)
        positions = batch.guidance.argmax(-1).gather(1, linked_step)
        origins = _earlier(positions, self.start(memory).position)
        moves = (positions != origins) & is_guided
        arrivals = _arrivals(positions, moves, memory.copies.size(1))
        arrivals = arrivals & memory.is_word.unsqueeze(1)
        first_arrivals = arrivals & (arrivals.cumsum(1) == 1)
        is_first_visit = first_arrivals.any(-1)
        outputs = self._as_output(memory, positions, batch.target.gather(1, linked_step))
        from_afar = (positions - origins).abs() > LONGEST_MOVE

        is_judged = memory.is_word & is_guided[:, :1]
        fertility_loss = _fertility_loss(memory.fertility[is_judged], arrivals.sum(1)[is_judged])

        output_logits = at(memory.first_output, positions)[is_first_visit]
        output_loss = cross_entropy(output_logits, outputs[is_first_visit], reduction="sum")

        afar_logits = TABLE_SCALE * self.output_from_afar[outputs[is_first_visit]]
        afar_loss = _binary_loss(afar_logits, from_afar[is_first_visit])

        is_jump = is_first_visit & (from_afar | self._clause_starters()[outputs])
        order_loss = _order_losses(memory.rank, positions, first_arrivals)[is_jump].sum()

        total = fertility_loss + output_loss + afar_loss + order_loss
        return total / is_guided.sum().clamp(min=1)


def _need(memory: Memory, visits: Tensor) -> Tensor:
    """Return logits [batch, step, source] that a position needs one more visit.

    `visits` [batch, step, source] counts those so far. The end marker always needs one, and padding
    never does.
    """
    fertility = memory.fertility.unsqueeze(1).expand(*visits.shape, -1)
    need = fertility.gather(-1, visits.unsqueeze(-1)).squeeze(-1)
    need = need.where(memory.is_word.unsqueeze(1), NEVER)
    return need.masked_fill(memory.is_end.unsqueeze(1), ALWAYS)


def _first_in_need(memory: Memory, need: Tensor) -> Tensor:
    """Return the log probability that a position needs a visit and none of higher rank does.

    The end marker ranks below all words, so it is reached only when none needs a visit.

    The logits `need` and the result are [batch, step, source].
    """
    order = memory.order.unsqueeze(1).expand_as(need)
    ordered_need = need.gather(-1, order)
    passed_over = logsigmoid(-ordered_need)
    all_passed_before = pad(passed_over[..., :-1], (1, 0)).cumsum(-1)
    is_first = logsigmoid(ordered_need) + all_passed_before
    return torch.empty_like(is_first).scatter(-1, order, is_first)


def _fertility_loss(fertility: Tensor, visits: Tensor) -> Tensor:
    """Return the loss of predicting, after each visit to a word, whether another follows.

    `fertility` [word, visits so far] holds the logits, and `visits` [word] the true counts.
    """
    so_far = _indices(fertility, 1)
    is_reached = visits.unsqueeze(1) >= so_far
    another_follows = visits.unsqueeze(1) > so_far
    return _binary_loss(fertility[is_reached], another_follows[is_reached])


def _binary_loss(logits: Tensor, truth: Tensor) -> Tensor:
    return binary_cross_entropy_with_logits(logits, truth.float(), reduction="sum")


def _order_losses(rank: Tensor, positions: Tensor, first_arrivals: Tensor) -> Tensor:
    """Return each step's loss [batch, step] for ranking its word below those visited later.

    `rank` is [batch, source], and `positions` [batch, step] is each step's word. `first_arrivals`
    [batch, step, source] marks the first visit to each word.
    """
    is_visited_later = first_arrivals.any(1, keepdim=True) & (first_arrivals.cumsum(1) == 0)
    lead = rank.gather(1, positions).unsqueeze(-1) - rank.unsqueeze(1)
    return (softplus(-lead) * is_visited_later).sum(-1)


def _arrivals(positions: Tensor, moves: Tensor, source_length: int) -> Tensor:
    """Return whether each step moves to each position, as [batch, step, source]."""
    is_here = positions.unsqueeze(-1) == torch.arange(source_length, device=positions.device)
    return is_here & moves.unsqueeze(-1)


def _earlier(values: Tensor, initial: Tensor) -> Tensor:
    """Return the value of the step before each of `values` [batch, step, ...]."""
    return torch.cat([initial, values[:, :-1]], dim=1)


def _indices(tensor: Tensor, axis: int) -> Tensor:
    """Return 0, 1, 2 and so on along one axis of the tensor."""
    return torch.arange(tensor.size(axis), device=tensor.device)
