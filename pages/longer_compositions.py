"""Where does it break?"""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from agmodel.analysis import lengths as probes
from agmodel.analysis.inspection import same_subwords
from agmodel.analysis.labels import counted, group_label, lengths_told, lines_shown
from agmodel.analysis.tables import recorded_lengths
from agmodel.charts.curves import length_curves
from agmodel.runs.catalog import Group
from agmodel.ui import choices, controls, display, probed_input, uploaded_data
from agmodel.ui.text import plain

available = controls.header("Longer compositions", weights=True)
usual = controls.usual_groups(available)
swapping = [g for g in available if g.shipped and g.first.settings.condition == "guided-swap"]
groups = controls.choose_runs(available, usual[:2] + (swapping[:1] or usual[2:]))
controls.require(groups, weights=True)
unit, trained = groups[0].first.task.unit, groups[0].first.record.data.trained_lengths
by_key = {group.key: group for group in groups}
guided = [key for key, group in by_key.items() if group.first.settings.supervision == "guided"]
focus = by_key.get(choices.PROBED_MODEL.text or "") or by_key[(guided or list(by_key))[0]]
in_order = sorted(groups, key=lambda group: group != focus)

own = {group: group.first.task.lengths() for group in groups}  # subwords give other lengths
if not all(own.values()):
    recorded = {g: g.first.unsteered(recorded_lengths([g])) for g in groups}
    if all(map(len, recorded.values())):
        table = probes.with_enough_inputs(pd.concat(recorded.values()))
        finding = probes.finding([probes.with_enough_inputs(recorded[focus])], unit)
        display.finding(finding, lines_shown(table))
        display.show_figure(length_curves(table, unit, trained), table, "accuracy-by-length")
    uploaded_data.ask(available, "Decoding held-out inputs")
    st.stop()

lengths = sorted({length for each in own.values() for length in each})
reach = choices.REACH.among(lengths, probes.first_reach([g.first for g in groups]), "Reach")
own = {group: [n for n in each if n <= reach] or each[:1] for group, each in own.items()}
followers = [group.first for group in groups if probes.has_guidance(group.first)]
inferred = any(run.has_inferred_links for run in followers)
with controls.title_row():
    oracle, oracle_note = controls.oracle_toggle(groups, bool(followers), inferred)
status = st.empty()


def show_progress(group: Group, length: int) -> None:
    text = plain(f"{group_label(group)}: decoding {counted(length, unit)}")
    status.progress(own[group].index(length) / len(own[group]), text)


def pick_point(point: dict[str, Any]) -> None:
    choices.PROBED_LENGTH.set(point["x"])
    for key, group in by_key.items():
        if group_label(group) == point.get("legendgroup"):
            choices.PROBED_MODEL.set(key)


tables = {g: probes.by_length(g, tuple(own[g]), oracle, partial(show_progress, g)) for g in groups}
table = pd.concat(tables.values())
if table.oracle.nunique() > 1 and oracle:
    reading = "Faint lines have the oracle off." + probes.harmed_baselines([*tables.values()])
else:
    reading = oracle_note or "Turn on the oracle to give these models the right attention."
with status:
    finding = probes.finding([tables[group] for group in in_order], unit)
    display.finding(finding, f"{reading} {lines_shown(table)} Click a point to see its inputs.")

left, right = st.columns([7, 4], gap="medium")
with left:
    figure = length_curves(table, unit, trained)
    row = display.show_figure(figure, table, "accuracy-by-length", pick_point, main=True)
    row.selectbox(
        "Reach",
        lengths,
        format_func=lambda length: f"Up to {counted(length, unit)}",
        label_visibility="collapsed",
        width=240,
        **choices.REACH.bound(reach),
    )
with right:
    probed_input.show(groups, focus, own[focus], probes.breaking_length(tables[focus]), oracle)

with (details := choices.FIRST_ERRORS.expander("Each model, its attention and its first errors")):
    if details.open:
        notes = [probes.finding([each], unit) for each in tables.values()]
        notes += [
            f"A point is up to {table.examples.max()} drawn inputs a seed, and lengths with under "
            f"{probes.ENOUGH} are left out. Trained lengths may hold training rows.",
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
            probed_input.first_errors(groups, focus, own[focus], oracle)
uploaded_data.ask(available, "Decoding all held-out inputs")
