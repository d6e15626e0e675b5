"""Links between words, from how they occur together. An output that no word explains gets none.

The hidden Markov model must link every output, so it ties the syntax of a query to whatever is
near. Between words, its links only say where to look first.
"""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import LCSseq, Prefix

from agmodel.data.example import Example, Tokens
from agmodel.data.vocabulary import PAD, RESERVED, UNKNOWN, Vocabulary
from agmodel.links import Links

Floats = NDArray[np.floating]  # a table of them is [target token, source token]
Numbered = tuple[list[int], list[int]]  # a row's source and target

LEAST_CORRELATION = 0.12
LEAST_SIMILARITY = 0.5  # of spelling
SIMILARITY_BONUS = 4.0
DISTANCE_COST = 0.3  # for each position between a word and the hidden Markov model's choice
FIRST_WORD_FACTOR = 0.5  # an opening has taken the first word, so a tie goes to another
SYNTAX_SHARE = 0.25  # of the rows: a token written so often without being read is not a copy
IBM_ITERATIONS = 5
NAME_PART = re.compile(r"[^\W\d_]{2,}")  # such as "start" in event.start


def are_words(rows: Sequence[Example]) -> bool:
    """Return whether most tokens on each side are longer than a letter.

    Features such as [PST], and symbols, are not counted.
    """
    sources = (token for row in rows for token in row.source)
    targets = (token for row in rows for token in row.target)
    return _mostly_long(sources) and _mostly_long(targets)


class WordLinker:
    """Links an output to the word that it copies, or else to the word that explains it best."""

    def __init__(self, train: Sequence[Example], sources: Vocabulary, targets: Vocabulary) -> None:
        self.sources = sources
        self.targets = targets
        rows = list(dict.fromkeys(train))  # a repeated row is no new evidence
        numbered = [self._numbered(row) for row in rows]
        shape = (len(targets), len(sources))
        self.correlation, self.target_share = _correlations(numbered, shape)
        self.translation = _ibm_model_1(numbered, shape)
        self.opening = _shared_opening(rows)
        self.is_syntax = self._uncopied_shares(rows) > SYNTAX_SHARE

    def __call__(self, row: Example, hmm_links: Links) -> Links:
        """Return the row's links, given those of the hidden Markov model."""
        source, target = self._numbered(row)
        opening_steps = Prefix.similarity(self.opening, row.target)
        links: list[tuple[int, ...]] = [(0,)] * opening_steps
        last_copied = None
        for step in range(opening_steps, len(target)):
            token = row.target[step]
            (expected,) = hmm_links[step]
            if token in row.source and not self.is_syntax[target[step]]:
                last_copied = _copied_position(row, step, last_copied, expected)
                links.append((last_copied,))
                continue
            last_copied = None
            if target[step] == UNKNOWN:
                links.append((_position_by_spelling(token, row.source, expected),))
                continue
            scores = self._scores(token, row.source, target[step], source)
            distance = np.abs(np.arange(len(source)) - expected)
            scores /= 1 + DISTANCE_COST * distance
            links.append((int(scores.argmax()),) if scores.any() else ())
        return (*links, (len(source),))

    def explained_share(self) -> float:
        """Return the share of target tokens that some word other than themselves explains."""
        explained = 0
        for number, token in enumerate(self.targets.tokens, RESERVED):
            explains = self.correlation[number] > self._needed_correlation(number)
            explains[self.sources.encode([token])] = False
            explained += bool(explains.any())
        return explained / max(len(self.targets.tokens), 1)

    def _needed_correlation(self, number: int) -> float:
        """Return the correlation that a word must exceed to explain the target token `number`.

        A token that most targets hold correlates with many words, so it needs a higher one.
        """
        return max(LEAST_CORRELATION, float(self.target_share[number]))

    def _scores(self, token: str, words: Tokens, number: int, source: list[int]) -> Floats:
        """Return a score [source] for how well each word explains the token, or 0 if it does not.

        `number` and `source` are the token and the words as their vocabularies number them.
        """
        correlation = self.correlation[number, source]
        similarity = np.zeros_like(correlation)
        for position in np.flatnonzero(correlation > LEAST_CORRELATION):
            similarity[position] = _similarity(token, words[position])
        explains = (correlation > self._needed_correlation(number)) | (similarity > 0)
        scores: Floats = explains * correlation * np.sqrt(self.translation[number, source])
        scores *= 1 + SIMILARITY_BONUS * similarity
        if self.opening:
            scores[:1] *= FIRST_WORD_FACTOR
        return scores

    def _uncopied_shares(self, rows: Sequence[Example]) -> Floats:
        """Return, for each target token, the share of rows that have it in the target alone."""
        counts = np.zeros(len(self.targets), np.float32)
        for row in rows:
            uncopied = set(row.target).difference(row.source)
            counts[self.targets.encode(tuple(uncopied))] += 1
        counts[UNKNOWN] = 0
        return counts / np.float32(len(rows))

    def _numbered(self, row: Example) -> Numbered:
        """Return the row's tokens as numbers, without the markers that end them."""
        return self.sources.encode(row.source)[:-1], self.targets.encode(row.target)[:-1]


