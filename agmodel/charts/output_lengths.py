"""How long a model's outputs are, against how long they should be."""

from collections.abc import Mapping

import pandas as pd
import plotly.graph_objects as go

from agmodel.charts.plotly_base import MARGIN, Part, figure

LARGEST_DOT, SMALLEST_ARROW = 20, 9  # pixels across
HEADROOM = 1.2  # the y axis ends at this times the longest answer
TOOLTIP = "%{customdata[0]} with %{customdata[1]} tokens in place of %{x}<extra></extra>"
GUIDE = {"color": "gray", "width": 1.5}


def length_counts(diagnosis: pd.DataFrame) -> pd.DataFrame:
    """Count the examples at each pair of answer length and output length."""
    return diagnosis.groupby(["answer_length", "output_length"]).size().reset_index(name="examples")


def output_lengths(counts: pd.DataFrame, color: str, limits: Mapping[str, int]) -> go.Figure:
    """Draw a dot for each pair of lengths, whose area is its number of examples.

    Right lengths lie on the diagonal. A model that stops where training stopped stays below the
    lines at the `limits`, which are given by their labels. An output that runs on far past every
    answer is drawn as an arrow at the top, or it would squeeze the rest.
    """
    shortest = max(int(counts.answer_length.min()) - 2, 0)
    longest = int(counts.answer_length.max()) + 1
    ceiling = round(HEADROOM * max([longest, *limits.values()]))
    runs_on = counts.output_length > ceiling
    sizes = LARGEST_DOT * (counts.examples / counts.examples.max()) ** 0.5
    dots = {
        "type": "scatter",
        "mode": "markers",
        "x": counts.answer_length.tolist(),
        "y": counts.output_length.clip(upper=ceiling).tolist(),
        "customdata": counts[["examples", "output_length"]].to_numpy().tolist(),
        "marker": {
            "color": color,
            "size": sizes.mask(runs_on, sizes.clip(lower=SMALLEST_ARROW)).tolist(),
            "symbol": runs_on.map({True: "triangle-up", False: "circle"}).tolist(),
            "sizemin": 1.5,
            "line": {"width": 0},
        },
        "hovertemplate": TOOLTIP,
    }
    diagonal = {"x0": shortest, "y0": shortest, "x1": longest, "y1": longest}
    shapes = [_guide(diagonal, "Right length", "solid", "end")]
    for label, length in limits.items():
        level = {"x0": shortest, "x1": longest, "y0": length, "y1": length}
        shapes.append(_guide(level, label, "dash", "start"))
    layout = {
        "xaxis": {"title": {"text": "Tokens in the answer"}, "range": [shortest, longest]},
        "yaxis": {"title": {"text": "Tokens in the output"}},
        "shapes": shapes,
    }
    return figure([dots], layout | {"showlegend": False, "margin": MARGIN | {"t": 24}})


def _guide(ends: Part, text: str, dash: str, labelled_at: str) -> Part:
    """Return a grey line with a text over its "start" or its "end"."""
    side = "left" if labelled_at == "start" else "right"
    label = {"text": text, "textposition": labelled_at, "xanchor": side, "yanchor": "bottom"}
    return ends | {"type": "line", "layer": "below", "line": GUIDE | {"dash": dash}, "label": label}
