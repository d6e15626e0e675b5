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

available = controls.header("Longer compositions", weights=True)
usual = controls.usual_groups(available)
swapping = [g for g in available if g.shipped and g.first.settings.condition == "guided-swap"]
groups = controls.choose_runs(available, usual[:2] + (swapping[:1] or usual[2:]))
controls.require(groups, weights=True)
first = groups[0].first
unit, trained = first.task.unit, first.record.data.trained_lengths
by_key = {group.key: group for group in groups}
guided = [group for group in groups if group.first.settings.supervision == "guided"]
focus = by_key.get(choices.PROBED_MODEL.text or "") or (guided or groups)[0]

# Each model has lengths of its own, since subwords count differently.
offered = {group: group.first.task.lengths() for group in groups}
of_answer = False
if first.record.data.fingerprint:
    with controls.title_row():
        of_answer = controls.counts_the_answer(unit)
if of_answer or not all(offered.values()):
    tables = {g: probes.from_row_results(g, first.headline_split, of_answer) for g in groups}
    if of_answer:
        unit = "answer tokens"
    if all(map(len, tables.values())):
        table = pd.concat(tables.values())
        reading = f"{probes.splits_told([first.headline_split])} {lines_shown(table)}"
        display.finding(probes.finding([tables[focus]], unit), reading)
        figure = length_curves(table, unit, trained_answer_lengths(first) if of_answer else trained)
        display.show_figure(figure, table, "accuracy-by-length", main=first.has_rows)
    else:
        st.info("These runs did not record how each row went at each such length.")
    uploaded_data.ask(available, "Decoding held-out inputs")
    st.stop()

reaches = sorted(set().union(*offered.values()))
reach = choices.REACH.among(reaches, probes.default_reach([g.first for g in groups]), "Reach")
followers = [group.first for group in groups if probes.has_guidance(group.first)]
inferred = any(run.has_inferred_links for run in followers)
with controls.title_row():
    oracle, oracle_note = controls.oracle_toggle(groups, bool(followers), inferred)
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
        tables_up_to(length)
    preview.empty()


def pick_point(point: dict[str, Any]) -> None:
    choices.PROBED_LENGTH.set(point["x"])
    for group in groups:
        if group_label(group) == point.get("legendgroup"):
            choices.PROBED_MODEL.set(group.key)


pending: set[int] = set()
for group in groups:
    pending |= probes.pending(group.first, lengths_of(group, reach), oracle)
if pending:
    draw_while_decoding(sorted(pending))
tables = tables_up_to(reach)
table = pd.concat(tables.values())

if table.oracle.nunique() > 1 and oracle:
    readings = ["Faint lines have the oracle off.", probes.harmed_baselines([*tables.values()])]
else:
    readings = [oracle_note or "Turn on the oracle to give these models the right attention."]
readings += [probes.splits_told(first.task.probed_splits), lines_shown(table)]
readings += ["Click a point to see its inputs."]
with status:
    focus_first = sorted(groups, key=lambda group: group != focus)
    finding = probes.finding([tables[group] for group in focus_first], unit)
    display.finding(finding, " ".join(filter(None, readings)))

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

with (details := choices.FIRST_ERRORS.expander("Each model, its attention and its first errors")):
    if details.open:
        notes = [probes.finding([each], unit) for each in tables.values()]
        notes += [
            f"A point is up to {table.examples.max()} drawn inputs a seed, and lengths with under "
            f"{probes.ENOUGH} are left out.",
            "" if first.task.probed_splits else "Trained lengths may hold training rows.",
            lengths_told(groups),
            oracle_note if oracle else "",
        ]
        if not same_subwords(*(group.first for group in groups)):
            notes.append("These models split an input differently, and each counts its own tokens.")
        display.note(" ".join(filter(None, notes)))
        left, right = st.columns(2, gap="medium")
        with left:
            figure = length_curves(table, unit, trained, "attention_accuracy")
            display.show_figure(figure, table, "attention-by-length")
        with right:
            probed_input.first_errors(groups, focus, focus_lengths, oracle)
uploaded_data.ask(available, "Decoding all held-out inputs")
