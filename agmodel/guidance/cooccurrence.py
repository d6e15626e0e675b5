"""Learning alignments from pairs alone: IBM Model 1 (nltk), decoded with a taste for order.

Model 1 says which tokens go together, but not which of two equal source tokens is meant. The best
path through its scores settles that, preferring short moves and then the diagonal.
"""

import random
from collections.abc import Callable, Sequence

import numpy as np

from agmodel.data.example import Example, guide
from agmodel.links import Links

ITERATIONS = 6
TOKEN_PAIRS = 500_000  # learned from; nltk is pure Python, and takes a few seconds for these
UNSEEN = 1e-6
JUMP_COST, DIAGONAL_COST = 1.0, 1.0  # in nats: for each doubling of a jump, and for a whole source


def learn_aligner(examples: Sequence[Example]) -> Callable[[Example], Links]:
    from nltk.translate import AlignedSent, IBMModel1

    sample, pairs = [], 0
    for source, target, _ in random.Random(0).sample(examples, len(examples)):
        sample.append(AlignedSent(list(target), list(source)))  # nltk puts the target first
        pairs += len(source) * len(target)
        if pairs >= TOKEN_PAIRS:
            break
    table = IBMModel1(sample, ITERATIONS).translation_table

    def align(example: Example) -> Links:
        rows = [table.get(token, {}) for token in example.target]
        chances = np.array([[row.get(token, 0) for token in example.source] for row in rows])
        return guide(_best_path(np.log(chances + UNSEEN)), len(example.source))

    return align


def _best_path(scores: np.ndarray) -> tuple[int, ...]:
    """Viterbi through scores [step, source]. Staying and moving on by one are free."""
    steps, positions = (np.arange(size) for size in scores.shape)
    off_diagonal = (positions + 0.5) / len(positions) - (steps[:, None] + 0.5) / len(steps)
    scores = scores - DIAGONAL_COST * np.abs(off_diagonal)
    jumps = -JUMP_COST * np.log2(np.abs(positions[:, None] - positions - 0.5) + 0.5)  # [to, from]
    best, origins = scores[0], []
    for row in scores[1:]:
        arrivals = best + jumps
        origins.append(arrivals.argmax(1))
        best = arrivals.max(1) + row
    path = [int(best.argmax())]
    for origin in reversed(origins):
        path.append(int(origin[path[-1]]))
    return tuple(reversed(path))
