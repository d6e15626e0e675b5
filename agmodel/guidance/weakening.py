"""Thinning guidance and adding noise, to see how little is enough."""

import random
from collections.abc import Sequence

from agmodel.data.example import Example


def weakened(examples: Sequence[Example], share: float, noise: float, seed: int) -> list[Example]:
    """Return the rows with guidance on only a share, and with some steps pointing anywhere."""
    rng = random.Random(f"{seed} guidance")
    rows = list(examples)
    for index in rng.sample(range(len(rows)), round(len(rows) * (1 - share))):
        rows[index] = rows[index]._replace(guidance=None)
    if not noise:
        return rows

    def noisy(row: Example) -> Example:
        steps = tuple(
            (rng.randint(0, len(row.source)),) if links and rng.random() < noise else links
            for links in row.guidance or ()
        )
        return row._replace(guidance=steps or None)

    return [noisy(row) for row in rows]
