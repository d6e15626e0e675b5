"""Where in a test split the models of a comparison differ: by length, by feature, row by row."""

import numpy as np
import pandas as pd

from agmodel.analysis.inputs import typed
from agmodel.comparison.models import ComparedModel
from agmodel.comparison.results import Scored
from agmodel.comparison.table import Comparison
from agmodel.data.example import Example
from agmodel.errors import InputError

LENGTH_BINS = 6


def by_length(comparison: Comparison, split: str) -> pd.DataFrame:
    """Each run's accuracy on ranges of length that hold about as many rows each."""
    samples = {k: v for m in comparison.models for k, v in comparison.samples(m, split).items()}
    lengths = pd.Series(np.concatenate([alike[0].rows[0].length for alike in samples.values()]))
    bins = (lengths.rank(method="min") - 1) * LENGTH_BINS // len(lengths)
    ends = lengths.groupby(bins).agg(["min", "max", "size"]).to_numpy()
    spans = [f"{low}–{high}" if high > low else str(low) for low, high, _ in ends]
    names = np.array([f"{span} (n={n})" for span, n in zip(spans, ends[:, 2], strict=True)])
    tables = []
    for model in comparison.models:
        for one in comparison.results(model, split):
            rows = one.rows[0]
            shares = pd.Series(rows.correct).groupby(ends[:, 1].searchsorted(rows.length)).mean()
            tables.append(_labelled(model, one, names[shares.index].tolist(), shares.tolist()))
    return pd.concat(tables)


def by_feature(comparison: Comparison, split: str) -> pd.DataFrame:
    """Each run's accuracy on the rows that have a feature, the commonest features first."""
    tables = []
    for model in comparison.models:
        for one in comparison.results(model, split):
            assert one.run
            totals = one.run.feature_results
            totals = totals[totals.split == one.split]
            totals = totals.sort_values("rows", ascending=False, kind="stable")
            names = [f"{row.feature} (n={row.rows})" for row in totals.itertuples()]
            tables.append(_labelled(model, one, names, (totals.right / totals.rows).tolist()))
    return pd.concat(tables)


def by_group(comparison: Comparison, split: str) -> pd.DataFrame:
    """The commonest groups first."""
    labels = comparison.labels[split]
    groups = sorted(comparison.groups(split), key=lambda group: -(labels == group).sum())
    return pd.concat(
        _labelled(model, one, [f"{group} (n={len(one.rows[0])})"], [one.rows[0].correct.mean()])
        for model in comparison.models
        for group in groups
        for one in comparison.results(model, split, group)
    )


def on_one_sample(
    comparison: Comparison, right: ComparedModel, wrong: ComparedModel, split: str
) -> tuple[list[Scored], list[Scored]]:
    """Each model's runs on the first data sample that both have."""
    ours, theirs = comparison.samples(right, split), comparison.samples(wrong, split)
    for rows, runs in ours.items():
        if rows in theirs:
            return runs, theirs[rows]
    raise InputError(f"{right.name} and {wrong.name} have no sample of the data in common.")


def disagreements(
    comparison: Comparison,
    right: ComparedModel,
    wrong: ComparedModel,
    split: str,
    examples: list[Example],
) -> pd.DataFrame:
    """Rows that one model's first seed gets right and the other's wrong; the clearest first."""
    sides = on_one_sample(comparison, right, wrong, split)
    wins, losses = (np.array([one.rows[0].correct for one in side]) for side in sides)
    run, clear = right.runs[0], wins.mean(0) - losses.mean(0)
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
    seeds = [f"{model.name}: seeds right" for model in (right, wrong)]
    return pd.DataFrame(rows, columns=["Input", "Features", "Answer", *seeds])


def _labelled(
    model: ComparedModel, one: Scored, names: list[str], shares: list[float]
) -> pd.DataFrame:
    facts = {"model": model.kind[0], "supervision": model.kind[1], "seed": one.seed}
    return pd.DataFrame({"run": model.name, **facts, "slice": names, "sequence_accuracy": shares})
