"""Subwords merged into words."""

import base64
import re
from dataclasses import replace
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest

from agmodel.analysis.maps import heatmap_of
from agmodel.charts.export import attention_table, map_file
from agmodel.charts.head_grid import DARKER, beside_heads
from agmodel.charts.heatmap import AllHeads
from agmodel.charts.heatmap_html import heatmap_html
from agmodel.charts.markup import Html
from agmodel.trace import Trace


def words(pieces, whole=True):
    starts = [place for place, piece in enumerate(pieces) if piece.startswith("▁")]
    return [("".join(pieces[a:b])[1:], range(a, b)) for a, b in pairwise([*starts, len(pieces)])]


RUN = SimpleNamespace(
    settings=SimpleNamespace(task="custom"),
    record=SimpleNamespace(
        data=SimpleNamespace(
            tokenizer=SimpleNamespace(words=words, subwords=True, target_tokens="words")
        )
    ),
)
TRACE = Trace(
    source=["▁red", "▁", "sof", "a", "<end>"],
    output=["▁ro", "t", "es", "▁Sofa"],
    attention=[
        [0.0, 0.0, 1.0, 0.0, 0.0],
        [0.8, 0.1, 0.0, 0.1, 0.0],
        [0.7, 0.0, 0.0, 0.0, 0.3],
        [0.1, 0.2, 0.3, 0.4, 0.0],
        [0.0, 0.0, 0.0, 0.0, 1.0],
    ],
    answer=["▁ro", "t", "es", "▁Sofa", "s"],
    guidance=((0,), (0,), (), (1, 3), (3,), (4,)),
    forced=[0],
)


def test_columns_are_summed_and_rows_averaged_in_the_large_map_and_the_small_ones():
    wanted = np.array([[0.5, 0.4, 0.1], [0.1, 0.9, 0], [0, 0, 1]])
    table = attention_table(heatmap_of(RUN, TRACE, words=True))
    assert table.weight.tolist() == pytest.approx(wanted.ravel())
    assert table.token.tolist()[:3] == ["red", "sofa", "<end>"]
    heatmap = replace(heatmap_of(RUN, TRACE, words=True), heads=AllHeads(TRACE.heads))
    small = base64.b64decode(re.search('data-weights="(.*?)"', beside_heads(Html(), heatmap))[1])
    assert list(small) == pytest.approx(255 * wanted.ravel() ** DARKER, abs=0.5)


def test_marks_follow_the_pieces_and_errors_the_words():
    heatmap = heatmap_of(RUN, TRACE, words=True)
    table = attention_table(heatmap)
    assert [row.label for row in heatmap.rows] == ["rotes", "Sofa ≠ Sofas", "<stop>"]
    assert table[table.forced][["wrote", "token"]].to_numpy().tolist() == [["rotes", "sofa"]]
    outlined = table[table.guided][["wrote", "token"]].to_numpy().tolist()
    assert outlined == [["rotes", "red"], ["Sofa", "sofa"], ["<stop>", "<end>"]]
    svg = map_file(heatmap, "svg").decode()
    assert all(f">{text}<" in svg for text in ("sofa", "rotes", "Sofa ≠ Sofas"))


def test_a_click_and_a_player_count_in_pieces():
    heatmap = heatmap_of(RUN, TRACE, words=True)
    drawn = heatmap_html(heatmap, last_frame=4)
    assert 'data-steps="0 3 4" data-positions="0 2 4"' in drawn
    assert "<small>0–2</small>" in drawn and 'data-from="2" dir="ltr">rotes<' in drawn
    assert [len(heatmap.until(step).rows) for step in (1, 2)] == [0, 1]


@pytest.mark.parametrize("ending", ["capped", "stopped"])
def test_an_output_with_no_answer_has_no_errors(ending):
    rows = TRACE.attention[: 4 + (ending == "stopped")]
    trace = replace(TRACE, answer=None, ending=ending, attention=rows, heads=[])
    labels = [row.label for row in heatmap_of(RUN, trace, words=True).rows]
    assert labels == ["rotes", "Sofa", "<stop>"][: len(rows) - 2]


def test_a_word_is_read_if_any_of_its_pieces_is_and_a_missing_one_leaves_a_gap():
    assert TRACE.unread == [1] and not heatmap_of(RUN, TRACE, words=True).unread
    short = Trace(TRACE.source, ["▁Sofa"], TRACE.attention[3:], answer=TRACE.answer[:4])
    heatmap = heatmap_of(RUN, replace(short, guidance=((0,), (0,), (), (3,), (4,))), words=True)
    assert list(map(heatmap.label, heatmap.lines)) == ["missing: rotes", "Sofa", "<stop>"]
    assert [line.guided for line in heatmap.lines] == [(0,), (2,), (4,)]
    assert heatmap.never_looked == "It never looked at “red”."
