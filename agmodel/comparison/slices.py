"""Where in a test split the models of a comparison differ: by length, by feature, row by row."""

from itertools import product

import numpy as np
import pandas as pd

from agmodel.analysis.inputs import typed
from agmodel.comparison.models import ComparedModel
from agmodel.comparison.results import Samples, Scored
from agmodel.comparison.table import Comparison
from agmodel.data.example import Example
from agmodel.errors import InputError

LENGTH_BINS = 6


def by_length(comparison: Comparison, split: str) -> pd.DataFrame:
    """Return each run's accuracy on ranges of length that hold about as many rows each."""
    ranges = _length_ranges(comparison, split)
    names = np.array([_range_name(*each) for each in ranges.to_numpy()])
    tables = []
    for model in comparison.models:
        for one in comparison.results(model, split):
            rows = one.rows[0]
            range_of_row = ranges["max"].searchsorted(rows.length)
            shares = pd.Series(rows.correct).groupby(range_of_row).mean()
            tables.append(_labelled(model, one, names[shares.index].tolist(), shares.tolist()))
    return pd.concat(tables)


def _length_ranges(comparison: Comparison, split: str) -> pd.DataFrame:
    """Return the shortest and longest length and the size of each range, over all data samples."""
    samples: Samples = {}
    for model in comparison.models:
        samples |= comparison.samples(model, split)
    lengths = pd.Series(np.concatenate([seeds[0].rows[0].length for seeds in samples.values()]))
    bins = (lengths.rank(method="min") - 1) * LENGTH_BINS // len(lengths)
    return lengths.groupby(bins).agg(["min", "max", "size"])


def _range_name(shortest: int, longest: int, rows: int) -> str:
    span = f"{shortest}–{longest}" if longest > shortest else str(shortest)
    return f"{span} (n={rows})"


def by_feature(comparison: Comparison, split: str) -> pd.DataFrame:
    """Return each run's accuracy on the rows that have a feature, the commonest features first."""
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
    """Return each run's accuracy on each group of rows, the commonest groups first."""
    labels = comparison.labels[split]
    groups = sorted(comparison.groups(split), key=lambda group: -(labels == group).sum())
    tables = []
    for model, group in product(comparison.models, groups):
        for one in comparison.results(model, split, group):
            rows = one.rows[0]
            name = f"{group} (n={len(rows)})"
            tables.append(_labelled(model, one, [name], [rows.correct.mean()]))
    return pd.concat(tables)


def on_one_sample(
    comparison: Comparison, right: ComparedModel, wrong: ComparedModel, split: str
) -> tuple[list[Scored], list[Scored]]:
    """Return each model's runs on the first data sample that both have."""
    ours = comparison.samples(right, split)
    theirs = comparison.samples(wrong, split)
    for sample, runs in ours.items():
        if sample in theirs:
            return runs, theirs[sample]
    raise InputError(f"{right.name} and {wrong.name} have no sample of the data in common.")


def disagreements(
    comparison: Comparison,
    right: ComparedModel,
    wrong: ComparedModel,
    split: str,
    examples: list[Example],
) -> pd.DataFrame:
    """Return the rows that one model's first seed gets right and the other's wrong.

    Those on which the models' other seeds differ most come first.
    """
    our_seeds, their_seeds = on_one_sample(comparison, right, wrong, split)
    ours = np.array([one.rows[0].correct for one in our_seeds])  # [seed, row]
    theirs = np.array([one.rows[0].correct for one in their_seeds])
    lead = ours.mean(0) - theirs.mean(0)
    places = np.flatnonzero(ours[0] & ~theirs[0])

    run = right.runs[0]
    rows = []
    for place in sorted(places, key=lambda place: -lead[place]):
        text, features = typed(run, examples[place].source)
        answer = run.task.tokenizer.join(examples[place].target)
        seeds_right = [f"{side[:, place].sum()} of {len(side)}" for side in (ours, theirs)]
        rows.append((text, features, answer, *seeds_right))
    titles = [f"{model.name}: seeds right" for model in (right, wrong)]
    return pd.DataFrame(rows, columns=["Input", "Features", "Answer", *titles])


def _labelled(
    model: ComparedModel, one: Scored, names: list[str], shares: list[float]
) -> pd.DataFrame:
    """Return one seed's accuracy on some slices, with the columns that charts take."""
    network, supervision = model.kind
    facts = {"run": model.name, "model": network, "supervision": supervision, "seed": one.seed}
    return pd.DataFrame({**facts, "slice": names, "sequence_accuracy": shares})
