"""Training says when unknown tokens cap a test's accuracy, and which setting lifts the cap."""

import re

import pytest

from agmodel.config import preset
from agmodel.data.splits import DataFiles
from agmodel.training.preparation import read_task, reading_notes
from tests.conftest import write_data

TRAIN = "call Bo\tCALL Bo\n"


def ceilings(folder, name="custom-transducer", **changes):
    task = read_task(preset(name).changed(**changes), DataFiles.of(folder))
    return [note for note in reading_notes(task) if re.search("ceiling|cannot copy", note)]


@pytest.mark.parametrize(
    ("row", "given", "remedy"),
    [
        ("call Ana!\tCALL Ana", {}, {"tokens": "text"}),
        ("call ana\tCALL Ana", {}, {"lowercase": True}),
        ("call ana!\tCALL Ana", {}, {"tokens": "text", "lowercase": True}),
        ("call Ana!\tCALL Ana", {"target_tokens": "text"}, {"source_tokens": "text"}),
        ("call Anas\tCALL Ana", {}, {"tokens": "characters"}),
    ],
)
def test_the_setting_that_is_named_lifts_the_ceiling(tmp_path, row, given, remedy):
    folder = write_data(tmp_path / "data", train=TRAIN, test=f"call Li\tCALL Li\n{row}\n")
    (note,) = ceilings(folder, **given)
    assert "1 of 2 (50%), so the ceiling on accuracy is 50%" in note and "it is 100%" in note
    named = {part.name: part.value or True for part in note.parts if not isinstance(part, str)}
    assert named == remedy
    assert ceilings(folder, **given, **remedy) == []


def test_no_setting_is_named_where_none_helps(tmp_path):
    (note,) = ceilings(write_data(tmp_path / "data", train=TRAIN, test="call\tX\n"))
    assert "--" not in note and "accuracy is 0%" in note


def test_a_model_that_cannot_copy_has_a_lower_ceiling(tmp_path):
    folder = write_data(tmp_path / "data", train=TRAIN, test="call Li\tCALL Li\n")
    (note,) = ceilings(folder, "custom-baseline")
    assert "at most 0% of test" in note and "custom-transducer" in note
