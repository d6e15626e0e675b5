"""Guidance when there is little or none: inferring it, thinning it and adding noise."""

import random
from collections.abc import Sequence
from dataclasses import replace

from agmodel.config import Settings
from agmodel.data.corpus import Corpus
from agmodel.data.example import Example, guide
from agmodel.guidance.cooccurrence import learn_aligner
from agmodel.links import Links


def diagonal(example: Example) -> Links:
    sources, targets = len(example.source), len(example.target)
    return guide(tuple((2 * t + 1) * sources // (2 * targets) for t in range(targets)), sources)


def with_inferred_guidance(corpus: Corpus, settings: Settings) -> Corpus:
    """Infer guidance for all training rows, and for other rows that have none."""
    aligner = learn_aligner(corpus.splits["train"]) if settings.guidance == "align" else diagonal
    splits = {
        name: [
            row if row.guidance and name != "train" else row._replace(guidance=aligner(row))
            for row in rows
        ]
        for name, rows in corpus.splits.items()
    }
    return replace(corpus, splits=splits)


def weakened(examples: Sequence[Example], settings: Settings) -> list[Example]:
    """The training rows with the share of guidance, and the noise, that the settings ask for."""
    rng = random.Random(f"{settings.seed} guidance")
    rows = list(examples)
    for index in rng.sample(range(len(rows)), round(len(rows) * (1 - settings.guidance_share))):
        rows[index] = rows[index]._replace(guidance=None)
    if not settings.guidance_noise:
        return rows

    def noisy(row: Example) -> Example:
        steps = tuple(
            (rng.randint(0, len(row.source)),)
            if links and rng.random() < settings.guidance_noise
            else links
            for links in row.guidance or ()
        )
        return row._replace(guidance=steps or None)

    return [noisy(row) for row in rows]
