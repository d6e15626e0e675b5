"""The paper's figures and a few of our own, drawn from the shipped runs."""

import fnmatch
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import pandas as pd
import streamlit as st

from agmodel.analysis import learning, lengths
from agmodel.analysis.labels import as_rows, split_label
from agmodel.analysis.tables import final_scores, histories, recorded_lengths
from agmodel.charts import curves
from agmodel.charts.bars import score_bars
from agmodel.config.settings import SUPERVISIONS
from agmodel.paper.measures import ACCURACY, ATTENTION
from agmodel.paper.terms import HELD_OUT, ORACLE_REWRITING, PAPERS_REWRITING, TABLES, TESTS
from agmodel.runs.catalog import ModelRuns
from agmodel.ui import controls, display, snapshots

LOOKUP_TESTS = (*HELD_OUT, "new_compositions")
WHISKERS = "Bars are means over seeds, with whiskers to the worst and the best."
BANDS = "Lines are means over seeds, and bands their range."
MAPS = "Each row is a step: what it wrote, and where it looked. Each map is from one seed."


class Figure(NamedTuple):
    """A section of the page. `draw` takes models and a file's name, and returns its finding."""

    runs: str  # the shipped experiments, with spaces between
    draw: Callable[[list[ModelRuns], str], str]
    about: str  # how to read it


def _bars(models: list[ModelRuns], name: str, splits: Sequence[str] = LOOKUP_TESTS) -> str:
    """Draw each model's accuracy on these splits."""
    scores = _on_splits(final_scores(models), splits)
    display.show_figure(score_bars(scores, ACCURACY), scores, name, main=True)
    return _widest_gap(scores, ACCURACY, "gets {:.0%} right")


def _maps(models: list[ModelRuns], name: str, split: str) -> str:
    """Draw each model's attention on one recorded input of a split."""
    example = snapshots.recorded_inputs(models[0], split)[0]
    snapshots.show_recorded(models, example, None, name)
    scores = _on_splits(final_scores(models), [split])
    return _widest_gap(scores, ATTENTION, "looks at the right place in {:.0%} of its steps")


def _learning(
    models: list[ModelRuns], name: str, splits: Sequence[str], measure: str = ACCURACY
) -> str:
    """Draw learning curves, and return the finding on the last of the splits."""
    history = _on_splits(histories(models), splits)
    is_grid = models[0].is_grid
    if is_grid:
        history = history.assign(run=history.supervision.map(SUPERVISIONS).str.capitalize())
    figure = curves.learning_curves(history, measure, singles=is_grid)
    display.show_figure(figure, history, name, main=True)
    return learning.finding(_on_splits(history, splits[-1:]), measure)


def _by_length(models: list[ModelRuns], name: str, oracle: bool = False) -> str:
    """Draw accuracy against the number of tables in the input."""
    recorded = [recorded_lengths([model]) for model in models]
    tables = [rows[rows.oracle == oracle] for rows in recorded]
    table = pd.concat(tables)
    display.show_figure(curves.length_curves(table, "tables", (1, 2)), table, name, main=True)
    finding = lengths.finding(tables, "tables")
    return f"With the oracle on, {finding}" if oracle else finding


def _by_share(models: list[ModelRuns], name: str) -> str:
    """Draw accuracy against the share of training rows that have guidance."""
    shares = {run.path.name: run.settings.guidance_share for run in models[0].runs}
    scores = _on_splits(final_scores(models), [TABLES])
    scores = scores.assign(share=scores.folder.map(shares), run="Guided")
    figure = curves.setting_curves(scores, "share", "Rows with guidance", ACCURACY)
    display.show_figure(figure, scores, name, main=True)
    means = scores.groupby("share")[ACCURACY].mean()
    return (
        f"With guidance on a tenth of its rows, a small network gets {means[0.1]:.0%} of held-out "
        f"tables right, against {means[0.0]:.0%} with none and {means[1.0]:.0%} with all."
    )


