"""Learning links from pairs alone, by fitting the hidden Markov model of hmm.py.

Two short trials, with a plain table of jumps, decide whether the model gets *history*: a view of
the previous output. Lookup needs it; elsewhere it lets a wrong position explain an output. The
winner then learns jumps that depend on the source. Between words, association.py has the last say.
"""

import itertools
import random
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from statistics import fmean

import torch

from agmodel.data.batches import epoch_batches, padded
from agmodel.data.example import Example, Tokens, guide
from agmodel.data.vocabulary import MARKER, PAD, Vocabulary
from agmodel.errors import InputError
from agmodel.guidance.association import WordLinker, are_words
from agmodel.guidance.hmm import Emissions, Hmm, PairBatch
from agmodel.links import Links
from agmodel.messages import Setting
from agmodel.models.adam import Adam
from agmodel.progress import Progress

# What bounds time and memory. Rows and tokens beyond these are not learned from, but are linked.
MOST_ROWS, LONGEST_ROW, MOST_TOKENS = 20_000, 200, 5000
HISTORY_CELLS = 3_000_000  # source vocabulary times target vocabulary squared, to try history
TRAINING_CELLS, LINKING_CELLS = 100_000, 500_000  # rows times length squared, in a batch
TRAINING_ROWS, LINKING_ROWS = 32, 256  # in a batch

LEARNING_RATE = 0.01
TRIAL_STEPS, HEAD_START = 150, 30
EPOCHS, FEWEST_STEPS, MOST_STEPS = 3, 250, 800  # for each third of what follows the trials
HISTORY_GAIN = 0.6  # history is kept if it brings the loss down to this share
SHARPNESS = 2.0
LEAST_EXPLAINED = 0.25  # of the outputs; below it, as on lookup, history explains what words cannot
FREQUENT = 20  # with history, the jumps see only tokens that occur this often


def learn_links(
    train: Sequence[Example], seed: int, progress: Progress
) -> Callable[[Sequence[Example]], list[Links]]:
    """Return a function that links any rows. The guidance of `train` is not read."""
    rng = random.Random(seed)
    rows = _sample(train, rng)
    batcher = _PairBatcher(rows)
    with _one_thread(), torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.default_generator.manual_seed(seed)
        model = _trained_hmm(rows, batcher, rng, progress)
    link_by_hmm = partial(_link, model, batcher)
    if not are_words(rows):
        return link_by_hmm
    word_linker = WordLinker(rows, batcher.sources, batcher.targets)
    has_history = model.emissions.previous is not None
    if has_history and word_linker.explained_share() < LEAST_EXPLAINED:
        return link_by_hmm

    def link_words(rows: Sequence[Example]) -> list[Links]:
        return list(map(word_linker, rows, link_by_hmm(rows)))

    return link_words


def _trained_hmm(
    rows: Sequence[Example],
    batcher: "_PairBatcher",
    rng: random.Random,
    progress: Progress,
) -> Hmm:
    """Return the hidden Markov model, with history if the trials favour it, fitted to the rows."""
    sources = len(batcher.sources)
    targets = len(batcher.targets)
    histories = [False]
    if sources * targets**2 <= HISTORY_CELLS:
        histories.append(True)
    batch_size = min(TRAINING_ROWS, int(TRAINING_CELLS / fmean(map(_cells, rows))))
    steps = EPOCHS * len(rows) // batch_size
    steps = min(max(steps, FEWEST_STEPS), MOST_STEPS)
    total_steps = len(histories) * TRIAL_STEPS + 3 * steps

    def feed() -> Iterator[PairBatch]:
        epochs = (epoch_batches(rows, batch_size, True, rng) for _ in itertools.count())
        for done, batch in enumerate(itertools.chain.from_iterable(epochs), 1):
            progress(done, total_steps)
            yield batcher(batch)

    fit = partial(_fit, feed())
    trials = [Hmm(sources, targets, history) for history in histories]
    losses = [fit(trial, TRIAL_STEPS) for trial in trials]
    if losses[-1] < HISTORY_GAIN * losses[0]:
        # With history, the emissions learn rare rows by heart, wrong links and all. So they
        # start again, after jumps that see too little of the source to learn rows by heart.
        model = trials[-1]
        model.transitions.token_dropout = 0.3
        model.transitions.visible = len(_common((row.source for row in rows), FREQUENT))
        fit(_jumps_only(model), HEAD_START)
        model.emissions = Emissions(sources, targets, history=True)
        fit(model, 3 * steps - HEAD_START)
    else:
        # The emissions first tie each output to one token, and are frozen while the jumps
        # learn. Otherwise the jumps would explain an output by whatever tokens are near.
        model = trials[0]
        fit(model, steps, SHARPNESS)
        fit(_jumps_only(model), steps)
        fit(model.requires_grad_(), steps)
    return model.eval()


