"""How long a model's outputs are, against how long they should be."""

import pandas as pd
import plotly.graph_objects as go

from agmodel.charts.plotly_base import MARGIN, Part, figure

LARGEST_DOT = 20  # pixels across
GUIDE = {"color": "gray", "width": 1.5}


def length_counts(diagnosis: pd.DataFrame) -> pd.DataFrame:
    """Count the examples at each pair of answer length and output length."""
    return diagnosis.groupby(["answer_length", "output_length"]).size().reset_index(name="examples")


def output_lengths(counts: pd.DataFrame, color: str, longest_trained: int | None) -> go.Figure:
    """Draw a dot for each pair of lengths, whose area is its number of examples.

    Right lengths lie on the diagonal. A model that stops where training stopped stays below the
    line at `longest_trained`.
    """
    dots = {
        "type": "scatter",
        "mode": "markers",
        "x": counts.answer_length.tolist(),
        "y": counts.output_length.tolist(),
        "customdata": counts.examples.tolist(),
        "marker": {
            "color": color,
            "size": (LARGEST_DOT * (counts.examples / counts.examples.max()) ** 0.5).tolist(),
            "sizemin": 1.5,
            "line": {"width": 0},
        },
        "hovertemplate": "%{customdata} with %{y} tokens in place of %{x}<extra></extra>",
    }
    shortest = max(int(counts.answer_length.min()) - 2, 0)
    longest = int(counts.answer_length.max()) + 1
    diagonal = {"x0": shortest, "y0": shortest, "x1": longest, "y1": longest}
    shapes = [_guide(diagonal, "Right length", "solid")]
    if longest_trained is not None:
        level = {"x0": shortest, "x1": longest, "y0": longest_trained, "y1": longest_trained}
        shapes.append(_guide(level, "Training's longest answer", "dash"))
    layout = {
        "xaxis": {"title": {"text": "Tokens in the answer"}, "range": [shortest, longest]},
        "yaxis": {"title": {"text": "Tokens in the output"}},
        "shapes": shapes,
    }
    return figure([dots], layout | {"showlegend": False, "margin": MARGIN | {"t": 24}})


def _guide(ends: Part, text: str, dash: str) -> Part:
    label = {"text": text, "textposition": "end", "xanchor": "right", "yanchor": "bottom"}
    return ends | {"type": "line", "layer": "below", "line": GUIDE | {"dash": dash}, "label": label}