def _on_splits(table: pd.DataFrame, splits: Sequence[str]) -> pd.DataFrame:
    return table[table.split.isin([split_label(split) for split in splits])]


def _widest_gap(scores: pd.DataFrame, measure: str, does: str) -> str:
    """Return a sentence on the split where the models differ most, or where one model is worst.

    `does` is what a model does, with a place for its score.
    """
    means = scores.groupby(["split", "run"], sort=False)[measure].mean().unstack()
    if len(means.columns) == 1:
        by_split = means.iloc[:, 0]
        worst = str(by_split.idxmin())
        return f"At worst, on {as_rows(worst)}, it {does.format(by_split.min())}."
    gaps = means.max(axis=1) - means.min(axis=1)
    split = str(gaps.idxmax())
    row = means.loc[split]
    best = f"{row.idxmax()} {does.format(row.max())}"
    return f"On {as_rows(split)}, {best}, and {row.idxmin()} {row.min():.0%}."


LOOKUP = "lookup-baseline-paper lookup-baseline lookup-guided"
REWRITING = f"{PAPERS_REWRITING.baseline} {PAPERS_REWRITING.guided}"
FIGURES = {
    "Figure 4": Figure(
        "lookup-grid",
        partial(_learning, splits=[TABLES]),
        "Every run of a smaller grid of sizes and kinds of attention, with the means in bold.",
    ),
    "Figure 5": Figure(
        LOOKUP, partial(_learning, splits=["train", TABLES], measure="task_loss"), BANDS
    ),
    "Figure 6": Figure(LOOKUP, _bars, WHISKERS),
    "LSTM": Figure("lookup-guided lookup-guided-lstm", _bars, WHISKERS),
    "Figure 7": Figure(REWRITING, partial(_bars, splits=TESTS), WHISKERS),
    "Figure 8": Figure(REWRITING, partial(_learning, splits=["standard"]), BANDS),
    "Attention plots": Figure(LOOKUP, partial(_maps, split=TABLES), MAPS),
    "Attention on rewriting": Figure(REWRITING, partial(_maps, split="standard"), MAPS),
    "Sparse attention": Figure("lookup-baseline lookup-gumbel lookup-guided", _bars, WHISKERS),
    "Longer inputs": Figure("lookup-guided lookup-baseline", _by_length, BANDS),
    "Oracle guidance": Figure(
        f"lookup-oracle {ORACLE_REWRITING}", partial(_bars, splits=HELD_OUT + TESTS), WHISKERS
    ),
    "Oracle on longer inputs": Figure(
        "lookup-oracle lookup-guided", partial(_by_length, oracle=True), BANDS
    ),
    "Stop token": Figure(
        "lookup-baseline lookup-baseline-stop-token lookup-guided lookup-guided-stop-token",
        _bars,
        "Past the paper: a network that must learn to stop counts its steps, and relies less on "
        f"what it looks at. {WHISKERS}",
    ),
    "State swapping": Figure(
        "lookup-guided-swap lookup-guided-swap-* lookup-baseline-swap",
        partial(_by_length, oracle=True),
        "State swapping is our addition. Without the oracle, all of these fail on long inputs.",
    ),
    "Two-part ablation": Figure(
        "lookup-two-part lookup-two-part-without-*",
        _by_length,
        f"Past the paper: the two-part model, with each of its ideas taken away in turn. {BANDS}",
    ),
    "How little guidance": Figure("lookup-guidance-share", _by_share, f"Past the paper. {BANDS}"),
}


def draw(name: str) -> str:
    """Draw a figure, and return what it shows in words."""
    shipped = {model.name: model for model in controls.catalog().models if model.shipped}
    models = []
    for pattern in FIGURES[name].runs.split():
        models += [shipped[found] for found in fnmatch.filter(shipped, pattern)]
    if not models:
        st.info("The runs for this figure are not here.")
        st.stop()
    file_name = name.lower().replace(" ", "-")
    return FIGURES[name].draw(models, file_name)
