"""What Overview shows: a finding, one input and two scores a model, from recorded results."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from agmodel.analysis.inputs import NO_EXAMPLES, Recorded, at_checkpoint
from agmodel.analysis.labels import counted, group_label, seeds_shown, split_label
from agmodel.analysis.lengths import ENOUGH
from agmodel.analysis.tables import final_scores, recorded_lengths
from agmodel.charts.heatmap import Heatmap
from agmodel.comparison import verdicts
from agmodel.heads.findings import recorded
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
EFFECTS = {verdicts.BETTER: "helps", verdicts.WORSE: "hurts"}
FAILING = 0.25  # a model with a lower accuracy is said to fail
STEPS, POSITIONS = 14, 22  # the most that a card shows of a long input


@dataclass(frozen=True)
class Card:
    group: Group
    idea: str
    trace: Trace | None
    heatmap: Heatmap | None  # cropped to the same window in every chapter
    accuracies: dict[str, float]  # by what was tested

    def verdict(self, test: str) -> str:
        grades = (words for least, words in GRADES.items() if self.accuracies[test] >= least)
        return f"{next(grades, 'fails on')} {test.lower()}".capitalize()


@dataclass(frozen=True)
class Overview:
    finding: str
    example: Recorded | None  # a run on private data has none
    about_example: str
    cards: list[Card]


@lru_cache(maxsize=32)
def summarise(groups: tuple[Group, ...]) -> Overview:
    """Compare finished groups of runs on the same data."""
    first = groups[0].first
    unit = task_type(first.settings.task).unit
    test = _as_rows(first.headline_split)
    example = telling_input(groups)
    traces = [example and at_checkpoint(group.first).get(example) for group in groups]
    window = _window([trace for trace in traces if trace]) if example else (range(0), range(0))
    lengths = [group.first.unsteered(recorded_lengths([group])) for group in groups]
    lengths = [table[table.examples >= ENOUGH] for table in lengths]
    longest = max(set.intersection(*(set(table.length) for table in lengths)), default=None)
    cards = []
    for group, trace, table in zip(groups, traces, lengths, strict=True):
        accuracies = {test: _headline_score(group)}
        if longest is not None and longest > first.record.data.trained_lengths[1]:
            accuracies[counted(longest, unit)] = table.sequence_accuracy[
                table.length == longest
            ].mean()
        heatmap = trace.heatmap().cropped(*window) if trace else None
        idea = _idea(group, groups[0])
        if heatmap and (heads := recorded(group.first)):
            idea += f" The map is the {heads.lower()}."
        cards.append(Card(group, idea, trace, heatmap, accuracies))
    about = _about(example, list(filter(None, traces)), *window) if example else NO_EXAMPLES
    return Overview(f"{finding(groups)} {seeds_shown(groups)}", example, about, cards)


def finding(groups: Sequence[Group]) -> str:
    """Whether guidance helps, by the rule of Compare. Harm on any test comes first."""
    headline = groups[0].first.headline_split
    said = [f"{group_label(g)} gets {_headline_score(g):.0%} right" for g in groups]
    if not _is_pair(groups):
        return f"On {_as_rows(headline)}, {'. '.join(said)}."
    plain, guided = groups[:2]
    gains = {split: _gain(guided, plain, split) for split in _tests(groups[:2])}
    gain = gains.pop(headline, None)
    if not gain:
        effect = "guidance cannot be judged yet"
    elif gain.verdict == verdicts.TOO_FEW_SEEDS:
        effect = f"a verdict on guidance needs {verdicts.FEWEST_SEEDS} seeds a model"
    elif gain.verdict not in EFFECTS:
        effect = "the effect of guidance is not settled"
    elif gain.verdict == verdicts.BETTER and _headline_score(guided) < FAILING:
        effect = "guidance helps, but still fails"
    else:
        effect = f"guidance {EFFECTS[gain.verdict]}"
    sentences = [
        f"On {_as_rows(headline)}, {effect}: {said[1]}, "
        f"and {group_label(plain)} {_headline_score(plain):.0%}",
        *said[2:],
    ]
    harm = [
        f"{_as_rows(split)} ({_score(guided, split):.0%} against {_score(plain, split):.0%})"
        for split, other in gains.items()
        if other and other.verdict == verdicts.WORSE
    ]
    if harm:
        sentences.insert(0, f"Guidance hurts on {' and '.join(harm)}")
    return " ".join(f"{sentence}." for sentence in sentences)


def _tests(groups: Sequence[Group]) -> list[str]:
    run, *others = (group.first for group in groups)
    shared = (n for n in run.record.data.digests if all(n in o.record.data.digests for o in others))
    return [n for n in shared if n not in ("train", "validation") or n == run.headline_split]


def _gain(guided: Group, plain: Group, split: str) -> verdicts.Difference | None:
    """None if a model has no results by row, as a run of format 1 has not."""
    sides = [[run for run in group.runs if run.has_row_results] for group in (guided, plain)]
    return verdicts.difference(sides[0], sides[1], [split]) if all(sides) else None


@lru_cache(maxsize=32)
def telling_input(groups: tuple[Group, ...]) -> Recorded | None:
    """A recorded, held-out input on which the first two groups differ as their scores do."""
    traces = [at_checkpoint(group.first) for group in groups]
    means = [_headline_score(group) for group in groups[:2]]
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

    return max(traces[0], key=telling, default=None)


def _as_rows(split: str) -> str:
    label = split_label(split).lower()
    return label if " " in label else f"{label} rows"


def _headline_score(group: Group) -> float:
    return _score(group, group.first.headline_split)


def _score(group: Group, split: str) -> float:
    scores = final_scores([group])
    return scores.sequence_accuracy[scores.split == split_label(split)].mean()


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
        idea += " Its links are inferred." if links != "guidance" else ""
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
        text += ", picked because the models differ on it."
    else:
        text += f". Each model gets it {'right' if True in outcomes else 'wrong'}."
    if any(len(t.steps) > len(steps) or len(t.source) > len(positions) for t in traces):
        text += (
            f" The maps show steps {steps[0]} to {steps[-1]} and "
            f"positions {positions[0]} to {positions[-1]}."
        )
    return text
