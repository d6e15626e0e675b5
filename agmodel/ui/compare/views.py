"""The parts of the Compare page."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial

import pandas as pd
import streamlit as st

from agmodel import paths
from agmodel.analysis.inputs import Typed
from agmodel.analysis.labels import counted, group_label, split_label
from agmodel.charts import export
from agmodel.charts.bars import score_bars
from agmodel.charts.markup import table
from agmodel.comparison import report, slices
from agmodel.comparison.charts import accuracy_chart, difference_chart
from agmodel.comparison.commands import table_file, usual_baseline
from agmodel.comparison.models import ComparedModel, distinct_seeds, is_twin, trained_alike
from agmodel.comparison.results import can_be_scored, own_name
from agmodel.comparison.table import Comparison
from agmodel.runs import identity
from agmodel.runs.catalog import Group
from agmodel.ui import choices, controls, display, side_by_side, uploaded_data, url_state

MOST_FEATURES = 12
ON_A_PAGE = {
    "autosize": {"type": "fit-x", "contains": "padding"},
    "config": {"axisY": {"labelLimit": 220}},
    "title": "",
}

_compared = lru_cache(maxsize=32)(Comparison.of)


def choose_runs(available: Sequence[Group]) -> list[Group]:
    """Until the visitor chooses, only models that can fairly be set side by side are shown."""
    usual = controls.usual_groups(available)
    if choices.RUNS.values is None and not all(group.shipped for group in usual):
        keys = [group.key for group in _fair_match(available)]
        if keys != [group.key for group in usual]:
            choices.RUNS.set(keys)
    return controls.choose_runs(available)


def _fair_match(groups: Sequence[Group]) -> list[Group]:
    """The longest trained twins, or one model; and other networks, if trained about as long."""
    ordered = sorted(groups, key=lambda group: (-group.first.record.total_steps, -len(group.runs)))
    twins = ([a, b] for b in ordered for a in ordered if is_twin(a.first, b.first))
    match = next(twins, ordered[:1])
    alike = [group for group in ordered if trained_alike(group.first, match[0].first)]
    model = match[0].first.settings.model
    return match + [g for g in controls.usual_groups(alike) if g.first.settings.model != model]


def of(groups: Sequence[Group]) -> tuple[Comparison | None, list[Group]]:
    """The comparison of these groups, and those that are in it, the baseline first."""
    models = _models(groups)
    if not models:
        return None, []
    compared = {group.key: ComparedModel(group_label(group), group.runs) for group in models}
    baseline = usual_baseline(list(compared.values()))
    key = next(key for key, model in compared.items() if model is baseline)
    if len(compared) > 1:
        names = {key: model.name for key, model in compared.items()}
        key = choices.BASELINE.pick(
            st.selectbox, "Baseline", list(names), key, format_func=names.__getitem__, width=260
        )
    models.sort(key=lambda group: group.key != key)
    with st.spinner("Scoring each row"):
        comparison = _compared(tuple(compared[group.key] for group in models))
        return comparison if len(comparison.table) else None, models


def _models(groups: Sequence[Group]) -> list[Group]:
    """Groups that differ only in their seeds become one. Any change gets a notice."""
    models: dict[object, Group] = {}
    for group in groups:
        label, recipe = group_label(group), identity.recipe(group.first.record, group.dataset)
        if not any(map(can_be_scored, group.runs)):
            url_state.notice(
                f"{label} is left out: it has no finished run with results for each row."
            )
        elif first := models.get(recipe):
            url_state.notice(
                f"{label} has the rows and settings of {group_label(first)}, and joins it."
            )
            models[recipe] = replace(first, runs=distinct_seeds([*first.runs, *group.runs]))
        else:
            models[recipe] = group
    return list(models.values())


def open_page(groups: Sequence[Group]) -> None:
    choices.TASK.set(groups[0].dataset)
    choices.RUNS.set([group.key for group in groups])
    st.switch_page(paths.page("compare"), query_params=url_state.query())


def show_intervals(comparison: Comparison, split: str) -> None:
    rows, seeds = comparison.on(split), comparison.seeds(split)
    charts = {"accuracy": (accuracy_chart(rows, seeds), seeds)}
    if len(rows) > 1:
        charts["difference"] = difference_chart(rows), report.for_spreadsheet(comparison)
    for place, (name, (chart, data)) in zip(st.columns(2), charts.items(), strict=False):
        place.vega_lite_chart(chart | ON_A_PAGE, width="stretch")
        with place.container(horizontal=True):
            display.offer_csv(data, name)
            display.download(f"{name}.svg", partial(_svg, chart), key=f"{name}.svg")


def show_table(comparison: Comparison) -> None:
    rows = report.readable(comparison)
    _show("comparison-table", rows.assign(Split=rows.Split.map(split_label)))
    if legend := report.legend(comparison):
        display.note(" ".join(legend))
    with st.container(horizontal=True):
        for form, suffix in report.SUFFIXES.items():
            display.download(f"comparison.{suffix}", partial(table_file, comparison, form), form)


def show_settings(comparison: Comparison) -> None:
    differences = comparison.differences()
    if differences.empty:
        st.info("These models have the same settings.")
        return
    names = differences.setting.str.replace("_", " ").str.capitalize()
    _show("settings", differences.assign(setting=names).rename(columns={"setting": "Setting"}))


def show_slices(comparison: Comparison, split: str, by: str) -> None:
    slicer = slices.by_feature if by == "feature" else slices.by_length
    sliced, unit = slicer(comparison, split), comparison.models[0].runs[0].task.unit
    names = sliced["slice"].unique()
    what = f"By length in {unit}"
    if by == "feature":
        cut = len(names) > MOST_FEATURES
        what = f"The {MOST_FEATURES} commonest of {len(names)} features" if cut else "By feature"
    display.note(f"{what}, with the number of rows. Whiskers run from the worst seed to the best.")
    shown = sliced[sliced["slice"].isin(names[:MOST_FEATURES])].rename(columns={"slice": "split"})
    display.show_figure(score_bars(shown, "sequence_accuracy"), sliced, f"accuracy-by-{by}")


def show_rows(comparison: Comparison, groups: Sequence[Group], split: str) -> None:
    by_name = {e.name: (e, g) for e, g in zip(comparison.models, groups, strict=True)}
    with st.container(horizontal=True):
        names = list(by_name)
        winner = choices.RIGHT_MODEL.pick(st.selectbox, "Right", names, names[-1], width=260)
        names.remove(winner)
        loser = choices.WRONG_MODEL.pick(st.selectbox, "Wrong", names, width=260)
    (right, group), (wrong, _) = by_name[winner], by_name[loser]
    run, (own_split,) = slices.on_one_sample(comparison, right, wrong, split)[0][0]
    if not run.has_rows:
        run = uploaded_data.added_to(group).first
        own_split = own_name(run, split, comparison.runs)
    if own_split not in run.task.split_names:
        uploaded_data.ask([uploaded_data.added_to(group) for group in groups], "This list")
        return
    rows = slices.disagreements(comparison, right, wrong, split, run.split(own_split))
    rows = rows if rows.Features.any() else rows.drop(columns="Features")
    display.note(
        f"With their first seeds, {winner} is right and {loser} wrong on "
        f"{counted(len(rows), 'rows')}.{' Tick one to open it on Attention.' if len(rows) else ''}"
    )
    if len(rows):
        options = {"on_select": "rerun", "selection_mode": "single-row", "hide_index": True}
        picked = st.dataframe(rows, key=f"rows-{winner}-{loser}-{split}", **options)  # type: ignore[call-overload]
        display.offer_csv(rows, "rows-that-differ")
        for row in rows.iloc[picked.selection.rows].to_dict("records"):
            controls.open_on_attention(groups, Typed(row["Input"], row.get("Features", "")))


def _show(name: str, rows: pd.DataFrame) -> None:
    side_by_side.show_html(name, table(list(rows.columns), rows.to_numpy().tolist()))


def _svg(chart: export.Spec) -> bytes:
    return export.to_svg(chart).encode()
