"""The overview's story: a finding, one input and two scores a model, from recorded results."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import pandas as pd

from agmodel.analysis.heads import recorded
from agmodel.analysis.inputs import Recorded, at_checkpoint
from agmodel.analysis.labels import counted, group_label, seeds_shown, split_label
from agmodel.analysis.lengths import ENOUGH
from agmodel.analysis.tables import final_scores, recorded_lengths
from agmodel.drawing.heatmap import Heatmap
from agmodel.runs.catalog import Group
from agmodel.runs.identity import same_network
from agmodel.tasks import task_type
from agmodel.trace import Trace

GRADES = {0.95: "solves", 0.6: "mostly solves", 0.4: "half solves", 0.05: "mostly fails on"}
IDEAS = {
    "none": "Learns from the answers alone.",
    "guided": "Also told where to look.",
    "gumbel": "A baseline made to look at one place at a time.",
    "oracle": "Given its attention, in training and after.",
}
NOTICEABLE = 0.02  # a smaller difference in accuracy is told as none
FAILING = 0.25  # a model with a lower accuracy is said to fail
STEPS, POSITIONS = 14, 22  # the most that a card shows of a long input


@dataclass(frozen=True)
class Chapter:
    group: Group
    idea: str
    trace: Trace | None
    heatmap: Heatmap | None  # cropped to the same window in every chapter
    accuracies: dict[str, float]  # by what was tested

    def verdict(self, test: str) -> str:
        grades = (words for least, words in GRADES.items() if self.accuracies[test] >= least)
        return f"{next(grades, 'fails on')} {test.lower()}".capitalize()


@dataclass(frozen=True)
class Story:
    finding: str
    example: Recorded
    about_example: str
    chapters: list[Chapter]


@lru_cache(maxsize=32)
def tell(groups: tuple[Group, ...], measure: str) -> Story:
    """Compare finished groups of runs on the same data."""
    first = groups[0].first
    unit = task_type(first.settings.task).unit
    test = _as_rows(first.headline_split)
    example = telling_input(groups)
    traces = [at_checkpoint(group.first).get(example) for group in groups]
    window = _window([trace for trace in traces if trace])
    lengths = [group.first.unsteered(recorded_lengths([group])) for group in groups]
    lengths = [table[table.examples >= ENOUGH] for table in lengths]
    longest = max(set.intersection(*(set(table.length) for table in lengths)), default=None)
    scores = [_headline_scores(group, measure) for group in groups]
    chapters = []
    for group, trace, table, own in zip(groups, traces, lengths, scores, strict=True):
        accuracies = {test: own.mean()}
        if longest is not None and longest > first.record.data.trained_lengths[1]:
            accuracies[counted(longest, unit)] = table[table.length == longest][measure].mean()
        heatmap = trace.heatmap().cropped(*window) if trace else None
        idea = _idea(group, groups[0])
        if heatmap and (heads := recorded(group.first)):
            idea += f" The map is the {heads.lower()}."
        chapters.append(Chapter(group, idea, trace, heatmap, accuracies))
    about = _about(example, [trace for trace in traces if trace], *window)
    said = finding(groups, scores, test), _harm(chapters, test), seeds_shown(groups)
    return Story(" ".join(filter(None, said)), example, about, chapters)


def finding(groups: Sequence[Group], scores: Sequence[pd.Series], test: str) -> str:
    """Whether guidance helps, in words. `scores` holds each group's accuracy by seed."""
    said = [
        f"{group_label(g)} gets {s.mean():.0%} right" for g, s in zip(groups, scores, strict=True)
    ]
    sentences = [f"On {test}, {said[0]}", *said[1:]]
    if _is_pair(groups):
        (plain, guided), label = scores[:2], group_label(groups[0])
        gain = guided.mean() - plain.mean()
        effect = "helps" if gain > NOTICEABLE else "hurts" if gain < -NOTICEABLE else ""
        verdict = effect or "makes no difference"
        if guided.mean() < FAILING and effect != "hurts":
            verdict = "helps, but still fails" if effect else "fails"
        sentences[:2] = [
            f"On {test}, guidance {verdict}: {said[1]}, and {label} {plain.mean():.0%}"
        ]
        if effect and min(len(plain), len(guided)) < 2:
            sentences.insert(1, "That is not settled")
        elif effect and max(plain.min(), guided.min()) <= min(plain.max(), guided.max()):
            sentences.insert(1, "Their seeds overlap")
    return " ".join(f"{sentence}." for sentence in sentences)


