import csv
import html
import io
import random
import re
from xml.etree import ElementTree

import pandas as pd
import plotly.graph_objects as go
import pytest

from agmodel.analysis.tables import histories, recorded_lengths
from agmodel.charts import curves, export
from agmodel.charts.bars import score_bars
from agmodel.charts.heatmap import Heatmap
from agmodel.charts.heatmap_html import heatmap_html
from agmodel.charts.plotly_base import fitted
from agmodel.charts.style import palette_of, palettes_of
from agmodel.charts.text import visible
from agmodel.comparison import charts
from agmodel.config import MODELS, ReadOptions
from agmodel.data.files import read_file
from agmodel.runs.catalog import read_catalog
from agmodel.trace import Trace

TOKENS = ["011", "t1", "t1", "**b**", "<i>", "![x](y)", "=SUM(A1)", "'\"\\", "猫", "é"]
TRACE = Trace([*TOKENS, "<end>"], ["=SUM(A1)"], [[1 / 11] * 11] * 2, answer=["<i>"])
# Where the characters that break things live, then all of Unicode.
BLOCKS = [
    (1, 0x20),
    (0x7F, 0xA1),
    (0x300, 0x370),
    (0x2000, 0x2070),
    (0xFDD0, 0x10000),
    (0x21, 0xD800),
    (0xE000, 0x110000),
]


def texts(svg):
    """The labels on a picture's axes."""
    axes = (
        g for g in ElementTree.fromstring(svg).iter() if "role-axis-label" in g.get("class", "")
    )
    return [node.text for axis in axes for node in axis]


def labels(markup):
    return [
        html.unescape(text) for text in re.findall("<bdi[^>]*>(.*?)</bdi>", markup.split("<svg")[0])
    ]


def test_every_token_is_drawn_as_itself_in_its_own_column():
    expected = [*TRACE.source, "=SUM(A1) ≠ <i>", "<stop>"]
    assert texts(export.map_file(TRACE.heatmap(), "svg")) == expected
    assert labels(heatmap_html(TRACE.heatmap())) == expected


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (" ", "␣"),
        ("a b", "a b"),
        ("\u0301", "◌\u0301"),
        ("x\u0301", "x\u0301"),
        ("a\x1b", "a‹U+001B›"),
        ("\uffff", "‹U+FFFF›"),
        ("\u200d", "‹U+200D›"),
        ("می\u200cروم", "می\u200cروم"),
    ],
)
def test_what_cannot_be_seen_is_named(text, shown):
    assert visible(text) == visible(shown) == shown


@pytest.mark.parametrize(("seed", "tokens"), list(enumerate(["words", "characters"])))
def test_any_text_gets_from_a_file_to_every_export(seed, tokens, tmp_path):
    rng = random.Random(seed)

    def text():
        drawn = "".join(chr(rng.randrange(*rng.choice(BLOCKS))) for _ in range(22))
        return "a" + re.sub("[\t\r\n]", " ", drawn) + " \uffff\x1bz"

    (tmp_path / "rows.tsv").write_text(f"{text()}\t{text()}\n", encoding="utf-8")
    (row,) = read_file(tmp_path / "rows.tsv", ReadOptions(tokens=tokens)).examples
    heatmap = Heatmap.of_guidance(row.source, row.target, None, inferred=False)
    expected = [visible(token) for token in [*row.source, "<end>", *row.target, "<stop>"]]
    assert labels(heatmap_html(heatmap)) == expected
    drawn = texts(export.map_file(heatmap, "svg", captions=[text(), text()]))
    assert len(drawn) == len(expected) and all(label.strip() for label in drawn)
    assert export.map_file(heatmap, "png").startswith(b"\x89PNG")
    assert export.map_file(heatmap, "pdf").startswith(b"%PDF")
    cells = export.to_csv(export.attention_table(heatmap)).decode("utf-8-sig")
    read = [cell["token"].lstrip("'") for cell in csv.DictReader(io.StringIO(cells, newline=""))]
    assert read[: len(row.source)] == [token.lstrip("'") for token in row.source]


def test_a_trace_draws_itself_in_a_notebook():
    trace = Trace(["猫\x07", "<end>"], ["\uffff"], [[1, 0], [0, 1]])
    assert {"猫‹U+0007›", "‹U+FFFF›"} <= set(texts(trace._repr_mimebundle_()["image/svg+xml"]))


def test_a_picture_stands_alone_and_names_inferred_links():
    heatmap = Heatmap.of_guidance(["a"], ["b"], ((0,), (1,)), inferred=True)
    svg = export.map_file(heatmap, "svg", captions=["Guided", "Haus (N;PL)"]).decode()
    shown = " ".join(ElementTree.fromstring(svg).itertext())
    assert all(part in shown for part in ("Guided", "Haus (N;PL)", "Attention", "100%", "inferred"))
    assert 'stroke-dasharray="4,3"' in svg and 'class="inferred"' in heatmap_html(heatmap)


def test_a_csv_holds_every_cell_and_no_formula():
    content = export.to_csv(export.attention_table(TRACE.heatmap())).decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(content)))
    assert len(rows) == 22
    assert [row["token"] for row in rows[:10]] == [t.replace("=", "'=") for t in TOKENS]
    assert not any(cell.startswith("=") for row in rows for cell in row.values())


def test_a_long_trace_has_a_light_map_with_all_its_tokens(two_part):
    trace = two_part.predict("011" + " t1 t2" * 250)
    markup = heatmap_html(trace.heatmap())
    assert trace.correct and markup.count("<rect") < 5000
    assert labels(markup) == trace.source + trace.steps


