"""The models of the Compare page, and the views of their comparison."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import product

import pandas as pd
import streamlit as st

from agmodel.analysis.inputs import Typed
from agmodel.analysis.labels import counted, listed, model_label
from agmodel.charts import export
from agmodel.charts.bars import score_bars
from agmodel.comparison import report, slices
from agmodel.comparison.baselines import default_baseline, is_counterpart
from agmodel.comparison.cautions import cautions
from agmodel.comparison.charts import accuracy_chart, difference_chart, for_a_page
from agmodel.comparison.models import ComparedModel, trained_alike
from agmodel.comparison.report_folder import table_file
from agmodel.comparison.results import can_be_scored, own_name
from agmodel.comparison.table import Comparison
from agmodel.comparison.verdicts import FEWEST_SEEDS, TOO_FEW_SEEDS
from agmodel.runs.catalog import ModelRuns
from agmodel.runs.seeds_to_models import distinct_seeds, pool
from agmodel.ui import choices, controls, display, screen, side_by_side, uploaded_data, url_state
from agmodel.ui.compare import uploads
from agmodel.ui.train import live_pair

MOST_SLICES = 12
MAIN_COLUMNS = "Group", "Model", "Accuracy, %", "Difference, points", "Verdict"
VIEWS = {
    "table": "Table",
    "length": "By length",
    "group": "By group",
    "feature": "By feature",
    "rows": "Rows that differ",
    "settings": "Settings that differ",
}

_compared = lru_cache(maxsize=32)(Comparison.of)


def choose_runs(available: Sequence[ModelRuns]) -> list[ModelRuns]:
    """Draw the list of models. Until the visitor chooses, it has those that compare fairly."""
    default = controls.default_runs(available)
    if choices.RUNS.values is None and not all(entry.shipped for entry in default):
        keys = [entry.key for entry in _fair_match(available)]
        if keys != [entry.key for entry in default]:
            choices.RUNS.set(keys)
    return controls.choose_runs(available)


def _fair_match(entries: Sequence[ModelRuns]) -> list[ModelRuns]:
    """Return the models to compare by default.

    They are the longest trained pair of a baseline and its guided counterpart or, with no pair, the
    longest trained model. Other kinds of network join them if they were trained about as long.
    """
    ordered = sorted(entries, key=lambda entry: (-entry.first.record.total_steps, -len(entry.runs)))
    pairs = (
        [baseline, guided]
        for guided, baseline in product(ordered, ordered)
        if is_counterpart(baseline.first, guided.first)
    )
    match = next(pairs, ordered[:1])
    alike = [entry for entry in ordered if trained_alike(entry.first, match[0].first)]
    network = match[0].first.settings.model
    candidates = controls.default_runs(alike)
    return match + [entry for entry in candidates if entry.first.settings.model != network]


def compare(
    entries: Sequence[ModelRuns], task: str
) -> tuple[Comparison | None, dict[str, ModelRuns]]:
    """Draw the menu of baselines. Return the comparison, and the catalog's entries by name."""
    named = {model_label(entry): entry for entry in _comparable_models(entries)}
    models = tuple(ComparedModel(name, entry.runs) for name, entry in named.items())
    if not models:
        return None, {}
    comparison = uploads.compared(models, task)
    with_uploads = comparison.models if comparison else models
    baseline = _choose_baseline(with_uploads, named, default_baseline(models).name)
    if comparison:
        return comparison.against(baseline), named
    with st.spinner("Scoring each row"):
        baseline_first = sorted(models, key=lambda model: model.name != baseline)
        comparison = _compared(tuple(baseline_first))
        if comparison.table.empty:
            return None, named
    return comparison, named


def _choose_baseline(
    models: Sequence[ComparedModel], named: Mapping[str, ModelRuns], default: str
) -> str:
    """Return the baseline's name. The URL has a model's key, or an uploaded system's name."""
    names_by_key = {}
    for model in models:
        key = named[model.name].key if model.name in named else model.name
        names_by_key[key] = model.name
    default_key = named[default].key
    if list(names_by_key) == [default_key]:
        return default
    key = choices.BASELINE.pick(
        st.selectbox,
        "Baseline",
        list(names_by_key),
        default_key,
        format_func=names_by_key.get,
        width=260,
    )
    return names_by_key[key]


