"""The controls that pages share: the task, the runs and the oracle."""

from collections.abc import Sequence
from enum import IntEnum

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from agmodel import paths
from agmodel.analysis.inputs import Typed
from agmodel.analysis.labels import dataset_labels, model_label
from agmodel.analysis.run_heads import may_have_several
from agmodel.charts.style import Palette, palettes_of
from agmodel.runs.catalog import Catalog, ModelRuns, own_key
from agmodel.tasks import TASKS
from agmodel.ui import choices, screen, subwords, uploaded_data, url_state, warm_up
from agmodel.ui.glossary import GLOSSARY
from agmodel.ui.text import complain

MOST_RUNS = 20


class Role(IntEnum):
    """A kind of model, by its place on a page."""

    BASELINE = 0
    GUIDED = 1
    NEEDS_GUIDANCE = 2
    GUMBEL = 3
    ORACLE = 4


ROLES = {"none": Role.BASELINE, "guided": Role.GUIDED, "gumbel": Role.GUMBEL, "oracle": Role.ORACLE}


def catalog() -> Catalog:
    """Return the runs as they were when this page began to be drawn."""
    return st.session_state["catalog"]


def in_order() -> list[ModelRuns]:
    """Return the models that pages offer, by task and with the default ones first."""
    offered = [model for model in catalog().models if not model.is_grid and model.first.has_begun]
    return sorted(offered, key=_order)


def header(title: str, weights: bool = False, imported: bool = False) -> list[ModelRuns]:
    """Draw the title and the menu of tasks. Return that task's models, or stop the page if none.

    `weights` says that the page decodes, and so has no use for a model without them.
    `imported` says that the page can show a model that has no data and no training.
    """
    models = in_order()
    row = st.container(horizontal=True, vertical_alignment="center")
    st.session_state["title-row"] = row
    row.title(title, anchor=False, width="content")
    if not models:
        no_runs()
    labels = dataset_labels(models)
    task = _chosen_task(list(labels), [model.dataset for model in _models_in_url(models)])
    row.selectbox(
        "Task",
        list(labels),
        format_func=labels.__getitem__,
        label_visibility="collapsed",
        width=320 if screen.width() == screen.PROJECTOR else 230,
        **choices.TASK.bound(task),
    )
    usable = [model for model in models if model.dataset == task]
    if weights:
        usable = [model for model in usable if model.first.has_weights]
    _explain_missing(models, task, weights)
    if not usable:
        st.info("The runs on this task keep scores but no weights, so they cannot decode.")
        st.stop()
    if usable[0].first.record.imported and not imported:
        _only_on_attention()
    if not weights:
        return usable
    warm_up.wait()
    return [uploaded_data.added_to(model) for model in usable]


def title_row() -> DeltaGenerator:
    """Return the row in which the header has room for a page's main controls."""
    return st.session_state["title-row"]


def no_runs() -> None:
    """Say how to make a first run, and stop the page."""
    st.info("There are no trained runs yet. Make one with this command, then reload the page.")
    st.code("agmodel train lookup-guided", language=None)
    if not paths.read_only():
        st.page_link(
            paths.page("train"), label="Or train one here", icon=":material/model_training:"
        )
    st.stop()


def default_runs(models: Sequence[ModelRuns]) -> list[ModelRuns]:
    """Return the models that a page shows by default.

    They are one baseline, one guided model and one that needs guidance, as far as those exist, or
    else the first model. A network that has both a baseline and a guided model is preferred, so
    that the pair shows what guidance does.
    """
    unguided = [model.first.settings.model for model in models if _role(model) == Role.BASELINE]
    guided = [model.first.settings.model for model in models if _role(model) == Role.GUIDED]
    paired = next((network for network in unguided if network in guided), None)
    ordered = sorted(models, key=lambda model: model.first.settings.model != paired)
    firsts: dict[Role, ModelRuns] = {}
    for model in ordered:
        firsts.setdefault(_role(model), model)
    wanted = Role.BASELINE, Role.GUIDED, Role.NEEDS_GUIDANCE
    return [firsts[role] for role in wanted if role in firsts] or [models[0]]


def chosen_runs(models: Sequence[ModelRuns], default: Sequence[ModelRuns] = ()) -> list[ModelRuns]:
    """Return the models that the URL names, or else the default ones."""
    return _models_in_url(models) or list(default) or default_runs(models)


def choose_runs(models: Sequence[ModelRuns], default: Sequence[ModelRuns] = ()) -> list[ModelRuns]:
    """Draw the list of models in the title row, and return those that are chosen.

    The choice lives in the URL, which the list's callback has written before this runs.
    """
    was_emptied = choices.RUNS.values == [""]  # as in "runs=", where no "runs" means the default
    chosen = [] if was_emptied else chosen_runs(models, default)
    # A link may ask for a model by an earlier name, so keep one key for each label.
    by_label = {model_label(model): model.key for model in [*models, *chosen]}
    labels = {key: label for label, key in by_label.items()}
    title_row().multiselect(
        "Models",
        list(labels),
        format_func=labels.__getitem__,
        max_selections=MOST_RUNS,
        placeholder="Choose models",
        label_visibility="collapsed",
        width=400 if screen.width() == screen.PHONE else "stretch",  # or its neighbours squeeze it
        **choices.RUNS.bound([model.key for model in chosen]),
    )
    return chosen


