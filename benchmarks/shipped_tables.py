"""The docs' tables of the shipped runs on the built-in tasks."""

import pandas as pd

from agmodel.analysis.tables import final_scores, mean_and_range, recorded_lengths, score_table
from agmodel.runs.catalog import Group, read_catalog

SEQUENCE, LENGTH_GIVEN = "sequence_accuracy", "length_given_accuracy"


def groups(task: str, *variants: str) -> list[Group]:
    names = variants or ("baseline", "guided", "two-part")
    return read_catalog().shipped(*(f"{task}-{name}" for name in names))


def by_split(chosen: list[Group], measure: str = SEQUENCE) -> pd.DataFrame:
    return score_table(final_scores(chosen), measure).drop(columns=["Train", "Validation"])


def by_length(chosen: list[Group], *lengths: int) -> pd.DataFrame:
    rows = recorded_lengths(chosen)
    rows = rows[~rows.oracle & rows.length.isin(lengths)]
    table = rows.pivot_table(SEQUENCE, "run", "length", aggfunc=mean_and_range, sort=False)
    return table.fillna("–").add_prefix("Length ").rename_axis("Model").reset_index()


def with_lengths(chosen: list[Group], split: str, *lengths: int) -> pd.DataFrame:
    return by_split(chosen)[["Model", "Runs", split]].merge(by_length(chosen, *lengths))


def scan(split: str) -> pd.DataFrame:
    chosen = groups(f"scan-{split}")

    def column(name: str, oracle: bool) -> list[str]:
        picked = [pd.concat(run.scores for run in group.runs) for group in chosen]
        return [
            mean_and_range(s[(s.name == name) & (s.oracle == oracle)][SEQUENCE]) for s in picked
        ]

    columns = {"Validation": column("validation", False), "Test, oracle on": column("test", True)}
    return by_split(chosen).assign(**columns)[
        ["Model", "Runs", "Validation", "Test", "Test, oracle on"]
    ]


def by_share() -> pd.DataFrame:
    (sweep,) = groups("lookup", "guidance-share")
    shares = sorted({run.settings.guidance_share for run in sweep.runs})
    chosen = [
        Group(
            f"{share:.0%}", tuple(r for r in sweep.runs if r.settings.guidance_share == share), True
        )
        for share in shares
    ]
    return by_split(chosen, LENGTH_GIVEN).rename(columns={"Model": "Rows with guidance"})


def recipes(*tasks: str) -> pd.DataFrame:
    """What differs between the guided and the two-part model, besides the architecture."""
    rows = [
        {
            "Preset": f"`{group.name}`",
            "Hidden units": (settings := group.first.settings).hidden,
            "Steps": f"{group.first.record.total_steps:,}",
            "Batch": settings.batch_size,
            "Learning rate": f"{settings.learning_rate:g}",
            "Weight decay": f"{settings.weight_decay:g}",
        }
        for task in tasks
        for group in groups(task, "guided", "two-part")
    ]
    return pd.DataFrame(rows)


def tables() -> dict[str, pd.DataFrame]:
    lookup = groups(
        "lookup",
        "baseline-paper",
        "baseline",
        "gumbel",
        "guided",
        "guided-lstm",
        "oracle",
        "two-part",
    )
    ideas = "relative-moves", "content-gate", "embedding-values", "state-reset"
    ablation = groups("lookup", "two-part", *(f"two-part-without-{idea}" for idea in ideas))
    rewriting = groups("rewriting", "baseline-paper", "baseline", "guided", "oracle", "two-part")
    transformers = groups("lookup", "transformer", "transformer-guided")
    tables = "Held-out tables"
    told = by_split(groups("lookup"), LENGTH_GIVEN)[tables]
    return {
        "headline": with_lengths(groups("lookup"), tables, 10, 500).assign(
            **{f"{tables}, length given": told}
        ),
        "authors": by_split(groups("lookup", "baseline-authors"), LENGTH_GIVEN),
        "lookup, length given": by_split(lookup, LENGTH_GIVEN),
        "lookup": by_split(lookup),
        "rewriting": by_split(rewriting),
        "rewriting by length": by_length(groups("rewriting"), 30, 100),
        "recipes": recipes("lookup", "lookup-reversed", "lookup-noisy", "rewriting", "scan-jump"),
        "ablation": with_lengths(ablation, tables, 3, 10, 100, 500),
        "reversed": with_lengths(groups("lookup-reversed"), tables, 10, 100, 500),
        "noisy": with_lengths(groups("lookup-noisy"), tables, 10, 100, 500),
        "guidance share": by_share(),
        "label-free lookup": with_lengths(
            groups("lookup", "two-part", "two-part-label-free"), tables, 10, 100, 500
        ),
        "label-free rewriting": by_split(groups("rewriting", "two-part", "two-part-label-free")),
        "lookup transformers": by_split(transformers).merge(by_length(transformers, 3, 10)),
        "scan jump": scan("jump"),
        "scan length": scan("length"),
    }
