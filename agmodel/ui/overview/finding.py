"""Whether guidance helps on a task, in one sentence, by the rule of Compare."""

from collections.abc import Sequence
from functools import lru_cache

from agmodel.analysis.labels import as_rows, group_label, listed, split_label
from agmodel.analysis.tables import final_scores
from agmodel.comparison import verdicts
from agmodel.runs.catalog import Group

MOSTLY = 0.5  # a model with a lower accuracy is said to fail


def finding(groups: Sequence[Group]) -> str:
    """Harm on any test comes first."""
    headline = groups[0].first.headline_split
    if not is_pair(groups):
        said = [f"{group_label(group)} gets {score(group, headline):.0%}" for group in groups]
        return f"On {as_rows(headline)}, {listed(said)} right."
    plain, guided = groups[:2]

    def on(split: str) -> str:
        scores = f"{score(guided, split):.0%} right, against {score(plain, split):.0%}"
        return f"on {as_rows(split)} ({scores} without it)"

    others = [split for split in tests(plain, guided) if split != headline]
    harmed = [split for split in others if verdict(plain, guided, split) == verdicts.WORSE]
    harm = [f"hurts {on(min(harmed, key=lambda split: score(guided, split)))}"] if harmed else []
    return f"Guidance {', and '.join([*harm, f'{effect(plain, guided)} {on(headline)}'])}."


def effect(plain: Group, guided: Group) -> str:
    """What guidance does on the task's most telling split."""
    split = plain.first.headline_split
    fails = score(guided, split) < MOSTLY
    return {
        verdicts.BETTER: "helps too little" if fails else "helps",
        verdicts.WORSE: "hurts",
        verdicts.NOT_SETTLED: "makes no clear difference",
        verdicts.TOO_FEW_SEEDS: f"needs {verdicts.FEWEST_SEEDS} seeds a model to be judged",
    }.get(verdict(plain, guided, split), "cannot be judged")


@lru_cache(maxsize=256)
def verdict(plain: Group, guided: Group, split: str) -> str:
    """Empty if a model has no results by row, as a run of format 1 has not."""
    sides = [[run for run in group.runs if run.has_row_results] for group in (guided, plain)]
    known = all(sides) and split in tests(plain, guided)
    return verdicts.difference(sides[0], sides[1], [split]).verdict if known else ""


def tests(*groups: Group) -> list[str]:
    run, *others = (group.first for group in groups)
    shared = (n for n in run.record.data.digests if all(n in o.record.data.digests for o in others))
    return [n for n in shared if n not in ("train", "validation") or n == run.headline_split]


def score(group: Group, split: str) -> float:
    scores = final_scores([group])
    return scores.sequence_accuracy[scores.split == split_label(split)].mean()


def is_pair(groups: Sequence[Group]) -> bool:
    """Whether the first is a baseline, and the second the same model with guidance."""
    settings = [group.first.settings for group in groups[:2]]
    kinds = [(each.model, each.supervision) for each in settings]
    return kinds == [(settings[0].model, "none"), (settings[0].model, "guided")]