def _harm(chapters: Sequence[Chapter], headline: str) -> str:
    """A sentence for each test but the headline one on which guidance hurts."""
    if not _is_pair([chapter.group for chapter in chapters]):
        return ""
    plain, guided = (chapter.accuracies for chapter in chapters[:2])
    return " ".join(
        f"At {test}, guidance hurts: {guided[test]:.0%} against {plain[test]:.0%}."
        for test in plain
        if test != headline and guided[test] < plain[test] - NOTICEABLE
    )


@lru_cache(maxsize=32)
def telling_input(groups: tuple[Group, ...]) -> Recorded:
    """A recorded, held-out input on which the first two groups differ as their scores do."""
    traces = [at_checkpoint(group.first) for group in groups]
    means = [_headline_scores(group, usual_measure(groups)).mean() for group in groups[:2]]
    direction = -1 if means[-1] < means[0] else 1

    def telling(key: Recorded) -> tuple[int, ...]:
        run, right = (
            groups[0].first,
            [key in found and bool(found[key].correct) for found in traces],
        )
        is_copy = run.record.data.tokenizer.join(traces[0][key].answer or ()) == key.input.text
        disputed = run.task.is_disputed(tuple(traces[0][key].source[:-1]))
        split = key.split != "train", not is_copy, not disputed, key.split == run.headline_split
        return *split, direction * (right[:2][-1] - right[0]), sum(right[2:]), -len(key.input.text)

    return max(traces[0], key=telling)


def usual_measure(groups: Sequence[Group]) -> str:
    """Sequence accuracy or, if a model has no stop token, length-given accuracy."""
    return min(group.first.settings.headline_measure for group in groups)


def _as_rows(split: str) -> str:
    label = split_label(split).lower()
    return label if " " in label else f"{label} rows"


def _headline_scores(group: Group, measure: str) -> pd.Series:
    scores = final_scores([group])
    return scores[scores.split == split_label(group.first.headline_split)][measure]


def _is_pair(groups: Sequence[Group]) -> bool:
    """Whether the first is a baseline, and the second the same model with guidance."""
    settings = [group.first.settings for group in groups[:2]]
    kinds = [(each.model, each.supervision) for each in settings]
    return kinds == [(settings[0].model, "none"), (settings[0].model, "guided")]


def _idea(group: Group, first: Group) -> str:
    settings, record = group.first.settings, group.first.record
    links = "inferred links" if "train" in record.data.inferred else "guidance"
    if settings.kind.needs_guidance:
        return f"{settings.kind.idea} Trained with {links}, in a size and by a recipe of its own."
    idea = IDEAS[settings.supervision]
    if _is_pair([first, group]):
        same = same_network(record, first.first.record)
        idea = (
            "The same network, also told where to look."
            if same
            else f"{idea} Other settings differ too."
        )
        idea += " Its links are inferred." * (links != "guidance")
    return idea


def _window(traces: Sequence[Trace]) -> tuple[range, range]:
    """The steps around the earliest error, and the positions where that step should look."""

    def around(centre: int, span: int, size: int) -> range:
        start = max(min(centre - span // 2, size - span), 0)
        return range(start, min(start + span, size))

    longest = max(traces, key=lambda trace: len(trace.steps))
    errors = [trace.first_error for trace in traces if trace.first_error is not None]
    step = min([*errors, len(longest.steps) - 1]) if errors else 0
    position = longest.heatmap().rows[step].belongs_at
    return around(step, STEPS, len(longest.steps)), around(position, POSITIONS, len(longest.source))


def _about(example: Recorded, traces: Sequence[Trace], steps: range, positions: range) -> str:
    outcomes = {trace.correct for trace in traces}
    text = f"The input is from {_as_rows(example.split)}"
    if len(outcomes) > 1:
        text += ", picked because the models' first seeds differ on it."
    else:
        text += f". Each model's first seed gets it {'right' if True in outcomes else 'wrong'}."
    if any(len(t.steps) > len(steps) or len(t.source) > len(positions) for t in traces):
        text += (
            f" The maps show steps {steps[0]} to {steps[-1]} and "
            f"positions {positions[0]} to {positions[-1]}."
        )
    return text
