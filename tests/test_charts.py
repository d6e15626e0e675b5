import csv
import io
from xml.etree import ElementTree

import pandas as pd
import plotly.graph_objects as go

from agmodel.analysis.tables import recorded_lengths
from agmodel.charts import curves, export
from agmodel.charts.bars import score_bars
from agmodel.charts.heatmap import attention_table, close_up, heatmap
from agmodel.runs.catalog import read_catalog
from agmodel.trace import Trace

TOKENS = ["011", "t1", "t1", "**b**", "<i>", "![x](y)", "=SUM(A1)", "'\"\\", "猫", "é"]
TRACE = Trace([*TOKENS, "<end>"], ["=SUM(A1)"], [[1 / 11] * 11] * 2, answer=["<i>"])


def texts(svg):
    return [node.text for node in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def test_every_token_is_drawn_as_itself_in_its_own_column():
    assert texts(export.to_svg(heatmap(TRACE))) == [*TRACE.source, "=SUM(A1) ≠ <i>", "<stop>"]


def test_pictures_and_notebooks():
    assert export.to_png(heatmap(TRACE)).startswith(b"\x89PNG")
    assert export.to_pdf(heatmap(TRACE)).startswith(b"%PDF")
    assert "猫" in texts(TRACE._repr_mimebundle_()["image/svg+xml"])


def test_a_csv_holds_every_cell_and_no_formula():
    content = export.to_csv(attention_table(TRACE)).decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(content)))
    assert len(rows) == 22
    assert [row["token"] for row in rows[:10]] == [t.replace("=", "'=") for t in TOKENS]
    assert not any(cell.startswith("=") for row in rows for cell in row.values())


def test_a_long_trace_has_a_light_map_and_a_readable_close_up(two_part):
    trace = two_part.predict("011" + " t1 t2" * 250)
    assert trace.correct
    assert len(heatmap(trace)["data"]["values"]) < 5000
    labels = texts(export.to_svg(heatmap(trace, window=close_up(trace, 100))))
    assert labels == trace.source[93:107] + trace.output[93:107]


def test_curves_show_the_mean_and_range_and_no_markup():
    rows = [
        ("<b>x</b>", "seq2seq", "guided", seed, "<i>", 5, score)
        for seed, score in (("a", 0.2), ("b", 0.6))
    ]
    history = pd.DataFrame(
        rows, columns=["run", "model", "supervision", "folder", "split", "step", "token_accuracy"]
    )
    figure = curves.learning_curves(history, "token_accuracy")
    band, mean = go.Figure(figure.to_dict()).data
    assert (band.y, mean.y) == ((0.6, 0.2, None), (0.4, None))
    assert (mean.name, figure.layout.annotations[0].text) == ("&lt;b&gt;x&lt;/b&gt;", "&lt;i&gt;")


def test_a_point_lies_in_its_panel_above_its_tick():
    table = recorded_lengths(read_catalog().shipped("lookup-two-part")).query("not oracle")
    figure = go.Figure(curves.length_curves(table, "tables", (1, 2)).to_dict())
    ticks = dict(zip(figure.layout.xaxis.tickvals, figure.layout.xaxis.ticktext, strict=True))
    line = figure.data[-1]
    places = [x for x, length in zip(line.x, line.customdata, strict=True) if length == 4]
    assert sorted((int(x), ticks[x]) for x in places) == [(0, "4"), (1, "4"), (2, "4")]
    assert "3" not in ticks.values()  # its label would touch that of 2


def test_bars_show_the_mean_and_range():
    scores = pd.DataFrame(
        {
            "run": "a",
            "model": "seq2seq",
            "supervision": "guided",
            "split": "<i> b",
            "token_accuracy": [0, 0.25, 0.5, 1],
        }
    )
    figure = go.Figure(score_bars(scores, "token_accuracy").to_dict())
    (bar,) = figure.data
    assert (bar.y, bar.error_y.array, bar.error_y.arrayminus) == ((0.4375,), (0.5625,), (0.4375,))
    assert figure.layout.xaxis.ticktext == ("&lt;i&gt;<br>b",)
