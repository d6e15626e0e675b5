"""Which heads matter? Each run's heads, ranked on the page's input or over a split."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from agmodel.analysis import run_heads
from agmodel.analysis.inputs import typed
from agmodel.analysis.labels import counted, model_label, split_label
from agmodel.analysis.samples import shared_splits
from agmodel.charts.export import convert, to_csv
from agmodel.charts.head_grid import chooser, choosing
from agmodel.charts.markup import Html, caption, joined, tag
from agmodel.heads import findings
from agmodel.heads.bars import ranking_chart, ranking_html
from agmodel.runs.catalog import ModelRuns
from agmodel.ui import choices, side_by_side
from agmodel.ui.attention.head_choice import choose
from agmodel.ui.decodings import Decoded
from agmodel.ui.side_by_side import Panel
from agmodel.ui.text import plain

THIS_INPUT = ""
HOW_TO_READ = (
    "The fall is the share of the probability that is lost when that head alone is made uniform; "
    f"under {findings.NOTHING:.0%} counts as nothing, and under {findings.LITTLE:.0%} as little. A "
    "negative fall is a rise, and ×2 a rise to double. Heads that share a job can each be spared, "
    "which their whole layer may show. Edits and the oracle play no part here. Click a head to "
    "see its map."
)


def show(decoded: Mapping[ModelRuns, Decoded], colors: Mapping[ModelRuns, str]) -> str:
    """Draw the rankings, and return the split that they are over, or THIS_INPUT."""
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
    status = st.empty()
    panels = [_panel(model, colors[model], each, split, status) for model, each in decoded.items()]
    status.empty()
    side_by_side.show("head-ranking", panels, caption(HOW_TO_READ), on={"heads": choose})
    return split


def _panel(model: ModelRuns, color: str, decoded: Decoded, split: str, status: Any) -> Panel:
    """Return one run's ranking. Its progress shows in `status` meanwhile."""
    run = model.first
    label = model_label(model)
    progress = partial(_show_progress, status, label, "rows" if split else "trials")
    if split:
        table = run_heads.ranked_over(run, split, progress)
        rows = f"{table.rows[0]:,} of {counted(len(run.task.split(split)), 'rows')}"
        scope = f"{split_label(split)}: means over {rows}"
    else:
        table = run_heads.ranked_on(run, decoded.example, progress, decoded.options.target)
        scope = str(typed(run, decoded.example.source))

    finding = tag("p", findings.finding(table), kind="finding")
    head = joined([finding, caption(scope if split else "")])
    chosen = decoded.steering.heads or run_heads.default(run)
    lists = choosing(model.key, _offer_of_carriers(table), ranking_html(table, chosen))
    body = joined([lists, caption(findings.method_note(table))])
    files = {"csv": partial(to_csv, table), "svg": partial(_picture, table, [label, scope])}
    return Panel(label, color, head, None, ["heads", scope], body, files)


def _offer_of_carriers(table: pd.DataFrame) -> Html:
    """Return a button that chooses the heads that carry a copied token, if there are any."""
    carriers = findings.carriers(table)
    if not carriers:
        return Html()
    label = f"Choose the {counted(len(carriers), 'heads')} that carry it"
    return chooser(carriers, (), label, kind="carriers")


def _show_progress(status: Any, label: str, unit: str, done: int, total: int) -> None:
    text = f"{label}: making each head uniform in turn, {done} of {counted(total, unit)} done"
    status.progress(done / total, plain(text))


def _picture(table: pd.DataFrame, captions: list[str]) -> bytes:
    return convert(ranking_chart(table, captions), "svg")
