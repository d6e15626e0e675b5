"""The Train page's form: the data, the models and their settings."""

import itertools
from pathlib import Path
from typing import Any, NamedTuple

import streamlit as st

from agmodel.comparison.verdicts import FEWEST_SEEDS
from agmodel.config import MODELS, Settings, preset, presets
from agmodel.config.recipes import DEFAULT_MODELS
from agmodel.config.settings import SUPERVISIONS
from agmodel.errors import InputError
from agmodel.jobs.background import submit
from agmodel.runs import identity
from agmodel.runs.record import DataRecord
from agmodel.tasks import TASKS
from agmodel.training.plan import Plan, over_seeds
from agmodel.ui import controls
from agmodel.ui.text import complain, plain
from agmodel.ui.train import data_form, import_form
from agmodel.ui.train.data_form import Choice, Preview, kept, persisted

LARGEST = 1024  # wider networks are for the command line


class Number(NamedTuple):
    label: str
    least: float
    most: float
    step: float = 1
    usual: str = "Usual"


MAIN = {
    "steps": Number("Steps", 1, 1_000_000),
    "hidden": Number("Hidden size", 1, LARGEST),
    "seeds": Number("Number of seeds", 1, 10, usual=str(FEWEST_SEEDS)),
}
MORE = {
    "seed": Number("First seed", 0, 2**31),
    "embedding": Number("Embedding size", 1, LARGEST),
    "batch_size": Number("Batch size", 1, 512),
    "learning_rate": Number("Learning rate", 1e-6, 1, 1e-3),
    "teacher_forcing": Number("Teacher forcing", 0, 1, 0.1),
    "guidance_share": Number("Share of rows guided", 0, 1, 0.1),
    "guidance_noise": Number("Noise in the guidance", 0, 1, 0.1),
}
SUPERVISED = {
    "guided": "The same network, told where to look while it trains.",
    "gumbel": "It must look at one place at a time, but is not told which.",
    "oracle": "It is always given the right attention, and learns none.",
}
CELLS, ALIGNMENTS = ["gru", "lstm"], ["dot", "mlp", "full-focus"]
HEADS = {"guided_layers": "Guided layers", "guided_heads": "Guided heads"}
NUMBERED = "For a model with several heads: all, last, or numbers from 0 such as 0,2."


def show() -> None:
    """Every field is drawn whatever is wrong with another, so that none loses its value."""
    left, right = st.columns([2, 3], gap="large")
    with left:
        choice = data_form.choose()
        family = choice.task if _offered(choice.task) else "custom"
        suffixes = _choose_models(family)
        recipes = {suffix: preset(f"{family}-{suffix}") for suffix in suffixes}
        recipes = import_form.with_chosen_model(recipes)
        changes = _choose_settings()
        _note_unused(recipes, changes)
    with right:
        if choice.upload:
            choice.changes.update(data_form.choose_reading(choice.upload))
        preview = _preview(choice, f"{family}-{next(iter(_offered(family)))}")
    with left:
        _offer_start(choice, preview, recipes, changes)


def _offered(task: str) -> dict[str, Settings]:
    """The task's presets, by their suffixes; the first of each label."""
    own = [(name, s) for name, s in presets().items() if s.task == task and name.startswith(task)]
    own.sort(
        key=lambda item: (
            list(MODELS).index(item[1].model),
            list(SUPERVISIONS).index(item[1].supervision),
        )
    )
    firsts = {settings.label: name for name, settings in reversed(own)}
    return {n.removeprefix(f"{task}-"): s for n, s in own if firsts[s.label] == n}


def _choose_models(task: str) -> list[str]:
    """The usual few are ticked, and the others are folded away."""
    offered = _offered(task)
    usual = (
        [suffix for suffix in offered if f"{task}-{suffix}" in DEFAULT_MODELS]
        or [suffix for suffix in offered if suffix in ("baseline", "guided")]
        or list(offered)[:2]
    )
    boxes, others = st.container(gap=None), _folded("Other models")
    places = {True: boxes, False: others.container(gap=None)}
    for suffix, settings in offered.items():
        if suffix in usual or others.open:
            label = f"**{plain(settings.label)}.** {plain(_idea(settings))}"
            ticked = suffix in usual
            places[ticked].checkbox(label, ticked, **persisted(f"model-{task}-{suffix}"))
    return [suffix for suffix in offered if kept(f"model-{task}-{suffix}")]


def _folded(label: str) -> Any:
    """Its fields are drawn only while it is `open`, since each one slows every click."""
    return st.expander(label, key=f"train-{label}", on_change="rerun")


