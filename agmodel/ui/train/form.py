"""The Train page's form: the data, the models and their settings."""

import itertools
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import streamlit as st

from agmodel.comparison.verdicts import FEWEST_SEEDS
from agmodel.config import MODELS, Settings, preset, presets
from agmodel.config.reading import ReadOptions
from agmodel.config.recipes import default_models
from agmodel.config.settings import SUPERVISIONS
from agmodel.errors import InputError
from agmodel.jobs.background import submit
from agmodel.runs import identity
from agmodel.runs.record import DataRecord
from agmodel.tasks import TASKS
from agmodel.training.plan import Plan, over_seeds
from agmodel.ui import controls
from agmodel.ui.text import complain, plain
from agmodel.ui.train import data_form, import_form, link_preview
from agmodel.ui.train.data_form import ChosenData, Preview, kept, persisted

LARGEST = 1024  # wider networks are for the command line


class NumberField(NamedTuple):
    label: str
    least: float
    most: float
    step: float = 1
    placeholder: str = "Default"


MAIN = {
    "steps": NumberField("Steps", 1, 1_000_000),
    "hidden": NumberField("Hidden size", 1, LARGEST),
    "seeds": NumberField("Number of seeds", 1, 10, placeholder=str(FEWEST_SEEDS)),
}
MORE = {
    "seed": NumberField("First seed", 0, 2**31),
    "embedding": NumberField("Embedding size", 1, LARGEST),
    "batch_size": NumberField("Batch size", 1, 512),
    "learning_rate": NumberField("Learning rate", 1e-6, 1, 1e-3),
    "teacher_forcing": NumberField("Teacher forcing", 0, 1, 0.1),
    "guidance_share": NumberField("Share of rows guided", 0, 1, 0.1),
    "guidance_noise": NumberField("Noise in the guidance", 0, 1, 0.1),
}
SUPERVISED = {
    "guided": "The same network, told where to look while it trains.",
    "gumbel": "It must look at one place at a time, but is not told which.",
    "oracle": "It is always given the right attention, and learns none.",
}
CELLS = ["gru", "lstm"]
ALIGNMENTS = ["dot", "mlp", "full-focus"]
HEADS = {"guided_layers": "Guided layers", "guided_heads": "Guided heads"}
NUMBERED = "For a model with several heads: all, last, or numbers from 0 such as 0,2."


def show() -> None:
    """Draw the form.

    Every field is drawn even if another holds a mistake, since a field that is not drawn loses its
    value.
    """
    left, right = st.columns([2, 3], gap="large")
    with left:
        data = data_form.choose()
    if data.upload:
        with right:
            data.changes.update(data_form.choose_reading())
    with left:
        family = data.task if _offered_presets(data.task) else "custom"
        suffixes = _choose_models(family, data)
        recipes = {suffix: preset(f"{family}-{suffix}") for suffix in suffixes}
        recipes = import_form.with_chosen_model(recipes)
        changes = _choose_settings()
        _note_unused(recipes, changes)
    with right:
        preview = _preview(data, _preset_to_preview(family, recipes))
    with left:
        _offer_start(data, preview, recipes, changes)


def _offered_presets(task: str) -> dict[str, Settings]:
    """Return the task's presets by their suffixes. Of those that share a label, the first stays."""
    by_name = presets()

    def place(name: str) -> tuple[int, int]:
        settings = by_name[name]
        return list(MODELS).index(settings.model), list(SUPERVISIONS).index(settings.supervision)

    names = [name for name in by_name if name.startswith(task) and by_name[name].task == task]
    by_label: dict[str, str] = {}
    for name in sorted(names, key=place):
        by_label.setdefault(by_name[name].label, name)
    return {name.removeprefix(f"{task}-"): by_name[name] for name in by_label.values()}


def _choose_models(task: str, data: ChosenData) -> list[str]:
    """Draw a box for each model, and return those ticked. All but the default few are folded."""
    offered = _offered_presets(task)
    defaults = _default_suffixes(task, data)
    default_boxes = st.container(gap=None)
    others = _folded("Other models")
    other_boxes = others.container(gap=None)
    ticked = []
    for suffix, settings in offered.items():
        is_default = suffix in defaults
        # A model that joins or leaves the defaults gets a new box, which starts as they do.
        name = f"{'default' if is_default else 'other'}-{task}-{suffix}"
        if is_default or others.open:
            label = f"**{plain(settings.label)}.** {plain(_idea(settings))}"
            boxes = default_boxes if is_default else other_boxes
            boxes.checkbox(label, is_default, **persisted(name))
        if kept(name):
            ticked.append(suffix)
    return ticked


def _default_suffixes(task: str, data: ChosenData) -> list[str]:
    """Return the models that `compare` would train on this data, or else the task's own pair."""
    offered = _offered_presets(task)
    options = ReadOptions(
        source_tokens=data.changes.get("source_tokens"),
        target_tokens=data.changes.get("target_tokens"),
    )
    of_compare = [suffix for suffix in offered if f"{task}-{suffix}" in default_models(options)]
    pair = [suffix for suffix in offered if suffix in ("baseline", "guided")]
    return of_compare or pair or list(offered)[:2]


def _folded(label: str) -> Any:
    """Return an expander that knows if it is `open`. Every field that is drawn slows a click."""
    return st.expander(label, key=f"train-{label}", on_change="rerun")


def _idea(settings: Settings) -> str:
    """Say in a sentence what sets this model apart."""
    if getattr(settings, "state_swap", 0):
        return "Training swaps the network's memory, so that it must rely on what it looks at."
    if settings.kind.needs_guidance or settings.supervision == "none":
        return settings.kind.idea
    return SUPERVISED[settings.supervision]


