"""The runs' panels on the Diagnose page."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd
import streamlit as st

from agmodel.analysis import diagnosis, mistakes
from agmodel.analysis.inputs import Typed
from agmodel.analysis.labels import group_label
from agmodel.charts.bars import cause_bars
from agmodel.charts.markup import Html, caption, joined, table, tag
from agmodel.data.example import Example
from agmodel.heads import findings
from agmodel.runs.catalog import Group
from agmodel.runs.run import Run
from agmodel.steering import Steering
from agmodel.ui import choices, controls, decodings, display, screen, side_by_side

MOST_SLICES, MOST_MISTAKES = 20, 12
VIEWS = {
    "causes": "Causes",
    "token": "By token",
    "length": "By length",
    "group": "By group",
    "feature": "By feature",
    "unseen": "By unseen tokens",
    "edits": "Mistakes",
    "inputs": "Failing inputs",
    "edit": "Try one edit",
}
CAUSE_COLUMNS = ["First error", "Failures", "The oracle repairs", "One step repairs"]
FAILURE_COLUMNS = {
    "input": "Input",
    "features": "Features",
    "repair": "Repaired by",
    "diff": "Answer → output",
    "cause": "First error",
    "first_error": "At step",
    "in_beam": "In the beam",
}


class Diagnosed(NamedTuple):
    group: Group
    examples: tuple[Example, ...]
    summary: diagnosis.Summary


def views_of(run: Run, split: str) -> list[str]:
    """Tokens that training lacks only come with a user's files."""
    data = run.record.data
    offered = {
        "group": split in data.groups,
        "feature": data.tokenizer.has_features,
        "unseen": bool(data.fingerprint),
    }
    return [view for view in VIEWS if offered.get(view, True)]


def show_finding(diagnosed: Sequence[Diagnosed]) -> None:
    """Of the model that fails most."""
    group, examples, summary = max(diagnosed, key=lambda each: each.summary.failures)
    reading = "A failure is classed by its first error. Each model is shown by one seed."
    if not any(row.guidance and not group.first.task.is_inferred(row) for row in examples):
        reading += " These rows have no true guidance, so where a model looked is not judged."
    display.finding(f"{group_label(group)} {summary.finding}", reading)


def show_typical_failures(diagnosed: Sequence[Diagnosed]) -> None:
    panels = []
    for (group, _, summary), color in zip(diagnosed, _colors(diagnosed), strict=True):
        panel = side_by_side.Panel(group_label(group), color)
        if summary.typical:
            decoded = decodings.decode(group.first, summary.typical, Steering())
            panel = decodings.panel(group, color, decoded, Steering())
        told = f"It {summary.finding}{' One of those:' if summary.typical else ''}"
        panels.append(panel._replace(head=joined([tag("p", told), panel.head])))
    legend = side_by_side.legend([panel.heatmap for panel in panels])
    side_by_side.show("typical-failures", panels, caption(legend))


def show(diagnosed: Sequence[Diagnosed], view: str, split: str) -> Typed | None:
    """One of the VIEWS, for each model that fails. Returns a failing input, if one is picked."""
    with st.spinner("Trying repairs"):
        reports = [diagnosis.report(group.first, rows, split) for group, rows, _ in diagnosed]
    edit = _choose_edit(diagnosed[0].examples, reports[0]) if view == "edit" else None
    narrow = screen.width() == screen.PHONE or view == "inputs"
    shown = [
        (each.group, each.examples, report, color)
        for each, report, color in zip(diagnosed, reports, _colors(diagnosed), strict=True)
        if edit or each.summary.typical
    ]
    across, picked = 2 if shown[1:] and not narrow else 1, None
    places = [place for _ in shown[::across] for place in st.columns(across, gap="medium")]
    for index, (group, examples, report, color) in enumerate(shown):
        run, body = group.first, Html()
        if edit:
            body = _trial(run, examples, *edit)
        elif view in ("causes", "edits"):
            body = _causes(run, examples, report) if view == "causes" else _mistakes(report)
        with places[index]:
            panel = side_by_side.Panel(group_label(group), color, body=body)
            side_by_side.show(f"causes-{index}", [panel])
            if view == "inputs":
                picked = _failures(report.failures, f"failing-inputs-{index}") or picked
            elif view == "edits":
                display.offer_csv(report.mistakes, f"mistakes-{index}")
            elif view in diagnosis.SLICES:
                _bars(run, report.slices[view], view, f"failures-{index}")
    return picked