def offered(comparison: Comparison, split: str) -> list[str]:
    """Return the views that have something to show for this comparison."""
    own_rows = not comparison.models[0].on_files
    trained_here = [model for model in comparison.models if model.runs]
    applies = {
        "group": comparison.groups(split),
        "feature": own_rows and comparison.runs[0].record.data.tokenizer.has_features,
        "rows": own_rows and len(comparison.models) > 1,
        "settings": len(trained_here) > 1,
    }
    return [view for view in VIEWS if applies.get(view, True)]


def _comparable_models(entries: Sequence[ModelRuns]) -> list[ModelRuns]:
    """Return the entries that can be scored, with those that are one model joined into one.

    The page gets a notice for each entry that is left out or joined.
    """
    scored = []
    for entry in entries:
        if any(map(can_be_scored, entry.runs)):
            scored.append(entry)
        else:
            reason = "it has no finished run with results for each row"
            url_state.notice(f"{model_label(entry)} is left out: {reason}.")

    models = []
    for firsts in pool([entry.first for entry in scored]):
        first, *others = (entry for entry in scored if entry.first in firsts)
        for other in others:
            reason = f"has the rows and settings of {model_label(first)}"
            url_state.notice(f"{model_label(other)} {reason}, and joins it.")
        runs = [run for entry in (first, *others) for run in entry.runs]
        models.append(replace(first, runs=distinct_seeds(runs)))
    return models


@lru_cache(maxsize=32)
def finding(comparison: Comparison, split: str) -> tuple[str, str]:
    """Return the page's finding, and the cautions that bear on this test's scores."""
    rows = comparison.on(split)
    notes = ["An interval that crosses zero settles nothing." if len(rows) > 1 else ""]
    if TOO_FEW_SEEDS in set(rows.verdict):
        notes += _advice_on_seeds(comparison, split)
    for mark, (_, text) in report.MARKS.items():
        if marked := [row["run"] for row in rows.to_dict("records") if mark in row["marks"]]:
            notes.append(f"{listed(marked)}: {text[0].lower()}{text[1:]}")
    return report.headline(comparison, split), " ".join(notes)


def _advice_on_seeds(comparison: Comparison, split: str) -> list[str]:
    """Say how to add seeds to the models that have too few for a verdict."""
    names_by_advice: dict[str, list[str]] = {}
    for model in comparison.models:
        if len(comparison.results(model, split)) < FEWEST_SEEDS:
            names_by_advice.setdefault(_how_to_add_seeds(model), []).append(model.name)
    return [f"To add seeds of {listed(names)}, {how}." for how, names in names_by_advice.items()]


def _how_to_add_seeds(model: ComparedModel) -> str:
    if not model.runs:
        return "upload files named as NAME.1.txt, NAME.2.txt and NAME.3.txt"
    if live_pair.has_trained(model.runs[0]):
        return f"press {live_pair.BUTTON} on Train again, once for each seed"
    return "train again with the same settings and a higher Number of seeds"


@lru_cache(maxsize=32)
def _charts(comparison: Comparison, split: str) -> dict[str, tuple[export.Spec, pd.DataFrame]]:
    """Return each chart with its data, by the name of its files."""
    rows = comparison.on(split)
    seeds = comparison.seeds(split)
    charts = {"accuracy": (accuracy_chart(rows, seeds), seeds)}
    if len(rows) > 1:
        charts["difference"] = difference_chart(rows), report.for_spreadsheet(comparison.table)
    return charts


def show_intervals(comparison: Comparison, split: str) -> None:
    """Chart each model's accuracy, and beside it the difference from the baseline."""
    charts = _charts(comparison, split)
    font = display.FONTS[screen.width()]
    for place, (name, (chart, data)) in zip(st.columns(2), charts.items(), strict=False):
        place.vega_lite_chart(for_a_page(chart, font, len(comparison.models)), width="stretch")
        with place.container(horizontal=True):
            display.offer_csv(data, name)
            display.download(f"{name}.svg", partial(export.convert, chart, "svg"), f"{name}.svg")


