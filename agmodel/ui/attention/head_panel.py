"""Which heads matter? Each run's heads, ranked on the page's input or over a split."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import streamlit as st

from agmodel.analysis.inputs import typed
from agmodel.analysis.labels import counted, group_label, split_label
from agmodel.analysis.samples import shared_splits
from agmodel.charts.export import convert, to_csv
from agmodel.charts.head_grid import chooser, choosing
from agmodel.charts.markup import Html, caption, joined, tag
from agmodel.heads import findings
from agmodel.heads.bars import ranking_chart, ranking_html
from agmodel.runs.catalog import Group
from agmodel.ui import choices, side_by_side
from agmodel.ui.attention.head_choice import choose
from agmodel.ui.decodings import Decoded
from agmodel.ui.side_by_side import Panel
from agmodel.ui.text import plain

THIS_INPUT = ""
READING = (
    "The fall is the share of the probability that is lost when that head alone is made uniform; "
    f"under {findings.NOTHING:.0%} counts as nothing, and under {findings.LITTLE:.0%} as little. A "
    "negative fall is a rise, and ×2 a rise to double. Heads that share a job can each be spared, "
    "which their whole layer may show. Edits and the oracle play no part here. Click a head to "
    "see it above."
)


def show(decoded: Mapping[Group, Decoded], colors: Mapping[Group, str]) -> str:
    """Returns the split that it ranks over, or THIS_INPUT."""
    splits = shared_splits(decoded)
    split = choices.RANKED_OVER.among(splits, THIS_INPUT, "Rank over")
    if splits:
        st.selectbox(
            "Rank over",
            [THIS_INPUT, *splits],
            format_func=lambda split: split_label(split) or "This input",
            width=260,
            **choices.RANKED_OVER.bound(split, unset=THIS_INPUT),
        )
    status, panels = st.empty(), []
    for group, (example, steering, options, *_) in decoded.items():
        run, label = group.first, group_label(group)
        if split:
            table = findings.ranked_over(run, split, partial(_show_progress, status, label, "rows"))
            rows = f"{table.rows[0]:,} of {counted(len(run.task.split(split)), 'rows')}"
            scope = f"{split_label(split)}: means over {rows}"
        else:
            progress = partial(_show_progress, status, label, "trials")
            table = findings.ranked_on(run, example, progress, options.target)
            scope = str(typed(run, example.source))
        head = [tag("p", findings.finding(table), kind="finding"), caption(scope if split else "")]
        chosen, offer = steering.heads or findings.usual(run), Html()
        if carriers := findings.carriers(table):
            offer = chooser(
                carriers, (), f"Choose the {counted(len(carriers), 'heads')} that carry it"
            )
        lists = choosing(group.key, offer, ranking_html(table, chosen))
        body = joined([lists, caption(findings.reading(table))])
        svg = partial(_picture, table, [label, scope])
        files = {"csv": partial(to_csv, table), "svg": svg}
        captions = ["heads", scope]
        panels.append(Panel(label, colors[group], joined(head), None, captions, body, files))
    status.empty()
    side_by_side.show("head-ranking", panels, caption(READING), on={"heads": choose})
    return split


def _show_progress(status: Any, label: str, unit: str, done: int, total: int) -> None:
    text = f"{label}: making each head uniform in turn, {done} of {counted(total, unit)} done"
    status.progress(done / total, plain(text))


def _picture(table: Any, captions: list[str]) -> bytes:
    return convert(ranking_chart(table, captions), "svg")
