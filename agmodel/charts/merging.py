"""Fewer rows and columns: subwords merged into words, or a large map made small."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from agmodel.charts.heatmap import FORCED, Heatmap, Row
from agmodel.links import STOP, Links, linked_by

Words = list[tuple[str, range]]  # each word's text, and the places of its pieces


def pooled(attention: ArrayLike, steps: Sequence[int], positions: Sequence[int]) -> np.ndarray:
    """Return [..., step, source] in blocks that start at these steps and positions.

    Positions are summed and steps averaged, so that a row still sums to 1.
    """
    summed = np.add.reduceat(np.asarray(attention), positions, axis=-1)
    counts = np.diff([*steps, summed.shape[-2]])
    return np.add.reduceat(summed, steps, axis=-2) / counts[:, None]


def with_marker(words: Words, marker: Sequence[str]) -> Words:
    """Return the words and then the end marker or the stop, if there is one."""
    end = words[-1][1].stop if words else 0
    return [*words, *((text, range(end, end + 1)) for text in marker)]


def merged(
    heatmap: Heatmap, source: Words, written: Words, answer: Words | None, guidance: Links | None
) -> Heatmap:
    """Return the map with a row for each written word and a column for each source word.

    Steps and positions keep their numbers, so that edits mean the same in both views. A row has
    that of its first piece, and a column that of its longest. A row's links are those of the
    answer's word that it stands for, which may have taken other steps.
    """
    tokens = [""] * len(heatmap.source)
    column_of: dict[int, int] = {}
    for word, span in source:
        longest = max(span, key=lambda position: _letters(heatmap.source[position]))
        tokens[longest] = word
        column_of |= dict.fromkeys(span, longest)

    def columns(positions: Iterable[int]) -> tuple[int, ...]:
        return tuple(sorted({column_of[position] for position in positions}))

    by_step = np.zeros((len(heatmap.rows), len(heatmap.source)))
    weights = np.array([row.weights for row in heatmap.rows])
    for position, column in column_of.items():
        by_step[:, column] += weights[:, position]
    rows = []
    for word, span in written:
        forced_steps = [step for step in span if heatmap.rows[step].forced]
        is_forced_column = (by_step[forced_steps] >= FORCED).any(0)
        row = Row(
            step=span.start,
            wrote=word,
            right=word,
            weights=by_step[span].mean(0).tolist(),
            guided=columns(linked_by(guidance, span)),
            forced=bool(forced_steps),
            pieces=len(span),
            forced_at=tuple(np.flatnonzero(is_forced_column).tolist()),
        )
        rows.append(row)
    looked_at = columns(row.looked_at for row in heatmap.rows)  # any piece counts for its word
    by_word = replace(
        heatmap,
        source=tokens,
        rows=rows,
        positions=list(columns(column_of)),
        starts=[span.start for _, span in source],
        unread=[column for column in columns(heatmap.unread) if column not in looked_at],
    )
    if answer is None:
        return by_word
    links = tuple(columns(linked_by(guidance, span)) for _, span in with_marker(answer, [STOP]))
    stopped = heatmap.rows[-1].wrote == STOP
    return by_word.compared_with([word for word, _ in answer], links, stopped)


def _letters(piece: str) -> int:
    return sum(map(str.isalnum, piece))
