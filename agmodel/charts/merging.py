"""Fewer rows and columns: subwords merged into words, or a large map made small."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from agmodel.charts.heatmap import FORCED, Heatmap, Row
from agmodel.links import Links, links_at

Words = list[tuple[str, range]]  # each word's text, and the places of its pieces


def pooled(attention: ArrayLike, steps: Sequence[int], positions: Sequence[int]) -> np.ndarray:
    """[..., step, source] in blocks that start at these steps and positions.

    Positions are summed and steps averaged, so that a row still sums to 1.
    """
    summed = np.add.reduceat(np.asarray(attention), positions, axis=-1)
    counts = np.diff([*steps, summed.shape[-2]])
    return np.add.reduceat(summed, steps, axis=-2) / counts[:, None]


def with_marker(words: Words, marker: Sequence[str]) -> Words:
    """Then the end marker or the stop, if there is one."""
    end = words[-1][1].stop if words else 0
    return [*words, *((text, range(end, end + 1)) for text in marker)]


def merged(
    heatmap: Heatmap, source: Words, written: Words, right: Words, guidance: Links | None
) -> Heatmap:
    """A row for each written word and a column for each source word.

    Steps and positions keep their numbers, so that edits mean the same in both views. A row has
    that of its first piece, and a column that of its longest. A row's links are those of the
    `right` word in its place, which may have taken other steps.
    """
    places = [max(span, key=lambda p: _letters(heatmap.source[p])) for _, span in source]
    place_of = {p: place for (_, span), place in zip(source, places, strict=True) for p in span}
    by_step = np.zeros((len(heatmap.rows), len(heatmap.source)))
    np.add.at(by_step.T, [*place_of.values()], np.array([r.weights for r in heatmap.rows]).T)
    rows = []
    padded = [*right, *[("nothing", range(0))] * len(written)]
    for (word, span), (expected, linked) in zip(written, padded, strict=False):
        pieces = [heatmap.rows[step] for step in span]
        forced = by_step[[piece.step for piece in pieces if piece.forced]]
        rows.append(
            Row(
                span.start,
                word,
                expected,
                by_step[span].mean(0).tolist(),
                tuple(sorted({place_of[p] for step in linked for p in links_at(guidance, step)})),
                bool(len(forced)),
                pieces=len(span),
                forced_at=tuple(np.flatnonzero((forced >= FORCED).any(0)).tolist()),
            )
        )
    words = dict(zip(places, (word for word, _ in source), strict=True))
    tokens = [words.get(position, "") for position in range(len(heatmap.source))]
    starts = [span.start for _, span in source]
    return replace(heatmap, source=tokens, rows=rows, positions=places, starts=starts)


def _letters(piece: str) -> int:
    return sum(map(str.isalnum, piece))
