"""The inputs behind a curve of accuracy by length: one as a map, and where they first go wrong."""

from collections.abc import Sequence

import streamlit as st

from agmodel.analysis import lengths as probes
from agmodel.analysis.inputs import typed
from agmodel.analysis.labels import counted, model_label
from agmodel.charts.error_map import error_map
from agmodel.charts.markup import caption
from agmodel.runs.catalog import ModelRuns
from agmodel.steering import Steering
from agmodel.ui import choices, controls, decodings, display, side_by_side


def show(
    models: Sequence[ModelRuns], model: ModelRuns, lengths: Sequence[int], length: int, oracle: bool
) -> None:
    """Draw the map of one input of this length, with a menu to choose another."""
    run, unit = model.first, model.first.task.unit
    inputs = probes.inputs_at(run, length)
    text = choices.PROBED_INPUT.among(inputs, probes.default_input(run, length, oracle), "Input")
    example = inputs[text]
    steering = Steering.of(oracle)
    color = controls.palettes(models)[models.index(model)].color
    panel = decodings.panel(model, color, decodings.decode(run, example, steering), steering)
    title = f"{panel.title} at {counted(length, unit)}"
    forced = caption(side_by_side.legend([panel.heatmap]) if oracle else "")
    side_by_side.show("probed-attention", [panel._replace(title=title)], forced)

    row = st.container(horizontal=True)
    with (menu := row.popover("Another input", key="probed-menu", on_change="rerun")):
        if menu.open:
            labels = {each.key: model_label(each) for each in models}
            binding = choices.PROBED_MODEL.bound(model.key)
            st.selectbox("Model", labels, format_func=labels.__getitem__, **binding)
            st.selectbox(unit.capitalize(), lengths, **choices.PROBED_LENGTH.bound(length))
            with st.spinner("Decoding"):
                outcomes = probes.outcomes_at(run, length, oracle)
            st.selectbox(
                "Input",
                outcomes,
                format_func=lambda text: f"{probes.verdict(outcomes[text])}: {text}",
                **choices.PROBED_INPUT.bound(text),
            )
    if row.button("Open on Attention"):
        controls.open_on_attention(models, typed(run, example.source), oracle)


def first_errors(
    models: Sequence[ModelRuns], model: ModelRuns, lengths: Sequence[int], oracle: bool
) -> None:
    """Draw the step at which the inputs of each length first go wrong."""
    with st.spinner("Decoding"):
        errors = probes.first_errors(model.first, lengths, oracle)
    if errors.empty:
        st.success("No errors at any of these lengths.")
        return
    palette = controls.palettes(models)[models.index(model)]
    figure = error_map(errors, lengths, model.first.task.unit, palette)
    display.show_figure(figure, errors, "first-errors")
