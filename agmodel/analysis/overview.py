"""The overview's story: one input and two scores for each kind of model, from recorded results."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from agmodel.analysis.labels import split_label
from agmodel.analysis.tables import final_scores, recorded_lengths, recorded_traces
from agmodel.runs.catalog import Group
from agmodel.runs.identity import same_network
from agmodel.tasks import task_type
from agmodel.trace import Trace

GRADES = {0.95: "solves", 0.6: "mostly solves", 0.05: "mostly fails on", 0: "fails on"}
IDEAS = {
    "none": "Learns from the answers alone.",
    "guided": "Also told where to look.",
    "gumbel": "A baseline made to look at one place at a time.",
    "oracle": "Given its attention, in training and after.",
}


@dataclass(frozen=True)
class Chapter:
    group: Group
    idea: str
    trace: Trace | None
    accuracies: dict[str, float]  # by what was tested

    def verdict(self, test: str) -> str:
        return f"{_how(self.accuracies[test])} {test.lower()}".capitalize()


@dataclass(frozen=True)
class Story:
    split: str  # of the example
    measure: str
    chapters: list[Chapter]


@lru_cache(maxsize=16)
def tell(groups: tuple[Group, ...]) -> Story:
    """Compare finished groups of runs on the same data."""
    first = groups[0].first
    unit, headline = task_type(first.settings.task).unit, split_label(first.headline_split)
    example = telling_input(groups)
    measure = min(group.first.settings.headline_measure for group in groups)  # one that all have
    lengths = [recorded_lengths([group]) for group in groups]
    longest = max(set.intersection(*(set(table.length) for table in lengths)), default=None)
    chapters = []
    for group, table in zip(groups, lengths, strict=True):
        scores = final_scores([group])
        test = headline if " " in headline else f"{headline} rows"
        accuracies = {test: scores[scores.split == headline][measure].mean()}
        long = group.first.unsteered(table[table.length == longest])
        if len(long):
            accuracies[f"{longest} {unit}"] = long[measure].mean()
        idea = _idea(group, groups[0])
        chapters.append(Chapter(group, idea, _at_checkpoint(group).get(example), accuracies))
    return Story(split_label(example[0]), measure, chapters)


def telling_input(groups: Sequence[Group]) -> tuple[str, str]:
    """The split and text of a recorded, held-out input that best sets the first run apart."""
    traces = [_at_checkpoint(group) for group in groups]

    def telling(key: tuple[str, str]) -> tuple[bool, int, int]:
        right = [key in found and bool(found[key].correct) for found in traces]
        return key[0] == groups[0].first.headline_split, sum(right[1:]) - right[0], -len(key[1])

    return max(traces[0], key=telling)


def _idea(group: Group, first: Group) -> str:
    settings = group.first.settings
    if settings.kind.needs_guidance:
        return settings.kind.idea
    pair = first.first.settings.supervision, settings.supervision
    if pair == ("none", "guided") and same_network(group.first.record, first.first.record):
        return "The same network, also told where to look."
    return IDEAS[settings.supervision]


def _at_checkpoint(group: Group) -> dict[tuple[str, str], Trace]:
    return recorded_traces(group.first, group.first.record.best_step)


def _how(accuracy: float) -> str:
    return next(words for least, words in GRADES.items() if accuracy >= least)
