"""Where does it break?"""

from typing import Any

import pandas as pd
import streamlit as st

from agmodel.analysis import lengths as probes
from agmodel.analysis.diagnosis import trained_answer_lengths
from agmodel.analysis.inspection import same_subwords
from agmodel.analysis.labels import counted, group_label, lengths_told, lines_shown
from agmodel.charts.curves import length_curves
from agmodel.runs.catalog import Group
from agmodel.ui import choices, controls, display, probed_input, uploaded_data
from agmodel.ui.text import plain


def default_models(available: list[Group]) -> list[Group]:
    """Return a baseline, a guided model, and one more that goes further if there is one."""
    defaults = controls.default_groups(available)
    for group in available:
        if group.shipped and group.first.settings.condition == "guided-swap":
            return [*defaults[:2], group]
    return defaults


def model_in_focus(groups: list[Group]) -> Group:
    """Return the model that the finding is about: the one picked, or else the first guided one."""
    picked = [group for group in groups if group.key == choices.PROBED_MODEL.text]
    guided = [group for group in groups if group.first.settings.supervision == "guided"]
    return (picked or guided or groups)[0]


def show_whole_split(groups: list[Group], focus: Group, of_answer: bool) -> None:
    """Draw accuracy by length from the stored result of each test row, without decoding."""
    run = groups[0].first
    split = run.headline_split
    tables = {group: probes.from_row_results(group, split, of_answer) for group in groups}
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
groups = controls.choose_runs(available, default_models(available))
controls.require(groups, weights=True)
focus = model_in_focus(groups)
runs = [group.first for group in groups]
first = runs[0]
unit = first.task.unit
trained = first.record.data.trained_lengths

# Each model has lengths of its own, since subwords count differently.
offered = {group: group.first.task.lengths() for group in groups}
of_answer = False
if first.record.data.fingerprint:  # it was trained on files
    with controls.title_row():
        of_answer = controls.counts_the_answer(unit)
if of_answer or not all(offered.values()):
    show_whole_split(groups, focus, of_answer)
    uploaded_data.ask(available, "Decoding held-out inputs")
    st.stop()

reaches = sorted(set().union(*offered.values()))
reach = choices.REACH.among(reaches, probes.default_reach(runs), "Reach")
with_guidance = [run for run in runs if probes.has_guidance(run)]
inferred = any(run.has_inferred_links for run in with_guidance)
with controls.title_row():
    oracle, oracle_note = controls.oracle_toggle(groups, bool(with_guidance), inferred)
status = st.empty()
left, right = st.columns([7, 4], gap="medium")


def lengths_of(group: Group, limit: int) -> tuple[int, ...]:
    """Return a model's lengths up to the limit, and its shortest in any case."""
    shortest, *others = offered[group]
    return shortest, *(length for length in others if length <= limit)


def tables_up_to(limit: int) -> dict[Group, pd.DataFrame]:
    return {group: probes.by_length(group, lengths_of(group, limit), oracle) for group in groups}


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
    for group in groups:
        if group_label(group) == point.get("legendgroup"):
            choices.PROBED_MODEL.set(group.key)


def show_finding(tables: dict[Group, pd.DataFrame], table: pd.DataFrame) -> None:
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
    others = [tables[group] for group in groups if group != focus]
    finding = probes.finding([tables[focus], *others], unit)
    display.finding(finding, " ".join(filter(None, readings)))


def show_details(tables: dict[Group, pd.DataFrame], table: pd.DataFrame) -> None:
    """Give each model's finding and the cautions, then attention accuracy and the first errors."""
    notes = [probes.finding([each], unit) for each in tables.values()]
    notes += [
        f"A point is up to {table.examples.max()} drawn inputs a seed, and lengths with under "
        f"{probes.ENOUGH} are left out.",
        "" if first.task.probed_splits else "Trained lengths may hold training rows.",
        lengths_told(groups),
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
        probed_input.first_errors(groups, focus, lengths_of(focus, reach), oracle)


pending: set[int] = set()
for group in groups:
    pending |= probes.pending(group.first, lengths_of(group, reach), oracle)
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
    figure = length_curves(table, unit, trained, ringed=(group_label(focus), length))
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
    probed_input.show(groups, focus, focus_lengths, length, oracle)

details = choices.FIRST_ERRORS.expander("Each model, its attention and its first errors")
if details.open:
    with details:
        show_details(tables, table)
uploaded_data.ask(available, "Decoding all held-out inputs")
