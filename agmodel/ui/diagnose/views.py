"""The runs' panels on the Diagnose page."""

from collections.abc import Sequence
from typing import NamedTuple

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from agmodel.analysis import diagnosis, failure_slices, mistakes, repairs, run_heads
from agmodel.analysis.inputs import Typed
from agmodel.analysis.labels import counted, model_label
from agmodel.charts.bars import cause_bars
from agmodel.charts.markup import Html, caption, joined, table, tag
from agmodel.charts.output_lengths import length_counts, output_lengths
from agmodel.data.example import Example
from agmodel.inference.diagnosis import CAUSES, KIND_LABELS
from agmodel.runs.catalog import ModelRuns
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
FAILURE_COLUMNS = {
    "source": "Input",
    "features": "Features",
    "repair": "Repaired by",
    "diff": "Answer → output",
    "cause": "Cause",
    "first_error": "At step",
    "in_beam": "In the beam",
}


class Diagnosed(NamedTuple):
    """A model, the rows that it decoded, and how that went."""

    model: ModelRuns
    examples: tuple[Example, ...]
    summary: diagnosis.Summary
    color: str

    @property
    def run(self) -> Run:
        return self.model.first


def views_of(run: Run, split: str) -> list[str]:
    """Return the VIEWS that make sense for this run and split."""
    data = run.record.data
    offered = {
        "group": split in data.groups,
        "feature": data.tokenizer.has_features,
        "unseen": bool(data.fingerprint),  # tokens that training lacks only come with files
    }
    return [view for view in VIEWS if offered.get(view, True)]


def show_finding(diagnosed: Sequence[Diagnosed]) -> None:
    """State the finding of the model that fails most."""
    worst = max(diagnosed, key=lambda result: result.summary.failures)
    sentence = f"{model_label(worst.model)} {worst.summary.finding}"
    heatmap = _typical_failure(worst).heatmap
    if heatmap and (heatmap.unread or len(diagnosed) == 1):
        sentence += f" One is shown below. {heatmap.never_looked}".rstrip()
    if worst.summary.table.truly_guided.any():
        reading = "A failure is classed by its first error."
    else:
        reading = "These rows have no true guidance, so a failure is classed by its edits."
    display.finding(sentence, f"{reading} Each model is shown by one seed.")


def show_typical_failures(diagnosed: Sequence[Diagnosed]) -> None:
    panels = []
    for result in diagnosed:
        panel = _typical_failure(result)
        if len(diagnosed) > 1:  # or the page's finding has said it all
            told = f"It {result.summary.finding}{' One of those:' if panel.heatmap else ''}"
            panel = panel._replace(head=joined([tag("p", told), panel.head]))
        panels.append(panel)
    legend = side_by_side.legend([panel.heatmap for panel in panels])
    side_by_side.show("typical-failures", panels, caption(legend))


def show(diagnosed: Sequence[Diagnosed], view: str, split: str) -> Typed | None:
    """Draw one of the VIEWS for each model that fails. Return a failing input, if one is picked."""
    if view in ("causes", "inputs", "edit"):
        with st.spinner("Trying repairs"):
            for result in diagnosed:
                repairs.with_repairs(result.run, result.examples)
    edit = _choose_edit(diagnosed[0]) if view == "edit" else None
    # An edit can break what was right, so it is tried even on a model that never fails.
    shown = [result for result in diagnosed if edit or result.summary.failures]
    by = view
    if view == "length" and shown and controls.counts_the_answer(shown[0].run.task.unit):
        by = "answer_length"
    is_narrow = screen.width() == screen.PHONE or view == "inputs"
    across = 1 if is_narrow or len(shown) == 1 else 2
    places: list[DeltaGenerator] = []
    while len(places) < len(shown):
        places += st.columns(across, gap="medium")
    picked = None
    for index, result in enumerate(shown):
        with places[index]:
            if edit:
                _show_panel(result, index, _edit_effect(result, *edit))
            elif view == "causes":
                _show_panel(result, index, _causes(result))
            elif view == "edits":
                _show_mistakes(result, index)
            elif view == "inputs":
                picked = _show_failures(result, index) or picked
            else:
                _show_slices(result, index, by, split)
    return picked


def _typical_failure(result: Diagnosed) -> side_by_side.Panel:
    if result.summary.typical is None:
        return side_by_side.Panel(model_label(result.model), result.color)
    decoded = decodings.decode(result.run, result.examples[result.summary.typical], Steering())
    whole_words = decodings.PanelOptions(words=True)
    return decodings.panel(result.model, result.color, decoded, Steering(), whole_words)


def _show_panel(result: Diagnosed, index: int, *parts: Html) -> None:
    panel = side_by_side.Panel(model_label(result.model), result.color, body=joined(parts))
    side_by_side.show(f"causes-{index}", [panel])