def _preset_to_preview(task: str, recipes: dict[str, Settings]) -> str:
    """Return the name of the preset with which to preview the data.

    The preview warns of tokens that a model cannot copy. So this is a chosen preset that cannot
    copy, if there is one, and otherwise one that can, if the task has any.
    """
    on_file_tokens = [suffix for suffix in recipes if not recipes[suffix].kind.tokenizer]
    cannot_copy = [suffix for suffix in on_file_tokens if not recipes[suffix].kind.copies]
    if cannot_copy:
        return f"{task}-{cannot_copy[0]}"
    offered = _offered_presets(task)
    can_copy = [suffix for suffix in offered if offered[suffix].kind.copies]
    suffixes = can_copy or list(offered)
    return f"{task}-{suffixes[0]}"


def _preview(data: ChosenData, preset_name: str) -> Preview | None:
    """Show how the data was read and return that, or show what keeps it from being read."""
    if not data.upload and not TASKS[data.task].generated:
        data_form.offer_example()
        return None
    try:
        preview = data_form.read(preset_name, data.changes, data.upload)
    except InputError as error:
        complain(data.upload.in_own_names(error.message) if data.upload else error)
        return None
    data_form.show(preview)
    links = preview.links
    if preview.data.guidance == "learn":
        read_task = partial(data_form.as_task, preset_name, data.changes, data.upload)
        links = link_preview.offer_learning(preview.data, read_task)
    if links:
        link_preview.show(links, preview.data.guidance)
    return preview


def _choose_settings() -> dict[str, Any]:
    """Draw the settings, and return those that are set. The rest come from each model's recipe."""
    _number_fields(MAIN, columns=3)
    more = _folded("More settings")
    if more.open:
        with more:
            _number_fields(MORE, columns=2)
            left, right = st.columns(2)
            unset: dict[str, Any] = {"index": None, "placeholder": "Default"}
            left.selectbox("Cell", CELLS, format_func=str.upper, **unset, **persisted("cell"))
            right.selectbox("Alignment", ALIGNMENTS, **unset, **persisted("alignment"))
            for place, (name, label) in zip((left, right), HEADS.items(), strict=True):
                place.text_input(label, placeholder="Default", help=NUMBERED, **persisted(name))
    values = {name: kept(name) for name in [*MAIN, *MORE, "cell", "alignment", *HEADS]}
    return {name: value for name, value in values.items() if value not in (None, "")}


def _note_unused(recipes: dict[str, Settings], changes: dict[str, Any]) -> None:
    """Say which of the settings do not apply to which of the chosen models."""
    labels = {name: number.label for name, number in (MAIN | MORE).items()} | HEADS
    for name in changes:
        models = [each.label for each in recipes.values() if name not in each.kind.applying]
        if models and name != "seeds":
            label = labels.get(name, name.capitalize())
            st.caption(f"{label} does not apply to: {'; '.join(models)}.")


def _number_fields(numbers: dict[str, NumberField], columns: int) -> None:
    """Draw a number field for each entry.

    The fields get no bounds, since Streamlit would ignore a value outside them in silence.
    """
    places = itertools.cycle(st.columns(columns))
    for name, number in numbers.items():
        next(places).number_input(
            number.label,
            value=None,
            step=number.step,
            format="%d" if isinstance(number.step, int) else "%g",
            placeholder=number.placeholder,
            **persisted(name),
        )


def _offer_start(
    data: ChosenData, preview: Preview | None, recipes: dict[str, Settings], changes: dict[str, Any]
) -> None:
    """Draw the button that starts those of the chosen runs that are not yet trained."""
    plans, new = [], []
    try:
        _check_bounds(changes)
        if preview:
            plans = _plans(data, preview, recipes, changes)
            new = [plan for plan in plans if not _is_trained(plan.settings, preview.data)]
    except InputError as error:
        complain(error)
    if done := len(plans) - len(new):
        st.caption(f"You have {done} of these {len(plans)} runs, and none is trained twice.")
    if st.button("Start training", type="primary", disabled=not new) and new:
        started = submit(new, data.upload)
        st.toast("Training has started." if started else "These runs are under way.")


def _is_trained(settings: Settings, data: DataRecord) -> bool:
    """Return whether the user has a finished run with these settings on this data."""
    own = controls.catalog().own_runs
    return any(run.record.finished and identity.repeats(run.record, settings, data) for run in own)


def _check_bounds(changes: dict[str, Any]) -> None:
    for name, (label, least, most, *_) in (MAIN | MORE).items():
        if not least <= changes.get(name, least) <= most:
            raise InputError(f"{label} must be from {least:,} to {most:,}.")


def _plans(
    data: ChosenData, preview: Preview, recipes: dict[str, Settings], changes: dict[str, Any]
) -> list[Plan]:
    """Return a run to train for each recipe and seed, with the visitor's changes."""
    name = data.upload.name if data.upload else data.task
    unguided = preview.data.guidance == "given" and not preview.splits["With guidance"][0]
    seeds = changes.pop("seeds", FEWEST_SEEDS)
    plans = []
    for suffix, recipe in recipes.items():
        settings = recipe.changed(**data.changes | changes)
        import_form.check_installed(settings)
        if unguided and settings.supervision in ("guided", "oracle"):
            raise InputError(
                "These rows have no guidance. Choose how to infer it, or train only a baseline."
            )
        plans.append(Plan(Path(f"{name}-{suffix}"), settings))
    return over_seeds(plans, seeds)
