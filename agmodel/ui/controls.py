"""The controls that pages share: the task, the runs and the oracle."""

from collections.abc import Sequence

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


def catalog() -> Catalog:
    return st.session_state["catalog"]


def in_order() -> list[Group]:
    """The models that pages offer, by task and with the usual ones first."""
    return sorted((g for g in catalog().groups if not g.is_grid and g.first.has_begun), key=_order)


def header(title: str, weights: bool = False, imported: bool = False) -> list[Group]:
    """The title with the choice of task. Returns that task's runs, or stops the page if none.

    `imported` says that the page can show a model that has no data and no training.
    """
    groups = in_order()
    row = st.session_state["title-row"] = st.container(horizontal=True, vertical_alignment="center")
    row.title(title, anchor=False, width="content")
    if not groups:
        no_runs()
    labels, named = dataset_labels(groups), _named(groups)
    task = _task(list(labels), [group.dataset for group in named])
    row.selectbox(
        "Task",
        list(labels),
        format_func=labels.__getitem__,
        label_visibility="collapsed",
        width=320 if screen.width() == screen.PROJECTOR else 230,
        **choices.TASK.bound(task),
    )
    usable = [g for g in groups if g.dataset == task and (g.first.has_weights or not weights)]
    _explain_missing(groups, task, weights)
    if not usable:
        st.info("The runs on this task keep scores but no weights, so they cannot decode.")
        st.stop()
    if usable[0].first.record.imported and not imported:
        _only_on_attention()
    if weights:
        warm_up.wait()
    return [uploaded_data.added_to(group) for group in usable] if weights else usable


def title_row() -> DeltaGenerator:
    """Where the header has room for a page's main controls."""
    return st.session_state["title-row"]


def no_runs() -> None:
    st.info("There are no trained runs yet. Make one with this command, then reload the page.")
    st.code("agmodel train lookup-guided", language=None)
    if not paths.read_only():
        st.page_link(
            paths.page("train"), label="Or train one here", icon=":material/model_training:"
        )
    st.stop()


def usual_groups(groups: Sequence[Group]) -> list[Group]:
    """The first unguided, guided and always guided runs; failing those, the first there is.

    A model that has both of the first two goes before others, so that the pair shows guidance.
    """
    unguided, guided = ([g.first.settings.model for g in groups if _role(g) == r] for r in (0, 1))
    paired = next((model for model in unguided if model in guided), None)
    ordered = sorted(groups, key=lambda group: group.first.settings.model != paired)
    firsts = {_role(group): group for group in reversed(ordered)}
    return [firsts[role] for role in range(3) if role in firsts] or [groups[0]]


def chosen_runs(groups: Sequence[Group], usual: Sequence[Group] = ()) -> list[Group]:
    return _named(groups) or list(usual) or usual_groups(groups)


def choose_runs(groups: Sequence[Group], usual: Sequence[Group] = ()) -> list[Group]:
    """In the title row. Until some are chosen, they are the `usual` ones."""
    chosen = [] if choices.RUNS.values == [""] else chosen_runs(groups, usual)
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
    """Whether the oracle is on, and what the page should say about it."""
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
    kinds = [(group_label(g), g.first.settings.model, g.first.settings.supervision) for g in groups]
    found = palettes_of(kinds)
    return [found[label] for label, _, _ in kinds]


def open_on_attention(groups: Sequence[Group], typed: Typed, oracle: bool = False) -> None:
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
    if (wanted := choices.TASK.text) and wanted in datasets:
        return wanted
    if wanted:
        url_state.notice("This link names a task that is not on this machine.")
    return (of_named_runs or datasets)[0]


def _keys() -> list[str]:
    return [key for key in dict.fromkeys(choices.RUNS.values or ()) if key]


def _named(groups: Sequence[Group]) -> list[Group]:
    """Return the groups that the URL names, each once."""
    if len(_keys()) > MOST_RUNS:
        return []
    named: dict[str, Group] = {}
    for key in _keys():
        if group := _called(key, groups):
            named.setdefault(group.name if group.shipped else own_key(group.name), group)
    return list(named.values())


def _called(key: str, groups: Sequence[Group]) -> Group | None:
    return next(filter(None, (group.called(key) for group in groups)), None)


def _explain_missing(groups: Sequence[Group], task: str, weights: bool) -> None:
    if len(_keys()) > MOST_RUNS:
        complain(
            f"This link names {len(_keys()):,} runs, and a page takes at most {MOST_RUNS}. "
            "The usual models are shown in their place."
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


def _role(group: Group) -> int:
    """Its place on a page: unguided, guided, a model that needs guidance, then the rest."""
    settings = group.first.settings
    if settings.kind.needs_guidance:
        return 2
    return {"none": 0, "guided": 1, "gumbel": 3, "oracle": 4}[settings.supervision]


def _order(group: Group) -> tuple[int, bool, bool, int, str]:
    task = list(TASKS).index(group.first.settings.task)
    return task, not group.shipped, not group.is_preset, _role(group), group.name
