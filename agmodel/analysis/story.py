"""The overview's story: one input and two scores for each kind of model, from recorded results."""

from collections.abc import Sequence
from dataclasses import dataclass

from agmodel.analysis.labels import split_label
from agmodel.analysis.results import final_scores, recorded_lengths, recorded_traces
from agmodel.runs.catalog import Group
from agmodel.tasks import task_type
from agmodel.trace import Trace

IDEAS = {
    "baseline": "Learns from the answers alone.",
    "guided": "The same network, also told where to look.",
    "two-part": "One network looks, another writes.",
    "gumbel": "A baseline made to look at one place at a time.",
    "oracle-trained": "Given its attention, in training and after.",
}


@dataclass(frozen=True)
class Chapter:
    group: Group
    idea: str
    trace: Trace | None
    accuracies: dict[str, float]  # by what was tested

    @property
    def verdicts(self) -> list[str]:
        return [
            f"{_how(score)} {test.lower()}.".capitalize() for test, score in self.accuracies.items()
        ]


@dataclass(frozen=True)
class Story:
    split: str  # of the example
    text: str
    chapters: list[Chapter]


def tell(groups: Sequence[Group]) -> Story:
    """Compare finished groups of runs on the same data."""
    first = groups[0].first
    task, headline = task_type(first.settings.task), first.headline_split
    traces = [recorded_traces(group.first, group.first.record.best_step) for group in groups]

    example = telling_input(groups)
    scores, lengths = final_scores(groups), recorded_lengths(groups)
    stops = all(group.first.settings.stop_token for group in groups)
    measure = "sequence_accuracy" if stops else "length_given_accuracy"
    longest = lengths.groupby("run").length.max().min()
    chapters = []
    for group, found, (label, rows) in zip(
        groups, traces, scores.groupby("run", sort=False), strict=True
    ):
        tested = rows[rows.split == split_label(headline)]
        name = split_label(headline) + " rows" * (" " not in split_label(headline))
        accuracies = {name: tested[measure].mean()}
        long = lengths[(lengths.run == label) & (lengths.length == longest)]
        if len(long := long[long.oracle == group.first.needs_oracle]):
            accuracies[f"{longest:.0f} {task.unit}"] = long[measure].mean()
        idea = IDEAS[group.first.settings.condition]
        chapters.append(Chapter(group, idea, found.get(example), accuracies))
    return Story(split_label(example[0]), example[1], chapters)


def telling_input(groups: Sequence[Group]) -> tuple[str, str]:
    """The split and text of a recorded, held-out input that best sets the first run apart."""
    traces = [recorded_traces(group.first, group.first.record.best_step) for group in groups]

    def telling(key: tuple[str, str]) -> tuple[bool, int, int]:
        right = [key in found and bool(found[key].correct) for found in traces]
        return key[0] == groups[0].first.headline_split, sum(right[1:]) - right[0], -len(key[1])

    return max(traces[0], key=telling)


def _how(accuracy: float) -> str:
    if accuracy >= 0.95:
        return "solves"
    return (
        "mostly solves"
        if accuracy >= 0.6
        else "mostly fails on"
        if accuracy >= 0.05
        else "fails on"
    )
