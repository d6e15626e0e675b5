"""The controls of the Attention page: the input, an example to pick, and how to decode."""

from collections.abc import Callable, Mapping, Sequence

import streamlit as st

from agmodel.analysis import inspection, samples
from agmodel.analysis.diagnosis import unsteered
from agmodel.analysis.inputs import Typed, at_checkpoint, typed
from agmodel.analysis.inspection import Options
from agmodel.analysis.labels import model_label, split_label
from agmodel.data.example import Example
from agmodel.errors import InputError
from agmodel.runs.catalog import ModelRuns
from agmodel.runs.run import Run
from agmodel.steering import Control
from agmodel.ui import choices, controls, subwords, uploaded_data
from agmodel.ui.overview.summary import telling_input
from agmodel.ui.text import complain, plain

OFFERED = 200
N_BEST = [0, 3, 5, 10]
CONTROLS: dict[Control, str] = {
    "own": "Own attention",
    "oracle": "Oracle",
    "uniform": "Uniform",
    "shifted": "Shifted",
}
SIDES = {
    "": "Where the output looks in the input",
    "source": "Self-attention of the input",
    "output": "Self-attention of the output",
}


def default_input(available: Sequence[ModelRuns]) -> Typed:
    """Return the input that the page opens on, from runs whose tokenizer is on this machine."""
    models = controls.default_runs(available)
    for model in models:
        try:
            subwords.load(model.first, weights=False)
        except InputError:
            if others := [other for other in available if other != model]:
                return default_input(others)
            raise
    example = telling_input(tuple(models))
    return example.input if example else Typed("")


def example_of(run: Run, text: Typed) -> Example:
    """Return the example for a typed input, unless it is too long to draw."""
    subwords.load(run)
    example = inspection.example_of(run, text)
    subwords.check_length(run, example)
    return example


def input_boxes(run: Run, default: Typed) -> Typed:
    """Draw the box for the input, and one for features if the run has any, and return both."""
    text = default.text if choices.INPUT.text is None else choices.INPUT.text
    bound = choices.INPUT.bound(text, takes_value=True)
    st.text_input("Input", icon=":material/keyboard:", label_visibility="collapsed", **bound)
    known = run.record.data.feature_sets
    if not known:
        return Typed(text)
    features = default.features if choices.FEATURES.text is None else choices.FEATURES.text
    st.selectbox(
        "Features",
        known if features in known else [features, *known],
        format_func=lambda features: features or "No features",
        accept_new_options=True,
        label_visibility="collapsed",
        width=160,
        **choices.FEATURES.bound(features),
    )
    return Typed(text, features)


def example_picker(
    models: Sequence[ModelRuns], available: Sequence[ModelRuns], default: Typed
) -> None:
    """Draw the menu of example inputs."""
    if models[0].first.record.imported:  # it has one example, and no answers
        st.button("Sample input", on_click=choices.INPUT.set, args=[None], help=plain(default))
        return
    picker = st.popover("Examples", key="picker", on_change="rerun")
    if not picker.open:
        return
    with picker:
        by_key = {model.key: model for model in models}
        key = choices.PICKED_MODEL.pick(
            st.selectbox, "Model", list(by_key), format_func=lambda key: model_label(by_key[key])
        )
        try:
            _pick_input(by_key[key].first)
        except InputError as error:
            complain(error)
        uploaded_data.ask(available, "A wider choice")


def _pick_input(run: Run) -> None:
    """Offer the inputs of a split that the visitor chooses, or else those that the run recorded."""
    splits = run.task.split_names
    split = ""
    if splits:
        default = run.headline_split if run.headline_split in splits else splits[-1]
        split = choices.PICKED_SPLIT.pick(
            st.selectbox, "Split", splits, default, format_func=split_label
        )
    wanted = choices.PICKED_OUTCOME.pick(
        st.segmented_control, "Outcome", ["Any", "Right", "Wrong"], required=True
    )
    with subwords.under_way(run, "Trying the examples"):
        inputs, tried = _inputs_to_offer(run, split, None if wanted == "Any" else wanted == "Right")

    def pick() -> None:
        if picked := st.session_state["picked"]:
            choices.INPUT.set(picked.text)
            choices.FEATURES.set(picked.features or None)
        st.session_state["picker"] = False

    st.selectbox(f"Input ({len(inputs)} of {tried})", inputs, None, key="picked", on_change=pick)


