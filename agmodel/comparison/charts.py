"""A dot and a 95% interval for each model. Tables have the columns run, model and supervision."""

from itertools import cycle, islice

import altair as alt
import pandas as pd

from agmodel.charts.export import Spec
from agmodel.charts.style import palettes_of

ROW_HEIGHT = 44
SUMMARY_STEP = 11  # between the models within one data set or group
SHAPES = "square", "circle", "diamond", "triangle-up", "cross", "triangle-down"


def accuracy_chart(table: pd.DataFrame, seeds: pd.DataFrame) -> Spec:
    """Return a chart of each model's accuracy, with its seeds as small rings beneath."""
    axis = alt.Axis(
        format=".1~%",
        tickCount=6,
        title=["Sequence accuracy, with its 95% interval.", "Each ring is one seed."],
    )
    scale = alt.Scale(zero=False, padding=12, nice=False)  # rounding it could reach 110%
    x = alt.X(field="value", type="quantitative", axis=axis, scale=scale)
    rings = alt.Chart().mark_point(size=36, yOffset=12, opacity=1).encode(x)
    points = table.assign(value=table.sequence_accuracy)
    singles = seeds.assign(value=seeds.sequence_accuracy)[["run", "seed", "value"]]
    return _interval_chart(points, x, rings.transform_filter("isValid(datum.seed)"), singles)


def difference_chart(table: pd.DataFrame) -> Spec:
    """Return a chart of each model's difference from the baseline, with a line at zero."""
    title = ["Points over the baseline,", "with the 95% interval"]
    x = alt.X(
        field="value",
        type="quantitative",
        axis=alt.Axis(
            format="+.2~f", labelExpr="datum.value ? datum.label : '0'", tickCount=6, title=title
        ),
        scale=alt.Scale(padding=12),
    )
    points = table.assign(
        value=100 * table.difference,
        low=100 * table.difference_low,
        high=100 * table.difference_high,
    )
    line = alt.Chart().mark_tick(opacity=1).encode(x=alt.datum(0))
    return _interval_chart(points, x, line.encode(color=alt.value("gray")), pd.DataFrame())


def summary_chart(scores: pd.DataFrame) -> Spec:
    """Return a chart of a summary's scores: the models side by side on each data set or group."""
    kinds = dict(zip(scores.label, scores.kind, strict=True))
    palettes = palettes_of((label, *kind) for label, kind in kinds.items())
    labels = list(kinds)
    colors = [palettes[label].color for label in labels]
    shapes = list(islice(cycle(SHAPES), len(labels)))

    title = "Sequence accuracy, with its 95% interval"
    x = alt.X("sequence_accuracy:Q", title=title).axis(format=".0%", tickCount=5)
    legend = alt.Legend(title=None, orient="top", direction="vertical", labelLimit=0)
    rows = alt.Chart().encode(
        y=alt.Y("part:N", sort=None, title=None).scale(paddingInner=0, paddingOuter=0),
        yOffset=alt.YOffset("label:N", sort=labels).scale(paddingOuter=0.75),
        color=alt.Color("label:N", legend=legend).scale(domain=labels, range=colors),
    )
    intervals = rows.mark_rule(strokeWidth=2).encode(x=alt.X("low:Q", title=title), x2="high:Q")
    shape = alt.Shape("label:N", legend=legend).scale(domain=labels, range=shapes)
    dots = rows.mark_point(filled=True, size=70, opacity=1).encode(x.scale(domain=[0, 1]), shape)
    chart = alt.layer(dots, intervals, width=360, height=alt.Step(SUMMARY_STEP))
    spec = chart.properties(data=alt.NamedData("rows")).to_dict(validate=False)
    values = scores[["part", "label", "sequence_accuracy", "low", "high"]].to_dict("records")
    between_rows = {"grid": True, "tickBand": "extent", "labelLimit": 0, "labelFontSize": 12}
    return spec | {"data": {"values": values}, "config": {"axisY": between_rows}}


def for_a_page(chart: Spec, font: int, rows: int) -> Spec:
    """Return the chart as wide as its place, and tall enough for a few rows to fill the screen."""
    sizes = {"labelFontSize": font, "titleFontSize": font}
    label_width = (11 if font < 15 else 17) * font
    config = {
        "axis": sizes,
        "axisY": {"labelLimit": label_width, "labelFlush": False},
        "axisX": {"labelOverlap": True},
    }
    step = max(ROW_HEIGHT, font * min(14 / rows, 7))
    fitted = {"autosize": {"type": "fit-x", "contains": "padding"}, "height": {"step": step}}
    return chart | fitted | {"config": config | {"tick": {"bandSize": step}}, "title": ""}


def _interval_chart(points: pd.DataFrame, x: alt.X, more: alt.Chart, rows: pd.DataFrame) -> Spec:
    """Return a chart with a dot and an interval for each row of `points`.

    `more` is a further layer, drawn beneath them, and `rows` is extra data for that layer.
    """
    palettes = palettes_of(zip(points.run, points.model, points.supervision, strict=True))
    mean = alt.Chart().transform_filter("!isValid(datum.seed)")
    bars = mean.mark_rule(strokeWidth=3).encode(x.copy().field("low"), x2="high:Q")
    dots = mean.mark_point(filled=True, size=150, opacity=1).encode(x)
    y = alt.Y("run:N", sort=None, title=None)
    color = alt.Color("color:N", scale=None)
    values = points[["run", "value", "low", "high"]].to_dict("records") + rows.to_dict("records")
    values = [row | {"color": palettes[row["run"]].color} for row in values]
    chart = alt.layer(more, bars, dots, width=420, height=alt.Step(ROW_HEIGHT))
    spec = chart.properties(data=alt.NamedData("rows")).to_dict(validate=False)
    return spec | {
        "data": {"values": values},
        "encoding": {"y": y.to_dict(), "color": color.to_dict()},
        # Labels are never cut: Vega may cut through a character, and the export then fails.
        "config": {
            "axisY": {"labelLimit": 0, "labelFontSize": 13},
            "tick": {"bandSize": ROW_HEIGHT},
        },
        "title": {"text": str(points.split.iloc[0]), "anchor": "start"},
    }