def show_table(comparison: Comparison, split: str) -> None:
    """Show the table of one test. Its downloads hold every test."""
    rows = report.readable(comparison)
    rows = rows[rows.pop("Split") == split]
    if screen.width() == screen.PHONE:  # it has room for only the first few
        rows = rows[sorted(rows.columns, key=lambda column: column not in MAIN_COLUMNS)]
    side_by_side.show_table("comparison-table", rows)
    notes = [*report.legend(comparison), *cautions(comparison), comparison.runs[0].task.credit]
    display.note(" ".join(filter(None, notes)))
    with st.container(horizontal=True):
        for form, suffix in report.SUFFIXES.items():
            display.download(f"comparison.{suffix}", partial(table_file, comparison, form), form)


def show_settings(comparison: Comparison) -> None:
    """Show the settings in which the models differ."""
    differences = comparison.differences()
    if differences.empty:
        st.info("These models have the same settings.")
        return
    names = differences.pop("setting").str.replace("_", " ").str.capitalize()
    side_by_side.show_table("settings", pd.concat([names.rename("Setting"), differences], axis=1))


def show_slices(comparison: Comparison, split: str, by: str) -> None:
    """Chart the accuracy by length, by group or by feature."""
    slicer = {"length": slices.by_length, "group": slices.by_group, "feature": slices.by_feature}
    sliced = slicer[by](comparison, split)
    names = sliced["slice"].unique()
    what = f"By length in {comparison.runs[0].task.unit}" if by == "length" else VIEWS[by]
    if len(names) > MOST_SLICES:
        what = f"The {MOST_SLICES} commonest of {len(names)} {by}s"
    display.note(f"{what}, with the number of rows. Whiskers run from the worst seed to the best.")
    shown = sliced[sliced["slice"].isin(names[:MOST_SLICES])].rename(columns={"slice": "split"})
    display.show_figure(score_bars(shown, "sequence_accuracy"), sliced, f"accuracy-by-{by}")


def show_rows(comparison: Comparison, named: Mapping[str, ModelRuns], split: str) -> None:
    """List the rows that one chosen model gets right and another wrong."""
    by_name = {model.name: model for model in comparison.models}
    entries = [named[name] for name in by_name]
    with st.container(horizontal=True):
        names = list(by_name)
        winner = choices.RIGHT_MODEL.pick(st.selectbox, "Right", names, names[-1], width=260)
        names.remove(winner)
        loser = choices.WRONG_MODEL.pick(st.selectbox, "Wrong", names, width=260)
    right = by_name[winner]
    wrong = by_name[loser]
    winners_seeds, _ = slices.on_one_sample(comparison, right, wrong, split)
    run = winners_seeds[0].run
    own_split = winners_seeds[0].split
    if not (run and run.has_rows):
        run = uploaded_data.added_to(named[winner]).first
        own_split = own_name(run, split, comparison.runs)
    if own_split not in run.task.split_names:
        uploaded_data.ask([uploaded_data.added_to(entry) for entry in entries], "This list")
        return
    rows = slices.disagreements(comparison, right, wrong, split, run.split(own_split))
    how_many = counted(len(rows), "rows")
    sentence = f"With their first seeds, {winner} is right and {loser} wrong on {how_many}."
    if rows.empty:
        display.note(sentence)
    else:
        display.note(f"{sentence} Tick one to open it on Attention.")
        _list_rows(rows, entries, key=f"rows-{winner}-{loser}-{split}")


def _list_rows(rows: pd.DataFrame, entries: Sequence[ModelRuns], key: str) -> None:
    if not rows.Features.any():
        rows = rows.drop(columns="Features")
    picked = st.dataframe(
        rows, key=key, on_select="rerun", selection_mode="single-row", hide_index=True
    )
    display.offer_csv(rows, "rows-that-differ")
    for row in rows.iloc[picked["selection"]["rows"]].to_dict("records"):
        controls.open_on_attention(entries, Typed(row["Input"], row.get("Features", "")))