def _causes(result: Diagnosed) -> Html:
    """Return the table of failures by cause, with how many of those tried were repaired."""
    run = result.run
    failed = repairs.with_repairs(run, result.examples)
    rows = []
    for cause, failures, tried, oracle, one_step in repairs.by_cause(failed).to_numpy().tolist():
        repaired = [f"{count} of {tried} tried" if tried else "–" for count in (oracle, one_step)]
        rows.append([cause, f"{failures:,}", *repaired])
    notes = [repairs.finding(failed)]
    if (failed.has_links & ~failed.truly_guided).any():
        notes.append("The repairs follow links that were inferred from the answers.")
    if run_heads.has_several(run):
        notes.append(f"Looks and repairs are those of the {run_heads.default_name(run)} alone.")
    causes = table(["Cause", "Failures", "The oracle repairs", "One step repairs"], rows)
    return joined([causes, caption(" ".join(notes))])


def _show_mistakes(result: Diagnosed, index: int) -> None:
    by_kind = diagnosis.by_kind(result.summary.table)
    kinds = [[KIND_LABELS[kind], f"{count:,}"] for kind, count in by_kind.items() if count]
    commonest = mistakes.commonest(mistakes.diffs(result.run, result.examples).values())
    rows = commonest.head(MOST_MISTAKES).to_numpy().tolist()
    cut = f"The {len(rows)} commonest of {len(commonest):,}. " if len(rows) < len(commonest) else ""
    _show_panel(
        result,
        index,
        table(["Kind of error", "Failures"], kinds),
        table(["Answer → output", "Failures", "Such as"], rows),
        caption(f"{cut}{mistakes.NOTHING} stands for nothing."),
    )
    display.offer_csv(commonest, f"mistakes-{index}")


def _show_slices(result: Diagnosed, index: int, by: str, split: str) -> None:
    """Draw the share of inputs that fail for each token, length, group or feature."""
    slices = failure_slices.by_slice(result.run, result.examples, by, split)
    if by == "token":
        which = "These tokens go" if len(slices) else "No token goes"
        _show_panel(result, index, caption(f"{which} with more failures than chance would give."))
    else:
        _show_panel(result, index)
    if by in ("length", "answer_length") and result.run.settings.stop_token:
        _show_output_lengths(result, index)
    if slices.empty:
        return
    shown = slices
    if by in failure_slices.RANKED:
        shown = slices.head(MOST_SLICES)
        title = f"{by.capitalize()}s, worst first"
        if len(shown) < len(slices):
            title += f" ({MOST_SLICES} of {len(slices)})"
    elif by == "unseen":
        title = "Tokens that training saw"
    else:
        title = result.run.task.unit.capitalize() if by == "length" else "Answer tokens"
    display.show_figure(cause_bars(shown, CAUSES, title), slices, f"failures-{index}")


def _show_output_lengths(result: Diagnosed, index: int) -> None:
    counts = length_counts(result.summary.table)
    figure = output_lengths(counts, result.color, diagnosis.training_limits(result.run))
    display.show_figure(figure, counts, f"output-lengths-{index}")


def _show_failures(result: Diagnosed, index: int) -> Typed | None:
    """List the failures, those that one step repairs first. Return the one that is ticked."""
    failed = repairs.with_repairs(result.run, result.examples)
    diffs = mistakes.diffs(result.run, result.examples)
    failed = failed.assign(
        diff=[diffs[row].text for row in failed.index], repair=repairs.in_words(failed)
    )
    failed = failed.sort_values("repair_step", kind="stable", ignore_index=True)
    columns = [name for name in FAILURE_COLUMNS if name != "features" or failed.features.any()]
    _show_panel(result, index)
    st.caption("Tick a row to open it on Attention.")
    picked = st.dataframe(
        failed[columns].rename(columns=FAILURE_COLUMNS),
        hide_index=True,
        height=250,
        on_select="rerun",
        selection_mode="single-row",
        key=f"failing-inputs-{index}",
    )
    display.offer_csv(failed, f"failing-inputs-{index}")
    if not picked.selection.rows:
        return None
    row = picked.selection.rows[0]
    return Typed(failed.source[row], failed.features[row])


def _choose_edit(result: Diagnosed) -> tuple[int, int | None]:
    """Ask for a step, and the position that it is to look at. None means its guided one."""
    longest_target = max(len(example.target) for example in result.examples)
    longest_source = max(len(example.source) for example in result.examples)
    steps = range(longest_target + 1)
    positions = range(longest_source + 1)
    likeliest = repairs.likeliest_step(repairs.with_repairs(result.run, result.examples))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        default = min(likeliest, steps[-1])
        step = choices.TRIED_STEP.pick(st.selectbox, "Make step", steps, default, width=120)
        position = choices.TRIED_POSITION.pick_or_none(
            "look at",
            positions,
            format_func="Position {}".format,
            placeholder="Its guided position",
            width=220,
        )
    return step, position


def _edit_effect(result: Diagnosed, step: int, position: int | None) -> Html:
    """Return a sentence on how many inputs one edit mends and breaks."""
    effect = repairs.try_edit(result.run, result.examples, step, position)
    mends = tag("b", f"mends {effect.mended}")
    breaks = tag("b", f"breaks {effect.broken}")
    inputs = counted(effect.tried, "inputs")
    return tag("p", f"Tried on {inputs}, the edit ", mends, " and ", breaks, ".")
