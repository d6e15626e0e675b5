"""The controls that pages share: the task, the runs and the oracle."""

from collections.abc import Sequence

import streamlit as st

from agmodel import places
from agmodel.analysis.labels import dataset_label, group_label
from agmodel.charts.style import looks_of
from agmodel.runs.catalog import Catalog, Group
from agmodel.tasks import TASKS
from agmodel.ui.scene import bound, current
from agmodel.ui.text import plain


def catalog() -> Catalog:
    return st.session_state["catalog"]


def header(title: str, weights: bool = False) -> list[Group]:
    """The title with the choice of task. Returns that task's runs, or stops the page if none."""
    groups = [g for g in catalog().groups if not g.is_grid and g.first.has_begun]
    groups.sort(key=_order)
    row = st.container(horizontal=True, vertical_alignment="center")
    row.title(title, anchor=False)
    if not groups:
        no_runs()
    labels = {group.dataset: dataset_label(group) for group in groups}
    scene = current()
    named = [group.dataset for group in _named(groups, scene.runs or ())]
    # A link may name only the task of runs whose data settings set them apart from it.
    wanted = next((name for name in named if name.startswith(f"{scene.task}-")), scene.task)
    wanted = scene.task if scene.task in named else wanted
    task = wanted if wanted in labels else next(iter(named or labels))
    row.selectbox(
        "Task",
        list(labels),
        format_func=labels.__getitem__,
        label_visibility="collapsed",
        width=300,
        **bound("task", task),
    )
    if wanted not in (None, task) or len(named) < len(set(scene.runs or ())):
        st.warning("This link names a task or a run that is not on this machine.")
    usable = [g for g in groups if g.dataset == task and (g.first.has_weights or not weights)]
    if not usable:
        st.info("The runs on this task keep scores but no weights, so they cannot decode.")
        st.stop()
    return usable


def no_runs() -> None:
    st.info("There are no trained runs yet. Make one with this command, then reload the page.")
    st.code("agmodel train lookup-guided", language=None)
    if not places.read_only():
        st.page_link(
            places.page("train"), label="Or train one here", icon=":material/model_training:"
        )
    st.stop()


def story_groups(groups: Sequence[Group]) -> list[Group]:
    """The first unguided, guided and always guided runs; failing those, the first there is."""
    firsts = {_role(group): group for group in reversed(groups)}
    return [firsts[role] for role in range(3) if role in firsts] or [groups[0]]


def chosen_runs(groups: Sequence[Group]) -> list[Group]:
    return _named(groups, current().runs or ()) or story_groups(groups)


def choose_runs(groups: Sequence[Group]) -> list[Group]:
    chosen = chosen_runs(groups)
    labels = {group.key: group_label(group) for group in [*groups, *chosen]}
    emptied = current().runs == []
    keys = [] if emptied else [group.key for group in chosen]
    st.multiselect("Models", list(labels), format_func=labels.__getitem__, **bound("runs", keys))
    return [] if emptied else chosen


def require(groups: Sequence[Group]) -> None:
    if not groups:
        st.info("Choose one or more models.")
        st.stop()


def oracle_toggle(groups: Sequence[Group], has_guidance: bool) -> tuple[bool, str]:
    """Whether the oracle is on, and what the page should say about it."""
    locked = bool(groups) and all(group.first.needs_oracle for group in groups)
    on = has_guidance and (locked or current().oracle)
    reason = "The oracle replaces attention by the guidance. That also gives away when to stop."
    if not has_guidance:
        reason = "The oracle is off: there is no guidance for it to follow here."
    elif locked:
        reason = f"Locked on: an oracle-trained model has no attention of its own. {reason}"
    st.toggle("Oracle", disabled=locked or not has_guidance, help=reason, **bound("oracle", on))
    return on, reason if on or not has_guidance else ""


def colors_of(groups: Sequence[Group]) -> list[str]:
    looks = looks_of((g.key, g.first.settings.model, g.first.settings.supervision) for g in groups)
    return [look.color for look in looks.values()]


def run_heading(group: Group, color: str, below: str = "") -> None:
    heading = f'#### :color[●]{{foreground="{color}"}} {plain(group_label(group))}'
    st.markdown(f"{heading}\n{below}", anchors=False)


def open_on_attention(groups: Sequence[Group], text: str, oracle: bool = False) -> None:
    scene = current()
    scene.change("input", text)
    scene.task, scene.runs = groups[0].dataset, [group.key for group in groups]
    scene.oracle, scene.control = oracle, None
    st.switch_page(places.page("attention"))


def _named(groups: Sequence[Group], keys: Sequence[str]) -> list[Group]:
    return [found for key in dict.fromkeys(keys) for g in groups if (found := g.called(key))]


def _role(group: Group) -> int:
    """Its place in the story: unguided, guided, a model that needs guidance, then the rest."""
    settings = group.first.settings
    if settings.kind.needs_guidance:
        return 2
    return {"none": 0, "guided": 1, "gumbel": 3, "oracle": 4}[settings.supervision]


def _order(group: Group) -> tuple[int, bool, bool, int, str]:
    task = list(TASKS).index(group.first.settings.task)
    return task, not group.shipped, not group.is_preset, _role(group), group.name
