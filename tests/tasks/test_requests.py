import random

import pytest

import agmodel
from agmodel.config import preset
from agmodel.errors import InputError
from agmodel.tasks import make_task, request_words, requests
from tests.conftest import train_tiny

TASK = make_task(preset("requests-guided"))


def solved(request):
    return TASK.solve(TASK.tokenizer.source(request))


def test_each_token_links_to_the_word_that_explains_it_and_the_separator_to_none():
    row = solved("unread mail from Ana with attachments")
    assert " ".join(row.target) == "status unseen & sender ana & has attachment"
    assert row.guidance == ((0,), (0,), (), (2,), (3,), (), (4,), (5,), (6,))


@pytest.mark.parametrize(
    ("request_text", "query"),
    [
        (
            "Mail with attachments, from Zoë and UNREAD?",
            "has attachment & sender zoë & status unseen",
        ),
        ("Please show me emails from John Smith.", "sender john smith"),
        ("starred from O'Brien about the zoo, please", "has star & sender o'brien & subject zoo"),
        ("mail from Monday from Bob", "date monday & sender bob"),
        ("mail from Bob yesterday", "sender bob & age 1d"),
        ("messages since last week without photos", "after last week & lacks photo"),
        ("mail in the Clients folder sent to me", "folder clients & recipient me"),
    ],
)
def test_a_query_has_the_conditions_in_the_order_of_the_request(request_text, query):
    assert TASK.tokenizer.join(solved(request_text).target) == query


@pytest.mark.parametrize(
    "request_text",
    ["mail not from Bob", "mail from Bob or Ana", "mail from Bob and Ana", "unread mail from"],
)
def test_a_request_outside_the_grammar_gets_no_answer_rather_than_a_wrong_one(request_text):
    assert solved(request_text) is None


def test_a_request_without_a_condition_is_refused():
    with pytest.raises(InputError, match="no condition"):
        solved("Show me all mail, please.")


def test_only_the_longer_split_has_over_two_conditions():
    lengths = {name: set(map(TASK.length, TASK.split(name))) for name in TASK.split_names}
    assert lengths == {
        "train": {1, 2},
        "validation": {1, 2},
        "same_length": {1, 2},
        "longer": {3, 4},
    }


def test_the_tests_have_names_that_training_lacks():
    def new_names(rows):
        return {token for row in rows for token in row.target} & set(request_words.NEW_NAMES)

    assert not new_names(TASK.split("train"))
    assert new_names(TASK.split("same_length"))
    assert new_names(TASK.sample(8, 50, random.Random(0)))


@pytest.mark.parametrize("changes", [{}, {"train_rows": 40}])
def test_a_run_reads_typed_text_as_the_task_does(tmp_path, changes):
    run = train_tiny(tmp_path / "run", "requests-guided", **changes)
    assert run.predict("Mail from Quentin, please.").answer == ["sender", "quentin"]
    outside = run.predict("mail not from Ana")
    assert outside.answer is None
    assert any("no answer" in note for note in outside.notes)


def test_the_real_figure_is_the_mean_of_the_stored_test_scores(tmp_path, monkeypatch):
    stored = tmp_path / "scores.csv"
    stored.write_text(
        "run,seed,split,sequence_accuracy\n"
        "calendar-coverage,1,validation,0.99\n"
        "calendar-coverage,1,calendar.test,0.3\n"
        "calendar-coverage,2,calendar.test,0.5\n"
        "calendar-coverage-diagonal,1,calendar.test,0.01\n"
        "calendar-bilstm,1,calendar.test,0.11\n"
    )
    monkeypatch.setattr(requests, "REAL_SCORES", stored)
    credit = requests.Requests(TASK.settings).credit
    assert "generated" in credit and "40% right and the BiLSTM 11%" in credit


def test_the_shipped_coverage_model_reads_what_a_room_types():
    request = "Please show me urgent emails from Zoltan Kovacs, about the picnic and with photos?"
    trace = agmodel.load("requests-coverage").predict(request)
    assert trace.text == "priority high & sender zoltan kovacs & subject picnic & has photo"
    (note,) = trace.notes
    assert "'zoltan', 'kovacs' or 'picnic'" in note


def test_the_stored_scores_hold_the_real_figure():
    assert "Okapi" in TASK.credit
