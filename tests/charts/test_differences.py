"""A map compares the output with the answer by edits, and shows what was never read."""

import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np

from agmodel.analysis.maps import heatmap_of
from agmodel.charts.heatmap_html import heatmap_html
from agmodel.trace import Trace
from tests.charts.test_charts import labels, texts

SOURCE = ["mail", "with", "attachments", "from", "Ana", "<end>"]
ANSWER = ["mail", "has", "files", "sender", "Ana"]
LINKS = ((0,), (1,), (2,), (), (4,), (5,))  # `sender` has no link


def decoding(output, looks, **more):
    return Trace(SOURCE, output.split(), np.eye(6)[looks], answer=ANSWER, guidance=LINKS, **more)


SKIPPING = decoding("mail sender Ana", [0, 3, 4, 5])
ROWS = ["mail", "missing: has files", "sender", "Ana", "<stop>"]


def test_a_dropped_clause_is_a_gap_and_later_rows_stay_right():
    heatmap = SKIPPING.heatmap().with_output(SKIPPING.output, ANSWER, " ")
    assert list(map(heatmap.label, heatmap.lines)) == ROWS
    assert [line.guided for line in heatmap.lines] == [(0,), (1, 2), (), (4,), (5,)]
    words = [(word.text, word.wrong) for word in heatmap.output]
    assert words == [("mail", False), ("", True), ("sender", False), ("Ana", False)]
    drawn = heatmap_html(heatmap)
    assert labels(drawn) == SOURCE + ROWS and 'data-steps="0 1 1 2 3"' in drawn
    assert re.findall(r'data-line="(\d)"', drawn) == ["0", "2", "3", "4"]


def test_an_added_token_is_the_only_wrong_one_and_has_no_outline():
    heatmap = decoding("mail x has files sender Ana", [0, 0, 1, 2, 3, 4, 5]).heatmap()
    wrong = [(row.label, row.guided) for row in heatmap.rows if row.is_wrong]
    assert wrong == [("x ≠ nothing", ())]
    assert heatmap.rows[2].guided == (1,) and not heatmap.gaps and not heatmap.unread


def test_the_words_that_were_never_read_are_marked_and_named_in_every_form():
    sentence = "It never looked at “with attachments”."
    assert SKIPPING.unread == [1, 2] and SKIPPING.heatmap().never_looked == sentence
    page = SKIPPING.as_file("map.html").decode()
    assert page.count('<rect class="unread"') == 2 and sentence in page
    svg = SKIPPING.as_file("map.svg")
    assert texts(svg) == SOURCE + ROWS
    nodes = list(ElementTree.fromstring(svg).iter())
    assert any(sentence in (node.text or "") for node in nodes)
    bold = [node.text for node in nodes if node.get("font-weight") == "bold"]
    assert set(bold) & set(SOURCE) == {"with", "attachments"}


def test_the_sentence_names_the_unread_words_behind_the_mistake():
    heatmap = decoding("mail sender Ana", [0, 3, 3, 5]).heatmap()
    assert heatmap.unread == [1, 2, 4]
    assert heatmap.never_looked == "It never looked at “with attachments”."
    assert replace(heatmap, gaps=()).never_looked.endswith("“with attachments” or “Ana”.")


def test_without_links_nothing_is_unread():
    heatmap = replace(SKIPPING, guidance=None).heatmap()
    assert heatmap.gaps and not heatmap.unread and not heatmap.never_looked


def test_a_hidden_answer_and_an_early_frame_give_nothing_away():
    heatmap = SKIPPING.heatmap()
    for shown in heatmap.without_outputs(), heatmap.until(0):
        assert not shown.gaps and not shown.unread


def test_an_output_that_was_cut_off_ends_in_its_gap():
    heatmap = decoding("mail has", [0, 1], ending="capped").heatmap()
    assert labels(heatmap_html(heatmap))[6:] == ["mail", "has", "missing: files sender Ana"]


def test_lookup_is_compared_step_by_step(baseline):
    traces = [baseline.predict(f"{bits}{' t1 t2 t3' * 3}") for bits in baseline.task.inputs]
    assert any(replace(trace, by_position=False).heatmap().gaps for trace in traces)
    for trace in traces:
        recorded = replace(trace, by_position=False)
        for heatmap in trace.heatmap(), heatmap_of(baseline, recorded):
            assert [row.right for row in heatmap.lines] == trace.answer and not heatmap.unread
            assert [row.guided for row in heatmap.lines] == [(step,) for step in range(10)]
