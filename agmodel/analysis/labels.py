"""The names under which splits and runs are shown."""

from collections import Counter
from collections.abc import Sequence
from statistics import median_high, median_low

import pandas as pd

from agmodel.runs.catalog import ModelRuns, saved_at
from agmodel.runs.identity import data_changes
from agmodel.tasks import task_type

_EXPERIMENTS = {
    "lookup-guided-lstm": "Guided, LSTM",
    "lookup-baseline-authors": "Paper's baseline, 100 epochs at batch 1",
    "lookup-baseline-stop-token": "Baseline, stop token",
    "lookup-guided-stop-token": "Guided, stop token",
    "lookup-guided-swap-without-swapping": "Guided, forced rows alone (our addition)",
    "lookup-guided-swap-without-forced-rows": "Guided, state swap alone (our addition)",
    "lookup-guided-swap-without-either": "Guided, small, with neither",
    "rewriting-paper-baseline": "Paper's baseline, 30 epochs",
    "rewriting-paper-guided": "Guided, 30 epochs",
}


def counted(count: int, plural: str) -> str:
    """Return a number with its noun, such as "1 table" or "2,000 tables"."""
    return f"{count:,} {plural.removesuffix('s') if count == 1 else plural}"


def seeds_shown(models: Sequence[ModelRuns]) -> str:
    """Say how many seeds lie behind these models' scores."""
    seeds = [len(model.runs) for model in models]
    if max(seeds) == 1:
        return "Each model has one seed."
    return f"Scores are means over {_span(seeds)} seeds."


def lines_shown(table: pd.DataFrame) -> str:
    """Say how many seeds lie behind the curves of this table."""
    runs = set(zip(table.run, table.folder, strict=True))
    seeds = list(Counter(model for model, _ in runs).values())
    if max(seeds, default=1) == 1:
        return "Each line is one seed."
    return f"A line is the mean of {_span(seeds)} seeds, and its band their range."


def _span(numbers: Sequence[int]) -> str:
    least = min(numbers)
    most = max(numbers)
    return f"{least} to {most}" if least < most else str(most)


def lengths_told(models: Sequence[ModelRuns]) -> str:
    """Say which models have no stop token, and so are told how much to write."""
    told = [model_label(model) for model in models if not model.first.settings.stop_token]
    stopping = [model_label(model) for model in models if model.first.settings.stop_token]
    if not told:
        return ""
    if not stopping:
        return "As in the paper, a model here is told how many tokens to write."
    return (
        f"As in the paper, {_subject(told)} told how many tokens to write; "
        f"{_subject(stopping)} not."
    )


def _subject(names: Sequence[str]) -> str:
    verb = "are" if len(names) > 1 else "is"
    return f"{listed(names)} {verb}"


def listed(parts: Sequence[str]) -> str:
    """Join the parts as in "a, b and c", or with semicolons if they hold commas."""
    if len(parts) > 2 and any(", " in part for part in parts):
        return f"{'; '.join(parts[:-1])}; and {parts[-1]}"
    all_but_last = ", ".join(parts[:-1])
    return f"{all_but_last} and {parts[-1]}" if all_but_last else parts[-1]


def seed_shown(models: Sequence[ModelRuns]) -> str:
    """Say which run of a model is decoded or drawn."""
    if all(map(_shows_median, models)):
        return "Each model is shown by its seed with the median score."
    return "Each model is shown by one seed."


def _shows_median(model: ModelRuns) -> bool:
    scores = [run.test_score for run in model.runs]
    return len(scores) > 2 and median_low(scores) <= scores[0] <= median_high(scores)


def split_label(name: str) -> str:
    words = name.replace("_", " ").replace("heldout", "held-out")
    return words[:1].upper() + words[1:]


def as_rows(split: str) -> str:
    """Return a split's name or label for the middle of a sentence, such as "test rows"."""
    label = split_label(split).lower()
    if label == "train":
        return "training rows"
    return label if " " in label else f"{label} rows"


def model_label(model: ModelRuns) -> str:
    """Return the name under which a model is shown."""
    return _shipped_label(model) if model.shipped else _own_label(model)


def _own_label(model: ModelRuns) -> str:
    """Return the label of a user's model: its name, "mine", and whether it is unfinished.

    Tables tell models apart by label, so "mine" keeps it apart from a shipped model of that name.
    """
    name = model.short_name or model.name
    unfinished = sum(not run.record.finished for run in model.runs)
    if not unfinished:
        return f"{name} (mine)"
    share = f"{unfinished} of {len(model.runs)} " if len(model.runs) > 1 else ""
    return f"{name} (mine, {share}unfinished)"


def _shipped_label(model: ModelRuns) -> str:
    """Call a shipped experiment by its model, and by what its name adds to that."""
    settings = model.first.settings
    if model.name in _EXPERIMENTS:
        return _EXPERIMENTS[model.name]
    if model.name.endswith("-baseline-paper"):
        return "Paper's baseline"
    _, named, added = model.name.partition(f"-{settings.condition}")
    if model.is_grid or (not named and not model.is_preset):
        return model.name.removeprefix(f"{settings.task}-").capitalize()
    if added.startswith("-without-"):
        return settings.label + added.replace("-", " ")
    return settings.label + added.replace("-", ", ", 1)


def dataset_labels(models: Sequence[ModelRuns]) -> dict[str, str]:
    """Return a label for each data set. A user's files of one name are numbered, oldest first."""
    firsts: dict[str, ModelRuns] = {}
    for model in models:
        firsts.setdefault(model.dataset, model)
    labels = {dataset: dataset_label(model) for dataset, model in firsts.items()}

    on_own_files = [model for model in models if _is_on_own_files(firsts[model.dataset])]
    versions: dict[str, dict[str, None]] = {}  # the data sets of each name, without repeats
    for model in sorted(on_own_files, key=lambda model: min(map(saved_at, model.runs))):
        name = firsts[model.dataset].first.record.data.name
        versions.setdefault(name, {})[model.dataset] = None
    for name, datasets in versions.items():
        if len(datasets) == 1:
            continue
        for number, dataset in enumerate(datasets, 1):
            # The number stands first, since a menu cuts a long label short.
            labels[dataset] = _with_data_settings(f"Version {number}: {name}", firsts[dataset])
    return labels


def dataset_label(model: ModelRuns) -> str:
    """Return the title of a model's task, with the name of its files or its data settings."""
    settings, data = model.first.settings, model.first.record.data
    title = task_type(settings.task).title
    if not model.shipped:
        return _with_data_settings(f"{title}: {data.name}" if data.name else title, model)
    # Shipped runs on files are called by what their name adds to the task, such as a language.
    added = model.name.removeprefix(settings.task).partition(f"-{settings.condition}")[0]
    return f"{title}, {added.strip('-').title()}" if added and data.fingerprint else title


def _is_on_own_files(model: ModelRuns) -> bool:
    return not model.shipped and bool(model.first.record.data.name)


def _with_data_settings(title: str, model: ModelRuns) -> str:
    changes = data_changes(model.first.record)
    details = [f"{name.replace('_', ' ')} {value}" for name, value in changes.items()]
    return f"{title} ({', '.join(details)})" if details else title
