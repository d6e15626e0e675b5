"""The controls that pages share: the task, the runs and the oracle."""

from collections.abc import Sequence
from enum import IntEnum

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from agmodel import paths
from agmodel.analysis.inputs import Typed
from agmodel.analysis.labels import dataset_labels, group_label
from agmodel.analysis.run_heads import may_have_several
from agmodel.charts.style import Palette, palettes_of
from agmodel.runs.catalog import Catalog, Group, own_key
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


def in_order() -> list[Group]:
    """Return the models that pages offer, by task and with the default ones first."""
    offered = [group for group in catalog().groups if not group.is_grid and group.first.has_begun]
    return sorted(offered, key=_order)


def header(title: str, weights: bool = False, imported: bool = False) -> list[Group]:
    """Draw the title and the menu of tasks. Return that task's models, or stop the page if none.

    `weights` says that the page decodes, and so has no use for a model without them.
    `imported` says that the page can show a model that has no data and no training.
    """
    groups = in_order()
    row = st.container(horizontal=True, vertical_alignment="center")
    st.session_state["title-row"] = row
    row.title(title, anchor=False, width="content")
    if not groups:
        no_runs()
    labels = dataset_labels(groups)
    task = _task(list(labels), [group.dataset for group in _named(groups)])
    row.selectbox(
        "Task",
        list(labels),
        format_func=labels.__getitem__,
        label_visibility="collapsed",
        width=320 if screen.width() == screen.PROJECTOR else 230,
        **choices.TASK.bound(task),
    )
    usable = [group for group in groups if group.dataset == task]
    if weights:
        usable = [group for group in usable if group.first.has_weights]
    _explain_missing(groups, task, weights)
    if not usable:
        st.info("The runs on this task keep scores but no weights, so they cannot decode.")
        st.stop()
    if usable[0].first.record.imported and not imported:
        _only_on_attention()
    if not weights:
        return usable
    warm_up.wait()
    return [uploaded_data.added_to(group) for group in usable]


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


def default_groups(groups: Sequence[Group]) -> list[Group]:
    """Return the first baseline, guided and always guided models; failing those, the first of all.

    A model that has both of the first two goes before others, so that the pair shows guidance.
    """
    unguided = [group.first.settings.model for group in groups if _role(group) == Role.BASELINE]
    guided = [group.first.settings.model for group in groups if _role(group) == Role.GUIDED]
    paired = next((model for model in unguided if model in guided), None)
    ordered = sorted(groups, key=lambda group: group.first.settings.model != paired)
    firsts: dict[Role, Group] = {}
    for group in ordered:
        firsts.setdefault(_role(group), group)
    wanted = Role.BASELINE, Role.GUIDED, Role.NEEDS_GUIDANCE
    return [firsts[role] for role in wanted if role in firsts] or [groups[0]]


def chosen_runs(groups: Sequence[Group], default: Sequence[Group] = ()) -> list[Group]:
    """Return the models that the URL names, or else the default ones."""
    return _named(groups) or list(default) or default_groups(groups)


def choose_runs(groups: Sequence[Group], default: Sequence[Group] = ()) -> list[Group]:
    """Draw the list of models in the title row, and return those that are chosen."""
    was_emptied = choices.RUNS.values == [""]
    chosen = [] if was_emptied else chosen_runs(groups, default)
    # A link may ask for a model by an earlier name, and the list should still have it once.
    by_label = {group_label(group): group.key for group in [*groups, *chosen]}
    labels = {key: label for label, key in by_label.items()}
    title_row().multiselect(
        "Models",
        list(labels),
        format_func=labels.__getitem__,
        max_selections=MOST_RUNS,
        placeholder="Choose models",
        label_visibility="collapsed",
        width=400 if screen.width() == screen.PHONE else "stretch",  # or its neighbours squeeze it
        **choices.RUNS.bound([group.key for group in chosen]),
    )
    return chosen


def require(groups: Sequence[Group], weights: bool = False) -> None:
    """Stop the page if no model is chosen, and wait for those that are slow to load."""
    if not groups:
        st.info("Choose one or more models.")
        st.stop()
    subwords.prepare(groups, weights)


def oracle_toggle(groups: Sequence[Group], has_guidance: bool, inferred: bool) -> tuple[bool, str]:
    """Draw the oracle's switch. Return whether it is on, and what the page should say about it."""
    locked = all(group.first.needs_oracle for group in groups)
    on = has_guidance and (locked or choices.ORACLE.is_on())
    reason = f"{GLOSSARY['oracle']} That also gives away when to stop."
    if inferred:
        reason += " Here it follows links that were inferred from the answers."
    if any(may_have_several(group.first) for group in groups):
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


def palettes(groups: Sequence[Group]) -> list[Palette]:
    """Return the colour, line and marker of each model."""
    kinds = []
    for group in groups:
        settings = group.first.settings
        kinds.append((group_label(group), settings.model, settings.supervision))
    found = palettes_of(kinds)
    return [found[label] for label, _, _ in kinds]


def open_on_attention(groups: Sequence[Group], typed: Typed, oracle: bool = False) -> None:
    """Go to the Attention page with these models and this input, and nothing steered by hand."""
    choices.TASK.set(groups[0].dataset, was=st.session_state.get(choices.TASK.key))
    choices.RUNS.set([group.key for group in groups])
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


def open_on_compare(groups: Sequence[Group]) -> None:
    """Go to the Compare page with these models."""
    choices.TASK.set(groups[0].dataset)
    choices.RUNS.set([group.key for group in groups])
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


def _task(datasets: Sequence[str], of_named_runs: Sequence[str]) -> str:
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


def _named(groups: Sequence[Group]) -> list[Group]:
    """Return the groups that the URL names, each once."""
    if len(_keys()) > MOST_RUNS:
        return []
    named: dict[str, Group] = {}
    for key in _keys():
        if group := _called(key, groups):
            current_key = group.name if group.shipped else own_key(group.name)
            named.setdefault(current_key, group)
    return list(named.values())


def _called(key: str, groups: Sequence[Group]) -> Group | None:
    for group in groups:
        if found := group.called(key):
            return found
    return None


def _explain_missing(groups: Sequence[Group], task: str, weights: bool) -> None:
    """Say which of the runs that the URL names are not shown, and why."""
    if len(_keys()) > MOST_RUNS:
        complain(
            f"This link names {len(_keys()):,} runs, and a page takes at most {MOST_RUNS}. "
            "The default models are shown in their place."
        )
    elif not all(_called(key, groups) for key in _keys()):
        url_state.notice("This link names a run that is not on this machine.")
    for group in _named(groups):
        if group.dataset != task:
            url_state.notice(f"{group_label(group)} is left out: it was trained on other data.")
        elif weights and not group.first.has_weights:
            url_state.notice(
                f"{group_label(group)} is left out: it keeps no weights to decode with."
            )


def _role(group: Group) -> Role:
    settings = group.first.settings
    if settings.kind.needs_guidance:
        return Role.NEEDS_GUIDANCE
    return ROLES[settings.supervision]


def _order(group: Group) -> tuple[int, bool, bool, int, str]:
    task = list(TASKS).index(group.first.settings.task)
    return task, not group.shipped, not group.is_preset, _role(group), group.name