def require(models: Sequence[ModelRuns], weights: bool = False) -> None:
    """Stop the page if no model is chosen, and wait for those that are slow to load."""
    if not models:
        st.info("Choose one or more models.")
        st.stop()
    subwords.prepare(models, weights)


def oracle_toggle(
    models: Sequence[ModelRuns], has_guidance: bool, inferred: bool
) -> tuple[bool, str]:
    """Draw the oracle's switch. Return whether it is on, and what the page should say about it."""
    locked = all(model.first.needs_oracle for model in models)
    on = has_guidance and (locked or choices.ORACLE.is_on())
    reason = f"{GLOSSARY['oracle']} That can also give away when to stop."
    if inferred:
        reason += " Here it follows links that were inferred from the answers."
    if any(may_have_several(model.first) for model in models):
        reason += " In a model with several heads, those that it does not replace stay free."
    if not has_guidance:
        reason = "The oracle is off: there is no guidance for it to follow here."
    elif locked:
        reason = f"Locked on: an oracle-trained model has no attention of its own. {reason}"
    bound = choices.ORACLE.bound(
        on, unset=False, then=lambda: choices.CONTROL.set(None), takes_value=True
    )
    st.toggle("Oracle", disabled=locked or not has_guidance, help=reason, **bound)
    return on, reason if on or not has_guidance else ""


def counts_the_answer(unit: str) -> bool:
    """Ask whether a length is the task's own, in this unit, or that of the answer."""
    labels = {"source": f"Count {unit}", "answer": "Count answer tokens"}
    return choices.LENGTH_OF.pick_view(list(labels), labels, "Length") == "answer"


def palettes(models: Sequence[ModelRuns]) -> list[Palette]:
    """Return the colour, line and marker of each model."""
    kinds = []
    for model in models:
        settings = model.first.settings
        kinds.append((model_label(model), settings.model, settings.supervision))
    found = palettes_of(kinds)
    return [found[label] for label, _, _ in kinds]


def open_on_attention(models: Sequence[ModelRuns], typed: Typed, oracle: bool = False) -> None:
    """Go to the Attention page with these models and this input, and nothing steered by hand."""
    choices.TASK.set(models[0].dataset, was=st.session_state.get(choices.TASK.key))
    choices.RUNS.set([model.key for model in models])
    for choice, value in (
        (choices.INPUT, typed.text),
        (choices.FEATURES, typed.features or None),
        (choices.ORACLE, oracle or None),
        (choices.CONTROL, None),
        (choices.EDITS, None),
        (choices.BLOCK, None),
        (choices.HEADS, None),
    ):
        choice.set(value)
    st.switch_page(paths.page("attention"), query_params=url_state.query())


def open_on_compare(models: Sequence[ModelRuns]) -> None:
    """Go to the Compare page with these models."""
    choices.TASK.set(models[0].dataset)
    choices.RUNS.set([model.key for model in models])
    st.switch_page(paths.page("compare"), query_params=url_state.query())


def _only_on_attention() -> None:
    st.info(
        "This model was imported as it was published, so it has no data, curves or scores. "
        "To get those, fine-tune it on your files."
    )
    st.page_link(
        paths.page("attention"),
        label="Try it on Attention",
        icon=":material/grid_on:",
        query_params=url_state.query(),
    )
    st.stop()


def _chosen_task(datasets: Sequence[str], of_named_runs: Sequence[str]) -> str:
    """Return the task that the URL names; or else that of its first run, or the first of all."""
    wanted = choices.TASK.text
    if wanted and wanted in datasets:
        return wanted
    if wanted:
        url_state.notice("This link names a task that is not on this machine.")
    return (of_named_runs or datasets)[0]


def _keys() -> list[str]:
    """Return the names of runs in the URL, each once."""
    return [key for key in dict.fromkeys(choices.RUNS.values or ()) if key]


def _models_in_url(models: Sequence[ModelRuns]) -> list[ModelRuns]:
    """Return the models that the URL names, each once."""
    if len(_keys()) > MOST_RUNS:
        return []
    named: dict[str, ModelRuns] = {}
    for key in _keys():
        if model := _model_with_key(key, models):
            current_key = model.name if model.shipped else own_key(model.name)
            named.setdefault(current_key, model)
    return list(named.values())


def _model_with_key(key: str, models: Sequence[ModelRuns]) -> ModelRuns | None:
    for model in models:
        if found := model.called(key):
            return found
    return None


def _explain_missing(models: Sequence[ModelRuns], task: str, weights: bool) -> None:
    """Say which of the runs that the URL names are not shown, and why."""
    if len(_keys()) > MOST_RUNS:
        complain(
            f"This link names {len(_keys()):,} runs, and a page takes at most {MOST_RUNS}. "
            "The default models are shown in their place."
        )
    elif not all(_model_with_key(key, models) for key in _keys()):
        url_state.notice("This link names a run that is not on this machine.")
    for model in _models_in_url(models):
        if model.dataset != task:
            url_state.notice(f"{model_label(model)} is left out: it was trained on other data.")
        elif weights and not model.first.has_weights:
            url_state.notice(
                f"{model_label(model)} is left out: it keeps no weights to decode with."
            )


def _role(model: ModelRuns) -> Role:
    settings = model.first.settings
    if settings.kind.needs_guidance:
        return Role.NEEDS_GUIDANCE
    return ROLES[settings.supervision]


def _order(model: ModelRuns) -> tuple[int, bool, bool, int, str]:
    task = list(TASKS).index(model.first.settings.task)
    return task, not model.shipped, not model.is_preset, _role(model), model.name
