"""What a reader of a comparison's table should also know: what is left out, and what is unfair."""

from collections.abc import Iterator, Sequence

from agmodel.comparison.models import ComparedModel, trained_alike
from agmodel.comparison.results import Scored
from agmodel.comparison.table import NOTABLE, Comparison


def cautions(comparison: Comparison) -> list[str]:
    """Return a sentence or two for each thing that bears on the scores."""
    notes = [
        *_what_is_left_out(comparison),
        *_unequal_conditions(comparison),
        *_weak_tests(comparison),
    ]
    seeds = comparison.without_ensembles.runs.map(len)
    if (seeds == 1).any():
        notes.append(
            "For a model with one seed, variation between seeds is unmeasured: its interval "
            "covers the choice of test rows only."
        )
    return notes


def how_outputs_were_read(comparison: Comparison) -> list[str]:
    """Return each outside system's first output as it was read, and the notes on its files."""
    notes: list[str] = []
    for model in comparison.models:
        for seeds in model.on_files.values():
            notes += [note for one in seeds for note in one.notes]
    return list(dict.fromkeys(notes))


def _what_is_left_out(comparison: Comparison) -> Iterator[str]:
    """Yield a note on any runs, groups and data seeds that the table does not cover."""
    baseline, *others = comparison.models
    if left_out := len(comparison.left_out):
        yield (
            "Runs left out for being unfinished, or without weights or results for these rows: "
            f"{left_out} of {left_out + len(comparison.runs)}."
        )
    settings = [run.settings for run in comparison.runs]
    lost_groups = any(each.group_column and not each.keep_data for each in settings)
    if lost_groups and not baseline.on_files and not comparison.has_groups:
        yield "These runs do not keep their rows' groups. For those, give a test file."
    for model in others:
        if seeds := _unpaired_data_seeds(comparison, model):
            yield (
                f"The difference between {model.name} and {baseline.name} leaves out the "
                f"data seeds that only one of them has: {', '.join(map(str, seeds))}. "
                "The accuracies are of all runs."
            )


def _unpaired_data_seeds(comparison: Comparison, model: ComparedModel) -> list[int]:
    """Return the data seeds that either the model or the baseline lacks."""
    seeds: set[int] = set()
    for split in comparison.splits:
        ours = comparison.samples(model, split)
        theirs = comparison.samples(comparison.models[0], split)
        for sample in ours.keys() ^ theirs.keys():
            results = (ours | theirs)[sample]
            seeds.update(one.run.settings.data_seed for one in results if one.run)
    return sorted(seeds)


def _unequal_conditions(comparison: Comparison) -> Iterator[str]:
    """Yield a note wherever one model is told its lengths, or trained far longer than another."""
    baseline, *others = comparison.models
    if told := comparison.told_lengths():
        yield (
            "Only some of these models are told how many tokens to write, which makes their "
            f"task easier: {'; '.join(model.name for model in told)}."
        )
    for model in others:
        if not (model.runs and baseline.runs):
            continue
        ours, theirs = model.runs[0], baseline.runs[0]
        if ours.settings.model == theirs.settings.model and not trained_alike(ours, theirs):
            yield (
                f"{model.name} was given {ours.record.total_steps:,} steps of training, "
                f"and {baseline.name} {theirs.record.total_steps:,}."
            )


def _weak_tests(comparison: Comparison) -> Iterator[str]:
    """Yield a note on each test that is validation, overlaps training or repeats its sources."""
    if comparison.splits == ("validation",):
        yield "There is no test file, so the validation rows stand in for one."
    unknown = [
        model.name
        for model in comparison.models
        if not all(map(_knows_training_rows, model.on_files.values()))
    ]
    if unknown:
        yield f"Whether training saw these rows is not known for: {'; '.join(unknown)}."
    table = comparison.table
    for split in comparison.splits:
        if seen := table.seen_rows[table.split == split].max():
            yield f"Rows of {split} whose source also occurs in training: {seen:,}."
        sources = comparison.results(comparison.models[0], split)[0].rows[0].source
        repeats = len(sources) - len(set(sources))
        if repeats >= NOTABLE * len(sources):
            yield (
                f"Rows of {split} that repeat a source: {repeats:,}. They count in the scores, "
                "but narrow no interval."
            )


def _knows_training_rows(seeds: Sequence[Scored]) -> bool:
    """Say whether it is known, for all these seeds, which test rows training saw."""
    return all(one.run and (one.split or one.run.has_rows) for one in seeds)
