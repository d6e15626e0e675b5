"""Panels in a row. They share one pair of axes, which Plotly draws far faster than subplots."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from agmodel.charts.plotly_base import Part, as_text, wrapping

INSET = 0.07  # on each side of a panel, as a share of its width
LEAST_WIDTH = 130  # of a panel, in pixels
TICK_ROOM = 0.02  # between labels, as a share of the chart's width


@dataclass(frozen=True)
class Panels:
    """Panel n lies between n and n + 1 on the x axis."""

    titles: Sequence[str]
    x_title: str
    span: tuple[float, float]
    ticks: dict[float, str]
    logarithmic: bool = False
    inferred: Collection[str] = ()  # the titles of panels that are scored against inferred links

    def place(self, panel: int, x: float) -> float:
        low, high, at = (math.log(n) if self.logarithmic else n for n in (*self.span, x))
        share = (at - low) / (high - low) if high > low else 0.5
        return round(panel + INSET + share * (1 - 2 * INSET), 5)

    def in_each(self, x: float) -> Iterator[float]:
        return (self.place(panel, x) for panel in range(len(self.titles)))

    def layout(self) -> Part:
        count = len(self.titles)
        ticks = [(at, self.ticks[x]) for x in self._labelled() for at in self.in_each(x)]
        borders = {"tickvals": list(range(1, count)), "showgrid": True, "gridwidth": 2}
        above = {"y": 1, "yref": "paper", "yanchor": "bottom", "showarrow": False}
        return wrapping(count, 0, LEAST_WIDTH) | {
            "xaxis": {
                "title": {"text": as_text(self.x_title)},
                "range": [0, count],
                "tickvals": [at for at, _ in sorted(ticks)],
                "ticktext": [text for _, text in sorted(ticks)],
                "tickangle": 0,
                "ticklabeloverflow": "allow",
                "automargin": False,
                "minor": borders | {"gridcolor": "rgba(128,128,128,0.4)"},
            },
            "annotations": [
                above | {"x": panel + 0.5, "text": self._heading(title), "font": {"size": 13}}
                for panel, title in enumerate(self.titles)
            ],
        }

    def shade(self, low: float, high: float, color: str) -> Part:
        """A stripe through every panel; with `low` equal to `high`, a line."""
        sides = zip(self.in_each(low), self.in_each(high), strict=True)
        return {
            "type": "path",
            "path": "".join(f"M{a},0L{a},1L{b},1L{b},0Z" for a, b in sides),
            "yref": "paper",
            "layer": "below",
            "fillcolor": color,
            "line": {"color": color, "width": 1.5 * (low == high)},
        }

    def _heading(self, title: str) -> str:
        return as_text(title) + ("<br>(inferred links)" if title in self.inferred else "")

    def _labelled(self) -> list[float]:
        """The ticks whose labels do not run into the one before."""
        room = TICK_ROOM * len(self.titles)
        kept: list[float] = []
        for x in sorted(self.ticks):
            if not kept or self.place(0, x) - self.place(0, kept[-1]) > room:
                kept.append(x)
        return kept