def test_each_model_and_supervision_has_its_own_look_in_any_order():
    kinds = [(m, s) for m in MODELS for s in ("none", "guided")[MODELS[m].needs_guidance :]]
    assert len({palette_of(*kind).color for kind in kinds}) == len(kinds)
    runs = [(label, "two-part", "guided") for label in ("Two-part, label-free", "Two-part")]
    assert palettes_of(runs) == palettes_of(runs[::-1])
    assert (
        palettes_of(runs)["Two-part"]
        == palette_of("two-part", "guided")
        != palettes_of(runs)[runs[0][0]]
    )


def curve_rows(*rows):
    table = pd.DataFrame(rows, columns=["run", "folder", "split", "step", "token_accuracy"])
    return table.assign(model="seq2seq", supervision="guided", inferred=False)


def validated(figure, font=15, narrow=False):
    return go.Figure(fitted(figure, font, narrow).to_dict())


def test_panels_wrap_where_they_lack_room():
    history = histories(read_catalog().shipped("lookup-guided"))
    figure = curves.learning_curves(history, "token_accuracy")
    wide, narrow = (validated(figure, narrow=narrow).layout for narrow in (False, True))
    assert (wide.grid.rows, wide.grid.columns, narrow.grid.rows) == (2, 3, 6)
    assert [a.text for a in wide.annotations] == [f"<b>{s}</b>" for s in history.split.unique()]


def test_curves_show_the_mean_and_range_and_no_markup():
    history = curve_rows(("<b>x", "a", "test", 5, 0.2), ("<b>x", "b", "test", 5, 0.6))
    band, mean, labels = validated(curves.learning_curves(history, "token_accuracy")).data
    assert (band.y, mean.y) == ((0.6, 0.2), (0.4,))
    assert (mean.name, labels.text[0].strip()) == ("&lt;b&gt;x", "&lt;b&gt;x")


@pytest.mark.parametrize("score", [0, 0.5, 1])
def test_names_at_the_lines_ends_keep_apart_and_inside_the_chart(score):
    history = curve_rows(*((name, "a", "test", 5, score) for name in "abc"))
    figure = curves.learning_curves(history, "token_accuracy")
    high, middle, low = validated(figure).data[-1].y
    assert 1.04 > high > middle + 0.06 > low + 0.12 > 0.12
    assert validated(figure, narrow=True).layout.showlegend


def test_under_the_oracle_a_models_own_curve_stays_as_a_ghost():
    table = recorded_lengths(read_catalog().shipped("lookup-guided"))
    ghost, _, line, _ = validated(curves.length_curves(table, "tables", (1, 2))).data
    means = table[table.length == 4].groupby("oracle").sequence_accuracy.mean()
    assert [each.y[each.x.index(4)] for each in (ghost, line)] == pytest.approx(means.tolist())
    assert (ghost.opacity, line.opacity) == (0.3, None)


def test_bars_show_the_mean_and_range():
    scores = curve_rows(*(("a", n, "<i> b", 1, n) for n in (0, 0.25, 0.5, 1)))
    figure = validated(score_bars(scores, "token_accuracy"))
    (bar,) = figure.data
    assert (bar.x, bar.error_x.array, bar.error_x.arrayminus) == ((0.4375,), (0.5625,), (0.4375,))
    assert figure.layout.yaxis.ticktext == ("&lt;i&gt; b",)


def test_wide_intervals_get_plain_ticks_and_no_accuracy_over_100():
    row = {"run": "a", "model": "seq2seq", "supervision": "none", "split": "test", "seed": 1}
    row |= {"sequence_accuracy": 0.75, "low": 0.34, "high": 1.0}
    table = pd.DataFrame([row | {"difference": 0, "difference_low": -0.4, "difference_high": 0.4}])
    accuracy = export.convert(charts.accuracy_chart(table, table), "svg").decode()
    assert ">100%<" in accuracy and ">110%<" not in accuracy
    assert b">+40<" in export.convert(charts.difference_chart(table), "svg")


def test_a_language_models_columns_do_not_give_its_output_away():
    trace = Trace([*"abXY"], [*"XYZ"], [[0.25] * 4] * 3, "capped", prompt=2)
    heatmap = trace.heatmap()
    assert heatmap.without_outputs().source == [*"ab??"] and heatmap.until(0).source == [*"abX?"]
    assert '<bdi data-from="1">Y</bdi><small>3<' in heatmap_html(heatmap, last_frame=2)


def test_a_language_models_picture_has_its_grey_first_column():
    trace = Trace([*"abX"], [*"XY"], [[0.75, 0.25, 0], [0.5, 0.25, 0.25]], "capped", prompt=2)
    picture = trace.as_file("map.svg").decode()
    assert picture.count('fill="gray"') == 2 and 'opacity="0.75"' in picture
    assert picture.count('fill="rgb(26, 152, 80)"') == 1  # b has all that the first column leaves


def test_a_long_output_is_shown_from_just_before_its_error():
    start = ["I_TURN_LEFT"] * 6
    trace = Trace(["a"], [*start, "I_RUN"], [[1.0]] * 8)
    heatmap = trace.heatmap().with_output(trace.output, [*start, "I_JUMP"], " ").near_first_error()
    assert [word.text for word in heatmap.output] == ["…", *start[:2], "I_RUN"]
    assert heatmap.answer == "… I_TURN_LEFT I_TURN_LEFT I_JUMP"
