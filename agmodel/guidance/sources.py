"""Finding guidance for a corpus: its own, a diagonal, or links inferred from the training rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from agmodel.data.corpus import Corpus
from agmodel.data.example import Example, guide
from agmodel.links import Links
from agmodel.progress import Progress

Linker = Callable[[Sequence[Example]], list[Links]]

_learned: dict[int, Linker] = {}  # only the latest, for the runs of a sweep to share


def diagonal(example: Example) -> Links:
    """Return links that move through the source at an even pace."""
    sources = len(example.source)
    targets = len(example.target)
    positions = tuple((2 * step + 1) * sources // (2 * targets) for step in range(targets))
    return guide(positions, sources)


def with_inferred_guidance(
    corpus: Corpus, guidance_source: str, seed: int, progress: Progress
) -> tuple[Corpus, list[str]]:
    """Return the corpus with inferred links, and the names of the splits that got any.

    Every training row gets them, in place of any links of its own. Other rows get them only if they
    have none.
    """
    link = _linker(guidance_source, corpus.splits["train"], seed, progress)
    splits = {}
    for name, rows in corpus.splits.items():
        places = [place for place, row in enumerate(rows) if name == "train" or not row.guidance]
        if not places:
            continue
        splits[name] = list(rows)
        inferred = link([rows[place] for place in places])
        for place, links in zip(places, inferred, strict=True):
            splits[name][place] = rows[place]._replace(guidance=links)
    return replace(corpus, splits=corpus.splits | splits), list(splits)


def _linker(
    guidance_source: str, train: Sequence[Example], seed: int, progress: Progress
) -> Linker:
    if guidance_source == "learn":
        return _learned_linker(train, seed, progress)
    return lambda rows: list(map(diagonal, rows))


def _learned_linker(train: Sequence[Example], seed: int, progress: Progress) -> Linker:
    from agmodel.guidance.learned import learn_links  # loads torch

    key = hash((seed, *((row.source, row.target) for row in train)))
    link = _learned.get(key)
    if not link:
        link = learn_links(train, seed, progress)
        _learned.clear()
        _learned[key] = link
    return link
