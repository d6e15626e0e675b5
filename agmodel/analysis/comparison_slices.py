"""Where in a test split the models of a comparison differ: by length, by feature, row by row."""

import pandas as pd

from agmodel.analysis.comparison import Comparison, Entrant
from agmodel.analysis.inputs import typed
from agmodel.data.example import Example

LENGTH_BINS = 6


def by_length(comparison: Comparison, split: str) -> pd.DataFrame:
    """Each run's accuracy on ranges of length that hold about as many rows each."""
    first = comparison.entrants[0]
    lengths = pd.Series(first.by_row(split, "length")[0])
    bins = (lengths.rank(method="min") - 1) * LENGTH_BINS // len(lengths)
    ends = lengths.groupby(bins).agg(["min", "max", "size"]).to_numpy().tolist()
    names = [f"{low}{f'–{high}' * (high > low)} (n={count})" for low, high, count in ends]
    return pd.concat(
        _labelled(entrant, seed, names, pd.Series(marks).groupby(bins).mean().tolist())
        for entrant in comparison.entrants
        for seed, marks in enumerate(entrant.by_row(split))
    )


def by_feature(comparison: Comparison, split: str) -> pd.DataFrame:
    """Each run's accuracy on the rows that have a feature, the commonest features first."""
    tables = []
    for entrant in comparison.entrants:
        for seed, run in enumerate(entrant.runs):
            totals = run.feature_results
            totals = totals[totals.split == split].sort_values(
                "rows", ascending=False, kind="stable"
            )
            names = [f"{row.feature} (n={row.rows})" for row in totals.itertuples()]
            tables.append(_labelled(entrant, seed, names, (totals.right / totals.rows).tolist()))
    return pd.concat(tables)


def disagreements(
    right: Entrant, wrong: Entrant, split: str, examples: list[Example]
) -> pd.DataFrame:
    """Rows that one model's first seed gets right and the other's wrong; the clearest first."""
    run, wins, losses = right.runs[0], right.by_row(split), wrong.by_row(split)
    clear = wins.mean(0) - losses.mean(0)
    places = sorted((wins[0] & ~losses[0]).nonzero()[0], key=lambda place: -clear[place])
    rows = [
        (
            *typed(run, examples[place].source),
            run.task.tokenizer.join(examples[place].target),
            f"{wins[:, place].sum()} of {len(wins)}",
            f"{losses[:, place].sum()} of {len(losses)}",
        )
        for place in places
    ]
    seeds = [f"{entrant.name}: seeds right" for entrant in (right, wrong)]
    return pd.DataFrame(rows, columns=["Input", "Features", "Answer", *seeds])


def _labelled(entrant: Entrant, index: int, names: list[str], shares: list[float]) -> pd.DataFrame:
    settings = entrant.runs[index].settings
    facts = {"model": settings.model, "supervision": settings.supervision, "seed": settings.seed}
    return pd.DataFrame({"run": entrant.name, **facts, "slice": names, "sequence_accuracy": shares})
