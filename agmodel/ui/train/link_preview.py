"""The links of the chosen data on the Train page: a table of them, and a few rows as maps."""

from collections.abc import Callable
from typing import NamedTuple

import pandas as pd
import streamlit as st

from agmodel.charts.heatmap import Heatmap
from agmodel.data.example import Example
from agmodel.errors import InputError
from agmodel.guidance.summary import OutputLinks, link_summary
from agmodel.runs.record import DataRecord
from agmodel.tasks.base import Task
from agmodel.training.preparation import guide_task
from agmodel.ui import side_by_side
from agmodel.ui.fields import GUIDANCE
from agmodel.ui.text import complain

SHOWN_ROWS = 3
LEARNED = "train-learned-links"  # in the session's state, by the digest of their training rows


class LinkSample(NamedTuple):
    """Enough of the training rows' links to judge them by."""

    summary: list[OutputLinks]
    rows: list[Example]


def sample(task: Task) -> LinkSample | None:
    """Return a sample of the task's links, or None if no training row has any."""
    guided_rows = [row for row in task.split("train") if row.guidance]
    if not guided_rows:
        return None
    return LinkSample(link_summary(guided_rows), task.subset("train", SHOWN_ROWS))


def offer_learning(data: DataRecord, read_task: Callable[[], Task]) -> LinkSample | None:
    """Return the links that training would learn, once a button has asked for them."""
    learned = st.session_state.setdefault(LEARNED, {})
    digest = data.pair_digests["train"]
    place = st.empty()
    if digest not in learned and place.button("Show the links that training will learn"):

        def report(done: int, total: int) -> None:
            place.progress(done / total, "Learning the links")

        report(0, 1)
        task = read_task()
        try:
            guided_task, _ = guide_task(task.settings, task, report)
            learned[digest] = sample(guided_task)
        except InputError as error:
            complain(error)
        place.empty()
    return learned.get(digest)


def show(links: LinkSample, guidance_source: str) -> None:
    """Show what the commonest outputs link to, and the maps of a few rows."""
    inferred = guidance_source != "given"
    if inferred:
        how = GUIDANCE[guidance_source].lower()
        st.markdown(f"**Inferred links of the commonest outputs, and of a few rows:** {how}")
    else:
        st.markdown("**The links of the commonest outputs, and of a few rows**")
    table = pd.DataFrame(links.summary, columns=["Output", "Uses", "Links to"])
    side_by_side.show_table("link-summary", table)

    panels = []
    for number, row in enumerate(links.rows, 1):
        heatmap = Heatmap.of_guidance(*row, inferred=inferred)
        panels.append(side_by_side.Panel(f"Row {number}", heatmap=heatmap))
    side_by_side.show("guidance", panels)