def _idea(settings: Settings) -> str:
    if getattr(settings, "state_swap", 0):
        return "Training swaps the network's memory, so that it must rely on what it looks at."
    if settings.kind.needs_guidance or settings.supervision == "none":
        return settings.kind.idea
    return SUPERVISED[settings.supervision]


def _preview(choice: Choice, preset_name: str) -> Preview | None:
    if not choice.upload and not TASKS[choice.task].generated:
        data_form.offer_example()
        return None
    try:
        preview = data_form.read(preset_name, choice.changes, choice.upload)
    except InputError as error:
        complain(choice.upload.in_own_names(error.message) if choice.upload else error)
        return None
    data_form.show(preview)
    return preview


def _choose_settings() -> dict[str, Any]:
    """Only what the user sets; the rest is each condition's own recipe."""
    _numbers(MAIN, columns=3)
    with (more := _folded("More settings")):
        if more.open:
            _numbers(MORE, columns=2)
            left, right = st.columns(2)
            usual: dict[str, Any] = {"index": None, "placeholder": "Usual"}
            left.selectbox("Cell", CELLS, format_func=str.upper, **usual, **persisted("cell"))
            right.selectbox("Alignment", ALIGNMENTS, **usual, **persisted("alignment"))
            for place, (name, label) in zip((left, right), HEADS.items(), strict=True):
                place.text_input(label, placeholder="Usual", help=NUMBERED, **persisted(name))
    values = {name: kept(name) for name in [*MAIN, *MORE, "cell", "alignment", *HEADS]}
    return {name: value for name, value in values.items() if value not in (None, "")}


def _note_unused(recipes: dict[str, Settings], changes: dict[str, Any]) -> None:
    labels = {name: number.label for name, number in (MAIN | MORE).items()} | HEADS
    for name in (name for name in changes if name != "seeds"):
        if models := [each.label for each in recipes.values() if name not in each.kind.applying]:
            label = labels.get(name, name.capitalize())
            st.caption(f"{label} does not apply to: {'; '.join(models)}.")


def _numbers(numbers: dict[str, Number], columns: int) -> None:
    """Without bounds: a field that has them keeps a wrong value from the page, which goes on."""
    places = itertools.cycle(st.columns(columns))
    for name, number in numbers.items():
        next(places).number_input(
            number.label,
            value=None,
            step=number.step,
            format="%d" if isinstance(number.step, int) else "%g",
            placeholder=number.usual,
            **persisted(name),
        )


def _offer_start(
    choice: Choice, preview: Preview | None, recipes: dict[str, Settings], changes: dict[str, Any]
) -> None:
    runs = []
    try:
        _check_bounds(changes)
        runs = _runs(choice, preview, recipes, changes) if preview else []
    except InputError as error:
        complain(error)
    new = [run for run in runs if preview and not _is_trained(run.settings, preview.data)]
    if len(new) < len(runs):
        done = len(runs) - len(new)
        st.caption(f"You have {done} of these {len(runs)} runs, and none is trained twice.")
    if st.button("Start training", type="primary", disabled=not new) and new:
        st.toast(
            "Training has started." if submit(new, choice.upload) else "These runs are under way."
        )


def _is_trained(settings: Settings, data: DataRecord) -> bool:
    """So that a higher number of seeds adds to a model's runs, and makes no second model."""
    own = controls.catalog().own_runs
    return any(run.record.finished and identity.repeats(run.record, settings, data) for run in own)


def _check_bounds(changes: dict[str, Any]) -> None:
    for name, (label, least, most, *_) in (MAIN | MORE).items():
        if not least <= changes.get(name, least) <= most:
            raise InputError(f"{label} must be from {least:,} to {most:,}.")


def _runs(
    choice: Choice, preview: Preview, recipes: dict[str, Settings], changes: dict[str, Any]
) -> list[Plan]:
    name, runs = choice.upload.name if choice.upload else choice.task, []
    unguided = preview.data.guidance == "given" and not preview.splits["With guidance"][0]
    seeds = changes.pop("seeds", FEWEST_SEEDS)
    for suffix, recipe in recipes.items():
        settings = recipe.changed(**choice.changes | changes)
        import_form.check_installed(settings)
        if unguided and settings.supervision in ("guided", "oracle"):
            raise InputError(
                "These rows have no guidance. Choose how to infer it, or train only a baseline."
            )
        runs.append(Plan(Path(f"{name}-{suffix}"), settings))
    return over_seeds(runs, seeds)