def _jumps_only(model: Hmm) -> Hmm:
    """Freeze the emissions, let the jumps read the source, and return the model."""
    model.emissions.requires_grad_(False)
    model.transitions.reads_source = True
    return model


def _fit(batches: Iterator[PairBatch], model: Hmm, steps: int, sharpness: float = 1.0) -> float:
    """Train, and return the mean loss of the last third, in which the rate falls to zero."""
    optimizer = Adam(model.parameters(), LEARNING_RATE)
    losses = []
    for step, pairs in enumerate(itertools.islice(batches, steps)):
        optimizer.rate = LEARNING_RATE * min(1, 3 * (1 - step / steps))
        loss = model(pairs, sharpness)
        (loss + model.penalty()).backward()
        torch.nn.utils.clip_grad_norm_(optimizer.weights, 1.0)
        optimizer.step()
        model.zero_grad()
        losses.append(loss.item())
    return fmean(losses[-steps // 3 :])


def _link(model: Hmm, batcher: "_PairBatcher", rows: Sequence[Example]) -> list[Links]:
    """Return each step's likeliest position under the model, for each row."""
    links: list[Links] = [()] * len(rows)
    waiting = sorted(range(len(rows)), key=lambda index: _length(rows[index]))
    with _one_thread():
        while waiting:
            size = min(LINKING_ROWS, LINKING_CELLS // _cells(rows[waiting[-1]]) + 1)
            batch = [waiting.pop() for _ in waiting[-size:]]
            paths = model.positions(batcher([rows[index] for index in batch])).tolist()
            for index, path in zip(batch, paths, strict=True):
                source, target, _ = rows[index]
                links[index] = guide(tuple(path[: len(target)]), len(source))
    return links


@contextmanager
def _one_thread() -> Iterator[None]:
    """Compute on one thread. The network gains nothing from more, which would change its sums."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def _sample(train: Sequence[Example], rng: random.Random) -> list[Example]:
    """Return the rows to learn from, and refuse data whose rows are mostly too long."""
    short = [row for row in train if _length(row) <= LONGEST_ROW]
    if 2 * len(short) < len(train):
        raise InputError(
            f"Links are learned from rows of up to {LONGEST_ROW} tokens a side, and most training "
            "rows are longer. Split the rows, give them links, or use ",
            Setting("guidance", "diagonal"),
            ".",
        )
    return rng.sample(short, min(len(short), MOST_ROWS))


def _length(row: Example) -> int:
    return max(len(row.source), len(row.target))


def _cells(row: Example) -> int:
    """Return the size of a row's table of jumps, which is what its memory grows with."""
    return (_length(row) + 2) ** 2


class _PairBatcher:
    """Turns rows into tensors. Rare tokens count as unknown, which teaches how to link new ones."""

    def __init__(self, rows: Sequence[Example]) -> None:
        self.sources = _common(row.source for row in rows)
        self.targets = _common(row.target for row in rows)

    def __call__(self, rows: Sequence[Example]) -> PairBatch:
        spellings: dict[str, int] = {}

        def spell(tokens: Tokens) -> list[int]:
            return [spellings.setdefault(token, len(spellings)) for token in tokens]

        # Markers and padding get arbitrary spellings, which the model never reads.
        read = padded([[PAD, *spell(row.source), PAD] for row in rows])
        written = padded([[*spell(row.target), PAD] for row in rows])
        return PairBatch(
            padded([[MARKER, *self.sources.encode(row.source)] for row in rows]),
            padded([self.targets.encode(row.target) for row in rows]),
            written[..., None] == read[:, None],
        )


def _common(rows: Iterable[Tokens], least: int = 2) -> Vocabulary:
    """Return the tokens that occur at least so often, the commonest first."""
    counts = Counter(itertools.chain.from_iterable(rows))
    return Vocabulary([token for token, n in counts.most_common(MOST_TOKENS) if n >= least])
