"""The form in which a run folder keeps its rows."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agmodel.data.example import Example
from agmodel.runs import migration
from agmodel.runs.dataset_copy import dump_examples, load_examples
from tests.data.test_reading import examples, seeded, texts


@seeded
@given(st.lists(examples(st.lists(texts, min_size=1, max_size=3).map(tuple)), max_size=3))
def test_any_tokens_and_links_are_kept(rows):
    unfinished = [row._replace(guidance=(row.guidance or ((),))[:-1]) for row in rows]
    assert load_examples(dump_examples(rows + unfinished)) == rows + unfinished


def test_rows_kept_by_run_format_1_are_read():
    text = '{"source": "a .", "target": "x y", "guidance": "0-0 1-0 2-2"}\n'
    text += '{"source": "a", "target": "\\"", "guidance": ""}\n'
    assert load_examples(migration.kept_rows(text)) == [
        Example(("a", "."), ("x", "y"), ((0, 1), (), (2,))),
        Example(("a",), ('"',)),
    ]


@pytest.mark.parametrize(
    "text",
    [
        '{"source":["a"],"target":["x"],"guid',
        '{"source":[1],"target":["x"],"guidance":""}',
        '{"source":["a"],"target":["x"],"guidance":[[2]]}',
        "[]",
    ],
)
def test_damaged_kept_rows_are_refused(text):
    with pytest.raises(ValueError):
        load_examples(text)
