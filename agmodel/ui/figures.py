"""Showing a chart with its downloads. Files are made only when asked for."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd
import streamlit as st

from agmodel.charts import export
from agmodel.charts.heatmap import CLICK, attention_table, heatmap
from agmodel.charts.style import LOOKS
from agmodel.trace import Trace
from agmodel.ui.text import plain

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

LEGEND = (
    "Each row is a step: what it wrote, and where it looked. Outlines show where it should look."
)
PICTURES: dict[str, tuple[Callable[[Any], str | bytes], str]] = {
    "svg": (export.to_svg, "image/svg+xml"),
    "png": (export.to_png, "image/png"),
    "pdf": (export.to_pdf, "application/pdf"),
}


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
    with st.container(horizontal=True, horizontal_alignment="right"):
        _download(name, "csv", partial(export.to_csv, data), "text/csv")


def show_chart(
    draw: Callable[[bool], export.Spec],
    data: Callable[[], pd.DataFrame],
    name: str,
    **events: Any,
) -> None:
    """`draw` takes whether the theme is dark. Saved pictures are always light."""
    spec = draw(is_dark())
    spec["autosize"] = {"type": "fit-x", "contains": "padding"}  # the height is that of the cells
    st.vega_lite_chart(spec=spec, width="stretch", **events)
    with st.container(horizontal=True, horizontal_alignment="right"):
        _download(name, "csv", lambda: export.to_csv(data()), "text/csv")
        for suffix, (convert, mime) in PICTURES.items():
            _download(name, suffix, partial(lambda made: made(draw(False)), convert), mime)


def show_heatmap(
    trace: Trace,
    name: str,
    color: str = LOOKS["guided"].color,
    on_click: Callable[[int, int], None] | None = None,
    **options: Any,
) -> None:
    events: dict[str, Any] = {}
    if on_click:
        # A new key after each click forgets the selection, so that a cell can be clicked again.
        key = f"{name}-{st.session_state.get('clicks', 0)}"

        def clicked() -> None:
            st.session_state["clicks"] = st.session_state.get("clicks", 0) + 1
            for cell in st.session_state[key]["selection"][CLICK]:
                on_click(int(cell["step"]), int(cell["position"]))

        events = {"key": key, "on_select": clicked}
    draw = partial(heatmap, trace, color, clickable=bool(on_click), **options)
    show_chart(draw, partial(attention_table, trace), name, **events)


def show_outcome(trace: Trace) -> None:
    """Right or wrong, and how."""
    step = trace.first_error
    if trace.correct is None:
        st.markdown(
            ":gray-badge[The answer is not known]" + " :orange-badge[Never stops]" * trace.capped
        )
    elif step is None:
        st.markdown(":green-badge[:material/check: Right]")
    else:
        how = f"Wrong at step {step}"
        if step == len(trace.answer or ()):
            how = "Does not stop in time"
        elif step == len(trace.output):
            how = f"Stops too soon, at step {step}"
        st.markdown(
            f":red-badge[:material/close: {how}]" + " :orange-badge[Cut off]" * trace.capped
        )


def show_rules(rules: dict[str, dict[str, str]], marked: tuple[str, str] | None = None) -> None:
    """A task's table, with one cell marked."""
    if marked:
        column, row = marked
        rules = {column: {k: f"▶ {v}" if k == row else v for k, v in rules.get(column, {}).items()}}
    table = pd.DataFrame(rules).rename_axis("Input").reset_index()
    st.dataframe(table, hide_index=True, row_height=26, height=min(38 + 26 * len(table), 300))


def side_by_side(count: int, most: int = 3) -> Sequence[Any]:
    """A place for each of `count` panels, in rows of equal columns."""
    width = min(max(count, 2), most)
    return [cell for _ in range(0, count, width) for cell in st.columns(width, gap="medium")][
        :count
    ]


def note(text: str) -> None:
    if text:
        st.caption(plain(text))


def _download(name: str, suffix: str, make: Callable[[], str | bytes], mime: str) -> None:
    st.download_button(
        suffix.upper(),
        make,
        f"{name}.{suffix}",
        mime,
        key=f"{name}.{suffix}",
        on_click="ignore",
        type="tertiary",
        size="small",
        icon=":material/download:",
    )