def _correlations(rows: Sequence[Numbered], shape: tuple[int, int]) -> tuple[Floats, Floats]:
    """Return the phi coefficients [target token, source token] of occurring in the same row.

    The second array [target token] is the share of rows whose target holds each token.
    """
    together = np.zeros(shape, np.float32)
    in_target = np.zeros(shape[0], np.float32)
    in_source = np.zeros(shape[1], np.float32)
    for source, target in rows:  # an index that is repeated counts once
        together[np.ix_(target, source)] += 1
        in_target[target] += 1
        in_source[source] += 1
    target_share = in_target / len(rows)
    source_share = in_source / len(rows)
    covariance = together / len(rows) - np.outer(target_share, source_share)
    variances = np.outer(target_share * (1 - target_share), source_share * (1 - source_share))
    return covariance / np.sqrt(variances + 1e-12), target_share


def _ibm_model_1(rows: Sequence[Numbered], shape: tuple[int, int]) -> Floats:
    """Return the probability that a word is translated as each token (Brown et al. 1993).

    The result has the `shape` [target token, source token].
    """
    probability = np.ones(shape, np.float32)
    for _ in range(IBM_ITERATIONS):
        counts = np.zeros(shape, np.float32)
        for source, target in rows:
            cells = np.ix_(target, [PAD, *source])  # padding serves as the empty word
            weights = probability[cells]
            np.add.at(counts, cells, weights / weights.sum(1, keepdims=True))
        probability = counts / (counts.sum(0) + 1e-9)
    return probability


def _shared_opening(rows: Sequence[Example]) -> Tokens:
    """Return the tokens with which every target begins."""
    first = rows[0].target
    length = min(Prefix.similarity(first, row.target) for row in rows)
    return first[:length]


def _copied_position(row: Example, step: int, last_copied: int | None, expected: int) -> int:
    """Return the source position from which this step copies its token.

    That is the one after `last_copied`, if it holds the token. Otherwise it is where the longest
    copy starts, and a tie goes to the position nearest to `expected`.
    """
    positions = [place for place, word in enumerate(row.source) if word == row.target[step]]
    if last_copied is not None and last_copied + 1 in positions:
        return last_copied + 1

    def preference(position: int) -> tuple[int, int]:
        copy_length = Prefix.similarity(row.source[position:], row.target[step:])
        return copy_length, -abs(position - expected)

    return max(positions, key=preference)


def _position_by_spelling(token: str, words: Tokens, expected: int) -> int:
    """Return the position for a token that is too rare for statistics."""
    similarities = [_similarity(token, word) for word in words]
    return int(np.argmax(similarities)) if any(similarities) else expected


@lru_cache(maxsize=2**16)
def _similarity(token: str, word: str) -> float:
    """Return how alike the word and the token are spelt: 0, or from a half to 1.

    A part of the token counts too, such as "start" in event.start.
    """
    token = token.lower()
    word = word.lower()
    parts = [token, *NAME_PART.findall(token)]
    if word in parts:
        return 1.0
    if len(word) <= 3:  # short words look alike by chance
        return 0.0
    similarities = [LCSseq.normalized_similarity(part, word) for part in parts if len(part) > 3]
    best = max(similarities, default=0.0)
    return best if best >= LEAST_SIMILARITY else 0.0


def _mostly_long(tokens: Iterable[str]) -> bool:
    """Return whether most tokens are longer than a letter, leaving out features and symbols."""
    lengths = [len(token) for token in tokens if _is_spelt(token)]
    return 2 * sum(length > 1 for length in lengths) > len(lengths)


def _is_spelt(token: str) -> bool:
    """Say whether the token is a word or a number, and not a feature or a symbol."""
    is_feature = token.startswith("[") and token.endswith("]")
    return not is_feature and any(character.isalnum() for character in token)
