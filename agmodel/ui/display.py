"""Showing a chart with its downloads. Files are made only when asked for."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa
import streamlit as st

from agmodel.charts import export
from agmodel.charts.heatmap import CLICK, attention_table, close_up, heatmap, whole
from agmodel.charts.style import LOOKS
from agmodel.trace import Trace
from agmodel.ui.text import plain

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

LEGEND = (
    "Each row is a step: what it wrote, and where it looked. Outlines show where it should look."
)
PICTURES = {"svg": export.to_svg, "png": export.to_png, "pdf": export.to_pdf}
DOWNLOAD_LOOK: dict[str, Any] = {"type": "tertiary", "icon": ":material/download:"}


def is_dark() -> bool:
    return st.context.theme.type == "dark"


def show_figure(figure: "Figure", data: pd.DataFrame, name: str, **events: Any) -> None:
    """The chart's own toolbar saves it as SVG."""
    config = {
        "displayModeBar": True,
        "displaylogo": False,
        "modeBarButtons": [["toImage", "resetScale2d"]],
        "toImageButtonOptions": {"format": "svg", "filename": name},
    }
    st.plotly_chart(figure, config=config, key=name, **events)
    offer_csv(data, name)


def offer_csv(data: pd.DataFrame, name: str) -> None:
    _download("CSV", name, "csv", partial(export.to_csv, data))


def show_chart(
    draw: Callable[[bool], export.Spec],
    data: Callable[[], pd.DataFrame],
    name: str,
    **events: Any,
) -> None:
    """`draw` takes whether the theme is dark. Saved pictures are always light."""
    spec = draw(is_dark())
    spec["autosize"] = {"type": "fit-x", "contains": "padding"}  # the height is that of the cells
    spec["padding"] = {"right": 8, "bottom": 4}  # room for the last label, when it is turned
    st.vega_lite_chart(pa.Table.from_pylist(spec.pop("data")["values"]), spec, **events)
    menu = st.popover("Download", key=f"{name}-files", on_change="rerun", **DOWNLOAD_LOOK)
    if menu.open:  # every element that a page holds slows every click on it
        with menu:
            _download("CSV", name, "csv", lambda: export.to_csv(data()))
            for suffix, convert in PICTURES.items():
                _download(suffix.upper(), name, suffix, partial(lambda c: c(draw(False)), convert))


def show_heatmap(
    trace: Trace,
    name: str,
    color: str = LOOKS["guided"].color,
    on_click: Callable[[int, int], None] | None = None,
    **options: Any,
) -> None:
    events: dict[str, Any] = {}
    if on_click:

        def clicked() -> None:
            for cell in st.session_state[name]["selection"][CLICK]:
                st.session_state["turn"] += 1
                on_click(int(cell["step"]), int(cell["position"]))

        options["turn"] = st.session_state.setdefault("turn", 0)
        events = {"key": name, "on_select": clicked}
    draw = partial(heatmap, trace, color, **options)
    show_chart(draw, partial(attention_table, trace), name, **events)


def show_whole_trace(trace: Trace, name: str, focus: int | None = None, **options: Any) -> None:
    """A map too large for its tokens gets a close-up first, by default of its first error."""
    if whole(trace).is_large:
        focus = (trace.first_error or 0) if focus is None else focus
        near: dict[str, Any] = options | {"window": close_up(trace, focus), "row_height": 22}
        show_heatmap(trace, f"{name}-close-up", **near)
        st.caption(f"Above, around step {focus}. Below, the whole map.")
    show_heatmap(trace, name, **options)


def outcome_badges(trace: Trace) -> str:
    """Right or wrong, and how, as Markdown."""
    step = trace.first_error
    if trace.correct is None:
        return ":gray-badge[The answer is not known]" + " :orange-badge[Never stops]" * trace.capped
    if step is None:
        return ":green-badge[:material/check: Right]"
    how = f"Wrong at step {step}"
    if step == len(trace.answer or ()):
        how = "Does not stop in time"
    elif step == len(trace.output):
        how = f"Stops too soon, at step {step}"
    return f":red-badge[:material/close: {how}]" + " :orange-badge[Cut off]" * trace.capped


def show_rules(rules: dict[str, dict[str, str]], marked: tuple[str, str] | None = None) -> None:
    """A task's table, with one cell marked."""
    if marked:
        column, row = marked
        rules = {column: {k: f"▶ {v}" if k == row else v for k, v in rules.get(column, {}).items()}}
    table = pd.DataFrame(rules).rename_axis("Input").reset_index()
    st.dataframe(table, hide_index=True, row_height=26, height=min(38 + 26 * len(table), 300))


def side_by_side(count: int, most: int = 3, border: bool = False) -> Sequence[Any]:
    """A place for each of `count` panels, in rows of equal columns."""
    width = min(max(count, 2), most)
    gap: Any = "small" if border else "medium"
    rows = (st.columns(width, gap=gap, border=border) for _ in range(0, count, width))
    return [cell for row in rows for cell in row][:count]


def note(text: str) -> None:
    if text:
        st.caption(plain(text))


def _download(label: str, name: str, suffix: str, make: Callable[[], str | bytes]) -> None:
    file = f"{name}.{suffix}"
    st.download_button(label, make, file, key=file, on_click="ignore", **DOWNLOAD_LOOK)