def _colors(diagnosed: Sequence[Diagnosed]) -> list[str]:
    return [look.color for look in controls.looks([each.group for each in diagnosed])]


def _causes(run: Run, examples: Sequence[Example], report: diagnosis.Report) -> Html:
    notes = [report.repairs]
    if any(map(run.task.is_inferred, examples)):
        notes.append("The repairs follow links that were inferred from the answers.")
    if findings.has_several(run):
        notes.append(f"Looks and repairs are those of the {findings.usual_name(run)} alone.")
    causes = table(CAUSE_COLUMNS, report.causes.to_numpy().tolist())
    return joined([causes, caption(" ".join(notes))])


def _mistakes(report: diagnosis.Report) -> Html:
    rows, count = report.mistakes.head(MOST_MISTAKES).to_numpy().tolist(), len(report.mistakes)
    cut = f"The {len(rows)} commonest of {count}. " if len(rows) < count else ""
    told = f"{cut}{mistakes.NOTHING} stands for nothing."
    return joined([table(["Answer → output", "Failures", "Such as"], rows), caption(told)])


def _bars(run: Run, sliced: pd.DataFrame, view: str, name: str) -> None:
    shown = sliced
    title = run.task.unit.capitalize() if view == "length" else "Tokens that training saw"
    if view in diagnosis.RANKED:
        shown, title = sliced.head(MOST_SLICES), f"{view.capitalize()}s, worst first"
        if len(shown) < len(sliced):
            title += f" ({MOST_SLICES} of {len(sliced)})"
    display.show_figure(cause_bars(shown, diagnosis.CAUSES, title), sliced, name)


def _failures(failures: pd.DataFrame, name: str) -> Typed | None:
    st.caption("Tick a row to open it on Attention.")
    columns = [c for c in FAILURE_COLUMNS if c != "features" or failures.features.any()]
    picked = st.dataframe(
        failures[columns].rename(columns=FAILURE_COLUMNS),
        hide_index=True,
        height=250,
        on_select="rerun",
        selection_mode="single-row",
        key=name,
    )
    display.offer_csv(failures, name)
    inputs = (Typed(failures.input[row], failures.features[row]) for row in picked.selection.rows)
    return next(inputs, None)


def _choose_edit(examples: Sequence[Example], report: diagnosis.Report) -> tuple[int, int | None]:
    steps = range(max(len(example.target) for example in examples) + 1)
    positions = range(max(len(example.source) for example in examples) + 1)
    likeliest = min(report.likeliest_step, steps[-1])
    with st.container(horizontal=True, vertical_alignment="bottom"):
        step = choices.TRIED_STEP.pick(st.selectbox, "Make step", steps, likeliest, width=120)
        position = choices.TRIED_POSITION.pick_or_none(
            "look at",
            positions,
            format_func="Position {}".format,
            placeholder="Its guided position",
            width=220,
        )
    return step, position


def _trial(run: Run, examples: tuple[Example, ...], step: int, position: int | None) -> Html:
    effect = diagnosis.try_edit(run, examples, step, position)
    mends, breaks = tag("b", f"mends {effect.mended}"), tag("b", f"breaks {effect.broken}")
    return tag(
        "p", f"Tried on {effect.tried} of these inputs, the edit ", mends, " and ", breaks, "."
    )
