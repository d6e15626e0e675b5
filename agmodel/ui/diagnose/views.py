"""The runs' panels on the Diagnose page."""

from collections.abc import Sequence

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
from agmodel.ui import choices, controls, display, screen, side_by_side

MOST_TOKENS, MOST_EDITS = 20, 12
VIEWS = {
    "token": "By token",
    "length": "By length",
    "feature": "By feature",
    "unseen": "By unseen tokens",
    "edits": "Wrong edits",
    "inputs": "Failing inputs",
    "edit": "Try one edit",
}
CAUSE_COLUMNS = ["First error", "Failures", "The oracle repairs", "One step repairs"]
FAILURE_COLUMNS = {
    "input": "Input",
    "features": "Features",
    "diff": "Answer → output",
    "cause": "First error",
    "in_beam": "In the beam",
    "first_error": "At step",
    "repair": "Repaired by",
    "output": "Output",
    "answer": "Answer",
}

Examples = tuple[Example, ...]


def views_of(run: Run) -> list[str]:
    """Tokens that training lacks only come with a user's files."""
    data = run.record.data
    offered = {"feature": data.tokenizer.has_features, "unseen": bool(data.fingerprint)}
    return [view for view in VIEWS if offered.get(view, True)]


def show(groups: Sequence[Group], examples: Sequence[Examples], view: str) -> Typed | None:
    """One of the VIEWS, under each run's causes. Returns the input of a failure that is picked."""
    with st.spinner("Decoding, and trying repairs"):
        reports = [
            diagnosis.report(g.first, rows) for g, rows in zip(groups, examples, strict=True)
        ]
    edit = _choose_edit(examples[0], reports) if view == "edit" else None
    across, picked = 2 if screen.width() != screen.PHONE and groups[1:] else 1, None
    places = [place for _ in groups[::across] for place in st.columns(across, gap="medium")]
    for index, (group, look) in enumerate(zip(groups, controls.looks(groups), strict=True)):
        run, report = group.first, reports[index]
        body = [_causes(run, examples[index], report)]
        body += [_trial(run, examples[index], *edit)] if edit else []
        body += [_edits(report.edits)] if view == "edits" else []
        head = tag("p", tag("b", report.finding))
        with places[index]:
            panel = side_by_side.Panel(group_label(group), look.color, head, body=joined(body))
            side_by_side.show(f"causes-{index}", [panel])
            if len(report.failures) and view == "inputs":
                picked = _failures(report.failures, f"failing-inputs-{index}") or picked
            elif len(report.failures) and view == "edits":
                display.offer_csv(report.edits, f"wrong-edits-{index}")
            elif len(report.failures) and not edit:
                _bars(run, report.slices[view], view, f"failures-{index}")
    return picked


def _causes(run: Run, examples: Examples, report: diagnosis.Report) -> Html:
    if not len(report.failures):
        return Html()
    inferred = any(map(run.task.is_inferred, examples))
    note = "The repairs follow links that were inferred from the answers, and may be wrong."
    which = f"Looks and repairs are those of the {findings.usual_name(run)} alone."
    notes = filter(None, [note * inferred, which * findings.has_several(run)])
    causes = table(CAUSE_COLUMNS, report.causes.to_numpy().tolist())
    return joined([causes, caption(" ".join(notes))])


def _edits(edits: pd.DataFrame) -> Html:
    if edits.empty:
        return Html()
    rows = edits.head(MOST_EDITS).to_numpy().tolist()
    cut = f"The {len(rows)} commonest of {len(edits)}. " if len(rows) < len(edits) else ""
    told = f"{cut}{mistakes.NOTHING} stands for nothing."
    return joined([table(["Answer → output", "Failures", "Such as"], rows), caption(told)])


def _bars(run: Run, sliced: pd.DataFrame, view: str, name: str) -> None:
    shown = sliced
    title = run.task.unit.capitalize() if view == "length" else "Tokens that training saw"
    if view in ("token", "feature"):
        shown, title = sliced.head(MOST_TOKENS), f"{view.capitalize()}s in the input, worst first"
        if len(shown) < len(sliced):
            title += f" ({MOST_TOKENS} of {len(sliced)})"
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


def _choose_edit(examples: Examples, reports: Sequence[diagnosis.Report]) -> tuple[int, int | None]:
    steps = range(max(len(example.target) for example in examples) + 1)
    positions = range(max(len(example.source) for example in examples) + 1)
    likeliest = min(reports[0].likeliest_step, steps[-1])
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


def _trial(run: Run, examples: Examples, step: int, position: int | None) -> Html:
    effect = diagnosis.try_edit(run, examples, step, position)
    mends, breaks = tag("b", f"mends {effect.mended}"), tag("b", f"breaks {effect.broken}")
    return tag(
        "p", f"Tried on {effect.tried} of these inputs, the edit ", mends, " and ", breaks, "."
    )