def _inputs_to_offer(run: Run, split: str, right: bool | None) -> tuple[list[Typed], int]:
    """Return the inputs to offer, and how many were tried.

    `right` keeps those that the run gets right (True), those it gets wrong (False), or all (None).
    With no split, they are the inputs that the run recorded.
    """
    if not split:
        traces = at_checkpoint(run)
        inputs = [key.input for key, trace in traces.items() if right in (None, trace.correct)]
        return inputs, len(traces)
    if right is None:  # this needs no decoding
        rows = samples.distinct_inputs(run, split, OFFERED)
        kept = list(rows)
    else:
        rows = samples.distinct_inputs(run, split, run.settings.kind.sampled_rows)
        kept = [outcome.example for outcome in unsteered(run, rows) if outcome.correct == right]
    return [typed(run, example.source) for example in kept], len(rows)


def choose_control(
    examples: Mapping[ModelRuns, Example], then: Callable[[], None]
) -> tuple[Control, str]:
    """Draw the choice of attention, and return it with a note on it.

    The URL has `oracle`, which other pages share, or `control`. `then` is called on a change.
    """
    runs = [model.first for model, example in examples.items() if example.guidance]
    guided = bool(runs or not examples)  # a typo leaves the control as it was
    locked = bool(runs) and all(model.first.needs_oracle for model in examples)
    offered: list[Control] = list(CONTROLS) if guided else ["own", "uniform"]
    if locked:
        offered.remove("own")
    default: Control = "oracle" if guided and choices.ORACLE.is_on() else offered[0]
    control = choices.CONTROL.among(offered, default, "Attention")

    def changed() -> None:
        oracle = choices.CONTROL.text == "oracle"
        choices.ORACLE.set(oracle or None)
        choices.CONTROL.set(None if oracle else choices.CONTROL.text)
        then()

    st.segmented_control(
        "Attention",
        offered,
        format_func=CONTROLS.__getitem__,
        required=True,
        label_visibility="collapsed",
        **choices.CONTROL.bound(control, unset="own", then=changed, one_click=True),
    )
    if not guided:
        return control, "There is no oracle, since this input has no guidance."
    inferred = any(run.has_inferred_links for run in runs)
    links = "links that were inferred from the answers" if inferred else "the guidance"
    about = f"The oracle replaces attention by {links}. That can also give away when to stop."
    return control, about if control == "oracle" else ""


def more_options(has_heads: bool) -> tuple[Options, str]:
    """Draw the More menu, and return how to decode and the side whose self-attention to show."""
    side = choices.SELF_ATTENTION.among(SIDES, "", "Map")
    n_best = choices.N_BEST.among(N_BEST, 0, "Likeliest outputs")
    target = choices.TARGET.text or None
    max_length = choices.MAX_LENGTH.number(0) or None
    label = "More, in use" if side or n_best or target or max_length else "More"
    menu = st.popover(label, key="more", on_change="rerun")
    if menu.open:
        typing = choices.TARGET.bound(target or "", unset="", takes_value=True)
        menu.text_input("Your own output", placeholder="In place of the model's", **typing)
        listing = choices.N_BEST.bound(n_best, unset=0)
        menu.selectbox("Likeliest outputs", N_BEST, format_func=_n_best_label, **listing)
        limiting = choices.MAX_LENGTH.bound(max_length)
        menu.number_input("Longest output", 1, value=None, placeholder="In tokens", **limiting)
        if has_heads or side:
            showing = choices.SELF_ATTENTION.bound(side, unset="")
            menu.radio("Map", list(SIDES), format_func=SIDES.__getitem__, **showing)
    return Options(target, max_length, n_best or None), side


def _n_best_label(count: int) -> str:
    return str(count) if count else "None"
