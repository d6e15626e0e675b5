"""Where does it break?"""

from typing import Any

import pandas as pd
import streamlit as st

from agmodel.analysis import lengths as probes
from agmodel.analysis.diagnosis import trained_answer_lengths
from agmodel.analysis.inspection import same_subwords
from agmodel.analysis.labels import counted, lengths_told, lines_shown, model_label
from agmodel.charts.curves import length_curves
from agmodel.runs.catalog import ModelRuns
from agmodel.ui import choices, controls, display, probed_input, uploaded_data
from agmodel.ui.text import plain


def default_models(available: list[ModelRuns]) -> list[ModelRuns]:
    """Return a baseline, a guided model, and one more that goes further if there is one."""
    defaults = controls.default_runs(available)
    for model in available:
        if model.shipped and model.first.settings.condition == "guided-swap":
            return [*defaults[:2], model]
    return defaults


def model_in_focus(models: list[ModelRuns]) -> ModelRuns:
    """Return the model that the finding is about: the one picked, or else the first guided one."""
    picked = [model for model in models if model.key == choices.PROBED_MODEL.text]
    guided = [model for model in models if model.first.settings.supervision == "guided"]
    return (picked or guided or models)[0]


def show_whole_split(models: list[ModelRuns], focus: ModelRuns, of_answer: bool) -> None:
    """Draw accuracy by length from the stored result of each test row, without decoding."""
    run = models[0].first
    split = run.headline_split
    tables = {model: probes.from_row_results(model, split, of_answer) for model in models}
    if any(table.empty for table in tables.values()):
        st.info("These runs did not record how each row went at each such length.")
        return
    unit = "answer tokens" if of_answer else run.task.unit
    trained = trained_answer_lengths(run) if of_answer else run.record.data.trained_lengths
    table = pd.concat(tables.values())
    reading = f"{probes.splits_told([split])} {lines_shown(table)}"
    display.finding(probes.finding([tables[focus]], unit), reading)
    figure = length_curves(table, unit, trained)
    display.show_figure(figure, table, "accuracy-by-length", main=run.has_rows)


available = controls.header("Longer compositions", weights=True)
models = controls.choose_runs(available, default_models(available))
controls.require(models, weights=True)
focus = model_in_focus(models)
runs = [model.first for model in models]
first = runs[0]
unit = first.task.unit
trained = first.record.data.trained_lengths

# Each model has lengths of its own, since subwords count differently.
offered = {model: model.first.task.lengths() for model in models}
of_answer = False
if first.record.data.fingerprint:  # it was trained on files
    with controls.title_row():
        of_answer = controls.counts_the_answer(unit)
if of_answer or not all(offered.values()):
    show_whole_split(models, focus, of_answer)
    uploaded_data.ask(available, "Decoding held-out inputs")
    st.stop()

reaches = sorted(set().union(*offered.values()))
reach = choices.REACH.among(reaches, probes.default_reach(runs), "Reach")
with_guidance = [run for run in runs if probes.has_guidance(run)]
inferred = any(run.has_inferred_links for run in with_guidance)
with controls.title_row():
    oracle, oracle_note = controls.oracle_toggle(models, bool(with_guidance), inferred)
status = st.empty()
left, right = st.columns([7, 4], gap="medium")


def lengths_of(model: ModelRuns, limit: int) -> tuple[int, ...]:
    """Return a model's lengths up to the limit, and its shortest in any case."""
    shortest, *others = offered[model]
    return shortest, *(length for length in others if length <= limit)


def tables_up_to(limit: int) -> dict[ModelRuns, pd.DataFrame]:
    return {model: probes.by_length(model, lengths_of(model, limit), oracle) for model in models}


def draw_while_decoding(pending: list[int]) -> None:
    """Decode the lengths from the shortest, with the curves so far on show."""
    preview = left.empty()
    for done, length in enumerate(pending):
        status.progress(done / len(pending), plain(f"Decoding {counted(length, unit)}"))
        if length > reaches[0]:
            so_far = pd.concat(tables_up_to(length - 1).values())
            figure = length_curves(so_far, unit, trained, reach=reach)
            with preview.container():
                display.show_figure(figure, so_far, f"accuracy-below-{length}", main=True)
        tables_up_to(length)  # decodes this length, and keeps its scores
    preview.empty()


def pick_point(point: dict[str, Any]) -> None:
    choices.PROBED_LENGTH.set(point["x"])
    for model in models:
        if model_label(model) == point.get("legendgroup"):
            choices.PROBED_MODEL.set(model.key)


def show_finding(tables: dict[ModelRuns, pd.DataFrame], table: pd.DataFrame) -> None:
    """Say what the curves show, and how to read them. `table` is the `tables` joined."""
    if oracle and table.oracle.nunique() > 1:
        harm = probes.harmed_baselines(list(tables.values()))
        readings = ["Faint lines have the oracle off.", harm]
    else:
        readings = [oracle_note or "Turn on the oracle to give these models the right attention."]
    readings += [
        probes.splits_told(first.task.probed_splits),
        lines_shown(table),
        "Click a point to see its inputs.",
        first.task.credit,
    ]
    others = [tables[model] for model in models if model != focus]
    finding = probes.finding([tables[focus], *others], unit)
    display.finding(finding, " ".join(filter(None, readings)))


def show_details(tables: dict[ModelRuns, pd.DataFrame], table: pd.DataFrame) -> None:
    """Give each model's finding and the cautions, then attention accuracy and the first errors."""
    notes = [probes.finding([each], unit) for each in tables.values()]
    notes += [
        f"A point is up to {table.examples.max()} drawn inputs a seed, and lengths with under "
        f"{probes.ENOUGH} are left out.",
        "" if first.task.probed_splits else "Trained lengths may hold training rows.",
        lengths_told(models),
        oracle_note if oracle else "",
    ]
    if not same_subwords(*runs):
        notes.append("These models split an input differently, and each counts its own tokens.")
    display.note(" ".join(filter(None, notes)))
    for_attention, for_errors = st.columns(2, gap="medium")
    with for_attention:
        figure = length_curves(table, unit, trained, "attention_accuracy")
        display.show_figure(figure, table, "attention-by-length")
    with for_errors:
        probed_input.first_errors(models, focus, lengths_of(focus, reach), oracle)


pending: set[int] = set()
for model in models:
    pending |= probes.pending(model.first, lengths_of(model, reach), oracle)
if pending:
    draw_while_decoding(sorted(pending))
tables = tables_up_to(reach)
table = pd.concat(tables.values())
with status:
    show_finding(tables, table)

focus_lengths = lengths_of(focus, reach)
breaking = probes.breaking_length(tables[focus])
length = choices.PROBED_LENGTH.among(focus_lengths, breaking, unit.capitalize())
with left:
    figure = length_curves(table, unit, trained, ringed=(model_label(focus), length))
    row = display.show_figure(figure, table, "accuracy-by-length", pick_point, main=True)
    row.selectbox(
        "Reach",
        reaches,
        format_func=lambda length: f"Up to {counted(length, unit)}",
        label_visibility="collapsed",
        width=240,
        **choices.REACH.bound(reach),
    )
with right:
    probed_input.show(models, focus, focus_lengths, length, oracle)

details = choices.FIRST_ERRORS.expander("Each model, its attention and its first errors")
if details.open:
    with details:
        show_details(tables, table)
uploaded_data.ask(available, "Decoding all held-out inputs")
