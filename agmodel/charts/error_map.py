"""Where inputs of each length first go wrong."""

from functools import lru_cache

import altair as alt
import pandas as pd

from agmodel.charts.export import Spec


def error_map(errors: pd.DataFrame, lengths: list[int], unit: str, color: str) -> Spec:
    """The share of inputs of each length that first go wrong at each step."""
    return _frame(tuple(lengths), unit, color) | {"data": {"values": errors.to_dict("records")}}


@lru_cache(maxsize=64)
def _frame(lengths: tuple[int, ...], unit: str, color: str) -> Spec:
    chart = (
        alt.Chart(alt.NamedData("errors"), width=420, height=220)
        .mark_rect(color=color)
        .encode(
            alt.X(
                "length:O",
                title=unit.capitalize(),
                scale={"domain": list(lengths)},
                axis={"labelAngle": 0},
            ),
            alt.Y("step:O", title="Step of the first error", axis={"labelOverlap": True}),
            alt.Opacity(
                "share:Q",
                title="Inputs",
                scale={"domain": [0, 1], "range": [0.12, 1]},
                legend={"format": "%"},
            ),
            tooltip=["length:O", "step:O", alt.Tooltip("share:Q", format=".0%")],
        )
    )
    return chart.to_dict(validate=False)
