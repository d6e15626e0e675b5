"""The docs' tables of the shipped runs on the built-in tasks."""

from collections.abc import Sequence

import pandas as pd

from agmodel.analysis.labels import model_label
from agmodel.analysis.tables import final_scores, mean_and_range, recorded_lengths, score_table
from agmodel.runs.catalog import ModelRuns, read_catalog
from agmodel.runs.run import Run

SEQUENCE, TABLES = "sequence_accuracy", "Held-out tables"


def shipped(task: str, *variants: str) -> list[ModelRuns]:
    names = variants or ("baseline", "guided", "two-part")
    return read_catalog().shipped(*(f"{task}-{name}" for name in names))


def by_split(chosen: list[ModelRuns]) -> pd.DataFrame:
    return score_table(final_scores(chosen), SEQUENCE).drop(columns="Validation")


def by_length(chosen: list[ModelRuns], *lengths: int, oracle: bool = False) -> pd.DataFrame:
    rows = recorded_lengths(chosen)
    rows = rows[(rows.oracle == oracle) & rows.length.isin(lengths)]
    table = rows.pivot_table(SEQUENCE, "run", "length", aggfunc=mean_and_range, sort=False)
    unit = chosen[0].first.task.unit
    table = table.fillna("–").add_suffix(f" {unit}, oracle on" if oracle else f" {unit}")
    return table.rename_axis("Model").reset_index()


def with_lengths(
    chosen: list[ModelRuns], own: Sequence[int], oracle: Sequence[int] = ()
) -> pd.DataFrame:
    table = by_split(chosen)[["Model", "Runs", TABLES]]
    for on, lengths in (False, own), (True, oracle):
        if lengths:
            table = table.merge(by_length(chosen, *lengths, oracle=on), how="left")
    return table.fillna("–")


def by_seed(chosen: list[ModelRuns]) -> pd.DataFrame:
    """Return each run's score on held-out tables. The one that ships with weights is in bold."""

    def cell(model: ModelRuns, run: Run) -> str:
        score = 100 * run.unsteered(run.scores).set_index("name")[SEQUENCE]["heldout_tables"]
        return f"**{score:.1f}**" if run is model.first else f"{score:.1f}"

    rows = {}
    for model in chosen:
        rows[model_label(model)] = {run.settings.seed: cell(model, run) for run in model.runs}
    return pd.DataFrame(rows).sort_index().T.rename_axis("Seed").reset_index()


def scan(split: str) -> pd.DataFrame:
    chosen = shipped(f"scan-{split}")

    def column(name: str, oracle: bool) -> list[str]:
        cells = []
        for model in chosen:
            scores = pd.concat(run.scores for run in model.runs)
            scores = scores[(scores.name == name) & (scores.oracle == oracle)]
            cells.append(mean_and_range(scores[SEQUENCE]))
        return cells

    columns = {"Validation": column("validation", False), "Test, oracle on": column("test", True)}
    return by_split(chosen).assign(**columns)[["Model", "Validation", "Test", "Test, oracle on"]]


def tables() -> dict[str, pd.DataFrame]:
    baselines = "baseline-authors", "baseline-paper", "baseline", "gumbel"
    others = "guided", "guided-lstm", "oracle", "two-part", "transformer", "transformer-guided"
    stopping = "baseline", "baseline-stop-token", "guided", "guided-stop-token"
    parts = (f"guided-swap-without-{part}" for part in ("swapping", "forced-rows", "either"))
    ideas = "relative-moves", "content-gate", "embedding-values", "state-reset"
    ablation = shipped("lookup", "two-part", *(f"two-part-without-{idea}" for idea in ideas))
    headline = shipped("lookup", "baseline", "guided")
    short_budget = "baseline-paper", "baseline", "guided", "guided-swap", "oracle", "two-part"
    rewriting = shipped("rewriting", "paper-baseline", "paper-guided", *short_budget)
    requests = shipped("requests", "baseline", "guided", "coverage")
    at_30 = by_length(rewriting, 30, oracle=True)
    return {
        "headline": with_lengths(headline, [4], [4]),
        "lookup": by_split(shipped("lookup", *baselines, *others)).drop(columns="Train"),
        "lookup by seed": by_seed(shipped("lookup", "baseline", "guided")),
        "stop token": with_lengths(shipped("lookup", *stopping), [], [4]),
        "swap": with_lengths(shipped("lookup", "guided-swap", *parts, "baseline-swap"), [3], [100]),
        "rewriting": by_split(rewriting).drop(columns="Train").merge(at_30),
        "ablation": with_lengths(ablation, [10, 500]),
        "label-free": with_lengths(shipped("lookup", "two-part-label-free"), [500]),
        "generated requests": by_length(requests, 2, 3, 8),
        "scan jump": scan("jump"),
        "scan length": scan("length"),
    }
